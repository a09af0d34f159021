// The plane's points: adding, dragging and erasing them, by pointer or by keys.
//
// Events: "change" {points, gesture}; "refuse" {reason}.

import { addSvg, announce, setAttributes } from "../web/dom.js";
import { clamp, followDrag, toPixels, toUnits } from "./scale.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const STEPS_ACROSS = 50;
const CROWDED = 80;
const POINT = '<circle class="reach" r="11"/><circle class="ring"/><circle class="dot"/>';

export class Points extends EventTarget {
  tool = "blue";

  constructor(map, most, labels) {
    super();
    Object.assign(this, { map, most, labels, layer: addSvg(map.layer, "g", { class: "points" }) });
    map.svg.setAttribute("role", "group");
    map.svg.addEventListener("pointerdown", (event) => this.#press(event));
    map.svg.addEventListener("click", (event) => this.#click(event));
    this.layer.addEventListener("keydown", (event) => this.#key(event));
    this.layer.addEventListener("contextmenu", (event) => {
      event.preventDefault();
      this.#erase(this.#indexOf(event));
    });
    // A finger on a point drags it. Anywhere else, it scrolls the page.
    this.layer.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
  }

  show(points, preset) {
    const plot = JSON.stringify(this.map.scene.plot);
    if (points === this.points && plot === this.plot) return;
    Object.assign(this, { points, preset, plot });
    const { layer, labels } = this;
    while (layer.children.length > points.length) layer.lastChild.remove();
    while (layer.children.length < points.length) {
      const at = layer.children.length;
      addSvg(layer, "g", { role: "button", tabindex: at ? -1 : 0, "data-point": at }, POINT);
    }
    layer.classList.toggle("crowded", points.length > CROWDED);
    points.forEach(([x, y, index], at) => {
      const colour = preset.coloured ? ["blue", "red"][index] : "plain";
      setAttributes(layer.children[at], {
        transform: `translate(${toPixels(this.map, x, y)})`,
        "data-colour": colour,
        "aria-label": `${labels[colour] ?? ""} (${x}, ${y}). ${labels.point_keys}`,
      });
    });
  }

  // Gives the class `name` to these points only.
  mark(name, indices) {
    const marked = new Set(indices);
    [...this.layer.children].forEach((point, at) => point.classList.toggle(name, marked.has(at)));
  }

  #indexOf(event) {
    return Number(event.target.closest("[data-point]")?.dataset.point ?? -1);
  }

  #rounded({ x, y }, index) {
    const on = ({ low, high, decimals }, value) => Number(clamp(value, low, high).toFixed(decimals));
    return [on(this.preset.x, x), on(this.preset.y, y), index];
  }

  #press(event) {
    const at = this.#indexOf(event);
    this.pressedOnZone = event.target.dataset.zone !== undefined;
    if (at < 0 || event.button) return;
    if (this.tool === "erase") this.#erase(at);
    else followDrag(this.map, event, (place) => this.#move(at, place));
  }

  #click(event) {
    if (!this.pressedOnZone || ["erase", "inspect"].includes(this.tool)) return;
    const isRed = this.preset.coloured && (this.tool === "red") !== event.shiftKey;
    this.#add(this.#rounded(toUnits(this.map, event), Number(isRed)));
  }

  #key(event) {
    const at = this.#indexOf(event);
    const [x, y, index] = this.points[at];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const focus = (other) => this.layer.children[other % this.points.length].focus();
    if (event.key in ARROWS) {
      const [right, up] = ARROWS[event.key];
      const step = ({ low, high }) => (high - low) / STEPS_ACROSS;
      this.#move(at, { x: x + right * step(this.preset.x), y: y + up * step(this.preset.y) });
    } else if (["Delete", "Backspace"].includes(event.key)) {
      this.#erase(at);
      focus(at);
    } else if (event.key === "Enter") {
      this.#add([x, y, index]);
      focus(this.points.length - 1);
    } else if (event.key.toLowerCase() === "n") focus(at + (event.shiftKey ? this.points.length - 1 : 1));
    else return;
    event.preventDefault();
  }

  #add(point) {
    if (this.points.length >= this.most) announce(this, "refuse", { reason: this.labels.full });
    else announce(this, "change", { points: [...this.points, point] });
  }

  #move(at, place) {
    const point = this.#rounded(place, this.points[at][2]);
    if (String(point) === String(this.points[at])) return;
    announce(this, "change", { points: this.points.with(at, point), gesture: "point" });
  }

  #erase(at) {
    if (this.points.length === 1) announce(this, "refuse", { reason: this.labels.last_point });
    else announce(this, "change", { points: this.points.toSpliced(at, 1) });
  }
}
