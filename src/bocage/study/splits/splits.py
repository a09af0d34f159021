"""How a node chooses its question: every candidate, scored by the kernels that grow trees."""

import heapq
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bocage.data.encoding import encode_column
from bocage.data.frames import read_series
from bocage.data.names import find_column, listed
from bocage.data.schema import Column, Kind, Schema
from bocage.engine.cart import state
from bocage.engine.cart.inspect import UNBOUNDED, Best, NodeInspector
from bocage.engine.columns.thresholds import thresholds_between
from bocage.errors import BocageError
from bocage.learn.settings import check, is_count
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.subtrees import greedy_settings
from bocage.model.conditions import Condition, Rule, Split, Step, branches, path_to
from bocage.model.record import Settings, settled
from bocage.study.base.checks import check_limit, require_tree
from bocage.study.base.result import Style
from bocage.study.base.rows import Rows, bind
from bocage.study.base.style import Names, Units, style_for
from bocage.study.splits.candidates import Candidate, GainCurve, Lookalike, RowSummary, Splits
from bocage.task.selection import task_for

#: The settings that bear on which splits are allowed and on what they gain.
_SETTINGS = ("criterion", "min_samples_leaf", "min_weight_fraction_leaf", "class_weight", "monotonic_cst")
#: A look-alike gets right at least this share of the rows that always taking the heavier side gets wrong.
_LEAST_LIKENESS = 0.5
_MOST_TIED_CUTS = 10


