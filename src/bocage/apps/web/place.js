// Closes up a tree around what is folded. Python has measured and wrapped every part (see `top_down.py` and
// `left_to_right.py`); these repeat only its adding up of lengths, and a test holds the two together.
//
// `shown` lists the nodes in pre-order, each {node, depth, open, note}; `note` is the part that marks a folded
// end. A placement is {width, height, head, nodes}, with per node its {x, y}, its `branch` (a path), its `pieces`
// ([class, x, y, part], about the node's x and y), the place of its `fold` control, and an end's `row` (a box).

export function placeTree(scene, shown, room) {
  const down = placeTopDown(scene, shown);
  const isCramped = shown.some(({ node, open }) => !open && scene.down.nodes[node].cramped);
  if (down.width <= room && down.height <= scene.down.mostHeight && !isCramped) return down;
  const fitting = scene.across.filter((one) => one.room <= room);
  let placed;
  for (const across of fitting.length ? fitting : scene.across.slice(-1)) {
    placed = placeLeftToRight(scene, across, shown, room);
    if (placed.width <= room) break;
  }
  return placed;
}

function placeTopDown(scene, shown) {
  const { parts, down: { slot, fork, nodes: strips } } = scene;
  const ends = shown.filter(({ open }) => !open);
  const xs = new Map(ends.map(({ node }, at) => [node, (at + 0.5) * slot]));
  for (const { node } of shown.filter(({ open }) => open).reverse()) {
    const [left, right] = scene.nodes[node].children;
    xs.set(node, (xs.get(left) + xs.get(right)) / 2);
  }
  const line = Math.max(...ends.map(({ node }) => strips[node].floor));
  const nodes = new Map();
  let height = line;
  for (const { node, open, note } of shown) {
    const [strip, { parent, offset }, x] = [strips[node], scene.nodes[node], xs.get(node)];
    const [body, y] = open ? [parts[strip.question], strip.y] : [parts[strip.card], line];
    const label = parts[open ? strip.label : strip.end_label];
    const [from, middle] = [xs.get(parent) + offset, strip.top - fork / 2];
    const branch = `M${from} ${strip.top - fork}C${from} ${middle} ${x} ${middle} ${x} ${strip.top}V${y}`;
    const pieces = [["label", 0, strip.top - y, label], ["body", 0, 0, body]];
    nodes.set(node, { x, y, branch, pieces, fold: [0, body.height + (open ? 11 : 0)] });
    height = Math.max(height, y + body.height + (note?.height ?? 0));
  }
  return { width: ends.length * slot, height, head: null, nodes };
}

function placeLeftToRight(scene, across, shown, room) {
  const { parts, spacing } = scene;
  const label = (node) => parts[across.nodes[node].label];
  const cells = (node) => across.nodes[node].cells.map((cell) => parts[cell]);
  const [beside, widths] = [new Set(), new Map()];
  for (const { node, depth, open, note } of shown.toReversed()) {
    const own = label(node).width;
    const below = open && Math.max(...scene.nodes[node].children.map((child) => widths.get(child)));
    if (open && spacing.indent * depth + own + spacing.beside + below <= room - across.figuresWidth) beside.add(node);
    const under = open ? spacing.indent + below : 0;
    const alone = own + (note?.width ?? 0) + spacing.clearance;
    widths.set(node, beside.has(node) ? own + spacing.beside + below : Math.max(alone, under));
  }
  const figuresX = widths.get(0);
  const width = figuresX + across.figuresWidth;

  const nodes = new Map();
  let [top, row] = [spacing.head, []];
  for (const { node, open, note } of shown) {
    const { parent } = scene.nodes[node];
    const step = beside.has(parent) ? label(parent).width + spacing.beside : spacing.indent;
    const [x, own] = [parent === null ? 0 : nodes.get(parent).x + step, label(node)];
    const pieces = [[open ? "body" : "label", own.width / 2, -own.height / 2, own]];
    const fork = beside.has(node) ? spacing.beside - spacing.elbow : 11;
    const fold = note ? [own.width + 8 + note.width / 2, -note.height / 2] : [own.width + fork, 0];
    nodes.set(node, { x, pieces, fold });
    row.push(node);
    if (beside.has(node)) continue;
    const figures = open ? [] : cells(node);
    const height = Math.max(...[...row.map(label), ...figures].map((part) => part.height));
    for (const one of row) nodes.get(one).y = top + height / 2;
    pieces.unshift(...figures.map((cell, at) => ["body", figuresX + across.starts[at] - x, -cell.height / 2, cell]));
    if (!open) nodes.get(node).row = { x: -3, y: -height / 2 - 2, width: width - x + 7, height: height + 4, rx: 9 };
    [top, row] = [top + height + spacing.gap, []];
  }

  for (const { node, open } of shown.slice(1)) {
    const [placed, { parent, offset }] = [nodes.get(node), scene.nodes[node]];
    const [{ x, y }, above, { elbow, radius }] = [placed, nodes.get(parent).y, spacing];
    const [turn, level] = [x - elbow - offset, above + offset];
    const start = `M${x - spacing.beside - elbow} ${level}`;
    const descent = `V${y - radius}Q${turn} ${y} ${turn + radius} ${y}`;
    if (!beside.has(parent)) placed.branch = `M${turn} ${above}${descent}`;
    else if (y === above) placed.branch = `${start}C${x - elbow} ${level} ${x - elbow} ${y} ${x} ${y}`;
    else placed.branch = `${start}H${turn - radius}Q${turn} ${level} ${turn} ${level + radius}${descent}`;
    placed.branch += `H${open ? x + elbow : figuresX}`;
  }
  return { width, height: top - spacing.gap, head: { x: figuresX, markup: across.head }, nodes };
}
