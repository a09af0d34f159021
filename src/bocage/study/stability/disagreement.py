"""The rows on which some trees disagree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Target
from bocage.engine.nodes import LEAF
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.grower import TreeGrower
from bocage.model.conditions import Rule, path_to
from bocage.model.model import Model

#: Numbers disagree when they are this many standard deviations of the first tree's answers apart.
_GAP = 0.5
#: A region is worth naming if it holds this share of the disputed rows, at this many times their usual rate.
_LEAST_HELD, _LEAST_LIFT = 0.2, 2.0
_REGION_DEPTH, _LEAST_ROWS = 3, 5


@dataclass(frozen=True)
class DisputedRegion:
    """A part of the table where disagreement is common."""

    rule: Rule
    n_rows: int
    n_disputed: int


@dataclass(frozen=True, eq=False)
class Disagreement:
    """The rows that some trees answer differently."""

    #: Their positions in the caller's table, from 0, the widest disagreement first.
    rows: NDArray[np.intp]
    #: Their share of all the rows.
    share: float
    #: For a number, how far apart two answers must be to disagree. Classes disagree if they differ.
    gap: float | None
    #: Where the rows gather, if anywhere.
    hotbed: DisputedRegion | None


def find_disagreement(models: Sequence[Model], data: Dataset) -> tuple[Disagreement, list[float]]:
    """Also return, for each model, the share of the rows on which it disagrees with the first."""
    task = models[0].task
    leaves = [model.leaves(data.matrix, data.threads) for model in models]
    values = [model.tree.value for model in models]
    answers = np.array([task.decide(value)[at] for value, at in zip(values, leaves, strict=True)])
    # What each tree estimates for the output that the first one follows.
    outputs = task.followed(values[0])[leaves[0]]
    levels = np.array([value[at, outputs] for value, at in zip(values, leaves, strict=True)])
    spread = task.spread_of(answers[0])
    gap = None if spread is None else _GAP * spread
    disputed = np.ptp(answers, axis=0) > (gap or 0)
    rows = np.flatnonzero(disputed)
    rows = rows[np.argsort(-np.ptp(levels[:, rows], axis=0), kind="stable")]
    dispute = Disagreement(
        rows=rows if data.kept is None else np.flatnonzero(data.kept)[rows],
        share=float(disputed.mean()),
        gap=gap,
        hotbed=_disputed_region(disputed, data) if len(rows) >= _LEAST_ROWS else None,
    )
    return dispute, (np.abs(answers - answers[0]) > (gap or 0)).mean(axis=1).tolist()


def _disputed_region(disputed: NDArray[np.bool_], data: Dataset) -> DisputedRegion | None:
    """The leaf that stands out most in a small tree that predicts disagreement."""
    data = replace(data, target=Target("disputed"), y=disputed.astype(np.float64), weight=None)
    settings = TreeSettings("squared_error", max_depth=_REGION_DEPTH, min_samples_leaf=_LEAST_ROWS)
    grower = TreeGrower(data, settings, data.threads)
    tree = grower.grow(data.threads)
    rate = tree.value[:, 0]
    excess = np.where(tree.column == LEAF, tree.rows * (rate - rate[0]) * np.abs(rate - rate[0]), -np.inf)
    leaf = int(excess.argmax())
    n_disputed = round(rate[leaf] * tree.rows[leaf])
    if n_disputed < _LEAST_HELD * disputed.sum() or rate[leaf] < _LEAST_LIFT * rate[0]:
        return None
    return DisputedRegion(path_to(tree, grower.schema, leaf)[-1].rule, int(tree.rows[leaf]), n_disputed)
