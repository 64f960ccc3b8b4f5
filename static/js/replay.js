// A run on its graph: the way that one round took, and each evaluator's score by then.

import { draw, markOnly, newGraph } from "./graph.js";
import { byId } from "./page.js";
import { fitReadably, reveal } from "./viewport.js";

const graph = newGraph({ interacting: false });
draw(graph, JSON.parse(byId("drawing").textContent));
document.querySelector(".trace").classList.toggle("is-wide", graph.getAllCellsBBox().width > 500);
fitReadably(graph, 24);
graph.on("resize", () => fitReadably(graph, 24));

let revealed;

// `ways` are by round. With none `chosen`, the latest shows, with its `active` node.
export function showRound(ways, chosen, active) {
  const number = Number(chosen ?? Object.keys(ways).at(-1) ?? 0);
  const { nodes = [], edges = [] } = ways[number] ?? {};
  const scores = {};
  for (let round = 1; round <= number; round++) Object.assign(scores, ways[round].scores);
  for (const node of graph.getNodes()) {
    const { score = "", outcome = "" } = scores[node.id] ?? {};
    if ((node.getData().score ?? "") + (node.getData().outcome ?? "") !== score + outcome) node.setData({ score, outcome });
  }
  // A round that has only begun shows the edge that led to it.
  const taken = edges.length ? edges : (ways[number - 1]?.edges.slice(-1) ?? []);
  markOnly(graph, "is-taken", [...nodes, ...taken]);
  markOnly(graph, "is-active", chosen ? [] : [active]);
  byId("shown-round").textContent = ways[number]?.title ?? "Not started";
  byId("latest").hidden = !chosen;
  if (revealed !== nodes.at(-1)) reveal(graph, (revealed = nodes.at(-1)));
}
