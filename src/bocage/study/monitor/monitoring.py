"""Whether a model still holds on a new table, and if not, where and why."""

import os
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.frames import open_frame
from bocage.data.partitioned import require_in_memory
from bocage.data.schema import Kind, Label
from bocage.errors import BocageError
from bocage.model.conditions import Rule
from bocage.model.model import as_model
from bocage.model.record import FEWEST_ROWS
from bocage.study.base.result import Pictured, Style, view_module
from bocage.study.base.rows import RemoteRows, threads_for
from bocage.study.base.style import Names, Units, style_for
from bocage.study.monitor.changes import GAP_KINDS, Alert, Changes, NewRows
from bocage.study.monitor.counting import CountRequest, TableCounts, count_table, outcome_rows
from bocage.study.monitor.evidence import Outcomes
from bocage.study.monitor.reference import Band, Limit, Reference
from bocage.task.task import Task

if TYPE_CHECKING:
    import polars as pl

#: That a table like the training one gets any alert. With periods, half of it is shared among them.
_CHANCE = 0.03
_NAMED_LEVELS = 3


class SegmentFigures(NamedTuple):
    """What one table shows of a segment, or of all its rows. NaN stands for a figure that is not known."""

    rows: int
    share: float
    #: The rows that have an outcome, then their rate, mean or median with its 95% interval. In training,
    #: the interval allows for the model having learnt from those rows.
    n_outcomes: int
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Segment:
    """A leaf with its rule, or a band of score."""

    #: The leaf's node, or the band's place from 1.
    number: int
    rule: Rule | None
    band: Band | None
    training: SegmentFigures
    new: SegmentFigures
    #: Its part of the table's index, and of each part of the overall move.
    psi: float
    mix: float
    within: float
    #: False if its outcome has an alert. None if that cannot be judged.
    holds: bool | None


class GapShares(NamedTuple):
    """The share of a column's cells that are of one kind. NaN if it is not known, or does not apply."""

    training: float
    new: float


@dataclass(frozen=True)
class ColumnChange:
    """A column that the model asks about."""

    name: str
    #: In a tree, the part of the table's index that its questions account for. Otherwise its own index.
    psi: float
    missing: GapShares
    unlisted: GapShares
    out_of_range: GapShares
    #: The commonest of the levels that the model does not list.
    new_levels: tuple[str, ...]


@dataclass(frozen=True)
class Period:
    """The new rows of one span of dates, or of one value of `by`."""

    name: str
    new: SegmentFigures
    psi: float
    mix: float
    within: float
    #: These are the rows without a date or a value.
    is_missing: bool


@dataclass(frozen=True, eq=False, repr=False)
class Monitoring(Pictured):
    """What `monitor` returns."""

    view = "monitoring"

    task: Task
    #: The class whose rate the figures give. None for a number.
    label: Label | None
    #: Those of the whole table, then those of each period.
    alerts: tuple[Alert, ...]
    #: The population stability index of the segments' shares.
    psi: float
    training: SegmentFigures
    new: SegmentFigures
    #: The overall outcome's move is the sum of these: from the segments' shares, and from their outcomes.
    mix: float
    within: float
    segments: tuple[Segment, ...]
    columns: tuple[ColumnChange, ...]
    by: str | None
    #: The periods follow one another, as dates and numbers do and categories do not.
    in_order: bool
    periods: tuple[Period, ...]
    limits: tuple[Limit, ...]

    def to_frame(self, part: str = "segments") -> "pl.DataFrame":
        """A row for each of the "segments", "columns", "periods" or "alerts"."""
        return view_module("text.monitoring_frames").frame(self, part, self._words)

    def to_html(self, path: str | os.PathLike[str]) -> Path:
        """Write one offline page, and return its path. An old file stays whole if writing fails."""
        return import_module("bocage.apps.report.monitoring").write_page(self, self._words, Path(path))


