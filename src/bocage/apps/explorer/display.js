// Draws a view: the scores, the tree and the map.

import { addHtml, addSvg, byId, setAttributes } from "../web/dom.js";
import { link } from "../web/link.js";
import { MapView } from "../web/map.js";
import { TreeView } from "../web/tree.js";
import { showVoteAtPointer } from "./vote.js";

const MOST_EARLIER = 8;

export class Display {
  #chosen = { node: 0, path: "" };

  constructor() {
    const room = byId("tree-view");
    // Only on a plane, and a wide screen, is the tree given its height rather than taking it.
    const mostHeight = () => (getComputedStyle(room).flexBasis === "auto" ? 0.6 * innerHeight : room.clientHeight - 2);
    this.tree = new TreeView(room, { opensAny: true, mostHeight });
    this.map = new MapView(byId("map-view"));
    this.earlier = addSvg(this.map.layer, "g", { class: "earlier" });
    link(this.tree, this.map, () => this.#chosen.node || null);
    showVoteAtPointer(this.map);
    byId("zoom-in").addEventListener("click", () => this.tree.zoom(1.25));
    byId("zoom-out").addEventListener("click", () => this.tree.zoom(0.8));
    byId("zoom-fit").addEventListener("click", () => this.tree.zoom());
  }

  show(view, state) {
    const before = this.state;
    this.state = state;
    if (before && before.sample.preset !== state.sample.preset) this.tree.reset();
    this.#showEarlier(before, state, view.map.width);
    for (const tip of document.querySelectorAll(".tip")) tip.hidden = true;
    this.map.show(view.map);
    this.map.svg.classList.toggle("votes", Boolean(view.map.vote));
    byId("map-note").textContent = this.map.size.note;
    byId("caption").textContent = view.caption;
    this.#showTiles(view.tiles);
    this.#showTree(view.tree);
    this.tree.mark("edited", view.edited);
    this.#choose(view.panel, before?.sample === state.sample && before.edits !== state.edits);
  }

  // The tree scrolls to the node only when there is something new to see there.
  #choose({ shown: node, path }, isEdited) {
    const { tree } = this;
    if (isEdited) for (const child of tree.scene.nodes[node].children) tree.reveal(child);
    if (isEdited || path !== this.#chosen.path || tree.visible(node) !== node) tree.choose(node);
    else tree.mark("chosen", [node]);
    this.#chosen = { node, path };
    this.map.outlineNode(node || null);
  }

  #showTiles(tiles) {
    byId("tiles").replaceChildren();
    for (const { name, figure, unit, detail } of tiles) {
      const tile = addHtml(byId("tiles"), "div");
      addHtml(tile, "h2", { class: "name" }, name);
      addHtml(tile, "strong", {}, figure);
      addHtml(tile, "span", { class: "unit" }, ` ${unit}`);
      addHtml(tile, "span", { class: "note" }, detail);
    }
  }

  #showTree(scene) {
    byId("tree-title").textContent = scene.title;
    setAttributes(byId("key"), { width: scene.key.width, height: scene.key.height }).innerHTML = scene.key.markup;
    this.tree.show(scene);
    this.tree.mark("lit", []);
  }

  // From one resample to the next, the outlines of the zones stay under the new ones.
  #showEarlier(before, state, width) {
    const { earlier, map } = this;
    const rest = (one) => JSON.stringify({ ...one, chosen: "", controls: { ...one.controls, resample: 0 } });
    const step = before && rest(before) === rest(state) ? state.controls.resample - before.controls.resample : -1;
    if (step < 0 || state.controls.forest || map.scene.width !== width) earlier.replaceChildren();
    else if (step) addSvg(earlier, "path", { d: map.size.zones.map(([path]) => map.scene.paths[path]).join("") });
    if (earlier.children.length > MOST_EARLIER) earlier.firstChild.remove();
  }
}
