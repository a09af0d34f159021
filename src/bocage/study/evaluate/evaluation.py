"""How good one model is, and where it goes wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Label
from bocage.learn.drift import drift_over_folds
from bocage.learn.policies import measure_policy
from bocage.model.model import Model, as_model
from bocage.model.record import DriftRecord, PolicyRecord
from bocage.study.base.checks import check_top
from bocage.study.base.refits import Basis, Predictions, as_it_stands, chose_cutoff_on, fair_models
from bocage.study.base.result import Pictured, Style, own_studies
from bocage.study.base.rows import RemoteRows, Rows, bind
from bocage.study.base.scores import drift_since_training
from bocage.study.base.style import Names, Units, style_for
from bocage.study.evaluate.breakdown import Breakdown, Grouping, break_down, read_by
from bocage.study.evaluate.cutoff_curves import CutoffCurves, cutoff_curves
from bocage.task.intervals import Interval
from bocage.task.scorer import Estimate
from bocage.task.task import Task

TOP = 0.1
_BINS = 10
_BARS = 40
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Calibration:
    """Rows binned by their prediction, in rising order."""

    #: With many classes: the chance given to the answer, against how often the answer is right.
    of_answers: bool
    rows: NDArray[np.int64]
    predicted: NDArray[np.float64]
    actual: Interval


@dataclass(frozen=True)
class Confusion:
    """Which classes are taken for which."""

    #: By actual class, then by answer. Weights are scaled to add up to the number of rows.
    counts: NDArray[np.float64]
    recall: NDArray[np.float64]
    precision: NDArray[np.float64]

    def commonest(self, count: int, task: Task) -> list[int]:
        """The `count` commonest classes, in the order in which the task shows them."""
        kept = np.argsort(-self.counts.sum(axis=1), kind="stable")[:count]
        return [output for output in task.shown_outputs if output in kept]


@dataclass(frozen=True)
class Residuals:
    """Actual less predicted."""

    quantiles: Mapping[float, float]
    #: A histogram of the middle 99%, in shares of the weight.
    edges: NDArray[np.float64]
    shares: NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Pictured):
    """One model's scores, and where it goes wrong."""

    view = "evaluation"

    task: Task
    #: The class that AUC, precision, recall, the best-ranked rows and the groups are about.
    label: Label | None
    #: The share of the rows that counts as best-ranked.
    top: float
    basis: Basis
    scores: Mapping[str, Estimate]
    #: The same scores in training, when `scores` are cross-validated.
    training: Mapping[str, Estimate] | None
    calibration: Calibration
    confusion: Confusion | None
    residuals: Residuals | None
    by: Breakdown | None
    #: Of the average outcome: since training, or over the periods of the folds.
    drift: DriftRecord | None = None
    #: What every cutoff on the chance of `label` would give, and what the model's decision gives.
    curves: CutoffCurves | None = None
    policy: PolicyRecord | None = None


