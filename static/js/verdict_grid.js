// The workbench's grid: keeps its rows level with the criteria beside it, hides verdicts that an edit has
// outdated, and moves the focus among its cells.

import { panel } from "./grid_panel.js";
import { byId } from "./page.js";

const table = () => byId("results").querySelector("table");

// Returns the text's digest and the criterion's key for an element of the grid or of the panel.
export const placeOf = (element) => ({ text: element.closest("[data-text]")?.dataset.text, row: element.closest("[data-key]")?.dataset.key ?? "" });

export class VerdictGrid {
  // The id of the grid's only tab stop.
  #currentId;
  #resizes = new ResizeObserver(() => this.#matchHeights());

  constructor() {
    new MutationObserver(() => this.sync()).observe(byId("items"), { childList: true });
    document.addEventListener("focusin", ({ target }) => table()?.contains(target) && this.#setCurrent(target));
    this.sync();
  }

  get current() {
    return byId(this.#currentId) ?? table()?.querySelector("button");
  }

  // Gives the table one row for each criterion on the page, in the same order.
  sync() {
    const body = table()?.tBodies[0];
    if (!body) return;
    const items = [...byId("items").children];
    const rows = new Map([...body.rows].map((row) => [row.dataset.key, row]));
    const keys = items.map(({ dataset }) => dataset.row);
    if ([...rows.keys()].join() !== keys.join()) body.replaceChildren(...keys.map((key) => rows.get(key) ?? this.#blankRow(key)));
    for (const item of items) this.#resizes.observe(item);
    this.#matchHeights();
    this.#setCurrent(this.current);
  }

  // Hides the results, and the verdicts of one criterion or, with no key, of all.
  markStale(key) {
    const rows = [...(table()?.tBodies[0].rows ?? [])].filter((row) => !key || row.dataset.key === key);
    for (const part of [...rows, table()?.tHead, panel, byId("bench-bar")]) part?.classList.add("is-stale");
  }

  move(down, right) {
    const cell = this.current.closest("td, th");
    const buttons = [...cell.parentElement.querySelectorAll("button")];
    const nextRow = table().rows[cell.parentElement.rowIndex + down];
    this.goTo(right ? buttons[buttons.indexOf(this.current) + right] : nextRow?.cells[cell.cellIndex]?.querySelector("button"));
  }

  // The focus alone would leave a cell partly under the rubric.
  goTo(button) {
    button?.focus({ preventScroll: true });
    button?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  nextDisagreement() {
    const buttons = [...(table()?.querySelectorAll(".disagrees > button") ?? [])];
    const isLater = (button) => this.current.compareDocumentPosition(button) & Node.DOCUMENT_POSITION_FOLLOWING;
    return (panel.hidden ? null : buttons.find(isLater)) ?? buttons[0];
  }

  #setCurrent(button) {
    table().querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
    button.tabIndex = 0;
    this.#currentId = button.id;
  }

  #blankRow(key) {
    const row = document.createElement("tr");
    row.dataset.key = key;
    row.append(...Array.from(table().rows[0].cells, () => document.createElement("td")));
    return row;
  }

  #matchHeights() {
    for (const row of table()?.tBodies[0].rows ?? []) {
      row.style.setProperty("--height", `${byId(row.dataset.key)?.getBoundingClientRect().height ?? 0}px`);
    }
  }
}
