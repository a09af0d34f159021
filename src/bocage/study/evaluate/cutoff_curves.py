"""What every cutoff on one class's chance would give: the ROC, precision-recall, gains and cost curves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bocage.study.base.refits import Predictions
from bocage.task.decision import Decision
from bocage.task.gains import Gains
from bocage.task.task import Task

#: A curve keeps about this many points along each of its share, its recall and its cutoff.
_POINTS = 50


@dataclass(frozen=True)
class OperatingPoint:
    """What the model's own answers give."""

    #: None where the answers do not follow from a cutoff on this class.
    cutoff: float | None
    share: float
    recall: float
    false_positive_rate: float
    precision: float
    cost: float


@dataclass(frozen=True)
class CutoffCurves:
    """Per cutoff, from the highest: the result of answering the class wherever its chance reaches it."""

    cutoff: NDArray[np.float64]
    share: NDArray[np.float64]
    recall: NDArray[np.float64]
    false_positive_rate: NDArray[np.float64]
    precision: NDArray[np.float64]
    #: Per row. Unless the model `has_costs`, every error costs 1.
    cost: NDArray[np.float64]
    has_costs: bool
    cost_of_no_one: float
    chosen: OperatingPoint


def cutoff_curves(task: Task, found: Predictions, output: int) -> CutoffCurves | None:
    """None unless the rows hold both that class and another."""
    data, own = found.data, task.decision
    is_label, weight = data.y == output, data.weights / data.weights.sum()
    if task.label(output) is None or is_label.all() or not is_label.any():
        return None
    chances = task.chances(found.values) if own else found.chances(task)
    chance = chances[:, output]
    chance = np.full_like(chance, weight @ chance) if found.flat else chance
    gains, rule = Gains.of(chance, data, output), Decision("cutoff", output, 0.0, own.costs if own else None)
    costs, y = rule.cost_table(task.n_outputs), data.y.astype(np.intp)
    idle = costs[y, rule.otherwise(chances)]
    level = np.searchsorted(-gains.chance, -chance)
    cost = weight @ idle + np.cumsum(np.bincount(level, weight * (costs[y, output] - idle)))
    false_alarms = gains.acted - gains.caught

    steps = np.linspace(0, 1, _POINTS + 1)
    marks = [np.searchsorted(rising, steps) for rising in (gains.share, gains.recall, 1 - gains.chance)]
    kept = np.unique(np.minimum(np.concatenate([*marks, [cost.argmin()]]), len(cost) - 1))

    answers = found.decided(task)
    acts, scorer = answers == output, found.scorer
    return CutoffCurves(
        cutoff=gains.chance[kept],
        share=gains.share[kept],
        recall=gains.recall[kept],
        false_positive_rate=(false_alarms / false_alarms[-1])[kept],
        precision=gains.precision[kept],
        cost=cost[kept],
        has_costs=rule.costs is not None,
        cost_of_no_one=float(weight @ idle),
        chosen=OperatingPoint(
            cutoff=task.cutoff_for(output, found.class_weights),
            share=float(weight @ acts),
            recall=scorer.share(acts, is_label).value,
            false_positive_rate=scorer.share(acts, ~is_label).value,
            precision=scorer.share(is_label, acts).value,
            cost=float(weight @ costs[y, answers]),
        ),
    )
