"""Growing many trees on one table, which is ranked once. Folds and resamples are rows and weights."""

import math
from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.formulas import Formula
from bocage.data.schema import Kind, Schema
from bocage.engine.cart import state
from bocage.engine.cart.assemble import assemble
from bocage.engine.cart.grower import BufferCache, grow
from bocage.engine.cart.state import GrowthLimits, TrainingArrays
from bocage.engine.columns.matrix import Matrix
from bocage.engine.columns.ranks import Ranks, rank_columns
from bocage.engine.nodes import Tree
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.class_weights import weigh_classes
from bocage.learn.settings import TreeSettings, check, is_one_of, row_count
from bocage.learn.tree.merging import allows_merging, merged, rows_to_merge
from bocage.model.monotonicity import constraint_signs
from bocage.task.selection import task_for

NO_WEIGHT = "No row with a weight above zero is left to learn from."


def exponent_of(values: NDArray) -> int:
    return math.frexp(max(values.max(), -values.min()))[1]


def _scaled(values: NDArray, exponent: int) -> NDArray[np.float64]:
    """Times a power of two that may itself be no double."""
    return values * 2.0**exponent if abs(exponent) < 1_000 else np.ldexp(values, exponent)


class TreeGrower:
    """A table made ready to grow trees on.

    The engine sees the target and the weights scaled by powers of two: exact, and safe from overflow.
    """

    def __init__(
        self, data: Dataset, settings: TreeSettings, threads: ThreadBudget, *, balance_weights: bool = False
    ) -> None:
        self.data, self.settings = data, settings
        self.task = task_for(data.target, vars(settings), data.roles)
        self.n_classes = len(data.target.classes or ())
        self.criterion = criterion_of(data, settings.criterion)
        self.ranks = rank_columns(with_ties_restored(data), threads)
        self.schema = described_schema(data.schema, self.ranks)
        self.split_kind = split_kinds(data.schema)
        self.direction = directions(settings.monotonic_cst, data)
        self.in_seconds = np.array([column.kind.in_seconds for column in data.schema.columns])
        #: `weight` is sample weights, exposures and class weights together. None if all rows count for one.
        self.class_factors, self.weight = weigh_classes(
            data, settings.class_weight, balance_weights=balance_weights
        )
        if settings.costs is not None:
            decision = self.task.decision_by_costs(settings.costs)
            self.task = self.task.deciding(decision.under(self.class_factors))
        self.target_exponent = self.task.exponent_of(data.y)
        self.target = _scaled(data.y, -self.target_exponent)
        self._buffers = BufferCache()

    def without(self, columns: Collection[int]) -> "TreeGrower":
        """The same table, on which no tree asks about some columns."""
        other = copy(self)
        # Buffers are sized for the columns at hand, so other sets of columns must not share them.
        other.ranks, other._buffers = self.ranks.without(columns), BufferCache()
        return other

    def with_formulas(self, formulas: Sequence[Formula]) -> "TreeGrower":
        """The same table, with these derived columns."""
        if not formulas:
            return self
        return TreeGrower(self.data.with_formulas(formulas), self.settings, self.data.threads)

    def with_outcomes(self, data: Dataset) -> "TreeGrower":
        """The same ranked columns, under another number to predict and other weights."""
        other = copy(self)
        other.data, other.weight, other.target_exponent = data, data.weight, self.task.exponent_of(data.y)
        other.target = _scaled(data.y, -other.target_exponent)
        return other

    def has_weight(self, rows: NDArray) -> bool:
        return self.weight is None or bool(self.weight[rows].any())

    def training_arrays(
        self, rows: NDArray | None = None, counts: NDArray | None = None
    ) -> tuple[TrainingArrays, int]:
        """Some rows, each as many times as `counts` says, and the power of two taken out of their weights."""
        weight = self.weight if counts is None else counts if self.weight is None else counts * self.weight
        exponent = 0
        if weight is not None:
            exponent = exponent_of(weight)
            weight = _scaled(np.asarray(weight, np.float64), -exponent)
            rows = np.flatnonzero(weight > 0) if rows is None else rows[weight[rows] > 0]
        rows = np.arange(self.data.n_rows, dtype=np.uint32) if rows is None else np.array(rows, np.uint32)
        if not len(rows):
            raise BocageError(NO_WEIGHT)
        if self.criterion == state.ABSOLUTE:
            rows = rows[self.target[rows].argsort(kind="stable")]
        weights = np.ones(1) if weight is None else weight
        columns = self.ranks.codes, self.split_kind, self.direction
        return TrainingArrays(*columns, self.target, weights, weight is not None, rows), exponent

    @property
    def impurity_unit(self) -> tuple[float, int]:
        """What turns the engine's impurity into scikit-learn's: a factor and a power of two."""
        if self.criterion == state.ENTROPY:
            return 1 / math.log(2), 0
        if self.criterion == state.SQUARED:
            return self.task.squared_error_factor, 2 * self.target_exponent
        return 1.0, self.target_exponent

    def limits(self, arrays: TrainingArrays, seed: int | None = None) -> GrowthLimits:
        settings, n_rows = self.settings, len(arrays.rows)
        needs_total = settings.min_impurity_decrease or settings.min_weight_fraction_leaf
        total = float(arrays.weight[arrays.rows].sum() if arrays.weighted and needs_total else n_rows)
        return self.limits_for(n_rows, total, seed)

    def limits_for(self, n_rows: int, total: float, seed: int | None = None) -> GrowthLimits:
        """For a tree on this many rows, whose weights add up to `total` in the engine's units."""
        settings = self.settings
        factor, exponent = self.impurity_unit
        with np.errstate(over="ignore"):
            min_gain = float(np.ldexp(settings.min_impurity_decrease * total / factor, -exponent))
        return GrowthLimits(
            criterion=self.criterion,
            n_classes=self.n_classes,
            max_depth=min(int(settings.max_depth or state.UNLIMITED), state.UNLIMITED),
            min_split=row_count(settings.min_samples_split, n_rows),
            min_leaf=row_count(settings.min_samples_leaf, n_rows),
            min_leaf_weight=float(settings.min_weight_fraction_leaf) * total,
            min_gain=min_gain,
            max_columns=min(settings.columns_per_node(len(self.split_kind)), state.UNLIMITED),
            seed=settings.random_state if seed is None else seed,
        )

    def grow(
        self,
        threads: ThreadBudget,
        rows: NDArray | None = None,
        counts: NDArray | None = None,
        seed: int | None = None,
    ) -> Tree:
        """An unpruned tree, in the user's units. `threads` advances by one for each row."""
        arrays, weight_exponent = self.training_arrays(rows, counts)
        limits, n_rows, repeats = self.limits(arrays, seed), len(arrays.rows), None
        if allows_merging(arrays, limits) and (identical := rows_to_merge(self.data, self.ranks)):
            arrays, limits, repeats = merged(arrays, limits, identical)
            threads.advance(n_rows - len(arrays.rows))
        growth = grow(arrays, limits, self.settings.max_leaf_nodes, threads, self._buffers)
        tree = assemble(growth, arrays, self.data.matrix, self.in_seconds, self.n_classes, threads, repeats)
        return self.in_users_units(tree, weight_exponent)

    def in_users_units(self, tree: Tree, weight_exponent: int) -> Tree:
        factor, exponent = self.impurity_unit
        with np.errstate(over="ignore", under="ignore"):
            return replace(
                tree,
                value=_scaled(tree.value, self.target_exponent) if self.target_exponent else tree.value,
                weight=_scaled(tree.weight, weight_exponent) if weight_exponent else tree.weight,
                impurity=_scaled(np.maximum(tree.impurity, 0.0) * factor, exponent),
            )


