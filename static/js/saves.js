// Sending edits one at a time and in order. None is dropped: a failed one is sent again.

import { byId, csrfToken, dialog, showDialog } from "./page.js";

const TYPING_PAUSE_MS = 350;
const RETRY_MS = 2000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const once = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));

export class Saves {
  #queue = [];
  #soon = new Map();
  #timer;
  #sending = null;
  // Why an edit was refused. Later ones that go through must not hide it.
  #refusal = null;

  // `onSaved` is given each save, and the board's state from before it. `state` is then the new one.
  constructor(state, onSaved) {
    this.state = state;
    this.onSaved = onSaved;
    addEventListener("beforeunload", (event) => {
      if (!this.idle) event.preventDefault();
    });
  }

  get idle() {
    return this.#queue.length === 0 && this.#soon.size === 0;
  }

  // Of a series of edits, such as the typing in one field, only the last before a pause is sent.
  soon(series, action, values) {
    this.#soon.set(series, { series, action, values });
    this.#show("Saving…");
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.settled(), TYPING_PAUSE_MS);
  }

  // Resolves to the board's state after this edit, or to null if it was refused.
  send(action, values) {
    this.#queueSeries();
    return new Promise((resolve) => {
      this.#enqueue({ action, values, resolve });
      this.settled();
    });
  }

  // Resolves once everything is saved.
  settled() {
    this.#queueSeries();
    this.#sending ??= this.#drain().finally(() => {
      this.#sending = null;
      if (this.#queue.length) this.settled();
    });
    return this.#sending;
  }

  #queueSeries() {
    for (const save of this.#soon.values()) this.#enqueue(save);
    this.#soon.clear();
  }

  #enqueue({ values, ...save }) {
    this.#queue.push({ ...save, body: new URLSearchParams(values), id: crypto.randomUUID() });
  }

  async #drain() {
    if (this.#queue.length) this.#refusal = null;
    while (this.#queue.length) {
      this.#show("Saving…");
      const state = await this.#deliver(this.#queue[0]);
      const save = this.#queue.shift();
      if (state) {
        const before = this.state;
        this.state = state;
        this.onSaved(save, before);
      }
      save.resolve?.(state);
      if (this.#refusal) this.#trouble(this.#refusal);
      else if (this.idle) this.#show("Saved");
    }
  }

  async #deliver(save) {
    let { revision } = this.state;
    for (;;) {
      const headers = { "X-Revision": revision, "X-Save": save.id };
      const { status, answer } = await this.#post(`edit/${save.action}/`, save.body, headers);
      if (status === 200) return answer;
      if (status !== 409) {
        const why = status === 404 ? "What it changed is gone." : answer.message;
        this.#refusal = `That edit was not saved. ${why}${save.isOnTop ? " Versions has a copy with it." : ""}`;
        return null;
      }
      revision = (await this.#settleConflict(answer.message)) ?? revision;
      save.isOnTop = true;
    }
  }

  // Tries until the server has given its answer, for or against.
  async #post(url, body, headers) {
    for (;;) {
      let status = 0;
      let answer = { message: "LoopCraft does not answer." };
      try {
        const all = { Accept: "application/json", "X-CSRFToken": csrfToken, ...headers };
        const response = await fetch(url, { method: "POST", headers: all, body });
        [answer, status] = [await response.json(), response.status];
      } catch {
        // Tried again below.
      }
      if ([200, 400, 404, 409].includes(status)) {
        byId("save-trouble").hidden = true;
        return { status, answer };
      }
      this.#trouble(`${answer.message} Your edits are kept on this page, which keeps trying.`);
      await sleep(RETRY_MS);
    }
  }

  // Has both versions kept, and asks which to go on with. Resolves to the revision to save on top of.
  async #settleConflict(message) {
    const { status, answer } = await this.#keepBoth();
    this.#trouble(status === 200 ? `${message} Nothing more is saved until you choose.` : answer.message, true);
    if (status === 200) {
      showDialog(answer.html);
      await once(dialog, "close");
      if (dialog.returnValue === "mine") return answer.revision;
      if (dialog.returnValue === "theirs" && (await this.#keepBoth()).status === 200) {
        this.#queue = [];
        location.reload();
      }
    }
    await once(byId("save-trouble").querySelector("button"), "click");
    return null;
  }

  #keepBoth() {
    this.#queueSeries();
    const edits = this.#queue.map(({ action, body }) => ["edit", `${action}?${body}`]);
    return this.#post("conflict/", new URLSearchParams([["snapshot", this.state.snapshot], ...edits]));
  }

  #trouble(message, isConflict = false) {
    const box = byId("save-trouble");
    box.querySelector("p").textContent = message;
    box.querySelector("button").hidden = !isConflict;
    box.hidden = false;
    this.#show("Not saved");
  }

  #show(text) {
    byId("save-state").textContent = text;
  }
}
