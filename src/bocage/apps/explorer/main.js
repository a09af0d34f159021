// Wires the explorer's parts together. A state is never changed in place: each act makes a new one.

import { byId } from "../web/dom.js";
import { Acts, withWork, workOf } from "./acts.js";
import { readAddress, writeAddress } from "./address.js";
import { Refusal, post } from "./client.js";
import { Controls } from "./controls.js";
import { Cut } from "./cut.js";
import { Display } from "./display.js";
import { Panel } from "./panel.js";
import { PlanePage } from "./plane.js";
import { QuestionEditor } from "./question.js";
import { Saver } from "./saving.js";
import { clamp } from "./scale.js";
import { TablePage } from "./table.js";
import { betweenClicks, dismiss, enable, onClick, tell } from "./widgets.js";
import { newWork, redone, stepped, undone, withEdit } from "./work.js";

const CLEARANCE = 24;
// A smaller change of width is left to scaling, or a scrollbar that comes and goes would redraw for ever.
const SCROLLBAR = 20;

const setup = JSON.parse(byId("setup").textContent);
const { labels, starts, examples } = setup;
const ask = (path, body) => post(path, body, labels);
const mapWidth = () => clamp(byId("map-view").clientWidth, 240, 900);

const display = new Display();
const saver = new Saver((work) => ask("/save", work));
const works = Object.fromEntries(examples.map((name) => [name, newWork(starts[name])]));
const acts = new Acts({ example: examples[0], works }, { load: loadWorks, view: fetchView });
const [controls, editor, panel] = [new Controls(setup), new QuestionEditor(labels), new Panel(labels, () => acts.isIdle)];
const actions = { visit, change, regrow, chooseNode, fetchFile };
const page = setup.presets ? new PlanePage(setup, display, actions) : new TablePage(setup, actions);
const cut = new Cut(display.map);
const busyParts = new Set();
// What is on the screen, which may be behind the user's acts.
let shown = null;
let nGestures = 0;
let lastChange = 0;

async function loadWorks() {
  return saver.loaded(await (await ask("/load", null)).json());
}

async function fetchView(state) {
  const view = await (await ask("/view", { ...state, opened: display.tree.openedPaths, width: mapWidth() })).json();
  await betweenClicks();
  return view;
}

async function fetchFile(kind) {
  try {
    return await (await ask(`/${kind}`, currentState())).blob();
  } catch (error) {
    if (error instanceof Refusal) tell(error.message);
    else showStopped(error);
  }
}

// Acts

const currentState = () => workOf(acts.ahead).state;
const redraw = () => acts.add((desk) => desk, "redraw");

function changeTime() {
  return (lastChange = Math.max(Date.now(), lastChange + 1));
}

function changeWork(next, group) {
  const changed_at = changeTime();
  acts.add((desk) => {
    const work = next(workOf(desk));
    return work === workOf(desk) ? desk : withWork(desk, { ...work, changed_at });
  }, group);
}

// `changes` gives some of a state's fields, from the state. `dragged` names what is being dragged, if anything.
function change(changes, dragged, group = null) {
  const gesture = dragged ? `${dragged} ${nGestures}` : null;
  // A message is about the last change, and would be false of this one.
  if (gesture === null || gesture !== workOf(acts.ahead).gesture) dismiss();
  changeWork((work) => stepped(work, { ...work.state, ...changes(work.state) }, gesture), group);
}

// Edits name the nodes of one tree, so they cannot outlive it.
function regrow(changes, dragged) {
  const before = currentState();
  if (JSON.stringify({ ...before, ...changes(before) }) === JSON.stringify(before)) return;
  change((state) => ({ ...changes(state), edits: [] }), dragged, "grow");
  if (before.edits.length) tell(labels.edits_dropped);
}

function edit(details, dragged) {
  const { chosen } = currentState();
  const made = { path: chosen === shown.state.chosen ? shown.view.panel.path : chosen, ...details };
  change(({ edits }) => ({ edits: withEdit(edits, made) }), dragged, dragged ?? null);
}

// `step` is `undone` or `redone`.
function travel(step) {
  dismiss();
  changeWork(step, "travel");
}

function choose(path) {
  changeWork((work) => ({ ...work, state: { ...work.state, chosen: path } }), "choose");
  panel.raise();
}

function chooseNode(node) {
  if (shown.state.sample.preset === currentState().sample.preset) choose(display.tree.scene.nodes[node].path);
}

// Without an example, to the one that was used last.
function visit(example, path) {
  dismiss();
  const changed_at = changeTime();
  acts.add((desk) => {
    const name = example ?? examples.toSorted((one, other) => desk.works[other].changed_at - desk.works[one].changed_at)[0];
    const work = desk.works[name];
    return withWork({ ...desk, example: name }, { ...work, state: { ...work.state, chosen: path ?? work.state.chosen }, changed_at });
  }, "visit");
}

