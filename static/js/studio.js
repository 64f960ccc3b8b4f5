// The studio: the canvas and the side panel, joined by the queue of saves.

import { Editor } from "./editor.js";
import { byId } from "./page.js";
import { listProblems, markFields } from "./problems.js";
import { Saves } from "./saves.js";

const panel = byId("panel");
const board = panel.querySelector("[data-row]").dataset.row;
let state = JSON.parse(byId("state").textContent);
let selected = board;
// What was typed in a dialog outlives its closing.
const typedInputs = new Map();

const saves = new Saves(state.revision, show);
const editor = new Editor({ edit, select });

const isEmpty = () => state.drawing.nodes.every((node) => node.kind === "end");

function show(newState) {
  state = newState;
  byId("loop-name").textContent = state.name;
  // With edits on their way, this state is already behind the page.
  if (!saves.idle) return;
  for (const node of state.drawing.nodes) {
    node.problems = state.problems.filter((problem) => problem.panel === node.id).length;
    node.warnings = state.warnings.filter((warning) => warning.panel === node.id && warning.row !== node.id).length;
  }
  editor.show(state.drawing);
  // An empty canvas is a beginning, not a fault.
  byId("first-step").hidden = !isEmpty();
  listProblems(isEmpty() ? [] : state.problems, goTo);
  annotatePanel();
}

function annotatePanel() {
  markFields(isEmpty() ? [] : state.problems, state.warnings);
  const names = state.inputs.map((name) => `{{ ${name} }}`).join(", ");
  if (byId("variables")) {
    byId("variables").textContent = names ? `Inputs to use: ${names}` : "Add inputs under Settings.";
  }
}

async function select(key) {
  key ??= board;
  if (key === selected) return;
  selected = key;
  editor.mark(key);
  // Nothing may be typed into a panel that is about to go, nor a panel loaded from stale rows.
  panel.inert = true;
  await saves.settled();
  if (key !== selected) return;
  await htmx.ajax("GET", `${panel.dataset.url}?row=${key}`, { source: panel, target: panel });
  if (key !== selected) return;
  if (!byId(key)) {
    // It did not load. The last row's panel must not pass for this one's.
    if (panel.querySelector("[data-row]")) panel.replaceChildren();
    editor.mark((selected = null));
  }
  panel.inert = false;
  panel.scrollTop = 0;
  annotatePanel();
}

async function goTo(problem) {
  await select(problem.panel);
  byId(problem.field)?.focus();
  byId(problem.row)?.scrollIntoView({ block: "nearest" });
}

async function edit(action, values) {
  editor.forgetWaiting();
  const saved = await saves.send(action, values);
  if (!saved) show(state);
  else if (action === "add-node") await select(saved.made);
  return saved;
}

async function remove(key) {
  if (key !== selected) byId(key)?.remove();
  const saved = edit("delete", { row: key });
  if (key === selected) select(board);
  await saved;
}

async function addTo(items, action, values) {
  const saved = await edit(action, values);
  if (!saved?.html || !items.isConnected) return null;
  items.insertAdjacentHTML("beforeend", saved.html);
  return items.lastElementChild;
}

async function press(button) {
  const { edit: action, key = "", into = "items" } = button.dataset;
  if (action === "delete") return remove(key);
  button.closest("[data-menu]")?.removeAttribute("open");
  const added = await addTo(byId(into), action, { row: key, kind: button.value });
  if (action === "make-entry") button.remove();
  added?.querySelector("input, textarea, select").focus();
}

async function acceptDrafted(form) {
  const items = byId("items");
  const chosen = [...form.querySelectorAll("li:has(:checked) textarea")].filter(({ value }) => value.trim());
  byId("dialog").close();
  const added = await Promise.all(
    chosen.map(({ value }) => addTo(items, "add-drafted", { row: form.dataset.key, question: value })),
  );
  annotatePanel();
  added[0]?.scrollIntoView({ block: "nearest" });
}

async function openDialog(button) {
  await saves.settled();
  if ("needsValid" in button.dataset) {
    listProblems(state.problems, goTo);
    if (state.problems.length) return goTo(state.problems[0]);
  }
  const url = `${button.dataset.dialog}?revision=${saves.revision}`;
  await htmx.ajax("GET", url, { source: button, target: byId("dialog-body") });
  for (const field of byId("dialog").querySelectorAll("textarea[id]")) {
    if (!typedInputs.has(field.id)) continue;
    field.value = typedInputs.get(field.id);
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

panel.addEventListener("input", ({ target }) => saves.typed(target));
panel.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.edit) press(button);
  if (button?.dataset.select) select(button.dataset.select);
  if (button?.dataset.dialog) openDialog(button);
});
byId("graph").addEventListener("keydown", ({ key }) => {
  if (["Delete", "Backspace"].includes(key) && selected && selected !== board) remove(selected);
});
byId("dialog").addEventListener("input", ({ target }) => typedInputs.set(target.id, target.value));
byId("dialog").addEventListener("submit", (event) => {
  if (event.target.id !== "drafted") return;
  event.preventDefault();
  acceptDrafted(event.target);
});
byId("fit").addEventListener("click", () => editor.fit());

show(state);
editor.fit();
