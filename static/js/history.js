// Undo and redo. A step is the snapshot of the board that the server sent with a save.

const MOST_STEPS = 200;

export class History {
  #steps = { undo: [], redo: [] };
  #series;
  #turn = Promise.resolve();

  constructor(saves) {
    this.saves = saves;
  }

  record({ action, series, isOnTop }, before) {
    // An undo from before a conflict would take the other tab's edits away too.
    if (isOnTop) this.#steps = { undo: [], redo: [] };
    else if (action !== "restore" && before.snapshot !== this.saves.state.snapshot) {
      const goesOn = series && series === this.#series;
      const undo = goesOn ? this.#steps.undo : [...this.#steps.undo, before.snapshot].slice(-MOST_STEPS);
      this.#steps = { undo, redo: [] };
    }
    this.#series = isOnTop ? undefined : series;
    this.#show();
  }

  // `way` is "undo" or "redo". Resolves to whether there was a step to take.
  go(way) {
    return (this.#turn = this.#turn.then(async () => {
      await this.saves.settled();
      const [steps, now] = [this.#steps, this.saves.state.snapshot];
      if (!steps[way].length || !(await this.saves.send("restore", { snapshot: steps[way].at(-1) }))) return false;
      steps[way].pop();
      steps[way === "undo" ? "redo" : "undo"].push(now);
      this.#show();
      return true;
    }));
  }

  #show() {
    for (const [way, steps] of Object.entries(this.#steps)) {
      document.querySelector(`button[data-command=${way}]`).setAttribute("aria-disabled", !steps.length);
    }
  }
}
