"""Partial dependence as a curve, as a dot per level, or for two columns as a map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bocage.data.schema import Kind
from bocage.study.explain.dependence import PartialDependence, Sweep
from bocage.views.drawing.colour_scale import output_colour
from bocage.views.drawing.palette import MAIN, MUTED, Diverging
from bocage.views.language.phrases import cell
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording
from bocage.views.plots import theme
from bocage.views.text.dependence import band_name, cell_names, quantity, spread_over, title

_MOST_CLASSES = 6
_MOST_TICKS = 8


def draw(
    found: PartialDependence, words: Wording, ax: Axes | None, label: Any = None, band: bool = False
) -> Axes:
    """`label` chooses a class, instead of those that move most. `band` adds the spread of the rows."""
    outputs = found.shown_outputs(_MOST_CLASSES)
    outputs = outputs if label is None else [found.task.focus(label) or 0]
    if len(found.sweeps) == 2:
        ax = _map(found, outputs[0], words, ax)
    else:
        ax = (_dots if _is_discrete(found.sweeps[0]) else _curves)(found, outputs, band, words, ax)
    theme.label(ax, title=title(found, words))
    return ax


def _is_discrete(sweep: Sweep) -> bool:
    return sweep.column.kind.has_levels or sweep.column.kind == Kind.BOOLEAN or len(sweep.cells) <= 2


def _series(found: PartialDependence, outputs: list[int], words: Wording) -> list[tuple[int, str, str]]:
    """Each output with its colour and its name."""
    if len(outputs) == 1:
        return [(outputs[0], MAIN, words.say("mean"))]
    return [
        (at, output_colour(found.task, at), theme.safe(words.label(found.task.label(at)))) for at in outputs
    ]


def _answer_axis(axis: Axis, found: PartialDependence, outputs: list[int], words: Wording) -> str:
    """Set the ticks, and return the label."""
    theme.number_ticks(axis, words, percent=value_format(found.task, words).percent)
    text = quantity(found, words, outputs[0] if len(outputs) == 1 else None)
    return words.heading(found.task.target.name, text)


def _legend(ax: Axes, **options: Any) -> None:
    if len(ax.get_legend_handles_labels()[0]) > 1:
        theme.legend(ax, **options)


def _curves(
    found: PartialDependence, outputs: list[int], band: bool, words: Wording, ax: Axes | None
) -> Axes:
    ax = theme.axes(ax)
    sweep = found.sweeps[0]
    for output, colour, name in _series(found, outputs, words):
        ax.plot(
            sweep.cells, found.mean[:, output], ".-", color=colour, linewidth=1.8, markersize=5, label=name
        )
        if np.isnan(sweep.cells[-1]):
            named = words.say("when missing") if output == outputs[-1] else None
            ax.axhline(found.mean[-1, output], color=colour, linestyle=":", linewidth=1.3, label=named)
    if band and len(outputs) == 1:
        low, high = found.low[:, outputs[0]], found.high[:, outputs[0]]
        ax.fill_between(sweep.cells, low, high, color=MAIN, alpha=0.12, linewidth=0, label=band_name(words))
    if sweep.column.kind == Kind.NUMBER:
        theme.number_ticks(ax.xaxis, words, whole=sweep.column.whole)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: cell(sweep.column, value, words)))
    theme.label(ax, x=words.heading(sweep.column.name), y=_answer_axis(ax.yaxis, found, outputs, words))
    _legend(ax)
    return ax


def _dots(found: PartialDependence, outputs: list[int], band: bool, words: Wording, ax: Axes | None) -> Axes:
    sweep = found.sweeps[0]
    ax = theme.axes(ax, (theme.SIZE[0], 1.8 + 0.24 * len(sweep.cells)), "x")
    lines = np.arange(len(sweep.cells))
    order = (
        np.argsort(-found.mean[:, outputs[0]], kind="stable") if sweep.column.kind == Kind.CATEGORY else lines
    )
    for output, colour, name in _series(found, outputs, words):
        ax.plot(found.mean[order, output], lines, "o", color=colour, label=name)
    if band and len(outputs) == 1:
        low, high = found.low[order, outputs[0]], found.high[order, outputs[0]]
        ax.hlines(lines, low, high, color=MAIN, alpha=0.18, linewidth=7, label=band_name(words))
    names = cell_names(sweep, words)
    theme.name_rows(ax, [names[at] for at in order])
    theme.label(ax, x=_answer_axis(ax.xaxis, found, outputs, words))
    _legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _map(found: PartialDependence, output: int, words: Wording, ax: Axes | None) -> Axes:
    ax = theme.axes(ax, (theme.SIZE[0], 4.8), None)
    means = found.mean[:, :, output]
    scale = Diverging.about((means.min() + means.max()) / 2, means.ravel())
    image = ax.imshow(means.T, theme.COLOUR_MAP, theme.colour_norm(scale), aspect="auto", origin="lower")
    for axis, sweep in zip((ax.xaxis, ax.yaxis), found.sweeps, strict=True):
        names = cell_names(sweep, words)
        ticks = spread_over(len(names), len(names) if _is_discrete(sweep) else _MOST_TICKS)
        axis.set_ticks(ticks, [theme.safe(names[at], 24) for at in ticks])
    if sum(len(tick.get_text()) + 2 for tick in ax.get_xticklabels()) > 70:
        ax.tick_params("x", labelrotation=90)
    bar = ax.figure.colorbar(image, ax=ax)
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(length=0, labelcolor=MUTED, labelsize=theme.FONT_SIZE - 0.5)
    theme.label(bar.ax, y=_answer_axis(bar.ax.yaxis, found, [output], words))
    across, up = (words.heading(sweep.column.name) for sweep in found.sweeps)
    theme.label(ax, x=across, y=up)
    return ax
