// The tree, with folding, zoom and keys. It is laid out afresh for its container's width, and never shrunk.
//
// It takes the scene of `tree.py`:
//   nodes   by number, the root being 0: parent, children, the branch (offset, thickness, colour), a summary,
//           and the path from the root ("", "L", "LR"), which names the same node in the next scene
//   sizes   per size, each node's number of leaves (0: not in that size); `chosen` is the model's own
//   order   the splits, the most useful first
//   parts   SVG markup with its size, to which `notes` (by number of leaves), `down` and `across` refer
//
// Events: "point" {node, event} as the pointer or the focus moves (node is null on leaving); "choose" {node};
// and with `opensAny`, "open" {path} when the user unfolds a branch that the scene does not hold.

import { addSvg, announce, setAttributes } from "./dom.js";
import { placeTree } from "./place.js";

const MOST_ENDS_OF_A_WHOLE_TREE = 32;
const ENDS_OF_A_LARGER_TREE = 20;
const MOST_ENLARGED = 1.25;
const MOST_ZOOM = 3;
const EDGE = 6;
const MINUS = '<circle r="10" class="reach"/><circle r="6"/><path d="M-3 0h6"/>';

export class TreeView extends EventTarget {
  // What the user has opened (true) or folded (false), by path.
  #folds = new Map();
  #zoom = 1;
  #isPrinting = false;
  #room = null;
  #chosenPath = null;

