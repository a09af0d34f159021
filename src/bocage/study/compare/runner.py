"""Running each model of a comparison: the same rows to learn from, and the same rows to predict."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Target
from bocage.engine.columns.matrix import Matrix
from bocage.errors import BocageError
from bocage.learn.fitting import fit_fold_models
from bocage.learn.folds import Folds
from bocage.learn.tree.grower import NO_WEIGHT
from bocage.model.model import Family, Model
from bocage.model.record import READABLE
from bocage.study.base.held_out import seen_as
from bocage.study.base.refits import (
    Basis,
    FairModels,
    Predictions,
    chose_cutoff_on,
    fair_models,
    folded_basis,
    folds_of,
    on_folds,
    refit,
    refit_on_each,
    require_roles,
    standing_basis,
    usable_folds,
    why_no_refit,
)
from bocage.study.base.rows import Rows
from bocage.study.compare.adapters import BASELINES, ModelAdapter
from bocage.study.compare.baselines import most_linear_rows
from bocage.study.evaluate.breakdown import Grouping
from bocage.task.task import Task

#: By loss, what a baseline tree or scorecard needs to aim at it.
_BASELINE_CRITERIA = {"poisson": {"criterion": "poisson"}}


class ModelRun(NamedTuple):
    """One model's predictions, and how they were made."""

    basis: Basis
    found: Predictions
    #: How many rows the model learnt from, if only a sample.
    sampled: int | None = None
    #: In the model, or on average in those of its folds. None unless it is made of trees.
    n_questions: int | None = None


def _mean_size(sizes: Sequence[Any]) -> int | None:
    return None if None in sizes else round(float(np.mean(sizes)))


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
    #: As in `Rows`.
    n_copied: int = 0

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
        data = self.data.without_formulas()
        return data, data.matrix if self.test is None else seen_as(self.test, data.schema)

    def run(self, adapter: ModelAdapter) -> ModelRun:
        data, asked = adapter.data, adapter.asked
        task = replace(self.task, target=data.target)
        tests: list[NDArray]
        if self.test is not None:
            basis, tests = Basis("held-out", asked.n_rows), [np.arange(asked.n_rows)]
            learnt = [adapter.learn(np.arange(data.n_rows), asked, task)]
        else:
            basis, tests = folded_basis(self.plan), [fold.test for fold in self.plan.folds]
            threads, learnt = data.threads.stage("comparing", len(tests)), []
            for train, test in self.plan.folds:
                learnt.append(adapter.learn(train, asked.take(test), task))
                threads.advance(1)
        basis = replace(Basis("supplied", basis.n_rows) if adapter.frozen else basis, caveats=adapter.caveats)
        values, sampled, sizes = zip(*learnt, strict=True)
        found = self._joined(zip(tests, values, strict=True), data.target)
        return ModelRun(basis, found, sampled[-1], _mean_size(sizes))

    def run_family(
        self, family: Family, settings: Mapping[str, Any], data: Dataset, asked: Matrix
    ) -> ModelRun:
        """The folds of a tree or a scorecard come from one fit, as they do for its own score."""
        if self.test is not None:
            model = refit(family, settings, data)
            parts = [(np.arange(asked.n_rows), model.values(asked, data.threads))]
            found = self._answered(self._joined(parts, data.target, model.class_weights), model)
            return ModelRun(Basis("held-out", asked.n_rows), found, None, model.n_questions)
        if family in READABLE and (own := fit_fold_models(data, settings, self.plan, family)):
            plan, models = own.plan, own.models
        else:
            plan = self.plan
            models = refit_on_each(family, settings, data, [fold.train for fold in plan.folds])
        run = self._run_folds(on_folds(plan, models), data)
        return run._replace(n_questions=_mean_size([model.n_questions for model in models]))

    def _run_folds(self, fair: FairModels, data: Dataset) -> ModelRun:
        if len(fair.folds) < len(self.plan.folds):
            raise BocageError(NO_WEIGHT)
        parts = [(rows, model.values_at(data.matrix, rows, data.threads)) for model, rows in fair.folds]
        model = fair.whole or fair.folds[0].model
        found = self._joined(parts, data.target, fair.class_weights)
        answers = fair.predict_fairly(data).answers if chose_cutoff_on(model, data) else None
        return ModelRun(fair.basis, self._answered(found, model, answers))

    def _answered(self, found: Predictions, model: Model, answers: NDArray | None = None) -> Predictions:
        """With the model's own answers, whatever the rule of the model that leads the comparison."""
        return replace(found, answers=model.task.answers_among(self.scored.target, found.values, answers))

    def _joined(
        self, parts: Iterable[tuple[NDArray, NDArray]], target: Target, class_weights: NDArray | None = None
    ) -> Predictions:
        """From rows with their estimates of a `target`, whose classes need not be those that are scored."""
        aligned = partial(self.scored.target.aligned, other=target)
        weights = None if class_weights is None else aligned(class_weights[None])[0]
        parts = [(rows, aligned(values)) for rows, values in parts]
        return Predictions.join(self.scored, parts, self.plan if self.test is None else None, weights)

    def run_baseline(self, name: str, data: Dataset, asked: Matrix) -> ModelRun:
        if name in READABLE:
            settings = {"search": "auto", "min_samples_leaf": "auto"} if name == "tree" else {}
            loss = _BASELINE_CRITERIA.get(self.task.loss, {})
            run = self.run_family(name, settings | loss, data, asked)
            return run._replace(found=replace(run.found, answers=None))  # It follows the leader's decision.
        if name == "groups":
            if self.by is None or self.groups is None:
                raise BocageError("The baseline 'groups' is the mean of each group, so it needs by=.")
            data, asked = replace(data, matrix=Matrix([self.groups])), Matrix([self.by.codes])
        if name == "average":  # It reads no column, so none need be copied for each fold.
            data, asked = data.without_features(), Matrix(asked.columns[:1])
        most_rows = most_linear_rows(data) if name == "linear" else None
        return self.run(ModelAdapter(BASELINES[name], data, asked, most_rows=most_rows))

    def run_fitted(self, rows: Rows, test: Rows | None) -> ModelRun:
        return self._run_fitted(rows, test)._replace(n_questions=rows.model.n_questions)

    def _run_fitted(self, rows: Rows, test: Rows | None) -> ModelRun:
        """Refit a model that has seen the rows to predict. Otherwise it is applied as it stands."""
        caveat = why_no_refit(rows.model)
        if test is not None:
            held_out = rows.is_training and not caveat
            basis = Basis("held-out", test.data.n_rows) if held_out else standing_basis(test, caveat)
            return self._apply(test, basis, [np.arange(test.data.n_rows)])
        tests = [fold.test for fold in self.plan.folds]
        if caveat or not rows.is_training:
            basis = replace(standing_basis(rows, caveat), n_rows=folded_basis(self.plan).n_rows)
            return self._apply(rows, basis, tests)
        if self.cv is None or isinstance(self.cv, Integral):
            require_roles(rows.model, rows.data)
        own_folds = rows is self.lead and self.cv is None
        return self._run_folds(fair_models(rows, None if own_folds else self.plan), rows.data)

    def _apply(self, rows: Rows, basis: Basis, parts: list[NDArray]) -> ModelRun:
        values = rows.model.values(rows.data.matrix, rows.data.threads)
        found = self._joined(
            ((part, values[part]) for part in parts), rows.model.target, rows.model.class_weights
        )
        return ModelRun(basis, self._answered(found, rows.model))
