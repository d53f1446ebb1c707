// Active seconds: from when an item is shown, without pauses, hidden tabs or long idling.

export class Stopwatch {
  #total = 0;
  #since = null; // the last sign of life, while it runs
  #wanted = false;

  constructor(idleSeconds) {
    this.idleMs = idleSeconds * 1000;
    for (const sign of ["keydown", "pointerdown", "pointermove", "wheel", "visibilitychange"]) {
      document.addEventListener(sign, () => this.#lap(), { capture: true, passive: true });
    }
  }

  #lap() {
    const now = performance.now();
    // Thinking is not idling: a silence counts, up to the limit.
    if (this.#since !== null) this.#total += Math.min(now - this.#since, this.idleMs);
    this.#since = this.#wanted && !document.hidden ? now : null;
  }

  get active() {
    return this.#since !== null && performance.now() - this.#since < Math.min(this.idleMs, 60_000);
  }

  run(wanted) {
    this.#wanted = wanted;
    this.#lap();
  }

  get seconds() {
    this.#lap();
    return Math.round(this.#total) / 1000;
  }

  set seconds(value) {
    this.#lap();
    this.#total = value * 1000;
  }
}
