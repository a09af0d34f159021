"""A map or a staircase in words: its regions, or the range of its answers."""

from typing import Any

import numpy as np

from bocage.study.regions.regions import Regions
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.maps import band_notes, column_notes
from bocage.views.language.phrases import named, rule_phrase
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording
from bocage.views.text.grid import grid

_MOST_LINES = 20


def answers_of(regions: Regions, words: Wording) -> ColourScale:
    if regions.zones:
        values = [zone.value for zone in regions.zones]
        rows = [zone.rows or 1 for zone in regions.zones]
        return ColourScale(regions.task, regions.average, values, words, rows, regions.provenance)
    table = _table(regions)
    answers = table[~np.isnan(table[:, 0])]
    return ColourScale(regions.task, regions.average, answers, words, provenance=regions.provenance)


def _table(regions: Regions) -> np.ndarray:
    values = regions.points.values if regions.values is None and regions.points else regions.values
    return np.reshape(np.asarray(values), (-1, len(regions.average)))


def title(regions: Regions, answers: ColourScale, words: Wording) -> str:
    axes = [words.name(axis.column.name) for axis in (regions.x, regions.y) if axis]
    what = answers.title
    if answers.by_class and regions.y is None:
        what = words.say("Share of each {target}", target=words.name(regions.task.target.name))
    return words.say("{what}, by {columns}", what=what, columns=words.both(axes))


def notes(regions: Regions, words: Wording) -> list[str]:
    """What became of the columns that are on no axis, and of the levels that have no band."""
    lines = column_notes(regions.derived, regions.fixed, regions.free if regions.zones else (), words)
    if regions.free and not regions.zones:
        free = named(regions.free, words)
        lines.append(words.say("A row's answer may also depend on {columns}.", columns=free))
    return lines + band_notes([axis for axis in (regions.x, regions.y) if axis], words)


def render(regions: Regions, words: Wording) -> str:
    answers = answers_of(regions, words)
    head = "\n".join([title(regions, answers, words), *notes(regions, words)])
    if not regions.zones:
        if answers.by_class:
            return head
        low, high = map(answers.number, answers.span)
        return f"{head}\n" + words.say("The answers run from {low} to {high}.", low=low, high=high)
    zones = sorted(regions.zones, key=lambda zone: -zone.rows)[:_MOST_LINES]
    zones.sort(key=lambda zone: -zone.value[answers.output])
    leaf = words.say("commonest leaf") if regions.free else words.say("leaf")
    answer = words.say("answer") if regions.provenance == "observed" else words.say("estimate")
    rows = [[leaf, answer, words.say("training rows")]]
    rows += [
        [rule_phrase(zone.rule, words), answers.text(zone.value), words.count(zone.rows)] for zone in zones
    ]
    if hidden := len(regions.zones) - len(zones):
        rows.append([words.say_count("{count} other", "{count} others", hidden)])
    return f"{head}\n\n{grid(rows)}"


def columns(regions: Regions, words: Wording) -> dict[str, Any]:
    """A line per zone of a tree; else per cell, or per point, at its place on the axes."""
    names = value_format(regions.task, words).output_columns()
    table: dict[str, Any]
    if zones := regions.zones:
        values = np.array([zone.value for zone in zones])
        table = {name: [getattr(zone, name) for zone in zones] for name in ("node", "share", "rows")}
        table["rule"] = [rule_phrase(zone.rule, words) for zone in zones]
    else:
        values = _table(regions)
        if regions.values is None and regions.points:
            places = [regions.points.x, regions.points.y]
        else:
            middles = [axis.middles for axis in (regions.x, regions.y) if axis]
            places = [grid.ravel() for grid in np.meshgrid(*middles)]
        table = dict(zip("xy", places, strict=False))
    return table | dict(zip(names, values.T, strict=True))
