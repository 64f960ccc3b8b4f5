// The studio's entry point. It connects the canvas and the side panel to the save queue.

import { openDialog } from "./dialogs.js";
import { Editor } from "./editor.js";
import { History } from "./history.js";
import { Items, revealField } from "./items.js";
import { showLive } from "./live.js";
import { announce, byId, dialog, isReadOnly, showDialog } from "./page.js";
import { Panel } from "./panel.js";
import { listProblems } from "./problems.js";
import { bindRubricGestures } from "./rubric.js";
import { Saves } from "./saves.js";
import { request } from "./session.js";
import { bindShortcuts } from "./shortcuts.js";
import { reveal, zoom } from "./viewport.js";

const CLIPBOARD_KEY = "loopcraft clipboard";
// A card counts these as well as its criteria's warnings, because they change what a model is sent.
const TEMPLATE_WARNINGS = ["FOREIGN_TEMPLATE_SYNTAX", "ALWAYS_EMPTY"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const { board } = byId("panel").dataset;

const saves = new Saves(JSON.parse(byId("state").textContent), (save, before) => {
  history.record(save, before);
  showRewritten(saves.state.rewritten);
  render();
  const isYamlStale = panel.key === "yaml" && save.series && save.action !== "yaml";
  if (save.followsConflict || isYamlStale) reloadPanel();
  const hadErrors = before.problems[0]?.panel === "yaml";
  if (hadErrors && !["yaml", "restore"].includes(save.action)) announce("The YAML with errors is set aside. Undo brings it back.");
});
const history = new History(saves, board);
const panel = new Panel(saves);
const editor = new Editor({ edit, editSoon, onSelect: (ids) => panel.open(panelFor(ids)) });
const items = new Items({ edit, editSoon, owner: () => panel.key, onAdded: () => panel.refresh() });
const { selection, graph } = editor;

const panelFor = (ids) => (ids.length > 1 ? "several" : (ids[0] ?? board));

function render() {
  const { name, drawing, problems, warnings } = saves.state;
  Object.assign(byId("loop-name"), { textContent: name, title: name });
  document.title = `${name} · LoopCraft`;
  showLive(saves.state.live);
  // While edits are pending, the saved state is older than what the page shows.
  if (!saves.idle) return;
  for (const node of drawing.nodes) {
    node.problems = problems.filter((problem) => problem.panel === node.id).length;
    const isCounted = ({ row, code }) => row !== node.id || TEMPLATE_WARNINGS.includes(code);
    node.warnings = warnings.filter((warning) => warning.panel === node.id && isCounted(warning)).length;
  }
  editor.show(drawing);
  const isEmpty = drawing.nodes.every((node) => node.kind === "end");
  byId("first-step").hidden = !isEmpty || problems[0].panel === "yaml";
  listProblems(isEmpty ? [] : problems, goToProblem);
  panel.refresh();
}

// Shows the texts that the server changed because they use something that was renamed.
function showRewritten(texts) {
  for (const [id, text] of Object.entries(texts)) {
    const field = byId(id);
    if (field && (saves.idle || field !== document.activeElement)) field.value = text;
  }
  const count = Object.keys(texts).length;
  if (count) announce(`Also renamed in ${count === 1 ? "the place that uses" : `the ${count} places that use`} it.`);
}

async function reloadPanel() {
  await saves.settled();
  const hadFocus = panel.element.contains(document.activeElement);
  await panel.open(panel.key === "yaml" ? "yaml" : panelFor(selection.ids), { reload: true });
  if (hadFocus) panel.element.focus();
}

async function goToProblem(problem) {
  selection.show(graph.hasCell(problem.panel) ? [problem.panel] : []);
  reveal(graph, problem.panel);
  await panel.open(problem.panel);
  const fixControls = [...panel.element.querySelectorAll(`[data-fixes~="${problem.code}"]`)];
  const field = byId(problem.field) ?? fixControls.find(({ value }) => !value) ?? fixControls[0];
  (field ?? byId(problem.row)?.querySelector("input, textarea, select"))?.focus();
}

function refuseEdit() {
  announce("Your role does not let you change a loop.");
  render();
  return null;
}

function editSoon(series, action, values, options) {
  if (isReadOnly) return refuseEdit();
  editor.dropDeferredDrawing();
  saves.sendDebounced(series, action, values, options);
}

async function edit(action, values) {
  if (isReadOnly) return refuseEdit();
  editor.dropDeferredDrawing();
  const hadBlock = graph.hasCell("block");
  const saved = await saves.send(action, values);
  // The first edge to Block puts it on the canvas, perhaps out of view.
  if (!hadBlock && graph.hasCell("block") && ["connect", "lead"].includes(action)) editor.fit({ readably: true });
  // A slow save must not replace the panel while the user is typing in it.
  const isTyping = panel.element.contains(document.activeElement) && document.activeElement.matches("input, textarea");
  if (!saved) render();
  else if (["add-node", "paste"].includes(action) && saved.made.length && !isTyping) await selection.choose(saved.made);
  if (panel.key === "yaml" && !isTyping) reloadPanel();
  return saved;
}

async function remove(keys) {
  if (!keys.length) return;
  if (isReadOnly) return refuseEdit();
  const panelHadFocus = panel.element.contains(document.activeElement);
  editor.remove(keys);
  const saved = edit("delete", { row: keys.join(" ") });
  selection.choose([]);
  if (panelHadFocus) graph.container.focus({ preventScroll: true });
  if (await saved) announce("Deleted. Undo brings it back.");
}

async function handleEditButton(button) {
  const { edit: action, key } = button.dataset;
  if (action === "delete") return graph.hasCell(key) ? remove([key]) : items.remove(byId(key));
  await items.addFromButton(button);
  if (action === "make-entry") reloadPanel();
}

function submitDialogForm(form, submitter) {
  dialog.close();
  if (form.id === "drafted-loop") useDraftedLoop(form.elements.text.value);
  else if (form.matches("#list, #drafted")) items.addFromDialog(form);
  else useRubric(new FormData(form, submitter));
}

async function useDraftedLoop(text) {
  const saved = await edit("yaml", { text });
  if (!saved) return;
  editor.fit({ readably: true });
  await openCell(saved.drawing.nodes.find(({ kind }) => kind === "generator").id);
  announce("This is a draft. Edit its prompt and its rubric, then press Run.");
}

async function useRubric(values) {
  const saved = await edit("use-rubric", values);
  if (!saved) return;
  await reloadPanel();
  if (byId("rubric-notice")) Object.assign(byId("rubric-notice"), { textContent: saved.notice }).focus();
}

async function makeInput(button) {
  const [name, { field }] = [button.dataset.newInput, button.parentElement.dataset];
  const caret = byId(field).selectionEnd;
  // A second click would add a second input.
  button.disabled = true;
  const saved = await edit("add-input", { name });
  button.disabled = false;
  if (!saved) return;
  announce(`“${name}” is now an input. Run asks for it.`);
  await reloadPanel();
  revealField(byId(field));
  byId(field)?.focus();
  byId(field)?.setSelectionRange(caret, caret);
}

// A dialog that needs a valid loop gives way to the loop's first problem.
async function openDialogIfValid(button) {
  const needsValid = "needsValid" in button.dataset;
  if (needsValid) await saves.settled();
  const { problems } = saves.state;
  if (!(needsValid && problems.length)) return openDialog(button, saves);
  listProblems(problems, goToProblem);
  return goToProblem(problems[0]);
}

async function addNode(kind) {
  const saved = await edit("add-node", { kind });
  if (!saved) return;
  editor.fit({ readably: true });
  reveal(graph, saved.made[0] ?? kind);
  if (!panel.element.contains(document.activeElement)) editor.focus(saved.made[0] ?? kind);
}

async function openCell(id) {
  await selection.choose([id]);
  panel.focus();
}

function addLine(field, line) {
  field.value = [...new Set([...field.value.split("\n").filter(Boolean), line])].join("\n");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

// Resolves to the values of a paste edit for the selected nodes, or to null if none is selected.
async function clipboardPayload() {
  const row = selection.nodes.filter((node) => node.getData().kind !== "end").map((node) => node.id).join(" ");
  await saves.settled();
  return row ? { row, snapshot: saves.state.snapshot } : null;
}

async function copy() {
  const nodes = await clipboardPayload();
  if (!nodes) return;
  localStorage.setItem(CLIPBOARD_KEY, JSON.stringify(nodes));
  announce("Copied. Paste it here, or in another loop.");
}

async function paste(nodes) {
  const saved = nodes && (await edit("paste", nodes));
  if (!saved) return;
  editor.fit({ readably: true });
  reveal(graph, saved.made[0]);
  editor.focus(saved.made[0]);
}

async function stepHistory(direction) {
  editor.dropDeferredDrawing();
  if (await history.go(direction)) reloadPanel();
}

const commands = {
  ...Object.fromEntries([...document.querySelectorAll(".palette button")].map(({ dataset }) => [dataset.command, () => addNode(dataset.kind)])),
  "add-edge": async () => {
    const saved = await edit("add-edge", { row: panel.key });
    if (saved) openCell(saved.made[0]);
  },
  open: async () => {
    await selection.choose(selection.targets);
    panel.focus();
  },
  toggle: () => selection.focused && selection.toggle(selection.focused),
  "select-all": () => selection.choose(graph.getNodes().map((node) => node.id)),
  leave: ({ target }) => (graph.container.contains(target) ? (selection.choose([]), editor.focus()) : editor.focus()),
  nudge: ({ key, shiftKey }) => editor.nudge(...ARROWS[key].map((step) => step * (shiftKey ? 5 : 1))),
  delete: () => remove(selection.targets),
  copy,
  cut: async () => {
    const { targets } = selection;
    await copy();
    remove(targets);
  },
  paste: () => paste(JSON.parse(localStorage.getItem(CLIPBOARD_KEY))),
  duplicate: async () => paste(await clipboardPayload()),
  undo: () => stepHistory("undo"),
  redo: () => stepHistory("redo"),
  tidy: () => edit("tidy", {}).then(() => editor.fit({ readably: true })),
  snap: () => {
    editor.snaps = byId("snap").ariaPressed === "false";
    byId("snap").ariaPressed = byId("snap").ariaPressed === "false";
  },
  fit: () => editor.fit(),
  "zoom-in": () => zoom(graph, 1),
  "zoom-out": () => zoom(graph, -1),
  settings: () => selection.choose([]),
  yaml: async () => {
    selection.show([]);
    await panel.open(panel.key === "yaml" ? board : "yaml");
    editor.fit({ readably: true });
  },
  run: () => openDialogIfValid(byId("run")),
  shortcuts: () => showDialog(byId("shortcuts").innerHTML),
};

panel.element.addEventListener("input", ({ target }) => {
  if (target.id === "yaml") return editSoon("yaml", "yaml", { text: target.value });
  if (target.dataset.when) return edit("connect", { source: panel.key, when: target.dataset.when, target: target.value });
  if (target.id === "lead") return edit("lead", { row: panel.key, target: target.value });
  items.saveField(target);
});
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  const { edit: action, command, dialog: url, insert, into, allow, open, edge, index, newInput } = button?.dataset ?? {};
  if (action) handleEditButton(button);
  if (command) commands[command](event);
  if (url) openDialogIfValid(button);
  if (insert) {
    byId(`${panel.key}-${into}`).focus();
    document.execCommand("insertText", false, `{{ ${insert} }}`);
  }
  if (newInput) makeInput(button);
  if (allow) addLine(byId(`${panel.key}-allow`), allow);
  if (open) openCell(open);
  if (edge && button.ariaDisabled !== "true") edit("reorder", { row: edge, index });
});
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") === "post") return saves.leaveAfterSaving(event, () => form.submit());
  if (panel.element.contains(form) || "edits" in form.dataset) event.preventDefault();
  if ("edits" in form.dataset) submitDialogForm(form, event.submitter);
});
// Refresh once a model is chosen: the cards show model names, and a template's budget may have been refitted.
document.addEventListener("model-chosen", async () => {
  const response = await request("state/");
  if (!response.ok || !saves.idle) return;
  saves.state = await response.json();
  render();
  reloadPanel();
});
document.addEventListener("published", ({ detail }) => {
  saves.state.live = detail.live;
  showLive(detail.live);
});
bindShortcuts(commands);
bindRubricGestures(items);

render();
editor.fit({ readably: true });
// A failed run links to the node whose settings can fix it, and a refused version to each problem.
const query = new URLSearchParams(location.search);
const linkedNode = saves.state.drawing.nodes.find(({ name }) => name === query.get("node"));
const linkedProblem = saves.state.problems[query.get("problem")];
if (linkedNode) openCell(linkedNode.id);
else if (linkedProblem?.panel) goToProblem(linkedProblem);
