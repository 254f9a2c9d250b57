// Shows how the online service's form, as it is typed now, would judge a pasted or stored reply.
import { ask } from "./answers.js";
import { addRule, announceChange } from "./rules.js";

const PAUSE_MS = 250;
const trial = document.querySelector("#trial");
const form = trial.closest("form");
const shown = trial.querySelector("#judgement");
const parts = [...trial.querySelectorAll("[data-reply]")];
const ofFollowUp = trial.querySelector("#reply-to-follow-up");
let latest = 0;
let pause;

// A stored reply is judged as it is stored, which may be more than is shown. Once edited, it is a pasted one.
function question() {
  const isEdited = parts.some((part) => part.value !== part.defaultValue);
  const { execution, seq } = trial.dataset;
  if (!isEdited && !execution) return null;
  const fields = new URLSearchParams(new FormData(form));
  const reply = isEdited ? parts.map((part) => [`reply.${part.dataset.reply}`, part.value]) : [["execution_id", execution], ["seq", seq]];
  for (const pair of reply) fields.append(...pair);
  if (ofFollowUp.checked && ofFollowUp.checkVisibility()) fields.append("follow_up", "on");
  return fields;
}

function placeOf(path = "") {
  const place = [...form.querySelectorAll("[data-field]")].findLast(({ dataset }) => `${path}.`.startsWith(`${dataset.field}.`));
  const row = place?.closest("li");
  const label = place?.querySelector("label > span, label, .label");
  const name = (label?.querySelector("span") ?? label)?.textContent;
  return [row && `Rule ${[...row.parentNode.children].indexOf(row) + 1}`, name].filter(Boolean).join(", ");
}

function showObstacle({ detail, errors: [fault] }) {
  const why = fault ? [placeOf(fault.field), fault.message].filter(Boolean).join(": ") : detail;
  shown.replaceChildren(Object.assign(document.createElement("p"), { className: "banner", textContent: `The reply cannot be judged yet. ${why}` }));
}

async function judge() {
  const [turn, body] = [latest, question()];
  const answer = body ? await ask(trial.dataset.judge, { method: "POST", body }) : { judgement: "" };
  if (turn !== latest) return;
  shown.removeAttribute("aria-busy");
  if (answer.problem) showObstacle(answer.problem);
  else shown.innerHTML = answer.judgement;
}

form.addEventListener("input", () => {
  latest++;
  shown.setAttribute("aria-busy", "true");
  clearTimeout(pause);
  pause = setTimeout(judge, PAUSE_MS);
});

shown.addEventListener("click", ({ target }) => {
  if (!target.dataset.offered) return;
  const row = addRule(form.querySelector("[data-rules=replies]"), JSON.parse(target.dataset.offered));
  target.remove();
  row.querySelector("[data-cell=meaning] [name]").focus();
  announceChange(row);
});

// Enter in a field of one line would save the definition.
trial.addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("input") && event.preventDefault());

if (trial.dataset.execution) {
  await judge();
  trial.querySelector("#reply-body").focus({ preventScroll: true });
  trial.scrollIntoView({ block: "center" });
}
