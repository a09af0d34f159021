"""What a model remembers of its training rows, segment by segment: its leaves, or its bands of score."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Column, Kind, Label
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.bands import BandsRecord, band_moments, banded_scores, bins_of
from bocage.model.card import estimates_by_total
from bocage.model.conditions import Rule, walk_tree
from bocage.model.model import Model
from bocage.model.observations import ObservedTree
from bocage.model.training_intervals import model_intervals
from bocage.task.intervals import Interval
from bocage.task.moments import Moments
from bocage.task.task import Task

#: What a comparison cannot tell, or must be read with.
Limit = Literal[
    "no_shares",
    "no_outcomes",
    "no_intervals",
    "no_coverage",
    "flattered",
    "sampled",
    "maybe_training",
    "no_weights",
    "no_groups",
    "no_split",
    "by_asked",
]

_MOST_LEVELS = 10


@dataclass(frozen=True)
class Band:
    """Rows whose estimate for `label` is above `low` and at most `high`; or by their likeliest `classes`."""

    label: Label | None = None
    low: float | None = None
    high: float | None = None
    classes: tuple[Label, ...] = ()
    #: For a scorecard, the least and the greatest total that give such an estimate.
    totals: tuple[int, int] | None = None


class ColumnBins(NamedTuple):
    """How a column's present values fell in training."""

    rows: NDArray
    cuts: NDArray | None = None
    #: For a category, the bin of each level. The last entry serves the unlisted ones.
    by_level: NDArray | None = None

    def place(self, cells: NDArray) -> NDArray[np.intp]:
        if self.by_level is not None:
            return self.by_level[cells.astype(np.intp)]
        return bins_of(cells, np.asarray(self.cuts))


@dataclass(frozen=True)
class Reference:
    """The training side of every comparison."""

    model: Model
    #: Per segment: its node or its band's number from 1; what selects it; and its rows, 0 if not known.
    numbers: list[int]
    definitions: Sequence[Rule | Band]
    rows: NDArray
    #: All the rows, then each segment, with a column per output. None if the model has no observations.
    moments: Moments | None
    #: The same, allowing for the flattery of rows that the model has learnt from.
    intervals: Interval | None
    #: The index that fresh rows may show without any change. NaN if that is not known.
    psi_allowance: float = 0.0

    @classmethod
    def of(cls, model: Model) -> "Reference":
        if model.ensemble is None:
            return _of_leaves(model)
        if bands := model.bands:
            return _of_bands(model, bands)
        return cls(model, [1], [Band()], np.zeros(1, np.int64), None, None)

    def place(self, matrix: Matrix, threads: ThreadBudget) -> NDArray[np.intp]:
        """Each row's segment."""
        model = self.model
        if model.ensemble is None:
            places = np.zeros(model.tree.n_nodes, np.intp)
            places[self.numbers] = np.arange(len(self.numbers))
            return places[model.leaves(matrix, threads)]
        if bands := model.bands:
            return bins_of(banded_scores(model.values(matrix, threads), bands["output"]), bands["cuts"])
        return np.zeros(matrix.n_rows, np.intp)

    @property
    def n_rows(self) -> int:
        """Those of the training table, or 0 if that is not known."""
        counted = (column.coverage.n_rows for column in self.model.schema.columns if column.coverage)
        return next(counted, int(self.rows.sum()))

    @property
    def copies_per_row(self) -> float:
        """Copies tell no more than one row does, and the observations counted them all."""
        score, has_copies = self.model.record.get("cross_validated"), self.model.folds.get("kind") == "copies"
        return self.n_rows / score["n_units"] if has_copies and score else 1.0

    @property
    def rows_per_unit(self) -> float:
        """How many rows count for one independent one. NaN for groups of unknown sizes."""
        if "groups" not in self.model.roles:
            return self.copies_per_row
        return np.nan if self.moments is None else float(self.moments.rows[0] / self.moments.n_units[0])

    def column_bins(self, column: Column) -> ColumnBins | None:
        """A tree has none: its own questions say which columns have moved."""
        if (bands := self.model.bands) is None:
            return None
        if bins := bands["columns"].get(column.name):
            return ColumnBins(np.array(bins["rows"]), np.array(bins["cuts"]))
        if column.kind != Kind.CATEGORY or not (coverage := column.coverage) or not coverage.level_rows:
            return None
        counts = np.array([coverage.level_rows.get(level, 0) for level in column.levels])
        commonest = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        by_level = np.full(len(counts) + 1, len(commonest))
        by_level[commonest] = np.arange(len(commonest))
        others = coverage.n_rows - coverage.n_missing - counts[commonest].sum()
        return ColumnBins(np.append(counts[commonest], others), by_level=by_level)

    def limits(self) -> list[Limit]:
        model, has_rows = self.model, bool(self.rows.any())
        lacks_intervals = self.intervals is not None and np.isnan(self.intervals.low[0]).all()
        found: dict[Limit, bool] = {
            "no_shares": not has_rows,
            "no_outcomes": has_rows and self.moments is None,
            "no_intervals": bool(lacks_intervals or np.isnan(self.rows_per_unit)),
            "no_coverage": any(model.schema.columns[at].coverage is None for at in model.used_inputs),
            "flattered": bool(np.isnan(self.psi_allowance)),
            "sampled": has_rows and model.ensemble is not None and self.rows.sum() < self.n_rows,
        }
        return [limit for limit, holds in found.items() if holds]


