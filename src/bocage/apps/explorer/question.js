// Adjusting the chosen node's question: its threshold, its levels, and the side of its missing values.
//
// Event: "edit" {edit, dragged}.

import { addHtml, announce, byId } from "../web/dom.js";
import { enable, matches, onClick, pressOnly, refill } from "./widgets.js";

const MOST_LEVELS_LISTED = 300;

export class QuestionEditor extends EventTarget {
  // The box holds text that the tree has not been given.
  #isTyping = false;

  constructor(labels) {
    super();
    this.labels = labels;
    const [slider, box] = [byId("threshold-slider"), byId("threshold-typed")];
    const slide = () => this.#edit({ kind: "cut", threshold: slider.valueAsNumber }, "threshold");
    slider.addEventListener("input", slide);
    box.addEventListener("input", () => (this.#isTyping = true));
    box.addEventListener("blur", () => this.#submit());
    box.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.#submit();
      else if (event.key === "Escape") this.dropTyping();
      else if (event.key === "ArrowUp" || event.key === "ArrowDown") {
        event.preventDefault();
        this.#isTyping = false;
        slider.stepUp(event.key === "ArrowUp" ? 1 : -1);
        slide();
      }
    });
    for (const button of byId("missing-sides").children) {
      onClick(button, () => button.ariaPressed !== "true" && this.#edit({ kind: "missing", side: button.value }));
    }
    byId("level-filter").addEventListener("input", () => this.#showLevels());
  }

  #edit(edit, dragged) {
    announce(this, "edit", { edit: { ...edit, path: this.path }, dragged });
  }

  #submit() {
    const text = byId("threshold-typed").value.trim();
    if (!this.#isTyping || !text || text === this.question.threshold.text) return this.dropTyping();
    this.#isTyping = false;
    this.#edit({ kind: "cut", threshold: text });
  }

  // Puts the tree's own threshold back in the box. True if something else had been typed.
  dropTyping() {
    const wasTyping = this.#isTyping;
    this.#isTyping = false;
    if (wasTyping) byId("threshold-typed").value = this.question.threshold.text;
    return wasTyping;
  }

  // While acts are `waiting`, the slider is ahead of the engine and is left where the user has it.
  show(question, path, waiting) {
    const isSame = path === this.path && question?.threshold?.name === this.question?.threshold?.name;
    if (path !== this.path || question?.levels?.name !== this.question?.levels?.name) byId("level-filter").value = "";
    Object.assign(this, { question, path });
    this.#isTyping &&= isSame;
    const { threshold, levels, missing } = question ?? {};
    for (const [id, part] of Object.entries({ threshold, levels, missing })) byId(id).hidden = !part;
    if (threshold) this.#showThreshold(threshold, waiting && isSame);
    if (levels) this.#showLevels();
    if (!missing) return;
    pressOnly(byId("missing-sides"), missing.side);
    for (const button of byId("missing-sides").children) enable(button, missing.sides.includes(button.value));
    byId("missing-note").textContent = missing.note;
  }

  #showThreshold({ value, least, most, step, name, text, unit }, sliding) {
    byId("threshold-name").textContent = name;
    byId("threshold-unit").textContent = unit;
    if (!this.#isTyping) byId("threshold-typed").value = text;
    // A threshold between two stops asks what the lower one does, if they are whole steps of the column.
    const stop = value === null ? most : step === 1 ? Math.floor(value) : value;
    if (!sliding) Object.assign(byId("threshold-slider"), { min: least, max: most, step, value: stop });
    byId("threshold-slider").setAttribute("aria-valuetext", text);
  }

  #showLevels() {
    const { listed, note } = this.question.levels;
    const filter = byId("level-filter");
    const found = listed.filter(({ name }) => matches(name, filter));
    const focused = byId("level-sides").contains(document.activeElement) && document.activeElement.dataset.key;
    let isCutShort = false;
    for (const side of ["left", "right"]) {
      const own = (levels) => levels.filter(({ left }) => left === (side === "left"));
      isCutShort ||= own(found).length > MOST_LEVELS_LISTED;
      byId(`${side}-count`).textContent = own(listed).length;
      const shown = own(found).slice(0, MOST_LEVELS_LISTED);
      refill(byId(`${side}-levels`), (list) => shown.forEach((level) => this.#addLevel(list, level)), filter);
    }
    // The focus follows a level to its other side.
    if (focused) byId("level-sides").querySelector(`[data-key="${focused}"]`)?.focus();
    byId("level-note").textContent = isCutShort ? `${this.labels.more_levels} ${note}` : note;
  }

  #addLevel(list, { level, name, left, figure, rows }) {
    const { labels } = this;
    const item = addHtml(list, "li");
    const title = `${name}: ${left ? labels.move_right : labels.move_left}`;
    const move = addHtml(item, "button", { class: "level", "data-key": level, title });
    addHtml(move, "span", { class: "level-name" }, name);
    addHtml(move, "span", { class: "note" }, `${figure} · ${rows}`);
    const sides = (goesLeft) => ({ left: goesLeft ? [level] : [], right: goesLeft ? [] : [level] });
    onClick(move, () => this.#edit({ kind: "levels", ...sides(!left) }));
    const only = addHtml(item, "button", { class: "only", "data-key": `only ${level}`, title: labels.only_help }, labels.only);
    onClick(only, () => this.#edit({ kind: "levels", alone: true, ...sides(left) }));
  }
}
