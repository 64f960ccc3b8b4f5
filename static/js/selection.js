// What is selected on the canvas, by click, by a dragged box, or from the keyboard.

import { elementOf, markOnly } from "./graph.js";
import { byId } from "./page.js";

export class Selection {
  ids = [];

  // `onChange` is given the ids, whenever a person changes them.
  constructor(graph, onChange) {
    this.graph = graph;
    this.onChange = onChange;
    graph.on("cell:click", ({ cell, e }) => {
      if (cell.getData().isPending) return;
      if (cell.isNode() && (e.shiftKey || e.ctrlKey || e.metaKey)) this.toggle(cell.id);
      else this.choose([cell.id]);
    });
    graph.on("blank:click", ({ e }) => e.shiftKey || this.choose([]));
    this.#takeBoxes();
  }

  get focused() {
    return document.activeElement.closest(".x6-node")?.dataset.cellId;
  }

  // What a command acts on. The node with the keyboard's focus counts, even unselected.
  get targets() {
    return this.focused && !this.ids.includes(this.focused) ? [this.focused] : this.ids;
  }

  get nodes() {
    return this.targets.map((id) => this.graph.getCellById(id)).filter((cell) => cell?.isNode());
  }

  choose(ids) {
    this.show(ids);
    return this.onChange(ids);
  }

  toggle(id) {
    const others = this.ids.filter((other) => other !== id && this.graph.getCellById(other)?.isNode());
    this.choose(this.ids.includes(id) ? others : [...others, id]);
  }

  show(ids = this.ids) {
    this.ids = ids;
    markOnly(this.graph, "is-selected", ids);
    for (const { id } of this.graph.getNodes()) elementOf(this.graph, id).setAttribute("aria-pressed", ids.includes(id));
  }

  #takeBoxes() {
    const { container } = this.graph;
    const band = byId("band");
    container.addEventListener("pointerdown", (press) => {
      if (!press.shiftKey || press.target.closest(".x6-cell")) return;
      const frame = container.getBoundingClientRect();
      const done = new AbortController();
      const boxTo = ({ clientX, clientY }) => ({
        x: Math.min(press.clientX, clientX),
        y: Math.min(press.clientY, clientY),
        width: Math.abs(clientX - press.clientX),
        height: Math.abs(clientY - press.clientY),
      });
      const stretch = (event) => {
        const { x, y, width, height } = boxTo(event);
        band.style.translate = `${x - frame.x}px ${y - frame.y}px`;
        Object.assign(band.style, { width: `${width}px`, height: `${height}px` });
        band.hidden = false;
      };
      const finish = (event) => {
        done.abort();
        band.hidden = true;
        this.graph.enablePanning();
        const { x, y, width, height } = boxTo(event);
        const [from, to] = [this.graph.clientToLocal(x, y), this.graph.clientToLocal(x + width, y + height)];
        const caught = this.graph.getNodesInArea(from.x, from.y, to.x - from.x, to.y - from.y);
        this.choose(caught.map((node) => node.id));
      };
      this.graph.disablePanning();
      addEventListener("pointermove", stretch, done);
      addEventListener("pointerup", finish, done);
    });
  }
}
