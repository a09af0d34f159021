"""What a reader makes of another library's model."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.encoding import as_levels, refuse_fractions
from bocage.data.frames import Frame
from bocage.data.schema import Kind, Label
from bocage.errors import BocageError
from bocage.model.ensemble import Ensemble
from bocage.model.model import Family
from bocage.task.task import Link


@dataclass(frozen=True)
class Feature:
    """What the other library knows of a column."""

    kind: Kind = Kind.NUMBER
    #: The label behind each of the source's codes, where the kind has levels.
    labels: Mapping[int, Any] = field(default_factory=dict)
    #: False where `labels` holds only the codes that some question names.
    all_labels: bool = True
    whole: bool = False
    span: tuple[float, float] | None = None


@dataclass(frozen=True)
class Draft:
    """One tree. Node 0 is the root, and nodes that it does not lead to are ignored."""

    #: Negative at a leaf.
    left: NDArray
    right: NDArray
    column: NDArray
    #: `x <= threshold` goes left, in doubles.
    threshold: NDArray[np.float64]
    missing_left: NDArray[np.bool_]
    #: The split shows that training rows had gaps in its column.
    saw_missing: NDArray[np.bool_]
    #: For each split on levels: whether unseen ones go left, and the codes that go the other way.
    level_splits: Mapping[int, tuple[bool, NDArray]]
    #: A row per node. Without `impurity`, only the leaves' rows are read.
    value: NDArray[np.float64]
    #: Both are read at the leaves.
    rows: NDArray
    weight: NDArray
    gain: NDArray
    impurity: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class Foreign:
    """A whole model, in the other library's numbering of nodes and levels."""

    family: Family
    drafts: Sequence[Draft]
    features: Sequence[Feature]
    names: Sequence[str] | None
    #: None for a number.
    classes: Sequence[Label] | None
    ensemble: Ensemble | None
    #: Under the names of Bocage's parameters.
    settings: Mapping[str, Any]
    #: The source would answer a sparse matrix otherwise than these trees do.
    dense_only: bool = False


def bare_codes(codes: Iterable[int]) -> Feature:
    """A category without labels. LightGBM and XGBoost drop a code's fraction, so Bocage takes none."""
    return Feature(Kind.CATEGORY, {code: code for code in codes}, all_labels=False, whole=True)


def refusal(model: Any, reason: str) -> BocageError:
    return BocageError(f"This {type(model).__name__} cannot be converted: {reason}.")


def link_for(model: Any, objective: str, links: Mapping[Link, str]) -> Link:
    """`links` lists a library's objectives under the link that each one uses."""
    for link, objectives in links.items():
        if objective in objectives.split():
            return link
    raise refusal(model, f"Bocage has no link for its objective, {objective!r}")


def codes_in(bitset: NDArray) -> NDArray[np.intp]:
    """The positions of the bits set in some 32-bit words."""
    return np.flatnonzero(np.unpackbits(bitset.astype("<u4").view(np.uint8), bitorder="little"))


def category_labels(table: Frame) -> dict[int, list[Any]]:
    """By position, the labels of each pandas category, in the order of their codes."""
    dtypes: list[Any] = [getattr(table.series(at), "dtype", None) for at in range(table.n_columns)]
    return {at: dtype.categories.tolist() for at, dtype in enumerate(dtypes) if hasattr(dtype, "ordered")}


def described_by(foreign: Foreign, table: Frame) -> Foreign:
    """With the table's names, and knowing which of its columns are booleans or whole numbers."""
    if table.n_columns != len(foreign.features):
        raise BocageError(
            f"X has {table.n_columns} columns, but the model was fitted on {len(foreign.features)}. Pass "
            "those columns only, in the same order."
        )
    for known, given in zip(foreign.names or (), table.names or (), strict=False):
        if known not in (given, given.replace(" ", "_")):  # LightGBM has no spaces in its names.
            raise BocageError(
                f"X has column {given!r} where the model has {known!r}. Keep the training order."
            )
    features = [_described(feature, table, at) for at, feature in enumerate(foreign.features)]
    return replace(foreign, features=features, names=table.names or foreign.names)


def _described(feature: Feature, table: Frame, position: int) -> Feature:
    if feature.kind == Kind.CATEGORY and feature.whole:
        refuse_fractions(table.name(position), as_levels(table.values(position)))
    if feature.kind != Kind.NUMBER:
        return feature
    values = table.values(position)
    if values.kind == Kind.BOOLEAN:
        return Feature(Kind.BOOLEAN)
    # By type, since a few rows cannot show that a column of floats is always whole.
    return replace(
        feature, whole=values.kind == Kind.NUMBER and np.issubdtype(values.cells.dtype, np.integer)
    )
