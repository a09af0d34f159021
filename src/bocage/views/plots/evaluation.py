"""Calibration; the confusion matrix or the residuals; the groups; and the curves of every cutoff."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from bocage.errors import BocageError
from bocage.study.evaluate.evaluation import Confusion, Evaluation, Residuals
from bocage.views.drawing.palette import FAINT, INK, MAIN, PAPER, SOURCES, blend, ink_on
from bocage.views.language.phrases import source_name
from bocage.views.language.wording import Wording
from bocage.views.plots.cutoff_curves import CURVES, draw_curve
from bocage.views.plots.groups import draw_groups
from bocage.views.plots.theme import FONT_SIZE, axes, label, name_ticks, number_ticks, panels
from bocage.views.text.evaluation import calibrated_name

_MOST_CLASSES, _MOST_NUMBERED = 30, 8
_LONGEST_CLASS, _MOST_IN_LINE = 18, 3
_SHADES = LinearSegmentedColormap.from_list("shares", [PAPER, MAIN])


def draw(result: Evaluation, words: Wording, ax: Any, *, show: str | Sequence[str] | None = None) -> Any:
    """One panel returns one axes.

    `show` picks among "calibration", "confusion", "residuals" and "by"; and among "roc", "precision_recall",
    "gains" and "cost", which "curves" stands for. A model that has a decision shows those too by default.
    """
    known = [name for name in ("calibration", "confusion", "residuals", "by") if getattr(result, name)]
    curves = list(CURVES) if result.curves else []
    if show is None:
        shown = known + curves if result.task.decision else known
    else:
        asked = [show] if isinstance(show, str) else show
        shown = [one for name in asked for one in (CURVES if name == "curves" else [name])]
    known = known + curves
    if not shown or not set(shown) <= set(known):
        raise BocageError(f"show must be among {', '.join(map(repr, known))}, not {show!r}.")
    n_lines = 1 if len(shown) <= _MOST_IN_LINE else 2
    width = 4.8 * math.ceil(len(shown) / n_lines) + (1.5 if "by" in shown else 0)
    found = panels(ax, len(shown), (width, 4.4 * n_lines), n_lines=n_lines)
    for name, panel in zip(shown, found, strict=False):
        if name == "calibration":
            _calibration(panel, result, words)
        elif name == "confusion" and result.confusion:
            _confusion(panel, result, result.confusion, words)
        elif name == "residuals" and result.residuals:
            _residuals(panel, result, result.residuals, words)
        elif name in CURVES and result.curves:
            draw_curve(panel, name, result, result.curves, words)
        elif result.by:
            draw_groups(panel, {words.say("predicted"): result.by}, result, words)
    return found if len(found) > 1 else found[0]


def _title(name: str, result: Evaluation, words: Wording) -> str:
    return f"{name} – {source_name(result.basis.source, words)}"


def _calibration(ax: Axes, result: Evaluation, words: Wording) -> None:
    bins, colour = result.calibration, SOURCES[result.basis.source]
    axes(ax, grid="both")
    ends = [pick(np.append(bins.predicted, bins.actual.value)) for pick in (np.min, np.max)]
    ax.plot(ends, ends, "--", color=FAINT, linewidth=1)
    ax.vlines(bins.predicted, bins.actual.low, bins.actual.high, color=colour, linewidth=1.2)
    ax.plot(bins.predicted, bins.actual.value, "o", color=colour, markersize=5)
    for axis in (ax.xaxis, ax.yaxis):
        number_ticks(axis, words, percent=result.label is not None)
    ax.locator_params(nbins=5)
    outcome = calibrated_name(result, words)
    title = _title(words.say("Calibration"), result, words)
    label(ax, title, f"{outcome} – {words.say('predicted')}", words.say("actual, with its 95% interval"))


def _confusion(ax: Axes, result: Evaluation, confusion: Confusion, words: Wording) -> None:
    totals = confusion.counts.sum(axis=1)
    kept = confusion.commonest(_MOST_CLASSES, result.task)
    counts = confusion.counts[np.ix_(kept, kept)]
    shares = counts / np.where(totals > 0, totals, 1)[kept, None]
    axes(ax, grid=None).imshow(shares, cmap=_SHADES, vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    if len(kept) <= _MOST_NUMBERED:
        for (actual, answer), count in np.ndenumerate(counts):
            ink = ink_on(blend(PAPER, MAIN, float(shares[actual, answer])))
            ax.text(answer, actual, words.count(count), ha="center", va="center", color=ink, size=FONT_SIZE)
    names = [words.label((result.task.classes)[at]) for at in kept]
    names = [name if len(name) <= _LONGEST_CLASS else name[: _LONGEST_CLASS - 1] + "…" for name in names]
    for axis in (ax.xaxis, ax.yaxis):
        name_ticks(axis, names)
    ax.tick_params(labelsize=FONT_SIZE - (2.5 if len(kept) > 2 * _MOST_NUMBERED else 0.5))
    ax.tick_params("x", labelrotation=90 if max(map(len, names)) * len(names) > 45 else 0)
    ax.spines[:].set_visible(False)
    label(ax, _title(words.say("Confusions"), result, words), words.say("answer"), words.say("actual"))


def _residuals(ax: Axes, result: Evaluation, residuals: Residuals, words: Wording) -> None:
    ax.stairs(residuals.shares, residuals.edges, fill=True, color=SOURCES[result.basis.source], alpha=0.8)
    ax.axvline(0, color=INK, linewidth=1)
    ax.locator_params(nbins=5)
    number_ticks(ax.xaxis, words)
    number_ticks(ax.yaxis, words, percent=True)
    title = _title(words.say("Residuals"), result, words)
    label(ax, title, words.say("actual less predicted"), words.say("share of the rows"))
