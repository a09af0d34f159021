"""All that the client knows of a table: enough to settle a learner's terms, and no row."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Workers
from bocage.cluster.table.partitions import Partitions
from bocage.cluster.table.profile import ColumnProfile, TableProfile, merge_profiles, profile_part
from bocage.data.coverage import coverage_of_counts, find_identifiers
from bocage.data.dataset import Dataset
from bocage.data.encoding import encode_column, learn_column
from bocage.data.outcomes import learn_target
from bocage.data.schema import Column, Kind, Schema, Target
from bocage.data.values import Values
from bocage.engine.cart.partitions.sketch import Sketch, sketch_column
from bocage.engine.columns.matrix import Matrix
from bocage.errors import BocageError
from bocage.learn.class_weights import class_factors

#: The bins of a column that has too many distinct values for a bin each.
QUANTILE_BINS = 1024


class Scales(NamedTuple):
    """What turns the target and the weights into those that the engine sees."""

    target_exponent: int
    class_factors: NDArray[np.float64] | None
    #: A power of two above every weight. None when every row counts for one.
    weight_exponent: int | None


class ClusterTable:
    """Partitions, with their workers and their profile.

    `data` is a short, made-up Dataset with the table's schema, classes and extreme values. A learner settles
    its criterion, scales and constraints on it just as it would on the table.
    """

    def __init__(self, workers: Workers, partitions: Partitions, classify: bool, categorical: Any) -> None:
        profile = workers.reduce(partitions.map(profile_part, (classify, categorical)), merge_profiles)
        if profile is None:
            raise BocageError("The table has no rows, or none with a weight above zero.")
        self.workers, self.partitions = workers, partitions
        self.profile, self.n_rows = profile, profile.n_rows
        learnt = [
            learn_column(name, found.examples(), name in profile.marked)
            for name, found in profile.columns.items()
        ]
        counted = list(map(self._with_coverage, (column for column, _ in learnt), profile.columns.values()))
        target, y = _target(profile)
        length = max(len(y), *(len(cells) for _, cells in learnt))
        roles = {role: column for role, column in profile.names.items() if role != "y"}
        self.data = Dataset(
            schema=Schema(tuple(counted), profile.named, profile.numbered),
            matrix=Matrix([np.resize(cells, length) for _, cells in learnt]),
            target=target,
            y=np.resize(y, length),
            exposure=np.ones(length) if "exposure" in roles else None,
            roles=roles,
        ).leaving_out(find_identifiers(counted, profile.marked))
        #: Per column, its values as the engine sees them. A level's is its index.
        self.sketches = list(map(encoded_sketch, self.data.schema.columns, profile.columns.values()))

    def _with_coverage(self, column: Column, found: ColumnProfile) -> Column:
        counts = encoded_sketch(column, found).counts
        return replace(column, coverage=coverage_of_counts(column, self.n_rows, counts))

    def tree_bins(self) -> list[Sketch]:
        return [sketch if sketch.exact else sketch.in_bins(QUANTILE_BINS) for sketch in self.sketches]

    @property
    def binned_columns(self) -> list[str]:
        return [name for name, found in self.profile.columns.items() if not found.sketch.exact]

    def scales(self, target_exponent: int, class_weight: Any, class_rows: NDArray | None = None) -> Scales:
        """Balancing evens out the `class_rows` if they are given, and else the classes' sample weights."""
        heaviest, weights, target = self.profile.heaviest, self.profile.class_weights, self.data.target
        totals = np.array([weights[label] for label in target.classes or ()], np.float64)
        factors = class_factors(target, class_weight, totals if class_rows is None else class_rows)
        if factors is None:
            return Scales(target_exponent, None, None if heaviest is None else math.frexp(heaviest)[1])
        return Scales(target_exponent, factors, math.frexp((heaviest or 1.0) * factors.max())[1])


def _target(profile: TableProfile) -> tuple[Target, NDArray[np.float64]]:
    """With one row of each class, or a number's extreme values."""
    name, weights = profile.names["y"] or "y", profile.class_weights
    if not weights:
        return Target(name), profile.targets
    labels = list(dict.fromkeys([*profile.order, *weights]))
    kind, cells = Kind.ORDERED if profile.order else Kind.CATEGORY, np.array(list(map(labels.index, weights)))
    return learn_target(Values(kind, cells, labels), name, True, np.array(list(weights.values())))


def encoded_sketch(column: Column, found: ColumnProfile) -> Sketch:
    if column.left_out:
        return sketch_column(np.empty(0))
    if column.kind.has_levels:
        indices = np.arange(len(column.levels), dtype=np.float64)
        places = encode_column(column, found.examples())[1:].astype(np.intp)
        return Sketch(
            indices, indices, np.bincount(places, list(found.levels.values()), len(indices)).astype(int)
        )
    lows, highs = (
        encode_column(column, Values(found.kind, ends, (), found.time_zone)) for ends in found.sketch[:2]
    )
    return found.sketch._replace(lows=lows, highs=highs)
