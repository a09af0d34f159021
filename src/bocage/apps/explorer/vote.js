// Pointing at a forest's map gives the forest's vote there. The scene's `vote` comes from `vote.py`.

import { addHtml } from "../web/dom.js";
import { clamp, isWithin, toUnits } from "./scale.js";

export function showVoteAtPointer(map) {
  const tip = addHtml(document.body, "div", { class: "tip", id: "vote-tip", "aria-hidden": true, hidden: "" });

  function voteAt(event) {
    const { vote, plot } = map.scene ?? {};
    const place = vote && toUnits(map.svg, plot, event);
    if (!vote || !isWithin(plot, place)) return "";
    const cell = (edges, value) => edges.slice(1, -1).filter((edge) => edge < value).length;
    return vote.texts[vote.cells[cell(vote.y, place.y) * (vote.x.length - 1) + cell(vote.x, place.x)]];
  }

  function show(event) {
    tip.textContent = voteAt(event);
    tip.hidden = !tip.textContent;
    tip.style.left = `${clamp(event.clientX + 12, 8, document.documentElement.clientWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${event.clientY - tip.offsetHeight - 12}px`;
  }

  for (const type of ["pointermove", "click"]) map.svg.addEventListener(type, show);
  map.svg.addEventListener("pointerleave", () => (tip.hidden = true));
  addEventListener("scroll", () => (tip.hidden = true));
}
