// The panel's part on edges: where each of a node's usual ways leads, and the order of them all.

import { byId } from "./page.js";

const copyOf = (template) => template.content.firstElementChild.cloneNode(true);

// Builds a list anew only when it has changed, so that the focus stays where it is.
function fill(list, items, build) {
  const look = JSON.stringify(items);
  if (list.dataset.look !== look) list.replaceChildren(...items.map(build));
  list.dataset.look = look;
}

function showWays(ways, edges) {
  fill(byId("ways"), ways.map(({ when, label }) => ({ when, label })), ({ when, label }) => {
    const row = copyOf(byId("way"));
    const [words, select] = row.children;
    words.textContent = label;
    words.htmlFor = select.id = `way-${encodeURIComponent(when)}`;
    select.dataset.when = when;
    select.options[0].textContent = { unsure: "As when it failed", rejected: "The run is blocked" }[when] ?? "Nowhere yet";
    return row;
  });
  byId("ways").querySelectorAll("select").forEach((select, index) => {
    select.value = edges.find(({ id }) => id === ways[index].edge)?.target ?? "";
  });
}

function showOrder(edges, names, key) {
  const section = byId("order");
  const { index, step } = section.contains(document.activeElement) ? document.activeElement.dataset : {};
  fill(section.querySelector("ol"), edges, ({ id, when, target }, place) => {
    const item = copyOf(section.querySelector("template"));
    const [open, ...moves] = item.children;
    item.ariaCurrent = id === key;
    open.dataset.open = id;
    open.querySelector("code").textContent = when === "true" ? "otherwise" : when;
    open.querySelector("span").textContent = `→ ${names.get(target)}`;
    for (const move of moves) {
      const to = place + Number(move.dataset.step);
      Object.assign(move.dataset, { edge: id, index: to });
      move.ariaDisabled = to < 0 || to === edges.length;
    }
    return item;
  });
  if (step) section.querySelectorAll(`[data-step="${step}"]`)[index]?.focus();
}

// `key` is the node's, or that of one of its edges.
export function showEdges({ drawing, ways }, key) {
  const source = drawing.edges.find(({ id }) => id === key)?.source ?? key;
  if (!byId("order") || !ways[source]) return;
  const edges = drawing.edges.filter((edge) => edge.source === source);
  if (byId("ways")) showWays(ways[source], edges);
  if (byId("lead")) byId("lead").value = edges.find(({ id }) => id === key).target;
  // The usual ways never overlap in a way that their order could change.
  const areUsual = edges.every(({ id }) => ways[source].some((way) => way.edge === id));
  byId("order").hidden = byId("ways") ? areUsual : edges.length < 2;
  showOrder(edges, new Map(drawing.nodes.map(({ id, name }) => [id, name])), key);
}
