"""How often each question recurs; or, where there is none, how much each column's importance moves."""

from typing import Any

from matplotlib.axes import Axes

from bocage.study.stability.stability import Stability
from bocage.views.drawing.palette import INK, MAIN, MUTED
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import FONT_SIZE, axes, label, name_ticks, number_ticks, safe
from bocage.views.text.stability import question_name, threshold_span

_MOST_COLUMNS = 15


def draw(result: Stability, words: Wording, ax: Axes | None) -> Axes:
    questions, uses = result.questions, result.columns[:_MOST_COLUMNS]
    places = range(len(questions or uses))
    ax = axes(ax, (8.0, 1.6 + 0.32 * len(places)), "x")
    if questions:
        ax.barh(places, [question.recurs for question in questions], 0.65, color=MAIN)
        name_ticks(ax.yaxis, [question_name(question, words) for question in questions])
        ax.set_xlim(0, 1)
        caption = words.say("resamples that ask the question too")
        if any(moves := [threshold_span(question, words) for question in questions]):
            beside = ax.secondary_yaxis("right")
            name_ticks(beside.yaxis, moves)
            beside.tick_params(labelcolor=MUTED, labelsize=FONT_SIZE - 0.5)
            beside.spines["right"].set_visible(False)
            heading = safe(words.say("threshold, 9 times in 10").replace(", ", ",\n"))
            look: dict[str, Any] = {"color": MUTED, "size": FONT_SIZE - 1, "va": "bottom"}
            ax.annotate(heading, (1, 1), (4, 0), "axes fraction", "offset points", **look)
    else:
        ranges = [use.importance for use in uses]
        ax.barh(places, [one.median for one in ranges], 0.65, color=MAIN)
        ax.hlines(places, [one.low for one in ranges], [one.high for one in ranges], color=INK, linewidth=1.2)
        name_ticks(ax.yaxis, [words.name(use.column) for use in uses])
        caption = words.say("importance, 9 times in 10")
    ax.set_ylim(len(places) - 0.4, -0.6)
    number_ticks(ax.xaxis, words, percent=True)
    label(ax, words.say("Stability over {count} resamples", count=words.count(result.n_resamples)), caption)
    return ax
