// Wires the explorer's parts together. A state is never changed in place: each action makes a new one.

import { addHtml, byId } from "../web/dom.js";
import { Client, post } from "./client.js";
import { Controls } from "./controls.js";
import { Cut } from "./cut.js";
import { Steps } from "./history.js";
import { Panel } from "./panel.js";
import { Points } from "./points.js";
import { clamp } from "./scale.js";
import { Display } from "./display.js";

const MESSAGE_MS = 5000;

const setup = JSON.parse(byId("setup").textContent);
const { labels, presets, starts } = setup;
const steps = new Steps(starts[Object.keys(starts).find((name) => `#${name}` === location.hash) ?? setup.first]);
const [display, controls, panel] = [new Display(), new Controls(setup), new Panel()];
const points = presets && new Points(display.map, setup.mostPoints, labels);
const cut = new Cut(display.map);
const client = new Client({ show, fail, busy: (busy) => document.body.setAttribute("aria-busy", busy) });
const sent = new WeakMap();
// What is on the screen, which may be behind `steps.state`.
let shown = null;
let messageTimer;

const mapWidth = () => clamp(byId("map-view").clientWidth, 240, 900);
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const press = (buttons, value) => [...buttons].forEach((one) => one.setAttribute("aria-pressed", one.value === value));

function tell(message) {
  Object.assign(byId("message"), { textContent: message, hidden: false });
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (byId("message").hidden = true), MESSAGE_MS);
}

const explain = (error) => tell(error instanceof RangeError ? error.message : labels.offline);

function refresh() {
  const { state } = steps;
  const asked = { ...state, width: mapWidth() };
  sent.set(asked, state);
  client.ask(asked);
  controls.show(state.controls, setup.criteria[state.sample.preset ?? ""]);
  byId("undo").disabled = !steps.past.length;
  byId("redo").disabled = !steps.future.length;
  if (presets) showPlane(state);
  else showTable(state);
}

function show(asked, view) {
  const before = shown?.asked;
  const { sample } = asked;
  shown = { asked, view, state: sent.get(asked) };
  if (!before || !same({ ...asked, node: 0 }, { ...before, node: 0 })) {
    const rest = (state) => ({ ...state, node: 0, controls: { ...state.controls, resample: 0 } });
    const isResample = before && asked.controls.resample > before.controls.resample && !asked.controls.forest;
    display.show(view, isResample && same(rest(asked), rest(before)));
  }
  display.choose(view.panel.shown);
  panel.show(view.panel, steps.continues("cut"));
  cut.show(view.panel.threshold);
  controls.showPruning(view.pruning, steps.continues("prune"));
  if (presets) {
    showPoints(steps.state.sample.preset === sample.preset ? steps.state : asked);
    const isCurrent = sample.points.length === points.points.length;
    for (const name of ["wrong", "faded"]) points.mark(name, isCurrent ? view[name] : []);
  } else {
    Object.assign(byId("caution"), { textContent: view.caution, hidden: !view.caution });
    [byId("axis-x").value, byId("axis-y").value] = [view.axes[0], view.axes[1] ?? ""];
  }
}

function fail(error, isNewest) {
  explain(error);
  if (!isNewest || !shown || !(error instanceof RangeError) || steps.state === shown.state) return;
  steps.backTo(shown.state);
  refresh();
}

function change(changes, gesture) {
  steps.push({ ...steps.state, ...changes }, gesture);
  refresh();
}

// Edits name the nodes of one tree, so they cannot outlive it.
function regrow(changes, gesture) {
  if (steps.state.edits.length) tell(labels.edits_dropped);
  change({ ...changes, edits: [], node: 0 }, gesture);
}

function edit(details, gesture = null) {
  const continues = steps.continues(gesture);
  if (!continues && shown.state !== steps.state) return;
  const edits = continues ? steps.state.edits.slice(0, -1) : steps.state.edits;
  const { node } = continues ? steps.state.edits.at(-1) : shown.view.panel;
  change({ edits: [...edits, { ...details, node }] }, gesture);
}

