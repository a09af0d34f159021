"""Scores against the size of a tree, by depth or by leaves."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from bocage.study.base.result import Source
from bocage.views.drawing.palette import FAINT, INK, SOURCES
from bocage.views.language.phrases import source_name
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import number_ticks, safe

_MOST_MARKERS = 40


def score_curves(
    ax: Axes, sizes: NDArray, scores: dict[Source, NDArray], error: NDArray, words: Wording, *, zoom: bool
) -> None:
    """With `zoom`, the scale suits the fair scores near their peak, however far large trees stray."""
    ax.axhline(0, color=FAINT, linewidth=1)
    scores = {source: values for source, values in scores.items() if not np.isnan(values).all()}
    for source, values in scores.items():
        name = source_name(source, words)
        marker = "o" if len(sizes) <= _MOST_MARKERS else None
        if source == "cross-validated":
            name = words.say("cross-validated, ± one standard error")
            ax.fill_between(
                sizes, values - error, values + error, color=SOURCES[source], alpha=0.2, linewidth=0
            )
        style = "--" if source == "training" else "-"
        ax.plot(sizes, values, style, color=SOURCES[source], marker=marker, markersize=3.5, label=safe(name))
    peak = max((values.max() for source, values in scores.items() if source != "training"), default=0.0)
    if zoom and peak > 0.005:
        low, high = ax.get_ylim()
        ax.set_ylim(max(low, -1.5 * peak), min(high, 3 * peak))
    number_ticks(ax.yaxis, words)
    number_ticks(ax.xaxis, words, whole=True)


def mark_size(ax: Axes, size: float, name: str) -> None:
    ax.axvline(size, color=INK, linewidth=1, linestyle=":", label=safe(name))
