// The chosen node, and the ways to change it.
//
// Events: "edit" {kind, column}; "move" {value, gesture}.

import { addHtml, announce, byId } from "../web/dom.js";

export class Panel extends EventTarget {
  constructor() {
    super();
    const [slider, typed] = [byId("threshold-slider"), byId("threshold-typed")];
    for (const button of byId("actions").children) {
      button.addEventListener("click", () => announce(this, "edit", { kind: button.value }));
    }
    slider.addEventListener("input", () => announce(this, "move", { value: slider.valueAsNumber, gesture: "cut" }));
    typed.addEventListener("change", () => typed.value && announce(this, "move", { value: typed.valueAsNumber }));
  }

  // While `sliding`, the slider is ahead of the engine and is left where the user has it.
  show({ conditions, answer, actions, rivals, remark, curve, threshold }, sliding) {
    byId("conditions").replaceChildren();
    for (const condition of conditions) addHtml(byId("conditions"), "li", {}, condition);
    byId("answer").textContent = answer;
    byId("remark").textContent = remark;
    byId("curve").innerHTML = curve;
    for (const button of byId("actions").children) button.disabled = !actions.includes(button.value);
    this.#showRivals(rivals);
    byId("threshold").classList.toggle("absent", !threshold);
    if (!threshold) return;
    const { value, least, most, step, name, text, typed } = threshold;
    byId("threshold-name").textContent = name;
    Object.assign(byId("threshold-typed"), { value, hidden: !typed });
    Object.assign(byId("threshold-text"), { value: text, hidden: typed });
    if (!sliding) Object.assign(byId("threshold-slider"), { min: least, max: most, step, value });
    byId("threshold-slider").setAttribute("aria-valuetext", text);
  }

  #showRivals(rivals) {
    const list = byId("rivals");
    const hadFocus = list.contains(document.activeElement);
    list.replaceChildren();
    for (const { column, text, gain, bar, own, enabled } of rivals) {
      const button = addHtml(list, "button", { "aria-pressed": own, "aria-disabled": !enabled, title: text });
      addHtml(button, "span", { class: "question" }, text);
      addHtml(addHtml(button, "span", { class: "track" }), "b").style.width = `${100 * bar}%`;
      addHtml(button, "span", { class: "gain" }, gain);
      if (enabled) button.addEventListener("click", () => announce(this, "edit", { kind: "ask", column }));
    }
    if (hadFocus) list.firstChild?.focus();
  }
}
