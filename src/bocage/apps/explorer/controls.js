// The controls that say how to grow the tree.
//
// Event: "change" {changes, gesture}, where `changes` go into the state's controls.

import { announce, byId } from "../web/dom.js";

export class Controls extends EventTarget {
  constructor({ leafSizes, labels }) {
    super();
    Object.assign(this, { leafSizes, labels });
    const on = (id, type, changes) =>
      byId(id).addEventListener(type, ({ currentTarget: control }) =>
        announce(this, "change", { changes: changes(control), gesture: type === "input" ? id : null }),
      );
    const isLast = (slider) => slider.value === slider.max;
    on("depth", "input", (slider) => ({ max_depth: isLast(slider) ? null : slider.valueAsNumber }));
    on("min-leaf", "input", (slider) => ({ min_leaf: leafSizes[slider.value] }));
    on("prune", "input", (slider) => ({ prune: isLast(slider) ? null : this.leaves[slider.value] }));
    on("by-cv", "change", (box) => ({ prune: box.checked ? "cv" : null }));
    on("criterion", "change", (select) => ({ criterion: select.value }));
    on("resample", "click", () => ({ resample: this.controls.resample + 1 }));
    on("all-rows", "click", () => ({ resample: 0 }));
    on("forest", "click", () => ({ forest: !this.controls.forest, resample: 0 }));
  }

  // `criteria` are pairs of a label and a value.
  show(controls, criteria) {
    const { labels } = this;
    this.controls = controls;
    this.#slide("depth", controls.max_depth ?? byId("depth").max, controls.max_depth ?? labels.unlimited);
    this.#slide("min-leaf", this.leafSizes.indexOf(controls.min_leaf), controls.min_leaf);
    if (criteria !== this.criteria) byId("criterion").replaceChildren(...criteria.map((pair) => new Option(...pair)));
    this.criteria = criteria;
    byId("criterion").value = controls.criterion;
    Object.assign(byId("by-cv"), { checked: controls.prune === "cv", disabled: controls.forest });
    byId("resample").textContent = controls.forest ? labels.next_tree : labels.resample;
    byId("all-rows").disabled = controls.forest || !controls.resample;
    byId("forest").setAttribute("aria-pressed", controls.forest);
  }

  // The sizes are known only once the tree has been grown.
  showPruning({ leaves, chosen, text }, sliding) {
    const slider = byId("prune");
    if (!sliding) {
      this.leaves = leaves;
      Object.assign(slider, { max: Math.max(leaves.length - 1, 0), disabled: leaves.length < 2 });
    }
    this.#slide("prune", sliding ? slider.value : chosen, text);
  }

  #slide(id, value, text) {
    byId(id).value = value;
    byId(id).setAttribute("aria-valuetext", text);
    byId(`${id}-text`).value = text;
  }
}
