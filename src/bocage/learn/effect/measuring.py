"""What some rows of an experiment show: the effect among them, and what ranking them by a model gains."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from bocage.engine.nodes import Tree
from bocage.learn.effect.experiment import Experiment
from bocage.model.effect import ContrastRecord, UpliftRecord, as_bounds
from bocage.model.record import FEWEST_ROWS
from bocage.task.effect import TreatmentEffect
from bocage.task.intervals import mean_interval
from bocage.task.moments import Moments
from bocage.task.scorer import Estimate, Scorer
from bocage.task.task import Task

#: The variance of a whole arm counts for this many rows in that of a segment, which it can only raise.
_PRIOR_ROWS = 5


def contrast(experiment: Experiment, rows: NDArray) -> ContrastRecord:
    """The arms' own outcomes, and the difference of their adjusted ones with Welch's interval."""
    data = replace(experiment.data.without_features(), weight=experiment.arm_weights).take(rows)
    arm = experiment.treated[rows].astype(np.intp)
    counts = np.bincount(arm, minlength=2)
    if counts.min() < FEWEST_ROWS:  # The figures of so few rows would give those rows away.
        return {"rows": counts.tolist(), "outcomes": [None, None], "effect": as_bounds(Estimate())}
    outcome = experiment.adjusted[rows]
    plain, adjusted = (Moments.of_rows(values, data, arm, 2) for values in (data.y, outcome))
    effect, n_units = float(np.diff(adjusted.value)[0]), adjusted.n_units
    found = Estimate(effect)
    # Equal numbers, such as sums of which none was spent, say nothing of how far others could differ.
    if n_units.min() > 1.5 and (data.target.counted or np.ptp(data.y) > 0):
        variances = np.square(adjusted.error) * n_units / (n_units - 1)
        if data.target.counted:
            variances += _doubt_of_rare_events(plain)
        elif data.groups is None:
            # A few rows of a skewed outcome that miss its tail have a low mean and a low variance at once.
            shortfall = np.maximum(experiment.arm_variances / n_units - variances, 0)
            variances += shortfall * _PRIOR_ROWS / (_PRIOR_ROWS + n_units)
        total = variances.sum()
        freedom = 1 / (np.square(variances / total) / (n_units - 1)).sum() if total else n_units.sum()
        if data.groups is not None:
            # A group that has rows in both arms moves both of them together.
            pulls = data.weights * (outcome - adjusted.value[arm]) / adjusted.weight[arm]
            control, treated = (np.bincount(data.groups, pulls * (arm == side)) for side in (0, 1))
            total = max(total - 2 * control @ treated, 0.0)
        error = np.sqrt(total * freedom / (freedom + 1))  # `mean_interval` corrects for few units itself.
        found = Estimate(*map(float, mean_interval(effect, error, freedom + 1)))
    if data.target.counted:
        found = Estimate(*np.clip([found.value, found.low, found.high], -1, 1))
    return {"rows": counts.tolist(), "outcomes": plain.value.tolist(), "effect": as_bounds(found)}


def _doubt_of_rare_events(rates: Moments) -> NDArray[np.float64]:
    """What one more row of each class would add to a rate's variance, as Agresti and Caffo do."""
    rate, n_rows = rates.value, rates.rows
    drawn_in = (rate * n_rows + 1) / (n_rows + 2)
    return (drawn_in * (1 - drawn_in) - rate * (1 - rate)) / (n_rows + 2)


def node_contrasts(
    experiment: Experiment, tree: Tree, leaves: NDArray, rows: NDArray
) -> list[ContrastRecord]:
    """Per node, among those of `rows` that reach it. `leaves` has an entry for every row."""
    below = np.eye(tree.n_nodes, dtype=bool)
    for node in range(tree.n_nodes - 1, 0, -1):
        below[tree.parent[node]] |= below[node]
    return [contrast(experiment, rows[reached[leaves[rows]]]) for reached in below]


class UpliftCurve(NamedTuple):
    """From no row to all of them, the best estimates first: the share treated, and the gain per row."""

    share: NDArray[np.float64]
    gain: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    #: The gain of treating the same share, drawn at random.
    at_random: NDArray[np.float64]


class Ranking:
    """Some rows of an experiment, in the order of estimates that did not learn from them."""

    def __init__(self, experiment: Experiment, rows: NDArray, estimates: NDArray, task: Task) -> None:
        self.task = task = cast(TreatmentEffect, task)
        self.estimates = estimates
        self.scorer = Scorer(experiment.data.without_features().take(rows))
        self.gains = task.sign * experiment.scores[rows]
        self.ranks = np.unique(-task.sign * estimates, return_inverse=True)[1]
        self.shares = np.bincount(self.ranks, self.scorer.weight) / self.scorer.weight.sum()

    def curve(self) -> UpliftCurve:
        steps = (self.scorer.ratio(self.gains * (self.ranks <= rank)) for rank in range(len(self.shares)))
        points = [(0.0, 0.0, 0.0), *((one.value, one.low, one.high) for one in steps)]
        share, (gain, low, high) = np.append(0.0, np.cumsum(self.shares)), np.transpose(points)
        return UpliftCurve(share, gain, low, high, share * gain[-1])

    def record(self) -> UpliftRecord:
        ratio, net = self.scorer.ratio, self.gains - self.task.cost
        lead = (0.5 - np.cumsum(self.shares) + self.shares / 2)[self.ranks]
        chosen = self.task.is_worth_treating(self.estimates)
        return {
            "n_rows": len(net),
            "area": as_bounds(ratio(lead * (net - ratio(net).value))),
            "share": float(np.average(chosen, weights=self.scorer.weight)),
            "targeted": as_bounds(ratio(net * chosen)),
            "everyone": as_bounds(ratio(net)),
            "advantage": as_bounds(ratio(-net * ~chosen)),
        }
