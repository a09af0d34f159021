"""`evaluate`, `rules` and `monitor` on partitioned rows. Workers predict, and condense the result."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.fitting import check_for_cluster, fit_partitions
from bocage.cluster.runtime.workers import Workers, current_workers
from bocage.cluster.table.partitions import Partition, Partitions
from bocage.cluster.table.profile import ColumnProfile
from bocage.cluster.table.sharding import ShardedTable
from bocage.cluster.table.shards import unit_labels
from bocage.cluster.table.summary import ClusterTable
from bocage.cluster.tree.fit import fit_with_folds
from bocage.data.condensing import Condensed, condense, in_pieces
from bocage.data.dataset import Dataset, fingerprint_of, match_inputs
from bocage.data.encoding import encode_frame, widen_column
from bocage.data.outcomes import encode_target
from bocage.data.schema import Kind, Target
from bocage.data.values import Values
from bocage.engine.columns.matrix import Matrix, hash_rows
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError, Setting
from bocage.learn.settings import check, is_count
from bocage.model.levels import with_schema
from bocage.model.model import Model, as_model
from bocage.model.record import Record, Source
from bocage.study.base.checks import check_top
from bocage.study.base.refits import (
    Basis,
    Predictions,
    absent_roles,
    caveats_that_matter,
    for_other_rows,
    require_roles,
    seed_of,
    why_no_refit,
)
from bocage.study.base.result import Style
from bocage.study.base.rows import RemoteRows, Rows, with_defaults
from bocage.study.base.scores import Score, score_estimates
from bocage.study.deciding import measured
from bocage.study.evaluate.breakdown import Grouping, read_by
from bocage.study.evaluate.evaluation import Evaluation, evaluate_predictions, find_label
from bocage.study.monitor.counting import CountRequest, TableCounts, add_counts, count_table
from bocage.study.monitor.reference import Reference
from bocage.task.intervals import mean_interval
from bocage.task.scorer import Estimate
from bocage.task.task import Task

#: The groups of `by` are drawn from at most about this many values.
_MOST_GROUPED = 1_000_000
_FOLDS = 5
_MOST_PIECES = 50_000


class _ScoringPlan(NamedTuple):
    model: Model
    #: The model's, with any classes that are new.
    target: Target
    label: int
    grouping: Grouping | None
    n_rows: int
    #: That of the whole model, whose decision the folds' models follow.
    task: Task


class _Scored(NamedTuple):
    rows: Condensed
    fingerprint: int


def _score_part(plan: _ScoringPlan, part: Partition) -> _Scored:
    inputs = part.inputs()
    model, threads = plan.model, ThreadBudget()
    data = match_inputs(inputs, model.schema, plan.target, threads)
    # A fold's model has not seen every level, and widening would renumber those that it knows.
    same = data.schema == model.schema
    matrix = data.matrix if same else encode_frame(inputs.frame, model.schema, threads, model.used_columns)
    matrix = matrix if same or inputs.kept is None else matrix.take(inputs.kept)
    values = plan.target.aligned(model.values(matrix, threads), model.target)
    zeros = np.zeros(data.n_rows, np.int64)
    leaves = zeros if model.ensemble else model.leaves(matrix, threads)
    groups = (
        plan.grouping.codes_of(read_by(part.given["by"], part.table, data)[1]) if plan.grouping else zeros
    )
    labels, measures = plan.task.scored_fields(values, data, plan.label, _centre(model))
    exposure, weight = np.ones(data.n_rows) if data.exposure is None else data.exposure, data.weights
    example = np.vstack([data.y, exposure, values.T])
    rows = Condensed(
        np.array([leaves, groups, unit_labels(inputs, part.number, plan.n_rows), *labels], np.int64),
        np.array(measures, np.float64),
        example,
        hash_rows(Matrix(example), threads),
        np.array([np.ones(data.n_rows), weight, weight**2]),
    )
    return _Scored(condense([rows]), data.rows_hash)


def _centre(model: Model) -> float:
    """Near most of the model's estimates, or else 0."""
    if model.family in ("tree", "forest"):
        return model.trees[0].value[0, 0]
    return model.scale.base[0] if model.scale.link == "identity" else 0.0


