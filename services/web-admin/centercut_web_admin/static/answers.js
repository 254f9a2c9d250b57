// Asks the server, and shows what it answers: a problem at its fields, or a message.
import { personOf, refresh } from "./live.js";

export const OWN_HEADERS = [["X-Centercut-Page", "1"], ["X-Centercut-Person", encodeURIComponent(personOf(document))]];
export const NO_ANSWER = {
  problem: { detail: "No answer from centercut. It may have acted all the same: look before you try again.", errors: [] },
};

export async function ask(url, options = {}) {
  try {
    return understand(await (await fetch(url, { ...options, headers: OWN_HEADERS })).json());
  } catch {
    return NO_ANSWER;
  }
}

export function understand(answer) {
  if (!answer || [502, 504].includes(answer.status)) return NO_ANSWER;
  // A refusal from outside the pages, such as a body that is too large, is a bare problem document.
  if (answer.detail) return { problem: { errors: [], ...answer } };
  if (answer.problem?.code === "other_person") {
    sessionStorage.setItem("toast", answer.problem.detail);
    location.reload();
  }
  if (answer.signed_out) answer.problem.detail = "You are signed out. Sign in again in another tab, and repeat this.";
  return answer;
}

// Says whether it leaves the page.
export async function follow({ message, go }) {
  if (go) {
    if (message) sessionStorage.setItem("toast", message);
    location.assign(go);
    return true;
  }
  await refresh();
  if (message) showToast(message);
  return false;
}

let fading;
export function showToast(message, kind = "") {
  const toast = Object.assign(document.querySelector("#toast"), { textContent: message, className: kind, hidden: false });
  clearTimeout(fading);
  fading = setTimeout(() => (toast.hidden = true), kind ? 12000 : 5000);
}

export function toastLeftByLastPage() {
  const message = sessionStorage.getItem("toast");
  sessionStorage.removeItem("toast");
  if (message) showToast(message);
}

const element = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });

export function showProblem(form, problem) {
  form.querySelectorAll(".fault").forEach((fault) => fault.remove());
  form.querySelectorAll("[aria-invalid]").forEach((input) => input.removeAttribute("aria-invalid"));
  const banner = form.querySelector("[data-problem]");
  banner.hidden = !problem;
  if (!problem) return;
  const elsewhere = problem.errors.filter((error) => !putAtField(form, error));
  const isAllPlaced = problem.errors.length && !elsewhere.length;
  const lines = elsewhere.length > 1 ? elsewhere.map(describe) : [isAllPlaced ? "Correct the marked fields." : problem.detail];
  banner.replaceChildren(...lines.map((line) => element("div", line)));
  form.querySelector("[aria-invalid]")?.focus();
}

function describe({ line, field, message }) {
  const place = [line && `Line ${line}`, field].filter(Boolean).join(", ");
  return place ? `${place}: ${message}` : message;
}

function putAtField(form, { line, field: path, message }) {
  if (line || !path) return false; // With a line, the field is a record's, not the form's.
  const fields = [...form.querySelectorAll("[data-field]:not([hidden])")];
  const field = fields.findLast(({ dataset }) => `${path}.`.startsWith(`${dataset.field}.`));
  if (!field) return false;
  const inner = path.slice(field.dataset.field.length + 1);
  field.append(element("p", inner ? `${inner}: ${message}` : message, "fault"));
  field.querySelector("input, select, textarea")?.setAttribute("aria-invalid", "true");
  field.closest("details")?.setAttribute("open", "");
  return true;
}
