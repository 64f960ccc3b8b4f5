// Keyboard shortcuts. The sheet that lists them is where they are defined, so the two cannot differ.

import { byId, dialog } from "./page.js";

const sheet = byId("shortcuts").content;
const TYPED_IN = "textarea, input:not([type=checkbox])";

if (/Mac|iP/.test(navigator.platform)) {
  for (const key of sheet.querySelectorAll("kbd")) key.textContent = key.textContent.replace("Ctrl", "⌘");
}

function spelled({ key, ctrlKey, metaKey, shiftKey }) {
  const withControl = ctrlKey || metaKey;
  return [withControl && "ctrl", withControl && shiftKey && "shift", key.toLowerCase()].filter(Boolean).join("+");
}

// A row's `data-where` is "canvas", "page" for anywhere but in a text field, or "anywhere".
export function takeShortcuts(commands) {
  const rows = [...sheet.querySelectorAll("[data-keys]")].map((row) => row.dataset);
  document.addEventListener("keydown", (event) => {
    if (dialog.open || event.altKey || event.isComposing || !event.key) return;
    const keys = event.key === " " ? "space" : spelled(event);
    const row = rows.find((row) => row.keys.split(" ").includes(keys));
    const applies = { canvas: byId("graph").contains(event.target), page: !event.target.matches(TYPED_IN), anywhere: true };
    if (!row || !applies[row.where ?? "canvas"]) return;
    event.preventDefault();
    commands[row.command](event);
  });
}
