// Makes a TreeView and a MapView answer each other: pointing at a region lights its path, and pointing at a
// node outlines its region. A tip by the pointer gives the node's summary.
//
// `resting` returns the node to outline while nothing is pointed at, or null. `map` may be null.

import { addHtml } from "./dom.js";

export function link(tree, map, resting = () => null) {
  const tip = addHtml(document.body, "div", { class: "tip", "aria-hidden": true, hidden: "" });

  function tell(lines, event) {
    tip.hidden = !lines.length || event.type !== "pointermove" || event.pointerType === "touch";
    if (tip.hidden) return;
    tip.replaceChildren();
    for (const line of lines) addHtml(tip, "div", {}, line);
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    const fitsBelow = event.clientY + 24 + tip.offsetHeight < innerHeight;
    tip.style.left = `${Math.max(Math.min(event.clientX + 12, room), 8)}px`;
    tip.style.top = `${fitsBelow ? event.clientY + 20 : event.clientY - 12 - tip.offsetHeight}px`;
  }

  const summary = (node) => tree.scene.nodes[node].summary;

  tree.addEventListener("point", ({ detail: { node, event } }) => {
    tree.mark("lit", node && event.type === "pointermove" ? [node] : []);
    map?.outlineNode(node ?? resting());
    tell(node === null ? [] : [summary(node)], event);
  });
  map?.addEventListener("point", ({ detail: { nodes, answer, event } }) => {
    tree.mark("lit", nodes);
    map.outlineNode(nodes.length ? null : resting());
    tell(nodes.length > 1 ? [answer] : nodes.map(summary), event);
  });
}
