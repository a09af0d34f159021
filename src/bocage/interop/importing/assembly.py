"""From a Foreign to a Model: columns with sorted levels, and trees numbered level by level."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bocage.data.encoding import are_numbers, level_text
from bocage.data.outcomes import natural_label
from bocage.data.schema import Column, Kind, Label, Schema, Target
from bocage.engine.nodes import LEAF, Tree, left_children
from bocage.interop.importing.foreign import Draft, Feature, Foreign
from bocage.model.model import Model
from bocage.model.observations import from_nodes
from bocage.model.record import Settings
from bocage.model.sizes import Sizes
from bocage.model.totals import subtree_totals
from bocage.task.selection import task_for


def assemble(foreign: Foreign, target: str) -> Model:
    features = foreign.features
    names = foreign.names or [f"x{position}" for position in range(len(features))]
    columns = tuple(map(_column, names, features))
    recodes = list(map(_recode, features, columns))
    has_gaps = np.zeros(len(features), bool)
    for draft in foreign.drafts:
        has_gaps[draft.column[draft.saw_missing & (draft.left >= 0)]] = True
    trees = tuple(_tree(draft, recodes, has_gaps) for draft in foreign.drafts)
    classes = None if foreign.classes is None else tuple(np.asarray(foreign.classes).tolist())
    model = Model(
        Schema(columns, foreign.names is not None),
        task_for(Target(target, classes, _label(classes, trees)), foreign.settings),
        trees,
        foreign.family,
        foreign.ensemble,
        cast(Settings, _settings(foreign.settings, columns)),
    )
    if foreign.ensemble or "monotonic_cst" in model.settings:
        return model
    return _with_sizes(model.with_each_tree(lambda tree: from_nodes(tree, model.schema, model.settings, {})))


def _label(classes: tuple[Label, ...] | None, trees: Sequence[Tree]) -> Label | None:
    """Boosted trees hold no shares of the classes, so neither is known to be the rarer."""
    shares = np.mean([tree.value[0] for tree in trees], axis=0)
    return natural_label(classes or (), np.broadcast_to(shares, 2) if len(shares) == 1 else shares)


def _with_sizes(model: Model) -> Model:
    """A lone tree's impurities give its pruning sequence, unless constraints have clipped its values."""
    root_impurity = float(model.tree.impurity[0]) or 1.0
    least_price = float(model.settings["ccp_alpha"]) / root_impurity
    return replace(model, sizes=Sizes(model.tree, model.task, least_price=least_price))


def _settings(given: Mapping[str, Any], columns: Sequence[Column]) -> dict[str, Any]:
    coded = [at for at, column in enumerate(columns) if column.kind == Kind.CATEGORY]
    return {
        name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        for name, value in {**given, "categorical_features": coded or None}.items()
        if value is not None or name in ("max_features", "max_leaf_nodes")
    }


def _column(name: str, feature: Feature) -> Column:
    labels = list(feature.labels.values())
    numeric = are_numbers(labels)
    if feature.kind == Kind.CATEGORY:
        labels.sort(key=None if numeric else level_text)
    return Column(
        str(name),
        feature.kind,
        tuple(map(level_text, labels)),
        all_levels=feature.all_labels,
        numeric_levels=numeric,
        whole=feature.whole,
        span=feature.span,
    )


def _recode(feature: Feature, column: Column) -> dict[int, int]:
    return {code: column.level_index[level_text(label)] for code, label in feature.labels.items()}


def _level_order(draft: Draft) -> NDArray[np.intp]:
    left, right = draft.left.tolist(), draft.right.tolist()
    order = [0]
    for node in order:
        if left[node] >= 0:
            order += left[node], right[node]
    return np.array(order)


def _tree(draft: Draft, recodes: Sequence[Mapping[int, int]], has_gaps: NDArray[np.bool_]) -> Tree:
    order = _level_order(draft)
    asks = draft.left[order] >= 0
    left = left_children(asks)
    column = np.where(asks, draft.column[order], LEAF).astype(np.int32)
    by_level = np.isin(order, list(draft.level_splits)) & asks
    unseen_left = np.zeros(len(order), bool)
    n_levels = np.zeros(len(order), np.int64)
    levels = []
    for node in np.flatnonzero(by_level).tolist():
        unseen_left[node], codes = draft.level_splits[order[node]]
        recode = recodes[column[node]]
        listed = sorted(recode[code] for code in codes.tolist() if code in recode)
        n_levels[node] = len(listed)
        levels += listed
    weight, value = _weights_and_values(draft, order, left)
    missing_left = draft.missing_left[order] & asks
    return Tree.build(
        asks,
        n_levels,
        column=column,
        threshold=np.where(by_level, np.nan, draft.threshold[order]),
        missing_left=missing_left,
        saw_missing=_meets_gaps(column, missing_left, has_gaps[column] & asks),
        unseen_left=unseen_left,
        lists_all=np.zeros(len(order), bool),
        levels=levels,
        level_left=np.repeat(~unseen_left, n_levels),
        value=value,
        rows=subtree_totals(left, draft.rows[order].astype(np.int64)),
        weight=weight,
        impurity=np.zeros(len(order)) if draft.impurity is None else np.maximum(draft.impurity[order], 0),
        merit=np.maximum(draft.gain[order], 0.0),
    )


def _meets_gaps(column: NDArray, missing_left: NDArray, in_gappy_column: NDArray) -> NDArray[np.bool_]:
    """The splits on a column with gaps, less those that no missing value of that column can reach."""
    if not in_gappy_column.any():
        return in_gappy_column
    # Per node, a bit for each column whose missing values have gone elsewhere.
    barred = [0]
    reached = np.zeros(len(column), bool)
    for node, (position, goes_left) in enumerate(zip(column.tolist(), missing_left.tolist(), strict=True)):
        if position != LEAF:
            inherited, bit = barred[node], 1 << position
            reached[node] = not inherited & bit
            barred += [inherited, inherited | bit] if goes_left else [inherited | bit, inherited]
    return in_gappy_column & reached


def _weights_and_values(draft: Draft, order: NDArray, left: NDArray) -> tuple[NDArray, NDArray]:
    """Boosting libraries keep unshrunken values in their splits, or none: take the mean of the leaves."""
    weight = np.maximum(draft.weight[order], 0).astype(np.float64)
    value = draft.value[order]
    if not weight[left == 0].any():
        weight[:] = 1  # A round that learnt nothing may record no rows.
    if draft.impurity is not None:
        return subtree_totals(left, weight), value
    totals = subtree_totals(left, np.column_stack([weight, value * weight[:, None]]))
    weight = totals[:, 0].copy()
    return weight, np.where(left[:, None] > 0, totals[:, 1:] / np.where(weight, weight, 1)[:, None], value)
