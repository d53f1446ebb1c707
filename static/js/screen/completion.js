// Completing a rationale from the person's own earlier ones.

export class Completion {
  #own = []; // most recent first

  async load(url) {
    const response = await fetch(url, { redirect: "error" }).catch(() => null);
    if (response?.ok) this.#own.push(...(await response.json()).rationales);
  }

  remember(rationale) {
    if (rationale.trim()) this.#own.unshift(rationale.trim());
  }

  #rest({ value, selectionStart, scrollWidth, clientWidth }) {
    if (!value.trim() || selectionStart < value.length || scrollWidth > clientWidth) return "";
    const typed = value.toLowerCase();
    return this.#own.find((own) => own.length > value.length && own.toLowerCase().startsWith(typed))?.slice(value.length) ?? "";
  }

  show(field) {
    const [typed, rest] = field.nextElementSibling.children;
    [typed.textContent, rest.textContent] = [field.value, this.#rest(field)];
  }

  // The action for Tab, if there is something to complete. Only Tab does, so Enter never adds words.
  offer(field) {
    const rest = this.#rest(field);
    return rest && (() => {
      field.value += rest;
      field.dispatchEvent(new Event("input", { bubbles: true }));
    });
  }
}