function followAddress() {
  const { example, path } = readAddress(examples);
  visit(example, path);
}

function prune({ leaves, isAll }) {
  const { edits, controls: { search } } = currentState();
  if (edits.length) return edit({ kind: "prune", path: "", leaves }, "prune");
  const whole = search === "opened" ? "cv" : null;
  regrow((state) => ({ controls: { ...state.controls, prune: isAll ? whole : leaves } }), "prune");
}

// Showing

function showAhead(desk) {
  const { past, state, future } = workOf(desk);
  controls.show(state.controls, setup.criteria[desk.example]);
  enable(byId("undo"), past.length > 0);
  enable(byId("redo"), future.length > 0);
  page.showState(state);
  writeAddress(examples, desk.example, state.chosen);
  saver.save(desk.works);
}

function showView({ state, view }) {
  const focused = document.activeElement;
  shown = { state, view };
  display.show(view, state);
  page.showView(view, state);
  panel.show(view.panel, view.sources);
  editor.show(view.panel.question, view.panel.path, !acts.isIdle);
  cut.show(view.panel.question?.threshold);
  controls.showPruning(view.pruning, !acts.isIdle || byId("prune").matches(":active"));
  if (focused.isConnected && byId("node-card").contains(focused) && !focused.checkVisibility()) byId("node-title").focus();
}

// On a phone, the sheet that has just risen may cover the node that was tapped.
function keepChosenClear() {
  const node = document.querySelector(".node.chosen-end:focus .body");
  const sheet = byId("node-card");
  if (!node || getComputedStyle(sheet).position !== "fixed") return;
  scrollBy(0, Math.max(node.getBoundingClientRect().bottom + CLEARANCE - sheet.getBoundingClientRect().top, 0));
}

// The page is frozen, so that nothing on it can pass for the answer to what the user does next.
function showStopped(error) {
  byId("stopped-reason").textContent = error.cause === "restarted" ? error.message : labels.offline;
  if (!byId("stopped").open) byId("stopped").showModal();
}

function showBusy({ target, detail }) {
  busyParts[detail.busy ? "add" : "delete"](target);
  document.body.setAttribute("aria-busy", busyParts.size > 0);
}

const on = (target, type, handle) => target.addEventListener(type, ({ detail }) => handle(detail));

for (const part of [acts, saver]) part.addEventListener("busy", showBusy);
on(acts, "ahead", ({ desk }) => showAhead(desk));
on(acts, "stop", ({ error }) => showStopped(error));
on(acts, "view", (reply) => {
  showView(reply);
  keepChosenClear();
  if (reply.edited && reply.view.notice) tell(reply.view.notice);
});
on(acts, "refuse", ({ error }) => {
  tell(error.message);
  if (shown) showView(shown);
});
on(saver, "saved", () => (byId("unsaved").hidden = true));
on(saver, "fail", ({ error }) => {
  if (error instanceof Refusal) Object.assign(byId("unsaved"), { textContent: error.message, hidden: false });
});
on(controls, "change", ({ change: changes, dragged }) =>
  regrow((state) => ({ controls: { ...state.controls, ...changes(state.controls) } }), dragged),
);
on(controls, "prune", prune);
on(display.tree, "choose", ({ node }) => chooseNode(node));
on(display.tree, "open", redraw);
on(display.map, "choose", ({ node }) => page.choosesOnMap && chooseNode(node));
on(panel, "choose", ({ path }) => choose(path));
for (const part of [panel, editor]) on(part, "edit", (detail) => edit(detail.edit, detail.dragged));
on(cut, "move", ({ value }) => edit({ kind: "cut", path: shown.view.panel.path, threshold: value }, "grip"));
onClick(byId("undo"), () => travel(undone));
onClick(byId("redo"), () => travel(redone));
onClick(byId("start-over"), () => {
  change(({ sample }) => starts[sample.preset]);
  tell(labels.started_over);
});
onClick(byId("show-keys"), () => byId("keys").showModal());
onClick(byId("close-keys"), () => byId("keys").close());
onClick(byId("retry"), () => byId("stopped").close());
byId("stopped").addEventListener("close", redraw);
for (const type of ["pointerup", "pointercancel", "focusout"]) addEventListener(type, () => nGestures++);
addEventListener("keydown", (event) => {
  const key = event.key?.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key) || event.target.type === "search") return;
  event.preventDefault();
  if (editor.dropTyping() || byId("stopped").open) return;
  travel(key === "y" || event.shiftKey ? redone : undone);
});
new ResizeObserver(() => {
  if (shown && Math.abs(shown.view.map.width - mapWidth()) > SCROLLBAR) redraw();
}).observe(byId("map-view"));
addEventListener("hashchange", followAddress);
addEventListener("focus", () => acts.catchUp());
followAddress();