def splits(
    model: Any,
    X: Any,
    y: Any = None,
    node: int = 0,
    *,
    ask: Mapping[str, Any] | None = None,
    points: int | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Splits:
    """Every question that a node could ask, and what each would gain.

    Parameters
    ----------
    model
        A fitted tree.
    X, y
        The rows, usually those that it learnt from. `y` defaults to the target's column of `X`.
    node
        Nodes are numbered level by level from the root, 0. A leaf shows what it would ask next.
    ask
        More questions to score, by column: a threshold or a list of them, a level or a set of them, or
        None for "is missing". For example ``{"age": [18, 65], "town": {"Lyon", "Nice"}}``.
    points
        The most thresholds to keep in each curve, its peak among them. By default, all.
    sample_weight, groups, exposure, time
        As in `fit`.
    lang, names, units
        As in `describe`.
    """
    style = style_for(model, lang, names, units, use="splits")
    rows = bind(model, X, y, sample_weight=sample_weight, groups=groups, exposure=exposure, time=time)
    require_tree(rows.model, "splits")
    return CandidateScorer(rows).at(node, ask=ask, points=points, style=style)


class CandidateScorer:
    """Scores the questions of any number of a tree's nodes, on rows that are ranked once."""

    def __init__(self, rows: Rows) -> None:
        self.tree, self.data, self.source = rows.model.tree, rows.data, rows.source
        is_searched = settled(rows.model.settings).get("search") in ("refined", "optimal")
        self.looks_ahead = is_searched and "edits" not in rows.model.record
        given = {name: value for name, value in settled(rows.model.settings).items() if name in _SETTINGS}
        settings = greedy_settings(replace(rows.model, settings=cast(Settings, given)), self.data)
        self.grower = grower = TreeGrower(self.data, settings, self.data.threads)
        # On other rows, the tree's conditions must still read as they did in training.
        self.schema, self.columns = rows.model.schema, grower.schema.columns
        self.sample, self.weight_exponent = grower.training_arrays()
        self.inspector = NodeInspector(self.sample, grower.limits(self.sample))
        self.task = task_for(self.data.target, {"criterion": settings.criterion}, self.data.roles)

    def at(
        self,
        node: int,
        *,
        ask: Mapping[str, Any] | None = None,
        points: int | None = None,
        most_columns: int | None = None,
        lookalikes: bool = True,
        style: Style | None = None,
    ) -> Splits:
        """As `splits`. With `most_columns`, only the node's own and those that gain most are described."""
        tree = self.tree
        check("node", node, is_count(node, 0) and node < tree.n_nodes, f"between 0 and {tree.n_nodes - 1}")
        check_limit("points", points, 3)
        path = path_to(tree, self.schema, int(node))
        if not len(rows := self._passing(path[-1].rule, self.sample.rows)):
            raise BocageError(f"None of these rows reaches node {node}. Give the rows that it learnt from.")
        parent = self._summary(rows)
        bounds = self._bounds(path)
        positions = self._best_columns(rows, bounds, int(tree.column[node]), most_columns)
        candidates, curves = self._candidates(rows, bounds, positions, points)
        chosen = None if path[-1].is_leaf else self._scored(branches(tree, self.schema, node), rows, parent)
        for candidate in candidates:
            if chosen is None or candidate.column != chosen.column:
                continue
            if self._same_split(candidate, chosen, rows):
                chosen = replace(candidate, conditions=chosen.conditions)
            else:
                chosen = replace(chosen, charge=min(candidate.charge, chosen.gain))
        leading = (chosen or next(iter(candidates), None)) if lookalikes else None
        return Splits(
            task=self.task,
            weighted=self.sample.weighted,
            criterion=self.grower.settings.criterion,
            source=self.source,
            node=int(node),
            rule=path[-1].rule,
            parent=parent,
            chosen=chosen,
            candidates=tuple(candidates),
            asked=tuple(self._asked(ask or {}, rows, parent)),
            curves=tuple(curves[found.column] for found in candidates if found.column in curves),
            lookalikes=self._lookalikes(leading.conditions[0], rows, positions) if leading else (),
            looks_ahead=self.looks_ahead,
            style=style or Style(),
        )

    def _cells(self, position: int, rows: NDArray) -> NDArray:
        return self.data.matrix.columns[position][rows]

    def _passes(self, condition: Condition, rows: NDArray) -> NDArray[np.bool_]:
        return condition.passes(self._cells(condition.position, rows))

    def _separating(
        self, position: int, rows: NDArray, left: NDArray, heavier_left: bool
    ) -> tuple[Condition, Condition]:
        cells, schema = self._cells(position, rows), self.grower.schema
        return Split.between(schema, position, cells[left], cells[~left], heavier_left).conditions(schema)

    def _passing(self, rule: Rule, rows: NDArray) -> NDArray[np.uint32]:
        for condition in rule:
            rows = rows[self._passes(condition, rows)]
        return rows

    def _same_split(self, one: Candidate, other: Candidate, rows: NDArray) -> bool:
        return np.array_equal(self._passes(one.conditions[0], rows), self._passes(other.conditions[0], rows))

    def _weights(self, rows: NDArray) -> NDArray[np.float64]:
        return self.sample.weight[rows] if self.sample.weighted else np.ones(len(rows))

    def _per_weight(self, impurity: Any, weight: float) -> Any:
        """From the engine's sums over rows to the user's units."""
        factor, exponent = self.grower.impurity_unit
        with np.errstate(over="ignore", under="ignore"):
            return np.ldexp(impurity / weight * factor, exponent)

    def _summary(self, rows: NDArray) -> RowSummary:
        if not len(rows):
            return RowSummary(0, 0.0, np.nan, (np.nan,) * self.data.target.n_outputs)
        node = self.inspector.open(rows)
        own = float(np.ldexp(node.value, self.grower.target_exponent))
        value = self.grower.task.node_estimate(own, self.data.y[rows], self._weights(rows))
        weight = float(np.ldexp(node.weight, self.weight_exponent))
        impurity = float(self._per_weight(node.impurity, node.weight))
        if self.grower.weight is self.data.weight:
            return RowSummary(len(rows), weight, impurity, tuple(value.tolist()))
        observed = self.grower.task.baseline(self.data.without_features().take(rows))
        return RowSummary(len(rows), weight, impurity, tuple(observed.tolist()), tuple(value.tolist()))

    def _bounds(self, path: list[Step]) -> tuple[float, float]:
        """Below a split on a monotonic column, values stay on their side of the middle of its children's."""
        lower, upper = UNBOUNDED
        rows = self.sample.rows
        for above, step in pairwise(path if self.sample.direction.any() else ()):
            assert step.condition is not None
            inside = self._passes(step.condition, rows)
            if (direction := self.sample.direction[step.condition.position]) and not inside.all():
                middle = sum(self.inspector.open(rows[side]).value / 2 for side in (inside, ~inside))
                middle = min(max(middle, lower), upper)
                is_higher = (step.node != self.tree.left[above.node]) == (direction > 0)
                lower, upper = (middle, upper) if is_higher else (lower, middle)
            rows = rows[inside]
        return lower, upper

    def _scored(self, pair: tuple[Condition, Condition], rows: NDArray, parent: RowSummary) -> Candidate:
        goes_left = self._passes(pair[0], rows)
        sides = self._summary(rows[goes_left]), self._summary(rows[~goes_left])
        remaining = sum(side.weight / parent.weight * side.impurity for side in sides if side.rows)
        return Candidate(pair[0].column.name, pair, sides, max(parent.impurity - remaining, 0.0))

    def _asked(self, ask: Mapping[str, Any], rows: NDArray, parent: RowSummary) -> Iterator[Candidate]:
        for split in _named_questions(self.grower.schema, ask):
            seen = bool(np.isnan(self._cells(split.position, rows)).any())
            ways = (False, True) if seen and split.threshold != np.inf else (False,)
            settled = [replace(split, missing_left=left, saw_missing=seen) for left in ways]
            scored = [self._scored(one.conditions(self.grower.schema), rows, parent) for one in settled]
            yield max(scored, key=lambda question: question.gain)

    def _best_columns(
        self, rows: NDArray, bounds: tuple[float, float], own: int, most: int | None
    ) -> list[int]:
        every = range(len(self.columns))
        if most is None or len(every) <= 2 * most:  # Too few to repay searching the best ones twice.
            return list(every)
        self.inspector.open(rows, bounds)
        merits = {at: best.merit for at in every if (best := self.inspector.search(at))}
        return sorted({own, *heapq.nlargest(most, merits, key=merits.__getitem__)} & merits.keys())

    def _candidates(
        self, rows: NDArray, bounds: tuple[float, float], positions: list[int], points: int | None
    ) -> tuple[list[Candidate], dict[str, GainCurve]]:
        node = self.inspector.open(rows, bounds)
        found: dict[int, Best] = {}
        curves: dict[str, GainCurve] = {}
        tied_cuts = {}
        for position in positions:
            if (best := self.inspector.search(position)) is None:
                continue
            found[position], column = best, self.columns[position]
            if column.kind != Kind.CATEGORY:
                curve, tied_cuts[position] = self._curve(column, position, best, points)
                if curve.n_cuts:
                    curves[column.name] = curve

        # The tie rule: of the columns within the tolerance of the best, the first wins.
        least = max((best.merit for best in found.values()), default=0.0) - state.TIE * node.impurity
        questions = []
        for position in sorted(found, key=lambda at: -min(found[at].merit, least)):
            gain, merit, goes_left = found[position]
            left, right = self._summary(rows[goes_left]), self._summary(rows[~goes_left])
            column = self.columns[position]
            pair = self._separating(position, rows, goes_left, left.weight >= right.weight * (1 - 2e-12))
            others = [cut for cut in tied_cuts.get(position, ()) if cut != pair[0].high]
            gained, charge = self._per_weight(np.array([gain, max(gain - merit, 0.0)]), node.weight).tolist()
            questions.append(
                Candidate(column.name, pair, (left, right), gained, charge, merit >= least, tuple(others))
            )
        return questions, curves

    def _curve(
        self, column: Column, position: int, best: Best, points: int | None
    ) -> tuple[GainCurve, list[float]]:
        """The curve of the column that was just searched, and the first thresholds that reach its best."""
        cuts, node = self.inspector.cuts(position), self.inspector.node

        def thresholds(at: NDArray) -> NDArray[np.float64]:
            lows, highs = self._cells(position, cuts.rows[at]), self._cells(position, cuts.rows[at + 1])
            return thresholds_between(lows, highs, column.kind.in_seconds)

        peaks = np.flatnonzero(cuts.gains >= best.merit - state.TIE * node.impurity)[: _MOST_TIED_CUTS + 1]
        kept = np.arange(len(cuts.gains))
        if points is not None and len(kept) > points:
            peak = peaks[0] if len(peaks) else np.nan_to_num(cuts.gains).argmax()
            kept = np.union1d(np.linspace(0, kept[-1], points - 1).round().astype(np.intp), [peak])
        gains = self._per_weight(cuts.gains[kept], node.weight)
        curve = GainCurve(
            column.name, column.kind, thresholds(kept), gains, cuts.shares[kept], len(cuts.gains)
        )
        return curve, thresholds(peaks).tolist()

    def _lookalikes(self, left: Condition, rows: NDArray, positions: list[int]) -> tuple[Lookalike, ...]:
        """Search the other columns again, with the side that each row takes as the target."""
        taken, weights = self._passes(left, rows), self._weights(rows)
        target = np.zeros(self.data.n_rows)
        target[rows] = taken
        sample = self.sample._replace(
            target=target, rows=rows, direction=np.zeros_like(self.sample.direction)
        )
        inspector = NodeInspector(sample, state.GrowthLimits())
        total = inspector.open(rows).weight
        heavier = max(inspector.node.value, 1 - inspector.node.value)
        found = []
        for position in positions:
            if position == left.position or not (best := inspector.search(position)) or not best.merit:
                continue
            same = float(weights[best.goes_left == taken].sum() / total)
            if (agreement := max(same, 1 - same)) >= heavier + _LEAST_LIKENESS * (1 - heavier):
                heavier_left = bool(weights[best.goes_left].sum() >= total / 2)
                pair = self._separating(position, rows, best.goes_left, heavier_left)
                found.append(Lookalike(pair[same < 0.5], min(agreement, 1.0)))
        return tuple(sorted(found, key=lambda lookalike: -lookalike.agreement))


def _named_questions(schema: Schema, ask: Mapping[str, Any]) -> Iterator[Split]:
    """Read the `ask` of `splits`. Missing values have no side yet."""
    if not isinstance(ask, Mapping):
        raise BocageError(f"ask takes a threshold or levels by column, as {{'age': 30}}, not {ask!r}.")
    for name, given in ask.items():
        position = schema.names.index(find_column(str(name), schema.names))
        column = schema.columns[position]
        if given is None:
            yield Split(position, math.inf)
            continue
        values = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
        cells = encode_column(column, read_series(values, column.name)).astype(np.float64)
        known = cells >= 0 if column.kind.has_levels else np.isfinite(cells)
        if not known.all():
            levels = f" Its levels are {listed(column.levels, 20)}." if column.kind.has_levels else ""
            raise BocageError(f"Column {column.name!r} has no value {values[known.argmin()]!r}.{levels}")
        if column.kind == Kind.CATEGORY:
            yield Split(position, levels=frozenset(map(int, cells)))
        else:
            for cell in [0.5] if column.kind == Kind.BOOLEAN else cells.tolist():
                yield Split(position, cell)
