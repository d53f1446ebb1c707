// A question whose answer is marks. Spans and boxes each say how theirs are drawn and moved.

import { Choice } from "../screen/questions.js";
import { make } from "./parts.js";

const SIDES = 4; // colours

export class Marks extends Choice {
  marks = [];
  picked = null; // one of the marks
  pending = null; // a place that waits for its label
  disputes = []; // those still to settle: for each, every side's mark or null
  none = this.element.querySelector("[data-special=none]");
  labels = this.options.filter((option) => !option.dataset.special);

  attach(card) {
    const { questions, keys } = JSON.parse(card.element.dataset.marking);
    const { field, names, suggested = [], agreed = [], disputes = [] } = questions[this.key];
    Object.assign(this, { card, names, suggested, sideKeys: keys, marks: agreed, disputes, inDispute: disputes.length });
    // A draft holds only whole answers, so differences that are half settled are kept here.
    this.kept = `marks ${card.id} ${this.key} ${JSON.stringify(disputes).length}`;
    if (disputes.length) Object.assign(this, JSON.parse(sessionStorage.getItem(this.kept)));
    this.place = card.evidence.querySelector(`[data-place="${field}"]`);
    this.element.querySelector(".marks").addEventListener("click", ({ target }) => {
      const button = target.closest("button");
      if (button) this.pick(this.marks[button.value]), "remove" in button.dataset && this.#remove(), card.evidence.focus();
    });
    this.element.querySelector(".dispute").addEventListener("click", ({ target }) => target.closest("button") && (this.#settle(target.closest("button").value), card.evidence.focus()));
    this.connect();
    this.#list();
  }

  get value() {
    if (this.blank?.checked) return null;
    return this.disputes.length || !(this.marks.length || this.none?.checked) ? undefined : this.marks;
  }

  set value(value) {
    if (value === undefined && this.inDispute) return;
    Object.assign(this, { marks: value ?? [], disputes: [], picked: null, pending: null });
    if (this.blank) [this.blank.checked, this.none.checked] = [value === null, value?.length === 0];
    this.#list();
  }

  get problem() {
    if (this.pending) return "Press a label's key for what you have selected, or Esc to drop it.";
    if (this.disputes.length && !this.blank?.checked) return "Take a side on each mark first.";
    return this.required && this.value === undefined ? "Mark something, or press X for nothing." : null;
  }

  get summary() {
    return super.summary || (this.marks.length ? `${this.marks.length} marked` : "");
  }

  press(option) {
    const warned = this.warned === option;
    this.warned = option.dataset.special && this.marks.length && !this.inDispute && !warned ? option : null;
    if (this.warned) return queueMicrotask(() => (this.card.error = "Press it again to drop your marks.")), false;
    if (option.dataset.special) {
      this.value = option === this.blank ? null : [];
      return true;
    }
    if (this.picked) this.picked.label = option.value;
    else this.#add(option.value);
    this.#list();
    return false;
  }

  #add(label) {
    const place = this.pending ?? this.fresh();
    if (!place) return;
    this.marks.push({ ...place, label });
    [this.picked, this.pending] = [this.pending ? null : this.marks.at(-1), null];
    for (const option of this.options) option.checked = false;
  }

  // The reader has drawn or selected a place. With one label there is nothing to ask.
  propose(place, { done = false } = {}) {
    [this.pending, this.picked] = [place, null];
    if (place && done && this.labels.length === 1) this.#add(this.labels[0].value);
    else if (place) this.#makeCurrent();
    this.edited();
  }

  #makeCurrent() {
    this.element.dispatchEvent(new Event("focusin", { bubbles: true }));
  }

  pick(mark) {
    [this.picked, this.pending] = [mark ?? null, null];
    if (mark) this.#makeCurrent(), this.reveal(mark);
    this.#list();
  }

