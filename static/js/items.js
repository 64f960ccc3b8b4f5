// Adds and removes the items that the panel lists, such as criteria and inputs, and saves their fields.

import { typedInputs } from "./dialogs.js";
import { announce, byId, isReadOnly } from "./page.js";

const focusFirstField = (item) => item.querySelector("[name=ask], .summary, input, textarea, select").focus();

export class Items {
  // The field whose edit is not sent until the user leaves it.
  #heldField = null;

  // `owner()` is the key of the row that the items belong to. `onAdded` runs once new ones are on the page.
  constructor({ edit, editSoon, owner, onAdded }) {
    Object.assign(this, { edit, editSoon, owner, onAdded });
    // A `change` is Enter. A field that is typed back to its old text is left without one.
    for (const type of ["change", "focusout"]) {
      byId("panel").addEventListener(type, ({ target }) => target === this.#heldField && this.#save(target, false));
    }
  }

  saveField(field) {
    if (field.form) this.#save(field, "savedOnLeaving" in field.dataset);
  }

  #save(field, isHeld) {
    this.#heldField = isHeld ? field : null;
    const { row } = field.form.dataset;
    const value = field.type === "checkbox" && !field.checked ? "" : field.value;
    this.editSoon(`${row} ${field.name}`, "change", { row, [field.name]: value }, { isHeld });
  }

  // Makes the edit in a button's `data-edit`, and moves the focus to the item that it creates, if any.
  async addFromButton(button) {
    const { edit: action, key = "", into = "items" } = button.dataset;
    button.closest("[data-menu]")?.removeAttribute("open");
    const adding = this.#add(byId(into), action, { row: key, kind: button.value });
    // If the user starts typing before a slow save returns, each space would press the button again.
    const blockSpace = (event) => event.key === " " && event.preventDefault();
    for (const type of ["keydown", "keyup"]) button.addEventListener(type, blockSpace);
    const added = await adding;
    for (const type of ["keydown", "keyup"]) button.removeEventListener(type, blockSpace);
    if (!added) return;
    if (added.matches(".criterion") && button.value !== "ask") showOptions(added, true);
    (added.querySelector("[name=ask], .options :is(input, textarea, select)") ?? added.querySelector("input, textarea, select")).focus();
  }

  // `instead` is the empty question that the list was pasted into.
  async addList(text, instead) {
    const values = { row: this.owner(), text, ...(instead && { instead: instead.dataset.row }) };
    const first = await this.#add(byId("items"), "add-list", values);
    if (!first) return false;
    instead?.remove();
    focusFirstField(first);
    return true;
  }

  // Adds the criteria of the dialog for a pasted list, or for a drafted checklist.
  async addFromDialog(form) {
    if (form.id === "list") return (await this.addList(form.elements.text.value)) && typedInputs.delete(form.elements.text.id);
    const chosen = [...form.querySelectorAll("li:has(:checked) textarea")].filter(({ value }) => value.trim());
    return this.#add(byId("items"), "add-drafted", [["row", this.owner()], ...chosen.map(({ value }) => ["question", value])]);
  }

  async remove(item) {
    const neighbour = item.previousElementSibling ?? item.nextElementSibling;
    const saved = this.edit("delete", { row: item.dataset.row });
    if (isReadOnly) return;
    item.remove();
    if (neighbour) focusFirstField(neighbour);
    else byId("panel").focus({ preventScroll: true });
    if (await saved) announce("Deleted. Undo brings it back.");
  }

  // Sends an edit and appends the items that it created to `list`. Resolves to the first of them.
  async #add(list, action, values) {
    const saved = await this.edit(action, values);
    if (!saved?.html || !list.isConnected) return null;
    list.insertAdjacentHTML("beforeend", saved.html);
    this.onAdded();
    byId(saved.made[0]).scrollIntoView({ block: "nearest" });
    return byId(saved.made[0]);
  }
}

export function showOptions(criterion, isShown) {
  criterion.querySelector(".options").hidden = !isShown;
  for (const toggle of criterion.querySelectorAll("[data-toggle]")) toggle.ariaExpanded = isShown;
}

// Opens whatever section of the panel hides the field.
export function revealField(field) {
  field?.closest("details")?.setAttribute("open", "");
  if (field?.closest(".options")) showOptions(field.form, true);
}

export function lockFieldsIfReadOnly() {
  for (const field of isReadOnly ? byId("panel").querySelectorAll("input, textarea, select") : []) {
    field[field.matches("select, [type=checkbox]") ? "disabled" : "readOnly"] = true;
  }
}
