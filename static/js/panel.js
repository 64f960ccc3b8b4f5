// The panel beside the canvas: loading it, and keeping it in step with the saved board.

import { showCondition } from "./conditions.js";
import { showEdges } from "./edges.js";
import { byId, isReadOnly } from "./page.js";
import { markFields } from "./problems.js";
import { showRemarks, takeUpYaml } from "./yaml.js";

export class Panel {
  element = byId("panel");
  key = this.#shown();
  #loads = 0;

  constructor(saves) {
    this.saves = saves;
    takeUpYaml();
  }

  // `anew` loads it even if it is open, after its rows were changed from outside it.
  async open(key, { anew = false } = {}) {
    if (key === this.key && !anew) return this.loading;
    const scrolled = key === this.key ? this.element.scrollTop : 0;
    this.key = key;
    return (this.loading = this.#load(++this.#loads, scrolled));
  }

  focus() {
    const fields = [...this.element.querySelectorAll("textarea, input, select, button")].filter((f) => f.checkVisibility());
    (fields.find((field) => field.matches("textarea, #builder *")) ?? fields[0])?.focus();
  }

  refresh() {
    const { drawing, problems, warnings, passing, remarks } = this.saves.state;
    // An empty canvas is a beginning, not a fault.
    markFields(drawing.nodes.some((node) => node.kind !== "end") ? problems : [], warnings);
    if (byId("passing")) byId("passing").textContent = passing[this.key] ?? "";
    if (byId("standing")) {
      const node = drawing.nodes.find(({ id }) => id === this.key);
      byId("standing").textContent = node?.why ?? "";
      byId("to-calibration").search = new URLSearchParams({ node: node?.name ?? "" });
    }
    // While the next panel loads, the last one is still there.
    if (this.#shown() === this.key) {
      showEdges(this.saves.state, this.key);
      showCondition(this.saves.state, this.key);
    }
    for (const field of isReadOnly ? this.element.querySelectorAll("input, textarea, select") : []) {
      field[field.matches("select, [type=checkbox]") ? "disabled" : "readOnly"] = true;
    }
    if (remarks && byId("yaml")?.dataset.typed) showRemarks(remarks, problems[0]?.panel === "yaml");
  }

  #shown() {
    return this.element.querySelector("[data-panel]")?.dataset.panel;
  }

  async #load(number, scrolled) {
    const { element, key } = this;
    // Nothing may be typed into a panel that is about to go, nor a panel loaded from stale rows.
    element.inert = true;
    await this.saves.settled();
    if (number !== this.#loads) return;
    element.querySelector("[data-panel]")?.remove();
    await htmx.ajax("GET", `${element.dataset.url}?row=${key}`, { source: element, target: element });
    if (number !== this.#loads) return;
    if (this.#shown() !== key) {
      // It did not load. The last row's panel must not pass for this one's.
      if (!element.querySelector(":scope > [role=alert]")) element.replaceChildren();
      this.key = null;
    }
    element.inert = false;
    element.scrollTop = scrolled;
    takeUpYaml();
    this.refresh();
  }
}
