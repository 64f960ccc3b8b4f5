// The panel beside the review grid or the workbench's matrix, which shows one row or cell in full.

import { byId } from "./page.js";

export const panel = byId("grid-panel");

let shownName = null;

// Shows server-rendered HTML. The panel keeps its scroll position if `name` is what it showed before.
export function showInPanel(html, name) {
  const scrolled = !panel.hidden && name === shownName ? byId("row-body").scrollTop : 0;
  shownName = name;
  panel.innerHTML = html;
  panel.hidden = false;
  htmx.process(panel);
  byId("row-body").scrollTop = scrolled;
}

export const controlFor = (key) => panel.querySelector(`[aria-keyshortcuts="${key.toUpperCase()}"]`);