def _add_scored(parts: Sequence[_Scored]) -> _Scored:
    return _Scored(condense([part.rows for part in parts]), sum(part.fingerprint for part in parts) % 2**64)


class _Folded(NamedTuple):
    """Each fold's held-out rows."""

    rows: list[Condensed]
    basis: Basis
    #: That of a tree's fit. Condensed rows have lost their groups and times, which its error and drift need.
    record: Record


def _profile_by(_: None, part: Partition) -> tuple[str, ColumnProfile]:
    name, values = read_by(part.given["by"], part.table, part.inputs())  # type: ignore[arg-type]
    return name, ColumnProfile.of(values)


def _merge_by(parts: Sequence[tuple[str, ColumnProfile]]) -> tuple[str, ColumnProfile]:
    (name, *_), profiles = zip(*parts, strict=True)
    return name, ColumnProfile.merge(name, profiles)


def _grouping(name: str, profile: ColumnProfile) -> Grouping:
    """From a column in which each value is as common as in the table."""
    by_level = profile.kind.has_levels
    cells = np.arange(len(profile.levels)) if by_level else profile.sketch.lows
    counts = np.array(list(profile.levels.values())) if by_level else profile.sketch.counts
    repeats = np.ceil(counts * min(_MOST_GROUPED / max(profile.n_present, 1), 1)).astype(np.intp)
    grouping = Grouping(
        name, Values(profile.kind, np.repeat(cells, repeats), list(profile.levels), profile.time_zone)
    )
    grouping.codes = grouping.codes[:0].copy()
    return grouping


class _ScoredTable:
    """A model and some partitioned rows, read as it reads them."""

    def __init__(self, workers: Workers, model: Model, partitions: Partitions, label: Any = None) -> None:
        self.workers, self.partitions = workers, partitions.select(features=model.schema.inputs)
        columns, self.classify = model.schema.inputs.columns, model.task.classifies
        marked = [column.name for column in columns if column.numeric_levels and column.kind == Kind.CATEGORY]
        self.table = table = ClusterTable(workers, self.partitions, self.classify, marked or None)
        widened = map(
            widen_column, columns, (profile.examples() for profile in table.profile.columns.values())
        )
        self.model = with_schema(model, replace(model.schema, columns=(*widened, *model.schema.derived)))
        target, weights, position = model.target, table.profile.class_weights, 0
        if weights:
            target, y = encode_target(target, Values(Kind.CATEGORY, np.arange(len(weights)), list(weights)))
            by_class = replace(table.data, target=target, y=y, weight=np.array(list(weights.values()), float))
            position = find_label(model.task, by_class, label)
        grouping = None
        if "by" in partitions.given:
            grouping = _grouping(*workers.reduce(self.partitions.map(_profile_by), _merge_by))
        self.plan = _ScoringPlan(self.model, target, position, grouping, table.n_rows, model.task)
        self.rows, fingerprint = workers.reduce(self.partitions.map(_score_part, self.plan), _add_scored)
        self.fingerprint = fingerprint_of(fingerprint, self.model.schema)
        self.is_training = model.learnt_from(self.fingerprint)

    def dataset(self, rows: Condensed) -> Dataset:
        (y, exposure, *_), (repeats, weight, squares) = rows.example, rows.sums
        has_groups = "groups" in self.table.data.roles
        return replace(
            self.table.data,
            groups=np.unique(rows.labels[2], return_inverse=True)[1] if has_groups else None,
            matrix=Matrix([y]),
            target=self.plan.target,
            y=y,
            weight=weight,
            exposure=None if self.table.data.exposure is None else exposure,
            repeats=repeats.astype(np.int64),
            concentration=None if has_groups else squares / weight**2,
        )

    def predictions(self, rows: Condensed, flat: bool) -> Predictions:
        data = self.dataset(rows)
        values, weights = rows.example[2:].T, self.model.class_weights
        return Predictions(data, np.arange(data.n_rows), values, flat, class_weights=weights)

    def by_fold(self, folds: Sequence[Condensed]) -> tuple[Condensed, Predictions]:
        """As the choice of a cutoff needs them."""
        rows, fold = in_pieces(folds, _MOST_PIECES)
        return rows, replace(self.predictions(rows, _is_flat(folds)), fold=fold)

    def cross_validate(self, n_folds: int) -> _Folded:
        model, sharded = self.model, ShardedTable(self.table)
        fold_plan = sharded.planner.folds(n_folds, seed_of(model))
        marked, folds = sharded.mark(fold_plan), []
        models, record = self._fold_models(marked, range(fold_plan.n_inner, fold_plan.n_folds), n_folds)
        for fold, refitted in models.items():
            test = marked.select(fold=fold, held_out=True)
            plan = self.plan._replace(model=refitted)
            if scored := self.workers.reduce(test.map(_score_part, plan), _add_scored):
                folds.append(scored.rows)
        basis = Basis("cross-validated", sum(map(_count, folds)), len(folds), sharded.planner.kind)
        return _Folded(folds, basis, record)

    def _fold_models(self, marked: Partitions, folds: range, n_folds: int) -> tuple[dict[int, Model], Record]:
        """A tree's come from one fit, with its score. An ensemble is refitted on each fold."""
        family, settings = self.model.family, for_other_rows(self.model.settings)
        if family == "tree":
            check_for_cluster(settings)
            fitted, models = fit_with_folds(self.table, {**settings, "cv": n_folds}, validate=True)
            return models, fitted.record
        return {
            fold: fit_partitions(family, marked.select(fold=fold), settings, classify=self.classify)
            for fold in folds
        }, {}


