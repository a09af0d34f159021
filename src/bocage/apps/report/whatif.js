// Takes a typed case to its leaf, by the tests of `whatif.py`.
//
// routes.nodes, by number: a leaf's answer as text; null where the page had no room for more; or a split as
//   [left child, field, whether missing goes left, threshold | levels | nothing, whether levels are negated].
// routes.formulas follow the fields, each as [first field, second field, coefficient or null for a ratio].
// routes.ways, by node: all that is then known of the field last asked about, as [the usual words, words that
//   also cover a missing value and any other level, the levels that the usual ones cover].
// routes.shown gives a node's number in the tree that is drawn, if it is there.

import { typedNumber } from "../web/numbers.js";

const MILLISECONDS = { date: 86_400_000, time: 1000, "datetime-local": 1000 };

// A field as the model encodes it: NaN if missing, null if unreadable.
function encoded(field, routes) {
  if (field.validity.badInput) return null;
  if (field.type in MILLISECONDS) return field.valueAsNumber / MILLISECONDS[field.type];
  const text = field.value.trim();
  return text === "" ? NaN : typedNumber(text, routes);
}

// As `Formula` works it out.
function derived(a, b, coefficient, [smallest, largest]) {
  if (!(Math.abs(a) < largest && Math.abs(b) < largest)) return NaN;
  if (coefficient !== null) return a + coefficient * b;
  return Math.abs(b) > smallest ? a / b : NaN;
}

function goesLeft(value, missing, test, negated) {
  if (Number.isNaN(value)) return Boolean(missing);
  if (Array.isArray(test)) return test.includes(value) !== Boolean(negated);
  return test === undefined || value <= test;
}

// The child of a split that these values go to.
export function nextNode([left, field, ...test], values) {
  return goesLeft(values[field], ...test) ? left : left + 1;
}

// The fields' values, then those of the formulas. Null if one cannot be read.
export function readFields(fields, routes) {
  const values = fields.map((field) => encoded(field, routes));
  fields.forEach((field, at) => field.setAttribute("aria-invalid", values[at] === null));
  if (values.includes(null)) return null;
  return [...values, ...routes.formulas.map(([a, b, factor]) => derived(values[a], values[b], factor, routes.limits))];
}

// Why `readFields` found nothing.
export function unreadable(fields, routes) {
  const field = fields.find((one) => one.getAttribute("aria-invalid") === "true");
  const problem = routes.unreadable.replace("{name}", () => field.previousElementSibling.textContent);
  return field.type === "text" ? `${problem} ${routes.example}` : problem;
}

function wordsFor(value, [usual, whole, levels]) {
  const isUnusual = Number.isNaN(value) || (levels && !levels.includes(value));
  return isUnusual ? (whole ?? usual) : usual;
}

// Returns the `answer`, if any; its `reason` and its leaf's `conditions`; and the last node on the way that is drawn.
export function trace(fields, routes) {
  const values = readFields(fields, routes);
  if (!values) return { reason: unreadable(fields, routes), conditions: [] };
  const conditions = new Map();
  let [node, shown] = [0, 0];
  while (Array.isArray(routes.nodes[node])) {
    const [, field] = routes.nodes[node];
    node = nextNode(routes.nodes[node], values);
    conditions.set(field, wordsFor(values[field], routes.ways[node]));
    shown = routes.shown[node] ?? shown;
  }
  const answer = routes.nodes[node];
  if (answer === null) return { reason: routes.cut, conditions: [], shown };
  const reason = routes.segments[node] ?? routes.reason;
  return { answer, reason, conditions: [...conditions.values()], shown, isDeeper: !(node in routes.shown) };
}
