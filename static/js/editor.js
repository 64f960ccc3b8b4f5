// The canvas as an editor: dropping, moving and wiring nodes. It reports edits, and saves none.

import { GRID, draw, edgeOfPort, elementOf, newGraph, nodeOptions, wire } from "./graph.js";
import { Selection } from "./selection.js";
import { fit, fitReadably, minimap, pan, reveal } from "./viewport.js";

// The palette lies over the left of the canvas, or over its top on a phone. The dock is below.
const PADDING = { left: 220, top: 64, right: 40 };
const NARROW_PADDING = { left: 16, top: 76, right: 16 };

const counted = (number, thing) => (number ? `${number} ${thing}${number === 1 ? "" : "s"}` : "");

export class Editor {
  #held = false;
  #waiting = null;
  #edges = [];

  // `edit(action, values)` saves an edit, and `editSoon` saves one of a series once it pauses.
  constructor({ edit, editSoon, onSelect }) {
    Object.assign(this, { edit, editSoon });
    this.graph = newGraph({
      connecting: {
        allowBlank: false,
        allowLoop: false,
        allowEdge: false,
        allowPort: false,
        highlight: true,
        validateConnection: ({ sourceCell, targetCell, targetMagnet }) =>
          !targetMagnet && targetCell !== sourceCell && !targetCell.getData()?.isPending,
        createEdge: ({ sourceMagnet }) => new X6.Shape.Edge(edgeOfPort(sourceMagnet.getAttribute("port"))),
      },
      highlighting: {
        default: { name: "className", args: { className: "is-target" } },
        nodeAvailable: { name: "className", args: { className: "is-available" } },
      },
      interacting: ({ cell }) => cell.isNode() && !cell.getData().isPending,
    });
    // To some screen readers an SVG is one picture.
    this.graph.view.svg.setAttribute("role", "none");
    this.selection = new Selection(this.graph, onSelect);
    this.redrawMinimap = minimap(this.graph);
    this.graph.on("edge:connected", ({ edge }) => {
      edit("connect", { source: edge.getSourceCellId(), target: edge.getTargetCellId(), port: edge.getData().when });
    });
    this.graph.container.addEventListener("focusin", ({ target }) => {
      if (target.matches(":focus-visible")) reveal(this.graph, this.selection.focused);
    });
    this.#moveTogether();
    this.#holdDrawingWhileDragging();
    this.#takeDrops();
  }

  show(drawing) {
    this.#waiting = drawing;
    if (this.#held || !drawing) return;
    this.#waiting = null;
    this.#edges = drawing.edges;
    this.#keepingFocus(() => draw(this.graph, drawing, true));
    this.#describe(drawing);
    this.selection.show(this.selection.ids.filter((id) => this.graph.hasCell(id)));
    this.redrawMinimap();
  }

  // An edit made since is not in the drawing that waits, and a newer drawing will follow it.
  forgetWaiting() {
    this.#waiting = null;
  }

  remove(ids) {
    this.#keepingFocus(() => this.graph.removeCells(ids.filter((id) => id !== "finish" && this.graph.hasCell(id))));
  }

  focus(id = this.selection.ids[0]) {
    const element = this.graph.getCellById(id)?.isNode() ? elementOf(this.graph, id) : this.graph.container;
    element.focus({ preventScroll: true });
  }

  fit({ readably = false } = {}) {
    const sides = this.graph.container.clientWidth < 600 ? NARROW_PADDING : PADDING;
    const padding = { ...sides, bottom: document.querySelector(".dock").offsetHeight + 32 };
    if (this.graph.getNodes().length > 1) return (readably ? fitReadably : fit)(this.graph, padding);
    // An empty loop: leave room above its end for the first nodes.
    this.graph.zoomTo(1);
    const { x, y } = this.graph.getNodes()[0].getBBox().getCenter();
    this.graph.centerPoint(x - 60, y - 160);
  }

  set snaps(isOn) {
    this.graph.setGridSize(isOn ? GRID : 1);
  }

  // Moves the selected nodes by grid steps. With none selected, it moves the view.
  nudge(across, down) {
    const { nodes } = this.selection;
    if (!nodes.length) return pan(this.graph, -3 * GRID * across, -3 * GRID * down);
    for (const node of nodes) node.translate(across * GRID, down * GRID);
    this.#rewire(nodes);
    reveal(this.graph, nodes[0].id);
    const values = placesOf(nodes);
    this.editSoon(`move ${values.row}`, "move", values);
  }

  #keepingFocus(change) {
    const hadFocus = this.graph.container.contains(document.activeElement);
    change();
    if (hadFocus && !this.graph.container.contains(document.activeElement)) this.focus();
  }

