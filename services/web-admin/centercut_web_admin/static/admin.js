// Buttons, dialogs and forms. The server makes all markup; text from elsewhere is only ever set as text.
import { ask, follow, showProblem, showToast, toastLeftByLastPage } from "./answers.js";
import { keepLive, refresh, showFailure } from "./live.js";
import { lookAgain } from "./seen.js";

const dialog = document.querySelector("#dialog");

async function act(button, url, options, form) {
  button.disabled = true; // A double click must not act twice.
  const answer = await ask(url, options);
  if (answer.problem?.code === "changed" && dialog.contains(form ?? null)) await lookAgain(form, answer.problem);
  else if (form) showProblem(form, answer.problem);
  else if (answer.problem) showToast(answer.problem.detail, "bad");
  if (answer.dialog) {
    dialog.innerHTML = answer.dialog;
    if (!dialog.open) dialog.showModal();
  } else if (!answer.problem) {
    dialog.close();
    document.dispatchEvent(new Event("acted"));
    if (await follow(answer)) return;
  }
  button.disabled = false;
}

const fieldsOf = (form) => new URLSearchParams(new FormData(form));
const withFields = (url, form) => `${url}${url.includes("?") ? "&" : "?"}${fieldsOf(form)}`;

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  // The second half of a double click would hit whatever the first has put there.
  if (event.detail > 1) return event.preventDefault();
  const { post, dialog: question } = button.dataset;
  if (post) act(button, post, { method: "POST" });
  if (question) act(button, "withTicked" in button.dataset ? withFields(question, button.form) : question);
  if ("close" in button.dataset) dialog.close();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  // By attribute, since a field named `method` or `action` hides the form's property.
  if (form.getAttribute("method") === "dialog") refresh();
  if ("asks" in form.dataset) {
    // Its fields open a dialog, which shows what they would do.
    event.preventDefault();
    return act(event.submitter, withFields(form.dataset.asks, form), {}, form);
  }
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  const url = form.getAttribute("action") ?? location.pathname;
  act(event.submitter, url, { method: "POST", body: fieldsOf(form) }, form);
});

// The server decides the same way which fields to read.
function showFieldsThatApply() {
  for (const field of document.querySelectorAll("[data-when]")) {
    const other = field.closest("form").elements.namedItem(field.dataset.when);
    const value = other.type === "checkbox" ? other.checked : other.value;
    field.hidden = field.dataset.is === "*" ? !value : value !== field.dataset.is;
  }
}

function followTicks(form, changed) {
  const ticks = [...form.querySelectorAll("[name=seq]")];
  if ("tickAll" in changed.dataset) ticks.forEach((tick) => (tick.checked = changed.checked));
  form.querySelector("[data-with-ticked]").disabled = !ticks.some((tick) => tick.checked);
}

let typing;
document.addEventListener("input", ({ target }) => {
  const { form } = target;
  showFieldsThatApply();
  if (form?.querySelector("[data-with-ticked]")) followTicks(form, target);
  if (form?.matches("[data-search]")) {
    history.replaceState(null, "", `?${fieldsOf(form)}`);
    clearTimeout(typing);
    typing = setTimeout(refresh, 150);
  }
});

// Each digit that is typed into a date makes another date. So a typed one is taken only at Enter, or on leaving it.
let typedDate;
document.addEventListener("keydown", ({ target, key }) => {
  if (target.type === "date" && !["Enter", " "].includes(key)) typedDate = target;
  else if (key === "Enter") takeTypedDate(target);
});
document.addEventListener("pointerdown", ({ target }) => {
  if (target === typedDate) typedDate = null;
});
document.addEventListener("focusout", ({ target }) => takeTypedDate(target));

function takeTypedDate(input) {
  if (input === typedDate && input.value !== input.defaultValue) submitIfWanted(input.form);
}

const submitIfWanted = (form) => form?.matches("[data-on-change]") && form.requestSubmit();

document.addEventListener("change", ({ target }) => {
  const hasHalfAYear = target.type === "date" && target.value.startsWith("0");
  if (target.closest("[data-decides]") && !hasHalfAYear) lookAgain(target.form);
  if (target !== typedDate) submitIfWanted(target.form);
});

dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());
addEventListener("pageshow", showFieldsThatApply);
toastLeftByLastPage();
showFailure();
if (document.querySelector("[data-live]")) keepLive();
