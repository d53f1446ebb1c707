// What the viewers share.

const SVG = ["svg", "rect", "text", "image", "g"];

export function make(tag, attributes = {}, ...children) {
  const element = SVG.includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const partOf = (about, part) => about.url.replace(/0$/, part);

// A fault on the way is tried again, since a reader must never decide on an empty frame without being told.
export async function fetchPart(about, part, read, complain) {
  for (let wait = 500; ; wait = Math.min(2 * wait, 8000)) {
    let refused = false;
    try {
      const response = await fetch(partOf(about, part));
      if (response.ok) return await read(response);
      refused = response.status < 500;
    } catch {}
    const wanted = complain(refused ? "This cannot be shown. Reload the page, or flag the item." : "This has not arrived yet. Trying again…");
    if (refused || !wanted) return null;
    await new Promise((resume) => setTimeout(resume, wait));
  }
}

const SIGNS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", PageUp: "PgUp", PageDown: "PgDn", " ": "Space", "Shift+": "⇧" };

// Each entry is a name and its keys. The keys are buttons too, for a touch screen.
export function toolbar(viewer, entries, ...more) {
  const button = (name, key) => {
    const sign = Object.entries(SIGNS).reduce((text, pair) => text.replace(...pair), key);
    const element = make("button", { type: "button", tabindex: -1, "aria-label": `${name}: ${key.trim() || sign}` }, make("kbd", {}, sign));
    element.addEventListener("mousedown", (event) => event.preventDefault()); // the focus stays where keys work
    element.addEventListener("click", () => viewer.keys[key]());
    return element;
  };
  const groups = entries.filter(Boolean).map(([name, ...keys]) => make("span", {}, ...keys.map((key) => button(name, key)), name));
  return make("figcaption", {}, ...groups, ...more);
}
