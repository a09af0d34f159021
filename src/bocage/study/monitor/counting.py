"""All that monitoring needs of a table's rows. The counts of its batches or partitions add up."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.condensing import Condensed, condense
from bocage.data.dataset import ROLES, Dataset, Inputs
from bocage.data.encoding import as_levels, level_text, locate_columns, unlisted_labels
from bocage.data.frames import Frame, open_frame
from bocage.data.names import match_column
from bocage.data.outcomes import NoRowsError, encode_target
from bocage.data.schema import UNSEEN, Kind
from bocage.data.values import Values
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.observing import condensed_outcomes, outcomes_of
from bocage.model.bands import SINGLE_ROUNDING
from bocage.model.model import Model
from bocage.study.base.rows import with_defaults
from bocage.study.evaluate.breakdown import read_by
from bocage.study.monitor.periods import PeriodKeys
from bocage.study.monitor.reference import Reference

#: The stratum of a row whose outcome is not known yet.
NO_OUTCOME = -1
#: Groups are pooled at random into this many, which are still independent, so that memory is bounded.
_POOLS = 2**14
_MOST_NEW_LEVELS = 100


class TableCounts(NamedTuple):
    """Some rows of a new table."""

    keys: PeriodKeys
    #: Labelled by key, segment, group and stratum. The last of the sums is the outcomes' weighted total.
    cells: Condensed
    #: Per asked column, and by key: the missing, unlisted and out-of-range cells, then those of each bin.
    columns: list[NDArray[np.int64]]
    #: Per asked column, the rows of its commonest unlisted levels.
    new_levels: list[Counter[str]]
    #: The roles that came with the rows.
    roles: frozenset[str]


@dataclass(frozen=True)
class CountRequest:
    """What to count: "y", "by" and the roles, each a column's name or a series where it is not None."""

    reference: Reference
    given: Mapping[str, Any]

    @classmethod
    def of(
        cls, model: Model, columns: Sequence[str], y: Any, by: Any, roles: dict[str, Any]
    ) -> "CountRequest":
        """The target and the roles default to their training columns, if the table has them."""
        name = model.target.name
        has_outcomes = y is not None or (name not in model.schema.names and match_column(name, columns))
        # Shares are of rows, so only outcomes need an exposure.
        wanted = {role: column for role, column in model.roles.items() if has_outcomes or role != "exposure"}
        target, roles = with_defaults(replace(model, roles=wanted), columns, name if y is None else y, roles)
        given = {"y": target if has_outcomes else None, "by": by, **roles, "time": None}
        slim = replace(model, fold_models=None, out_of_bag=None, leaf_targets=None)
        return cls(Reference.of(slim), {role: cells for role, cells in given.items() if cells is not None})


def count_table(
    request: CountRequest, table: Any, threads: ThreadBudget, seed: int = 0
) -> TableCounts | None:
    """None if no row counts. Parts of one table take different seeds."""
    reference, given, frame = request.reference, request.given, open_frame(table)
    model, roles = reference.model, {role: cells for role, cells in given.items() if role in ROLES}
    try:
        inputs = Inputs(frame, given.get("y", np.full(frame.n_rows, np.nan)), roles)
    except NoRowsError:
        return None
    matrix = model.encode(frame, threads)
    matrix = matrix if inputs.kept is None else matrix.take(inputs.kept)
    y, strata = _outcomes(model, inputs.values["y"])
    data = inputs.dataset(model.schema, matrix, model.target, y, threads)
    keys, key = PeriodKeys.of(*read_by(given["by"], frame, data)) if "by" in given else PeriodKeys.one(len(y))
    segment = reference.place(matrix, threads)

    centres = np.zeros(len(reference.rows)) if reference.moments is None else reference.moments.value[1:, 0]
    zeros = np.zeros(data.n_rows, np.uint64)
    pools = _pools(inputs.values["groups"], seed) if "groups" in roles else zeros
    # Rows without an outcome are all alike. Others are told apart by how far they are from training.
    usual = np.where(strata == NO_OUTCOME, 0.0, centres[segment])
    cells = condensed_outcomes(data, [key, segment, pools, strata], usual, zeros)
    columns = [_count_column(reference, at, frame, data, key, len(keys.values)) for at in model.used_inputs]
    counts, new_levels = [counts for counts, _ in columns], [levels for _, levels in columns]
    return TableCounts(keys, cells, counts, new_levels, frozenset(roles))


