// The parts of the page that only a table has: its columns, the class and the costs, the axes and the downloads.

import { addHtml, byId } from "../web/dom.js";
import { typedNumber } from "../web/numbers.js";
import { closeMenu, matches, onClick, tell } from "./widgets.js";

export class TablePage {
  choosesOnMap = true;

  // `actions` are those of `main.js`.
  constructor(setup, actions) {
    Object.assign(this, { setup, actions, boxes: [...byId("features").querySelectorAll("input")] });
    this.#wireColumns();
    this.#wireAxes();
    if (byId("costs")) this.#wireCosts();
    byId("label")?.addEventListener("change", ({ target: { value } }) =>
      actions.change(() => ({ label: value === "" ? null : Number(value) })),
    );
    byId("holdout")?.addEventListener("change", ({ target: { checked } }) =>
      actions.regrow(({ sample }) => ({ sample: { ...sample, holdout: checked } })),
    );
    for (const button of byId("downloads").querySelectorAll("button")) onClick(button, () => this.#download(button));
  }

  // Ticks take effect together when the menu closes, since each fit may take seconds.
  #wireColumns() {
    const [menu, filter] = [byId("columns-menu"), byId("column-filter")];
    filter.addEventListener("input", () => {
      for (const box of this.boxes) box.parentElement.hidden = !matches(box.value, filter);
    });
    for (const [id, checked] of [["all-columns", true], ["no-columns", false]]) {
      onClick(byId(id), () => this.boxes.forEach((box) => box.parentElement.hidden || (box.checked = checked)));
    }
    onClick(byId("apply-columns"), () => closeMenu(menu));
    new MutationObserver(() => {
      const features = this.boxes.filter((box) => box.checked).map((box) => box.value);
      if (!menu.open) this.actions.regrow(({ sample }) => ({ sample: { ...sample, features } }));
    }).observe(menu, { attributeFilter: ["open"] });
  }

  #wireAxes() {
    for (const id of ["axis-x", "axis-y"]) {
      byId(id).addEventListener("change", () => {
        const [x, y] = [byId("axis-x").value, byId("axis-y").value];
        const axes = [...new Set(x === y ? this.axes.toReversed() : [x, y].filter(Boolean))];
        this.actions.change(() => ({ axes }));
      });
    }
  }

  #wireCosts() {
    const { actions } = this;
    onClick(byId("no-costs"), () => actions.change(() => ({ costs: null })));
    byId("costs").addEventListener("change", ({ target }) => {
      const [actual, answered] = target.dataset.cell.split(" ").map(Number);
      const cost = typedNumber(target.value.trim(), this.setup.marks);
      if (cost === null || cost < 0 || cost === Infinity) {
        tell(this.setup.labels[cost === null ? "unreadable_cost" : "bad_cost"]);
        return this.#showCosts(null);
      }
      target.defaultValue = target.value;
      actions.change((state) => {
        const costs = this.#costsOf(state);
        return { costs: costs.with(actual, costs[actual].with(answered, cost)) };
      });
    });
  }

  // Until the user sets any, an opened tree has its own costs, and every error of another tree costs 1.
  #costsOf({ costs, controls }) {
    const opened = this.setup.costs;
    const even = opened.map((line, actual) => line.map((_, answered) => Number(actual !== answered)));
    return costs ?? (controls.search === "opened" ? opened : even);
  }

  // The box that the user is typing in is left alone.
  #showCosts(typing = document.activeElement) {
    const costs = this.#costsOf(this.state);
    for (const box of byId("costs").querySelectorAll("input")) {
      if (box === typing && box.value !== box.defaultValue) continue;
      const [actual, answered] = box.dataset.cell.split(" ");
      const text = String(costs[actual][answered]).replace(".", this.setup.marks.decimal);
      if (box.value !== text) box.value = box.defaultValue = text;
    }
    byId("costs-menu").classList.toggle("is-set", this.state.costs !== null);
  }

  async #download(button) {
    const menu = byId("downloads");
    closeMenu(menu);
    menu.setAttribute("aria-busy", true);
    const blob = await this.actions.fetchFile(button.value);
    menu.removeAttribute("aria-busy");
    if (!blob) return;
    const href = URL.createObjectURL(blob);
    const anchor = addHtml(document.body, "a", { href, download: `${this.setup.stem}.${button.dataset.extension}` });
    anchor.click();
    anchor.remove();
    URL.revokeObjectURL(href);
  }

  showState(state) {
    const { features, holdout } = (this.state = state).sample;
    if (!byId("columns-menu").open) for (const box of this.boxes) box.checked = features.includes(box.value);
    byId("column-count").textContent = `${features.length}/${this.boxes.length}`;
    if (byId("holdout")) byId("holdout").checked = holdout;
    if (byId("label")) byId("label").value = state.label ?? "";
    if (byId("costs")) this.#showCosts();
  }

  showView({ lead, caution, axes }) {
    this.axes = axes;
    byId("lead").textContent = lead;
    Object.assign(byId("caution"), { textContent: caution, hidden: !caution });
    [byId("axis-x").value, byId("axis-y").value] = [axes[0], axes[1] ?? ""];
  }
}
