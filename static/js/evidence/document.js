// A PDF: pictures of its pages, with their words laid over them to search, select and hear.

import { clamp, fetchPart, make, partOf, toolbar } from "./parts.js";

const MOST_HITS = 2000;
const letters = (text) => text.normalize("NFKC").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
const boxOf = ([, , x, y, width, height]) => ({ x, y, width, height });

export class Viewer {
  pages = [];
  #hits = [];
  #hit = -1;
  #zoom = 1;
  #opened = false;

  constructor(figure, about) {
    Object.assign(this, { figure, about, status: make("small", { role: "status" }, "Loading…") });
    this.view = make("div", { class: "pages", tabindex: 0, role: "document", "aria-label": figure.ariaLabel });
    this.search = make("input", { type: "search", placeholder: "Find", "aria-label": "Find in the document", dir: "auto" });
    this.search.addEventListener("input", (event) => (event.stopPropagation(), this.#find()));
    this.search.addEventListener("keydown", (event) => {
      event.stopPropagation(); // what is typed here is no label and no command
      if (event.key === "Enter") this.#step(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") event.preventDefault(), (figure.closest(".evidence") ?? this.view).focus();
    });
    const scroll = (x, y) => () => this.view.scrollBy(x * this.view.clientWidth, y * this.view.clientHeight);
    this.keys = {
      "/": () => this.search.select(),
      ".": () => this.#step(1),
      "+": () => this.#scale(1.25),
      "-": () => this.#scale(0.8),
      " ": scroll(0, 0.85),
      PageDown: scroll(0, 0.85),
      PageUp: scroll(0, -0.85),
      ArrowDown: scroll(0, 0.1),
      ArrowUp: scroll(0, -0.1),
      ArrowRight: scroll(0.1, 0),
      ArrowLeft: scroll(-0.1, 0),
      Home: () => this.#open(),
    };
    figure.append(this.view, toolbar(this, [["Zoom", "-", "+"], about.at && ["Passage", "Home"], ["Find", "/"], ["Next", "."]], this.search, this.status));
    this.view.addEventListener("scroll", () => ((this.top = this.view.scrollTop), this.#describe()));
    this.#load();
  }

  #complain = (text) => ((this.status.textContent = text), this.shown);

  async #load() {
    const { about } = this;
    const text = await fetchPart(about, "words", (response) => response.json(), this.#complain);
    if (!text || this.words) return;
    this.words = text.words;
    this.pages = text.pages.map(([width, height], index) => Object.assign(make("svg", { viewBox: `0 0 ${width} ${height}` }), { index }));
    this.view.append(...this.pages);
    const near = new IntersectionObserver((entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && this.#fill(target)), { root: this.view, rootMargin: "100%" });
    for (const page of this.pages) near.observe(page);
    this.#fill(this.pages[about.at?.frame ?? 0]);
    if (about.at?.words) this.#highlight(about.at.words, "located");
    if (this.shown) this.#open();
  }

  #fill(page) {
    if (page.querySelector("image")) return;
    const image = make("image", { href: partOf(this.about, page.index), width: "100%", height: "100%" });
    image.addEventListener("load", () => (this.figure.dataset.drawn = page.index));
    image.addEventListener("error", () => (this.#complain(`Page ${page.index + 1} has not arrived.`), image.remove(), setTimeout(() => this.shown && this.#fill(page), 3000)));
    page.prepend(image);
    if (page.querySelector("text")) return;
    for (const [word, , x, y, width, height] of this.words.filter((word) => word[1] === page.index)) {
      page.append(make("text", { x, y: y + 0.8 * height, "font-size": height, textLength: width, lengthAdjust: "spacingAndGlyphs" }, word));
    }
  }

  #highlight([first, last], kind) {
    return this.words.slice(first, last + 1).map((word) => this.pages[word[1]].appendChild(make("rect", { class: kind, ...boxOf(word) })));
  }

  #reveal(element, share) {
    this.view.scrollTop += element.getBoundingClientRect().top - this.view.getBoundingClientRect().top - share * this.view.clientHeight;
    this.#describe();
  }

  #open() {
    const passage = this.view.querySelector(".located");
    this.#opened = this.pages.length > 0;
    if (this.#opened) this.#reveal(passage ?? this.pages[this.about.at?.frame ?? 0], passage ? 1 / 3 : 0);
  }

  #scale(times) {
    const place = this.view.scrollTop / this.view.scrollHeight;
    this.view.style.setProperty("--zoom", (this.#zoom = clamp(this.#zoom * times, 0.5, 4)));
    this.view.scrollTop = place * this.view.scrollHeight;
  }

  // By letters alone, so that line breaks, hyphens and ligatures do not matter.
  #find() {
    for (const mark of this.#hits.flat()) mark.remove();
    [this.#hits, this.#hit] = [[], -1];
    const [wanted, parts] = [letters(this.search.value), (this.parts ??= this.words?.map(([word]) => letters(word))) ?? []];
    const [text, ends] = [parts.join(""), []];
    for (const part of parts) ends.push((ends.at(-1) ?? 0) + part.length);
    let word = 0;
    const wordAt = (at) => {
      while (ends[word] <= at) word++;
      return word;
    };
    for (let at = wanted ? text.indexOf(wanted) : -1; at >= 0 && this.#hits.length < MOST_HITS; at = text.indexOf(wanted, at + wanted.length)) {
      this.#hits.push(this.#highlight([wordAt(at), wordAt(at + wanted.length - 1)], "hit"));
    }
    this.#step(1);
  }

  #step(by) {
    for (const mark of this.#hits[this.#hit] ?? []) mark.classList.remove("here");
    this.#hit = this.#hits.length ? (this.#hit + by + this.#hits.length) % this.#hits.length : -1;
    for (const mark of this.#hits[this.#hit] ?? []) mark.classList.add("here");
    if (this.#hit >= 0) this.#reveal(this.#hits[this.#hit][0], 1 / 3);
    this.#describe();
  }

  #describe() {
    if (!this.words) return;
    const middle = this.view.getBoundingClientRect().top + this.view.clientHeight / 3;
    const page = this.pages.findLastIndex((one) => one.getBoundingClientRect().top <= middle);
    const none = this.words.length ? "not found" : "its pages hold no text to search";
    const found = this.search.value && ` · ${this.#hits.length ? `${this.#hit + 1} of ${this.#hits.length} found` : none}`;
    this.status.textContent = `Page ${Math.max(page, 0) + 1} of ${this.pages.length}${found}`;
  }

  show() {
    this.shown = true;
    if (!this.words) this.#load();
    else if (this.#opened) this.view.scrollTop = this.top ?? 0;
    else this.#open();
  }

  hide() {
    this.shown = false;
  }
}
