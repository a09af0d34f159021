// The controls that say how to grow the tree.
//
// Events: "change" {change, dragged}, where `change` gives what goes into the state's controls, given the
// present ones; "prune" {leaves, isAll}.

import { announce, byId } from "../web/dom.js";
import { enable, onClick, pressOnly } from "./widgets.js";

export class Controls extends EventTarget {
  // The slider that is being moved, if its fit waits until it is let go.
  #held = null;

  constructor({ leafSizes, labels }) {
    super();
    Object.assign(this, { leafSizes, labels });
    const set = (changes, dragged) => announce(this, "change", { change: () => changes, dragged });
    const update = (change) => announce(this, "change", { change });
    const depthOf = (slider) => (slider.value === slider.max ? null : slider.valueAsNumber);
    this.#onSlide("depth", depthOf, (max_depth) => set({ max_depth }, "depth"));
    this.#onSlide("min-leaf", (slider) => leafSizes[slider.value], (min_leaf) => set({ min_leaf }, "min-leaf"));
    byId("prune").addEventListener("input", ({ target }) =>
      announce(this, "prune", { leaves: this.leaves[target.value], isAll: target.value === target.max }),
    );
    byId("by-cv").addEventListener("change", ({ target }) => set({ prune: target.checked ? "cv" : null }));
    byId("pairs").addEventListener("change", ({ target }) => set({ pairs: target.checked }));
    byId("criterion").addEventListener("change", ({ target }) => set({ criterion: target.value }));
    onClick(byId("resample"), () => update(({ resample }) => ({ resample: resample + 1 })));
    onClick(byId("all-rows"), () => set({ resample: 0 }));
    onClick(byId("forest"), () => update(({ forest }) => ({ forest: !forest, resample: 0 })));
    for (const button of byId("search")?.children ?? []) {
      const asSaved = button.value === "opened" ? { prune: "cv", resample: 0 } : {};
      onClick(button, () => set({ search: button.value, forest: false, ...asSaved }));
    }
  }

  // A refined search takes seconds, so it is not started at every notch of a drag.
  #onSlide(id, read, set) {
    const waits = () => this.controls.search === "refined" && !this.controls.forest;
    byId(id).addEventListener("input", ({ target }) => {
      if (!waits()) return set(read(target));
      this.#held = id;
      this.#label(id, read(target) ?? this.labels.unlimited);
    });
    byId(id).addEventListener("change", ({ target }) => {
      this.#held = null;
      if (waits()) set(read(target));
    });
  }

  // `criteria` are pairs of a label and a value.
  show(controls, criteria) {
    const { labels } = this;
    const { forest, resample, search } = (this.controls = controls);
    this.#slide("depth", controls.max_depth ?? byId("depth").max, controls.max_depth ?? labels.unlimited);
    this.#slide("min-leaf", this.leafSizes.indexOf(controls.min_leaf), controls.min_leaf);
    if (criteria !== this.criteria) byId("criterion").replaceChildren(...criteria.map((pair) => new Option(...pair)));
    this.criteria = criteria;
    byId("criterion").value = controls.criterion;
    byId("by-cv").checked = controls.prune === "cv";
    byId("pairs").checked = controls.pairs;
    byId("resample").textContent = forest ? labels.next_tree : labels.resample;
    byId("forest").setAttribute("aria-pressed", forest);
    if (byId("search")) pressOnly(byId("search"), forest ? null : search);
    const grows = search !== "opened";
    document.body.classList.toggle("is-opened", !grows);
    for (const id of ["by-cv", "pairs"]) byId(id).disabled = forest;
    enable(byId("all-rows"), !forest && resample > 0);
  }

  // The sizes are known only once the tree has been grown.
  showPruning({ leaves, chosen, text }, sliding) {
    const slider = byId("prune");
    if (!sliding) {
      this.leaves = leaves;
      Object.assign(slider, { max: Math.max(leaves.length - 1, 0), disabled: leaves.length < 2, value: chosen });
    }
    this.#label("prune", text);
  }

  #slide(id, value, text) {
    if (id === this.#held) return;
    byId(id).value = value;
    this.#label(id, text);
  }

  #label(id, text) {
    byId(id).setAttribute("aria-valuetext", text);
    byId(`${id}-text`).value = text;
  }
}
