// Images, series and loops.

import Panzoom from "../../vendor/panzoom.js";
import { Frames } from "./frames.js";
import { clamp, make, toolbar } from "./parts.js";

const CT = { "Soft tissue": [40, 400], Lung: [-600, 1500], Bone: [400, 1800], Brain: [40, 80] }; // level and width
const DRAWN_AHEAD = 16_000_000; // pixels; five larger ones would take too much memory
const STEP = 60;

export class Viewer {
  #zoom = null;
  #playing = null;
  #preset = 0;
  #turn = 0;
  shown = false;
  changed = () => {};

  constructor(figure, about) {
    const { width, height, aspect = 1, at = {} } = about;
    Object.assign(this, { figure, about, index: at.frame ?? (about.fps ? 0 : Math.floor(about.frames / 2)) });
    this.presets = Object.entries({
      "": about.window ?? [0, 255],
      ...(about.hounsfield && Object.fromEntries(Object.entries(CT).map(([name, [level, span]]) => [name, [level - span / 2, level + span / 2 - 1]]))),
      ...(about.range && { "Full range": about.range }),
    });
    this.window = this.presets[0][1];
    this.canvas = make("canvas", { width, height, role: "img", "aria-label": figure.ariaLabel });
    this.overlay = make("svg", { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": true });
    if (at.region) this.overlay.append((this.located = this.#outline(at.region)));
    this.frame = make("div", { class: "frame" }, this.canvas, this.overlay);
    this.frame.style.setProperty("--shape", width / (height * aspect));
    this.sheet = make("div", { class: "sheet" }, this.frame);
    this.notice = make("p", { role: "status" }, "Loading…");
    this.view = make("div", { class: "view" }, this.sheet, this.notice);
    this.status = make("small");
    this.slider = make("input", { type: "range", min: 0, max: about.frames - 1, tabindex: -1, "aria-label": "Slice" });
    this.slider.addEventListener("input", () => this.goTo(Number(this.slider.value)));
    this.slider.addEventListener("pointerup", () => figure.closest(".evidence")?.focus());
    this.sheet.addEventListener("panzoomchange", ({ detail }) => this.overlay.style.setProperty("--scale", detail.scale));
    this.view.addEventListener("wheel", (event) => this.#wheel(event));
    const stack = about.frames > 1;
    const tools = [
      ["Zoom", "-", "+"],
      [about.window ? "Level" : "Brightness", "Shift+ArrowDown", "Shift+ArrowUp"],
      [about.window ? "Window" : "Contrast", "Shift+ArrowLeft", "Shift+ArrowRight"],
      this.presets.length > 1 && ["Preset", "."],
      stack && ["Slice", "PageUp", "PageDown"],
      stack && ["Play", " "],
      at.region && ["Whole", "End"],
      ["Reset", "Home"],
    ];
    figure.append(this.view, toolbar(this, tools, ...(stack ? [this.slider] : []), this.status));
    this.frames = new Frames(about, (text) => ((this.notice.textContent = text), this.shown));
    this.keys = this.#keys(stack);
    if (width * height <= DRAWN_AHEAD) this.#draw();
    else this.frames.get(this.index);
  }

  #outline([x, y, width, height]) {
    const size = Math.max(this.about.width, this.about.height) / 25; // for a point
    return make("rect", { class: "located", ...(width && height ? { x, y, width, height } : { x: x - size / 2, y: y - size / 2, width: size, height: size }) });
  }

  #keys(stack) {
    const pan = (x, y) => () => this.#zoom.pan(x / this.#zoom.getScale(), y / this.#zoom.getScale(), { relative: true });
    const shift = (by, times) => () => {
      const [level, span] = [(this.window[0] + this.window[1]) / 2, this.window[1] - this.window[0] || 1];
      this.#setWindow([-1, 1].map((side) => level + by * span * (this.about.inverted ? -1 : 1) + (side * span * times) / 2));
    };
    return {
      "+": () => this.#zoom.zoomIn({ animate: false }),
      "-": () => this.#zoom.zoomOut({ animate: false }),
      ArrowLeft: pan(STEP, 0),
      ArrowRight: pan(-STEP, 0),
      ArrowUp: pan(0, STEP),
      ArrowDown: pan(0, -STEP),
      "Shift+ArrowUp": shift(-0.05, 1),
      "Shift+ArrowDown": shift(0.05, 1),
      "Shift+ArrowRight": shift(0, 1 / 1.15),
      "Shift+ArrowLeft": shift(0, 1.15),
      ".": () => this.#setWindow(this.presets[(this.#preset = (this.#preset + 1) % this.presets.length)][1]),
      End: () => this.#look(null),
      Home: () => (this.#look(this.about.at?.region), this.#setWindow(this.presets[(this.#preset = 0)][1]), this.goTo(this.about.at?.frame ?? this.index)),
      ...(stack && { PageUp: () => this.goTo(this.index - 1), PageDown: () => this.goTo(this.index + 1), " ": () => this.#play(!this.#playing) }),
    };
  }

  #wheel(event) {
    if (this.about.frames === 1 || event.ctrlKey) return this.#zoom.zoomWithWheel(event);
    event.preventDefault();
    this.goTo(this.index + Math.sign(event.deltaY));
  }

  // The region fills half the view, so that what is around it shows too.
  #placing(region) {
    if (!region) return { scale: 1, x: 0, y: 0 };
    const [x, y, width, height] = region.map((value, at) => value / (at % 2 ? this.about.height : this.about.width));
    const { offsetWidth, offsetHeight } = this.frame;
    const scale = Math.min(this.view.offsetWidth / (width * offsetWidth), this.view.offsetHeight / (height * offsetHeight)) / 2;
    return { scale: clamp(scale, 1, 4), x: (0.5 - x - width / 2) * offsetWidth, y: (0.5 - y - height / 2) * offsetHeight };
  }

  #look(region) {
    const { scale, x, y } = this.#placing(region);
    this.#zoom.zoom(scale);
    this.#zoom.pan(x, y);
  }

  // In the picture's pixels, where a point of the window falls.
  pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    return [((clientX - left) / width) * this.about.width, ((clientY - top) / height) * this.about.height];
  }

  // Bring a box into view, if it is not.
  reveal({ x, y, width, height, slice = 1 }) {
    this.goTo(slice - 1);
    const { left, top, right, bottom } = this.view.getBoundingClientRect();
    const [from, to] = [this.pointAt({ clientX: left, clientY: top }), this.pointAt({ clientX: right, clientY: bottom })];
    if (this.#zoom && (x < from[0] || y < from[1] || x + width > to[0] || y + height > to[1])) this.#look([x, y, width, height]);
  }

  #setWindow(window) {
    this.window = window;
    if (this.about.window) return this.#draw();
    // The same line from black to white, by the filters that CSS has.
    const [slope, level] = [255 / (window[1] - window[0]), Math.max((window[0] + window[1]) / 2, 1)];
    this.canvas.style.filter = `brightness(${127.5 / level}) contrast(${(slope * level) / 127.5})`;
  }

  goTo(index) {
    this.#play(false);
    this.index = clamp(index, 0, this.about.frames - 1);
    this.#draw();
  }

  #play(on) {
    const step = () => {
      const next = (this.index + 1) % this.about.frames;
      if (this.frames.here[next]) (this.index = next), this.#draw();
    };
    clearInterval(this.#playing);
    this.#playing = on ? setInterval(step, 1000 / (this.about.fps ?? 10)) : null;
  }

  async #draw() {
    const [turn, { index }, context] = [++this.#turn, this, this.canvas.getContext("2d")];
    this.#describe();
    if (!this.frames.here[index]) this.notice.textContent = "Loading…"; // it covers the last slice, which is not this one
    const frame = this.frames.here[index] ?? (await this.frames.get(index));
    const bitmap = frame && !this.about.window && (await createImageBitmap(frame));
    if (frame && turn === this.#turn) {
      if (bitmap) context.drawImage(bitmap, 0, 0);
      else context.putImageData(this.frames.windowed(frame, this.window), 0, 0);
      this.notice.textContent = "";
      this.figure.dataset.drawn = index;
      this.#describe();
    }
    if (bitmap) bitmap.close();
  }

  #describe() {
    const { frames, window, at } = this.about;
    const [low, high] = this.window;
    const here = this.frames.here.filter(Boolean).length;
    const number = (value) => Number(value.toPrecision(4));
    this.slider.value = this.index;
    this.located?.classList.toggle("elsewhere", (at.frame ?? this.index) !== this.index);
    this.status.textContent = [
      frames > 1 && `${this.index + 1} of ${frames}${here < frames ? ` (${here} here)` : ""}`,
      window && `${this.presets.find(([, preset]) => preset === this.window)?.[0] ?? ""} L ${number((low + high + (high - low > 2)) / 2)} W ${number(high - low + (high - low > 2))}`,
    ]
      .filter(Boolean)
      .join(" · ");
    this.changed();
  }

  show() {
    this.shown = true;
    const { scale, x, y } = this.left ?? this.#placing(this.about.at?.region);
    this.#zoom = Panzoom(this.sheet, { canvas: true, minScale: 1, maxScale: 64, startScale: scale, startX: x, startY: y, cursor: "" });
    this.#zoom.pan(x, y);
    if (this.notice.textContent) this.#draw();
    this.frames.fetchRest(() => (this.shown ? this.index : null), () => this.#describe());
    this.#play(Boolean(this.about.fps) && this.about.at?.frame === undefined && !this.marked);
  }

  hide() {
    this.shown = false;
    this.left = { scale: this.#zoom.getScale(), ...this.#zoom.getPan() };
    this.#zoom.destroy();
    this.#play(false);
  }
}
