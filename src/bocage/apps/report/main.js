// Wires the report's parts together.

import { addHtml, byId } from "../web/dom.js";
import { link } from "../web/link.js";
import { MapView } from "../web/map.js";
import { TreeView } from "../web/tree.js";
import { enableTables } from "./tables.js";
import { trace } from "./whatif.js";

const scenes = JSON.parse(byId("scenes").textContent);
const tree = new TreeView(byId("tree-view"));
const map = scenes.maps.length ? new MapView(byId("map-view")) : null;
const slider = byId("size-slider");
const tabs = [...(byId("map-tabs")?.children ?? [])];
const state = { size: scenes.tree.chosen, map: 0, chosen: 0 };
const resting = () => state.chosen || null;

function showMap() {
  if (!map) return;
  map.show(scenes.maps[state.map], state.size);
  map.outlineNode(resting());
  byId("map-note").textContent = map.size.note;
  tabs.forEach((tab, at) => tab.setAttribute("aria-pressed", at === state.map));
}

function showSize(size) {
  const isModel = size === scenes.tree.chosen;
  state.size = slider.value = size;
  tree.show(scenes.tree, size, isModel && !scenes.whole ? null : Infinity);
  byId("size-caption").textContent = scenes.sizes[size];
  slider.setAttribute("aria-valuetext", scenes.sizes[size]);
  byId("size-reset").hidden = isModel;
  showMap();
  choose(tree.visible(state.chosen));
}

function choose(node) {
  state.chosen = node;
  byId("node-panel").replaceChildren(byId(`node-${node}`).content.cloneNode(true));
  byId("node-panel").classList.toggle("is-final", scenes.tree.sizes[state.size][node] === 1);
  tree.mark("chosen", [node]);
  map?.outlineNode(resting());
}

function revealAndChoose(node) {
  tree.reveal(node);
  choose(node);
}

function goTo(node) {
  if (state.size !== scenes.tree.chosen) showSize(scenes.tree.chosen);
  revealAndChoose(node);
}

function followCase(onTree) {
  const { answer, reason, conditions, shown, isDeeper } = trace([...byId("what-if").elements], scenes.routes);
  byId("what-if-answer").textContent = answer ?? "–";
  byId("what-if-reason").textContent = reason;
  byId("what-if-rule").replaceChildren();
  for (const condition of conditions) addHtml(byId("what-if-rule"), "li", {}, condition);
  byId("what-if-deeper").textContent = isDeeper ? scenes.routes.deeper : "";
  if (!onTree) return;
  tree.mark("traced", shown === undefined ? [] : [shown]);
  if (shown !== undefined) goTo(shown);
}

link(tree, map, resting);
tree.addEventListener("choose", ({ detail }) => {
  tree.mark("traced", []);
  choose(detail.node);
});
map?.addEventListener("choose", ({ detail }) => revealAndChoose(detail.node));
slider.addEventListener("input", () => showSize(slider.valueAsNumber));
byId("size-reset").addEventListener("click", () => {
  showSize(scenes.tree.chosen);
  slider.focus();
});
for (const [id, factor] of [["zoom-in", 1.25], ["zoom-out", 0.8], ["zoom-fit", null]]) {
  byId(id).addEventListener("click", () => tree.zoom(factor));
}
tabs.forEach((tab, at) =>
  tab.addEventListener("click", () => {
    state.map = at;
    showMap();
  }),
);
for (const anchor of document.querySelectorAll("a[data-node]")) {
  anchor.addEventListener("click", (event) => {
    event.preventDefault();
    goTo(Number(anchor.dataset.node));
    tree.focus(state.chosen);
    byId("tree-card").scrollIntoView();
  });
}
enableTables(document);
showSize(state.size);
if (scenes.routes) {
  byId("what-if").addEventListener("input", () => followCase(true));
  byId("what-if").addEventListener("submit", (event) => event.preventDefault());
  followCase(false);
}