def _outcomes(model: Model, values: Values) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Each row's outcome and stratum. The classes that the model does not know are one, after its own."""
    known = ~values.missing()
    y, strata = np.zeros(len(known)), np.full(len(known), NO_OUTCOME)
    if known.any():
        y[known] = encode_target(model.target, values.take(known), all_new_allowed=True)[1]
        y[model.task.is_unknown(y)] = model.task.n_outputs
        strata[known] = model.task.strata(y[known])
    return y, strata


def _pools(groups: Values, seed: int) -> NDArray[np.int64]:
    """A row without a group is one by itself."""
    named = as_levels(groups)
    hashes = [zlib.crc32(level_text(label).encode(errors="replace")) % _POOLS for label in named.labels]
    own = np.random.default_rng(seed).integers(_POOLS, size=len(named.cells))
    return np.where(named.missing(), own, np.array([*hashes, 0])[named.cells])


def _count_column(
    reference: Reference, position: int, frame: Frame, data: Dataset, key: NDArray, n_keys: int
) -> tuple[NDArray[np.int64], Counter[str]]:
    column, cells = data.schema.columns[position], data.matrix.columns[position]
    is_blank, new_levels = cells != cells, Counter[str]()
    missing, unlisted, outside = is_blank, np.zeros(len(cells), bool), np.zeros(len(cells), bool)
    if column.kind.has_levels:
        values = frame.values(*locate_columns(frame, data.schema, [position]))
        values = values if data.kept is None else values.take(data.kept)
        missing = values.missing()  # Encoding counts an ordered column's unlisted levels as missing.
        unlisted = cells == UNSEEN if column.kind == Kind.CATEGORY else is_blank & ~missing
        if unlisted.any():
            new_levels.update({level_text(label): n for label, n in unlisted_labels(column, values).items()})
    elif column.span is not None:
        low, high = column.span
        outside = (cells < low - SINGLE_ROUNDING * abs(low)) | (cells > high + SINGLE_ROUNDING * abs(high))
    counts = [np.bincount(key[marked], minlength=n_keys)[:, None] for marked in (missing, unlisted, outside)]
    if (bins := reference.column_bins(column)) is not None:
        places = key[~is_blank] * len(bins.rows) + bins.place(cells[~is_blank])
        counts.append(np.bincount(places, minlength=n_keys * len(bins.rows)).reshape(n_keys, -1))
    return np.hstack(counts), _commonest([new_levels])


def _commonest(parts: Iterable[Counter[str]]) -> Counter[str]:
    ranked = sorted(sum(parts, Counter[str]()).items(), key=lambda entry: (-entry[1], entry[0]))
    return Counter(dict(ranked[:_MOST_NEW_LEVELS]))


def add_counts(found: Sequence[TableCounts | None]) -> TableCounts | None:
    if not (parts := [part for part in found if part]):
        return None
    keys, places = PeriodKeys.merge([part.keys for part in parts])
    cells, columns = [], [np.zeros((len(keys.values), one.shape[1]), np.int64) for one in parts[0].columns]
    for part, place in zip(parts, places, strict=True):
        labels = part.cells.labels
        cells.append(part.cells._replace(labels=np.vstack([place[labels[0]], labels[1:]])))
        for total, own in zip(columns, part.columns, strict=True):
            np.add.at(total, place, own)
    new_levels = list(map(_commonest, zip(*(part.new_levels for part in parts), strict=True)))
    return TableCounts(keys, condense(cells), columns, new_levels, parts[0].roles)


def outcome_rows(model: Model, counts: TableCounts) -> tuple[Dataset, NDArray, NDArray]:
    """Rows that stand for those with an outcome, and add up to them exactly; then their keys and segments."""
    known = counts.cells.labels[3] != NO_OUTCOME
    cells = counts.cells.take(known)
    key, segment, pools, _ = cells.labels
    data = outcomes_of(cells, model, pools if "groups" in counts.roles else None)
    if known.any() and model.task.is_unknown(data.y).all():
        raise BocageError(
            f"The target {model.target.name!r} holds none of the model's classes, such as "
            f"{model.task.classes[0]!r}. Spell them as in training."
        )
    return data, key, segment
