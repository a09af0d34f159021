"""Comparing some new rows with training: the whole table, or one period of it.

An alert must be both beyond chance and large. The first keeps a small table quiet, and the second a huge one.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Label
from bocage.model.feed import expected_gaps
from bocage.model.totals import subtree_totals
from bocage.study.monitor.evidence import (
    Allowance,
    Outcomes,
    filled_shares,
    has_shifted,
    needed_errors,
    outcome_errors,
    psi_terms,
    share_errors,
)
from bocage.study.monitor.reference import Reference, intervals_by_output

AlertKind = Literal[
    "missing",
    "unlisted",
    "out_of_range",
    "population",
    "column",
    "share",
    "unknown_class",
    "overall",
    "outcome",
]
GAP_KINDS: tuple[AlertKind, ...] = ("missing", "unlisted", "out_of_range")

#: The chance of a false alert is shared among gaps, the index, columns, segments' shares, and outcomes.
_FAMILIES = 5
#: The least index that matters: of a table or a column; in a tree's questions on one column; in one segment.
LEAST_PSI, _LEAST_QUESTIONS_PSI, _LEAST_SEGMENT_PSI = 0.1, 0.05, 0.025
#: The share of a column's gaps must rise by this much, and to this many times its odds.
_LEAST_RISE, _LEAST_ODDS_RATIO = 0.02, 1.5
#: An outcome must move by this many standard deviations; or a share or a count, by this part of itself.
_LEAST_DEVIATIONS, _LEAST_PART = 0.1, 0.2
#: Fewer new outcomes contradict nothing.
_FEWEST_OUTCOMES = 10


@dataclass(frozen=True)
class Alert:
    """A change that is both large and beyond chance."""

    kind: AlertKind
    #: The two shares or outcomes. For "population" and "column", NaN and the index.
    training: float
    new: float
    #: What it is about, where it is one segment, column or class.
    segment: int | None = None
    column: str | None = None
    label: Label | None = None
    #: None for the whole table.
    period: str | None = None
    #: All of that in a sentence.
    text: str = ""

    def __str__(self) -> str:
        return self.text


class NewRows(NamedTuple):
    """The new side of a comparison."""

    #: Per segment.
    rows: NDArray[np.int64]
    rows_per_unit: float
    #: Per asked column, as in `TableCounts`.
    columns: list[NDArray]
    #: Those with an outcome, and the segment of each.
    data: Dataset
    segments: NDArray
    #: As in `Outcomes`. NaN if these outcomes cannot be set against the training ones.
    inflation: float


class Changes:
    """Every figure of one comparison. `chance` is that of any false alert in it."""

    def __init__(self, reference: Reference, new: NewRows, chance: float) -> None:
        self.reference, self.new, self.chance = reference, new, chance / _FAMILIES
        self.model, self.n_rows = reference.model, int(new.rows.sum())
        self.psi_terms = psi_terms(reference.rows, new.rows)
        #: The segments' counts of independent units, in training and now.
        self._units = reference.rows / reference.rows_per_unit, new.rows / new.rows_per_unit
        self.then = self.now = None
        if reference.moments is not None and reference.intervals is not None:
            self.then = Outcomes(reference.moments, reference.intervals, reference.copies_per_row)
        if new.data.n_rows:
            moments = self.model.task.moments_with_whole(new.data, new.segments, len(new.rows))
            self.now = Outcomes(moments, intervals_by_output(self.model.task, moments), new.inflation)
        #: By asked column: in a tree, its part of the index; or else its own.
        self.column_psi, self._moved_columns = (
            self._questions() if self.model.ensemble is None else self._bins()
        )

    def alerts(self, output: int) -> list[Alert]:
        """Causes come before their effects. Of two classes, `output` is the one that is named."""
        shifted = []
        allowance = Allowance(self.reference.psi_allowance)
        if has_shifted(*self._units, self.chance, LEAST_PSI, allowance):
            shifted.append(Alert("population", np.nan, float(self.psi_terms.sum())))
        moved = sorted(self._moved_columns, key=lambda name: -self.column_psi[name])
        shifted += [Alert("column", np.nan, self.column_psi[name], column=name) for name in moved]
        return [*self._gaps(), *shifted, *self._shares(allowance), *self._classes(), *self._outcomes(output)]

    def split(self, output: int) -> NDArray[np.float64]:
        """By segment, the overall move that comes of its share, then that which comes of its outcome.

        With weights w that add up to one, Σ w' y' - Σ w y = Σ (w' - w)(y - ȳ) + Σ w' (y' - y).
        """
        if self.then is None or self.now is None or not self.model.task.adds_up:
            return np.full((2, len(self.new.rows)), np.nan)
        then, now = (side.moments.of_output(output) for side in (self.then, self.now))
        share_then, share_now = then.weight[1:] / then.weight[0], now.weight[1:] / now.weight[0]
        before = np.where(share_then > 0, then.value[1:], then.value[0])
        within = np.where(share_now > 0, share_now * (now.value[1:] - before), 0.0)
        return np.array([(share_now - share_then) * (before - then.value[0]), within])

    def _questions(self) -> tuple[dict[str, float], list[str]]:
        """The index of a tree's leaves is the sum of its questions', by the chain rule of divergences."""
        tree, schema, reference = self.model.tree, self.model.schema, self.reference
        if not reference.rows.any():
            return {}, []
        at_leaves, either = np.zeros((tree.n_nodes, 4)), (reference.rows > 0) | (self.new.rows > 0)
        at_leaves[reference.numbers, :2] = np.transpose(self._units)
        for side, rows in enumerate((reference.rows, self.new.rows), 2):
            at_leaves[np.array(reference.numbers)[either], side] = filled_shares(rows[either])
        units_then, units_now, then, now = subtree_totals(tree.left, at_leaves).T
        with np.errstate(invalid="ignore", divide="ignore"):
            log_ratio = np.log(now / then)
            steps = np.nan_to_num((now - then)[1:] * (log_ratio[1:] - log_ratio[tree.parent[1:]]))
        nodes, left = tree.splits, tree.left[tree.splits]
        parts = np.bincount(tree.parent[1:], steps, tree.n_nodes)[nodes]
        errors = share_errors(units_then[left], units_then[nodes], units_now[left], units_now[nodes])
        is_clear = np.abs(errors) > needed_errors(self.chance, len(nodes))
        whole, clear = (
            schema.by_input(np.bincount(tree.column[nodes], own, len(schema.columns)))
            for own in (parts, parts * is_clear)
        )
        moved = [schema.names[at] for at in self.model.used_inputs if clear[at] >= _LEAST_QUESTIONS_PSI]
        return {schema.names[at]: float(whole[at]) for at in self.model.used_inputs}, moved

    def _bins(self) -> tuple[dict[str, float], list[str]]:
        model, reference, psi, moved = self.model, self.reference, {}, []
        for position, counts in zip(model.used_inputs, self.new.columns, strict=True):
            column, now = model.schema.columns[position], counts[len(GAP_KINDS) :]
            if (bins := reference.column_bins(column)) is not None:
                psi[column.name] = float(psi_terms(bins.rows, now).sum())
                units = bins.rows / reference.rows_per_unit, now / self.new.rows_per_unit
                if has_shifted(*units, self.chance / len(model.used_inputs), LEAST_PSI, Allowance()):
                    moved.append(column.name)
        return psi, moved

    def _gaps(self) -> list[Alert]:
        model, found = self.model, []
        needed = needed_errors(self.chance, len(GAP_KINDS) * len(model.used_inputs))
        # Groups of unknown sizes must not hide a column that has gone blank.
        sizes = np.nan_to_num([self.reference.rows_per_unit, self.new.rows_per_unit], nan=1.0)
        for position, counts in zip(model.used_inputs, self.new.columns, strict=True):
            if not counts[: len(GAP_KINDS)].any():
                continue
            usual, column = expected_gaps(model, position), model.schema.columns[position]
            # As many fresh rows would have one below the least value and one above the greatest.
            then = np.array([usual.n_missing, usual.n_unlisted, 2 * sizes[0]]).clip(max=usual.n_rows)
            now = counts[: len(GAP_KINDS)]
            errors = share_errors(
                then / sizes[0], usual.n_rows / sizes[0], now / sizes[1], self.n_rows / sizes[1]
            )
            is_large = _has_risen(then / usual.n_rows, now / self.n_rows)
            for at in np.flatnonzero((errors > needed) & is_large).tolist():
                before, after = self.training_gaps(position)[at], float(now[at] / self.n_rows)
                found.append(Alert(GAP_KINDS[at], before, after, column=column.name))
        return found

    def training_gaps(self, position: int) -> tuple[float, float, float]:
        """The shares of each of `GAP_KINDS`, or NaN."""
        column = self.model.schema.columns[position]
        coverage, outside = column.coverage, np.nan if column.span is None else 0.0
        unlisted = np.nan if coverage is None or not column.kind.has_levels else coverage.unlisted_share
        return coverage.missing_share if coverage else np.nan, unlisted, outside

    def _shares(self, allowance: Allowance) -> list[Alert]:
        (then, now), reference = self._units, self.reference
        if not then.sum() > 0:
            return []
        needed = needed_errors(self.chance, len(then)) + allowance.errors(then.sum(), now.sum())
        is_clear = np.abs(share_errors(then, then.sum(), now, now.sum())) > needed
        moved = np.flatnonzero(is_clear & (self.psi_terms >= allowance.raised(_LEAST_SEGMENT_PSI)))
        before, after = (then / then.sum()).tolist(), (now / now.sum()).tolist()
        return [
            Alert("share", before[at], after[at], reference.numbers[at])
            for at in sorted(moved.tolist(), key=lambda at: -self.psi_terms[at])
        ]

    def _classes(self) -> list[Alert]:
        """Outcomes of a class that the model does not know lower the rate of every other."""
        data, model = self.new.data, self.model
        if not data.n_rows:
            return []
        known, unknown = data.count_rows(model.task.is_unknown(data.y).astype(np.intp), 2).tolist()
        share, n_then = unknown / (known + unknown), self.reference.n_rows or known + unknown
        is_clear = share_errors(0, n_then, unknown, known + unknown) > needed_errors(self.chance, 1)
        return [Alert("unknown_class", 0.0, share)] if is_clear and share >= _LEAST_RISE else []

    def _outcomes(self, output: int) -> list[Alert]:
        then, now, task = self.then, self.now, self.model.task
        if then is None or now is None:
            return []
        before, after = then.intervals.value, now.intervals.value
        least = _LEAST_DEVIATIONS * np.nan_to_num(then.spread)
        least = np.minimum(least, _LEAST_PART * before) if task.value_sets_spread else least
        is_large = np.abs(after - before) > np.maximum(least, least[0]) + 1e-9 * np.abs(before)
        errors = np.where(is_large & self.judged[:, None], np.nan_to_num(outcome_errors(then, now)), 0.0)
        n_tests = int(self.judged.sum()) * (1 if task.has_one_figure else task.n_outputs)
        entries = np.flatnonzero(errors.max(axis=1) > needed_errors(self.chance, n_tests)).tolist()
        found = []
        # A lone segment is the whole table over again.
        for at in sorted(
            entries[: 1 if len(before) == 2 else None], key=lambda at: (at > 0, -errors[at].max())
        ):
            shown = output if task.has_one_figure else int(errors[at].argmax())
            figures = float(before[at, shown]), float(after[at, shown])
            segment = self.reference.numbers[at - 1] if at else None
            found.append(Alert("outcome" if at else "overall", *figures, segment, label=task.label(shown)))
        return found

    @property
    def judged(self) -> NDArray[np.bool_]:
        """For all the rows and then each segment, whether its outcome can be set against training."""
        if self.then is None or self.now is None or np.isnan(self.now.inflation):
            return np.zeros(len(self.new.rows) + 1, bool)
        bounded = np.isfinite(self.then.intervals.low + self.now.intervals.low).all(axis=1)
        return bounded & (self.now.moments.rows >= _FEWEST_OUTCOMES)


def _has_risen(then: NDArray, now: NDArray) -> NDArray[np.bool_]:
    return (now >= then + _LEAST_RISE) & (now * (1 - then) >= _LEAST_ODDS_RATIO * then * (1 - now))
