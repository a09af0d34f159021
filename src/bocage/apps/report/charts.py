"""The report's curves, as SVG."""

from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import NDArray

from bocage.apps.web.frame import SIZE, ChartAxes, Ticks, dot, line, padded
from bocage.data.schema import Column, Kind
from bocage.study.describe.pruning import PruningTable
from bocage.study.evaluate.depths import DepthCurve
from bocage.study.regions.axis import FARTHEST
from bocage.study.splits.candidates import GainCurve
from bocage.views.curves import ScoreSeries, greedy_lines, score_limits, score_series
from bocage.views.drawing.palette import ACCENT, INK, MAIN, SOURCES
from bocage.views.drawing.shapes import Text, text_width
from bocage.views.drawing.svg import markup, pixels
from bocage.views.drawing.ticks import number_ticks, value_ticks
from bocage.views.language.phrases import cell
from bocage.views.language.wording import Wording

_WIDTH, _HEIGHT = 420, 200
_MOST_SIZES = 60
#: A curve leaves out thresholds beyond this share of the rows at either end.
_TAIL = 0.01


@dataclass(frozen=True)
class Chart:
    """A picture in a section, with the words around it."""

    title: str
    svg: str
    #: Colours and their names.
    key: list[tuple[str, str]]
    note: str


def pruning_chart(table: PruningTable, words: Wording) -> Chart:
    shown = table.thinned(_MOST_SIZES, max(30 * table.n_leaves[table.chosen], 100))
    x = np.log10(shown.n_leaves)
    factors = (1, 2, 5) if x[-1] < 2.5 else (1,)
    marks = [factor * 10**power for power in range(int(x[-1]) + 1) for factor in factors]
    ticks = [(float(np.log10(mark)), words.count(mark)) for mark in marks if mark <= shown.n_leaves[-1]]
    note = words.say(
        "Pruning keeps the most useful questions. Past the peak of the blue curve, more leaves did not help "
        "on the rows set aside."
    )
    if np.isnan(shown.cv_score).all():
        note = words.say("These scores are on the training rows, so they flatter the larger sizes.")
    elif (shown.cv_score[-1] > shown.cv_score[:-1]).all():
        note = words.say(
            "Pruning keeps the most useful questions. The blue curve is highest at its end, so a larger tree "
            "may do better."
        )
    heading = words.say("By number of leaves")
    return _scores(heading, x, ticks, words.say("leaves"), score_series(shown), x[shown.chosen], note, words)


def depth_chart(curve: DepthCurve, sample: str, words: Wording) -> Chart:
    last = int(curve.depth[-1])
    ticks = [(float(depth), words.count(depth)) for depth in range(0, last + 1, 2 if last > 10 else 1)]
    note = words.say("Unpruned trees. The gap between the curves is what a tree has learnt by heart.")
    note = " ".join([note, *greedy_lines(curve, words)])
    own = curve.model_depth if curve.model_depth <= last and not curve.is_refined else None
    heading, series = words.say("By depth"), score_series(curve)
    return _scores(heading, curve.depth, ticks, words.say("depth"), series, own, f"{note} {sample}", words)


def _scores(
    title: str,
    x: NDArray,
    ticks: Ticks,
    x_name: str,
    series: list[ScoreSeries],
    own: float | None,
    note: str,
    words: Wording,
) -> Chart:
    span = padded(np.clip([[0.0] * len(x), *(one.skill for one in series)], *score_limits(series)))
    frame = ChartAxes(
        _WIDTH, _HEIGHT, padded(x, 0.03), span, ticks, number_ticks(*span, words, 6, percent=True)
    )
    parts = [frame.axes(x_name, words.say("error removed"), grid=True)]
    for one in series:
        colour = SOURCES[one.source]
        if one.error is not None and np.isfinite(one.error).all():
            band = frame.path(
                np.append(x, x[::-1]), np.append(one.skill + one.error, (one.skill - one.error)[::-1])
            )
            parts.append(f'<path d="{band}Z" fill="{colour}" opacity="0.16"/>')
        fine = np.union1d(x, np.linspace(x[0], x[-1], 300))
        heights = np.interp(fine, x, one.skill)
        inside = (heights >= span[0]) & (heights <= span[1])
        needed = np.isin(fine, x) | ~np.roll(inside, 1) | ~np.roll(inside, -1)
        parts.append(line(frame.path(fine[needed], np.where(inside, heights, np.nan)[needed]), colour, 2.2))
    if own is not None:
        parts.append(_marker(frame, own, words.say("this tree"), INK))
    key = [(SOURCES[one.source], one.name(words)) for one in series]
    return Chart(title, chart_svg(frame, title, parts), key, note)


def gain_chart(
    curve: GainCurve,
    column: Column,
    impurity: float,
    cut: float | None,
    words: Wording,
    size: tuple[int, int] = (340, 120),
) -> str:
    """Nothing if there are too few thresholds to make a curve."""
    gains = curve.gains / impurity
    kept = (np.abs(curve.shares - 0.5) <= 0.5 - _TAIL) | (gains == np.nanmax(np.append(gains, 0)))
    kept &= (np.abs(curve.thresholds) <= FARTHEST) & np.isfinite(gains)
    x, gains = curve.thresholds[kept], gains[kept]
    if len(x) < 3 or not gains.max() > 0:
        return ""
    cut = cut if cut is not None and abs(cut) <= FARTHEST else None
    if cut is not None and column.whole and column.kind == Kind.NUMBER:
        cut = cut // 1 + 0.5  # A rounded threshold of 3 asks what the curve has at 3.5.
    across = padded([*x, *([] if cut is None else [cut])], 0.03)
    up = (0.0, 1.22 * float(gains.max()))
    if column.kind.has_levels:
        ticks = [(at, cell(column, at // 1, words)) for at in x.tolist()]
    else:
        ticks = value_ticks(column, *across, words, 6)
    frame = ChartAxes(*size, across, up, ticks, number_ticks(*up, words, min(size[1] // 18, 4), percent=True))
    title = words.say("gain of each threshold")
    parts = [frame.axes(words.heading(column.name, words.name(column)), title, grid=True)]
    parts.append(line(frame.path(x, gains), MAIN))
    if cut is not None:
        parts += [
            _marker(frame, cut, "", ACCENT),
            dot(frame.at_x(cut), frame.at_y(np.interp(cut, x, gains)), 4, ACCENT),
        ]
    return chart_svg(frame, title, parts)


def _marker(frame: ChartAxes, x: float, text: str, colour: str) -> str:
    at = float(frame.at_x(x))
    fits = at + text_width(text, SIZE) + 6 < frame.width
    label = Text(
        at + (5 if fits else -5), frame.bottom - 7, text, SIZE, colour, anchor="start" if fits else "end"
    )
    return line(frame.path([x, x], frame.y), colour, 1.2, dashed=True) + markup([label] if text else [])


def chart_svg(frame: ChartAxes, title: str, parts: list[str]) -> str:
    box = f"0 0 {pixels(frame.width)} {pixels(frame.height)}"
    return (
        f'<svg class="chart" viewBox="{box}" role="img" aria-label="{escape(title)}">{"".join(parts)}</svg>'
    )
