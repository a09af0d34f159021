"""Running each model of a comparison: the same rows to learn from, and the same rows to predict."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Target
from bocage.engine.columns.matrix import Matrix
from bocage.errors import BocageError
from bocage.learn.folds import Folds
from bocage.study.base.held_out import require_other_rows, seen_as
from bocage.study.base.refits import (
    Basis,
    Predictions,
    absent_roles,
    fold_models,
    folded_basis,
    folds_of,
    predict,
    standing_basis,
    usable_folds,
    why_no_refit,
)
from bocage.study.base.rows import Rows
from bocage.study.compare.adapters import BASELINES, ModelAdapter, family_learner
from bocage.study.compare.baselines import spread_classes
from bocage.study.evaluate.breakdown import Grouping
from bocage.task.task import Task


class ModelRun(NamedTuple):
    """One model's predictions, and how they were made."""

    basis: Basis
    found: Predictions
    #: How many rows the model learnt from, if only a sample.
    sampled: int | None = None


@dataclass(frozen=True)
class Runner:
    """Gets each model's predictions for the same folds, or for the same test rows."""

    data: Dataset
    task: Task
    test: Dataset | None = None
    #: The fitted model whose reading of the table `data` is, if there is one.
    lead: Rows | None = None
    cv: Any = None
    #: The groups of the rows to predict, and the group of each row of `data`.
    by: Grouping | None = None
    groups: NDArray | None = None

    def __post_init__(self) -> None:
        if self.test is not None:
            require_other_rows(self.data, self.test)

    @property
    def scored(self) -> Dataset:
        return self.data if self.test is None else self.test

    @cached_property
    def plan(self) -> Folds:
        plan = folds_of(self.lead, self.cv) if self.lead else usable_folds(self.data, self.task, self.cv, 0)
        if not plan.folds:
            raise BocageError("There are too few rows to hold any out. Give more rows, or test rows.")
        return plan

    @cached_property
    def features(self) -> tuple[Dataset, Matrix]:
        """The rows to learn from and those to predict, in the leading model's columns."""
        return self.data, self.data.matrix if self.test is None else seen_as(self.test, self.data.schema)

    def run(self, adapter: ModelAdapter) -> ModelRun:
        data, asked = adapter.data, adapter.asked
        task = replace(self.task, target=data.target)
        parts: list[tuple[NDArray, NDArray]] = []
        if self.test is not None:
            values, sampled = adapter.learner(data, asked, task)
            basis, parts = Basis("held-out", asked.n_rows), [(np.arange(asked.n_rows), values)]
        else:
            threads = data.threads.stage("comparing", len(self.plan.folds))
            for train, test in self.plan.folds:
                values, sampled = adapter.learner(data.take(train), asked.take(test), task)
                parts.append((test, values))
                threads.advance(1)
            basis = folded_basis(self.plan)
        basis = replace(Basis("supplied", basis.n_rows) if adapter.frozen else basis, caveats=adapter.caveats)
        parts = [(rows, self._aligned(values, data.target)) for rows, values in parts]
        return ModelRun(basis, Predictions.join(self.scored, parts), sampled)

    def run_baseline(self, name: str, data: Dataset, asked: Matrix) -> ModelRun:
        if name == "groups":
            if self.by is None or self.groups is None:
                raise BocageError("The baseline 'groups' is the mean of each group, so it needs by=.")
            data, asked = replace(data, matrix=Matrix([self.groups])), Matrix([self.by.codes])
        return self.run(ModelAdapter(BASELINES[name], data, asked))

    def run_fitted(self, rows: Rows, test: Rows | None) -> ModelRun:
        """Refit a model that has seen the rows to predict. Otherwise it is applied as it stands."""
        model, caveat = rows.model, why_no_refit(rows.model)
        if test is not None:
            held_out = rows.is_training and not caveat
            basis = Basis("held-out", test.data.n_rows) if held_out else standing_basis(test, caveat)
            return self._apply(test, basis, [np.arange(test.data.n_rows)])
        tests = [fold.test for fold in self.plan.folds]
        if caveat or not rows.is_training:
            basis = replace(standing_basis(rows, caveat), n_rows=folded_basis(self.plan).n_rows)
            return self._apply(rows, basis, tests)
        if rows is self.lead and self.cv is None:
            basis, fitted_folds = fold_models(rows)
            return ModelRun(basis, predict(self.data, fitted_folds))
        learner = family_learner(model.family, model.settings)
        return self.run(ModelAdapter(learner, rows.data, rows.data.matrix, absent_roles(rows)))

    def _apply(self, rows: Rows, basis: Basis, parts: list[NDArray]) -> ModelRun:
        values = rows.model.values(rows.data.matrix, rows.data.threads)
        values = self._aligned(values, rows.model.target)
        return ModelRun(basis, Predictions.join(self.scored, [(part, values[part]) for part in parts]))

    def _aligned(self, values: NDArray, target: Target) -> NDArray:
        """Probabilities in the order of the scored rows' classes."""
        classes, scored = target.classes or (), self.scored.target.classes or ()
        if classes == scored:
            return values
        if stray := [label for label in classes if label not in scored]:
            raise BocageError(
                f"One model predicts the class {stray[0]!r}, which the first does not know. Put it first."
            )
        return spread_classes(values, np.array([scored.index(label) for label in classes]), len(scored))
