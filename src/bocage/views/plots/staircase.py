"""A model's answer along one column, over the rows' binned means and a straight line."""

import numpy as np
from matplotlib.axes import Axes

from bocage.study.regions.regions import Regions
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.drawing.maps import series, step_line, value_limits
from bocage.views.drawing.palette import ACCENT, INK, MAIN, MUTED
from bocage.views.language.phrases import source_name
from bocage.views.plots import theme

#: So few rows of a number are shown as they are, not in bins.
_FEW_ROWS = 150
_MOST_CLASSES = 6


def draw_staircase(ax: Axes, regions: Regions, answers: ColourScale, *, points: bool, key: bool) -> None:
    words, bins = answers.words, regions.bins
    name = words.say("mean answer") if regions.free else words.say("model")
    for output, colour in series(answers, _MOST_CLASSES, MAIN).items():
        heights = np.asarray(regions.values)[0, :, output]
        label = words.label(regions.task.label(output)) if answers.by_class else name
        x, y = step_line(regions.x, heights, sloped=not (regions.zones or regions.free))
        ax.plot(x, y, color=colour, linewidth=2.2, label=theme.safe(label, 24))
        if answers.by_class and bins and points:
            ax.scatter(bins.place, bins.actual[:, output], 14, colour, alpha=0.6, linewidths=0)
    if not answers.by_class:
        _trend(ax, regions, answers, points)
    ax.set_ylim(value_limits(answers, ax.get_ylim(), 0.02))
    if not answers.format.percent:
        theme.label(ax, y=words.heading(regions.task.target.name))
    theme.number_ticks(ax.yaxis, words, percent=answers.format.percent)
    if key:
        theme.legend(ax)


def _trend(ax: Axes, regions: Regions, answers: ColourScale, points: bool) -> None:
    words, rows, bins = answers.words, regions.points, regions.bins
    source = source_name(regions.source or "supplied", words)
    if points and rows and rows.outcome is not None and rows.n_rows <= _FEW_ROWS and not answers.classes:
        name = words.say("rows ({source})", source=source)
        ax.scatter(rows.x, rows.outcome, 22, INK, linewidths=0, zorder=3, label=name)
    elif points and bins:
        name = words.say("binned means, 95% interval ({source})", source=source)
        ax.scatter(bins.place, bins.actual[:, answers.output], 15, INK, linewidths=0, zorder=3, label=name)
        # A bin of a few rows has an interval that would flatten everything else.
        ax.set_ylim(ax.get_ylim())
        ax.vlines(bins.place, bins.low, bins.high, MUTED, linewidth=0.8, alpha=0.6)
    if regions.line:
        ax.plot(regions.x.limits, regions.line, "--", color=ACCENT, lw=1.4, label=words.say("straight line"))
