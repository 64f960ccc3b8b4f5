// Draws a loop with X6. The studio makes the drawing editable, and the trace page highlights a run on it.

import { byId } from "./page.js";
import { routeEdges } from "./edge_routing.js";

const CARD = { width: 240, height: 100 };
const END = { width: 120, height: 40 };
export const GRID = 20;

const WHEN_OF_PORT = { next: "true", passed: "passed", failed: "failed", approved: "approved", rejected: "rejected" };
const TONE_OF_PORT = { approved: "passed", rejected: "failed" };
const toneOf = (port) => TONE_OF_PORT[port] ?? WHEN_OF_PORT[port];
const PORT_TITLES = {
  next: "Drag to the next node",
  passed: "Drag to where a passed draft goes",
  failed: "Drag to where a failed draft goes",
  approved: "Drag to what follows an approval",
  rejected: "Drag to what follows a rejection",
};

const ICON_OF_OUTCOME = { passed: "pass", failed: "fail", unsure: "unsure" };

// Returns the options of an edge that is being dragged from `port`.
export function draggedEdgeOptions(port) {
  return edgeOptions({ when: WHEN_OF_PORT[port], tone: toneOf(port) });
}

function renderCard(cell) {
  const data = cell.getData();
  const card = byId("card").content.firstElementChild.cloneNode(true);
  card.classList.add(`is-${data.kind}`);
  card.classList.toggle("is-pending", Boolean(data.isPending));
  card.dataset.outcome = data.outcome ?? "";
  card.querySelector(".score use").setAttribute("href", `#icon-${ICON_OF_OUTCOME[data.outcome] ?? "none"}`);
  card.querySelector("use").setAttribute("href", `#icon-${data.kind}`);
  for (const part of card.querySelectorAll("[data-part]")) {
    const value = data[part.dataset.part];
    part.hidden = !value;
    if (value !== true) part.textContent = value ?? "";
  }
  card.dataset.calibrationState = data.calibration_state ?? "";
  card.querySelector(".calibration-status").title = data.why ?? "";
  return card;
}

X6.Shape.HTML.register({ shape: "card", effect: ["data"], html: renderCard });

export function createGraph(options) {
  const graph = new X6.Graph({
    container: byId("graph"),
    autoResize: true,
    async: false,
    panning: true,
    grid: { size: GRID, visible: false },
    scaling: { min: 0.05, max: 2 },
    mousewheel: { enabled: true, minScale: 0.05, maxScale: 2, factor: 1.06 },
    ...options,
  });
  // Move the dotted background along with the cards.
  graph.on("translate", ({ tx, ty }) => graph.container.closest(".stage").style.setProperty("--shift", `${tx}px ${ty}px`));
  return graph;
}

export function nodeOptions({ id, x, y, ...data }, withPorts) {
  const ports = (withPorts && data.ports) || [];
  const group = (name) => ({
    position: toneOf(name) === "failed" ? "right" : "bottom",
    markup: [
      { tagName: "circle", selector: "dot", children: [{ tagName: "title", textContent: PORT_TITLES[name] }] },
    ],
    attrs: { dot: { r: 7, magnet: true, "aria-hidden": true, class: `x6-port-body port port-${TONE_OF_PORT[name] ?? name}` } },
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

let measuringContext;

// X6 could fit the box to its text, but it would have the page laid out again for every label.
function labelBox(text) {
  measuringContext ??= Object.assign(document.createElement("canvas").getContext("2d"), {
    font: getComputedStyle(byId("graph")).getPropertyValue("--edge-label-font"),
  });
  const { width, fontBoundingBoxAscent, fontBoundingBoxDescent } = measuringContext.measureText(text);
  const size = { width: width + 16, height: fontBoundingBoxAscent + fontBoundingBoxDescent + 6 };
  // X6 sets the text a pixel above the middle.
  return { ...size, x: -size.width / 2, y: -size.height / 2 - 1, rx: 10, ry: 10 };
}

function edgeOptions({ when, tone, label: text }, labelPosition = 0.5) {
  const label = {
    position: labelPosition,
    markup: [
      { tagName: "rect", selector: "box", className: "edge-box" },
      { tagName: "text", selector: "label", className: "edge-label" },
    ],
    attrs: {
      label: { text, textAnchor: "middle", textVerticalAnchor: "middle", pointerEvents: "none" },
      box: text ? labelBox(text) : {},
    },
  };
  return {
    zIndex: 1,
    data: { when },
    labels: text ? [label] : [],
    // X6's own default label would measure the text, and override the size from `labelBox`.
    defaultLabel: { position: { distance: 0.5 } },
    connector: { name: "rounded", args: { radius: 14 } },
    attrs: {
      wrap: { strokeWidth: 18 },
      line: {
        class: `edge edge-${tone}`,
        targetMarker: { name: "block", width: 9, height: 9, class: `arrow edge-${tone}` },
      },
    },
  };
}

function connectionOptions({ source, target }, { from, to, corners }) {
  const fallbackRouter = { name: "manhattan", args: { startDirections: [from], endDirections: [to], step: 10, padding: 20 } };
  return {
    source: { cell: source, anchor: from, connectionPoint: "anchor" },
    target: { cell: target, anchor: to, connectionPoint: { name: "anchor", args: { offset: -2 } } },
    ...(corners ? { vertices: corners } : { router: fallbackRouter }),
  };
}

// Draws `edges` between the nodes' current positions, reusing those that have not changed.
export function drawEdges(graph, edges, { keepOthers = false } = {}) {
  const boxes = new Map(graph.getNodes().map((node) => [node.id, node.getBBox().toJSON()]));
  const drawable = edges.filter(({ source, target }) => boxes.has(source) && boxes.has(target));
  const routesById = routeEdges(drawable, boxes);
  const signatures = new Map(drawable.map((edge) => [edge.id, JSON.stringify([edge, routesById.get(edge.id)])]));
  const isStale = (cell) => (signatures.has(cell.id) ? signatures.get(cell.id) !== cell.getProp("look") : !keepOthers);
  graph.removeCells(graph.getEdges().filter(isStale));
  graph.addEdges(
    drawable.filter(({ id }) => !graph.hasCell(id)).map((edge) => {
      const route = routesById.get(edge.id);
      return { id: edge.id, look: signatures.get(edge.id), ...edgeOptions(edge, route.label), ...connectionOptions(edge, route) };
    }),
  );
}

// Makes the graph show `drawing`, keeping the cells that it already has.
export function draw(graph, drawing, withPorts = false) {
  const wanted = new Map(drawing.nodes.map((node) => [node.id, nodeOptions(node, withPorts)]));
  graph.removeCells(graph.getNodes().filter((cell) => !wanted.has(cell.id)));
  for (const cell of graph.getNodes()) {
    const { x, y, data } = wanted.get(cell.id);
    cell.position(x, y);
    if (JSON.stringify(cell.getData()) !== JSON.stringify(data)) cell.replaceData(data);
  }
  graph.addNodes([...wanted.values()].filter(({ id }) => !graph.hasCell(id)));
  drawEdges(graph, drawing.edges);
}

export const elementOf = (graph, id) => graph.findViewByCell(id)?.container;

// Adds the class to the cells in `ids`, and removes it from all others.
export function setClassOn(graph, className, ids) {
  const chosen = new Set(ids);
  for (const { id } of graph.getCells()) elementOf(graph, id)?.classList.toggle(className, chosen.has(id));
}