def evaluate(
    model: Any,
    X: Any,
    y: Any = None,
    by: Any = None,
    *,
    label: Any = None,
    top: float = TOP,
    cv: Any = None,
    cost: float | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    event: Any = None,
    treatment: Any = None,
    strata: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Evaluation:
    """A model's scores with 95% intervals, its calibration, and its confusions or residuals.

    On its training table the model is cross-validated. On other rows it is applied as it stands.

    Parameters
    ----------
    model
        A fitted tree, forest or boosting model.
    X, y
        A table, and its target: a series or a column's name, by default the training one.
    by
        A column's name or a series. Adds actual against predicted in each of its groups; numbers are binned.
    label
        The class of interest. By default the second of two, or the commonest of many.
    top
        The share of the rows that counts as best-ranked.
    cv
        A number of folds, a splitter or a list of splits. By default the model's own.
    cost
        For an effect tree, what treating one row costs. By default, that of its fit.
    sample_weight, groups, exposure, time, event, treatment, strata
        As in `fit`. By default, the columns that played these roles in training.
    lang, names, units
        As in `describe`.
    """
    style = style_for(model, lang, names, units, use="evaluate")
    roles = {"sample_weight": sample_weight, "groups": groups, "exposure": exposure, "time": time}
    roles |= {"event": event, "treatment": treatment, "strata": strata}
    if cost is not None:
        model = replace(as_model(model), task=as_model(model).task.costing(cost))
    if isinstance(X, RemoteRows):
        return X.evaluate(model, y, roles, style, by=by, label=label, top=top, cv=cv)
    rows = bind(model, X, y, asked_only=True, **roles)
    grouping = None if by is None else Grouping(*read_by(by, X, rows.data))
    return evaluate_rows(rows, style, by=grouping, label=label, top=top, cv=cv)


def evaluate_rows(
    rows: Rows,
    style: Style,
    *,
    by: Grouping | None = None,
    label: Any = None,
    top: float = TOP,
    cv: Any = None,
) -> Evaluation:
    check_top(top)
    model, data = rows.model, rows.data
    find_label(model.task, data, label)  # A mistake is told before any refit.
    if home := model.task.home:
        return own_studies(home).evaluate_rows(rows, style, by=by, cv=cv)
    fair = fair_models(rows, cv)
    in_training = as_it_stands(rows).predict(data) if fair.plan else None
    found, basis = fair.predict_fairly(data) if fair.plan else fair.predict(data), fair.basis
    if basis.source == "supplied" and chose_cutoff_on(model, data):
        basis = replace(basis, caveats=(*basis.caveats, "chose_cutoff"))
    evaluation = evaluate_predictions(model, basis, found, in_training, style, by, label, top)
    if fair.plan is None:
        return evaluation
    by_fold = np.split(found.values, np.cumsum([len(fold.rows) for fold in fair.folds[:-1]]))
    return replace(evaluation, drift=drift_over_folds(evaluation.task, data, fair.plan, by_fold))


def evaluate_predictions(
    model: Model,
    basis: Basis,
    found: Predictions,
    in_training: Predictions | None,
    style: Style,
    by: Grouping | None,
    label: Any,
    top: float,
) -> Evaluation:
    data = (in_training or found).table
    # The rows may hold classes that the model never saw.
    task, output = replace(model.task, target=data.target), find_label(model.task, data, label)
    confusion = _confuse(task, found)
    if found.class_weights is not None:
        basis = replace(basis, caveats=(*basis.caveats, "class_weight"))
    # On a cluster, the two sets of predictions are condensed into different rows.
    own = in_training if data is found.table else None
    return Evaluation(
        task=task,
        label=task.label(output),
        top=top,
        basis=basis,
        scores=found.metrics(task, output, top),
        training=in_training.metrics(task, output, top) if in_training else None,
        calibration=_calibrate(task, found, output, of_answers=label is None and model.task.follows_answers),
        confusion=confusion,
        residuals=None if confusion or data.exposure is not None else _residuals(found),
        by=break_down(task, found, by, output, own) if by else None,
        drift=None if in_training else drift_since_training(model, found.data, found.values),
        curves=cutoff_curves(task, found, output),
        policy=measure_policy(task, found.data, found.values, found.decided(task), basis.source),
        style=style,
    )


def find_label(task: Task, data: Dataset, label: Any) -> int:
    """The output of interest: that of `label`, the task's natural one, or else the commonest class."""
    focus = task.focus() if label is None else replace(task, target=data.target).focus(label)
    if focus is None and task.decision is not None:
        return task.decision.output
    return int(task.decide(task.baseline(data))) if focus is None else focus


def _calibrate(task: Task, found: Predictions, output: int, *, of_answers: bool) -> Calibration:
    data = found.data
    chances = found.chances(task)
    outputs = found.decided(task) if of_answers else output
    predicted = chances[np.arange(len(chances)), outputs]
    keys = np.zeros(len(predicted)) if found.flat else predicted
    if len(cuts := np.unique(keys)) > _BINS:
        n_bins = int(np.clip(data.count_rows()[0] // 20, 2, _BINS))
        cuts = np.quantile(keys, np.arange(1, n_bins) / n_bins, weights=data.weights, method="inverted_cdf")
    kept, bins = np.unique(np.searchsorted(cuts, keys), return_inverse=True)
    actual = task.row_intervals(data, bins, len(kept), outputs)
    said = task.predicted_measures(predicted, data, bins, len(kept))
    return Calibration(of_answers, data.count_rows(bins), said, actual)


def _confuse(task: Task, found: Predictions) -> Confusion | None:
    data = found.data
    if (weights := task.confusions(data, found.decided(task))) is None:
        return None
    counts = weights / (data.weights.sum() / data.count_rows()[0])
    with np.errstate(invalid="ignore"):
        return Confusion(counts, counts.diagonal() / counts.sum(1), counts.diagonal() / counts.sum(0))


def _residuals(found: Predictions) -> Residuals:
    residuals, weight = found.data.y - found.values[:, 0], found.data.weights
    low, high, *quantiles = np.quantile(
        residuals, [0.005, 0.995, *_QUANTILES], weights=weight, method="inverted_cdf"
    ).tolist()
    margin = 0.0 if high > low else abs(low) or 0.5
    n_bars = int(np.clip(found.data.count_rows()[0] ** 0.5, 5, _BARS))
    edges = np.linspace(low - margin, high + margin, n_bars + 1)
    shares = np.histogram(residuals, edges, weights=weight / weight.sum())[0]
    return Residuals(dict(zip(_QUANTILES, quantiles, strict=True)), edges, shares)
