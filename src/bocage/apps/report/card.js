// Fills in a scorecard for a typed case, by the tests of `card_panel.py`.
//
// routes.tables, each with `nodes` as in `whatif.js`, and by leaf its `lines`: [place in the table, points].
// routes.answers by total, and the lowest total of each of routes.bands; or else
// routes.classes, each as [name, place among a line's points, starting points], and routes.step.

import { byId } from "../web/dom.js";
import { enableTables } from "./tables.js";
import { nextNode, readFields, unreadable } from "./whatif.js";

const routes = JSON.parse(byId("scenes").textContent);
const form = byId("what-if");

function lineTaken({ nodes, lines }, values) {
  let node = 0;
  while (nodes[node]) node = nextNode(nodes[node], values);
  return lines[node];
}

function markRow(table, place) {
  [...table.tBodies[0].rows].forEach((row, at) => row.classList.toggle("taken", at === place));
}

const written = (number, decimals) => String(Number(number.toFixed(decimals))).replace(".", routes.decimal);

// The classes from the highest total, each with its probability.
function rankedClasses(totalOf) {
  const classes = routes.classes.map(([name, score, start]) => ({ name, total: start + totalOf(score) }));
  classes.sort((one, other) => other.total - one.total);
  const odds = classes.map(({ total }) => Math.exp(routes.step * (total - classes[0].total)));
  const sum = odds.reduce((a, b) => a + b);
  return classes.map((one, at) => ({ ...one, chance: written((100 * odds[at]) / sum, 1) + routes.percent }));
}

function fillIn() {
  const values = readFields([...form.elements], routes);
  const taken = values ? routes.tables.map((table) => lineTaken(table, values)) : [];
  const totalOf = (score) => taken.reduce((sum, [, points]) => sum + points[score], 0);
  document.querySelectorAll(".part table").forEach((table, at) => markRow(table, taken[at]?.[0]));
  const scale = document.querySelector(".scale table");
  if (scale) markRow(scale, values ? routes.bands.findLastIndex((low) => low <= totalOf(0)) : -1);

  let [answer, reason] = ["–", values ? "" : unreadable([...form.elements], routes)];
  if (values && routes.classes) {
    const classes = rankedClasses(totalOf);
    answer = classes.slice(0, 3).map(({ name, chance }) => `${name} ${chance}`).join(" · ");
    const totals = classes.map(({ name, total }) => `${name} ${written(total, 2)}`).join(" · ");
    reason = routes.total.replace("{total}", () => totals);
  } else if (values) {
    [answer, reason] = [routes.answers[totalOf(0)], routes.total.replace("{total}", totalOf(0))];
  }
  byId("what-if-answer").textContent = answer;
  byId("what-if-reason").textContent = reason;
}

enableTables(document);
if (form) {
  form.addEventListener("input", fillIn);
  form.addEventListener("submit", (event) => event.preventDefault());
  fillIn();
}
