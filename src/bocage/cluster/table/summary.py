"""All that the client knows of a table: enough to settle a learner's terms, and no row."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.runtime.workers import Workers
from bocage.cluster.table.partitions import Partitions
from bocage.cluster.table.survey import Seen, Survey, merge_surveys, survey_part
from bocage.data.dataset import Dataset
from bocage.data.encoding import encode_column, learn_column
from bocage.data.outcomes import learn_target
from bocage.data.schema import Column, Kind, Schema, Target
from bocage.data.values import Values
from bocage.engine.cart.partitions.sketch import Sketch
from bocage.engine.columns.matrix import Matrix
from bocage.errors import BocageError
from bocage.learn.tree.grower import weigh_classes

#: The bins of a column that has too many distinct values for a bin each.
QUANTILE_BINS = 1024


class TableSummary:
    """`data` is a short, made-up Dataset with the table's schema, classes and extreme values.

    A learner settles its criterion, scales and constraints on it just as it would on the table.
    """

    def __init__(self, survey: Survey) -> None:
        self.survey, self.n_rows = survey, survey.n_rows
        learnt = [
            learn_column(name, seen.witnesses(), name in survey.marked)
            for name, seen in survey.columns.items()
        ]
        name, labels = survey.names["y"] or "y", list(survey.class_weights)
        if labels:
            target, y = learn_target(Values(Kind.CATEGORY, np.arange(len(labels)), labels), name, True)
        else:
            target, y = Target(name), survey.targets
        length = max(len(y), *(len(cells) for _, cells in learnt))
        roles = {role: column for role, column in survey.names.items() if role != "y"}
        self.data = Dataset(
            schema=Schema(tuple(column for column, _ in learnt), survey.named),
            matrix=Matrix([np.resize(cells, length) for _, cells in learnt]),
            target=target,
            y=np.resize(y, length),
            exposure=np.ones(length) if "exposure" in roles else None,
            roles=roles,
        )
        #: Per column, its values as the engine sees them. A level's is its index.
        self.sketches = list(map(encoded_sketch, self.data.schema.columns, survey.columns.values()))

    @classmethod
    def of(cls, workers: Workers, partitions: Partitions, classify: bool, categorical: Any) -> "TableSummary":
        survey = workers.reduce(partitions.map(survey_part, (classify, categorical)), merge_surveys)
        if survey is None:
            raise BocageError("The table has no rows, or none with a weight above zero.")
        return cls(survey)

    def tree_bins(self) -> list[Sketch]:
        return [sketch if sketch.exact else sketch.in_bins(QUANTILE_BINS) for sketch in self.sketches]

    @property
    def binned_columns(self) -> list[str]:
        return [name for name, seen in self.survey.columns.items() if not seen.sketch.exact]

    def class_factors(self, class_weight: Any) -> NDArray[np.float64] | None:
        """What each class's weights are multiplied by."""
        classes = self.data.target.classes
        if class_weight is None or classes is None:
            return None
        totals = np.array([self.survey.class_weights[label] for label in classes], np.float64)
        one_row_each = replace(self.data, y=np.arange(len(classes), dtype=np.float64), weight=totals)
        return np.divide(weigh_classes(one_row_each, class_weight), totals)  # type: ignore[arg-type]

    def weight_exponent(self, factors: NDArray | None) -> int | None:
        """A power of two above every weight. None when every row counts for one."""
        if self.survey.heaviest is None and factors is None:
            return None
        return math.frexp((self.survey.heaviest or 1.0) * (1.0 if factors is None else factors.max()))[1]


def encoded_sketch(column: Column, seen: Seen) -> Sketch:
    if column.kind.has_levels:
        indices, found = np.arange(len(column.levels), dtype=np.float64), seen.witnesses()
        places = encode_column(column, found)[1:].astype(np.intp)
        return Sketch(
            indices, indices, np.bincount(places, list(seen.levels.values()), len(indices)).astype(int)
        )
    lows, highs = (
        encode_column(column, Values(seen.kind, ends, (), seen.time_zone)) for ends in seen.sketch[:2]
    )
    return seen.sketch._replace(lows=lows, highs=highs)