def monitor(
    model: Any,
    X: Any,
    y: Any = None,
    by: Any = None,
    *,
    label: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Monitoring:
    """Compare a new table with the one that a model learnt from, which is not needed.

    Parameters
    ----------
    model
        A fitted model. A tree's segments are its leaves, and any other model's are bands of its score.
    X
        The new rows, in memory or in a Dask table. Only the columns that the model asks about are needed.
    y
        Their outcomes: a series or a column's name, by default the training target if `X` has it.
        Rows whose outcome is missing count in everything but the outcomes.
    by
        A date or another column, by name or as a series. Each of its periods is compared too.
    label
        The class whose rate is shown. By default the one that the model follows, or else the commonest.
    sample_weight, groups, exposure
        As in `fit`. By default, the columns that played these roles in training.
    time
        Stands for `by`, where that is not given.
    lang, names, units
        As in `describe`.
    """
    style, fitted = style_for(model, lang, names, units, use="monitor"), as_model(model)
    fitted.task.focus(label)  # Refuses an unknown class before any row is read.
    roles = {"sample_weight": sample_weight, "groups": groups, "exposure": exposure}
    by = time if by is None else by
    if isinstance(X, RemoteRows):
        request = CountRequest.of(fitted, X.columns, y, by, roles)
        counts = X.count_for_monitoring(request)
    else:
        require_in_memory(X)
        frame = open_frame(X)
        request = CountRequest.of(fitted, frame.names or (), y, by, roles)
        counts = count_table(request, frame, threads_for(model))
    return monitor_counts(request.reference, counts, label, style)


def monitor_counts(reference: Reference, counts: TableCounts | None, label: Any, style: Style) -> Monitoring:
    if counts is None:
        raise BocageError("The table has no rows, or none with a weight above zero.")
    table, task, view = _NewTable(reference, counts), reference.model.task, view_module("text.monitoring")
    output, words = _shown_output(reference, label), view_module("language.wording").Wording(style)
    chance = _CHANCE if counts.keys.name is None else _CHANCE / 2
    whole = Changes(reference, table.rows_of(np.ones(len(counts.keys.values), bool)), chance)
    alerts, periods = whole.alerts(output), []
    segments = _segments(whole, output, alerts)
    if counts.keys.name is not None:
        grouping, codes = counts.keys.periods(table.rows_by_key)
        filled = np.unique(codes[table.rows_by_key > 0]).tolist()
        for code in filled:
            changes = Changes(reference, table.rows_of(codes == code), chance / len(filled))
            condition = grouping.conditions[code]
            name = view_module("language.score_names").value_name(condition, grouping.binned, words)
            figures = _figures(changes.new.rows, changes.now, output)[0]
            figures = figures._replace(share=figures.rows / whole.n_rows)
            periods.append(Period(name, figures, *_totals(changes, output), not condition.present))
            if not table.is_by_asked:
                alerts += [replace(alert, period=name) for alert in changes.alerts(output)]
    psi, mix, within = _totals(whole, output)
    result = Monitoring(
        task=task,
        label=task.label(output),
        alerts=(),
        psi=psi,
        training=_figures(reference.rows, whole.then, output)[0],
        new=_figures(whole.new.rows, whole.now, output)[0],
        mix=mix,
        within=within,
        segments=segments,
        columns=_columns(whole, counts),
        by=counts.keys.name,
        in_order=counts.keys.kind not in (Kind.CATEGORY, Kind.BOOLEAN),
        periods=tuple(periods),
        limits=(*reference.limits(), *table.limits(whole)),
        style=style,
    )
    return replace(result, alerts=view.with_sentences(alerts, result, words))


class _NewTable:
    """A table's counts, from which those of any of its keys are taken."""

    def __init__(self, reference: Reference, counts: TableCounts) -> None:
        self.reference, self.counts, roles = reference, counts, reference.model.roles
        self.data, self.keys, self.segments = outcome_rows(reference.model, counts)
        self.rows_by_key = np.bincount(counts.cells.labels[0], counts.cells.sums[0], len(counts.keys.values))
        self.lacks_weights = "sample_weight" in roles and "sample_weight" not in counts.roles
        self.lacks_groups = "groups" in roles and "groups" not in counts.roles
        asked = [reference.model.schema.names[at] for at in reference.model.used_inputs]
        #: The rows of one value of an asked column differ from all the training rows, although nothing moved.
        self.is_by_asked = counts.keys.kind != Kind.DATE and counts.keys.name in asked

    def rows_of(self, chosen: NDArray[np.bool_]) -> NewRows:
        counts, kept, has_outcome = self.counts, chosen[self.counts.cells.labels[0]], chosen[self.keys]
        (_, segments, pools, _), rows = counts.cells.labels[:, kept], counts.cells.sums[0, kept]
        # Without groups of their own, new rows are taken to be as alike as the training ones.
        rows_per_unit = inflation = self.reference.rows_per_unit
        if "groups" in counts.roles:
            rows_per_unit, inflation = np.square(np.bincount(pools, rows)).sum() / rows.sum(), 1.0
        return NewRows(
            np.bincount(segments, rows, len(self.reference.rows)).astype(np.int64),
            rows_per_unit,
            [by_key[chosen].sum(axis=0) for by_key in counts.columns],
            self.data.take(has_outcome),
            self.segments[has_outcome],
            np.nan if self.lacks_weights else inflation,
        )

    def limits(self, whole: Changes) -> list[Limit]:
        model, has_outcomes = self.reference.model, whole.now is not None
        is_out_of_bag = model.bands is not None and model.bands["source"] == "out-of-bag"
        found: dict[Limit, bool] = {
            "maybe_training": is_out_of_bag and whole.n_rows == self.reference.n_rows,
            "no_weights": self.lacks_weights and has_outcomes,
            "no_groups": self.lacks_groups,
            "no_split": has_outcomes and not model.task.adds_up,
            "by_asked": self.is_by_asked,
        }
        return [limit for limit, holds in found.items() if holds]


def _shown_output(reference: Reference, label: Any) -> int:
    if (focus := reference.model.task.focus(label)) is not None:
        return focus
    return 0 if reference.moments is None else int(reference.moments.value[0].argmax())


def _totals(changes: Changes, output: int) -> tuple[float, float, float]:
    mix, within = changes.split(output).sum(axis=1).tolist()
    return float(changes.psi_terms.sum()), mix, within


def _figures(rows: NDArray, outcomes: Outcomes | None, output: int) -> list[SegmentFigures]:
    """Of all the rows, then of each segment."""
    rows = np.append(rows.sum(), rows)
    shares = rows / (rows[0] or np.nan)
    n_outcomes, values = np.zeros_like(rows), np.full((3, len(rows)), np.nan)
    if outcomes is not None:
        n_outcomes, values = outcomes.moments.rows, np.array(outcomes.intervals)[:, :, output]
    return list(map(SegmentFigures, *(array.tolist() for array in (rows, shares, n_outcomes, *values))))


def _segments(changes: Changes, output: int, alerts: list[Alert]) -> tuple[Segment, ...]:
    reference, (mix, within), judged = changes.reference, changes.split(output).tolist(), changes.judged
    then = _figures(reference.rows, changes.then, output)
    now = _figures(changes.new.rows, changes.now, output)
    failed = {alert.segment for alert in alerts if alert.kind == "outcome"}
    if len(reference.numbers) == 1 and any(alert.kind == "overall" for alert in alerts):
        failed = set(reference.numbers)
    return tuple(
        Segment(
            number=number,
            rule=definition if isinstance(definition, tuple) else None,
            band=definition if isinstance(definition, Band) else None,
            training=then[at + 1],
            new=now[at + 1],
            psi=float(changes.psi_terms[at]),
            mix=mix[at],
            within=within[at],
            holds=number not in failed if judged[at + 1] else None,
        )
        for at, (number, definition) in enumerate(zip(reference.numbers, reference.definitions, strict=True))
    )


def _columns(changes: Changes, counts: TableCounts) -> tuple[ColumnChange, ...]:
    model, found = changes.model, []
    for position, now, levels in zip(model.used_inputs, changes.new.columns, counts.new_levels, strict=True):
        column = model.schema.columns[position]
        applies = True, column.kind.has_levels, column.span is not None
        shares = np.where(applies, now[: len(GAP_KINDS)] / changes.n_rows, np.nan).tolist()
        missing, unlisted, outside = map(GapShares, changes.training_gaps(position), shares)
        # A rarer level may be somebody's name.
        common = tuple(level for level, rows in levels.most_common(_NAMED_LEVELS) if rows >= FEWEST_ROWS)
        psi = changes.column_psi.get(column.name, np.nan)
        found.append(ColumnChange(column.name, psi, missing, unlisted, outside, common))
    return tuple(found)
