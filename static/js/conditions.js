// The builder of an edge's condition. It only writes the text field, which is what is saved.

import { byId } from "./page.js";

const EQUALITY = { "==": "is", "!=": "is not" };
const ORDER = { "<": "under", "<=": "at most", ">": "over", ">=": "at least" };
const OPERATORS = {
  word: { is: "yes", not: "no" },
  route: EQUALITY,
  number: { ...ORDER, ...EQUALITY },
  input: { ...EQUALITY, ...ORDER },
};
const BARE = /^(?!(?:and|or|not|round|route)$)[a-z_][\w-]*$/i;
const NUMBER = /^-?(\d+(\.\d*)?|\.\d+)$/;

const subjects = () => JSON.parse(byId("subjects").textContent);
const subjectOf = (name) => subjects().find((subject) => subject.name === name);
const partsOf = (row) => Object.fromEntries([...row.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
const options = (labels) => Object.entries(labels).map(([value, label]) => new Option(label, value));

function setRow(row, { subject, operator, value }) {
  const parts = partsOf(row);
  const { kind, values = [""] } = subjectOf(subject);
  parts.subject.value = subject;
  parts.operator.replaceChildren(...options(OPERATORS[kind]));
  if (operator) parts.operator.value = operator;
  parts.route.replaceChildren(...[...new Set([...values, value ?? values[0]])].map((route) => new Option(route, route)));
  parts.route.value = parts.value.value = value ?? values[0];
  parts.route.hidden = kind !== "route";
  parts.value.hidden = kind === "route" || kind === "word";
  return row;
}

const newRow = (term) => setRow(byId("term").content.firstElementChild.cloneNode(true), term);

function textOf(row) {
  const parts = partsOf(row);
  const { name, kind } = subjectOf(parts.subject.value);
  if (kind === "word") return parts.operator.value === "not" ? `not ${name}` : name;
  const value = kind === "route" ? parts.route.value : parts.value.value.trim();
  const isBare = BARE.test(value) || NUMBER.test(value) || (kind === "number" && !value);
  return `${name} ${parts.operator.value} ${isBare ? value : `"${value.replaceAll('"', '""')}"`}`;
}

function showParts(canBuild) {
  const count = byId("terms").children.length;
  byId("only-text").hidden = canBuild;
  byId("always").hidden = !canBuild || count > 0;
  byId("joiner").hidden = count < 2;
  byId("add-term").hidden = !canBuild || !subjects().length;
}

const field = () => document.querySelector("#panel [name=when]");

function write() {
  const text = [...byId("terms").children].map(textOf).join(` ${byId("joiner").value} `) || "true";
  field().value = byId("builder").dataset.when = text;
  showParts(true);
  field().dispatchEvent(new Event("input", { bubbles: true }));
}

// Shows the saved condition, unless it is the builder's own work, which may be half done.
export function showCondition({ drawing, conditions }, key) {
  const when = drawing.edges.find(({ id }) => id === key)?.when;
  if (!byId("builder") || when === undefined || when === byId("builder").dataset.when) return;
  byId("builder").dataset.when = when;
  const built = conditions[when];
  const canBuild = Boolean(built?.rows.every(({ subject }) => subjectOf(subject)));
  byId("terms").replaceChildren(...(canBuild ? built.rows.map(newRow) : []));
  byId("joiner").value = built?.joiner ?? "and";
  showParts(canBuild);
}

document.addEventListener("input", ({ target }) => {
  if (!target.closest("#builder")) return;
  if (target.dataset.part === "subject") setRow(target.closest(".term"), { subject: target.value });
  write();
});
document.addEventListener("click", ({ target }) => {
  const button = target.closest("#builder button");
  if (!button) return;
  if (button.id === "add-term") {
    const used = [...byId("terms").children].map((row) => partsOf(row).subject.value);
    const fresh = subjects().find(({ name, kind }) => !used.length || (!used.includes(name) && ["number", "input"].includes(kind)));
    partsOf(byId("terms").appendChild(newRow({ subject: (fresh ?? subjects()[0]).name }))).subject.focus();
  } else {
    button.closest(".term").remove();
    byId("add-term").focus();
  }
  write();
});
