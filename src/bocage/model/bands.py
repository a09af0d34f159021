"""Bands of score, which stand in for leaves when new rows are compared with training."""

from collections.abc import Callable
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bocage.task.moments import Moments

#: A value this close above a cut, as a share of it, may be the cut itself held as a single float.
SINGLE_ROUNDING = 2e-7


class BinsRecord(TypedDict):
    """The rows in each range of a column's values. A range holds the cut that ends it."""

    cuts: list[float]
    rows: list[int]


class FlatteryRecord(TypedDict):
    """How far the bands may be from those of fresh rows, because the model has seen its own."""

    #: The population stability index that fresh rows may show although nothing has changed.
    psi: float
    #: The share of a band's distance from the average outcome that fresh rows should keep, at the least.
    slope: float


class BandsRecord(TypedDict):
    """What the training rows showed, or a sample of them. Lists have all the rows, then each band."""

    source: Literal["training", "out-of-bag"]
    #: The output whose estimate is cut. None among many classes, where it is the likeliest one's index.
    output: int | None
    cuts: list[float]
    #: As in `Moments`, with None for NaN.
    rows: list[int]
    weight: list[float]
    value: list[list[float]]
    error: list[list[float | None]]
    n_units: list[float]
    #: None where it is not known, or is too great for the bands to be compared with new rows.
    flattery: FlatteryRecord | None
    #: By name, for the most important columns that are no category.
    columns: dict[str, BinsRecord]


class PendingBands:
    """Bands that are measured when first asked for, since most fits of a search are never saved or monitored.

    `measure` holds a sample of the training rows, which is let go once it has served.
    """

    def __init__(self, measure: Callable[[], BandsRecord | None]) -> None:
        self._measure: Callable[[], BandsRecord | None] = measure

    def __call__(self) -> BandsRecord | None:
        bands = self._measure()
        self._measure = lambda: bands
        return bands


def banded_scores(estimates: NDArray, output: int | None) -> NDArray:
    """What is cut into bands. No rule for answering moves it."""
    return estimates.argmax(axis=1) if output is None else estimates[:, output]


def last_in_bin(cuts: Any) -> Any:
    """The greatest value that is not beyond a cut, or each of an array of them."""
    return cuts + SINGLE_ROUNDING * abs(cuts)


def bins_of(values: NDArray, cuts: ArrayLike) -> NDArray[np.intp]:
    return np.searchsorted(last_in_bin(np.asarray(cuts, np.float64)), values)


def band_moments(bands: BandsRecord) -> Moments:
    figures = bands["weight"], bands["value"], bands["error"], bands["n_units"]
    return Moments(np.array(bands["rows"]), *(np.array(listed, np.float64) for listed in figures))


def are_sound(bands: BandsRecord, n_outputs: int) -> bool:
    """Whether a file's lists fit one another."""
    for bins in (*bands["columns"].values(), BinsRecord(cuts=bands["cuts"], rows=bands["rows"][1:])):
        cuts, rows = bins["cuts"], bins["rows"]
        if len(rows) != len(cuts) + 1 or min(rows) < 1 or sorted(cuts) != cuts:
            return False
    lengths = {len(listed) for listed in (bands["weight"], bands["value"], bands["error"], bands["n_units"])}
    widths = {*map(len, bands["value"]), *map(len, bands["error"])}
    flattery = bands["flattery"]
    is_allowed = flattery is None or (flattery["psi"] >= 0 and 0 <= flattery["slope"] <= 1)
    has_output = bands["output"] in (None, *range(n_outputs))
    return lengths == {len(bands["rows"])} and widths == {n_outputs} and has_output and is_allowed
