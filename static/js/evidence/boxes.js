// Boxes, in pixels of the upright picture.

import { Marks } from "./marks.js";
import { clamp, make } from "./parts.js";

const A_DRAG = 4; // pixels of the window

export class Boxes extends Marks {
  layer = make("g");

  connect() {
    this.place?.ready.then((viewer) => {
      if (!viewer.overlay) return;
      const { changed } = (this.viewer = viewer);
      Object.assign(viewer, { marked: true, changed: () => (changed(), this.draw()) });
      viewer.overlay.append(this.layer);
      viewer.view.classList.add("marked");
      viewer.view.addEventListener("contextmenu", (event) => event.preventDefault()); // that button pans
      viewer.figure.addEventListener("pointerdown", (event) => viewer.view.contains(event.target) && this.#drag(event), true);
      if (this.shown) this.show();
    });
  }

  #between(one, other) {
    const { about, index } = this.viewer;
    const [[x, right], [y, bottom]] = [about.width, about.height].map((most, axis) => [one[axis], other[axis]].map((at) => clamp(Math.round(at), 0, most)).sort((a, b) => a - b));
    return right > x && bottom > y ? { x, y, width: right - x, height: bottom - y, ...(index && { slice: index + 1 }) } : null;
  }

  // With several questions on one picture, the box is for the current one, or else the first.
  #drag(down) {
    const takers = [this.card.current, ...this.card.questions].filter((one) => one.viewer === this.viewer && !one.element.hidden);
    if (takers[0] !== this || down.button || down.shiftKey || this.viewer.notice.textContent) return;
    down.stopPropagation();
    const [from, over] = [this.viewer.pointAt(down), new AbortController()];
    const box = (event) => (Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) < A_DRAG ? null : this.#between(from, this.viewer.pointAt(event)));
    const under = ({ x, y, width, height, slice = 1 }) => slice === this.viewer.index + 1 && from[0] >= x && from[0] <= x + width && from[1] >= y && from[1] <= y + height;
    const on = (name, listener) => addEventListener(name, listener, { signal: over.signal });
    on("pointermove", (event) => ((this.pending = box(event)), this.draw()));
    on("pointercancel", () => (over.abort(), this.pick(null)));
    on("pointerup", (event) => {
      over.abort();
      this.card.evidence.focus({ preventScroll: true });
      if (box(event)) this.propose(box(event), { done: true });
      else this.pick(this.marks.findLast(under));
    });
  }

  get #inView() {
    const { left, top, right, bottom } = this.viewer.view.getBoundingClientRect();
    return this.#between(this.viewer.pointAt({ clientX: left, clientY: top }), this.viewer.pointAt({ clientX: right, clientY: bottom }));
  }

  // For the keyboard: a box in the middle of the view, to move and size.
  fresh() {
    const seen = this.viewer && this.#inView;
    return seen && this.#between([seen.x + 0.4 * seen.width, seen.y + 0.4 * seen.height], [seen.x + 0.6 * seen.width + 1, seen.y + 0.6 * seen.height + 1]);
  }

  move(direction, shifted) {
    const box = this.picked;
    if (!box || !this.viewer) return false;
    const [place, size] = /Left|Right/.test(direction) ? ["x", "width"] : ["y", "height"];
    const [by, most] = [(/Left|Up/.test(direction) ? -1 : 1) * Math.ceil((this.#inView?.[size] ?? 1) / 100), this.viewer.about[size]];
    if (shifted) box[size] = clamp(box[size] + by, 1, most - box[place]);
    else box[place] = clamp(box[place] + by, 0, most - box[size]);
    this.edited();
    return true;
  }

  inWords({ width, height, slice = 1 }) {
    return `${width} × ${height}${slice > 1 || this.viewer?.about.frames > 1 ? `, slice ${slice}` : ""}`;
  }

  reveal(box) {
    this.viewer?.reveal(box);
  }

  draw() {
    const here = this.drawn.filter(([{ slice = 1 }]) => slice === this.viewer?.index + 1);
    this.layer.replaceChildren(...here.map(([{ x, y, width, height }, ...kinds]) => make("rect", { x, y, width, height, class: kinds.join(" ") })));
  }
}
