// One item with its form, as the server rendered it.

export class Card {
  #current = 0; // the question that label keys answer

  constructor(html) {
    const template = document.createElement("template");
    template.innerHTML = html;
    this.element = document.adoptNode(template.content.firstElementChild);
    this.id = this.element.dataset.assignment;
    this.evidence = this.element.querySelector(".evidence");
    this.questions = [...this.element.querySelectorAll("fieldset")];
    this.rationale = this.element.querySelector("#rationale");
    this.unsure = this.element.querySelector("[name=unsure]");
    this.element.addEventListener("focusin", ({ target }) => this.#point(target.closest("fieldset")));
    this.#point(this.questions[0]);
  }

  #point(question) {
    if (!question) return;
    this.#current = this.questions.indexOf(question);
    for (const other of this.questions) other.classList.toggle("current", other === question);
  }

  #ask(question) {
    this.#point(question);
    this.evidence.focus({ preventScroll: true }); // so that Space and the arrows scroll it
    question.scrollIntoView({ block: "nearest" });
  }

  optionFor(key) {
    return [...this.questions[this.#current].querySelectorAll("input")].find((input) => input.dataset.key === key);
  }

  // Moves on to what is still wanted. True if that is nothing, so the choice decides.
  choose(option) {
    option.checked = true;
    option.scrollIntoView({ block: "nearest" });
    this.error = "";
    this.#point(option.closest("fieldset"));
    const next = this.#unanswered;
    if (next) this.#ask(next);
    else if (this.#needsRationale) this.rationale.focus();
    return !next && !this.#needsRationale;
  }

  // Esc: from the rationale to the first question, and from each question to the next.
  back() {
    const typing = document.activeElement === this.rationale;
    this.#ask(this.questions[typing ? 0 : (this.#current + 1) % this.questions.length]);
  }

  // Says what is missing and goes there. True if nothing is.
  check() {
    const open = this.#unanswered;
    if (open) {
      this.error = "cause" in open.dataset ? "Choose why the readers differed." : "Choose a label first.";
      this.#ask(open);
    } else if (this.#needsRationale && !/[^\p{Z}\p{C}]/u.test(this.rationale.value)) {
      this.error = "Say why, in one line.";
      this.rationale.focus();
    } else return true;
    return false;
  }

  get #unanswered() {
    return this.questions.find((question) => !question.querySelector(":checked"));
  }

  get #needsRationale() {
    const rule = this.element.dataset.rationale;
    const hard = this.unsure?.checked || this.element.querySelector(".way-out :checked");
    return rule === "always" || (rule === "hard" && Boolean(hard));
  }

  set error(text) {
    this.element.querySelector(".error").textContent = text;
  }

  get summary() {
    return [...this.element.querySelectorAll("[data-question] :checked ~ span strong")].map((name) => name.textContent).join(", ");
  }

  get answer() {
    const answer = { answers: {}, rationale: this.rationale.value.toWellFormed(), guideline_version: Number(this.element.dataset.version) };
    if (this.unsure) answer.unsure = this.unsure.checked;
    for (const question of this.questions) {
      const chosen = question.querySelector(":checked");
      if (chosen && "cause" in question.dataset) answer.cause = chosen.value;
      else if (chosen) answer.answers[question.dataset.question] = chosen.value || null;
    }
    return answer;
  }

  set answer({ answers, rationale, unsure, cause }) {
    this.rationale.value = rationale;
    if (this.unsure) this.unsure.checked = unsure;
    for (const question of this.questions) {
      const value = "cause" in question.dataset ? cause : answers[question.dataset.question];
      for (const option of question.querySelectorAll("input")) option.checked = (option.value || null) === value;
    }
  }

  focus() {
    this.#point(this.#unanswered);
    (this.#unanswered ? this.evidence : this.rationale).focus({ preventScroll: true });
  }
}
