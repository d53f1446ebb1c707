// A picture's frames: fetching them, and drawing one.

import { fetchPart } from "./parts.js";

const AT_ONCE = 3; // so that a decision always has a connection left

function unpack(buffer, pixels) {
  const Values = buffer.byteLength - 4 === 2 * pixels ? Uint16Array : Float32Array;
  return { offset: new Float32Array(buffer, 0, 1)[0], values: new Values(buffer, 4) };
}

export class Frames {
  here = [];
  #asked = new Map();

  constructor(about, complain) {
    Object.assign(this, { about, complain });
  }

  get(index) {
    const { about } = this;
    const read = async (response) => (about.window ? unpack(await response.arrayBuffer(), about.width * about.height) : response.blob());
    if (!this.#asked.has(index)) {
      const coming = fetchPart(about, `${index}${about.window ? ".values" : ""}`, read, this.complain);
      this.#asked.set(index, coming.then((frame) => (frame ? (this.here[index] = frame) : (this.#asked.delete(index), null))));
    }
    return this.#asked.get(index);
  }

  // The nearest first, for as long as `around` gives a frame.
  fetchRest(around, arrived) {
    const next = () => {
      const from = around();
      const missing = from === null ? [] : [...Array(this.about.frames).keys()].filter((index) => !this.#asked.has(index));
      if (missing.length) this.get(missing.reduce((a, b) => (Math.abs(b - from) < Math.abs(a - from) ? b : a))).then((frame) => frame && (arrived(), next()));
    };
    for (let lane = 0; lane < AT_ONCE; lane++) next();
  }

  windowed({ offset, values }, [low, high]) {
    const { width, height, inverted } = this.about;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const scale = 255 / Math.max(high - low, 1e-12);
    for (let at = 0; at < values.length; at++) {
      const grey = Math.round(Math.min(Math.max((values[at] + offset - low) * scale, 0), 255));
      pixels[at] = 0xff000000 | ((inverted ? 255 - grey : grey) * 0x10101);
    }
    return image;
  }
}
