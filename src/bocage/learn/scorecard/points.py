"""From a draft's real-valued effects to tables of whole points, and the scale that reads their total."""

import math
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.engine.nodes import LEAF, Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.learn.scorecard.draft import CardDraft, CardQuestion, Questions, group_tables
from bocage.learn.scorecard.search import CardSearch
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import ROOT, Outline, build_tree
from bocage.model.ensemble import Ensemble
from bocage.model.totals import subtree_totals
from bocage.task.task import Link

#: The widest table spans about this many points at least, and this many at most.
_FEWEST_POINTS, _MOST_POINTS = 9, 999
#: Whole points may add this share to the loss, counted as what one question gains by chance for each row.
_ROUNDING_SHARE = 0.001
_OFFSET_STEPS, _FEW_CLASSES = 3, 5


class _Table(NamedTuple):
    """One table, with its effects in the draft's units."""

    tree: Tree
    #: The node of each row of the guide.
    leaves: NDArray[np.int32]
    #: By node and score. Each score's lowest leaf has 0.
    effects: NDArray[np.float64]


class PointsMaker:
    """Finishes the drafts of one search."""

    def __init__(self, search: CardSearch, grower: TreeGrower, rows: NDArray) -> None:
        """`rows` are the grower's rows that the tables count."""
        self.search, self.grower, self.rows, self.loss = search, grower, rows, search.loss
        self.matrix = search.guide.whole_matrix(grower.data.matrix.n_columns)
        exponent = grower.target_exponent
        is_amount = self.loss.link == "identity"
        self.unit = math.ldexp(self.loss.unit, exponent) if is_amount else 1.0
        self.centre = (
            math.ldexp(self.loss.centre, exponent) if is_amount else self.loss.centre + exponent * math.log(2)
        )

    def card(self, draft: CardDraft) -> tuple[tuple[Tree, ...], Ensemble]:
        """The tables, those whose points vary most first, and their scale."""
        if not draft.questions:
            return empty_card(self.grower, self.rows)
        tables = [self._table(draft, questions) for questions in group_tables(draft.questions)]
        step = self._step(draft, tables)
        faintest, difference = _faintest(draft)
        if difference * self.unit < step:
            return self.card(self.search.smaller(draft, faintest))
        points = [np.rint(table.effects * (self.unit / step)) for table in tables]
        offsets = self.centre + self.unit * self._with_offsets(draft, tables, step)[0]
        trees = [_with_points(table.tree, own) for table, own in zip(tables, points, strict=True)]
        trees.sort(key=lambda tree: -tree.merit.sum())
        base = _round_offsets(offsets, step, self.loss.link)
        return tuple(trees), Ensemble(base, "sum", self.loss.link, (0,) * len(trees), step)

    def _table(self, draft: CardDraft, questions: Questions) -> _Table:
        n_real = self.search.guide.data.n_rows
        outline = _outline(questions, np.ones(n_real, bool), ROOT)
        for place, split in outline.items():
            if not np.isnan(self.matrix.columns[split.position]).any():
                outline[place] = replace(split, missing_left=None)  # They will go with most rows.
        tree = build_tree(outline, self.grower, self.rows)
        leaves = find_leaves(pack_routes(tree), self.matrix, self.search.threads)
        nodes, rows = np.unique(leaves[:n_real], return_index=True)
        effects = np.zeros((tree.n_nodes, len(draft.effects)))
        effects[nodes] = sum(one.contrast[rows, None] * draft.effect_of(one) for one in questions)
        effects[nodes] -= effects[nodes].min(axis=0)
        if effects.shape[1] > 1:
            effects -= effects.min(axis=1, keepdims=True)  # What every class gets changes nothing.
        return _Table(tree, leaves, effects)

    def _step(self, draft: CardDraft, tables: list[_Table]) -> float:
        """What a point is worth: the largest round number that loses little, and keeps every question."""
        widest = max(table.effects.max() for table in tables) * self.unit
        top = math.floor(math.log10(widest))
        steps = [float(f"{digit}e{power}") for power in range(top, top - 4, -1) for digit in (5, 2, 1)]
        steps = [step for step in steps if _FEWEST_POINTS <= widest / step <= _MOST_POINTS]
        most = self.loss.total(draft.scores) + _ROUNDING_SHARE * self.search.chance * self.loss.weight.sum()
        least = _faintest(draft)[1] * self.unit
        for step in steps:
            if step <= least and self._with_offsets(draft, tables, step)[1] <= most:
                return step
        return steps[-1]

    def _with_offsets(self, draft: CardDraft, tables: list[_Table], step: float) -> tuple[NDArray, float]:
        """For points of this step, in the draft's units: the best offset of each score, and the loss."""
        size, weight = step / self.unit, self.loss.weight
        totals = size * np.sum([np.rint(table.effects / size)[table.leaves] for table in tables], axis=0).T
        offsets = (draft.scores - totals) @ weight / weight.sum()
        # The classes' offsets pull against one another, so each goes half of its own way.
        damping = 1 if len(offsets) == 1 else 2
        for _ in range(_OFFSET_STEPS):
            slope, curvature = self.loss.derivatives(totals + offsets[:, None])
            offsets = offsets + slope.sum(axis=1) / (damping * curvature.sum(axis=1) + draft.ridge)
        return offsets, self.loss.total(totals + offsets[:, None])