def criterion_of(data: Dataset, name: str) -> int:
    task = task_for(data.target)
    choices = task.criteria
    check("criterion", name, is_one_of(name, choices), "one of " + ", ".join(map(repr, choices)))
    criterion = choices[name]
    if criterion == state.POISSON and (data.y.min() < 0 or not data.y.any()):
        problem = "is negative in some rows" if data.y.any() else "is zero in every row"
        raise BocageError(f"The target {data.target.name!r} {problem}, but a Poisson model needs counts.")
    return state.SQUARED if criterion == state.GINI and task.has_one_figure else criterion


def with_ties_restored(data: Dataset) -> Matrix:
    """The cells to rank. A formula's values that differ only by rounding are equal, so no cut parts them."""
    matrix, schema = data.matrix, data.schema
    for position, column in enumerate(schema.columns):
        if column.formula:
            operands = (data.matrix.columns[at] for at in schema.sources(position))
            matrix = matrix.with_column(position, column.formula.tied(*operands))
    return matrix


def described_schema(schema: Schema, ranks: Ranks) -> Schema:
    """Add what ranking has shown of each column: its range, and whether its values are whole."""
    columns = tuple(
        column
        if column.kind.has_levels or math.isnan(ranked.low)
        else column.with_extent(ranked.low, ranked.high, ranked.whole)
        for column, ranked in zip(schema.columns, ranks.columns, strict=True)
    )
    return replace(schema, columns=columns)


def split_kinds(schema: Schema) -> NDArray[np.int64]:
    by_level = np.array([column.kind == Kind.CATEGORY for column in schema.columns])
    few = np.array([len(column.levels) <= state.MOST_FEW_LEVELS for column in schema.columns])
    kinds = np.where(few, state.FEW_LEVELS, state.MANY_LEVELS)
    return np.where(by_level, kinds, state.ORDERED).astype(np.int64)


def directions(constraints: Any, data: Dataset) -> NDArray[np.int64]:
    """Read `monotonic_cst`: one of -1, 0 and 1 per column, in order or by name."""
    names = data.schema.inputs.names
    if constraints is None:
        return np.zeros(len(data.schema.columns), np.int64)
    signs = constraint_signs(constraints, names)
    valid = np.shape(signs) == (len(names),) and np.isin(signs, (-1, 0, 1)).all()
    check("monotonic_cst", constraints, bool(valid), f"-1, 0 or 1 for each of the {len(names)} columns")
    if np.any(signs) and not task_for(data.target).has_one_figure:
        raise BocageError("Monotonic constraints need a number or two classes as the target.")
    for column, sign in zip(data.schema.inputs.columns, signs, strict=True):
        if sign and column.kind == Kind.CATEGORY:
            raise BocageError(f"Column {column.name!r} is a category, with no order to be monotonic in.")
    return np.pad(np.array(signs, np.int64), (0, len(data.schema.derived)))
