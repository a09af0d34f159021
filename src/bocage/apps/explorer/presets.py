"""The planes on offer. Each draws its points from a known source, which can also draw fresh ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Column, Schema, Target
from bocage.engine.columns.matrix import Matrix
from bocage.views.language.wording import Wording

#: Returns a row per point: x, y and the class's index.
Draw = Callable[[Generator, int], NDArray[np.float64]]


@dataclass(frozen=True)
class PresetAxis:
    """One side of a preset's plane."""

    name: str
    low: float
    high: float
    #: Points are rounded to this many, so that thresholds read well.
    decimals: int


@dataclass(frozen=True)
class Preset:
    """An example: its points, and the lesson that they teach."""

    title: str
    lesson: str
    x: PresetAxis
    y: PresetAxis
    draw: Draw
    n_points: int
    seed: int
    max_depth: int
    #: The points' colour, or else y.
    target: Target
    #: False where the points are the user's own, so that no fresh ones can be drawn.
    has_source: bool = True
    #: Its lesson offers questions about both columns at once.
    slanted: bool = False

    def points(self, count: int, seed: int) -> NDArray[np.float64]:
        points = self.draw(np.random.default_rng(seed), count)
        for cells, axis in zip(points.T, (self.x, self.y), strict=False):
            margin = (axis.high - axis.low) / 50
            cells[:] = cells.clip(axis.low + margin, axis.high - margin).round(axis.decimals)
        return points

    @property
    def features(self) -> list[str]:
        return [axis.name for axis in (self.x, self.y) if axis.name != self.target.name]

    def dataset(self, points: NDArray[np.float64]) -> Dataset:
        *columns, outcomes = points.T.copy()[: len(self.features) + 1]
        return Dataset(Schema(tuple(map(Column, self.features))), Matrix(columns), self.target, outcomes)


def _scattered(random: Generator, count: int) -> NDArray:
    """x and y from 0 to 1. Each point has a cell of a grid to itself, so that none hides another."""
    side = math.isqrt(2 * count)
    cells = np.divmod(random.permutation(side * side)[:count], side)
    return (np.array(cells) + random.uniform(0.2, 0.8, (2, count))) / side


def _flipped(random: Generator, classes: NDArray, every: int) -> NDArray:
    """One point in `every` is an exception."""
    return classes ^ (random.permutation(len(classes)) % every == every - 1)


def _exceptions(random: Generator, count: int) -> NDArray:
    x, y = 10 * _scattered(random, count)
    return np.column_stack([x, y, _flipped(random, (x > 4) & (y < 6.5), 12)])


def _houses(random: Generator, count: int) -> NDArray:
    """Near the centre houses are recent, and far from it old: either column tells the two apart."""
    far = np.arange(count) % 5 < 2
    across, up = _scattered(random, count)
    distance = np.where(far, 12 + 12 * across, 10 * across)
    year = np.where(far, 1954, 1992) + 31 * up
    return np.column_stack([distance, year, far ^ (np.arange(count) % 20 % 12 == 0)])


def _diagonal(random: Generator, count: int) -> NDArray:
    x, y = 10 * _scattered(random, count)
    return np.column_stack([x, y, x > y])


def _xor(random: Generator, count: int) -> NDArray:
    """Mirrored in fours, so that every first cut gains exactly nothing."""
    offsets = (0.3 + 4.4 * _scattered(random, count // 4).T[:, None]) * [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    x, y = offsets.reshape(-1, 2).T
    return np.column_stack([5 + x, 5 + y, x * y < 0])


def _prices(random: Generator, count: int) -> NDArray:
    area = 100 + 180 * (np.arange(count) + random.random(count)) / count
    price = 270 + 470 / (1 + np.exp((195 - area) / 17)) + random.normal(0, 28, count)
    return np.column_stack([area, price, np.zeros(count)])


def _pair(random: Generator, count: int) -> NDArray:
    """Off the whole numbers, or their cut would read "x ≥ 6" beside a line at 5."""
    return np.array([[2.9, 6.1, 0.0], [7.1, 3.9, 1.0]])


def presets(words: Wording) -> dict[str, Preset]:
    x, y = PresetAxis("x", 0, 10, 1), PresetAxis("y", 0, 10, 1)
    distance, year = PresetAxis(words.say("distance"), 0, 25, 1), PresetAxis(words.say("year"), 1950, 2025, 0)
    area, price = PresetAxis(words.say("area"), 60, 360, 0), PresetAxis(words.say("price"), 100, 1000, 0)
    colour, amount = Target(words.say("colour"), (words.say("blue"), words.say("red"))), Target(price.name)
    exceptions = words.say(
        "Two questions catch the pattern. Raise the depth, and the tree fences in each exception: training "
        "errors fall to zero while errors on fresh points rise. That is overfitting."
    )
    tie = words.say(
        "Distance and year separate these houses equally well. The tree asks about the first and ignores "
        "the other, which matters just as much. Choose the rival question to see the other tree."
    )
    diagonal = words.say(
        "A question is about one column, so every cut is upright or level and a diagonal becomes stairs. "
        "Resample to see the stairs jump, let a forest smooth them, or try a slanted cut."
    )
    xor = words.say(
        "Two questions would do, but no first cut gains anything alone, so a greedy tree starts in the wrong "
        "place. Drag the first threshold to 5, then regrow each side."
    )
    staircase = words.say(
        "For a number, each leaf answers with its mean, so the tree is a staircase. It follows a bend that "
        "the dashed line cannot, but stays flat beyond the last house."
    )
    own = words.say("Click to add points of either colour, and watch the tree follow.")
    return {
        "exceptions": Preset(words.say("Exceptions"), exceptions, x, y, _exceptions, 60, 73, 2, colour),
        "tie": Preset(words.say("Tied questions"), tie, distance, year, _houses, 20, 12, 1, colour),
        "diagonal": Preset(words.say("Diagonal"), diagonal, x, y, _diagonal, 120, 4, 4, colour, slanted=True),
        "xor": Preset(words.say("XOR"), xor, x, y, _xor, 64, 0, 3, colour),
        "staircase": Preset(words.say("Staircase"), staircase, area, price, _prices, 24, 3, 2, amount),
        "own": Preset(words.say("Your own"), own, x, y, _pair, 2, 0, 8, colour, has_source=False),
    }
