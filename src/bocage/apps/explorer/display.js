// Draws a view: the scores, the tree and the map.

import { addHtml, addSvg, byId, setAttributes } from "../web/dom.js";
import { link } from "../web/link.js";
import { MapView } from "../web/map.js";
import { TreeView } from "../web/tree.js";
import { clamp } from "./scale.js";

const MARGIN = 12;
const LARGEST = 1.3;
const MOST_EARLIER = 8;

export class Display {
  // The tree is folded rather than drawn below the `smallest` scale.
  constructor(smallest) {
    this.smallest = smallest;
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
    if (this.tree.visible(node) !== node) this.tree.reveal(node);
    this.tree.mark("chosen", [node]);
    this.map.outlineNode(node || null);
  }

  #showTree(scene) {
    const { tree, smallest } = this;
    const { clientWidth, clientHeight } = tree.container;
    const [width, height] = [clientWidth - MARGIN, clientHeight - MARGIN].map((room) => room / smallest);
    const fits = (node) => scene.nodes[node].floor + scene.nodes[node].cardHeight + scene.noteHeight < height;
    const order = scene.order.filter((node) => scene.nodes[node].children.every(fits));
    // Hidden meanwhile, its text is laid out once rather than at each scale that is tried.
    tree.svg.toggleAttribute("hidden", true);
    tree.show({ ...scene, order }, scene.chosen, Math.max(Math.floor(width / scene.slot), 2));
    tree.mark("lit", []);
    const fitting = Math.min((clientWidth - 2) / tree.width, (clientHeight - 2) / tree.height);
    tree.zoom(clamp(fitting, smallest, LARGEST) / tree.scale);
    tree.svg.toggleAttribute("hidden", false);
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