  // A small tree is enlarged, but not past `mostHeight()`.
  constructor(container, { opensAny = false, mostHeight = () => 0.6 * innerHeight } = {}) {
    super();
    Object.assign(this, { container, opensAny, mostHeight, marks: {} });
    this.svg = addSvg(container, "svg", { class: "tree", role: "tree" });
    this.svg.addEventListener("keydown", (event) => this.#press(event));
    this.svg.addEventListener("click", (event) => this.#click(event));
    // On the container: Chromium makes a tab stop of any SVG element that listens for focus.
    for (const type of ["pointermove", "focusin"]) {
      container.addEventListener(type, (event) => announce(this, "point", { node: this.#nodeOf(event), event }));
    }
    for (const type of ["pointerleave", "focusout"]) {
      container.addEventListener(type, (event) => announce(this, "point", { node: null, event }));
    }
    const refit = () => this.scene && this.#room !== this.#measureRoom() && this.#draw();
    // In the next frame, since drawing resizes the container in its turn.
    new ResizeObserver(() => requestAnimationFrame(refit)).observe(container);
    for (const type of ["beforeprint", "afterprint"]) {
      addEventListener(type, () => {
        this.#isPrinting = type === "beforeprint";
        refit();
      });
    }
  }

  // Shows a size with its `mostEnds` most useful ends. The user's own folds, zoom and focus stay.
  show(scene, size = scene.chosen, mostEnds = null) {
    this.scene = scene;
    this.leaves = scene.sizes[size];
    mostEnds ??= this.leaves[0] <= MOST_ENDS_OF_A_WHOLE_TREE ? Infinity : ENDS_OF_A_LARGER_TREE;
    this.useful = new Set(scene.order.filter((node) => this.leaves[node] > 1).slice(0, mostEnds - 1));
    this.svg.setAttribute("aria-label", scene.title);
    this.#draw();
  }

  // Forgets the user's folds and zoom, from the next `show`.
  reset() {
    this.#folds.clear();
    this.#zoom = 1;
    this.#chosenPath = null;
  }

  get openedPaths() {
    return [...this.#folds].filter(([, open]) => open).map(([path]) => path);
  }

  // Multiplies the scale; with no argument, fits the tree to its container again.
  zoom(by) {
    const { container } = this;
    const middle = (container.scrollLeft + container.clientWidth / 2) / container.scrollWidth;
    this.#zoom = by ? Math.min(Math.max(this.#zoom * by, 1 / this.fitted), MOST_ZOOM) : 1;
    this.#scale();
    container.scrollLeft = middle * container.scrollWidth - container.clientWidth / 2;
  }

  toggle(node) {
    if (!this.#canOpen(node)) return;
    const { path, children } = this.scene.nodes[node];
    const opens = !this.#isOpen(node);
    const hidesChosen = !opens && this.marks.chosen?.some((one) => this.pathTo(one).slice(0, -1).includes(node));
    this.#folds.set(path, opens);
    this.#draw();
    if (!children.length) announce(this, "open", { path });
    if (hidesChosen) announce(this, "choose", { node });
  }

  // Choosing the same node again, as after a redraw, leaves the tree where the user has scrolled it.
  choose(node) {
    const { path } = this.scene.nodes[node];
    if (path !== this.#chosenPath || !this.drawn.has(node)) this.reveal(node);
    this.#chosenPath = path;
    this.mark("chosen", [node]);
  }

  // Unfolds the way to a node, and scrolls the container, never the page, as far as it takes to show it.
  reveal(node) {
    const shut = this.pathTo(node).slice(0, -1).filter((above) => this.leaves[above] > 1 && !this.#isOpen(above));
    for (const above of shut) this.#folds.set(this.scene.nodes[above].path, true);
    if (shut.length) this.#draw();
    const { container } = this;
    const own = this.drawn.get(this.visible(node)).group.getBoundingClientRect();
    const { left, top } = container.getBoundingClientRect();
    const excess = (start, end, room) => Math.min(start - EDGE, Math.max(end + EDGE - room, 0));
    container.scrollLeft += excess(own.left - left, own.right - left, container.clientWidth);
    container.scrollTop += excess(own.top - top, own.bottom - top, container.clientHeight);
  }

  pathTo(node) {
    const path = [];
    for (; node in this.scene.nodes; node = this.scene.nodes[node].parent) path.unshift(node);
    return path;
  }

  // The node that a path names, or the last on the way to it that this size has.
  nodeAt(path) {
    let node = 0;
    for (const side of path) {
      const child = this.scene.nodes[node].children["LR".indexOf(side)];
      if (!this.leaves[child]) break;
      node = child;
    }
    return node;
  }

  // The node itself, or the end that it is folded into.
  visible(node) {
    return this.pathTo(node).findLast((step) => this.drawn.has(step));
  }

  // Gives the class `name` to the paths to these nodes, and `name-end` to the nodes. [] takes it away.
  mark(name, nodes) {
    this.marks[name] = nodes;
    const onPath = new Set(nodes.flatMap((node) => this.pathTo(node)));
    const ends = new Set(nodes.map((node) => this.visible(node)));
    this.svg.classList.toggle(`has-${name}`, onPath.size > 0);
    for (const [node, { group, branch }] of this.drawn) {
      for (const element of [group, branch]) element?.classList.toggle(name, onPath.has(node));
      group.classList.toggle(`${name}-end`, ends.has(node));
      if (name === "chosen") group.setAttribute("aria-selected", ends.has(node));
    }
  }

  focus(node, options) {
    this.#makeTabStop(node).focus(options);
  }

  #makeTabStop(node) {
    this.tabStop = this.scene.nodes[node].path;
    for (const [other, { group }] of this.drawn) group.setAttribute("tabindex", other === node ? 0 : -1);
    return this.drawn.get(node).group;
  }

  #canOpen(node) {
    return this.leaves[node] > 1 && (this.opensAny || this.scene.nodes[node].children.length > 0);
  }

  #isOpen(node) {
    const { path, children } = this.scene.nodes[node];
    return this.leaves[node] > 1 && children.length > 0 && (this.#folds.get(path) ?? this.useful.has(node));
  }

  #shown() {
    const { nodes, notes, parts } = this.scene;
    const [shown, waiting] = [[], [0]];
    while (waiting.length) {
      const node = waiting.pop();
      const open = this.#isOpen(node);
      shown.push({ node, open, depth: nodes[node].path.length, note: open ? null : parts[notes[this.leaves[node]]] });
      if (open) waiting.push(...nodes[node].children.toReversed());
    }
    return shown;
  }

  #measureRoom() {
    return this.#isPrinting ? this.scene.paper : this.container.clientWidth - 2 * EDGE - 1;
  }

  #draw() {
    const hadFocus = this.svg.contains(document.activeElement);
    const shown = this.#shown();
    this.#room = this.#measureRoom();
    const { width, height, head, nodes } = placeTree(this.scene, shown, this.#room);
    Object.assign(this, { width: width + 2 * EDGE, height: height + 2 * EDGE, isAcross: head !== null });
    this.svg.replaceChildren();
    this.svg.setAttribute("viewBox", `${-EDGE} ${-EDGE} ${this.width} ${this.height}`);
    const behind = addSvg(this.svg, "g", { "aria-hidden": true });
    if (head) addSvg(behind, "g", { transform: `translate(${head.x})` }, head.markup);
    this.drawn = new Map(shown.map((one) => [one.node, this.#drawNode(one, nodes.get(one.node), behind)]));
    for (const [name, marked] of Object.entries(this.marks)) this.mark(name, marked);
    const roomy = Math.min((this.#room + 2 * EDGE) / this.width, this.mostHeight() / this.height, MOST_ENLARGED);
    this.fitted = Math.max(roomy, 1);
    this.#scale();
    const tabStop = this.#makeTabStop(this.visible(this.nodeAt(this.tabStop ?? "")));
    if (hadFocus) tabStop.focus({ preventScroll: true });
  }

  #drawNode({ node, open, depth, note }, { x, y, branch, pieces, fold, row }, behind) {
    const { summary, colour, thickness } = this.scene.nodes[node];
    const at = (right, down) => ({ transform: `translate(${right} ${down})` });
    const roles = { role: "treeitem", "aria-label": summary, "aria-level": depth + 1 };
    const group = addSvg(this.svg, "g", { class: "node", "data-node": node, ...roles, ...at(x, y) });
    const layers = { body: addSvg(group, "g", { class: "body" }), label: addSvg(group, "g", { class: "label" }) };
    if (row) addSvg(addSvg(layers.body, "g"), "rect", { class: "row", ...row });
    for (const [name, right, down, part] of pieces) addSvg(layers[name], "g", at(right, down), part.markup);
    if (this.#canOpen(node)) group.setAttribute("aria-expanded", open);
    if (open) addSvg(group, "g", { class: "fold minus", ...at(...fold) }, MINUS);
    else if (note) addSvg(group, "g", { class: this.#canOpen(node) ? "fold plus" : "closed", ...at(...fold) }, note.markup);
    const look = { class: "branch", "data-node": node, stroke: colour, "stroke-width": thickness };
    return { group, x, branch: node ? addSvg(behind, "path", { d: branch, ...look }) : null };
  }

  #scale() {
    this.scale = Math.max(this.fitted * (this.#isPrinting ? 1 : this.#zoom), 1);
    setAttributes(this.svg, { width: this.width * this.scale, height: this.height * this.scale });
  }

  #nodeOf(event) {
    const number = event.target.closest("[data-node]")?.dataset.node;
    return number === undefined ? null : Number(number);
  }

  #click(event) {
    const node = this.#nodeOf(event);
    if (node === null) return;
    this.focus(node, { preventScroll: true });
    if (event.target.closest(".fold")) this.toggle(node);
    else announce(this, "choose", { node });
  }

  #press(event) {
    const node = this.#nodeOf(event);
    if (node === null || event.ctrlKey || event.metaKey || event.altKey) return;
    const { parent, children } = this.scene.nodes[node];
    const inOrder = [...this.drawn.keys()];
    if (!this.isAcross) inOrder.sort((a, b) => this.drawn.get(a).x - this.drawn.get(b).x);
    const keys = this.isAcross ? ["Left", "Right", "Up", "Down"] : ["Up", "Down", "Left", "Right"];
    const [back, onward, previous, next] = keys.map((key) => `Arrow${key}`);
    const go = (to) => this.drawn.has(to) && this.focus(to);
    const acts = {
      [back]: () => go(parent),
      [onward]: () => (this.#isOpen(node) ? go(children[0]) : this.toggle(node)),
      [previous]: () => go(inOrder[inOrder.indexOf(node) - 1]),
      [next]: () => go(inOrder[inOrder.indexOf(node) + 1]),
      Home: () => go(0),
      End: () => go(inOrder.at(-1)),
      Enter: () => announce(this, "choose", { node }),
      " ": () => this.toggle(node),
    };
    if (!(event.key in acts)) return;
    event.preventDefault();
    acts[event.key]();
  }
}
