// The chosen node's threshold, as a line on the map with a grip to drag it by.
//
// Event: "move" {value}.

import { addSvg, announce, setAttributes } from "../web/dom.js";
import { clamp, followDrag, toPixels } from "./scale.js";

const GRIP = '<circle class="reach" r="17"/><rect x="-13" y="-8" width="26" height="16" rx="8"/><path d="M-3-4L-8 0-3 4ZM3-4L8 0 3 4Z"/>';

export class Cut extends EventTarget {
  constructor(map) {
    super();
    this.map = map;
    this.line = addSvg(map.layer, "path", { class: "cut" });
    this.grip = addSvg(map.layer, "g", { class: "grip", "aria-hidden": true }, GRIP);
    map.layer.prepend(this.line);
    this.grip.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
    this.grip.addEventListener("pointerdown", (event) => {
      const { cut, least, most, step } = this.threshold;
      followDrag(map, event, (place) => {
        const value = Number((Math.round(place[cut.axis] / step) * step).toPrecision(15));
        announce(this, "move", { value: clamp(value, least, most) });
      });
    });
  }

  show(threshold) {
    this.threshold = threshold;
    const { axis, ends } = threshold?.cut ?? {};
    const { plot } = this.map.scene;
    const isOnMap = axis && clamp(threshold.value, ...plot[axis]) === threshold.value;
    for (const element of [this.line, this.grip]) element.toggleAttribute("hidden", !isOnMap);
    if (!isOnMap) return;
    const [from, to] = (ends ?? plot.y).map((end) =>
      axis === "x" ? toPixels(this.map, threshold.value, end) : toPixels(this.map, end, threshold.value),
    );
    this.line.setAttribute("d", `M${from}L${to}`);
    setAttributes(this.grip, { transform: `translate(${to}) rotate(${axis === "x" ? 0 : 90})`, "data-axis": axis });
  }
}