def empty_card(grower: TreeGrower, rows: NDArray) -> tuple[tuple[Tree, ...], Ensemble]:
    """One table without a question, and a scale that gives the average."""
    tree, link = build_tree({}, grower, rows), grower.task.link
    average = tree.value[0]
    scores = average if link == "identity" else np.log(np.maximum(average, 1e-300))
    scores = np.diff(scores) if link == "logistic" else scores
    tree = replace(tree, value=np.zeros((1, len(scores))))
    return (tree,), Ensemble(tuple(scores.tolist()), "sum", link, (0,))


def _faintest(draft: CardDraft) -> tuple[CardQuestion, float]:
    """The last question that makes the least difference, and that difference."""
    differences = [(one, float(np.abs(draft.effect_of(one)).max())) for one in draft.last_questions]
    return min(differences, key=lambda entry: entry[1])


def _outline(questions: Questions, rows: NDArray[np.bool_], place: int) -> Outline:
    """The tree that tells some real rows apart as the questions do."""
    for question in questions:
        left, right = (rows & question.side(side)[: len(rows)] for side in (True, False))
        if left.any() and right.any():
            below = _outline(questions, left, 2 * place) | _outline(questions, right, 2 * place + 1)
            return {place: question.split} | below
    return {}


def _with_points(tree: Tree, points: NDArray) -> Tree:
    """A question holds the mean points of its rows, and its merit is the variance of points that it makes."""
    share = tree.weight / tree.weight[0]
    means = subtree_totals(tree.left, points * share[:, None]) / np.maximum(share, 1e-300)[:, None]
    value = np.where((tree.column == LEAF)[:, None], points, means)
    shifts = value[1:] - value[tree.parent[1:]]
    # What every class gets changes nothing.
    spread = share[1:] * (shifts.var(axis=1) if value.shape[1] > 1 else np.square(shifts[:, 0]))
    merit = np.bincount(tree.parent[1:], spread, tree.n_nodes).astype(np.float64)
    return replace(tree, value=value, merit=merit)


def _round_offsets(offsets: NDArray, step: float, link: Link) -> tuple[float, ...]:
    """To a fraction of a point. No classes may tie, or rounding error would pick the answer."""
    per_point = 10 if len(offsets) <= _FEW_CLASSES else 100
    grid, counts = Decimal(repr(step)) / per_point, []
    taken = {0} if link == "logistic" else set()
    for offset in offsets.tolist():
        count = round(offset / float(grid))
        while count % per_point in taken:
            count += 1
        taken.add(count % per_point)
        counts.append(count)
    # Only the differences between the classes' scores matter.
    least = min(counts) if link == "softmax" else 0
    return tuple(float((count - least) * grid) for count in counts)
