"""The smallest change to a row, in a tree that asks about formulas. Only the user's own columns can move.

A formula ties two columns together, so a change that meets one condition may break another. Each leaf's rule
is therefore solved as a whole, for sets of columns of growing size. With one operand known, a condition on a
formula is a range of the other. Where both must move, the first is held to a narrow range, and the second
gets a range that suits all of it.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Schema
from bocage.model.conditions import Condition, Rule
from bocage.study.explain.counterfactuals import Aim, Counterfactual, distance_to
from bocage.study.explain.paths import Paths

#: Beyond the columns that a leaf's plain conditions force to move, at most this many are tried.
_MOST_EXTRA_COLUMNS = 3
#: A column that is held to a narrow range tries this many, and at most so many columns are held.
_SLICES, _MOST_HELD = 12, 2
#: A bound is rounded inward by at most this share of its column's training range.
_ROUNDING = 1e-3

Interval = tuple[float, float]


def nearest_by_operands(
    paths: Paths, cells: Mapping[int, float], wanted: NDArray[np.bool_], fixed: Collection[int], aim: Aim
) -> Counterfactual | None:
    """As `counterfactuals.nearest`. `cells` holds the formulas and their operands."""
    tree, schema = paths.tree, paths.model.schema
    leaves = np.flatnonzero(wanted & (tree.left == 0)).tolist()
    solvers = {leaf: _RuleSolver(schema, paths.step(leaf).rule, cells, fixed) for leaf in leaves}
    for count in range(1, len(paths.model.used_inputs) + 1):
        found = [
            (sum(distance_to(move, cells[move.position]) or 0.0 for move in moves), leaf, moves)
            for leaf, solver in solvers.items()
            for moves in solver.changes(count)
        ]
        if found:
            distance, leaf, moves = min(found, key=lambda entry: entry[:2])
            return Counterfactual(aim, moves, distance, leaf, tuple(tree.value[leaf].tolist()))
    return None


class _RuleSolver:
    """The ways for one row to meet one rule."""

    def __init__(
        self, schema: Schema, rule: Rule, cells: Mapping[int, float], fixed: Collection[int]
    ) -> None:
        self.schema, self.cells = schema, cells
        self.plain = {part.position: part for part in rule if part.column.formula is None}
        self.tied = [(part, schema.sources(part.position)) for part in rule if part.column.formula]
        moves = {part.position: distance_to(part, cells[part.position]) for part in rule}
        self.forced = [at for at in self.plain if moves[at] is not None]
        self.broken = [sources for part, sources in self.tied if moves[part.position] is not None]
        self.is_open = math.inf not in moves.values() and not any(at in fixed for at in self.forced)
        self.operands = {at for _, sources in self.tied for at in sources}
        self.optional = sorted(self.operands - {*self.forced, *fixed})

    def changes(self, count: int) -> Iterator[Rule]:
        """For each set of so many columns that will do, what they must satisfy."""
        if not self.is_open or not 0 <= count - len(self.forced) <= _MOST_EXTRA_COLUMNS:
            return
        untied = tuple(self.plain[at] for at in self.forced if at not in self.operands)
        for extra in combinations(self.optional, count - len(self.forced)):
            moving = [at for at in (*self.forced, *extra) if at in self.operands]
            if all(set(sources) & set(moving) for sources in self.broken):
                settled = {at: (self.cells[at],) * 2 for at in self.operands - set(moving)}
                if (moves := self._settle(moving, settled, _MOST_HELD)) is not None:
                    yield untied + moves

    def _settle(self, moving: Sequence[int], settled: Mapping[int, Interval], may_hold: int) -> Rule | None:
        if not moving:
            return ()
        position, *later = moving
        ranges = self._ranges(position, settled)
        if any(position in sources and set(later) & set(sources) for _, sources in self.tied):
            may_hold -= 1
            ranges = [part for whole in ranges for part in self._slices(whole)] if may_hold >= 0 else []
        distances = [(distance_to(one, self.cells[position]), one) for one in ranges]
        for distance, move in sorted(distances, key=lambda entry: entry[0] or 0.0):
            if distance is None:
                continue
            moves = self._settle(later, {**settled, position: self._ends(move)}, may_hold)
            if moves is not None:
                return (move, *moves)
        return None

    def _ends(self, move: Condition) -> Interval:
        """The least and greatest values that pass."""
        low = -math.inf if move.low is None else math.nextafter(move.low, math.inf)
        return low, math.inf if move.high is None else move.high

    def _ranges(self, position: int, settled: Mapping[int, Interval]) -> list[Condition]:
        """Where a column meets its own condition, and those that tie it to a settled column."""
        column, own = self.schema.columns[position], self.plain.get(position)
        bounds = [own.low, own.high] if own else []
        tests = []
        for part, sources in self.tied:
            formula, is_first = part.column.formula, position == sources[0]
            if formula is None or position not in sources:
                continue
            for other in settled.get(sources[is_first], ()):
                results = [end for end in (part.low, part.high) if end is not None]
                bounds += [formula.solve(column.name, other, result) for result in results]
                bounds += [0.0] if formula.coefficient is None and not is_first else []
                tests.append((part, formula, is_first, other))
        edges = sorted({bound for bound in bounds if bound is not None and math.isfinite(bound)})
        pieces = list(pairwise([-math.inf, *edges, math.inf]))
        inside = np.array([_inside(*piece) for piece in pieces])
        passes = own.passes(inside) if own else np.ones(len(pieces), bool)
        for part, formula, is_first, other in tests:
            passes &= part.passes(formula(inside, other) if is_first else formula(other, inside))
        exact = (own.low, own.high) if own else (None, None)
        ranges = (self._rounded(position, *run, exact) for run in _runs(pieces, passes))
        return [one for one in ranges if one is not None]

    def _rounded(
        self, position: int, low: float, high: float, exact: tuple[float | None, float | None]
    ) -> Condition | None:
        """A range with short bounds, all of which lies strictly within the given one, if training saw any."""
        column = self.schema.columns[position]
        least, greatest = column.span or (-math.inf, math.inf)
        width = min(high, greatest) - max(low, least)
        if not width > 0:
            return None
        digits = -math.floor(math.log10(min(_ROUNDING * (greatest - least), width / 4, 1e100)))
        if math.isfinite(low) and low not in (exact[0], 0):
            low = _round_up(low, digits, column.whole)
        if math.isfinite(high) and high != exact[1]:
            high = -_round_up(-high, digits, column.whole)
        if (math.floor(low) + 1 > high) if column.whole and math.isfinite(low) else low >= high:
            return None
        above, at_most = (bound + 0.0 if math.isfinite(bound) else None for bound in (low, high))
        return Condition(column, position, above, at_most)

    def _slices(self, whole: Condition) -> list[Condition]:
        """Narrow parts of a range, within the training range."""
        least, greatest = whole.column.span or (-math.inf, math.inf)
        low, high = self._ends(whole)
        low, high = max(low, least), min(high, greatest)
        if not 0 < high - low < math.inf:
            return []
        edges = np.linspace(low, high, _SLICES + 1).tolist()
        parts = (self._rounded(whole.position, *ends, (None, None)) for ends in pairwise(edges))
        return [part for part in parts if part is not None]


def _inside(low: float, high: float) -> float:
    if math.isinf(low):
        return 0.0 if math.isinf(high) else high - abs(high) - 1
    return low + abs(low) + 1 if math.isinf(high) else low / 2 + high / 2


def _runs(pieces: Sequence[Interval], passes: NDArray[np.bool_]) -> list[Interval]:
    """The pieces that pass, joined where they touch. A divisor's range never crosses zero."""
    runs: list[Interval] = []
    for (low, high), passed in zip(pieces, passes, strict=True):
        if passed and runs and runs[-1][1] == low != 0:
            runs[-1] = runs[-1][0], high
        elif passed:
            runs.append((low, high))
    return runs


def _round_up(bound: float, digits: int, whole: bool) -> float:
    """The next short number, clear of any rounding error. A whole column's bounds read as whole numbers."""
    margin = 1e-9 * 10.0**-digits + 1e-14 * abs(bound)
    if whole:
        return bound + margin
    return round((math.floor((bound + margin) * 10.0**digits) + 1) / 10.0**digits, digits)
