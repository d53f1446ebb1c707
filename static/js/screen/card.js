// One item with its form, as the server rendered it.

import { questionFor } from "./questions.js";

export class Card {
  supersedes = null; // the decision that this card would correct
  #hit = -1;

  constructor(html) {
    const template = document.createElement("template");
    template.innerHTML = html;
    this.element = document.adoptNode(template.content.firstElementChild);
    this.id = this.element.dataset.assignment;
    this.evidence = this.element.querySelector(".evidence");
    this.hits = [...this.evidence.querySelectorAll("mark")];
    this.questions = [...this.element.querySelectorAll("fieldset")].map(questionFor);
    this.rationale = this.element.querySelector("#rationale");
    this.unsure = this.element.querySelector("[name=unsure]");
    this.element.addEventListener("focusin", ({ target }) => this.#point(this.#questionOf(target)));
    this.element.addEventListener("input", ({ target }) => {
      this.#questionOf(target)?.changed?.(target);
      this.#changed();
    });
    this.#changed();
    this.#point(this.questions[0]);
    dispatchEvent(new CustomEvent("card", { detail: this }));
  }

  #questionOf(element) {
    return this.questions.find((question) => question.element.contains(element));
  }

  // The current question is the one that label keys answer.
  #point(question) {
    this.current = question ?? this.current;
    for (const other of this.questions) other.element.classList.toggle("current", other === this.current);
  }

  #ask(question) {
    this.#point(question);
    (question.field ?? this.evidence).focus({ preventScroll: true }); // on the evidence, Space and the arrows scroll
    if (this.questions.length > 1) question.element.scrollIntoView({ block: "nearest" });
  }

  #changed() {
    this.error = "";
    for (const { when, element } of this.questions) {
      const earlier = when && this.questions.find((question) => question.key === when.question);
      if (earlier) element.hidden = earlier.element.hidden || ![earlier.value].flat().some((label) => when.answer.includes(label));
    }
  }

  get #asked() {
    return this.questions.filter((question) => !question.element.hidden);
  }

  get #needsRationale() {
    const rule = this.element.dataset.rationale;
    return rule === "always" || (rule === "hard" && (this.unsure?.checked || this.#asked.some(({ value }) => value === null)));
  }

  get #hasRationale() {
    return /[^\p{Z}\p{C}]/u.test(this.rationale.value);
  }

  optionFor(key) {
    return this.current.options.find((option) => option.parentNode.dataset.key === key);
  }

  // True if nothing more is wanted, so that this choice decides.
  choose(option) {
    const question = this.#questionOf(option);
    const finished = question.press(option);
    question.search?.clear();
    option.parentNode.scrollIntoView({ block: "nearest" });
    this.#changed();
    this.#point(question);
    if (!finished) return false;
    if (this.#moveOn()) return false;
    if (this.#needsRationale) this.rationale.focus();
    return !this.#needsRationale;
  }

  // Likewise for the suggestion.
  accept() {
    const answers = JSON.parse(this.element.querySelector(".suggestion")?.dataset.answers ?? "null");
    if (!answers) return false;
    for (const question of this.questions) if (question.key in answers) question.value = answers[question.key];
    this.#changed();
    const open = this.#asked.find(({ problem }) => problem);
    if (open) this.#ask(open);
    else if (this.#needsRationale) this.rationale.focus();
    return !open && !this.#needsRationale;
  }

  // To the next question that is unanswered, if there is one. A remark is offered once, and so is each question of a correction.
  #moveOn() {
    const after = this.#asked.slice(this.#asked.indexOf(this.current) + 1);
    const next = after.find(({ value }) => this.supersedes || value === undefined) ?? this.#asked.find(({ problem }) => problem);
    if (next) this.#ask(next);
    return Boolean(next);
  }

  // Enter finishes the current question. True if that was the last thing wanted.
  enter() {
    if (document.activeElement === this.rationale || this.current.problem) return this.check();
    if (this.#moveOn()) return false;
    if (!this.#needsRationale || this.#hasRationale) return true;
    this.rationale.focus();
    return false;
  }

  // Says what is missing and goes there. True if nothing is.
  check() {
    const open = [this.current, ...this.#asked].find(({ problem, element }) => problem && !element.hidden);
    if (open) {
      this.error = open.problem;
      this.#ask(open);
    } else if (this.#needsRationale && !this.#hasRationale) {
      this.error = "Say why, in one line.";
      this.rationale.focus();
    } else return true;
    return false;
  }

  // Esc: out of a field, so that keys are commands again; from the rationale to the first question; else to the next.
  back() {
    const { activeElement } = document;
    const asked = this.#asked;
    this.current.search?.clear();
    if (activeElement === this.rationale) this.#ask(asked[0]);
    else if (activeElement.matches(".typed, .filter")) this.evidence.focus();
    else this.#ask(asked[(asked.indexOf(this.current) + 1) % asked.length]);
  }

  // The pre-located passage if there is one, and then each hit in turn.
  nextHit() {
    const located = this.hits.findIndex((hit) => "located" in hit.dataset);
    this.hits[this.#hit]?.classList.remove("here");
    this.#hit = this.#hit < 0 ? Math.max(located, 0) : (this.#hit + 1) % this.hits.length;
    const hit = this.hits[this.#hit];
    hit.classList.add("here");
    const [{ top, bottom }, pane] = [hit, this.evidence].map((element) => element.getBoundingClientRect());
    // A third of the way down, so that what leads up to it shows too.
    if (top < pane.top || bottom > pane.bottom - pane.height / 5) this.evidence.scrollTop += top - pane.top - pane.height / 3;
  }

  set error(text) {
    this.element.querySelector(".error").textContent = text;
  }

  get summary() {
    return this.#asked.filter(({ key }) => key).map(({ summary }) => summary).filter(Boolean).join(", ");
  }

  get answer() {
    const { version, kind } = this.element.dataset;
    const answer = { answers: {}, abstain: [], rationale: this.rationale.value.toWellFormed(), guideline_version: Number(version) };
    Object.assign(answer, { unsure: this.unsure?.checked ?? false, supersedes: this.supersedes });
    for (const { key, value } of this.#asked) {
      if (!key) answer.cause = value;
      else if (value === null && kind === "read") answer.abstain.push(key);
      else answer.answers[key] = value;
    }
    return answer;
  }

  set answer({ answers, abstain, rationale, unsure, cause, supersedes }) {
    this.supersedes = supersedes;
    this.rationale.value = rationale;
    if (this.unsure) this.unsure.checked = unsure;
    for (const question of this.questions) question.value = abstain.includes(question.key) ? null : question.key ? answers[question.key] : cause;
    this.#changed();
  }

  // Where its reader left off; for a correction, at the first question.
  focus() {
    const open = this.supersedes ? this.questions[0] : this.#asked.find(({ problem }) => problem);
    if (open) this.#ask(open);
    else this.rationale.focus();
    if (this.#hit < 0 && this.hits.length) this.nextHit();
  }
}
