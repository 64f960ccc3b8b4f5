// Drawing a loop. The studio makes the drawing editable, and a trace lights it up.

import { byId } from "./page.js";

export const CARD = { width: 240, height: 100 };
const END = { width: 120, height: 40 };
export const GRID = 20;

const WHEN_OF_PORT = { next: "true", passed: "passed", failed: "failed" };
const PORTS = { generator: ["next"], evaluator: ["passed", "failed"], end: [] };
const PORT_TITLES = {
  next: "Drag to the next node",
  passed: "Drag to where a passed draft goes",
  failed: "Drag to where a failed draft goes",
};

export const whenOf = (port) => WHEN_OF_PORT[port];

function cardOf(cell) {
  const data = cell.getData();
  const card = byId("card").content.firstElementChild.cloneNode(true);
  card.classList.add(`is-${data.kind}`);
  card.querySelector("use").setAttribute("href", `#icon-${data.kind}`);
  for (const part of card.querySelectorAll("[data-part]")) {
    const value = data[part.dataset.part];
    part.hidden = !value;
    if (value !== true) part.textContent = value ?? "";
  }
  return card;
}

X6.Shape.HTML.register({ shape: "card", effect: ["data"], html: cardOf });

export function newGraph(options) {
  return new X6.Graph({
    container: byId("graph"),
    autoResize: true,
    async: false,
    panning: true,
    grid: { size: GRID, visible: false },
    mousewheel: { enabled: true, minScale: 0.2, maxScale: 2, factor: 1.06 },
    ...options,
  });
}

export function fit(graph, padding = 40) {
  graph.zoomToFit({ padding, maxScale: 1, useCellGeometry: false });
}

export function nodeOptions({ id, x, y, ...data }, withPorts) {
  const ports = withPorts ? PORTS[data.kind] : [];
  const group = (name) => ({
    position: name === "failed" ? "right" : "bottom",
    markup: [
      { tagName: "circle", selector: "dot", children: [{ tagName: "title", textContent: PORT_TITLES[name] }] },
    ],
    attrs: { dot: { r: 7, magnet: true, class: `x6-port-body port port-${name}` } },
  });
  return {
    id,
    x,
    y,
    data,
    shape: "card",
    zIndex: 2,
    ...(data.kind === "end" ? END : CARD),
    ports: {
      groups: Object.fromEntries(ports.map((name) => [name, group(name)])),
      items: ports.map((name) => ({ id: name, group: name })),
    },
  };
}

export function edgeOptions(when) {
  const label = {
    markup: [
      { tagName: "rect", selector: "box", className: "edge-box" },
      { tagName: "text", selector: "label", className: "edge-label" },
    ],
    attrs: {
      label: { text: when, textAnchor: "middle", textVerticalAnchor: "middle" },
      box: { ref: "label", refX: -8, refY: -3, refWidth2: 16, refHeight2: 6, rx: 10, ry: 10 },
    },
  };
  return {
    zIndex: 1,
    data: { when },
    labels: when === "true" ? [] : [label],
    connector: { name: "rounded", args: { radius: 14 } },
    attrs: {
      wrap: { strokeWidth: 18 },
      line: {
        class: `edge edge-${when}`,
        targetMarker: { name: "block", width: 9, height: 9, class: `arrow edge-${when}` },
      },
    },
  };
}

const isFailure = ({ when }) => when === "failed" || when === "unsure";

// A failure leaves by the side and goes back by the side, so that it stays clear of the cards.
// Each such edge has a lane of its own, so that two do not merge.
function wiring(graph, { source, target, when }, lane) {
  const from = isFailure({ when }) ? "right" : "bottom";
  const leadsBack = graph.getCellById(target).position().y <= graph.getCellById(source).position().y;
  const to = from === "right" && leadsBack ? "right" : "top";
  return {
    source: { cell: source, anchor: from, connectionPoint: "anchor" },
    target: { cell: target, anchor: to, connectionPoint: { name: "anchor", args: { offset: -2 } } },
    router: {
      name: "manhattan",
      args: { startDirections: [from], endDirections: [to], step: 10, padding: { vertical: 20, horizontal: 50 + 40 * lane } },
    },
  };
}

// Makes the graph show `drawing`, keeping the nodes that it already has.
export function draw(graph, drawing, withPorts = false) {
  const wanted = new Set(drawing.nodes.map((node) => node.id));
  graph.removeCells(graph.getCells().filter((cell) => !wanted.has(cell.id)));
  for (const node of drawing.nodes) {
    const options = nodeOptions(node, withPorts);
    const cell = graph.getCellById(node.id) ?? graph.addNode(options);
    cell.position(node.x, node.y);
    if (JSON.stringify(cell.getData()) !== JSON.stringify(options.data)) cell.replaceData(options.data);
  }
  const failures = drawing.edges.filter(isFailure);
  for (const edge of drawing.edges) {
    const lane = Math.max(failures.filter((other) => other.target === edge.target).indexOf(edge), 0);
    graph.addEdge({ id: edge.id, ...edgeOptions(edge.when), ...wiring(graph, edge, lane) });
  }
}

// Gives the class to that cell alone.
export function single(graph, className, id) {
  for (const cell of graph.getCells()) {
    graph.findViewByCell(cell)?.container.classList.toggle(className, cell.id === id);
  }
}
