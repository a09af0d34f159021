"""A column cut into cells, along one side of a map."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bocage.data.schema import Column, Kind
from bocage.errors import BocageError
from bocage.model.conditions import Condition

#: With more levels than `_MOST_BANDS`, `_MOST_NAMED` are named, and the rest share `_MOST_POOLS` bands.
_MOST_BANDS, _MOST_NAMED, _MOST_POOLS = 16, 12, 12
#: A column of whole numbers with no more values than this gets a band for each.
_FEW_VALUES = 8
#: Past this many thresholds, even cells are as good.
_MOST_CUTS = 400
#: An axis stops short of the largest doubles, so that its length and its margins are numbers too.
FARTHEST = 1e300
_MARGIN, _MISSING_BAND = 0.04, 0.1
#: This share of the rows at each end is left out if it would take much of the axis.
_TAIL, _LONG_TAIL = 0.005, 0.15


@dataclass(frozen=True, eq=False)
class Axis:
    """The cells along one side of a map, and where each value of the column stands among them."""

    column: Column
    #: Where the cells begin and end. Numbers stand at their own value, and bands at 0, 1, 2...
    edges: NDArray[np.float64]
    #: The encoded value in each cell. The last is NaN if missing values have a band.
    cells: NDArray[np.float64]
    banded: bool
    #: By band, the levels that share it. The tree treats them alike, so the cell holds any one of them.
    pools: Mapping[int, NDArray[np.intp]] = field(default_factory=dict)
    #: How many levels have no band.
    n_hidden: int = 0

    @property
    def has_missing(self) -> bool:
        return bool(np.isnan(self.cells[-1]))

    @property
    def limits(self) -> tuple[float, float]:
        """Where the values that are not missing begin and end."""
        return float(self.edges[0]), float(self.edges[-2 if self.has_missing else -1])

    @property
    def middles(self) -> NDArray[np.float64]:
        return self.edges[:-1] + np.diff(self.edges) / 2

    def with_cells(self, edges: NDArray) -> "Axis":
        """The same axis, cut elsewhere between its limits. Bands stay as they are."""
        return self if self.banded else _continuous(self.column, edges, self.has_missing)

    def place(self, values: NDArray, nearest: bool = False) -> NDArray[np.float64]:
        """Where encoded values stand. NaN for those that the axis does not show.

        With `nearest`, a number beyond the limits stands at the limit.
        """
        values = np.asarray(values, np.float64)
        if self.banded:
            order = np.argsort(self.cells)
            band = order[np.searchsorted(self.cells[order], values).clip(max=len(order) - 1)]
            places = np.where(self.cells[band] == values, band, np.nan)
            for band, levels in self.pools.items():
                places[np.isin(values, levels)] = band
        elif nearest:
            places = values.clip(*self.limits)
        else:
            places = np.where((values >= self.limits[0]) & (values <= self.limits[1]), values, np.nan)
        return np.where(np.isnan(values), self.middles[-1], places) if self.has_missing else places


def cut_axis(
    column: Column,
    seen: NDArray | None,
    asked: Sequence[Condition],
    steps: int,
    limits: tuple[float, float] | None = None,
    fewest_rows: int = 1,
    can_pool: bool = False,
) -> Axis:
    """Cells that end at the thresholds `asked`, and are at most a `steps`th of the axis.

    `seen` are the rows' values, if there are rows. A level that no question names needs `fewest_rows`.
    `can_pool` says that levels which no question tells apart get the same answer.
    """
    gaps = any(one.saw_missing for one in asked) if seen is None else bool(np.isnan(seen).any())
    present = None if seen is None else within_reach(seen[np.isfinite(seen)])
    present = present if present is not None and len(present) else None
    if column.kind == Kind.BOOLEAN:
        return _banded(column, np.arange(2), gaps)
    if column.kind.has_levels:
        return _of_levels(column, present, asked, fewest_rows, can_pool, gaps)
    cuts = np.unique(within_reach([one.high for one in asked if one.high is not None]))
    if limits is None:
        low, high = _extent(column, present, cuts)
        whole = column.whole if present is None else bool((present == np.round(present)).all())
        if whole and column.kind == Kind.NUMBER and high - low < _FEW_VALUES:
            return _banded(column, np.arange(np.ceil(low), high + 0.5), gaps)
        margin = _MARGIN * (high - low) or max(abs(low), 1.0) / 2
        limits = low - margin, high + margin
    low, high = limits
    even = np.linspace(low, high, steps + 1)
    cuts = cuts[(cuts > low) & (cuts < high)]
    if len(cuts) > _MOST_CUTS:
        edges = np.linspace(low, high, _MOST_CUTS + 1)
    else:
        # Each threshold replaces the nearest even edge, so that no cell is a sliver.
        replaced = np.round((cuts - low) / (high - low) * steps).astype(np.intp)
        edges = np.unique([low, high, *np.delete(even, replaced), *cuts])
    return _continuous(column, edges, gaps)


def within_reach(values: ArrayLike) -> NDArray[np.float64]:
    return np.clip(np.asarray(values, np.float64), -FARTHEST, FARTHEST)


def _continuous(column: Column, edges: NDArray, gaps: bool) -> Axis:
    cells = edges[:-1] + np.diff(edges) / 2
    if gaps:
        edges, cells = np.append(edges, edges[-1] + _MISSING_BAND * np.ptp(edges)), np.append(cells, np.nan)
    return Axis(column, edges, cells, banded=False)


def _banded(column: Column, values: NDArray, gaps: bool) -> Axis:
    cells = np.append(values, np.nan) if gaps or not len(values) else values.astype(np.float64)
    return Axis(column, np.arange(len(cells) + 1, dtype=np.float64) - 0.5, cells, banded=True)


def _of_levels(
    column: Column,
    present: NDArray | None,
    asked: Sequence[Condition],
    fewest_rows: int,
    can_pool: bool,
    gaps: bool,
) -> Axis:
    mentioned = np.array([level for one in asked for level in one.levels or ()], np.intp)
    mentions = np.bincount(mentioned, minlength=len(column.levels))
    if present is None:
        counts, is_rare = 1 + mentions, np.zeros(len(mentions), bool)
    else:
        counts = np.bincount(present[present >= 0].astype(np.intp), minlength=len(column.levels))
        is_rare = (counts < fewest_rows) & (mentions == 0) & (column.kind == Kind.CATEGORY)
    levels = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    can_pool = can_pool and len(asked) <= _MOST_CUTS
    most = _MOST_NAMED if can_pool and len(levels) > _MOST_BANDS else _MOST_BANDS
    named = levels[~is_rare[levels]][:most]
    # Levels that go the same way at every question stand side by side, so that a region is in one piece.
    sides = [~one.passes(np.arange(len(counts))) for one in asked[:_MOST_CUTS]]
    way = np.unique(np.transpose([np.zeros(len(counts), bool), *sides]), axis=0, return_inverse=True)[1]
    rest = levels[~np.isin(levels, named)] if can_pool else levels[:0]
    rows = np.bincount(way[rest], counts[rest])
    commonest = np.argsort(-rows, kind="stable")[: min(np.count_nonzero(rows), _MOST_POOLS)]
    bands = [*np.sort(named)[:, None], *(rest[way[rest] == one] for one in commonest)]
    if column.kind == Kind.ORDERED:
        bands.sort(key=lambda band: band.min())
    else:
        bands.sort(key=lambda band: way[band[0]])
    axis = _banded(column, np.array([band[0] for band in bands]), gaps)
    pools = {at: band for at, band in enumerate(bands) if len(band) > 1 or is_rare[band[0]]}
    return replace(axis, pools=pools, n_hidden=len(levels) - sum(map(len, bands)))


def _extent(column: Column, present: NDArray | None, cuts: NDArray) -> tuple[float, float]:
    if present is not None:
        least, low, high, most = np.quantile(present, [0, _TAIL, 1 - _TAIL, 1], method="nearest").tolist()
        long = _LONG_TAIL * (high - low) or np.inf
        # The regions past a nearby threshold deserve some room, however few their rows.
        near = cuts[(cuts > low - 2 * long) & (cuts < high + 2 * long)]
        low, high = np.min([low, *near - long / 3]), np.max([high, *near + long / 3])
        return float(low if low - least > long else least), float(high if most - high > long else most)
    if column.span is not None and np.isfinite(column.span).all():
        low, high = within_reach(column.span).tolist()
        return low, high
    if not len(cuts):
        raise BocageError(
            f"The model does not know the range of {column.name!r}. Give rows as X=, or limits="
            f"{{{column.name!r}: (low, high)}}."
        )
    reach = (cuts[-1] - cuts[0]) / 4 or max(abs(cuts[0]), 1.0) / 2
    return float(cuts[0] - reach), float(cuts[-1] + reach)
