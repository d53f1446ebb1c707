// Printing, and not losing what has been typed into a long form.

document.addEventListener("click", (event) => event.target.closest("[data-print]") && print());

let unsaved = document.querySelector("[data-guard=unsaved]") !== null;
document.addEventListener("input", (event) => (unsaved ||= event.target.closest("[data-guard]") !== null));
document.addEventListener("submit", (event) => (unsaved &&= !event.target.matches("[data-guard]")));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
