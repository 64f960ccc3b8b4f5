// Opens the dialogs of a page that edits a loop, and restores what was typed in them before.

import { byId, dialog } from "./page.js";

// By field id.
export const typedInputs = new Map();

dialog.addEventListener("input", ({ target }) => target.closest(".preview, .model-choice") || typedInputs.set(target.id, target.value));

// Opens the dialog at a button's `data-dialog` address, once everything is saved.
export async function openDialog(button, saves) {
  await saves.settled();
  const address = new URL(button.dataset.dialog, location.href);
  address.searchParams.set("revision", saves.state.revision);
  await htmx.ajax("GET", address.pathname + address.search, { source: button, target: byId("dialog-body") });
  for (const field of dialog.querySelectorAll("textarea[id]")) {
    if (!typedInputs.has(field.id)) continue;
    field.value = typedInputs.get(field.id);
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
