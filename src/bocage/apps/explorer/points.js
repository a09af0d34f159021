// The plane's points: adding, dragging and erasing them, by pointer or by keys.
//
// A finger drags only the point that it has tapped first, so that a swipe over the plane scrolls the page.
//
// Events: "change" {change, dragged}, where `change` turns one list of points into the next; "inspect" {at};
// "refuse" {reason}.

import { addSvg, announce, setAttributes } from "../web/dom.js";
import { clamp, followDrag, isWithin, toPixels, toUnits } from "./scale.js";

const POINT_ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const STEPS_ACROSS = 50;
const CROWDED = 80;
const POINT = '<circle class="reach" r="11"/><circle class="ring"/><circle class="dot"/>';

export class Points extends EventTarget {
  tool = "blue";
  #held = -1;
  #pressed = {};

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
    const holdPage = (event) => this.#indexOf(event) === this.#held && event.preventDefault();
    this.layer.addEventListener("touchstart", holdPage, { passive: false });
  }

  // While the map is still another example's, the points take their own example's limits.
  show(points, preset, isDrawn) {
    const limits = { x: [preset.x.low, preset.x.high], y: [preset.y.low, preset.y.high] };
    const plot = { ...this.map.scene.plot, ...(isDrawn ? {} : limits) };
    if (points === this.points && JSON.stringify(plot) === JSON.stringify(this.plot)) return;
    if (preset !== this.preset) this.#hold(-1);
    Object.assign(this, { points, preset, plot });
    const { layer, labels } = this;
    const hadFocus = layer.contains(document.activeElement);
    while (layer.children.length > points.length) layer.lastChild.remove();
    while (layer.children.length < points.length) {
      addSvg(layer, "g", { role: "button", tabindex: -1, "data-point": layer.children.length }, POINT);
    }
    if (hadFocus && !layer.contains(document.activeElement)) this.#focus(points.length - 1);
    if (!layer.querySelector('[tabindex="0"]')) layer.firstChild.setAttribute("tabindex", 0);
    layer.classList.toggle("crowded", points.length > CROWDED);
    points.forEach(([x, y, index], at) => {
      const colour = preset.coloured ? ["blue", "red"][index] : "plain";
      setAttributes(layer.children[at], {
        transform: `translate(${toPixels(plot, x, y)})`,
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

  #hold(at) {
    this.#held = at;
    this.mark("held", [at]);
  }

  #focus(at) {
    const all = [...this.layer.children];
    all.forEach((point, other) => point.setAttribute("tabindex", other === at % all.length ? 0 : -1));
    all[at % all.length].focus();
  }

  #rounded({ x, y }, index) {
    const on = ({ low, high, decimals }, value) => Number(clamp(value, low, high).toFixed(decimals));
    return [on(this.preset.x, x), on(this.preset.y, y), index];
  }

  #press(event) {
    const [at, isTouch] = [this.#indexOf(event), event.pointerType === "touch"];
    this.#pressed = { at, isTouch, isOnCut: Boolean(event.target.closest(isTouch ? ".grip" : ".grip, .cut")) };
    if (at < 0 || event.button || this.tool === "erase" || (isTouch && at !== this.#held)) return;
    followDrag(this.map.svg, event, (moved) => this.#move(at, toUnits(this.map.svg, this.plot, moved)));
  }

  #click(event) {
    const { at, isTouch, isOnCut } = this.#pressed;
    if (!this.plot || isOnCut) return;
    const isPlacing = this.tool !== "erase" && this.tool !== "inspect";
    this.#hold(isTouch && isPlacing ? at : -1);
    const place = toUnits(this.map.svg, this.plot, event);
    if (at >= 0 && !isPlacing) this.#useTool(at, event);
    else if (at < 0 && isPlacing && isWithin(this.plot, place)) this.#add(place, event);
  }

  #useTool(at, event) {
    if (this.tool === "erase") return this.#erase(at);
    if (this.tool === "inspect") return announce(this, "inspect", { at });
    const [x, y] = this.points[at];
    const aside = (x + this.#step("x") > this.preset.x.high ? -1 : 1) * this.#step("x");
    this.#add({ x: x + aside, y }, event);
    this.#focus(this.points.length - 1);
  }

  #step(axis) {
    return (this.preset[axis].high - this.preset[axis].low) / STEPS_ACROSS;
  }

  #key(event) {
    const at = this.#indexOf(event);
    const [x, y] = this.points[at];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in POINT_ARROWS) {
      const [right, up] = POINT_ARROWS[event.key].map((way) => way * (event.shiftKey ? 5 : 1));
      this.#move(at, { x: x + right * this.#step("x"), y: y + up * this.#step("y") });
    } else if (["Delete", "Backspace"].includes(event.key)) this.#erase(at);
    else if (["Enter", " "].includes(event.key)) this.#useTool(at, event);
    else if (event.key.toLowerCase() === "n") this.#focus(at + (event.shiftKey ? this.points.length - 1 : 1));
    else return;
    event.preventDefault();
  }

  #add(place, { shiftKey }) {
    if (this.points.length >= this.most) return announce(this, "refuse", { reason: this.labels.full });
    const point = this.#rounded(place, Number(this.preset.coloured && (this.tool === "red") !== shiftKey));
    announce(this, "change", { change: (points) => [...points, point] });
  }

  #move(at, place) {
    const point = this.#rounded(place, this.points[at][2]);
    if (String(point) === String(this.points[at])) return;
    announce(this, "change", { change: (points) => points.toSpliced(at, 1, point), dragged: `point ${at}` });
  }

  #erase(at) {
    if (this.points.length === 1) return announce(this, "refuse", { reason: this.labels.last_point });
    this.#hold(-1);
    announce(this, "change", { change: (points) => points.toSpliced(at, 1) });
  }
}
