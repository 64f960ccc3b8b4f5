// Sends edits to the server one at a time and in order. A request that fails is retried.

import { byId, dialog, showDialog } from "./page.js";
import { request } from "./session.js";

const RETRY_MS = 2000;
const SAVE_BEFORE_LEAVING_MS = 2000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const once = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve, { once: true }));
// Not crypto.randomUUID, which a page that is served over plain HTTP does not have.
const randomId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export class Saves {
  static TYPING_PAUSE_MS = 350;

  #queue = [];
  #debounced = new Map();
  #timer;
  #sending = null;
  // The reason an edit was refused. It stays visible even if later edits in the queue succeed.
  #refusal = null;

  // `onSaved` receives each save and the board's previous state. By then, `state` is the new one.
  constructor(state, onSaved) {
    this.state = state;
    this.onSaved = onSaved;
    addEventListener("beforeunload", (event) => {
      if (!this.idle) event.preventDefault();
    });
    document.addEventListener("click", (event) => {
      const link = event.target.closest("a[href]:not([target])");
      if (link && !event.ctrlKey && !event.metaKey) this.leaveAfterSaving(event, () => location.assign(link.href));
    });
  }

  // Navigates away once pending edits are saved. If saving takes too long, the browser asks for confirmation.
  async leaveAfterSaving(event, go) {
    if (this.idle) return;
    event.preventDefault();
    await Promise.race([this.settled(), sleep(SAVE_BEFORE_LEAVING_MS)]);
    go();
  }

  get idle() {
    return this.#queue.length === 0 && this.#debounced.size === 0;
  }

  // Debounces a series of edits, such as typing in one field: only the last before a pause is sent.
  // A held edit is not sent after a pause, but only with the next edit or before the page is left.
  sendDebounced(series, action, values, { isHeld = false } = {}) {
    this.#debounced.set(series, { series, action, values });
    this.#showStatus(isHeld ? "Editing…" : "Saving…");
    if (isHeld) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.settled(), Saves.TYPING_PAUSE_MS);
  }

  // Resolves to the board's state after this edit, or to null if it was refused.
  send(action, values) {
    this.#flushDebounced();
    return new Promise((resolve) => {
      this.#enqueue({ action, values, resolve });
      this.settled();
    });
  }

  // Resolves once everything is saved.
  settled() {
    this.#flushDebounced();
    this.#sending ??= this.#drain().finally(() => {
      this.#sending = null;
      if (this.#queue.length) this.settled();
    });
    return this.#sending;
  }

  #flushDebounced() {
    for (const save of this.#debounced.values()) this.#enqueue(save);
    this.#debounced.clear();
  }

  #enqueue({ values, ...save }) {
    this.#queue.push({ ...save, body: new URLSearchParams(values), id: randomId() });
  }

  async #drain() {
    if (this.#queue.length) this.#refusal = null;
    while (this.#queue.length) {
      this.#showStatus("Saving…");
      const state = await this.#deliver(this.#queue[0]);
      const save = this.#queue.shift();
      if (state) {
        const before = this.state;
        this.state = state;
        this.onSaved(save, before);
      }
      save.resolve?.(state);
      if (this.#refusal) this.#showError(this.#refusal);
      else if (this.idle) this.#showStatus("Saved");
    }
  }

  async #deliver(save) {
    let { revision } = this.state;
    for (;;) {
      const headers = { "X-Revision": revision, "X-Save": save.id };
      const { status, answer } = await this.#post(`edit/${save.action}/`, save.body, headers);
      if (status === 200) return answer;
      if (status !== 409) {
        const reason = status === 404 ? "The item that it changed no longer exists." : answer.message;
        this.#refusal = `That edit was not saved. ${reason}${save.followsConflict ? " A copy that includes it is under Versions." : ""}`;
        return null;
      }
      revision = (await this.#resolveConflict(answer.message)) ?? revision;
      save.followsConflict = true;
    }
  }

  // Retries until the server accepts or refuses the request.
  async #post(url, body, headers) {
    for (;;) {
      let status = 0;
      let answer = { message: "LoopCraft does not answer." };
      try {
        const response = await request(byId("panel").dataset.editsUrl + url, { method: "POST", headers: { Accept: "application/json", ...headers }, body });
        [answer, status] = [await response.json(), response.status];
      } catch {
        // The request is retried below.
      }
      if ([200, 400, 404, 409].includes(status)) {
        byId("save-trouble").hidden = true;
        return { status, answer };
      }
      if (status === 401) this.#showError("Your edits are kept on this page, and are saved once you have signed in again.");
      else this.#showError(`${answer.message} Your edits are kept on this page, which keeps trying.`);
      await sleep(RETRY_MS);
    }
  }

  // Backs up both versions and asks the user to choose. Resolves to the revision to save on top of, or to
  // null if the conflict has to be raised again.
  async #resolveConflict(message) {
    const { status, answer } = await this.#backUpBothVersions();
    this.#showError(status === 200 ? `${message} Nothing more is saved until you choose.` : answer.message, true);
    if (status === 200) {
      showDialog(answer.html);
      await once(dialog, "close");
      if (dialog.returnValue === "mine") return answer.revision;
      if (dialog.returnValue === "theirs" && (await this.#backUpBothVersions()).status === 200) {
        this.#queue = [];
        location.reload();
      }
    }
    await once(byId("save-trouble").querySelector("button"), "click");
    return null;
  }

  #backUpBothVersions() {
    this.#flushDebounced();
    const edits = this.#queue.map(({ action, body }) => ["edit", `${action}?${body}`]);
    return this.#post("conflict/", new URLSearchParams([["snapshot", this.state.snapshot], ...edits]));
  }

  #showError(message, isConflict = false) {
    const box = byId("save-trouble");
    box.querySelector("p").textContent = message;
    box.querySelector("button").hidden = !isConflict;
    box.hidden = false;
    this.#showStatus("Not saved");
  }

  #showStatus(text) {
    byId("save-state").textContent = text;
  }
}