def intervals_by_output(task: Task, moments: Moments) -> Interval:
    found = [task.interval(moments.of_output(output)) for output in range(task.n_outputs)]
    return Interval(*np.stack(found, axis=-1))


def _of_leaves(model: Model) -> Reference:
    tree, task = model.tree, model.task
    ends = [step for step in walk_tree(tree, model.schema) if step.is_leaf]
    nodes, rules = [step.node for step in ends], [step.rule for step in ends]
    if not isinstance(tree, ObservedTree):
        return Reference(model, nodes, rules, tree.rows[nodes], None, None)
    moments = tree.observations(task).take([0, *nodes])
    by_output = [model_intervals(model, output) for output in range(task.n_outputs)]
    intervals = Interval(*np.stack(by_output, axis=-1)[:, [0, *nodes]])
    return Reference(model, nodes, rules, moments.rows[1:], moments, intervals)


def _totals_by_band(model: Model, bands: BandsRecord) -> list[tuple[int, int] | None]:
    count = len(bands["cuts"]) + 1
    if model.family != "scorecard":
        return [None] * count
    places = bins_of(banded_scores(estimates_by_total(model), bands["output"]), bands["cuts"])
    totals = (np.flatnonzero(places == band) for band in range(count))
    return [(int(within[0]), int(within[-1])) if within.size else None for within in totals]


def _of_bands(model: Model, bands: BandsRecord) -> Reference:
    task, moments, flattery = model.task, band_moments(bands), bands["flattery"]
    value, low, high = intervals_by_output(task, moments)
    pull = (value[0] - value) * (1 - flattery["slope"] if flattery else np.nan)
    pull[0] = 0.0
    intervals = Interval(value, low + np.minimum(pull, 0), high + np.maximum(pull, 0))
    if bands["output"] is None:
        places, classes = bins_of(np.arange(task.n_outputs), bands["cuts"]), model.target.classes or ()
        named = [np.flatnonzero(places == band).tolist() for band in range(len(bands["cuts"]) + 1)]
        definitions = [Band(classes=tuple(classes[output] for output in outputs)) for outputs in named]
    else:
        bounds = zip(pairwise([None, *bands["cuts"], None]), _totals_by_band(model, bands), strict=True)
        definitions = [Band(task.label(bands["output"]), *ends, totals=totals) for ends, totals in bounds]
    numbers, allowance = list(range(1, len(definitions) + 1)), flattery["psi"] if flattery else np.nan
    return Reference(model, numbers, definitions, moments.rows[1:], moments, intervals, allowance)
