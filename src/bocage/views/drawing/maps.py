"""The series, limits and labels of a map or a staircase, for Matplotlib and for the browser alike."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Column
from bocage.study.regions.axis import Axis
from bocage.study.regions.zones import Zone
from bocage.views.drawing.colour_scale import ColourScale, output_colour
from bocage.views.drawing.ticks import number_ticks
from bocage.views.language.phrases import cell, named
from bocage.views.language.wording import Wording

_SPREAD = 0.36


def series(answers: ColourScale, most: int, colour: str) -> dict[int, str]:
    """The colour of each output that a staircase shows: the `most` commonest classes, or the one followed."""
    if not answers.by_class:
        return {answers.output: colour}
    commonest = np.argsort(np.negative(answers.average), kind="stable")[:most]
    return {
        output: output_colour(answers.task, output)
        for output in answers.task.shown_outputs
        if output in commonest
    }


def step_line(axis: Axis, heights: NDArray, sloped: bool = False) -> tuple[NDArray, NDArray]:
    """x and y of a line at each cell's height. `sloped` joins the middles of the cells that hold numbers."""
    x, y = np.repeat(axis.edges, 2)[1:-1], np.repeat(heights, 2)
    # Nothing lies between two levels, or between a number and a missing one.
    if axis.column.kind.has_levels:
        gaps = list(range(2, len(x), 2))
    else:
        stop = len(heights) - axis.has_missing
        if sloped and not axis.banded:
            x, y = np.append(axis.middles[:stop], x[2 * stop :]), np.append(heights[:stop], y[2 * stop :])
        gaps = [len(x) - 2] if axis.has_missing else []
    return np.insert(x, gaps, np.nan), np.insert(y, gaps, np.nan)


def value_limits(answers: ColourScale, span: Sequence[float], margin: float = 0.0) -> tuple[float, float]:
    """A share's axis goes no further than `margin` past 0 and 1."""
    low, high = span
    return (max(low, 0 - margin), min(high, 1 + margin)) if answers.format.percent else (low, high)


def answer_ticks(answers: ColourScale, low: float, high: float) -> list[tuple[float, str]]:
    return number_ticks(low, high, answers.words, 6, percent=answers.format.percent)


def outcome_colour(answers: ColourScale, outcome: float) -> str:
    """The colour of a row's dot."""
    return output_colour(answers.task, int(outcome)) if answers.classes else answers.colour([outcome])


def spread(axes: Sequence[Axis], places: Sequence[NDArray] | NDArray) -> list[NDArray]:
    """By axis, the places scattered across their bands, where points would hide each other."""
    scattered = []
    for seed, (axis, along) in enumerate(zip(axes, places, strict=True)):
        widths = 1.0 if axis.banded else (along > axis.limits[1]) * (axis.edges[-1] - axis.limits[1])
        scattered.append(along + widths * np.random.default_rng(seed).uniform(-_SPREAD, _SPREAD, len(along)))
    return scattered


def band_notes(axes: Sequence[Axis], words: Wording) -> list[str]:
    """What became of the levels that have no band of their own."""
    lines = []
    for axis in axes:
        name = words.name(axis.column.name)
        if axis.pools:
            lines.append(
                words.say("Rarer levels of {name} share a band if the tree treats them alike.", name=name)
            )
        if axis.n_hidden:
            count = words.count(axis.n_hidden)
            lines.append(words.say("Levels of {name} that are not shown: {count}.", name=name, count=count))
    return lines


def average_notes(zones: Sequence[Zone], answers: ColourScale) -> list[str]:
    if answers.by_class or not any(zone.others for zone in zones):
        return []
    return [answers.words.say("≈ marks an average over several leaves.")]


def column_notes(
    derived: Sequence[str], fixed: Sequence[tuple[Column, float]], averaged: Sequence[str], words: Wording
) -> list[str]:
    """What became of the columns that are on no axis."""
    lines = []
    if derived:
        lines.append(words.say("Worked out from the axes: {columns}.", columns=named(derived, words)))
    if fixed:
        held = [f"{words.name(column.name)} = {cell(column, value, words)}" for column, value in fixed]
        lines.append(words.say("Held fixed: {values}.", values=", ".join(held)))
    if averaged:
        lines.append(words.say("Averaged over {columns}.", columns=named(averaged, words)))
    return lines
