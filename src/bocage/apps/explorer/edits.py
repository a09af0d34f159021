"""Applying the page's edits to a tree, and keeping count of those that still stand."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bocage.apps.explorer.live_tree import LiveTree, StandingEdit, follow
from bocage.apps.explorer.state import Edit, Refusal
from bocage.apps.explorer.typed_values import read_threshold
from bocage.data.schema import Kind
from bocage.engine.nodes import Tree
from bocage.learn.observing import with_observations
from bocage.learn.tree import editing
from bocage.learn.tree.cart import pruned
from bocage.learn.tree.questions import outline_of
from bocage.model.conditions import Condition, Split
from bocage.model.model import Model
from bocage.views.language.wording import Wording

#: The edits that adjust a node's question, and keep those below it.
_ADJUSTMENTS = ("cut", "levels", "missing")


def edited(live: LiveTree, edit: Edit, words: Wording) -> LiveTree:
    if live.forest:
        raise Refusal(words.say("A forest's trees cannot be edited. Turn the forest off first."))
    node, path = follow(live.model.tree, edit.path)
    if path != edit.path:
        raise Refusal(words.say("That node is no longer in the tree."))
    model = _changed(live, node, edit, words)
    if model is live.model:
        return replace(live, notice="")
    standing, notice = _counted(live, model.tree, edit, words)
    model = model if live.counts is None else with_observations(model, live.data)
    return replace(live, model=model, standing=standing, notice=notice)


def _changed(live: LiveTree, node: int, edit: Edit, words: Wording) -> Model:
    model, data = live.model, live.learnt
    if edit.kind == "prune":
        return model if edit.leaves >= model.tree.n_leaves else pruned(model, edit.leaves)
    if edit.kind in ("split", "regrow"):
        grown = editing.regrow(model, data, node, max_depth=1 if edit.kind == "split" else None)
        if outline_of(grown.tree) == outline_of(model.tree):
            raise Refusal(
                words.say("Nothing has changed: within its limits, the tree grows the same way here.")
            )
        return grown
    if edit.kind != "ask" and not model.tree.left[node]:
        raise Refusal(words.say("This node is a leaf. Choose a question for it first."))
    if edit.kind == "collapse":
        return editing.collapse(model, node)
    question = (
        _asked(live, node, edit.column, words) if edit.kind == "ask" else _adjusted(live, node, edit, words)
    )
    goes_left = question.sends_left(live.cells(node, question.position))
    if goes_left.all() or not goes_left.any():
        raise Refusal(words.say("That would send all of this node's rows the same way."))
    return editing.set_question(model, data, node, question)


def _asked(live: LiveTree, node: int, position: int, words: Wording) -> Split:
    """The column's best question or, if the limits on growth allow none, one to start from."""
    for candidate in live.splits(node).candidates:
        if candidate.conditions[0].position == position:
            return _question_of(candidate.conditions[0])
    schema = live.model.schema
    cells = live.cells(node, position) if position < len(schema.columns) else np.empty(0)
    if not varies(cells):
        raise Refusal(words.say("This column has one value here, so it cannot separate the rows."))
    values = np.unique(cells[~np.isnan(cells)])
    left = cells <= values[(len(values) - 1) // 2]
    return Split.between(schema, position, cells[left], cells[~left], bool(left.mean() >= 0.5))


def varies(cells: NDArray) -> bool:
    """Being missing counts as a value."""
    missing = np.isnan(cells)
    return not missing.all() and bool(missing.any() or cells.min() < cells.max())


def _question_of(left: Condition) -> Split:
    if left.levels is not None:
        return Split(left.position, levels=left.levels, negated=left.negated, missing_left=left.missing)
    return Split(left.position, np.inf if left.high is None else left.high, missing_left=left.missing)


def _adjusted(live: LiveTree, node: int, edit: Edit, words: Wording) -> Split:
    """Whatever the edit does not name stays as it is, the side of missing values included."""
    own = Split.at(live.model.tree, node)
    column = live.model.schema.columns[own.position]
    if edit.kind == "missing":
        if edit.side != "alone":
            return replace(own, missing_left=edit.side == "left")
        if column.kind == Kind.CATEGORY:
            return Split(own.position, negated=True, missing_left=False)
        return Split(own.position, math.inf, missing_left=False)
    moved = (*edit.left, *edit.right)
    if (edit.kind == "levels") != (column.kind == Kind.CATEGORY) or max(moved, default=-1) >= len(
        column.levels
    ):
        raise Refusal(words.say("This node now asks another question."))
    if edit.kind == "cut":
        given = edit.threshold
        return replace(
            own, threshold=read_threshold(column, given, words) if isinstance(given, str) else given
        )
    if edit.alone:
        return replace(own, levels=frozenset(moved), negated=not edit.left)
    listed, unlisted = (edit.right, edit.left) if own.negated else (edit.left, edit.right)
    return replace(own, levels=own.levels.union(listed).difference(unlisted))


def _counted(live: LiveTree, after: Tree, edit: Edit, words: Wording) -> tuple[tuple[StandingEdit, ...], str]:
    """The edits that stand once this one is made, and a notice of what it has swept away."""
    before = live.model.tree
    columns = {int(tree.column[follow(tree, edit.path)[0]]) for tree in (before, after)}
    keeps_below = edit.kind in (*_ADJUSTMENTS, "prune") or (edit.kind == "ask" and len(columns) == 1)
    standing, n_lost = [], 0
    for old in live.standing:
        if not old.path.startswith(edit.path) or (old.kind == "prune" and keeps_below):
            standing.append(old)
        elif old.path == edit.path and edit.kind != "prune":
            standing += [old] * (edit.kind in _ADJUSTMENTS)
        elif keeps_below and (path := _new_path(before, after, old.path, edit.path)) is not None:
            standing.append(old._replace(path=path))
        else:
            n_lost += 1
    standing.append(StandingEdit(edit.path, edit.kind))
    notice = ""
    if n_lost:
        notice = words.say_count(
            "That replaced {count} of your edits further down. Undo brings it back.",
            "That replaced {count} of your edits further down. Undo brings them back.",
            n_lost,
        )
    elif keeps_below and edit.kind != "prune" and after.n_leaves < before.n_leaves:
        notice = words.say_count(
            "{count} question further down no longer separates any rows, so it is gone.",
            "{count} questions further down no longer separate any rows, so they are gone.",
            before.n_leaves - after.n_leaves,
        )
    return tuple(dict.fromkeys(standing)), notice


def _new_path(before: Tree, after: Tree, path: str, top: str) -> str | None:
    """Where a node below `top` is now. It moves up if a question above it has no rows left to separate."""
    now = top
    for depth in range(len(top), len(path)):
        if depth == len(top) or _is_same(before, path[:depth], after, now):
            now += path[depth]
    return now if follow(after, now)[1] == now and _is_same(before, path, after, now) else None


def _is_same(before: Tree, path: str, after: Tree, now: str) -> bool:
    """Whether two nodes ask the same question, or are both leaves."""
    one, other = Split.at(before, follow(before, path)[0]), Split.at(after, follow(after, now)[0])
    return one == other
