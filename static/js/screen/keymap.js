// A person's own keys for labels and commands, and the dialog in which they change them.

import { keyOf } from "./keys.js";
import { Store } from "./store.js";

const USABLE = /^[1-9a-wyz]$/; // 0 and X are the same in every question

export class Keymap {
  #changing = null;

  constructor(screen) {
    this.screen = screen;
    this.store = new Store(screen.dataset.person, screen.dataset.project, "keys");
    this.own = this.store.get("own") ?? {};
    this.dialog = document.getElementById("keys");
    for (const command of screen.querySelectorAll("footer [data-binding]")) {
      const entry = document.getElementById("command-keys").appendChild(command.cloneNode(true));
      delete entry.dataset.command;
    }
    this.dialog.addEventListener("click", ({ target }) => this.#select(target));
    this.dialog.addEventListener("keydown", (event) => this.#changing && this.#assign(event));
    this.dialog.addEventListener("close", () => (this.#changing = null));
    this.apply(screen);
  }

  apply(root) {
    for (const element of root.querySelectorAll("[data-binding]")) {
      const { dataset } = element;
      dataset.usual ??= dataset.key;
      const key = this.own[dataset.binding] ?? dataset.usual;
      if (key !== dataset.key) [dataset.key, element.querySelector("kbd").textContent] = [key, key.toUpperCase()];
    }
  }

  #say(text) {
    this.dialog.querySelector("[role=status]").textContent = text;
  }

  #save(own, message) {
    this.store.put("own", (this.own = own));
    this.#changing = null;
    this.apply(this.screen);
    this.#say(message);
  }

  #select(target) {
    if (target.closest("[data-reset]")) return this.#save({}, "The usual keys are back.");
    this.#changing = target.closest("[data-binding]");
    if (this.#changing) this.#say(`Press the new key for “${nameOf(this.#changing)}”.`);
  }

  #assign(event) {
    const key = keyOf(event);
    if (key?.length !== 1) return;
    event.preventDefault();
    const { binding, scope, key: old } = this.#changing.dataset;
    // Labels of different questions may share a key. Digits are for answers, since causes and reasons use them too.
    const holders = [...this.dialog.querySelectorAll("[data-binding]")].filter(({ dataset }) => dataset.key === key && dataset.binding !== binding);
    const rival = holders.find(({ dataset }) => !scope || !dataset.scope || dataset.scope === scope);
    if (!USABLE.test(key) || (!scope && /\d/.test(key))) return this.#say("That key is not free. Press another.");
    if (rival && rival.dataset.scope !== scope) return this.#say(`That key is for “${nameOf(rival)}”. Press another.`);
    const swapped = rival ? { [rival.dataset.binding]: old } : {};
    this.#save({ ...this.own, ...swapped, [binding]: key }, rival ? `Swapped with “${nameOf(rival)}”.` : "Changed.");
  }
}

const nameOf = (entry) => entry.lastChild.textContent.trim();
