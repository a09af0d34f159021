"""One row's answer as a waterfall: from the average, a bar for each question or column."""

import re
from collections.abc import Callable
from itertools import accumulate

from matplotlib.axes import Axes

from bocage.errors import BocageError
from bocage.study.explain.cases import EnsembleCase, TreeCase
from bocage.study.explain.explanation import Explanation
from bocage.views.drawing.palette import DIVERGING, FAINT, INK
from bocage.views.language.phrases import phrase
from bocage.views.language.reasons import ReasonWriter, Scale
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import FONT_SIZE, axes, label, name_ticks, number_ticks, safe
from bocage.views.text.explanation import amounts_for, followed_label, named_contributions, score_name, title
from bocage.views.text.wrapping import wrap_clauses

_MOST_QUESTIONS = 20


def draw(explanation: Explanation, words: Wording, ax: Axes | None, *, row: int = 0) -> Axes:
    if not -len(explanation) <= row < len(explanation):
        raise BocageError(f"There is no row {row}: {len(explanation):,} are explained, counted from 0.")
    case = explanation.cases[row]
    if isinstance(case, TreeCase):
        amounts = amounts_for(explanation, case, words)
        start = case.path[0].value
        bars = [(phrase(stage.condition, words, 3), stage.shift) for stage in case.path if stage.condition]
        if len(rest := bars[_MOST_QUESTIONS:]) > 1:
            name = words.say("{count} more questions", count=words.count(len(rest)))
            bars[_MOST_QUESTIONS:] = [(name, sum(shift for _, shift in rest))]
        level: Callable[[float], str] = amounts
        shift = amounts.shift
        axis = value_format(explanation.task, words).full_name(followed_label(explanation, case))
    else:
        assert isinstance(case, EnsembleCase)
        scale = Scale(explanation, case, words)
        start = case.base
        bars = named_contributions(explanation, case, ReasonWriter(explanation.style))
        level = scale.level
        shift = scale.shift
        axis = score_name(explanation, case, words)

    ax = axes(ax, (7.8, 1.9 + 0.34 * len(bars)), "x")
    levels = list(accumulate((added for _, added in bars), initial=start))
    last = len(bars) + 1
    ax.vlines(levels, range(last), range(1, last + 1), FAINT, linewidth=1)
    colours = [DIVERGING[-2] if added > 0 else DIVERGING[1] for _, added in bars]
    ax.barh(range(1, last), [added for _, added in bars], 0.6, levels[:-1], color=colours, zorder=2)
    ax.plot([start, levels[-1]], [0, last], "o", color=INK)
    notes = [(start, level(start))]
    notes += [(max(levels[at : at + 2]), shift(added)) for at, (_, added) in enumerate(bars)]
    for height, (place, text) in enumerate([*notes, (levels[-1], level(levels[-1]))]):
        look: dict = {"color": INK, "fontsize": FONT_SIZE - 0.5, "va": "center"}
        ax.annotate(safe(text), (place, height), (7, 0), textcoords="offset points", **look)
    name_ticks(ax.yaxis, [words.say("training average"), *(name for name, _ in bars), words.say("this row")])
    reach = max(levels) - min(levels) or abs(start) or 1.0
    ax.set(xlim=(min(levels) - 0.06 * reach, max(levels) + 0.2 * reach), ylim=(last + 0.6, -0.6))
    is_rate = explanation.task.target.classes is not None and explanation.link == "identity"
    number_ticks(ax.xaxis, words, percent=is_rate)
    label(ax, "\n".join(wrap_clauses(re.split(r" (?=\()", title(explanation, case, words)), 56)), axis)
    return ax
