"""Randomness as a pure function of a seed and a number, so that any thread or machine draws the same."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bocage.engine.runtime.intrinsics import as_int, pointers
from bocage.engine.runtime.jit import inner, kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
#: Counts below this are found without a branch.
_LIKELY_COUNTS = 4


@inner
def mix(seed: np.uint64, number: np.uint64) -> np.uint64:
    """SplitMix64's output at position `number` of the stream `seed`."""
    state = seed + (number + np.uint64(1)) * _GOLDEN
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inner
def below(bound: int, draw: np.uint64) -> int:
    """Turn a draw into an integer in `range(bound)`."""
    return as_int(((draw >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@kernel
def _deal(
    strata: NDArray, n_folds: int, seed: np.uint64, seen: NDArray, shuffles: NDArray, out: NDArray
) -> None:
    for unit in range(len(strata)):
        stratum = strata[unit]
        undrawn = pointers(shuffles)
        first = stratum * n_folds
        turn = seen[stratum] % n_folds
        if turn == 0:
            for fold in range(n_folds):
                undrawn[first + fold] = fold
        draw = mix(mix(seed, np.uint64(stratum)), np.uint64(seen[stratum]))
        pick = first + turn + below(n_folds - turn, draw)
        out[unit] = undrawn[pick]
        undrawn[pick] = undrawn[first + turn]
        seen[stratum] += 1


def deal_folds(strata: NDArray, n_folds: int, seed: int, before: NDArray | None = None) -> NDArray[np.int32]:
    """Give each unit a fold: every `n_folds` successive units of a stratum get one fold each, shuffled.

    For one part of a table, `before` counts the units of each stratum in the parts above it.
    """
    before = np.zeros(int(strata.max()) + 1, np.int64) if before is None else before
    # A shuffle that an earlier part began is dealt again from its start.
    begun = np.repeat(np.arange(len(before)), before % n_folds)
    strata = np.concatenate([begun, strata], dtype=np.int32, casting="unsafe")
    folds, shuffles = np.empty(len(strata), np.int32), np.empty(len(before) * n_folds, np.int32)
    _deal(strata, n_folds, np.uint64(seed), before - before % n_folds, shuffles, folds)
    return folds[len(begun) :]


@kernel
def _draw_counts(stream: np.uint64, index: np.uint64, bounds: NDArray, units: NDArray, out: NDArray) -> None:
    seed = mix(stream, index)
    for position in range(len(out)):
        draw, count = mix(seed, np.uint64(units[position])) >> np.uint64(1), 0
        for at in range(_LIKELY_COUNTS):
            count += draw >= bounds[at]
        while count >= _LIKELY_COUNTS and count < len(bounds) and draw >= bounds[count]:
            count += 1
        out[position] = count


@lru_cache
def _poisson_bounds(rate: float) -> NDArray[np.uint64]:
    chances = math.exp(-rate) * np.cumprod(np.append(1.0, rate / np.arange(1, int(12 + 3 * rate))))
    return (np.cumsum(chances) * 2.0**63).astype(np.uint64)


def counts_of_units(units: NDArray[np.int64], seed: int, index: int, rate: float) -> NDArray[np.float64]:
    """How many times resample `index` holds each unit: Poisson draws, so that none depends on the others."""
    counts = np.empty(len(units))
    _draw_counts(np.uint64(seed), np.uint64(index), _poisson_bounds(rate), units, counts)
    return counts


def bootstrap_counts(n_units: int, seed: int, index: int, rate: float = 1.0) -> NDArray[np.float64]:
    """The counts of every unit, of which at least one is drawn."""
    counts = counts_of_units(np.arange(n_units, dtype=np.int64), seed, index, rate)
    if not counts.any():
        counts[index % n_units] = 1
    return counts
