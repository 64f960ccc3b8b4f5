// The canvas as an editor: dropping, moving and wiring nodes. It reports edits, and makes none.

import { GRID, draw, edgeOptions, fit, newGraph, nodeOptions, single, whenOf } from "./graph.js";

// The palette lies over the left of the canvas.
const PADDING = { left: 220, top: 40, right: 40, bottom: 40 };
const snapped = (value) => Math.round(value / GRID) * GRID;

export class Editor {
  #held = false;
  #waiting = null;
  #selected = null;

  // `edit(action, values)` saves an edit; `select(key)` opens a row's panel, or the loop's.
  constructor({ edit, select }) {
    this.edit = edit;
    this.graph = newGraph({
      connecting: {
        allowBlank: false,
        allowLoop: false,
        allowEdge: false,
        allowPort: false,
        highlight: true,
        createEdge: ({ sourceMagnet }) =>
          new X6.Shape.Edge(edgeOptions(whenOf(sourceMagnet.getAttribute("port")))),
      },
      highlighting: { default: { name: "className", args: { className: "is-target" } }, nodeAvailable: null },
      interacting: { edgeMovable: false },
    });
    const open = ({ cell }) => select(cell.getData().kind === "end" ? null : cell.id);
    this.graph.on("cell:click", open);
    this.graph.on("blank:click", () => select(null));
    this.graph.on("node:moved", ({ node }) => {
      edit("move", { row: node.id, ...node.position() });
      open({ cell: node });
    });
    this.graph.on("edge:connected", ({ edge }) => {
      const ends = { source: edge.getSourceCellId(), target: edge.getTargetCellId() };
      edit("connect", { ...ends, when: edge.getData().when });
    });
    this.#holdDrawingWhileDragging();
    this.#takeDrops();
  }

  show(drawing) {
    this.#waiting = drawing;
    if (this.#held || !drawing) return;
    this.#waiting = null;
    draw(this.graph, drawing, true);
    this.mark(this.#selected);
  }

  mark(key) {
    this.#selected = key;
    single(this.graph, "is-selected", key);
  }

  fit() {
    const isNarrow = this.graph.container.clientWidth < 600;
    if (this.graph.getNodes().length > 1) return fit(this.graph, isNarrow ? { ...PADDING, left: 20, top: 90 } : PADDING);
    // An empty loop: leave room above its end for the first nodes.
    this.graph.zoomTo(1);
    const { x, y } = this.graph.getNodes()[0].getBBox().getCenter();
    this.graph.centerPoint(x - 60, y - 160);
  }

  #holdDrawingWhileDragging() {
    this.graph.container.addEventListener("pointerdown", () => {
      this.#held = true;
      // X6 swallows the click that would move the focus, and Delete acts only while it is here.
      this.graph.container.focus({ preventScroll: true });
    });
    const release = () => setTimeout(() => {
      this.#held = false;
      this.show(this.#waiting);
    });
    addEventListener("pointerup", release);
    addEventListener("pointercancel", release);
  }

  // An edit made since is not in the drawing that waits, and a newer drawing will follow it.
  forgetWaiting() {
    this.#waiting = null;
  }

  #takeDrops() {
    const dnd = new X6.Dnd({
      target: this.graph,
      dndContainer: document.querySelector(".palette"),
      validateNode: (node) => {
        const { x, y } = node.position();
        this.edit("add-node", { kind: node.getData().kind, x: snapped(x), y: snapped(y) });
        return false;
      },
    });
    for (const button of document.querySelectorAll(".palette button")) {
      const { kind } = button.dataset;
      button.addEventListener("mousedown", (press) => {
        const drag = (move) => {
          if (Math.hypot(move.clientX - press.clientX, move.clientY - press.clientY) < 5) return;
          removeEventListener("mousemove", drag);
          dnd.start(this.graph.createNode(nodeOptions({ kind, name: button.dataset.title })), move);
        };
        addEventListener("mousemove", drag);
        addEventListener("mouseup", () => removeEventListener("mousemove", drag), { once: true });
      });
      button.addEventListener("click", () => this.edit("add-node", { kind }).then(() => this.fit()));
    }
  }
}