def _count(rows: Condensed) -> int:
    return int(rows.sums[0].sum())


def _is_flat(folds: Sequence[Condensed]) -> bool:
    return sum(map(_count, folds)) > len(folds) and not any(
        np.ptp(rows.example[2:], axis=1).any() for rows in folds
    )


def _count_part(reference: Reference, part: Partition) -> TableCounts | None:
    return count_table(CountRequest(reference, part.given), part.table, ThreadBudget(), part.number)


class DaskRows(RemoteRows):
    """A Dask table, as the studies take it."""

    def __init__(self, table: Any) -> None:
        self.table, self.columns = table, list(map(str, getattr(table, "columns", ())))

    def partitions(self, model: Model, y: Any, roles: dict[str, Any], by: Any = None) -> Partitions:
        y, roles = with_defaults(model, self.columns, y, roles)
        return Partitions.of(self.table, y=y, by=by, **roles)

    def evaluate(self, model: Any, y: Any, roles: dict[str, Any], style: Style, **options: Any) -> Evaluation:
        fitted, by = as_model(model), options.pop("by")
        return _evaluate(fitted, self.partitions(fitted, y, roles, by), style, **options)

    def decide(self, model: Model, y: Any, roles: dict[str, Any]) -> Model:
        return decide_on_partitions(model, self.partitions(model, y, roles))

    def count_for_monitoring(self, request: CountRequest) -> TableCounts | None:
        partitions = Partitions.of(self.table, **request.given)
        with current_workers() as workers:
            return workers.reduce(partitions.map(_count_part, request.reference), add_counts)

    def find_leaves(self, model: Any, y: Any, roles: dict[str, Any]) -> tuple[Dataset, NDArray, bool]:
        fitted = as_model(model)
        with current_workers() as workers:
            scored = _ScoredTable(workers, fitted, self.partitions(fitted, y, roles))
        return scored.dataset(scored.rows), scored.rows.labels[0], scored.is_training


