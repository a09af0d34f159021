// The map of a tree's zones, or its staircase.
//
// It takes the scene of `map.py`:
//   width, height, axes, overlay   the SVG's size, and markup for under and over the zones
//   plot       the plot's left, top, width and height in the SVG, and the [low, high] of x and y there
//   paths      SVG path data, to which the rest refers by number
//   outlines   by node, the path around the places from which it can be reached
//   sizes      per size: zones, each [path, fill, answer, nodes], the commonest leaf first; `over`, the
//              markup of labels or steps; and a note on how to read it
//
// Events: "point" {nodes, answer, event} (nodes is [] on leaving); "choose" {node}.
// `layer` is an SVG group on top of everything, which `show` leaves alone.

import { addSvg, announce, setAttributes } from "./dom.js";

export class MapView extends EventTarget {
  constructor(container) {
    super();
    this.svg = addSvg(container, "svg", { class: "map", role: "img" });
    [this.zones, this.drawing] = ["zones", "drawing"].map((name) => addSvg(this.svg, "g", { class: name }));
    this.veil = addSvg(this.svg, "path", { class: "veil", "fill-rule": "evenodd" });
    this.outline = addSvg(this.svg, "path", { class: "outline" });
    this.layer = addSvg(this.svg, "g");
    this.svg.addEventListener("pointermove", (event) => this.#point(event));
    this.svg.addEventListener("pointerleave", (event) => this.#point(event));
    this.svg.addEventListener("click", (event) => {
      const zone = this.#zoneOf(event);
      if (zone) announce(this, "choose", { node: zone[3][0] });
    });
  }

  show(scene, size = 0) {
    this.scene = scene;
    this.size = scene.sizes[size];
    const label = `${scene.name}. ${this.size.note}`;
    setAttributes(this.svg, { viewBox: `0 0 ${scene.width} ${scene.height}`, "aria-label": label });
    this.zones.replaceChildren();
    this.size.zones.forEach(([path, fill], zone) => {
      addSvg(this.zones, "path", { d: scene.paths[path], fill, "data-zone": zone });
    });
    this.drawing.innerHTML = scene.axes + scene.overlay + this.size.over;
    this.outlineNode(null);
  }

  // Outlines a node's region and veils the rest. null clears it.
  outlineNode(node) {
    const { left, top, width, height } = this.scene.plot;
    const path = node === null ? null : this.scene.paths[this.scene.outlines[node]];
    this.outline.setAttribute("d", path ?? "");
    this.veil.setAttribute("d", path === null ? "" : `M${left} ${top}h${width}v${height}h${-width}Z${path}`);
  }

  #zoneOf(event) {
    return this.size.zones[event.target.dataset.zone];
  }

  #point(event) {
    const [path, , answer, nodes = []] = this.#zoneOf(event) ?? [];
    announce(this, "point", { nodes, answer, event });
    if (nodes.length) this.outline.setAttribute("d", this.scene.paths[path]);
  }
}
