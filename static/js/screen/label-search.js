// Type-to-search in a long list of labels.

// Without case or accents, so that "cafe" finds "Café".
export const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();

export class LabelSearch {
  #found = [];
  #at = 0;

  constructor(field, options) {
    this.field = field;
    this.labels = options.filter((option) => !option.dataset.special).map((option) => option.parentNode);
    field.addEventListener("input", () => this.#filter());
  }

  #filter() {
    const wanted = plain(this.field.value);
    const name = (label) => plain(label.querySelector("strong").textContent);
    for (const label of this.labels) label.hidden = !wanted.split(/\s+/).every((word) => plain(label.lastChild.textContent).includes(word));
    this.#found = wanted ? this.labels.filter((label) => !label.hidden) : [];
    const best = [(label) => name(label) === wanted, (label) => name(label).startsWith(wanted)];
    this.#at = best.map((test) => this.#found.findIndex(test)).find((index) => index >= 0) ?? 0;
    this.step(0);
  }

  step(by) {
    this.#at = (this.#at + by + this.#found.length) % this.#found.length;
    for (const label of this.labels) label.classList.toggle("picked", label === this.#found[this.#at]);
    this.#found[this.#at]?.scrollIntoView({ block: "nearest" });
  }

  // The option that Enter would choose.
  get picked() {
    return this.#found[this.#at]?.control;
  }

  clear() {
    this.field.value = "";
    this.#filter();
  }
}
