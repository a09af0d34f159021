// Small things that every part of the page needs.

import { addHtml, byId } from "../web/dom.js";

const MESSAGE_MS = 9000;
const LONGEST_PRESS_MS = 1500;
let messageTimer;
let press = Promise.resolve();

export function tell(message) {
  Object.assign(byId("message"), { textContent: message, hidden: false });
  clearTimeout(messageTimer);
  messageTimer = setTimeout(dismiss, MESSAGE_MS);
}

export function dismiss() {
  byId("message").hidden = true;
}

// Unlike `disabled`, this leaves the keyboard's focus where it is.
export const enable = (button, enabled) => button.setAttribute("aria-disabled", !enabled);
export const isEnabled = (button) => button.getAttribute("aria-disabled") !== "true";

export function onClick(button, action) {
  button.addEventListener("click", () => isEnabled(button) && action(button));
}

export function pressOnly(group, value) {
  for (const button of group.children) button.setAttribute("aria-pressed", button.value === value);
}

// Fills a container anew. The focus goes back to the element that has the same `data-key`, or to `fallback`.
export function refill(container, fill, fallback = container) {
  const focused = container.contains(document.activeElement) ? document.activeElement : null;
  const { scrollTop } = container;
  container.replaceChildren();
  fill(container);
  container.scrollTop = scrollTop;
  if (!focused) return;
  const same = [...container.querySelectorAll("[data-key]")].find((one) => one.dataset.key === focused.dataset.key);
  (same ?? fallback).focus();
}

export function addSwatch(parent, colour) {
  addHtml(parent, "i", { class: "swatch" }).style.background = colour;
}

export const matches = (text, filter) => text.toLowerCase().includes(filter.value.trim().toLowerCase());

// Settles once no click is under way. A redraw between a press and its release would lose the click.
export const betweenClicks = () => press;

addEventListener("pointerdown", ({ target }) => {
  if (target.closest(".map, input, select")) return;
  press = new Promise((release) => {
    for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(release), { once: true });
    setTimeout(release, LONGEST_PRESS_MS);
  });
});

for (const menu of document.querySelectorAll("details.menu")) {
  addEventListener("click", ({ target }) => target.isConnected && !menu.contains(target) && (menu.open = false));
  menu.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenu(menu));
  menu.addEventListener("focusout", ({ relatedTarget }) => {
    if (relatedTarget && !menu.contains(relatedTarget)) menu.open = false;
  });
}

export function closeMenu(menu) {
  menu.open = false;
  menu.firstElementChild.focus();
}
