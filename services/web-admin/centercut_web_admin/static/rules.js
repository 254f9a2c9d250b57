// The rows of reply rules in a definition's form: adding, moving and removing them.
const rowsOf = (table) => [...table.querySelector("ol").children];

// The server names a faulty cell by its row's place, as in replies.0.status.
function number(table) {
  rowsOf(table).forEach((row, index) => {
    row.dataset.field = `${table.dataset.rules}.${index}`;
    for (const cell of row.querySelectorAll("[data-cell]")) cell.dataset.field = `${row.dataset.field}.${cell.dataset.cell}`;
  });
}

export function addRule(table, cells = {}) {
  const row = table.querySelector("template").content.firstElementChild.cloneNode(true);
  for (const [cell, text] of Object.entries(cells)) row.querySelector(`[data-cell=${cell}] [name]`).value = text;
  table.querySelector("ol").append(row);
  number(table);
  return row;
}

export function setRuleCount(table, count) {
  table.querySelector("ol").replaceChildren();
  while (rowsOf(table).length < count) addRule(table);
}

export const announceChange = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

// Each gives the control that has the focus afterwards.
const ACTIONS = {
  add: (table) => addRule(table).querySelector("[name]"),
  raise(table, row) {
    row.after(row.previousElementSibling);
    return row.querySelector(row.previousElementSibling ? "[data-rule=raise]" : "[name]");
  },
  remove(table, row) {
    row.remove();
    return table.querySelector("[data-rule=add]");
  },
};

for (const table of document.querySelectorAll("[data-rules]")) {
  number(table);
  table.addEventListener("click", ({ target, detail }) => {
    const action = ACTIONS[target.dataset.rule];
    if (!action || detail > 1) return; // The second half of a double click would hit the next row's button.
    action(table, target.closest("li")).focus();
    number(table);
    announceChange(table);
  });
}
