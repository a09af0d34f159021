"""Partial dependence as a table: a line per value of the first column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Kind
from bocage.study.explain.dependence import BAND, PartialDependence, Sweep
from bocage.views.language.phrases import cell
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording
from bocage.views.text.grid import grid

_MOST_LINES = 20
_MOST_ACROSS = 6


def quantity(found: PartialDependence, words: Wording, output: int | None) -> str:
    return value_format(found.task, words).score_name("identity", found.task.label(output))


def title(found: PartialDependence, words: Wording) -> str:
    swept = words.both([words.name(sweep.column.name) for sweep in found.sweeps])
    return words.say("Partial dependence on {columns}", columns=swept)


def band_name(words: Wording) -> str:
    return words.say("middle {share} of rows", share=words.percent(BAND[1] - BAND[0], 0))


def cell_names(sweep: Sweep, words: Wording) -> list[str]:
    """Long numbers are rounded, as far as they stay distinct."""
    cells = sweep.cells.tolist()
    if sweep.column.kind == Kind.NUMBER:
        rounded = [value if value.is_integer() else float(f"{value:.5g}") for value in cells]
        cells = rounded if len(set(rounded)) == len(cells) else cells
    return [cell(sweep.column, value, words) for value in cells]


def spread_over(count: int, most: int) -> NDArray[np.intp]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def render(found: PartialDependence, words: Wording) -> str:
    first = found.sweeps[0]
    outputs = found.shown_outputs(_MOST_ACROSS)
    output = found.shown_outputs(1)[0]
    corner = words.name(first.column.name)
    if len(found.sweeps) == 2:
        second = found.sweeps[1]
        across = spread_over(len(second.cells), _MOST_ACROSS)
        names = cell_names(second, words)
        corner += f" \\ {words.name(second.column.name)}"
        heads = [names[at] for at in across]
        table = found.mean[:, across, output]
    elif len(outputs) > 1:
        heads = [words.label(found.task.label(at)) for at in outputs]
        table = found.mean[:, outputs]
    else:
        heads = [words.say("mean"), *(words.say("{share} below", share=words.percent(q, 0)) for q in BAND)]
        table = np.column_stack([array[:, output] for array in (found.mean, found.low, found.high)])
    shown = spread_over(len(first.cells), len(first.cells) if first.column.kind.has_levels else _MOST_LINES)
    names, written = cell_names(first, words), value_format(found.task, words, found.mean.ravel())
    caption = words.say(
        "{title}: {quantity}, averaged over {rows}",
        title=title(found, words),
        quantity=quantity(found, words, output if len(outputs) == 1 or len(found.sweeps) == 2 else None),
        rows=words.rows(found.n_rows),
    )
    lines = [caption, grid([[corner, *heads], *([names[at], *map(written, table[at])] for at in shown)])]
    n_values = found.mean[..., found.shown_outputs(found.task.n_outputs)].size
    if len(shown) * len(heads) < n_values or len(shown) < len(names):
        lines.append(words.say("This is a selection; to_frame() has every value."))
    return "\n".join(lines)


def columns(found: PartialDependence, words: Wording) -> dict[str, Any]:
    import polars as pl

    *points, outputs = np.indices(found.mean.shape).reshape(found.mean.ndim, -1)
    figures: dict[str, Any] = {name: getattr(found, name).ravel() for name in ("mean", "low", "high")}
    figures = value_format(found.task, words).class_column("class", outputs) | figures
    table = {}
    for sweep, at in zip(found.sweeps, points, strict=True):
        name = sweep.column.name
        table[name + ("_value" if name in figures else "")] = pl.Series(_cells(sweep, words)).gather(at)
    return table | figures


def _cells(sweep: Sweep, words: Wording) -> list[Any]:
    """Numbers as numbers, and the rest as text."""
    column = sweep.column

    def decoded(value: float) -> Any:
        if column.kind.has_levels:
            return column.levels[int(value)]
        if column.kind == Kind.BOOLEAN:
            return bool(value)
        return value if column.kind == Kind.NUMBER else cell(column, value, words)

    return [None if np.isnan(value) else decoded(value) for value in sweep.cells.tolist()]
