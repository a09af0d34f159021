// Takes a typed case to its leaf, by the tests of `whatif.py`.
//
// routes.nodes, by number: a leaf's answer as text; null where the page had no room for more; or a split as
//   [left child, field, whether missing goes left, threshold | levels | nothing, whether levels are negated].
// routes.formulas follow the fields, each as [first field, second field, coefficient or null for a ratio].
// routes.shown gives a node's number in the tree that is drawn, if it is there.

const NUMERAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const MILLISECONDS = { date: 86_400_000, time: 1000, "datetime-local": 1000 };

// A field as the model encodes it: NaN if missing, null if unreadable.
function encoded(field, decimal) {
  if (field.validity.badInput) return null;
  if (field.type in MILLISECONDS) return field.valueAsNumber / MILLISECONDS[field.type];
  const text = field.value.replace(/\s/g, "").replace(decimal, ".").replace("−", "-");
  if (text === "") return NaN;
  return NUMERAL.test(text) ? Number(text) : null;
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
  const values = fields.map((field) => encoded(field, routes.decimal));
  fields.forEach((field, at) => field.setAttribute("aria-invalid", values[at] === null));
  if (values.includes(null)) return null;
  return [...values, ...routes.formulas.map(([a, b, factor]) => derived(values[a], values[b], factor, routes.limits))];
}

// Returns the `answer` or a `problem`; the last drawn node on the way; and whether the leaf is `deeper`.
export function trace(fields, routes) {
  const values = readFields(fields, routes);
  if (!values) return { problem: routes.unreadable };
  let [node, shown] = [0, 0];
  while (Array.isArray(routes.nodes[node])) {
    node = nextNode(routes.nodes[node], values);
    shown = routes.shown[node] ?? shown;
  }
  const answer = routes.nodes[node];
  return answer === null ? { problem: routes.cut, shown } : { answer, shown, deeper: !(node in routes.shown) };
}
