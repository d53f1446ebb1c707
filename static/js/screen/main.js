// The decision screen: which view shows, and what each key does.

import { Desk } from "./desk.js";
import { keyOf } from "./keys.js";
import { showStatus } from "./status.js";
import { Stopwatch } from "./stopwatch.js";

const DOUBLE_TAP_MS = 220;
const ENDINGS = {
  done: ["All done for now", "Nothing more is waiting for you. Thank you."],
  stopped: ["Session ended", "Your unread items have gone back to the pool."],
  session_capped: ["This session has reached its cap"],
};

const screen = document.getElementById("screen");
const slot = document.getElementById("card");
const desk = new Desk(screen.dataset, render);
const stopwatch = new Stopwatch(screen.dataset.idleSeconds);

let view = "start";
let resting = "start"; // "start" or "paused" until the person asks for work
let card = null; // the one on the screen
let lastDecision = {}; // its key and time, until another key follows
let heldKey = null; // a key that has acted and is still down

function render() {
  if (card !== (desk.cards[0] ?? null)) swap();
  const wanted = resting ?? (card ? "card" : desk.ending ? "over" : "waiting");
  if (wanted !== view) show(wanted);
  showStatus(desk);
}

function swap() {
  card = desk.cards[0] ?? null;
  slot.replaceChildren(card?.element ?? "");
  const draft = card && desk.drafts.get(card.id);
  stopwatch.seconds = draft?.answer.seconds ?? 0;
  if (draft) Object.assign(card, { answer: draft.answer, error: draft.error ?? "" });
  card?.focus();
}

function show(wanted) {
  view = wanted;
  slot.hidden = view !== "card";
  for (const section of screen.querySelectorAll("[data-view]")) section.hidden = section.dataset.view !== view;
  stopwatch.run(view === "card");
  if (view === "card") card.focus();
  if (view === "paused") screen.querySelector("[data-view=paused] button").focus();
  if (view === "over") {
    const [title, detail] = ENDINGS[desk.ending.code] ?? ["The session cannot go on"];
    document.getElementById("over-detail").textContent = detail ?? desk.ending.detail;
    Object.assign(document.getElementById("over-title"), { textContent: title }).focus();
  }
}

const answer = () => ({ ...card.answer, seconds: stopwatch.seconds });
const keepDraft = () => card && desk.keepDraft(answer());

// The second half of a double tap would land on an item that nobody has read.
function bounced(key, event) {
  const again = key === lastDecision.key && event.timeStamp - lastDecision.at < DOUBLE_TAP_MS;
  lastDecision = again ? { key, at: event.timeStamp } : {};
  return again;
}

function decide(key, event) {
  if (!card.check()) return;
  lastDecision = { key, at: event.timeStamp };
  document.getElementById("last").textContent = `Last: ${card.summary}`;
  desk.decide(answer());
  render();
}

function choose(option, key, event) {
  if (bounced(key, event)) return;
  if (card.choose(option)) decide(key, event);
  else keepDraft();
}

const commands = {
  resume() {
    resting = null;
    if (!card) desk.start();
  },
  pause() {
    if (view === "card") resting = "paused";
  },
  stop() {
    resting = null;
    desk.stop({ code: "stopped" });
  },
  unsure: () => view === "card" && card.unsure.click(),
  guideline: () => document.getElementById("guideline").showModal(),
};

function run(command) {
  commands[command]();
  render();
}

// What a key does here, if anything.
function actionFor(key, event) {
  const { target } = event;
  const typing = target === card?.rationale;
  if (key === "Enter" && target.matches("a, button")) return null;
  if (key === "Enter" && resting) return () => run("resume");
  if (view === "card") {
    if (key === "Enter") return () => bounced(key, event) || decide(key, event);
    if (key === "Escape") return () => card.back();
    if (typing) return null;
    if (key === "/") return () => card.rationale.focus();
    const option = card.optionFor(key);
    if (option) return () => choose(option, key, event);
  }
  const button = [...screen.querySelectorAll("footer [data-key]")].find((button) => button.dataset.key === key);
  return button && (() => run(button.dataset.command));
}

document.addEventListener("keydown", (event) => {
  const key = keyOf(event);
  if (!key || screen.querySelector("dialog[open]")) return;
  const action = actionFor(key, event);
  if (event.repeat) return (action || key === heldKey) && event.preventDefault();
  heldKey = action ? key : null;
  if (!action) return;
  event.preventDefault();
  action();
});

screen.addEventListener("click", (event) => {
  const command = event.target.closest("[data-command]")?.dataset.command;
  if (command) {
    if (view === "card") card.focus(); // or the next Enter would press this button again
    return run(command);
  }
  // The arrow keys also "click", but on the input itself, and must not decide.
  const option = event.target.closest(".option")?.control;
  if (option && option !== event.target) {
    event.preventDefault();
    choose(option, "pointer", event);
  }
});
slot.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!bounced("pointer", event)) decide("pointer", event);
});
slot.addEventListener("input", keepDraft);
addEventListener("pagehide", keepDraft);
addEventListener("beforeunload", (event) => desk.outbox.fragile && event.preventDefault());

setInterval(render, 5000);
desk.link.sync(); // whatever an earlier visit left unsaved
render();
