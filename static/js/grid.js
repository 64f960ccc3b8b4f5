// The review grid: keeps the rows current, and lets the keyboard move through them and act on one.

import { clearCheckboxes, showCheckboxes } from "./grid_checkboxes.js";
import { bindGridKeys } from "./grid_keys.js";
import { controlFor, panel, showInPanel } from "./grid_panel.js";
import { announce, byId, dialog } from "./page.js";
import { request } from "./session.js";

const SEARCH_DELAY_MS = 200;
// In a batch's row, these keys press the buttons that save its text as an example.
const EXAMPLE_KEYS = { g: '.keep [value="good"]', m: '.keep [value="borderline"]', b: '.keep [value="bad"]' };
// The keys that put the focus in a field.
const FIELD_KEYS = ["e", "i", "r", "w"];
// The keys that press a control of the open row: those in the legend under the rows, and a digit for each criterion.
const legend = [...document.querySelectorAll("[data-row-keys]")];
const ROW_KEYS = [...legend.flatMap(({ dataset }) => [...dataset.rowKeys.toLowerCase()]), ..."123456789"];

const filters = byId("grid-filters");
const query = new URLSearchParams(location.search);
let selected = query.get("row");
query.delete("row");
// What was typed and not sent, by row and form. It is restored when its row is opened again.
const drafts = new Map();
const lastHtml = new Map();
// Whether a criterion of the open example has been marked since it was saved.
let hasUnsavedMarks = false;

const rows = () => [...document.querySelectorAll(".grid-table tbody tr")];
const selectedRow = () => byId(`row-${selected}`);
const openForm = () => panel.querySelector("#row-body form[id^=row-]:not([hidden])");
const fieldsOf = (form) => [...form.querySelectorAll("textarea")];
const draftKey = (form) => `${panel.dataset.number} ${form.id}`;

// Steps run one at a time, so that a key pressed early acts on the row that the keys before it led to.
let queue = Promise.resolve();
function enqueue(step) {
  queue = queue.then(step).catch((error) => {
    // fetch reports a network failure as a TypeError.
    if (error instanceof TypeError && /fetch|load/i.test(error.message)) byId("offline").hidden = false;
    else console.error(error);
  });
  return queue;
}

function address(row) {
  const parameters = new URLSearchParams([...query, ...(row ? [["row", row]] : [])]);
  return `${location.pathname}${parameters.size ? "?" : ""}${parameters}`;
}

function markSelection() {
  const tabStop = selectedRow() ?? rows()[0];
  for (const row of rows()) {
    row.ariaCurrent = row === selectedRow() ? "true" : null;
    row.querySelector("button").tabIndex = row === tabStop ? 0 : -1;
  }
  history.replaceState(null, "", address(!panel.hidden && selected));
}

function focusSelection() {
  selectedRow()?.querySelector("button").focus({ preventScroll: true });
  selectedRow()?.scrollIntoView({ block: "nearest" });
}

async function fetchPage() {
  const response = await request(address(selected));
  return response.ok ? new DOMParser().parseFromString(await response.text(), "text/html") : null;
}

async function showPage(page) {
  for (const part of page?.querySelectorAll("[data-live]") ?? []) {
    const target = byId(part.id);
    // Changing a list that someone is choosing from would close it.
    if (lastHtml.get(part.id) === part.innerHTML || target.querySelector("select:focus")) continue;
    lastHtml.set(part.id, part.innerHTML);
    await htmx.swap({ target, swap: "innerMorph", text: part.innerHTML, sourceElement: target });
  }
  markSelection();
  showCheckboxes();
  const shown = byId("row-body")?.dataset.revision;
  if (!panel.hidden && !openForm() && !hasUnsavedMarks && shown !== selectedRow()?.dataset.revision) await loadPanel();
}

let refreshes = 0;
async function refresh() {
  refreshes += 1;
  await showPage(await fetchPage());
}

// A poll waits outside the queue, so that it delays no key. It is dropped if anything happened meanwhile.
async function poll() {
  const before = `${refreshes} ${selected}`;
  const page = document.hidden ? null : await fetchPage().catch(() => null);
  await enqueue(() => page && before === `${refreshes} ${selected}` && showPage(page));
  schedulePoll();
}

let pollTimer;
function schedulePoll() {
  clearTimeout(pollTimer);
  if (byId("grid-poll")) pollTimer = setTimeout(poll, 1000 * byId("grid-poll").value);
}

