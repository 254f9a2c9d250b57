// Sends the chosen file as a dry run, and again when its preview is confirmed.
import { NO_ANSWER, OWN_HEADERS, follow, showProblem, understand } from "./answers.js";

const form = document.querySelector("#upload");
const picker = form.querySelector("[type=file]");
const sending = form.querySelector("[data-sending]");
const preview = document.querySelector("#preview");
const problemOf = (detail) => ({ problem: { detail, errors: [] } });
const NOT_CHECKED = problemOf("No answer from centercut. Nothing was stored: choose the file again.");
const FILE_CHANGED = problemOf("The file was saved again or moved after you chose it, so nothing was stored. Choose it again.");
// The dry run that is under way or was the last: a way to end it, and whether it left the preview as it was.
let check = { stop: new AbortController(), confirms: false };

// XMLHttpRequest, since fetch reports no progress. The browser streams the file from disk.
async function send(options, signal) {
  const [file] = picker.files;
  showProblem(form, null);
  showProgress(0);
  if (!(await isAsChosen(file))) return FILE_CHANGED;
  if (signal?.aborted) return NO_ANSWER;
  const query = new URLSearchParams({ ...Object.fromEntries(new FormData(form)), ...options, name: file.name });
  const request = new XMLHttpRequest();
  request.open("POST", `${form.dataset.upload}?${query}`);
  for (const header of OWN_HEADERS) request.setRequestHeader(...header);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => showProgress(loaded / total);
  signal?.addEventListener("abort", () => request.abort());
  return new Promise((resolve) => {
    request.onload = () => resolve(understand(request.response));
    request.onerror = request.onabort = () => resolve(NO_ANSWER);
    request.send(file);
  });
}

// A browser refuses to read a file that has changed since it was chosen.
const isAsChosen = (file) => file.slice(0, 1).arrayBuffer().then(() => true, () => false);

function showProgress(share) {
  const [bar, text] = sending.children;
  sending.classList.remove("idle");
  if (share < 1) bar.value = share;
  else bar.removeAttribute("value");
  text.textContent = share < 1 ? "Uploading…" : "Checking every record…";
}

function showAnswer({ problem }) {
  sending.classList.add("idle");
  showProblem(form, problem);
  if (!problem) return;
  const banner = form.querySelector("[data-problem]");
  const isRefused = [409, 413, 422].includes(problem.status) && form.dataset.refused;
  if (isRefused) banner.prepend(Object.assign(document.createElement("strong"), { textContent: form.dataset.refused }));
  if (problem.code === "unreadable_file") form.querySelector("#reading").open = true;
  banner.scrollIntoView({ block: "nearest" });
}

const gistOf = (root) => root.textContent + root.querySelector("[name=seen]")?.value;

// The preview stays in place meanwhile, and afterwards if it still holds. Leaving a field starts a dry run,
// and the click that left it must still find its button.
async function dryRun(signal) {
  const answer = picker.files.length ? await send({ dry_run: true }, signal) : {};
  if (signal.aborted) return false;
  preview.removeAttribute("aria-busy");
  showAnswer(answer === NO_ANSWER ? NOT_CHECKED : answer);
  const fresh = Object.assign(document.createElement("div"), { innerHTML: answer.preview ?? "" });
  if (answer.preview && gistOf(fresh) === gistOf(preview)) return true;
  const hadFocus = preview.contains(document.activeElement);
  preview.replaceChildren(...fresh.childNodes);
  if (hadFocus) preview.querySelector("h2")?.focus();
  preview.firstElementChild?.scrollIntoView({ block: "nearest" });
  return false;
}

function lookAgain() {
  check.stop.abort();
  preview.setAttribute("aria-busy", "true");
  const stop = new AbortController();
  check = { stop, confirms: dryRun(stop.signal) };
}

function takeFile() {
  preview.replaceChildren();
  form.querySelector("[data-file-name]").textContent = picker.files[0]?.name ?? "Drop a file here, or choose one";
  lookAgain();
}

// Only what was shown can be confirmed: a dry run that is under way must first show the same.
async function confirm(event) {
  event.preventDefault();
  const options = Object.fromEntries(new FormData(event.target));
  const isChecking = preview.hasAttribute("aria-busy");
  form.inert = preview.inert = true;
  if (!isChecking || (await check.confirms)) {
    const answer = await send(options);
    if (!answer.problem) return follow(answer);
    if (answer === FILE_CHANGED) preview.replaceChildren();
    showAnswer(answer);
  }
  form.inert = preview.inert = false;
}

// A button of the preview sets an option of the form, to its own value or to the ticks that belong to it.
function setOption({ dataset: { option }, value }) {
  const control = form.elements.namedItem(option);
  const ticked = [...preview.querySelectorAll(`[data-part-of=${option}]:checked`)].map((tick) => tick.value);
  if (control.type === "checkbox") control.checked = true;
  else control.value = value || ticked.join(",");
  control.closest("details").open = true;
  lookAgain();
}

form.addEventListener("change", ({ target }) => (target === picker ? takeFile() : lookAgain()));
form.addEventListener("submit", (event) => event.preventDefault());
preview.addEventListener("submit", confirm);
preview.addEventListener("click", ({ target }) => target.matches("[data-option]") && setOption(target));
// Or choosing the same file again, once it is corrected, would be no change.
picker.addEventListener("click", () => {
  picker.value = "";
  takeFile();
});

// Anywhere on the page: a near miss would otherwise make the browser open the file.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  const { files } = event.dataTransfer;
  if (form.inert || !files.length) return;
  if (files.length > 1) return showProblem(form, problemOf("Drop one file at a time.").problem);
  picker.files = files;
  takeFile();
});
