// The chosen node's threshold, as a line on the map. A mouse drags it anywhere, and a finger by its grip.
//
// Event: "move" {value}.

import { addSvg, announce, setAttributes } from "../web/dom.js";
import { clamp, followDrag, toPixels, toUnits } from "./scale.js";

const GRIP = '<circle class="reach" r="17"/><rect x="-13" y="-8" width="26" height="16" rx="8"/><path d="M-3-4L-8 0-3 4ZM3-4L8 0 3 4Z"/>';

export class Cut extends EventTarget {
  constructor(map) {
    super();
    this.map = map;
    this.line = addSvg(map.layer, "g", { class: "cut" }, '<path class="reach"/><path/>');
    this.grip = addSvg(map.layer, "g", { class: "grip", "aria-hidden": true }, GRIP);
    map.layer.prepend(this.line);
    this.grip.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
    this.grip.addEventListener("pointerdown", (event) => this.#drag(event));
    this.line.addEventListener("pointerdown", (event) => event.pointerType !== "touch" && this.#drag(event));
  }

  #drag(pressed) {
    if (pressed.button) return;
    const { cut, least, most, step } = this.threshold;
    const { svg, scene } = this.map;
    followDrag(svg, pressed, (event) => {
      const steps = Math.round(toUnits(svg, scene.plot, event)[cut.axis] / step);
      announce(this, "move", { value: clamp(Number((steps * step).toPrecision(15)), least, most) });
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
      axis === "x" ? toPixels(plot, threshold.value, end) : toPixels(plot, end, threshold.value),
    );
    for (const path of this.line.children) path.setAttribute("d", `M${from}L${to}`);
    this.line.dataset.axis = axis;
    setAttributes(this.grip, { transform: `translate(${to}) rotate(${axis === "x" ? 0 : 90})`, "data-axis": axis });
  }
}
