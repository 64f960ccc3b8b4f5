// Sending edits one at a time and in order. None is dropped: a failed one is sent again.

import { byId, csrfToken } from "./page.js";

const TYPING_PAUSE_MS = 350;
const RETRY_MS = 2000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Saves {
  #queue = [];
  #typing = new Map();
  #timer;
  #sending = null;

  // `onSaved` is given the board's state after each save.
  constructor(revision, onSaved) {
    this.revision = revision;
    this.onSaved = onSaved;
    addEventListener("beforeunload", (event) => {
      if (!this.idle) event.preventDefault();
    });
  }

  get idle() {
    return this.#queue.length === 0 && this.#typing.size === 0;
  }

  // Saves the field once typing pauses.
  typed(field) {
    const { row } = field.form.dataset;
    const value = field.type === "checkbox" && !field.checked ? "" : field.value;
    this.#typing.set(row, { ...this.#typing.get(row), [field.name]: value });
    this.#show("Saving…");
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.settled(), TYPING_PAUSE_MS);
  }

  // Resolves to the board's state after this edit, or to null if it was refused.
  send(action, values) {
    this.#queueTyping();
    return new Promise((resolve) => {
      this.#enqueue(action, new URLSearchParams(values), resolve);
      this.settled();
    });
  }

  // Resolves once everything is saved.
  settled() {
    this.#queueTyping();
    this.#sending ??= this.#drain().finally(() => {
      this.#sending = null;
      if (this.#queue.length) this.settled();
    });
    return this.#sending;
  }

  #queueTyping() {
    for (const [row, values] of this.#typing) {
      this.#enqueue("change", new URLSearchParams({ row, ...values }), () => {});
    }
    this.#typing.clear();
  }

  #enqueue(action, body, resolve) {
    this.#queue.push({ action, body, resolve, id: crypto.randomUUID() });
  }

  async #drain() {
    while (this.#queue.length) {
      this.#show("Saving…");
      const state = await this.#deliver(this.#queue[0]);
      const { resolve } = this.#queue.shift();
      if (state) {
        this.revision = state.revision;
        this.onSaved(state);
      }
      resolve(state);
      if (this.idle) this.#show(state ? "Saved" : "Not saved");
    }
  }

  async #deliver(save) {
    for (;;) {
      const { status, answer } = await this.#post(save);
      if (status === 200) {
        byId("save-trouble").hidden = true;
        return answer;
      }
      if (status === 409) {
        this.#trouble(`${answer.message} Your last edits are not saved.`, true);
        await this.#choice();
        this.revision = answer.revision;
      } else if (status === 400 || status === 404) {
        this.#trouble(`That edit was not saved. ${answer.message}`);
        return null;
      } else {
        this.#trouble(`${answer.message} Your edits are kept on this page, which keeps trying.`);
        await sleep(RETRY_MS);
      }
    }
  }

  async #post({ action, body, id }) {
    const headers = {
      Accept: "application/json",
      "X-CSRFToken": csrfToken,
      "X-Revision": this.revision,
      "X-Save": id,
    };
    try {
      const response = await fetch(`edit/${action}/`, { method: "POST", headers, body });
      return { status: response.status, answer: await response.json() };
    } catch {
      return { status: 0, answer: { message: "LoopCraft does not answer." } };
    }
  }

  // Resolves if the person keeps their edits. Otherwise the page reloads.
  #choice() {
    return new Promise((resolve) => {
      byId("save-trouble").onclick = ({ target }) => {
        if (target.dataset.resolve === "mine") resolve();
        if (target.dataset.resolve === "theirs") {
          this.#queue = [];
          this.#typing.clear();
          location.reload();
        }
      };
    });
  }

  #trouble(message, isConflict = false) {
    const box = byId("save-trouble");
    box.querySelector("p").textContent = message;
    box.querySelector("[data-conflict]").hidden = !isConflict;
    box.hidden = false;
    this.#show("Not saved");
  }

  #show(text) {
    byId("save-state").textContent = text;
  }
}
