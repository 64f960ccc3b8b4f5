// Showing the validator's problems: all of them under the canvas, and each beside its field.

import { byId } from "./page.js";

// What stands between backticks is set as code.
const withCode = (text) =>
  text.split(/`([^`]+)`/).map((piece, n) => (n % 2 ? Object.assign(document.createElement("code"), { textContent: piece }) : piece));

export function listProblems(problems, onChosen) {
  const tray = byId("problems");
  tray.hidden = problems.length === 0;
  tray.querySelector("h2").textContent =
    problems.length === 1 ? "1 thing to fix before a run" : `${problems.length} things to fix before a run`;
  const items = problems.map((problem) => {
    const item = byId("problem").content.firstElementChild.cloneNode(true);
    item.querySelector("strong").textContent = problem.label;
    item.querySelector("span").append(...withCode(`${problem.message} ${problem.hint}`));
    item.onclick = () => onChosen(problem);
    return item;
  });
  tray.querySelector("ul").replaceChildren(...items);
}

// A warning is advice: it stops no run, and opens nothing that is folded.
export function markFields(problems, warnings) {
  const panel = byId("panel");
  panel.querySelectorAll(".problem, .warning").forEach((note) => note.remove());
  panel.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
  for (const problem of problems) {
    annotate(problem, "problem");
    byId(problem.field)?.setAttribute("aria-invalid", "true");
    byId(problem.field)?.closest("details")?.setAttribute("open", "");
  }
  for (const warning of warnings) annotate(warning, "warning");
}

// The lines that show a fault's very place, if it has any.
export const excerptOf = ({ excerpt }) => (excerpt ? [Object.assign(document.createElement("code"), { className: "caret", textContent: excerpt })] : []);

function annotate({ message, hint, excerpt, field, row }, className) {
  const note = Object.assign(document.createElement("p"), { className });
  note.append(...excerptOf({ excerpt }), ...withCode(`${message} ${hint}`));
  const form = byId(row);
  (byId(field)?.closest(".fields > .field") ?? form?.querySelector(".fields") ?? form)?.append(note);
}
