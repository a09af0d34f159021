"""The first pass: what each partition holds, in a form that merges and does not grow with its rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.cluster.table.partitions import Partition
from bocage.data.dataset import marked_positions
from bocage.data.encoding import as_levels, locate_columns
from bocage.data.outcomes import learn_target
from bocage.data.schema import Kind, Schema
from bocage.data.values import SECONDS_PER_DAY, Values
from bocage.engine.cart.partitions.sketch import Sketch, merge_sketches, sketch_column
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.task.selection import task_for


@dataclass(frozen=True)
class ColumnProfile:
    """One column."""

    kind: Kind
    time_zone: str | None
    #: The rows of each level, in their order if they have one.
    levels: dict[Any, int]
    sketch: Sketch
    #: A value that is not whole, or a time that is not midnight, if there is one. A sketch might lose it.
    fractions: NDArray[np.float64]

    @classmethod
    def of(cls, values: Values) -> "ColumnProfile":
        if values.kind.has_levels:
            counts = np.bincount(values.cells.astype(np.intp) + 1, minlength=len(values.labels) + 1)[1:]
            pairs = zip(values.labels, counts.tolist(), strict=True)
            levels = {label: count for label, count in pairs if count or values.kind == Kind.ORDERED}
            return cls(values.kind, None, levels, sketch_column(np.empty(0)), np.empty(0))
        cells, fractions = values.cells, []
        for unit in (
            (1, SECONDS_PER_DAY) if values.kind == Kind.DATETIME else (1,) * (cells.dtype.kind == "f")
        ):
            steps = cells if unit == 1 else cells / unit
            odd = np.floor(steps) < steps
            fractions += [cells[odd.argmax()]] * bool(odd.any())
        return cls(values.kind, values.time_zone, {}, sketch_column(cells), np.array(fractions, np.float64))

    @classmethod
    def merge(cls, name: str, parts: Sequence["ColumnProfile"]) -> "ColumnProfile":
        # A column of nothing but gaps does not show its kind.
        informative = [part for part in parts if part.n_present] or list(parts[:1])
        kinds = {(part.kind, part.time_zone) for part in informative}
        if kinds == {(Kind.NUMBER, None), (Kind.BOOLEAN, None)}:
            kinds = {(Kind.NUMBER, None)}
        if len(kinds) > 1:
            one, other, *_ = sorted(f"{kind} values{f' in {zone}' if zone else ''}" for kind, zone in kinds)
            raise BocageError(
                f"Column {name!r} holds {one} in one partition and {other} in another. Convert it."
            )
        kind, time_zone = kinds.pop()
        levels = Counter(dict.fromkeys(max(informative, key=lambda part: len(part.levels)).levels, 0))
        for part in informative:
            if kind == Kind.ORDERED and [level for level in levels if level in part.levels] != list(
                part.levels
            ):
                raise BocageError(
                    f"Partitions disagree on the order of the levels of {name!r}. Give it one dtype."
                )
            levels.update(part.levels)
        fractions = np.concatenate([part.fractions for part in informative])
        fractions = np.concatenate(
            [fractions[fractions % 1 > 0][:1], fractions[fractions % SECONDS_PER_DAY > 0][:1]]
        )
        return cls(
            kind, time_zone, dict(levels), merge_sketches([part.sketch for part in informative]), fractions
        )

    @property
    def n_present(self) -> int:
        return sum(self.levels.values()) + int(self.sketch.counts.sum())

    def examples(self) -> Values:
        """A short column, from which `learn_column` learns what it would from the whole one."""
        if self.kind.has_levels:
            return Values(self.kind, np.arange(-1, len(self.levels)), list(self.levels))
        cells = np.concatenate([self.sketch.lows, self.sketch.highs[-1:], self.fractions, [np.nan]])
        return Values(self.kind, cells, time_zone=self.time_zone)

    def agreement(self, n_rows: int) -> float:
        """The chance that two rows drawn at random agree. A bucket of many values counts for nothing."""
        sketch = self.sketch
        counts = np.array(
            [*self.levels.values(), *sketch.counts[sketch.lows == sketch.highs], n_rows - self.n_present]
        )
        return float(np.square(counts / n_rows).sum())


@dataclass(frozen=True)
class TableProfile:
    """A table, or one partition."""

    n_rows: int
    named: bool
    numbered: bool
    columns: dict[str, ColumnProfile]
    marked: set[str]
    #: For "y" and each role, the name of its column.
    names: Mapping[str, str | None]
    #: The weight of each class; or else a number's least and greatest values, then one that is not whole.
    class_weights: dict[Any, float]
    targets: NDArray[np.float64]
    #: The greatest weight of a row. None when every row counts for one.
    heaviest: float | None
    time: Sketch | None
    #: The levels of an ordered target.
    order: Sequence[Any]


def profile_part(asked: tuple[bool, Any], part: Partition) -> TableProfile:
    classify, categorical = asked
    inputs = part.inputs()
    frame, marked, columns = inputs.frame, marked_positions(categorical, inputs.frame), {}
    features = part.selection.features
    for position in inputs.feature_positions() if features is None else locate_columns(frame, features):
        values = inputs.column(position)
        columns[frame.name(position)] = ColumnProfile.of(
            as_levels(values) if position in marked and values.kind == Kind.NUMBER else values
        )
    target, y = learn_target(inputs.values["y"], inputs.name("y"), classify)
    data = inputs.dataset(Schema(()), Matrix([y]), target, y, ThreadBudget())
    weights = np.bincount(task_for(target).strata(y), data.weight).tolist()
    return TableProfile(
        n_rows=data.n_rows,
        named=frame.names is not None,
        numbered=frame.is_numbered,
        columns=columns,
        marked=set(map(frame.name, marked)),
        names=inputs.names,
        class_weights=dict(zip(target.classes or (), weights, strict=False)),
        targets=_target_examples(data.y),
        heaviest=None if data.weight is None else float(data.weight.max()),
        time=None if data.time is None else sketch_column(data.time),
        order=inputs.values["y"].labels if target.order else (),
    )


def _target_examples(y: NDArray) -> NDArray[np.float64]:
    return np.array([y.min(), y.max(), y[(np.floor(y) < y).argmax()]])


def merge_profiles(parts: Sequence[TableProfile]) -> TableProfile:
    first, class_weights = parts[0], Counter[Any]()
    for part in parts:
        class_weights.update(part.class_weights)
    names = [name for name in first.columns if all(name in part.columns for part in parts)]
    if others := {name for part in parts for name in part.columns} - {*names, *first.names.values()}:
        raise BocageError(
            f"Column {min(others)!r} is in some partitions only. Add it to all, or leave it out."
        )
    return TableProfile(
        n_rows=sum(part.n_rows for part in parts),
        named=first.named,
        numbered=first.numbered,
        columns={name: ColumnProfile.merge(name, [part.columns[name] for part in parts]) for name in names},
        marked=first.marked,
        names=first.names,
        class_weights=dict(class_weights),
        targets=_target_examples(np.concatenate([part.targets for part in parts])),
        heaviest=first.heaviest and max(part.heaviest or 0.0 for part in parts),
        time=first.time and merge_sketches([part.time for part in parts if part.time]),
        order=list(dict.fromkeys(level for part in parts for level in part.order)),
    )
