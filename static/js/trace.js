// A run's page: updates come by websocket, or by polling while there is none.

import { announce, byId, showOffline } from "./page.js";
import { showRound } from "./replay.js";

const POLL_MS = 1000;
const FORM = "loopcraft form of drafts";

const live = byId("live");
const summary = () => byId("summary").dataset;
let socketIsOpen = false;

// The round that the graph shows. With none chosen, it keeps up with the run.
let chosen = null;

// The trace keeps its newest line in view, as a log does, until the reader scrolls away from it.
const isAtTheEnd = () => live.scrollHeight - live.scrollTop - live.clientHeight < 8;
let follows = isAtTheEnd();
live.addEventListener("scroll", () => {
  follows = isAtTheEnd();
});

function light() {
  const { ways, active, best } = summary();
  showRound(JSON.parse(ways), chosen, active);
  for (const button of live.querySelectorAll("[data-round]")) button.ariaPressed = button.dataset.round === chosen;
  for (const tag of live.querySelectorAll("[data-best-if]")) tag.hidden = tag.dataset.bestIf !== best;
}

function showAs(form) {
  live.dataset.form = form;
  for (const button of document.querySelectorAll("button[data-form]")) button.ariaPressed = button.dataset.form === form;
}

document.addEventListener("click", async ({ target }) => {
  const { round, form, copy } = target.closest("button")?.dataset ?? {};
  if (round !== undefined) {
    chosen = round === chosen || !round ? null : round;
    light();
    if (chosen && target.closest(".grid")) byId(`round-${chosen}`).scrollIntoView({ block: "nearest" });
  }
  if (form) {
    localStorage.setItem(FORM, form);
    showAs(form);
  }
  if (copy) {
    const written = navigator.clipboard.writeText(JSON.parse(byId(copy).textContent));
    announce(await written.then(() => "Copied.", () => "The browser refused. Select the text to copy it."));
  }
});

live.addEventListener("htmx:after:settle", () => {
  light();
  if (follows) live.scrollTop = live.scrollHeight;
});

function tell(socket) {
  socketIsOpen = true;
  showOffline(false);
  socket.send(JSON.stringify({ after: Number(summary().seq) }));
}

async function poll() {
  if ("ended" in summary()) return;
  if (!socketIsOpen && !document.hidden) {
    try {
      const update = await (await fetch(`${live.dataset.updates}?after=${summary().seq}`)).json();
      showOffline(false);
      // The socket may have come back meanwhile, and brought something newer.
      if (!socketIsOpen && update.seq >= Number(summary().seq)) {
        await htmx.swap({ target: live, swap: "innerMorph", text: update.content, sourceElement: live });
      }
    } catch {
      showOffline(true);
    }
  }
  setTimeout(poll, POLL_MS);
}

document.addEventListener("htmx:ws:after:connection", ({ detail }) => tell(detail.connection.socket));
document.addEventListener("htmx:ws:close", () => {
  socketIsOpen = false;
});
if (byId("socket")) {
  // Opened only now, or it could connect before anything here listens.
  htmx.process(byId("socket"));
  htmx.trigger(byId("socket"), "listening");
}

showAs(localStorage.getItem(FORM) ?? "plain");
light();
setTimeout(poll, POLL_MS);
