"""Changing a tree by hand. Each edit gives a new Model, with its figures recomputed and the edit recorded.

`data` is encoded under the model's schema, as `study.base.rows.bind` leaves both. An edited tree has no
cross-validated score: no fold can repeat a choice that a person made after seeing every row.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.encoding import encode_column, level_text
from bocage.data.frames import read_series
from bocage.data.names import find_column
from bocage.data.schema import Column, Kind, Schema
from bocage.engine.nodes import LEAF, Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.errors import BocageError, warn
from bocage.learn.observing import with_observations
from bocage.learn.refined.estimates import constrained
from bocage.learn.settings import check, is_count, is_one_of, row_count
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import (
    NodeMeasurer,
    Outline,
    build_tree,
    is_within,
    outline_of,
    places_of,
    rare_among,
)
from bocage.learn.tree.subtrees import SubtreeGrower, greedy_settings
from bocage.learn.tree.validation import typical_prices
from bocage.model.conditions import Split
from bocage.model.folding import leaves_below
from bocage.model.model import Model
from bocage.model.monotonicity import find_breaches
from bocage.model.observations import has_constraints
from bocage.model.record import Source, is_refined
from bocage.model.sizes import Sizes
from bocage.model.totals import subtree_totals


def column_at(model: Model, node: int, column: str | int | None) -> str | int:
    """The column given, or else the one that the node asks about."""
    own = int(_editable(model, node).column[node])
    if column is None and own == LEAF:
        raise BocageError(f"Node {node} is a leaf, so its question needs a column.")
    return own if column is None else column


def read_question(
    schema: Schema, name: str | int, threshold: Any = None, levels: Any = None, missing: str | None = None
) -> Split:
    """A question in the table's own terms. With `missing` alone, it asks whether the value is missing."""
    by_position = is_count(name, 0) and int(name) < len(schema.columns)
    position = int(name) if by_position else schema.names.index(find_column(str(name), schema.names))
    column = schema.columns[position]
    if column.left_out:
        raise BocageError(
            f"Column {column.name!r} was left out of the fit, as an identifier or a copy of the target. "
            "Naming an identifier in categorical_features keeps it."
        )
    check("missing", missing, missing is None or is_one_of(missing, ("left", "right")), "'left' or 'right'")
    missing_left = None if missing is None else missing == "left"
    if column.kind == Kind.CATEGORY:
        if threshold is not None or (levels is None and missing is None):
            raise BocageError(f"Column {column.name!r} is a category. Give the levels that go left.")
        if levels is None:
            return Split(position, negated=not missing_left, missing_left=missing_left)
        labels = levels if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]
        indices = frozenset(_level_index(column, label) for label in labels)
        return Split(position, levels=indices, missing_left=missing_left)
    if levels is not None or (threshold is None and missing is None and column.kind != Kind.BOOLEAN):
        raise BocageError(
            f"Column {column.name!r} has an order. Give the threshold up to which rows go left."
        )
    if threshold is None and missing is not None:
        if missing_left:
            raise BocageError("The question 'is missing' sends missing values right. Give missing='right'.")
        return Split(position, math.inf, missing_left=False)
    return Split(
        position, _encoded(column, 0.5 if threshold is None else threshold), missing_left=missing_left
    )


def _level_index(column: Column, label: Any) -> int:
    if (text := level_text(label)) not in column.level_index:
        known = ", ".join(map(repr, column.levels[:10])) + ", …" * (len(column.levels) > 10)
        raise BocageError(f"Column {column.name!r} has no level {text!r}. It has {known}.")
    return column.level_index[text]


def _encoded(column: Column, threshold: Any) -> float:
    if column.kind == Kind.ORDERED:
        return _level_index(column, threshold) + 0.5
    if isinstance(threshold, Real) and column.kind in (Kind.NUMBER, Kind.BOOLEAN):
        value = float(threshold)
    else:
        values = read_series(np.array([threshold], object), column.name)
        fits = values.kind == column.kind or {values.kind, column.kind} == {Kind.DATE, Kind.DATETIME}
        value = float(encode_column(column, values)[0]) if fits else math.nan
    check(f"The threshold on {column.name!r}", threshold, math.isfinite(value), f"a {column.kind}")
    return value


