// Shows a run on its graph: the path that one round took, and each evaluator's score up to that round.

import { draw, setClassOn, createGraph } from "./graph.js";
import { byId } from "./page.js";
import { fit, pan, reveal, zoom } from "./viewport.js";

// At this zoom a card's smallest text has about 10 pixels. A larger loop is followed instead of shrunk.
const MIN_ZOOM = 0.8;
// The caption and the zoom buttons cover the top of the canvas.
const PADDING = { top: 48, right: 24, bottom: 24, left: 24 };
const PAN_STEP = 80;
const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const graph = createGraph({ interacting: false });
let lastRevealed;

function showReadably() {
  fit(graph, PADDING);
  if (graph.zoom() >= MIN_ZOOM) return;
  graph.zoomTo(MIN_ZOOM);
  const { x, y } = graph.getAllCellsBBox();
  graph.positionPoint({ x, y }, PADDING.left, PADDING.top);
  reveal(graph, lastRevealed);
}

draw(graph, JSON.parse(byId("drawing").textContent));
document.querySelector(".trace").classList.toggle("is-wide", graph.getAllCellsBBox().width > 420);
showReadably();
graph.on("resize", showReadably);

byId("graph-tools").addEventListener("click", ({ target }) => {
  const steps = target.closest("button")?.dataset.zoom;
  if (steps === "fit") fit(graph, PADDING);
  else if (steps) zoom(graph, Number(steps));
});
byId("graph-tools").addEventListener("keydown", (event) => {
  if (!(event.key in PAN_KEYS)) return;
  event.preventDefault();
  pan(graph, ...PAN_KEYS[event.key].map((sign) => sign * PAN_STEP));
});

// Highlights the `chosen` round, or else the latest round and its `active` node. `paths` is keyed by round.
export function showRound(paths, chosen, active) {
  const number = Number(chosen ?? Object.keys(paths).at(-1) ?? 0);
  const { nodes = [], edges = [] } = paths[number] ?? {};
  const scores = {};
  for (let round = 1; round <= number; round++) Object.assign(scores, paths[round].scores);
  for (const node of graph.getNodes()) {
    const { score = "", outcome = "" } = scores[node.id] ?? {};
    if ((node.getData().score ?? "") + (node.getData().outcome ?? "") !== score + outcome) node.setData({ score, outcome });
  }
  // A round that has only begun shows the edge that led to it.
  const taken = edges.length ? edges : (paths[number - 1]?.edges.slice(-1) ?? []);
  setClassOn(graph, "is-taken", [...nodes, ...taken]);
  setClassOn(graph, "is-active", chosen ? [] : [active]);
  byId("shown-round").textContent = paths[number]?.title ?? "Not started";
  byId("latest").hidden = !chosen;
  if (lastRevealed !== nodes.at(-1)) reveal(graph, (lastRevealed = nodes.at(-1)));
}
