// The tree, with folding, zoom and keys.
//
// It takes the scene of `tree.py`:
//   nodes   by number, the root being 0: parent, children, heights (top, y, floor), the branch (offset,
//           thickness, colour), a summary, and SVG markup about x = 0 (label, question; endLabel, card)
//   sizes   per size, each node's number of leaves (0: not in that size); `chosen` is the model's own
//   order   the splits, the most useful first;  notes: by number of leaves, the markup under a folded end
//
// Events: "point" {node, event} as the pointer or the focus moves (node is null on leaving); "choose" {node}.

import { addSvg, announce, setAttributes } from "./dom.js";

const LEAST_LEGIBLE = 0.95;
const LEAST_SCALE = 0.6;
const FEWEST_ENDS = 6;
const MOST_ENLARGED = 1.35;
const MOST_HEIGHT = 580;
const EDGE = 6;
const MINUS = '<circle r="13" class="reach"/><circle r="6.5"/><path d="M-3.2 0h6.4"/>';

export class TreeView extends EventTarget {
  constructor(container) {
    super();
    this.container = container;
    this.svg = addSvg(container, "svg", { class: "tree", role: "tree" });
    this.marks = {};
    this.svg.addEventListener("keydown", (event) => this.#press(event));
    this.svg.addEventListener("click", (event) => this.#click(event));
    // On the container: Chromium makes a tab stop of any SVG element that listens for focus.
    for (const type of ["pointermove", "focusin"]) {
      container.addEventListener(type, (event) => announce(this, "point", { node: this.#nodeOf(event), event }));
    }
    for (const type of ["pointerleave", "focusout"]) {
      container.addEventListener(type, (event) => announce(this, "point", { node: null, event }));
    }
    new ResizeObserver(() => this.scene && this.#scale()).observe(container);
  }

  // Shows a size with at most `mostEnds` ends: by default, as many as are legible and fit a screen.
  show(scene, size = scene.chosen, mostEnds = null) {
    const mostHeight = mostEnds === null ? MOST_HEIGHT : Infinity;
    mostEnds ??= Math.max(this.container.clientWidth / LEAST_LEGIBLE / scene.slot, FEWEST_ENDS);
    this.scene = scene;
    this.leaves = scene.sizes[size];
    const fits = (node) => scene.nodes[node].children.every((child) => scene.nodes[child].floor <= mostHeight);
    const splits = scene.order.filter((node) => this.leaves[node] > 1 && this.pathTo(node).every(fits));
    this.opened = new Set(splits.slice(0, mostEnds - 1));
    this.factor = null;
    this.svg.setAttribute("aria-label", scene.title);
    this.#draw();
  }

  // Multiplies the scale; with no argument, fits the tree to its container again.
  zoom(by) {
    const { container } = this;
    const middle = (container.scrollLeft + container.clientWidth / 2) / container.scrollWidth;
    this.factor = by ? Math.min(Math.max(this.scale * by, 0.15), 3) : null;
    this.#scale();
    container.scrollLeft = middle * container.scrollWidth - container.clientWidth / 2;
  }

  toggle(node) {
    if (!this.opened.delete(node) && this.#canOpen(node)) this.opened.add(node);
    this.#draw();
  }

  // Unfolds the way to a node.
  reveal(node) {
    const shut = this.pathTo(node).slice(0, -1).filter((above) => this.#canOpen(above) && !this.opened.has(above));
    for (const above of shut) this.opened.add(above);
    if (shut.length) this.#draw();
    const { container } = this;
    container.scrollLeft = this.drawn.get(this.visible(node)).x * this.scale - container.clientWidth / 2;
  }

  pathTo(node) {
    const path = [];
    for (; node !== null; node = this.scene.nodes[node].parent) path.unshift(node);
    return path;
  }

  // The node itself, or the end that it is folded into.
  visible(node) {
    return this.pathTo(node).findLast((step) => this.drawn.has(step));
  }

  // Gives the class `name` to the paths to these nodes, and `name-end` to the nodes. [] takes it away.
  mark(name, nodes) {
    this.marks[name] = nodes;
    const known = nodes.filter((node) => node in this.scene.nodes);
    const onPath = new Set(known.flatMap((node) => this.pathTo(node)));
    const ends = new Set(known.map((node) => this.visible(node)));
    this.svg.classList.toggle(`has-${name}`, known.length > 0);
    for (const [node, { group, branch }] of this.drawn) {
      for (const element of [group, branch]) element?.classList.toggle(name, onPath.has(node));
      group.classList.toggle(`${name}-end`, ends.has(node));
    }
  }

  focus(node) {
    for (const [other, { group }] of this.drawn) group.setAttribute("tabindex", other === node ? 0 : -1);
    this.drawn.get(node).group.focus();
  }

  #canOpen(node) {
    return this.leaves[node] > 1 && this.scene.nodes[node].children.length > 0;
  }

  // Python has settled every height and strip. Folding only closes up the strips that it empties.
  #closeUp() {
    const { nodes, slot } = this.scene;
    const [order, waiting, x] = [[], [0], new Map()];
    while (waiting.length) {
      const node = waiting.pop();
      order.push(node);
      if (this.opened.has(node)) waiting.push(...nodes[node].children.toReversed());
      else x.set(node, (x.size + 0.5) * slot);
    }
    const ends = [...x.keys()];
    for (const node of order.toReversed()) {
      const [left, right] = nodes[node].children;
      if (this.opened.has(node)) x.set(node, (x.get(left) + x.get(right)) / 2);
    }
    return { order, ends, x };
  }

  #draw() {
    const { nodes, slot, fork, notes, noteHeight } = this.scene;
    const { order, ends, x } = this.#closeUp();
    const line = Math.max(...ends.map((end) => nodes[end].floor));
    const below = (end) => nodes[end].cardHeight + (this.leaves[end] > 1 ? noteHeight : 0);
    this.width = ends.length * slot + 2 * EDGE;
    this.height = line + Math.max(...ends.map(below)) + 2 * EDGE;
    this.svg.replaceChildren();
    this.svg.setAttribute("viewBox", `${-EDGE} ${-EDGE} ${this.width} ${this.height}`);
    const branches = addSvg(this.svg, "g", { "aria-hidden": true });
    this.drawn = new Map();
    for (const number of order) {
      const [node, open, at] = [nodes[number], this.opened.has(number), x.get(number)];
      const group = addSvg(this.svg, "g", {
        class: "node",
        transform: `translate(${at})`,
        role: "treeitem",
        tabindex: number ? -1 : 0,
        "data-node": number,
        "aria-label": node.summary,
        "aria-level": this.pathTo(number).length,
      });
      const part = (name, y, markup) => addSvg(group, "g", { class: name, transform: `translate(0 ${y})` }, markup);
      part("label", node.top, open ? node.label : node.endLabel);
      part("body", open ? node.y : line, open ? node.question : node.card);
      if (this.#canOpen(number)) group.setAttribute("aria-expanded", open);
      if (open) part("fold minus", node.y + node.questionHeight + 5, MINUS);
      else if (this.leaves[number] > 1) {
        part(this.#canOpen(number) ? "fold plus" : "closed", line + node.cardHeight, notes[this.leaves[number]]);
      }
      let branch = null;
      if (number) {
        const [from, middle] = [x.get(node.parent) + node.offset, node.top - fork / 2];
        const d = `M${from} ${node.top - fork}C${from} ${middle} ${at} ${middle} ${at} ${node.top}V${open ? node.y : line}`;
        const look = { stroke: node.colour, "stroke-width": node.thickness };
        branch = addSvg(branches, "path", { d, class: "branch", "data-node": number, ...look });
      }
      this.drawn.set(number, { group, branch, x: at });
    }
    for (const [name, marked] of Object.entries(this.marks)) this.mark(name, marked);
    this.#scale();
  }

  #scale() {
    const fitting = (this.container.clientWidth - 1) / this.width;
    const roomy = Math.max(1, Math.min(MOST_ENLARGED, (0.6 * innerHeight) / this.height));
    this.scale = this.factor ?? Math.max(Math.min(fitting, roomy), LEAST_SCALE);
    setAttributes(this.svg, { width: this.width * this.scale, height: this.height * this.scale });
  }

  #nodeOf(event) {
    const number = event.target.closest("[data-node]")?.dataset.node;
    return number === undefined ? null : Number(number);
  }

  #click(event) {
    const node = this.#nodeOf(event);
    if (node === null) return;
    if (event.target.closest(".fold")) this.toggle(node);
    else announce(this, "choose", { node });
    this.focus(node);
  }

  #press(event) {
    const node = this.#nodeOf(event);
    if (node === null || event.ctrlKey || event.metaKey || event.altKey) return;
    const { parent, children } = this.scene.nodes[node];
    const across = [...this.drawn.keys()].sort((a, b) => this.drawn.get(a).x - this.drawn.get(b).x);
    const moves = {
      ArrowUp: () => parent,
      ArrowDown: () => (this.#canOpen(node) ? (this.reveal(children[0]), children[0]) : node),
      ArrowLeft: () => across[across.indexOf(node) - 1],
      ArrowRight: () => across[across.indexOf(node) + 1],
      Home: () => 0,
      Enter: () => announce(this, "choose", { node }),
      " ": () => this.toggle(node),
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    this.focus(moves[event.key]() ?? node);
  }
}
