// What a person has decided or half typed, kept in the browser until the server has it. Never an item's content.

// One entry per record, so that two tabs cannot overwrite each other's.
export class Store {
  #prefix;
  #unwritten = new Map(); // what a full or blocked storage refused; it lasts while the page does

  constructor(...names) {
    this.#prefix = ["doubleread", ...names, ""].join(":");
  }

  put(id, record) {
    try {
      localStorage.setItem(this.#prefix + id, JSON.stringify(record));
    } catch {
      this.#unwritten.set(id, record);
    }
  }

  get(id) {
    return this.#unwritten.get(id) ?? JSON.parse(localStorage.getItem(this.#prefix + id));
  }

  remove(id) {
    this.#unwritten.delete(id);
    localStorage.removeItem(this.#prefix + id);
  }

  all() {
    const stored = Object.keys(localStorage).filter((key) => key.startsWith(this.#prefix));
    const ids = new Set([...stored.map((key) => key.slice(this.#prefix.length)), ...this.#unwritten.keys()]);
    return [...ids].map((id) => this.get(id)).filter(Boolean).sort((a, b) => a.at - b.at);
  }

  get fragile() {
    return this.#unwritten.size > 0;
  }

  // Calls back with each record that another tab puts, and with null for each that it removes.
  watch(callback) {
    addEventListener("storage", ({ key, newValue }) => key?.startsWith(this.#prefix) && callback(JSON.parse(newValue)));
  }
}
