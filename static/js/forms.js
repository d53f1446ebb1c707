// Printing, and not losing what has been typed into a long form.

document.addEventListener("click", (event) => event.target.closest("[data-print]") && print());

const unsaved = new Set(document.querySelectorAll("[data-guard=unsaved]"));
document.addEventListener("input", ({ target }) => target.form?.matches("[data-guard]") && unsaved.add(target.form));
document.addEventListener("submit", ({ target }) => unsaved.delete(target));
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());
