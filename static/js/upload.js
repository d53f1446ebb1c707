// Many files, or a folder, go up as one zip, which keeps their paths.

import { downloadZip } from "../vendor/client-zip.js";

const folder = document.querySelector("[webkitdirectory]");
const { form } = folder;
const say = (text) => (form.querySelector("[role=status]").textContent = text);

async function send(files) {
  say(`Packing ${files.length.toLocaleString()} file${files.length === 1 ? "" : "s"}…`);
  const chosen = new DataTransfer();
  try {
    const alone = files.length === 1 && !files[0].name.includes("/");
    chosen.items.add(alone ? files[0].input : new File([await downloadZip(files).blob()], "files.zip"));
  } catch {
    return say("The browser could not pack them. Make a zip of them, and upload that.");
  }
  form.elements.file.files = chosen.files;
  say("Uploading…");
  form.submit();
}

async function* filesIn(entry) {
  if (entry.isFile) return yield { name: entry.fullPath.slice(1), input: await new Promise((...ends) => entry.file(...ends)) };
  const reader = entry.createReader();
  for (let some; (some = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const child of some) yield* filesIn(child);
  }
}

const named = ({ files }) => [...files].map((input) => ({ input, name: input.webkitRelativePath || input.name }));

folder.addEventListener("change", () => folder.files.length && send(named(folder)));
form.addEventListener("submit", (event) => {
  if (form.elements.file.files.length < 2) return;
  event.preventDefault();
  send(named(form.elements.file));
});
form.addEventListener("dragover", (event) => event.preventDefault());
form.addEventListener("drop", async (event) => {
  event.preventDefault();
  const files = [];
  for (const entry of [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean)) {
    for await (const file of filesIn(entry)) files.push(file);
  }
  if (files.length) send(files);
});
