// The workbench's entry point. It saves the rubric as the studio does, and fetches the grid after each change.

import { openDialog, typedInputs } from "./dialogs.js";
import { bindGridKeys } from "./grid_keys.js";
import { controlFor, panel as details, showInPanel } from "./grid_panel.js";
import { History } from "./history.js";
import { Items, lockFieldsIfReadOnly, showOptions } from "./items.js";
import { announce, byId, dialog, isReadOnly, showDialog } from "./page.js";
import { markFields } from "./problems.js";
import { bindRubricGestures, describeRubric } from "./rubric.js";
import { Saves } from "./saves.js";
import { request, showOffline } from "./session.js";
import { bindShortcuts } from "./shortcuts.js";
import { VerdictGrid, placeOf } from "./verdict_grid.js";

const POLL_MS = 600;
const RETRY_MS = 2000;
const LABELS_BY_KEY = { g: "good", m: "borderline", b: "bad", y: "good", n: "bad" };

const { url, node } = document.querySelector("main").dataset;
const grid = new VerdictGrid();
const saves = new Saves(JSON.parse(byId("state").textContent), (save, before) => {
  undoHistory.record(save, before);
  if (save.followsConflict) reloadRubric();
  showRubric();
});
const undoHistory = new History(saves, byId("panel").dataset.board);
const items = new Items({ edit, editSoon, owner: () => node, onAdded: showRubric });

// The text and criterion that the details show.
let shownPlace = null;
let refreshId = 0;
let detailsId = 0;
let refreshTimer;

function addressOf(path, values = {}) {
  const query = { ...Object.fromEntries(new URLSearchParams(location.search)), node, ...values };
  return `${url}${path}?${new URLSearchParams(query)}`;
}

function showRubric() {
  markFields(saves.state.problems, saves.state.warnings);
  describeRubric(saves.state, node);
  lockFieldsIfReadOnly();
}

function showError(message) {
  Object.assign(byId("bench-error"), { textContent: message ?? "", hidden: !message });
}

// Resolves to `text` for a success, and otherwise to the server's `message`, if it gave one.
async function send(address, values) {
  try {
    const options = values && { method: "POST", body: new URLSearchParams(values) };
    const response = await request(address, { headers: { Accept: "application/json" }, ...options });
    return response.ok ? { text: await response.text() } : { ...(await response.json()), status: response.status };
  } catch {
    showOffline(true);
    return { message: "LoopCraft does not answer." };
  }
}

// Runs a change that replaces elements, and gives the focus to the new element with the same id.
function keepingFocus(change) {
  const focused = document.activeElement;
  change();
  if (!focused.isConnected) (byId(focused.id) ?? grid.current)?.focus({ preventScroll: true });
}

const lastHtml = new WeakMap();

async function refresh() {
  clearTimeout(refreshTimer);
  const id = ++refreshId;
  await saves.settled();
  if (id !== refreshId) return;
  const { text, status } = await send(addressOf("grid/"));
  if (id !== refreshId) return;
  if (text === undefined && status !== 404) return void (refreshTimer = setTimeout(refresh, RETRY_MS));
  const [bar, results] = new DOMParser().parseFromString(text ?? "", "text/html").body.children;
  // Verdicts on another tab's rubric must not be shown beside this one.
  if (results?.dataset.revision !== String(saves.state.revision)) {
    grid.markStale();
    return showError("This loop was changed in another tab, or by its file. Reload to see its verdicts.");
  }
  keepingFocus(() => {
    // Replacing an unchanged table would swallow a click that has begun on it.
    const old = byId("results");
    if (lastHtml.get(old) !== results.outerHTML || old.querySelector(".is-stale")) {
      lastHtml.set(results, results.outerHTML);
      old.replaceWith(results);
    }
    grid.sync();
  });
  const target = byId("bench-bar");
  await htmx.swap({ target, swap: "outerMorph", text: bar.outerHTML, sourceElement: target });
  if ("running" in bar.dataset) refreshTimer = setTimeout(refresh, POLL_MS);
  await showDetails(shownPlace);
}

async function showDetails(place) {
  const id = ++detailsId;
  shownPlace = place;
  const { text } = place ? await send(addressOf("details/", place)) : {};
  if (id !== detailsId || (text && !saves.idle)) return;
  if (!text) shownPlace = null;
  keepingFocus(() => {
    if (!text) details.hidden = true;
    else if (lastHtml.get(details) !== text) showInPanel(text, place.text);
  });
  lastHtml.set(details, text);
  if (text) Object.assign(details.dataset, { text: place.text, key: place.row });
  details.classList.remove("is-stale");
  for (const cell of document.querySelectorAll("#results .is-shown")) cell.classList.remove("is-shown");
  if (text) byId(place.row ? `${place.row}-on-${place.text}` : `text-${place.text}`)?.classList.add("is-shown");
}

// Hides what an edit may outdate, and drops any grid that was requested before it.
function beginEdit(key) {
  refreshId++;
  showError(null);
  grid.markStale(key);
}

function editSoon(series, action, values, options) {
  if (isReadOnly) return;
  beginEdit(values.row);
  saves.sendDebounced(series, action, values, options);
  clearTimeout(refreshTimer);
  if (!options?.isHeld) refreshTimer = setTimeout(refresh, Saves.TYPING_PAUSE_MS);
}

async function edit(action, values) {
  if (isReadOnly) return null;
  beginEdit(values.row);
  const saved = await saves.send(action, values);
  refresh();
  return saved;
}

// Actions go one at a time, so that two quick labels are stored in the order in which they were given.
let lastAction = Promise.resolve();

