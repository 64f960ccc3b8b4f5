// The keys of the review grid and the workbench's matrix.

import { dialog } from "./page.js";

// Each is a number of rows down and of columns to the right.
const MOVES = { ArrowDown: [1, 0], j: [1, 0], ArrowUp: [-1, 0], k: [-1, 0], ArrowRight: [0, 1], ArrowLeft: [0, -1] };

function isForTheField(target, key) {
  if (target.matches("[type=checkbox]")) return false;
  if (target.matches("[type=radio], #row-body, .row-inputs")) return key.startsWith("Arrow");
  return target.matches("input, select, textarea");
}

// `move(down, right, event)` handles the arrows, J and K. `keys` has the function for each other key, with letters
// in lower case. A function returns false to leave the key to the browser. `applies(target)` limits where they work.
export function bindGridKeys({ move, keys, applies = () => true }) {
  document.addEventListener("keydown", (event) => {
    const { target, ctrlKey, metaKey, altKey, isComposing, defaultPrevented } = event;
    if (!event.key || dialog.open || ctrlKey || metaKey || altKey || isComposing || defaultPrevented) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (isForTheField(target, key) || !applies(target)) return;
    let isHandled = false;
    if (key in MOVES) isHandled = move(...MOVES[key], event) !== false;
    else if (key in keys && !event.repeat) isHandled = keys[key](key, event) !== false;
    if (isHandled) event.preventDefault();
  });
}
