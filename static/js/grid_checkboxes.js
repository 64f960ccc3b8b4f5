// The review grid's checkboxes, which choose rows for an action on several.

import { byId } from "./page.js";

// Reloading the rows resets their boxes, so the choice is kept here.
const checked = new Set();

const boxes = () => [...document.querySelectorAll(".grid-table [name=checked]")];

export function showCheckboxes() {
  const all = byId("check-all");
  if (!all) return;
  for (const box of boxes()) box.checked = checked.has(box.value);
  const count = boxes().filter((box) => box.checked).length;
  all.checked = count === boxes().length;
  all.indeterminate = count > 0 && !all.checked;
  byId("checked-actions").hidden = count === 0;
  byId("checked-count").textContent = `${count} selected`;
  byId("on-every-page")?.toggleAttribute("hidden", !all.checked);
}

export function clearCheckboxes() {
  checked.clear();
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches(".grid-table [type=checkbox]")) return;
  for (const { value } of target === byId("check-all") ? boxes() : [target]) {
    if (target.checked) checked.add(value);
    else checked.delete(value);
  }
  showCheckboxes();
});