def _predict_fairly(
    fitted: Model, partitions: Partitions, label: Any, cv: Any
) -> tuple[_ScoredTable, _Folded, Predictions | None]:
    """As `refits.fair_models`. With folds, the model's own predictions for its training rows come last."""
    with current_workers() as workers:
        scored = _ScoredTable(workers, fitted, partitions, label)
        folds, in_training, caveat = [scored.rows], None, why_no_refit(fitted)
        record = Record()
        if scored.is_training and not caveat and scored.table.n_rows > 1:
            require_roles(fitted, scored.table.data)
            own = fitted.settings.get("cv")
            in_training = scored.predictions(scored.rows, _is_flat(folds))
            n_folds = int(cv or (own if isinstance(own, Integral) else _FOLDS))
            folds, basis, record = scored.cross_validate(n_folds)
            basis = replace(basis, caveats=absent_roles(Rows(fitted, scored.table.data)))
        else:
            source: Source = "training" if scored.is_training else "supplied"
            basis = Basis(source, _count(scored.rows), caveats=caveats_that_matter(fitted, source, caveat))
    return scored, _Folded(folds, basis, record), in_training


def decide_on_partitions(model: Model, partitions: Partitions) -> Model:
    """As `deciding.decide`, for a model that already holds the decision that was asked for."""
    decision = model.task.decision
    assert decision is not None
    label = model.task.label(decision.output)
    scored, (folds, basis, _), in_training = _predict_fairly(model, partitions, label, None)
    found = scored.by_fold(folds)[1]
    if decision.target is None:
        return measured(model, found, basis.source)
    if basis.source == "training":
        raise BocageError(
            "This model cannot be refitted on a cluster, so ",
            Setting(decision.goal),
            " needs rows that it did not learn from.",
        )
    chooser = found.chooser(model, in_training)
    model = model.deciding(replace(chooser.chosen(), chosen_on=scored.fingerprint))
    return measured(model, replace(found, answers=chooser.fair_answers()), basis.source)


def _evaluate(
    fitted: Model, partitions: Partitions, style: Style, label: Any, top: float, cv: Any
) -> Evaluation:
    check_top(top)
    check("cv", cv, cv is None or is_count(cv, 2), "a number of folds of 2 or more on a Dask table")
    scored, folded, in_training = _predict_fairly(fitted, partitions, label, cv)
    (folds, basis, record), decision = folded, fitted.task.decision
    chose_here = decision is not None and decision.chosen_on == scored.fingerprint
    if chose_here and in_training:
        rows, found = scored.by_fold(folds)
        found = replace(found, answers=found.chooser(fitted, in_training).fair_answers())
    else:
        rows = condense(folds)
        found = scored.predictions(rows, _is_flat(folds))
        basis = replace(basis, caveats=(*basis.caveats, "chose_cutoff")) if chose_here else basis
    if grouping := scored.plan.grouping:
        grouping.codes = rows.labels[1]
    evaluation = evaluate_predictions(scored.model, basis, found, in_training, style, grouping, label, top)
    evaluation = replace(evaluation, drift=record.get("drift", evaluation.drift))
    if not (score := record.get("cross_validated")) or not score["error"]:
        return evaluation
    n_units = score["n_units"]
    error = score["error"] * np.sqrt(1 - 1 / n_units)  # The interval makes that correction itself.
    value, low, high = map(float, mean_interval(score["skill"], error, n_units))
    return replace(evaluation, scores={**evaluation.scores, "skill": Estimate(value, low, min(high, 1.0))})


def score_held_out(model: Model, partitions: Partitions) -> Score:
    with current_workers() as workers:
        scored = _ScoredTable(workers, model, partitions)
    found = scored.predictions(scored.rows, False)
    return score_estimates(model, found.data, found.values, "training" if scored.is_training else "held-out")
