"""SHAP values as a swarm of rows per column; for many classes at once, as bars."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from bocage.learn.settings import check, is_count
from bocage.study.explain.shap import ShapValues
from bocage.views.drawing.palette import ACCENT, FAINT, MAIN, SOURCES
from bocage.views.language.wording import Wording
from bocage.views.plots import theme
from bocage.views.text.shap import quantity

_MOST_DOTS = 1_500
_SLOTS = 100
_UNORDERED = SOURCES["training"]
#: The theme's own scale fades to white in the middle, where dots would vanish.
_LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [MAIN, "#b48ab8", ACCENT]).with_extremes(
    bad=_UNORDERED
)


def draw(
    found: ShapValues, words: Wording, ax: Axes | None, label: Any = None, max_columns: int = 12
) -> Axes:
    """`label` chooses a class."""
    check("max_columns", max_columns, is_count(max_columns, 1), "1 or more")
    output = found.task.focus(label)
    order, sizes = found.ranking(output)
    shown = order[:max_columns][::-1]
    ax = theme.axes(ax, (theme.SIZE[0], 1.7 + 0.36 * len(shown)), grid="x")
    if output is None:
        ax.barh(range(len(shown)), sizes[shown], 0.65, color=MAIN)
        caption = words.say("mean size, summed over the classes")
    else:
        _swarms(ax, found, shown, output, words)
        caption = words.say("SHAP value; one dot per row")
    theme.name_ticks(ax.yaxis, [words.name(found.columns[at].name) for at in shown])
    theme.number_ticks(ax.xaxis, words)
    ax.set_ylim(-0.6, len(shown) - 0.4)
    title = words.say("What moves the answer: {quantity}", quantity=quantity(found, words, output))
    theme.label(ax, title=title, x=caption)
    return ax


def _swarms(ax: Axes, found: ShapValues, shown: NDArray, output: int, words: Wording) -> None:
    rows = np.random.default_rng(0).permutation(len(found.values))[:_MOST_DOTS]
    values = found.of_output(output)[0][np.ix_(rows, shown)]
    ranks = np.column_stack([found.cell_ranks(at)[rows] for at in shown])
    slots = np.round((values - values.min()) / (np.ptp(values) or 1) * _SLOTS).astype(np.intp)
    ax.axvline(0, color=FAINT, linewidth=1, zorder=1)
    for line in range(len(shown)):
        heights = line + _offsets(slots[:, line])
        ax.scatter(values[:, line], heights, 9, _LOW_TO_HIGH(ranks[:, line]), linewidths=0, alpha=0.8)
    keys = {MAIN: words.say("low value"), ACCENT: words.say("high value")}
    if np.isnan(ranks).any():
        keys[_UNORDERED] = words.say("category or missing")
    handles = [
        Line2D([], [], color=colour, marker="o", ls="", ms=5, label=text) for colour, text in keys.items()
    ]
    below = ax.transAxes + ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
    theme.legend(
        ax, handles=handles, ncols=3, loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below
    )


def _offsets(slots: NDArray[np.intp]) -> NDArray[np.float64]:
    """Stack the dots that share a slot on either side of their line."""
    order = np.argsort(slots, kind="stable")
    layers = np.empty(len(slots), np.intp)
    layers[order] = np.arange(len(slots)) - np.searchsorted(slots[order], slots[order])
    return 0.4 * ((layers + 1) // 2) * (-1) ** layers / max((layers.max() + 1) // 2, 6)
