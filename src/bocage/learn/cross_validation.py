"""A model's one cross-validated score: what its folds' models make of the rows that they did not see.

As for any other rows, the baseline is the average of the rows that are scored, and they count by their sample
weights alone. Class weights are undone for the skill, and stand for the answers.
"""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.learn.drift import drift_over_folds
from bocage.learn.folds import Folds
from bocage.learn.policies import measure_policy
from bocage.model.model import Model
from bocage.model.record import CrossValidatedRecord
from bocage.task.sums import ScoreSums
from bocage.task.task import Task

#: The roles that shape the folds.
FOLD_ROLES = ("groups", "time")
#: A fitted model keeps its folds' models up to about this many bytes.
_MOST_KEPT_BYTES = 16_000_000
_BYTES_PER_NODE = 72
_MOST_CELLS = 2_000_000


class FoldModels(NamedTuple):
    """A model for each fold of a plan, with every choice made as that fold's advisers made it."""

    plan: Folds
    models: Sequence[Model]
    #: That of the Dataset whose rows the plan numbers.
    checksum: int
    #: Its `ordered_hash`, and by role, its groups and times.
    ordered_hash: int
    roles: Mapping[str, NDArray]

    @classmethod
    def of(cls, plan: Folds, models: Sequence[Model], data: Dataset) -> "FoldModels":
        roles = {role: getattr(data, role).copy() for role in FOLD_ROLES if role in data.roles}
        return cls(plan, models, data.checksum, data.ordered_hash, roles)

    def with_roles(self, data: Dataset) -> Dataset:
        """The training table in its order gets back the groups and times that a study was not given."""
        absent: dict[str, Any] = {role: cells for role, cells in self.roles.items() if role not in data.roles}
        if not absent or data.ordered_hash != self.ordered_hash:
            return data
        return replace(data, roles={**data.roles, **dict.fromkeys(absent)}, **absent)

    @property
    def is_small(self) -> bool:
        n_bytes = sum(rows.nbytes for fold in self.plan.folds for rows in fold)
        trees = (tree for model in self.models for tree in model.trees)
        n_bytes += sum(_BYTES_PER_NODE * tree.n_nodes + tree.value.nbytes for tree in trees)
        return n_bytes <= _MOST_KEPT_BYTES


@dataclass(frozen=True)
class HeldOutSums:
    """All that a skill and its standard error need of some rows. Those of folds and of workers add up."""

    totals: ScoreSums
    #: The loss of the trees' roots alone.
    root_loss: float
    #: Where each row is its own unit: the sums of products of its loss and its baseline's, two by two.
    products: NDArray[np.float64]
    #: Otherwise, by unit: the loss, the baseline's loss and the rows.
    by_unit: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        task: Task,
        estimates: NDArray,
        root: NDArray,
        baseline: NDArray,
        y: NDArray,
        weight: NDArray,
        units: NDArray | None = None,
        n_units: int = 0,
        class_weights: NDArray | None = None,
    ) -> "HeldOutSums":
        chances, root = task.unweighted(estimates, class_weights), task.unweighted(root, class_weights)
        losses, base = task.losses(chances, y), task.losses(baseline[None], y)
        totals = ScoreSums.of(losses, base, task.hits(estimates, y), weight)
        root_loss = float(np.sum(weight * task.losses(root[None], y)))
        weighed = np.array([losses, base]) * weight
        if units is None:
            return cls(totals, root_loss, np.einsum("ik,jk->ij", weighed, weighed), np.zeros((3, 0)))
        by_unit = [np.bincount(units, amounts, n_units) for amounts in (*weighed, None)]
        return cls(totals, root_loss, np.zeros((2, 2)), np.array(by_unit, np.float64))

    def __add__(self, other: "HeldOutSums") -> "HeldOutSums":
        return HeldOutSums(*map(operator.add, vars(self).values(), vars(other).values()))

    def record(self, *, constant: bool) -> CrossValidatedRecord:
        """A `constant` target leaves nothing to explain, whatever rounding does to its mean."""
        totals = self.totals
        n_units = int(np.count_nonzero(self.by_unit[2])) or totals.n_rows
        record = CrossValidatedRecord(
            skill=0.0, error=0.0, n_units=n_units, accuracy=totals.accuracy, root_skill=0.0
        )
        if constant or math.isnan(totals.skill):
            return record
        # As in `Scorer`: a unit pulls the ratio r of the losses by its own loss less r times its baseline's.
        pull = np.array([1, totals.skill - 1]) / totals.baseline_loss
        variance = max(pull @ self.products @ pull + np.square(pull @ self.by_unit[:2]).sum(), 0.0)
        error = math.sqrt(variance * n_units / (n_units - 1)) if n_units > 1 else None
        return record | {
            "skill": totals.skill,
            "error": error,
            "root_skill": 1 - self.root_loss / totals.baseline_loss,
        }


