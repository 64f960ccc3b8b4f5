// Showing the validator's problems: all of them under the canvas, and each beside its field.

import { byId } from "./page.js";

export function listProblems(problems, onChosen) {
  const tray = byId("problems");
  tray.hidden = problems.length === 0;
  tray.querySelector("h2").textContent =
    problems.length === 1 ? "1 thing to fix before a run" : `${problems.length} things to fix before a run`;
  const items = problems.map((problem) => {
    const item = byId("problem").content.firstElementChild.cloneNode(true);
    item.querySelector("strong").textContent = problem.label;
    item.querySelector("span").textContent = `${problem.message} ${problem.hint}`;
    item.onclick = () => onChosen(problem);
    return item;
  });
  tray.querySelector("ul").replaceChildren(...items);
}

export function markFields(problems) {
  const panel = byId("panel");
  panel.querySelectorAll(".problem").forEach((note) => note.remove());
  panel.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
  for (const problem of problems) {
    const field = byId(problem.field);
    const note = Object.assign(document.createElement("p"), {
      className: "problem",
      textContent: `${problem.message} ${problem.hint}`,
    });
    field?.setAttribute("aria-invalid", "true");
    field?.closest("details")?.setAttribute("open", "");
    (field?.closest(".fields > .field") ?? byId(problem.row))?.append(note);
  }
}
