"""The look that Matplotlib pictures share. It is set on each axes: the user's own settings stay as they are.

    ax = axes(ax)
    ax.plot(depths, scores, color=SOURCES["cross-validated"], label=safe(name))
    number_ticks(ax.yaxis, words)
    label(ax, title=..., x=..., y=...)
    legend(ax)

Colours are in `views.drawing.palette`.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, TwoSlopeNorm
from matplotlib.ticker import Formatter, MaxNLocator, NullFormatter

from bocage.views.drawing.palette import DIVERGING, FAINT, GRID, INK, MUTED, PAPER, Diverging
from bocage.views.language.wording import Wording, printable

Grid = Literal["x", "y", "both"] | None

SIZE = (7.2, 4.2)
FONT_SIZE = 9.5
COLOUR_MAP = LinearSegmentedColormap.from_list("bocage", DIVERGING)
_LONGEST_LABEL = 40


def axes(ax: Axes | None = None, size: tuple[float, float] = SIZE, grid: Grid = "y") -> Axes:
    """The caller's axes, or new ones of `size` inches, in the project's style."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained", facecolor=PAPER).add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(FAINT)
    ax.tick_params(which="both", color=FAINT, labelcolor=MUTED, labelsize=FONT_SIZE - 0.5)
    ax.set_axisbelow(True)
    ax.grid(False)
    if grid:
        ax.grid(True, axis=grid, color=GRID, linewidth=0.8)
    return ax


def panels(
    ax: Axes | Sequence[Axes] | None,
    count: int,
    size: tuple[float, float] = (10.0, 4.2),
    grid: Grid = "y",
    n_lines: int = 1,
) -> list[Axes]:
    """`count` axes side by side: the caller's several, or new ones in the place of the caller's one."""
    if ax is not None and not isinstance(ax, Axes):
        return [axes(one, grid=grid) for one in np.ravel(np.array(ax, object))[:count]]
    whole = axes(ax, size, grid)
    if count == 1:
        return [whole]
    if (place := whole.get_subplotspec()) is None:
        whole.set_axis_off()
        parts = [whole.inset_axes((at / count, 0, 0.85 / count, 1)) for at in range(count)]
    else:
        figure = whole.figure
        cells = place.subgridspec(n_lines, math.ceil(count / n_lines))
        whole.remove()
        parts = [figure.add_subplot(cells[at]) for at in range(count)]
    return [axes(part, grid=grid) for part in parts]


def safe(text: str, longest: int | None = None) -> str:
    """Text that Matplotlib shows as it is: never as mathematics, nor hidden from a legend by a first "_"."""
    text = "\n".join(map(printable, text.split("\n")))
    if longest is not None and len(text) > longest:
        text = text[: longest - 1] + "…"
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def label(
    ax: Axes, title: str | None = None, x: str | None = None, y: str | None = None, note: str = ""
) -> None:
    """Takes plain text, and makes it safe. `note` goes under the title."""
    if title is not None:
        pad = 10 + 11 * len(note.splitlines())
        ax.set_title(safe(title), loc="left", color=INK, fontsize=FONT_SIZE + 1.5, fontweight="bold", pad=pad)
    if note:
        ax.annotate(
            safe(note), (0, 1), (0, 5), "axes fraction", "offset points", va="bottom", size=8.5, color=MUTED
        )
    if x is not None:
        ax.set_xlabel(safe(x), color=MUTED, fontsize=FONT_SIZE)
    if y is not None:
        ax.set_ylabel(safe(y), color=MUTED, fontsize=FONT_SIZE)


def legend(ax: Axes, **options: Any) -> None:
    look = {"fontsize": FONT_SIZE - 0.5, "labelcolor": INK, "edgecolor": "none", "framealpha": 0.85}
    ax.legend(**look | options)


def name_ticks(axis: Axis, names: Sequence[str]) -> None:
    """Names at 0, 1, 2..., as for bars. Takes plain text, and makes it safe."""
    axis.set_ticks(range(len(names)), [safe(name, _LONGEST_LABEL) for name in names], color=INK)
    axis.set_tick_params(length=0)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """A name for each line of a chart, from the top down."""
    name_ticks(ax.yaxis, names)
    ax.set_ylim(len(names) - 0.4, -0.6)


def number_ticks(axis: Axis, words: Wording, *, percent: bool = False, whole: bool = False) -> None:
    """Ticks in the reader's number format. Call it after setting the scale. `percent` shows 0.5 as 50%."""
    if whole and axis.get_scale() == "linear":
        axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(_Numbers(words, percent))
    axis.set_minor_formatter(NullFormatter())


def colour_norm(scale: Diverging) -> TwoSlopeNorm:
    """With `COLOUR_MAP`, gives Matplotlib the colours of `scale.colour`."""
    return TwoSlopeNorm(scale.centre, scale.low, scale.high)


class _Numbers(Formatter):
    def __init__(self, words: Wording, percent: bool) -> None:
        self._words, self._percent = words, percent

    def __call__(self, value: float, pos: int | None = None) -> str:
        return self.format_ticks([value])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        values = [float(value) for value in values]
        scaled = [value * 100 for value in values] if self._percent else values
        step = min((gap for gap in np.diff(np.unique(scaled)) if math.isfinite(gap)), default=1e-3)
        fits = (n for n in range(13) if all(abs(round(value, n) - value) < step / 100 for value in scaled))
        decimals = next(fits, 13)
        if self._percent:
            return [self._words.percent(round(value, 15), decimals) for value in values]
        if not decimals and all(abs(value) < 10_000 for value in values):
            # No thousands mark: these may be years.
            return [self._words.exact(round(value)) for value in values]
        return [self._words.fixed(value, decimals) for value in values]