  // A card's words are its name for a screen reader. This adds what only icons and edges show.
  #describe({ nodes, edges }) {
    const names = new Map(nodes.map((node) => [node.id, node.name]));
    const leaving = Map.groupBy(edges, (edge) => edge.source);
    for (const { id, kind, problems } of nodes) {
      const ways = (leaving.get(id) ?? []).map(({ when, target }) => `${when === "true" ? "then" : `if ${when},`} ${names.get(target)}`);
      const description = [kind, counted(problems, "problem"), ...ways].filter(Boolean).join(". ");
      const attributes = { tabindex: 0, role: "button", "aria-description": description };
      for (const [key, value] of Object.entries(attributes)) elementOf(this.graph, id).setAttribute(key, value);
    }
  }

  #rewire(nodes) {
    const ids = new Set(nodes.map((node) => node.id));
    wire(this.graph, this.#edges.filter(({ source, target }) => ids.has(source) || ids.has(target)), { keepOthers: true });
  }

  #moveTogether() {
    let starts = new Map();
    this.graph.on("node:mousedown", ({ node }) => {
      const nodes = this.selection.ids.includes(node.id) ? this.selection.nodes : [node];
      starts = new Map(nodes.map((each) => [each, each.position()]));
    });
    this.graph.on("node:moving", ({ node }) => {
      const [dx, dy] = ["x", "y"].map((axis) => node.position()[axis] - starts.get(node)[axis]);
      for (const [other, { x, y }] of starts) other.position(x + dx, y + dy);
      this.#rewire([...starts.keys()]);
    });
    this.graph.on("node:moved", ({ node }) => {
      this.edit("move", placesOf([...starts.keys()]));
      if (!this.selection.ids.includes(node.id)) this.selection.choose([node.id]);
    });
  }

  #holdDrawingWhileDragging() {
    this.graph.container.addEventListener("pointerdown", () => {
      this.#held = true;
      // X6 swallows the click that would move the focus, and shortcuts act only while it is here.
      this.graph.container.focus({ preventScroll: true });
    });
    const release = () => setTimeout(() => {
      this.#held = false;
      this.show(this.#waiting);
    });
    addEventListener("pointerup", release);
    addEventListener("pointercancel", release);
  }

  #takeDrops() {
    const dnd = new X6.Dnd({
      target: this.graph,
      dndContainer: document.querySelector(".palette"),
      // The dropped card stands in for the node until that is saved.
      getDropNode: (node) => this.graph.createNode(nodeOptions({ ...node.getData(), isPending: true })),
      validateNode: (node) => {
        const snapped = (value) => Math.round(value / this.graph.getGridSize()) * this.graph.getGridSize();
        const { x, y } = node.position();
        this.edit("add-node", { kind: node.getData().adds, x: snapped(x), y: snapped(y) });
        return true;
      },
    });
    for (const button of document.querySelectorAll(".palette button")) {
      const { kind, title } = button.dataset;
      button.addEventListener("mousedown", (press) => {
        const drag = (move) => {
          if (Math.hypot(move.clientX - press.clientX, move.clientY - press.clientY) < 5) return;
          removeEventListener("mousemove", drag);
          const card = { kind: kind === "block" ? "end" : kind, adds: kind, name: title };
          dnd.start(this.graph.createNode(nodeOptions(card)), move);
        };
        addEventListener("mousemove", drag);
        addEventListener("mouseup", () => removeEventListener("mousemove", drag), { once: true });
      });
    }
  }
}

function placesOf(nodes) {
  const listed = (read) => nodes.map(read).join(" ");
  return { row: listed((n) => n.id), x: listed((n) => n.position().x), y: listed((n) => n.position().y) };
}
