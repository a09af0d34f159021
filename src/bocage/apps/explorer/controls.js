// The controls that say how to grow the tree.
//
// Event: "change" {changes, gesture}, where `changes` go into the state's recipe.

import { announce } from "../web/dom.js";
import { byId } from "./panel.js";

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
    on("resample", "click", () => ({ resample: this.recipe.resample + 1 }));
    on("all-rows", "click", () => ({ resample: 0 }));
    on("forest", "click", () => ({ forest: !this.recipe.forest, resample: 0 }));
  }

  // `criteria` are pairs of a label and a value.
  show(recipe, criteria) {
    const { labels } = this;
    this.recipe = recipe;
    this.#slide("depth", recipe.max_depth ?? byId("depth").max, recipe.max_depth ?? labels.unlimited);
    this.#slide("min-leaf", this.leafSizes.indexOf(recipe.min_leaf), recipe.min_leaf);
    if (criteria !== this.criteria) byId("criterion").replaceChildren(...criteria.map((pair) => new Option(...pair)));
    this.criteria = criteria;
    byId("criterion").value = recipe.criterion;
    Object.assign(byId("by-cv"), { checked: recipe.prune === "cv", disabled: recipe.forest });
    byId("resample").textContent = recipe.forest ? labels.next_tree : labels.resample;
    byId("all-rows").disabled = recipe.forest || !recipe.resample;
    byId("forest").setAttribute("aria-pressed", recipe.forest);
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