def cross_validated(model: Model, data: Dataset, plan: Folds, models: Sequence[Model]) -> Model:
    """`model`, with the score of `models`: one for each fold of `plan`, however they were grown."""
    task = model.task
    usable = [task.can_learn_from(data.y[fold.train]) for fold in plan.folds]
    if not any(usable):
        return model
    models = [one for one, kept in zip(models, usable, strict=True) if kept]
    plan = plan.where(lambda rows: task.can_learn_from(data.y[rows]))
    units = _units_of_scores(plan)
    n_units = 0 if units is None else int(units.max()) + 1
    # Scaled by a power of two, so that no loss overflows.
    exponent = task.exponent_of(data.y)
    weight = data.weights / data.weights.max()
    scaled = replace(data, y=np.ldexp(data.y, -exponent), weight=None if data.weight is None else weight)
    scored = scaled.without_features().take(np.concatenate([fold.test for fold in plan.folds]))
    baseline, parts = task.baseline(scored), []
    # Estimates have a column per class, so they are kept only where something else reads them.
    is_kept, by_fold, factors = plan.kind == "time" or task.decision is not None, [], model.class_weights
    for one, (train, tested) in zip(models, plan.folds, strict=True):
        root = _root(one, scaled, train, exponent)
        for rows in np.array_split(tested, 1 if is_kept else len(tested) * task.n_outputs // _MOST_CELLS + 1):
            values = one.values_at(data.matrix, rows, data.threads)
            if is_kept:
                by_fold.append(values)
            estimates, own = (
                (np.ldexp(values, -exponent), root, baseline),
                None if units is None else units[rows],
            )
            parts.append(
                HeldOutSums.of(task, *estimates, scaled.y[rows], weight[rows], own, n_units, factors)
            )
    score = sum(parts[1:], parts[0]).record(constant=scored.y.min() == scored.y.max())
    model = replace(model, fold_models=FoldModels.of(plan, models, data)).with_facts(
        cross_validated=score, drift=drift_over_folds(task, data, plan, by_fold)
    )
    if task.decision is None:
        return model
    if units is not None:
        scored = replace(scored, groups=units[np.concatenate([fold.test for fold in plan.folds])])
    values = np.concatenate(by_fold)
    return model.with_facts(
        policy=measure_policy(task, scored, values, task.decide(values), "cross-validated")
    )


def _root(model: Model, scaled: Dataset, train: NDArray, exponent: int) -> NDArray[np.float64]:
    """What a fold's model would answer without any question."""
    if model.ensemble is None:
        return np.ldexp(model.tree.value[0], -exponent)
    average = model.task.baseline(scaled.without_features().take(train))
    factors = model.class_weights
    return average if factors is None else average * factors / (average @ factors)


def _units_of_scores(plan: Folds) -> NDArray | None:
    """A row that several folds hold out is one unit."""
    if plan.units is not None or plan.kind != "custom":
        return plan.units
    return np.arange(max(int(fold.test[-1]) for fold in plan.folds) + 1)
