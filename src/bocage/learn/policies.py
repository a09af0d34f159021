"""What a decision costs and catches on some rows, beside the policies that need no decision."""

import math

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.model.record import PolicyFigures, PolicyRecord, Source
from bocage.task.scorer import Estimate, Scorer
from bocage.task.task import Task


def measure_policy(
    task: Task, data: Dataset, estimates: NDArray, answers: NDArray, source: Source
) -> PolicyRecord | None:
    """None for a task that has no decision."""
    if (decision := task.decision) is None:
        return None
    scorer, y, output = Scorer(data), data.y.astype(np.intp), decision.output
    chances = task.chances(estimates)

    def figures(given: NDArray) -> dict[str, Estimate]:
        acts, is_label = given == output, y == output
        cost = scorer.ratio(decision.cost_table(data.target.n_outputs)[y, given]) if decision.costs else None
        return {
            "share": scorer.share(acts),
            "recall": scorer.share(acts, is_label),
            "precision": scorer.share(is_label, acts),
            "cost": cost or Estimate(),
        }

    own = figures(answers)
    return PolicyRecord(
        source=source,
        n_rows=int(data.count_rows()[0]),
        own=_part(own, "value"),
        low=_part(own, "low"),
        high=_part(own, "high"),
        likeliest=_part(figures(chances.argmax(axis=1)), "value"),
        everyone=_part(figures(np.full(len(y), output)), "value"),
        no_one=_part(figures(decision.otherwise(chances)), "value"),
    )


def _part(figures: dict[str, Estimate], part: str) -> PolicyFigures:
    def known(name: str) -> float | None:
        number = float(getattr(figures[name], part))
        return number if math.isfinite(number) else None

    return PolicyFigures(
        share=known("share"), recall=known("recall"), precision=known("precision"), cost=known("cost")
    )