  #remove() {
    this.marks = this.marks.filter((mark) => mark !== (this.picked ?? this.marks.at(-1)));
    this.picked = null;
    this.edited();
  }

  // `side` is a reader's place, or anything else for neither.
  #settle(side) {
    const mark = this.disputes.shift()[side];
    if (mark) this.marks.push({ ...mark });
    for (const option of this.options) option.checked = option === this.none && !this.disputes.length && !this.marks.length;
    this.picked = null;
    this.edited();
    this.#revealDispute();
  }

  #revealDispute() {
    if (this.disputes.length) this.reveal(this.disputes[0].find(Boolean));
  }

  edited() {
    if (this.inDispute) sessionStorage.setItem(this.kept, JSON.stringify({ marks: this.marks, disputes: this.disputes }));
    this.#list();
    this.element.dispatchEvent(new Event("input", { bubbles: true })); // so that the draft is kept
  }

  takeKey(key, event, isCurrent) {
    if (this.element.hidden || !this.place) return false;
    if (key === "," && this.marks.length) return this.pick(this.marks[this.marks.indexOf(this.picked) + 1]), true;
    if (!isCurrent) return false;
    if (key === "Escape" && (this.picked || this.pending)) return this.pick(null), true;
    if (key === "Enter" && this.pending && this.labels.length === 1) this.propose(this.pending, { done: true });
    const removing = key === "Backspace" || key === "Delete";
    if (removing && this.pending) return this.pick(null), true;
    if (this.disputes.length && ((removing && !this.picked) || this.sideKeys.slice(0, this.disputes[0].length).includes(key))) return event.repeat || this.#settle(this.sideKeys.indexOf(key)), true;
    if (removing) return event.repeat || this.#remove(), true;
    return key.startsWith("Arrow") && this.move(key.slice(5), event.shiftKey);
  }

  // Each mark to draw, with its kind: a side's, the answer's, or a place with no label yet.
  get drawn() {
    const theirs = this.disputes.flatMap((row, at) => row.map((mark, side) => mark && [mark, `side-${side % SIDES}`, at ? "later" : "now"]));
    const own = this.marks.map((mark) => [mark, this.#colour(mark), mark === this.picked ? "now" : ""]);
    const suggested = this.marks.length ? [] : this.suggested.map((mark) => [mark, "side-2", ""]);
    return [...suggested, ...theirs, ...own, this.pending && [this.pending, "pending", ""]].filter(Boolean);
  }

  #colour({ label }) {
    return `label-${Object.keys(this.names).indexOf(label) % SIDES}`;
  }

  #words(mark) {
    return mark ? [make("strong", {}, this.names[mark.label]), " ", this.inWords(mark)] : ["No mark"];
  }

  #list() {
    const button = (attributes, ...content) => make("button", { type: "button", tabindex: -1, dir: "auto", ...attributes }, ...content);
    const rows = this.marks.map((mark, value) => make("li", { class: `${this.#colour(mark)} ${mark === this.picked ? "now" : ""}` }, button({ value }, ...this.#words(mark)), button({ value, "data-remove": "", "aria-label": "Remove" }, "×")));
    this.element.querySelector(".marks").replaceChildren(...rows);
    const [dispute, row] = [this.element.querySelector(".dispute"), this.disputes[0] ?? []];
    const sides = row.map((mark, value) => button({ value, class: `side-${value % SIDES}` }, make("kbd", {}, this.sideKeys[value]?.toUpperCase() ?? ""), " ", ...this.#words(mark)));
    dispute.hidden = !row.length;
    dispute.replaceChildren(make("small", {}, `Difference ${this.inDispute - this.disputes.length + 1} of ${this.inDispute}`), ...sides, button({ value: -1 }, make("kbd", {}, "⌫"), " Neither"));
    this.draw();
  }

  show() {
    this.shown = true;
    this.draw();
    this.#revealDispute();
  }

  hide() {
    this.shown = false;
    this.draw();
  }
}
