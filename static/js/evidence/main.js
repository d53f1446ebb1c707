// Viewers and marks. The screen loads this only in a project that has either.

import { keyOf } from "../screen/keys.js";
import { TYPES } from "../screen/questions.js";
import { Boxes } from "./boxes.js";
import { Spans } from "./spans.js";

const VIEWERS = { picture: () => import("./picture.js"), clip: () => import("./clip.js"), document: () => import("./document.js") };
const cards = new WeakMap();
let onShow = [];

Object.assign(TYPES, { spans: Spans, boxes: Boxes });

// A viewer fetches what it first shows at once, so a card that waits its turn is ready.
function equip(root) {
  for (const figure of root.querySelectorAll("[data-medium]:not([data-equipped])")) {
    const about = JSON.parse(figure.dataset.medium);
    figure.dataset.equipped = "";
    figure.ready = VIEWERS[about.kind]().then(({ Viewer }) => ((figure.viewer = new Viewer(figure, about)), notice(), figure.viewer));
  }
}

// Marks that are only shown, as after a practice case.
function overlays(root) {
  return (root.overlays ??= JSON.parse(root.dataset.overlay).map(({ type, place, sides }) => {
    const shown = new TYPES[type](document.createElement("fieldset"));
    Object.defineProperty(shown, "drawn", { value: sides.flatMap((marks, side) => marks.map((mark) => [mark, `side-${side}`])) });
    Object.assign(shown, { card: { evidence: root, current: {}, questions: [] }, place: root.querySelector(`[data-place="${place}"]`) });
    shown.connect();
    return shown;
  }));
}

const visible = (selector) => [...document.querySelectorAll(selector)].filter((element) => !element.closest("[hidden]"));
const cardOnShow = () => cards.get(visible("#card .card")[0]);

function notice() {
  equip(document);
  const viewers = visible("[data-medium]").map((figure) => figure.viewer);
  const now = [...viewers, ...visible("[data-overlay]").flatMap(overlays), ...(cardOnShow()?.questions ?? [])].filter((one) => one?.show);
  for (const one of onShow) if (!now.includes(one)) one.hide();
  for (const one of now) if (!onShow.includes(one)) one.show();
  onShow = now;
}

addEventListener("card", ({ detail: card }) => {
  cards.set(card.element, card);
  equip(card.element);
  for (const question of card.questions) question.attach?.(card);
});

// Before the screen's own keys. Pictures that stand side by side move together.
addEventListener(
  "keydown",
  (event) => {
    if (document.querySelector("dialog[open]") || event.target.matches("input:not([type=radio], [type=checkbox]), textarea, select")) return;
    const key = /^[-+=,.]$/.test(event.key) && !event.code.startsWith("Digit") ? event.key.replace("=", "+") : keyOf(event);
    if (!key || event.ctrlKey || event.metaKey || (key === " " && event.target.matches("button, input, video, audio"))) return;
    const card = cardOnShow();
    const marks = card && [card.current, ...card.questions].find((question) => question.takeKey?.(key, event, question === card.current));
    const pressed = `${event.shiftKey && key.startsWith("Arrow") ? "Shift+" : ""}${key}`;
    const actions = marks || (key === "/" && card?.current.search) ? [] : onShow.map((one) => one.keys?.[pressed]).filter(Boolean);
    for (const action of actions) action();
    if (marks || actions.length) event.preventDefault(), event.stopPropagation();
  },
  true,
);

const slots = document.querySelectorAll("#card, #feedback");
for (const slot of slots) new MutationObserver(notice).observe(slot, { childList: true, attributeFilter: ["hidden"] });
notice();
