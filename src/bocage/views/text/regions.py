"""A map or a staircase in words: its regions, or the range of its answers."""

from typing import Any

import numpy as np

from bocage.study.regions.regions import Regions
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.phrases import cell, named, rule_phrase
from bocage.views.language.wording import Wording
from bocage.views.text.grid import grid

_MOST_LINES = 20


def answers_of(regions: Regions, words: Wording) -> ColourScale:
    if regions.zones:
        values = [zone.value for zone in regions.zones]
        rows = [zone.rows or 1 for zone in regions.zones]
        return ColourScale(regions.task, regions.average, values, words, rows)
    table = _table(regions)
    return ColourScale(regions.task, regions.average, table[~np.isnan(table[:, 0])], words)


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
    """What became of the columns that are on no axis."""
    lines = []
    if regions.derived:
        lines.append(words.say("Worked out from the axes: {columns}.", columns=named(regions.derived, words)))
    if regions.fixed:
        held = [
            f"{words.name(column.name)} = {cell(column, value, words)}" for column, value in regions.fixed
        ]
        lines.append(words.say("Held fixed: {values}.", values=", ".join(held)))
    if regions.free and regions.zones:
        lines.append(words.say("Averaged over {columns}.", columns=named(regions.free, words)))
    elif regions.free:
        lines.append(
            words.say("Each row's answer also depends on {columns}.", columns=named(regions.free, words))
        )
    return lines


def render(regions: Regions, words: Wording) -> str:
    answers = answers_of(regions, words)
    head = "\n".join([title(regions, answers, words), *notes(regions, words)])
    if not regions.zones:
        if answers.by_class:
            return head
        low, high = map(answers.number, answers.span)
        return f"{head}\n" + words.say("The answers run from {low} to {high}.", low=low, high=high)
    zones = sorted(regions.zones, key=lambda zone: -zone.rows)[:_MOST_LINES]
    zones.sort(key=lambda zone: -zone.value[-1])
    leaf = words.say("commonest leaf") if regions.free else words.say("leaf")
    rows = [[leaf, words.say("answer"), words.say("training rows")]]
    rows += [
        [rule_phrase(zone.rule, words), answers.text(zone.value), words.count(zone.rows)] for zone in zones
    ]
    if hidden := len(regions.zones) - len(zones):
        rows.append([words.say_count("{count} other", "{count} others", hidden)])
    return f"{head}\n\n{grid(rows)}"


def columns(regions: Regions, words: Wording) -> dict[str, Any]:
    """A line per zone of a tree; else per cell, or per point, at its place on the axes."""
    classes = regions.task.target.classes
    names = ["value"] if classes is None else [f"probability_{label}" for label in classes]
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
            places = [
                one.ravel() for one in np.meshgrid(*(axis.middles for axis in (regions.x, regions.y) if axis))
            ]
        table = dict(zip("xy", places, strict=False))
    return table | dict(zip(names, values.T, strict=True))
