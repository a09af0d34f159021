"""The gain of every threshold: of one column along its values, or of the best columns on one scale."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bocage.data.schema import Kind
from bocage.study.splits.candidates import Candidate, GainCurve, Splits
from bocage.views.drawing.palette import ACCENT, INK, MAIN, MUTED, class_colour
from bocage.views.language.phrases import cell, phrase
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import FONT_SIZE, axes, label, legend, number_ticks, safe
from bocage.views.text.splits import criterion_name, title
from bocage.views.text.wrapping import wrap

_MOST_COLUMNS = 5
#: A curve of more thresholds than this is a line alone.
_MOST_DOTS = 60
_MOST_POINTS = 2_000


def draw(splits: Splits, words: Wording, ax: Axes | None, *, column: str | None = None) -> Axes:
    if column is None and len(splits.candidates) == len(splits.curves) == 1:
        column = splits.curves[0].column
    curve = None if column is None else splits.curve(column)
    ax = axes(ax)
    if curve:
        _draw_column(splits, curve, words, ax)
    else:
        _draw_columns(splits, words, ax)
    ax.margins(y=0.14)
    ax.set_ylim(bottom=0)
    number_ticks(ax.yaxis, words)
    heading = wrap(title(splits, words), 70)
    label(
        ax,
        "\n".join(heading[:2]) + (" …" if len(heading) > 2 else ""),
        y=words.say("gain in {criterion}", criterion=criterion_name(splits, words)),
    )
    return ax


def _line(ax: Axes, x: np.ndarray, gains: np.ndarray, colour: str) -> None:
    # Every so many points, and the peak, so that the picture does not grow with the table.
    kept = np.union1d(np.arange(0, len(x), len(x) // _MOST_POINTS + 1), [np.nan_to_num(gains).argmax()])
    marker = "o" if np.count_nonzero(gains >= 0) <= _MOST_DOTS else ""
    ax.plot(x[kept], gains[kept], color=colour, linewidth=1.5, marker=marker, markersize=3)


def _draw_column(splits: Splits, curve: GainCurve, words: Wording, ax: Axes) -> None:
    best = next(question for question in splits.candidates if question.column == curve.column)
    column = best.conditions[0].column
    _line(ax, curve.thresholds, curve.gains, MAIN)
    for question in (*splits.asked, best):
        if question.column == curve.column and (cut := question.conditions[0].high) is not None:
            colour = ACCENT if question is best else MUTED
            ax.plot(cut, question.gain, "o", color=colour, markersize=7)
            text = safe(phrase(question.conditions[0], words))
            across = (cut - curve.thresholds[0]) / (np.ptp(curve.thresholds) or 1)
            look: dict = {"color": INK, "fontsize": FONT_SIZE, "ha": _alignment(across)}
            ax.annotate(text, (cut, question.gain), (0, 7), textcoords="offset points", **look)
    if column.kind == Kind.NUMBER:
        number_ticks(ax.xaxis, words)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda at, _: safe(cell(column, float(at), words), 20)))
    label(ax, x=words.say("threshold on {name}", name=words.heading(column.name, words.name(column))))


def _alignment(across: float) -> str:
    """So that a label this far across the axes stays within them."""
    if across < 0.15:
        return "left"
    return "right" if across > 0.85 else "center"


def _draw_columns(splits: Splits, words: Wording, ax: Axes) -> None:
    """Columns have no unit in common, so a threshold is placed by the share of rows below it."""
    curves = {curve.column: curve for curve in splits.curves}
    for rank, question in enumerate(splits.candidates[:_MOST_COLUMNS]):
        colour = class_colour(rank)
        curve = curves.get(question.column)
        if curve:
            _line(ax, curve.shares, curve.gains, colour)
        name = safe(phrase(question.conditions[0], words, 3), 48)
        look: dict = {
            "color": colour,
            "markersize": 8,
            "markeredgecolor": "white",
            "zorder": 4 if curve else 3,
        }
        ax.plot(_share(question, curve), question.gain, "o" if curve else "D", label=name, **look)
    ax.set_xlim(0, 1)
    number_ticks(ax.xaxis, words, percent=True)
    label(ax, x=words.say("share of the rows that answer yes"))
    if splits.candidates:
        legend(ax, loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2)


def _share(question: Candidate, curve: GainCurve | None) -> float:
    if curve and (cut := question.conditions[0].high) is not None:
        return float(np.interp(cut, curve.thresholds, curve.shares))
    return question.sides[0].rows / sum(side.rows for side in question.sides)
