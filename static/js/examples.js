// Selecting examples in their table, to delete several at once.

import { byId } from "./page.js";

const form = byId("selection");

function update({ target } = {}) {
  const boxes = [...form.querySelectorAll("[name=example]")];
  const all = byId("select-all");
  if (target === all) for (const box of boxes) box.checked = all.checked;
  const count = boxes.filter(({ checked }) => checked).length;
  all.checked = count === boxes.length;
  all.indeterminate = count > 0 && !all.checked;
  byId("delete-selected").disabled = count === 0;
  byId("selected-count").textContent = count ? `${count} selected` : "";
  byId("delete-all")?.toggleAttribute("hidden", !all.checked);
}

if (form) {
  form.addEventListener("change", update);
  // The browser restores the boxes after a reload, or on going back.
  addEventListener("pageshow", update);
}
