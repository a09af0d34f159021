// The parts of the page that only the plane has: its examples, its tools and its points.

import { byId } from "../web/dom.js";
import { Points } from "./points.js";
import { onClick, pressOnly, tell } from "./widgets.js";

export class PlanePage {
  // `actions` are those of `main.js`.
  constructor({ presets, mostPoints, labels }, display, actions) {
    Object.assign(this, { presets, display, points: new Points(display.map, mostPoints, labels) });
    const { points } = this;
    for (const button of byId("presets").children) onClick(button, () => actions.visit(button.value));
    for (const button of byId("tools").children) onClick(button, () => this.#pick(button.value));
    byId("map-card").addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey }) => {
      const tool = byId("tools").querySelectorAll(":not([hidden])")[key - 1];
      if (tool && !ctrlKey && !metaKey && !altKey) this.#pick(tool.value);
    });
    points.addEventListener("refuse", ({ detail }) => tell(detail.reason));
    points.addEventListener("inspect", ({ detail }) => {
      if (this.#isDrawn(this.state)) actions.chooseNode(this.view.leaves[detail.at] ?? 0);
    });
    points.addEventListener("change", ({ detail: { change, dragged } }) =>
      actions.regrow(({ sample }) => ({ sample: { ...sample, points: change(sample.points) } }), dragged),
    );
  }

  get choosesOnMap() {
    return this.points.tool === "inspect";
  }

  #pick(tool) {
    this.points.tool = tool;
    pressOnly(byId("tools"), tool);
    byId("map-view").dataset.tool = tool;
  }

  #isDrawn({ sample }) {
    return this.drawn?.sample.preset === sample.preset;
  }

  // Points follow the pointer without waiting for the engine.
  showState(state) {
    const { sample } = (this.state = state);
    const preset = this.presets[sample.preset];
    const tools = [...byId("tools").children];
    for (const tool of tools) tool.hidden = (preset.coloured ? ["add"] : ["blue", "red"]).includes(tool.value);
    const offered = tools.filter((tool) => !tool.hidden).map((tool) => tool.value);
    this.#pick(offered.includes(this.points.tool) ? this.points.tool : offered[0]);
    pressOnly(byId("presets"), sample.preset);
    byId("lesson").textContent = preset.lesson;
    byId("pairs").parentElement.hidden = !preset.slanted;
    document.body.classList.toggle("in-colours", preset.coloured);
    document.body.classList.toggle("is-loading", !this.#isDrawn(state));
    if (!this.drawn) return;
    this.points.show(sample.points, preset, this.#isDrawn(state));
    const isCurrent = this.#isDrawn(state) && this.drawn.sample.points.length === sample.points.length;
    for (const name of ["wrong", "faded"]) this.points.mark(name, isCurrent ? this.view[name] : []);
  }

  showView(view, state) {
    Object.assign(this, { view, drawn: state });
    this.showState(this.state);
  }
}
