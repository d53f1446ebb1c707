// Spans of text. The server counts code points; a browser counts UTF-16 units, and takes an emoji for two.

import { Marks } from "./marks.js";
import { clamp } from "./parts.js";

const painted = new Map(); // each question's ranges on the screen

function repaint() {
  CSS.highlights.clear();
  for (const [range, ...kinds] of [...painted.values()].flat()) {
    for (const kind of kinds.filter(Boolean)) CSS.highlights.set(kind, (CSS.highlights.get(kind) ?? new Highlight()).add(range));
  }
}

export class Spans extends Marks {
  #anchor = -1; // the word at which a selection by keys began, and the one that it has reached
  #reach = -1;

  connect() {
    this.body = this.place?.querySelector(".text");
    this.text = this.body?.textContent ?? "";
    const finish = ({ detail }) => setTimeout(() => this.#selected(detail));
    if (this.body) this.card.evidence.addEventListener("mousedown", () => addEventListener("mouseup", finish, { once: true }));
  }

  #points(units) {
    return [...this.text.slice(0, units)].length;
  }

  #units(points) {
    return (this.letters ??= [...this.text]).slice(0, points).join("").length;
  }

  get words() {
    if (this.found) return this.found;
    let start = 0;
    const all = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment(this.text)].map(({ segment }) => ({ segment, start, end: (start += [...segment].length) }));
    return (this.found = all.filter(({ segment }) => segment.trim()));
  }

  #range({ start, end }) {
    const [range, nodes] = [new Range(), document.createTreeWalker(this.body, NodeFilter.SHOW_TEXT)];
    const [from, to] = [this.#units(start), this.#units(end)];
    for (let node, at = 0; (node = nodes.nextNode()) && at < to; at += node.length) {
      if (from >= at && from < at + node.length) range.setStart(node, from - at);
      if (to <= at + node.length) range.setEnd(node, to - at);
    }
    return range;
  }

  // With several questions on one text, the selection is for the current one, or else the first.
  #selected(clicks) {
    const takers = [this.card.current, ...this.card.questions].filter((one) => one.body === this.body && !one.element.hidden);
    const selection = getSelection();
    if (takers[0] !== this || !selection.rangeCount) return;
    const chosen = selection.getRangeAt(0);
    if (!chosen.intersectsNode(this.body)) return;
    if (clicks > 2 && this.labels.length === 1) this.marks.pop(); // the word that the second click marked
    let [from, to] = [[chosen.startContainer, chosen.startOffset], [chosen.endContainer, chosen.endOffset]].map((point) => {
      const before = new Range();
      before.selectNodeContents(this.body);
      const side = before.comparePoint(...point);
      if (!side) before.setEnd(...point);
      return side < 0 ? 0 : before.toString().length;
    });
    const clicked = this.#points(from);
    while (from < to && !this.text[from].trim()) from++;
    while (from < to && !this.text[to - 1].trim()) to--;
    selection.removeAllRanges();
    if (from < to) this.propose({ start: this.#points(from), end: this.#points(to) }, { done: true });
    else this.pick(this.marks.find(({ start, end }) => start <= clicked && clicked < end));
    this.#anchor = this.#reach = this.words.findIndex(({ end }) => end > clicked);
  }

  fresh() {
    return null;
  }

  move(direction, shifted) {
    const by = { Left: -1, Right: 1, Up: -10, Down: 10 }[direction];
    const { words, picked } = this;
    if (picked) {
      const edge = shifted ? "end" : "start";
      const onward = by > 0 ? words.find((word) => word[edge] > picked[edge]) : words.findLast((word) => word[edge] < picked[edge]);
      const moved = { ...picked, [edge]: onward?.[edge] ?? picked[edge] };
      if (moved.start < moved.end) Object.assign(picked, moved), this.edited();
    } else if (words.length) {
      this.#reach = clamp(this.#reach + by, 0, words.length - 1);
      if (!shifted || !this.pending) this.#anchor = this.#reach;
      this.propose({ start: words[Math.min(this.#anchor, this.#reach)].start, end: words[Math.max(this.#anchor, this.#reach)].end });
      this.reveal(words[this.#reach]);
    }
    return true;
  }

  inWords({ start, end }) {
    return `“${this.text.slice(this.#units(start), this.#units(end))}”`;
  }

  reveal(mark) {
    const [{ top, bottom }, pane] = [this.#range(mark), this.card.evidence].map((one) => one.getBoundingClientRect());
    if (top < pane.top || bottom > pane.top + pane.height / 2) this.card.evidence.scrollTop += top - pane.top - pane.height / 4;
  }

  draw() {
    if (this.shown && this.body) painted.set(this, this.drawn.map(([mark, ...kinds]) => [this.#range(mark), ...kinds]));
    else if (!painted.delete(this)) return;
    repaint();
  }
}
