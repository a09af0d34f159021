// Draws a view: the scores, the tree and the map.

import { addHtml, addSvg, byId, setAttributes } from "../web/dom.js";
import { link } from "../web/link.js";
import { MapView } from "../web/map.js";
import { TreeView } from "../web/tree.js";

const MOST_EARLIER = 8;

export class Display {
  constructor() {
    this.tree = new TreeView(byId("tree-view"));
    this.map = new MapView(byId("map-view"));
    this.earlier = addSvg(this.map.layer, "g", { class: "earlier" });
    link(this.tree, this.map, () => this.chosen || null);
    byId("zoom-in").addEventListener("click", () => this.tree.zoom(1.25));
    byId("zoom-out").addEventListener("click", () => this.tree.zoom(0.8));
  }

  // `keepsOutlines` leaves the outlines of the zones now on show under the new ones.
  show(view, keepsOutlines) {
    // The tree's room is cheapest to measure before anything changes, but at first only the rest gives it any.
    const isFirst = !this.map.scene;
    if (!isFirst) this.#showTree(view.tree);
    this.#keepOutlines(keepsOutlines);
    document.querySelector(".tip").hidden = true;
    this.map.show(view.map);
    byId("map-note").textContent = this.map.size.note;
    byId("caption").textContent = view.caption;
    byId("tiles").replaceChildren();
    for (const { name, figure, unit, detail } of view.tiles) {
      const tile = addHtml(byId("tiles"), "div");
      addHtml(tile, "h2", { class: "name" }, name);
      addHtml(tile, "strong", {}, figure);
      addHtml(tile, "span", { class: "unit" }, ` ${unit}`);
      addHtml(tile, "span", { class: "note" }, detail);
    }
    if (isFirst) this.#showTree(view.tree);
  }

  choose(node) {
    this.chosen = node;
    this.tree.choose(node);
    this.map.outlineNode(node || null);
  }

  #showTree(scene) {
    this.tree.show(scene);
    this.tree.mark("lit", []);
    byId("tree-title").textContent = scene.title;
    setAttributes(byId("key"), { width: scene.key.width, height: scene.key.height }).innerHTML = scene.key.markup;
  }

  #keepOutlines(keepsOutlines) {
    const { earlier, map } = this;
    if (!keepsOutlines) return earlier.replaceChildren();
    addSvg(earlier, "path", { d: map.size.zones.map(([path]) => map.scene.paths[path]).join("") });
    if (earlier.children.length > MOST_EARLIER) earlier.firstChild.remove();
  }
}