async function loadPanel() {
  if (!selectedRow()) return closePanel();
  const response = await request(selectedRow().dataset.url);
  if (!response.ok) return;
  const hadFocus = panel.contains(document.activeElement);
  showInPanel(await response.text(), selected);
  panel.dataset.number = selected;
  for (const form of panel.querySelectorAll("form[id^=row-]")) {
    if (!drafts.has(draftKey(form))) continue;
    fieldsOf(form).forEach((field, index) => (field.value = drafts.get(draftKey(form))[index]));
    showForm(form);
  }
  markSelection();
  if (hadFocus) focusSelection();
}

function post(form, body) {
  const url = form.getAttribute("action") ?? byId(`row-${panel.dataset.number}`).dataset.url;
  return request(url, { method: "POST", body, headers: { "HX-Request": "true" } });
}

// Leaving an example keeps the marks on its criteria, and confirms nothing else.
async function saveMarks() {
  if (!hasUnsavedMarks) return;
  const body = new FormData(byId("labels"));
  body.append("leaving", "");
  const response = await post(byId("labels"), body);
  hasUnsavedMarks = false;
  if (response.ok) await refresh();
  else announce("The marks on the criteria could not be saved.");
}

async function closePanel() {
  await saveMarks();
  panel.hidden = true;
  markSelection();
  focusSelection();
}

function showForm(shown) {
  for (const form of panel.querySelectorAll("#row-body form[id^=row-]")) form.hidden = form !== shown;
  byId("row-error").replaceChildren();
}

async function select(row, { opens = !panel.hidden } = {}) {
  if (!row) return;
  await saveMarks();
  selected = row.dataset.number;
  markSelection();
  focusSelection();
  if (!opens) return;
  await loadPanel();
  // The rows are narrower beside the panel, which can move this one.
  focusSelection();
}

async function changeQuery(changes) {
  await saveMarks();
  clearCheckboxes();
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  selected = null;
  await refresh();
}

// Selects the next or previous row, on another page if need be. Returns whether there was one.
async function move(step) {
  await saveMarks();
  const next = selectedRow() ? rows()[rows().indexOf(selectedRow()) + step] : rows()[0];
  if (next) return select(next).then(() => true);
  const page = Number(query.get("page") ?? 1) + step;
  const links = [...document.querySelectorAll("#grid-rows nav a")];
  if (!links.some(({ search }) => new URLSearchParams(search).get("page") === `${page}`)) return false;
  const [opens, passed] = [!panel.hidden, new Set(rows().map(({ id }) => id))];
  await changeQuery({ page });
  const beyond = rows().filter(({ id }) => !passed.has(id));
  await select(step > 0 ? beyond[0] : beyond.at(-1), { opens });
  return true;
}

async function send(form, body) {
  const response = await post(form, body);
  if (!response.ok) {
    const error = await response.text();
    // If the row has changed, show how. What was typed is restored.
    if (response.status === 409) await loadPanel();
    byId("row-error").innerHTML = response.status === 401 ? "" : error;
    byId("row-error").scrollIntoView({ block: "nearest" });
    return;
  }
  drafts.delete(draftKey(form));
  if (form.id === "labels") hasUnsavedMarks = false;
  await saveMarks();
  form.hidden = form.id.startsWith("row-");
  focusSelection();
  if (body.get("action") === "accept") {
    announce(`${panel.querySelector("h2").textContent} is accepted.`);
    // Under a filter the accepted row leaves the page, and a row from the next page takes its place.
    if (selectedRow() === rows().at(-1)) await refresh();
    await move(1);
  }
  await refresh();
  schedulePoll();
}

async function pressInRow(key) {
  if (!selectedRow()) return;
  if (panel.hidden || panel.dataset.number !== selected) await select(selectedRow(), { opens: true });
  // The edit is on show, and it is the earlier text that would be accepted.
  if (key === "a" && openForm()?.id === "row-edit") return announce("Send or discard your edit first.");
  const control = controlFor(key) ?? (key in EXAMPLE_KEYS ? panel.querySelector(EXAMPLE_KEYS[key]) : null);
  if (!control) return;
  if (control.id === "next-row") await moveToNext();
  else if (control.role === "radiogroup") chooseNext(control);
  else if (control.matches("input")) control.focus();
  else if (control.type === "submit" && !control.form.hasAttribute("hx-post")) await send(control.form, new FormData(control.form, control));
  else control.click();
}

async function moveToNext() {
  if (!(await move(1))) announce("That was the last row.");
}

function chooseNext(group) {
  const choices = [...group.querySelectorAll("input")];
  const next = choices[(choices.findIndex(({ checked }) => checked) + 1) % choices.length];
  next.checked = true;
  hasUnsavedMarks = true;
  group.scrollIntoView({ block: "nearest" });
  announce(`Criterion ${group.ariaKeyShortcuts}: ${next.labels[0].textContent}`);
}

