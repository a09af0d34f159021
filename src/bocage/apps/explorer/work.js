// The user's work on one example: {past, state, future}. Nothing here is changed in place.

const MOST_STEPS = 200;

export const newWork = (state) => ({ past: [], state, future: [], changed_at: 0 });

// All the changes of one `gesture`, such as a drag, are one step to undo.
export function stepped(work, state, gesture = null) {
  if (JSON.stringify(state) === JSON.stringify(work.state)) return work;
  const continues = gesture !== null && gesture === work.gesture;
  return { past: continues ? work.past : [...work.past, work.state].slice(-MOST_STEPS), state, future: [], gesture };
}

export function undone(work) {
  const { past, state, future } = work;
  return past.length ? { past: past.slice(0, -1), state: past.at(-1), future: [...future, state] } : work;
}

export function redone(work) {
  const { past, state, future } = work;
  return future.length ? { past: [...past, state], state: future.at(-1), future: future.slice(0, -1) } : work;
}

// A run of thresholds, of sizes or of moves of levels at one node is one edit.
export function withEdit(edits, edit) {
  const last = edits.at(-1);
  if (last?.kind !== edit.kind || last.path !== edit.path) return [...edits, edit];
  if (edit.kind === "cut" || edit.kind === "prune") return edits.with(-1, edit);
  if (edit.kind !== "levels" || edit.alone || last.alone) return [...edits, edit];
  const moved = new Set([...edit.left, ...edit.right]);
  const [left, right] = ["left", "right"].map((side) => [...last[side].filter((level) => !moved.has(level)), ...edit[side]]);
  return edits.with(-1, { ...edit, left, right });
}
