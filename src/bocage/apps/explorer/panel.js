// The chosen node: its figures, and the ways to change it. On a narrow screen it is a sheet along the bottom.
//
// Events: "edit" {edit}, for whichever node is chosen by then; "choose" {path}.

import { addHtml, announce, byId } from "../web/dom.js";
import { addSwatch, enable, isEnabled, matches, onClick, refill } from "./widgets.js";

const FEW_RIVALS = 5;

export class Panel extends EventTarget {
  // `isCurrent()` is false while the panel is behind the user's acts.
  constructor(labels, isCurrent) {
    super();
    this.labels = labels;
    for (const button of byId("actions").children) {
      // What an earlier act will allow is not known yet, so the engine is left to judge.
      button.addEventListener("click", () => {
        if (isEnabled(button) || !isCurrent()) announce(this, "edit", { edit: { kind: button.value } });
      });
    }
    onClick(byId("node-up"), () => announce(this, "choose", { path: this.panel.path.slice(0, -1) }));
    onClick(byId("sheet"), (button) => this.raise(button.ariaExpanded !== "true"));
    byId("rival-filter").addEventListener("input", () => this.#showRivals());
  }

  raise(isRaised = true) {
    byId("sheet").setAttribute("aria-expanded", isRaised);
    document.body.classList.toggle("sheet-raised", isRaised);
  }

  show(panel, sources) {
    const isAnother = panel.path !== this.panel?.path;
    this.panel = panel;
    byId("node-title").textContent = panel.title;
    byId("node-colour").style.background = panel.colour;
    byId("answer").textContent = panel.answer;
    byId("remark").textContent = panel.remark;
    byId("curve").innerHTML = panel.curve;
    byId("no-holdout").hidden = sources.length > 1;
    enable(byId("node-up"), panel.path !== "");
    for (const button of byId("actions").children) enable(button, panel.actions.includes(button.value));
    this.#showConditions(panel.conditions);
    this.#showTable(byId("figures"), ["", ...sources], panel.figures);
    this.#showTable(byId("branches"), [panel.measure, ...sources], panel.branches);
    this.#showRivals();
    if (isAnother) byId("node-body").scrollTop = 0;
    if (isAnother || byId("rivals").contains(document.activeElement)) byId("rivals").scrollTop = 0;
  }

  #showConditions(conditions) {
    refill(byId("conditions"), (list) => {
      for (const [brief, whole] of conditions) {
        const item = addHtml(list, "li");
        const text = addHtml(item, "span", {}, brief);
        if (!whole) continue;
        const toggle = addHtml(item, "button", { class: "link", "data-key": brief }, this.labels.list_all);
        onClick(toggle, () => {
          const isWhole = text.textContent === whole;
          [text.textContent, toggle.textContent] = isWhole ? [brief, this.labels.list_all] : [whole, this.labels.list_few];
        });
      }
    }, byId("node-title"));
  }

  #showTable(table, heads, lines) {
    refill(table, () => {
      const head = addHtml(addHtml(table, "thead"), "tr");
      for (const text of heads) addHtml(head, "th", { scope: "col" }, text);
      const body = addHtml(table, "tbody");
      for (const { name, colour, followed, path, cells } of lines) {
        const line = addHtml(body, "tr", { class: followed ? "followed" : "" });
        const first = addHtml(line, "th", { scope: "row" });
        if (colour) addSwatch(first, colour);
        if (path === undefined) first.append(name);
        else {
          addHtml(first, "span", { class: "side" }, this.labels[path.endsWith("L") ? "left" : "right"]);
          const button = addHtml(first, "button", { class: "link", "data-key": path.at(-1) }, name);
          onClick(button, () => announce(this, "choose", { path }));
        }
        for (const [figure, note] of cells) {
          const cell = addHtml(line, "td");
          addHtml(cell, "span", { class: "note" }, note);
          addHtml(cell, "b", {}, figure);
        }
      }
    }, byId("node-title"));
    table.hidden = !lines.length;
  }

  #showRivals() {
    const { rivals } = this.panel;
    const filter = byId("rival-filter");
    filter.hidden = rivals.length <= FEW_RIVALS;
    const found = rivals.filter(({ text }) => filter.hidden || matches(text, filter));
    refill(byId("rivals"), (list) => {
      for (const { column, text, gain, bar, own, enabled } of found) {
        const states = { "aria-pressed": own, "aria-disabled": !enabled };
        const button = addHtml(list, "button", { ...states, title: text, "data-key": column });
        addHtml(button, "span", { class: "question" }, text);
        addHtml(addHtml(button, "span", { class: "track" }), "b").style.width = `${100 * bar}%`;
        addHtml(button, "span", { class: "gain" }, gain);
        onClick(button, () => announce(this, "edit", { edit: { kind: "ask", column } }));
      }
    }, byId("node-title"));
  }
}
