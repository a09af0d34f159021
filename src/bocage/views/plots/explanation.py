"""One row's answer as a waterfall: from the average, a bar for each question or column."""

import re
from itertools import accumulate

from matplotlib.axes import Axes

from bocage.errors import BocageError
from bocage.study.explain.cases import EnsembleCase, TreeCase
from bocage.study.explain.explanation import Explanation
from bocage.study.explain.points import CardCase
from bocage.views.drawing.palette import DIVERGING, FAINT, INK
from bocage.views.language.phrases import phrase, rule_phrase
from bocage.views.language.reasons import ReasonWriter
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import FONT_SIZE, axes, label, name_ticks, number_ticks, safe
from bocage.views.text.explanation import CaseWriter
from bocage.views.text.wrapping import wrap_clauses

_MOST_QUESTIONS = 20


def draw(explanation: Explanation, words: Wording, ax: Axes | None, *, row: int = 0) -> Axes:
    if not -len(explanation) <= row < len(explanation):
        raise BocageError(f"There is no row {row}: {len(explanation):,} are explained, counted from 0.")
    case = explanation.cases[row]
    writer = CaseWriter(explanation, case, ReasonWriter(explanation.style))
    if isinstance(case, TreeCase):
        start, axis = case.path[0].value, writer.values.full_name(writer.label)
        bars = [(phrase(stage.condition, words, 3), stage.shift) for stage in case.path if stage.condition]
        if len(rest := bars[_MOST_QUESTIONS:]) > 1:
            name = words.say("{count} more questions", count=words.count(len(rest)))
            bars[_MOST_QUESTIONS:] = [(name, sum(shift for _, shift in rest))]
    elif isinstance(case, CardCase):
        start, axis = case.lead - case.gain, " − ".join(writer.points_heads(case))
        ranked = sorted(case.lines, key=lambda line: -abs(line.gain))
        bars = [(rule_phrase(line.rule, words, 3), line.gain) for line in ranked]
    else:
        assert isinstance(case, EnsembleCase)
        start, axis, bars = case.base, writer.score_name(), writer.contributions(case)

    ax = axes(ax, (7.8, 1.9 + 0.34 * len(bars)), "x")
    steps = writer.steps
    levels = list(accumulate((added for _, added in bars), initial=start))
    last = len(bars) + 1
    ax.vlines(levels, range(last), range(1, last + 1), FAINT, linewidth=1)
    colours = [DIVERGING[-2] if added > 0 else DIVERGING[1] for _, added in bars]
    ax.barh(range(1, last), [added for _, added in bars], 0.6, levels[:-1], color=colours, zorder=2)
    ax.plot([start, levels[-1]], [0, last], "o", color=INK)
    notes = [(start, steps(start))]
    notes += [(max(levels[at : at + 2]), steps.shift(added)) for at, (_, added) in enumerate(bars)]
    for height, (place, text) in enumerate([*notes, (levels[-1], steps(levels[-1]))]):
        look: dict = {"color": INK, "fontsize": FONT_SIZE - 0.5, "va": "center"}
        ax.annotate(safe(text), (place, height), (7, 0), textcoords="offset points", **look)
    is_moved = isinstance(case, TreeCase) and explanation.provenance != "observed"
    first = words.say("estimate for all rows") if is_moved else words.say("training average")
    name_ticks(ax.yaxis, [first, *(name for name, _ in bars), words.say("this row")])
    reach = max(levels) - min(levels) or abs(start) or 1.0
    ax.set(xlim=(min(levels) - 0.06 * reach, max(levels) + 0.2 * reach), ylim=(last + 0.6, -0.6))
    number_ticks(ax.xaxis, words, percent=steps.percent)
    label(ax, "\n".join(wrap_clauses(re.split(r" (?=\()", writer.title()), 56)), axis)
    return ax