function choose(node) {
  steps.state = { ...steps.state, node };
  refresh();
}

function showPoints({ sample }) {
  points.show(sample.points, presets[sample.preset]);
}

function showPlane(state) {
  const { coloured, lesson } = presets[state.sample.preset];
  const tools = [...byId("tools").children];
  for (const tool of tools) tool.hidden = (coloured ? ["add"] : ["blue", "red"]).includes(tool.value);
  if (tools.find((tool) => tool.value === points.tool).hidden) points.tool = coloured ? "blue" : "add";
  press(tools, points.tool);
  press(byId("presets").children, state.sample.preset);
  byId("map-view").dataset.tool = points.tool;
  byId("lesson").textContent = lesson;
  document.body.classList.toggle("in-colours", coloured);
  // Points follow the pointer without waiting for the engine.
  if (shown?.asked.sample.preset === state.sample.preset) showPoints(state);
}

function wirePlane() {
  for (const button of byId("presets").children) {
    button.addEventListener("click", () => {
      history.replaceState(null, "", `#${button.value}`);
      change(starts[button.value]);
    });
  }
  for (const button of byId("tools").children) {
    button.addEventListener("click", () => {
      points.tool = button.value;
      showPlane(steps.state);
    });
  }
  points.addEventListener("refuse", ({ detail }) => tell(detail.reason));
  points.addEventListener("change", ({ detail }) =>
    regrow({ sample: { ...steps.state.sample, points: detail.points } }, detail.gesture),
  );
}

function showTable({ sample, controls: { resample, forest } }) {
  for (const box of byId("features").querySelectorAll("input")) box.checked = sample.features.includes(box.value);
  for (const id of ["get-model", "get-report"]) byId(id).disabled = resample > 0 && !forest;
}

async function download(kind, extension) {
  const button = byId(`get-${kind}`);
  button.setAttribute("aria-busy", true);
  try {
    const href = URL.createObjectURL(await (await post(`/${kind}`, steps.state)).blob());
    const anchor = addHtml(document.body, "a", { href, download: `${setup.stem}.${extension}` });
    anchor.click();
    anchor.remove();
    URL.revokeObjectURL(href);
  } catch (error) {
    explain(error);
  }
  button.removeAttribute("aria-busy");
}

function wireTable() {
  byId("features").addEventListener("change", () => {
    regrow({ sample: { features: [...byId("features").querySelectorAll(":checked")].map((box) => box.value) } });
  });
  for (const id of ["axis-x", "axis-y"]) {
    byId(id).addEventListener("change", () => {
      const [x, y] = [byId("axis-x").value, byId("axis-y").value];
      change({ axes: [...new Set(x === y ? shown.view.axes.toReversed() : [x, y].filter(Boolean))] });
    });
  }
  byId("get-model").addEventListener("click", () => download("model", "bocage"));
  byId("get-report").addEventListener("click", () => download("report", "html"));
}

function travel(way) {
  steps[way]();
  refresh();
}

if (presets) wirePlane();
else wireTable();
controls.addEventListener("change", ({ detail }) =>
  regrow({ controls: { ...steps.state.controls, ...detail.changes } }, detail.gesture),
);
display.tree.addEventListener("choose", ({ detail }) => choose(detail.node));
display.map.addEventListener("choose", ({ detail }) => (!points || points.tool === "inspect") && choose(detail.node));
panel.addEventListener("edit", ({ detail }) => edit(detail));
panel.addEventListener("move", ({ detail }) => edit({ kind: "cut", threshold: detail.value }, detail.gesture));
cut.addEventListener("move", ({ detail }) => edit({ kind: "cut", threshold: detail.value }, "grip"));
for (const way of ["undo", "redo"]) byId(way).addEventListener("click", () => travel(way));
for (const type of ["pointerup", "pointercancel", "focusout"]) addEventListener(type, () => steps.release());
addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z" || event.target.type === "number") return;
  event.preventDefault();
  travel(event.shiftKey ? "redo" : "undo");
});
addEventListener("resize", () => shown && shown.asked.width !== mapWidth() && refresh());
refresh();