def set_question(
    model: Model, data: Dataset, node: int, question: Split, *, regrow: bool | None = None
) -> Model:
    """Ask `question` at a node. By default those below are kept if the column is the same, else regrown."""
    editor = _Editor(model, data, node)
    column = data.schema.columns[question.position]
    question, left, right = editor.measurer.split(question, editor.rows)
    if not len(left) or not len(right):
        raise BocageError(
            f"This question on {column.name!r} sends all {len(editor.rows):,} rows of node {node} the same "
            "way. Choose one that separates them."
        )
    if regrow is None:
        regrow = int(model.tree.column[node]) not in (LEAF, question.position)
    outline = editor.outline | {editor.place: question}
    if regrow:
        outline = editor.outside | {editor.place: question}
        outline |= editor.grow({2 * editor.place: left, 2 * editor.place + 1: right})
    edit: dict[str, Any] = {"edit": "set_question", "node": int(node), "column": column.name}
    if question.by_level:
        named = [column.levels[index] for index in sorted(question.levels)]
        edit["right_levels" if question.negated else "left_levels"] = named
    elif math.isfinite(question.threshold):
        edit["threshold"] = question.threshold
    missing = "left" if question.missing_left else "right"
    return _checked(editor.finish(outline, edit | {"missing": missing, "regrown": bool(regrow)}))


def collapse(model: Model, node: int) -> Model:
    """Make a node a leaf. No rows are needed: the node already has its figures."""
    tree = _editable(model, node)
    if tree.column[node] == LEAF:
        raise BocageError(f"Node {node} is already a leaf.")
    places = places_of(tree)
    kept = np.array([not is_within(place, places[node]) for place in places])
    edit = {"edit": "collapse", "node": int(node)}
    return _checked(_rescored(with_edit(model, tree.collapsed(kept)[0], edit)))


def regrow(
    model: Model, data: Dataset, node: int, *, max_depth: int | None = None, max_leaf_nodes: int | None = None
) -> Model:
    """Grow greedily from a node: within the model's limits and price, or unpruned to a given size."""
    editor = _Editor(model, data, node)
    asked = replace(editor.grower.settings, max_depth=max_depth, max_leaf_nodes=max_leaf_nodes)
    if max_depth is None and max_leaf_nodes is None:
        below = editor.grow({editor.place: editor.rows})
    else:
        subtree = editor.subtrees.subtree(editor.rows, asked.max_depth, asked.max_leaf_nodes)
        below = editor.without_rare_levels(outline_of(subtree, editor.place), {editor.place: editor.rows})
    edit = {"edit": "regrow", "node": int(node), "max_depth": max_depth, "max_leaf_nodes": max_leaf_nodes}
    grown = editor.finish(editor.outside | below, edit)
    if find_breaches(grown) and not find_breaches(model):
        # The new questions are the learner's own, so they obey as in a fit.
        grown = with_new_tree(model, editor.grower, constrained(grown.tree, editor.grower.direction), edit)
    return _checked(grown)


def remeasure(model: Model, data: Dataset) -> Model:
    """The same questions, with every figure taken from these rows."""
    editor = _Editor(model, data, 0)
    return _checked(editor.finish(editor.outline, {"edit": "remeasure", "node": 0}))


def with_score_in_view(edited: Model, source: Source) -> Model:
    """Record which rows' score guided the edits. It then flatters the tree, even on held-out rows."""
    *earlier, last = edited.record["edits"]
    return edited.with_facts(edits=[*earlier, last | {"in_view": source}])


def _checked(edited: Model) -> Model:
    """Say which monotonic constraints no longer hold, and record them with the last edit."""
    if not has_constraints(edited.settings):
        return edited
    breaches = find_breaches(edited)
    for breach in breaches:
        (lower, upper), (before, after) = breach.leaves, breach.estimates
        warn(
            f"The edited tree breaks the monotonic constraint on {breach.column!r}: as it rises, the "
            f"estimate goes from {before:.4g} in leaf {lower} to {after:.4g} in leaf {upper}."
        )
    *earlier, last = edited.record["edits"]
    return edited.with_facts(edits=[*earlier, last | {"breaks": [breach.column for breach in breaches]}])


def _editable(model: Model, node: int) -> Tree:
    tree = model.tree
    check("node", node, is_count(node, 0) and node < tree.n_nodes, f"between 0 and {tree.n_nodes - 1}")
    return tree


def _price_of(model: Model) -> float:
    """The `ccp_alpha` that the tree was pruned at. One chosen by folds is the middle of its range."""
    asked, sizes = model.settings.get("ccp_alpha", 0.0), model.sizes
    if not isinstance(asked, str):
        return asked
    if sizes is None:
        return 0.0
    typical = float(typical_prices(sizes.alphas)[sizes.chosen])
    return typical if math.isfinite(typical) else float(sizes.alphas[sizes.chosen])


def with_edit(model: Model, tree: Tree, edit: dict[str, Any]) -> Model:
    """The model around another tree, without the scores and the proof that were the old one's."""
    edits = [*model.record.get("edits", ()), edit]
    edited = replace(model, trees=(tree,), sizes=Sizes(tree, model.task), fold_models=None)
    edited = edited.with_settings(ccp_alpha=_price_of(model)).with_decision_unchecked()
    return edited.with_facts(
        search=None,
        cross_validated=None,
        drift=None,
        rivals=None,
        skill_without_leaks=None,
        held_out=None,
        distilled=None,
        findings=None,
        edits=edits,
    )


