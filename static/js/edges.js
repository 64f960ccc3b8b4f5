// The panel's edge controls: the target of each edge preset, and the order of a node's edges.

import { byId } from "./page.js";

const cloneTemplate = (template) => template.content.firstElementChild.cloneNode(true);

// Rebuilds a list only if its items changed, so that the focus is not lost.
function renderList(list, items, build) {
  const signature = JSON.stringify(items);
  if (list.dataset.look !== signature) list.replaceChildren(...items.map(build));
  list.dataset.look = signature;
}

function showPresets(presets, edges) {
  renderList(byId("edge-presets"), presets.map(({ edge, ...preset }) => preset), ({ when, label, fallback }) => {
    const row = cloneTemplate(byId("edge-preset"));
    const [labelElement, select] = row.children;
    labelElement.textContent = label;
    labelElement.htmlFor = select.id = `edge-preset-${encodeURIComponent(when)}`;
    select.dataset.when = when;
    select.options[0].textContent = fallback;
    return row;
  });
  byId("edge-presets").querySelectorAll("select").forEach((select, index) => {
    select.value = edges.find(({ id }) => id === presets[index].edge)?.target ?? "";
  });
}

function showOrder(edges, names, key) {
  const section = byId("order");
  const { index, step } = section.contains(document.activeElement) ? document.activeElement.dataset : {};
  renderList(section.querySelector("ol"), edges, ({ id, when, target, tone }, position) => {
    const item = cloneTemplate(section.querySelector("template"));
    const [open, ...moves] = item.children;
    item.ariaCurrent = id === key;
    open.dataset.open = id;
    open.querySelector("code").textContent = when === "true" ? "otherwise" : when;
    open.querySelector("span").textContent = `→ ${names.get(target)}`;
    open.querySelector(".is-never-taken").hidden = tone !== "never";
    for (const move of moves) {
      const to = position + Number(move.dataset.step);
      Object.assign(move.dataset, { edge: id, index: to });
      move.ariaDisabled = to < 0 || to === edges.length;
    }
    return item;
  });
  if (step) section.querySelectorAll(`[data-step="${step}"]`)[index]?.focus();
}

// Updates the edge controls. `key` identifies a node or one of its edges.
export function showEdges({ drawing, edge_presets: presets }, key) {
  const source = drawing.edges.find(({ id }) => id === key)?.source ?? key;
  if (!byId("order") || !presets[source]) return;
  const edges = drawing.edges.filter((edge) => edge.source === source);
  if (byId("edge-presets")) showPresets(presets[source], edges);
  if (byId("lead")) byId("lead").value = edges.find(({ id }) => id === key).target;
  // Presets put themselves in order, so the order is hidden if there are only presets and each can be taken.
  const areAllPresets = edges.every(({ id, tone }) => tone !== "never" && presets[source].some((preset) => preset.edge === id));
  byId("order").hidden = byId("edge-presets") ? areAllPresets : edges.length < 2;
  showOrder(edges, new Map(drawing.nodes.map(({ id, name }) => [id, name])), key);
}
