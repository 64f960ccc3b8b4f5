// A run's page: updates come by websocket, or by polling while there is none.

import { draw, fit, newGraph, single } from "./graph.js";
import { byId, showOffline } from "./page.js";

const POLL_MS = 1000;

const live = byId("live");
const summary = () => byId("summary").dataset;
let socketIsOpen = false;

const graph = newGraph({ interacting: false });
draw(graph, JSON.parse(byId("drawing").textContent));
fit(graph, 24);
graph.on("resize", () => fit(graph, 24));

// The trace keeps its newest line in view, as a log does, until the reader scrolls away from it.
const isAtTheEnd = () => live.scrollHeight - live.scrollTop - live.clientHeight < 8;
let follows = isAtTheEnd();
live.addEventListener("scroll", () => {
  follows = isAtTheEnd();
});

function light() {
  single(graph, "is-active", summary().active);
}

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

light();
setTimeout(poll, POLL_MS);
