// Keeps what was typed into a definition's form, until it is saved.
import { announceChange, setRuleCount } from "./rules.js";

const form = document.querySelector("form.definition");
const key = `draft ${document.querySelector("#person").textContent} ${location.pathname}`;
const typed = () => String(new URLSearchParams(new FormData(form)));
let saved = typed();
let hasActed = false;

// The old ETag returns with the old text, which must not pass for the newest: neither to save nor to delete.
function restore(draft) {
  const values = new URLSearchParams(draft.typed);
  saved = draft.saved;
  for (const table of form.querySelectorAll("[data-rules]")) setRuleCount(table, values.getAll(`${table.dataset.rules}.meaning`).length);
  const left = Object.fromEntries([...values.keys()].map((name) => [name, values.getAll(name)]));
  for (const control of form.querySelectorAll("[name]:enabled")) {
    if (control.type === "checkbox") control.checked = values.has(control.name, control.value);
    else if (values.has(control.name)) control.value = left[control.name].shift();
  }
  const deletion = form.querySelector("#delete")?.dataset;
  if (deletion) deletion.dialog = `${deletion.dialog.split("?")[0]}?${new URLSearchParams({ seen: values.get("seen") })}`;
}

// Back fetches the page anew.
const draft = JSON.parse(sessionStorage.getItem(key));
if (draft && performance.getEntriesByType("navigation")[0]?.type === "back_forward") restore(draft);

const askFirst = (event) => event.preventDefault();
const guardUnsaved = () => window[typed() === saved ? "removeEventListener" : "addEventListener"]("beforeunload", askFirst);

guardUnsaved();
form.addEventListener("input", guardUnsaved);
form.addEventListener("click", ({ target }) => {
  const control = target.dataset.fills && form.elements.namedItem(target.dataset.fills);
  if (!control) return;
  control.value = target.value;
  announceChange(control);
});
document.addEventListener("acted", () => {
  [saved, hasActed] = [typed(), true];
  guardUnsaved();
});
addEventListener("pagehide", () => {
  if (typed() === saved) sessionStorage.removeItem(key);
  else sessionStorage.setItem(key, JSON.stringify({ typed: typed(), saved }));
});
// A browser may also bring the page back as it was left, with the ETag from before its own save.
addEventListener("pageshow", ({ persisted }) => persisted && hasActed && location.reload());