def with_new_tree(model: Model, grower: TreeGrower, tree: Tree, edit: dict[str, Any]) -> Model:
    """As `with_edit`, for a tree that was built from the grower's rows."""
    data = grower.data
    task = grower.task.deciding(model.task.decision)
    moved = replace(model, schema=grower.schema, task=task, roles=data.roles, fingerprint=data.fingerprint)
    edited = with_edit(moved.with_class_weights(grower.class_factors), tree, edit)
    return _rescored(with_observations(edited, data))


def _keeps_estimates(model: Model) -> bool:
    """Its rows alone would not give them again."""
    return is_refined(model.settings) or has_constraints(model.settings)


def _rescored(model: Model) -> Model:
    """A refined or constrained tree's estimates are not its rows' means, so its training scores need both."""
    sizes, observed = model.sizes, model.observed
    if not (_keeps_estimates(model) and model.task.adds_up and sizes and observed is not None):
        return model
    weights = model.class_weights
    means = observed.value
    if weights is not None:
        means = means * weights / (means @ weights)[:, None]
    return replace(model, sizes=sizes.at(0, measured=sizes.scores_on(means)))


def _with_kept_estimates(tree: Tree, old: Tree, data: Dataset) -> Tree:
    """A node that holds the very rows of one of the `old` tree's answers as that one did."""
    marks = np.random.default_rng(0).integers(2**62, size=data.n_rows)

    def row_sets(one: Tree) -> list[int]:
        at_leaves = np.zeros(one.n_nodes, np.int64)
        np.add.at(at_leaves, find_leaves(pack_routes(one), data.matrix, data.threads), marks)
        return subtree_totals(one.left, at_leaves).tolist()

    known = dict(zip(row_sets(old), old.value, strict=True))
    held = row_sets(tree)
    if not any(held[leaf] in known for leaf in np.flatnonzero(tree.column == LEAF)):
        return tree  # It answers what was observed everywhere, so it has no estimates to show apart.
    values = [known.get(rows, own) for rows, own in zip(held, tree.value, strict=True)]
    return replace(tree, value=np.array(values))


class _Editor:
    """A model opened at one node."""

    def __init__(self, model: Model, data: Dataset, node: int) -> None:
        tree = _editable(model, node)
        self.model, self.node = model, node
        self.is_refined, settings = is_refined(model.settings), greedy_settings(model, data)
        if self.is_refined:
            budget = settings.budget(model.task.n_outputs)
            settings = replace(settings, search="refined", max_leaf_nodes=budget)
        self.grower = TreeGrower(data, settings, data.threads)
        self.measurer = NodeMeasurer(self.grower)
        self.subtrees = SubtreeGrower(self.measurer, data.threads)
        self.place, self.outline = places_of(tree)[node], outline_of(tree)
        #: The questions that are neither at the node nor below it.
        self.outside = {at: asked for at, asked in self.outline.items() if not is_within(at, self.place)}
        self.rows = self.measurer.rows
        for steps in range(self.place.bit_length() - 1, 0, -1):
            sides = self.measurer.split(self.outline[self.place >> steps], self.rows)[1:]
            self.rows = sides[self.place >> (steps - 1) & 1]
        if not len(self.rows):
            raise BocageError(f"None of these rows reaches node {node}. Give the training table.")

    def grow(self, starts: dict[int, NDArray]) -> Outline:
        """Subtrees at some places, with as many leaves as the model's limit leaves to the node."""
        tree, room = self.model.tree, self.grower.settings.max_leaf_nodes
        if room is not None:
            room = max(room - tree.n_leaves + leaves_below(tree, self.node), len(starts))
        return self.without_rare_levels(self.subtrees.grow(starts, room, _price_of(self.model)), starts)

    def without_rare_levels(self, grown: Outline, starts: dict[int, NDArray]) -> Outline:
        """In a refined tree they go with the unseen ones. A question that needed them is dropped."""
        if not self.is_refined:
            return grown
        fewest = row_count(self.grower.settings.min_samples_leaf, len(self.measurer.rows))
        reached, kept = dict(starts), {}
        for place, split in sorted(grown.items()):
            if place not in reached:
                continue
            common = split.levels - rare_among(split.levels, self.grower, split.position)
            question, *sides = self.measurer.split(replace(split, levels=common), reached[place])
            if min(map(len, sides)) >= fewest:
                kept[place] = question
                reached.update(enumerate(sides, 2 * place))
        return kept

    def finish(self, outline: Outline, edit: dict[str, Any]) -> Model:
        tree, data = build_tree(outline, self.grower), self.grower.data
        if _keeps_estimates(self.model) and self.model.learnt_from(data.fingerprint):
            tree = _with_kept_estimates(tree, self.model.tree, data)
        return with_new_tree(self.model, self.grower, tree, edit)
