"""Scores against the size of a tree, by depth or by leaves."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from bocage.views.curves import ScoreSeries, score_limits
from bocage.views.drawing.palette import FAINT, INK, SOURCES
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import number_ticks, safe

_MOST_MARKERS = 40


def score_curves(ax: Axes, sizes: NDArray, series: list[ScoreSeries], words: Wording, *, zoom: bool) -> None:
    """With `zoom`, the scale suits the fair scores near their peak, however far large trees stray."""
    ax.axhline(0, color=FAINT, linewidth=1)
    for one in series:
        source, values, error, name = one.source, one.skill, one.error, one.name(words)
        marker = "o" if len(sizes) <= _MOST_MARKERS else None
        if error is not None:
            name = words.say("{name}, ± one standard error", name=name)
            ax.fill_between(
                sizes, values - error, values + error, color=SOURCES[source], alpha=0.2, linewidth=0
            )
        style = "--" if source == "training" else "-"
        ax.plot(sizes, values, style, color=SOURCES[source], marker=marker, markersize=3.5, label=safe(name))
    if zoom:
        ax.set_ylim(*np.clip(ax.get_ylim(), *score_limits(series)))
    number_ticks(ax.yaxis, words)
    number_ticks(ax.xaxis, words, whole=True)


def mark_size(ax: Axes, size: float, name: str) -> None:
    ax.axvline(size, color=INK, linewidth=1, linestyle=":", label=safe(name))
