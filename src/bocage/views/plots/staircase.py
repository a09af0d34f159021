"""A model's answer along one column, over the rows' binned means and a straight line."""

import numpy as np
from matplotlib.axes import Axes

from bocage.study.regions.regions import Regions
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.palette import ACCENT, INK, MAIN, MUTED, class_colour
from bocage.views.language.phrases import source_name
from bocage.views.plots import theme

#: So few rows of a number are shown as they are, not in bins.
_FEW_ROWS = 150
_MOST_CLASSES = 6


def draw_staircase(ax: Axes, regions: Regions, answers: ColourScale, *, points: bool, key: bool) -> None:
    words = answers.words
    values = np.asarray(regions.values)[0]
    bins = regions.bins
    rows = regions.points
    source = source_name(regions.source or "supplied", words)
    if answers.by_class:
        for index in np.sort(np.argsort(regions.average)[::-1][:_MOST_CLASSES]).tolist():
            _steps(ax, regions, values[:, index], class_colour(index), words.label(answers.classes[index]))
            if bins and points:
                ax.scatter(
                    bins.place, bins.actual[:, index], 14, class_colour(index), alpha=0.6, linewidths=0
                )
    else:
        name = words.say("mean answer") if regions.free else words.say("model")
        _steps(ax, regions, values[:, -1], MAIN, name)
        if points and rows and rows.outcome is not None and rows.n_rows <= _FEW_ROWS and not answers.classes:
            name = words.say("rows ({source})", source=source)
            ax.scatter(rows.x, rows.outcome, 22, INK, linewidths=0, zorder=3, label=name)
        elif points and bins:
            name = words.say("binned means, 95% interval ({source})", source=source)
            ax.scatter(bins.place, bins.actual[:, -1], 15, INK, linewidths=0, zorder=3, label=name)
            # A bin of a few rows has an interval that would flatten everything else.
            ax.set_ylim(ax.get_ylim())
            ax.vlines(bins.place, bins.low, bins.high, MUTED, linewidth=0.8, alpha=0.6)
        if regions.line:
            ax.plot(
                regions.x.limits, regions.line, "--", color=ACCENT, lw=1.4, label=words.say("straight line")
            )
    if answers.classes:
        ax.set_ylim(max(ax.get_ylim()[0], -0.02), min(ax.get_ylim()[1], 1.02))
    else:
        theme.label(ax, y=words.heading(regions.task.target.name))
    theme.number_ticks(ax.yaxis, words, percent=bool(answers.classes))
    if key:
        theme.legend(ax)


def _steps(ax: Axes, regions: Regions, heights: np.ndarray, colour: str, name: str) -> None:
    axis = regions.x
    stop = len(heights) - regions.x.has_missing
    flats = [(axis.edges[at : at + 2], heights[[at, at]]) for at in range(len(heights))]
    # Nothing lies between two levels, or between a number and a missing one.
    if axis.column.kind.has_levels:
        pieces = flats
    elif regions.zones or regions.free or axis.banded:
        pieces = [(np.repeat(axis.edges[: stop + 1], 2)[1:-1], np.repeat(heights[:stop], 2)), *flats[stop:]]
    else:
        pieces = [(axis.middles[:stop], heights[:stop]), *flats[stop:]]
    x, y = (np.concatenate([np.append(piece[at], np.nan) for piece in pieces]) for at in (0, 1))
    ax.plot(x[:-1], y[:-1], color=colour, linewidth=2.2, label=theme.safe(name, 24))