// Keys typed between a field's key and the appearance of the field are text, and must not act as commands.
let isOpeningField = false;
let pendingMoves = 0;

function queuePress(key) {
  const opensField = FIELD_KEYS.includes(key);
  isOpeningField = opensField;
  enqueue(() => pressInRow(key)).then(() => opensField && (isOpeningField = false));
}

// The keys of the search field and of an open form.
document.addEventListener("keydown", (event) => {
  const { target, key, ctrlKey, metaKey } = event;
  if (dialog.open || event.isComposing) return;
  const form = openForm()?.contains(target) ? openForm() : null;
  if (form && key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  else if (key === "Escape" && (form || target.matches("#row-body input"))) {
    if (form) form.hidden = true;
    focusSelection();
  } else if (target === byId("q") && ["ArrowDown", "Enter"].includes(key)) enqueue(search).then(() => enqueue(() => select(rows()[0])));
  else return;
  event.preventDefault();
});

bindGridKeys({
  applies: (target) => !isOpeningField && !openForm()?.contains(target),
  move: (down, right, { key, repeat }) => {
    // Until the rows come into view, the arrows scroll the report above them.
    const isOutOfView = !selected && key.startsWith("Arrow") && byId("grid-rows").getBoundingClientRect().top > innerHeight;
    if (right || isOutOfView) return false;
    // A held key moves only as fast as rows load, so that it stops when it is released.
    if (!(repeat && pendingMoves)) queueMove(down);
  },
  keys: {
    Enter: (key, { target }) => target === document.body && enqueue(() => select(selectedRow() ?? rows()[0], { opens: true })),
    Escape: () => enqueue(closePanel),
    "/": () => byId("q").select(),
    x: () => enqueue(() => selectedRow()?.querySelector("[name=checked]")?.click()),
    ...Object.fromEntries(ROW_KEYS.map((key) => [key, queuePress])),
  },
});

function queueMove(step) {
  pendingMoves += 1;
  enqueue(() => move(step)).then(() => (pendingMoves -= 1));
}

byId("review-grid").addEventListener("click", (event) => {
  const { target } = event;
  const link = target.closest("#grid-statuses a, #grid-rows nav a");
  const row = target.closest(".grid-table tbody tr");
  const shower = target.closest("[data-shows]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    const parameters = new URLSearchParams(link.search);
    enqueue(() => changeQuery({ only: parameters.get("only"), page: parameters.get("page") }));
    if (parameters.has("page")) scrollTo(0, 0);
  } else if (row && !target.closest("a, .check")) {
    // Enter on the row's button has no pointer, and is about whichever row earlier keys lead to.
    const isByKey = event.detail === 0 && pendingMoves > 0;
    enqueue(() => select(isByKey ? selectedRow() : row, { opens: true }));
  } else if (target.closest("#close-row")) enqueue(closePanel);
  else if (target.closest("#next-row")) enqueue(moveToNext);
  else if (shower) {
    const form = byId(shower.dataset.shows);
    showForm(form);
    const field = fieldsOf(form).find(({ value }) => !value.trim()) ?? fieldsOf(form)[0] ?? form.querySelector(".primary");
    field.focus();
    field.setSelectionRange?.(field.value.length, field.value.length);
  }
});

panel.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.hasAttribute("hx-post")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = true;
  const body = new FormData(form, event.submitter);
  enqueue(() => form.isConnected && send(form, body)).then(() => (form.ariaBusy = null));
});
panel.addEventListener("input", ({ target }) => {
  if (target.type === "radio") hasUnsavedMarks = true;
  else if (target.form !== openForm()) return;
  else if (fieldsOf(target.form).every(({ value, defaultValue }) => value === defaultValue)) drafts.delete(draftKey(target.form));
  else drafts.set(draftKey(target.form), fieldsOf(target.form).map(({ value }) => value));
});
panel.addEventListener("reset", ({ target: form }) => {
  drafts.delete(draftKey(form));
  showForm(null);
  focusSelection();
});
addEventListener("beforeunload", (event) => (drafts.size || hasUnsavedMarks) && event.preventDefault());

async function search() {
  const words = byId("q").value.trim();
  if (words !== (query.get("q") ?? "")) await changeQuery({ q: words, page: null });
}

let searchTimer;
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", ({ target }) => {
  clearTimeout(searchTimer);
  if (target.name === "criterion") enqueue(() => changeQuery({ criterion: target.value, page: null }));
  else searchTimer = setTimeout(() => enqueue(search), SEARCH_DELAY_MS);
});

enqueue(() => (selectedRow() ? select(selectedRow(), { opens: true }) : markSelection()));
schedulePoll();