function act(path, values = {}) {
  if (isReadOnly) return announce("Your role does not let you change this.");
  return (lastAction = lastAction.then(async () => {
    await saves.settled();
    showError((await send(addressOf(path), values)).message);
    await refresh();
  }));
}

// Pressing a label that a person has already given clears it.
function toggleLabel(button) {
  const isOwn = button.ariaPressed === "true" && !button.closest(".is-model-labelled");
  act("label/", { ...placeOf(button), label: isOwn ? "" : button.value });
}

function labelText(digest, label) {
  toggleLabel(byId(`${label}-${digest}`));
}

function labelCell(button, label) {
  const old = button.dataset.label;
  if (old !== undefined) act("label/", { ...placeOf(button), label: label === old ? "" : label });
}

async function closeDetails() {
  await showDetails(null);
  grid.goTo(grid.current);
}

async function openPasteDialog(text) {
  if (text) typedInputs.set("output", text);
  byId("paste-text").dataset.dialog = addressOf("paste/");
  await openDialog(byId("paste-text"), saves);
}

async function showPastedText(text) {
  typedInputs.delete("output");
  history.replaceState(null, "", `?node=${node}`);
  await refresh();
  grid.goTo(byId(`text-${text}`));
}

// Shows the rubric as it is saved, with the same options open and the same field in focus.
async function reloadRubric() {
  const panel = byId("panel");
  beginEdit();
  await saves.settled();
  const { revision } = saves.state;
  const { text, status } = await send(addressOf(""));
  // The evaluator is gone.
  if (status === 404) return location.assign(url);
  if (!saves.idle || revision !== saves.state.revision) return reloadRubric();
  const fresh = new DOMParser().parseFromString(text ?? "", "text/html").getElementById("panel");
  // Another kind of evaluator has another page.
  if (fresh?.children.length !== panel.children.length) return location.reload();
  const opened = [...panel.querySelectorAll(".criterion:has(.options:not([hidden]))")];
  keepingFocus(() => {
    for (const part of ["header", "#items"]) panel.querySelector(part).replaceChildren(...fresh.querySelector(part).children);
    for (const { id } of opened) if (byId(id)) showOptions(byId(id), true);
  });
  showRubric();
  await refresh();
}

async function useRubric(values) {
  const saved = await edit("use-rubric", values);
  if (!saved) return;
  await reloadRubric();
  announce(saved.notice);
}

async function stepHistory(direction) {
  if (await undoHistory.go(direction)) await reloadRubric();
}

const commands = {
  details: (event, button) => showDetails(placeOf(button)),
  label: (event, button) => toggleLabel(button),
  "next-disagreement": () => {
    const button = grid.nextDisagreement();
    grid.goTo(button);
    button?.click();
  },
  paste: () => openPasteDialog(),
  remove: (event, button) => confirm("Delete this text and its labels?") && act("remove/", placeOf(button)),
  judge: (event, button) => {
    if (button.ariaDisabled || button.closest(".is-stale")) return;
    button.ariaDisabled = true;
    act("judge/", { plan: button.value });
  },
  // A cost that has not been shown yet is shown first.
  "press-judge": async () => {
    if (!byId("bench-bar").matches(".is-stale")) return document.querySelector("#judge.primary")?.click();
    await refresh();
    document.querySelector("#judge.primary")?.focus();
  },
  undo: () => stepHistory("undo"),
  redo: () => stepHistory("redo"),
  shortcuts: () => showDialog(byId("shortcuts").innerHTML),
};

byId("panel").addEventListener("input", ({ target }) => items.saveField(target));
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  const { edit: action, command, dialog: address } = button?.dataset ?? {};
  if (action === "delete") items.remove(button.form);
  else if (action) items.addFromButton(button);
  if (button?.id === "close-row") closeDetails();
  else if (command) commands[command](event, button);
  else if (address) openDialog(button, saves);
});
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches("#panel form, #progress form, #labels, [data-edits]")) event.preventDefault();
  if (form.matches("#progress form")) act("stop/");
  if (form.id === "labels") labelText(details.dataset.text, event.submitter.value);
  if ("edits" in form.dataset) {
    dialog.close();
    if (form.matches("#list, #drafted")) items.addFromDialog(form);
    else useRubric(new FormData(form, event.submitter));
  }
});
document.addEventListener("done", ({ detail }) => detail.text && showPastedText(detail.text));
// The open details follow the focus.
document.addEventListener("focusin", ({ target }) => shownPlace && target.matches("#results [data-command=details]") && showDetails(placeOf(target)));
document.addEventListener("paste", ({ target, clipboardData }) => {
  if (!(isReadOnly || dialog.open || target.closest("input, textarea"))) openPasteDialog(clipboardData.getData("text/plain"));
});
// A document, a model or the loop itself may have been changed in another tab.
addEventListener("focus", refresh);
bindShortcuts(commands);

const onTextKey = (key) => labelText(placeOf(grid.current).text, LABELS_BY_KEY[key]);
const onCellKey = (key) => labelCell(grid.current, LABELS_BY_KEY[key]);
bindGridKeys({
  applies: (target) => grid.current && target.closest("#results, #grid-panel"),
  move: (down, right) => grid.move(down, right),
  keys: {
    g: onTextKey,
    m: onTextKey,
    b: onTextKey,
    y: onCellKey,
    n: onCellKey,
    d: commands["next-disagreement"],
    t: () => showDetails(placeOf(grid.current)).then(() => controlFor("t")?.click()),
    Escape: closeDetails,
  },
});
bindRubricGestures(items);

showRubric();
if ("running" in byId("bench-bar").dataset) refresh();
