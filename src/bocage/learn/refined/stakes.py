"""Guiding a search by what answers cost, so that it spends its leaves where the decision turns.

A row's *stake* in an answer is what that answer saves over the dearest one. With the stakes as the row's
weights for the classes, the heaviest class of a node is its cheapest answer, and a question gains only by
parting rows that call for different answers. A row near the break-even probability hardly counts.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bocage.engine.nodes import Tree
from bocage.learn.refined.guide import Guide
from bocage.task.task import Task

#: How much of the stakes follows each possible outcome, rather than the expected one. That part changes
#: smoothly with the probability, so it still orders the leaves on either side of the turn.
_SMOOTH_SHARE = 0.3


def by_stakes(guide: Guide, task: Task) -> Guide:
    """The same rows, labelled and weighed by their stakes. It guides the questions, never the estimates."""
    if task.decision is None:
        return guide
    costs, odds = task.decision.cost_table(task.n_outputs), guide.labels * task.chance_factors
    expected = odds @ costs
    sharp = expected.max(axis=1, keepdims=True) - expected
    stakes = sharp + _SMOOTH_SHARE * (_smooth_stakes(odds, costs) - sharp)
    # Even a row with nothing at stake has a little weight, so that no node is without any.
    stakes = np.maximum(stakes, 0) + 1e-6 * np.ptp(costs) * task.chance_factors.min()
    totals = stakes.sum(axis=1)
    weight = guide.weight * totals
    return replace(
        guide, labels=stakes / totals[:, None], weight=weight * (guide.weight.sum() / weight.sum())
    )


def with_merit_of_stakes(tree: Tree, task: Task) -> Tree:
    """A tree of observed values, whose questions are worth what they part of its rows' stakes, by Gini."""
    if task.decision is None:
        return tree
    costs = task.decision.cost_table(task.n_outputs)
    stakes = _smooth_stakes(tree.value * task.chance_factors, costs) * (tree.weight / tree.weight[0])[:, None]
    totals = stakes.sum(axis=1)
    impurity = totals - np.square(stakes).sum(axis=1) / np.where(totals > 0, totals, 1.0)
    if not impurity[0] > 0:
        return tree
    splits, merit = tree.splits, np.zeros(tree.n_nodes)
    merit[splits] = impurity[splits] - impurity[tree.left[splits]] - impurity[tree.left[splits] + 1]
    return replace(tree, merit=np.maximum(merit, 0) / impurity[0])


def _smooth_stakes(odds: NDArray, costs: NDArray) -> NDArray[np.float64]:
    return odds @ (costs.max(axis=1, keepdims=True) - costs)
