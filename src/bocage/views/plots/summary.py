"""An ensemble's most useful columns and, where it was measured, its score as trees are added."""

from typing import Any

from matplotlib.axes import Axes

from bocage.study.describe.summary import Summary
from bocage.views.drawing.palette import SOURCES
from bocage.views.language.phrases import skill_name
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import label, name_rows, number_ticks, panels


def draw(summary: Summary, words: Wording, ax: Any, *, max_columns: int = 15) -> list[Axes]:
    shares = dict(list(summary.importance.items())[:max_columns])
    curve = summary.skill_by_trees
    bars, *rest = panels(
        ax, 2 if curve else 1, (9.0 if curve else 6.0, max(3.2, 1.5 + 0.3 * len(shares))), "x"
    )
    bars.barh(range(len(shares)), list(shares.values()), 0.65, color=SOURCES["training"])
    name_rows(bars, list(map(words.name, shares)))
    number_ticks(bars.xaxis, words, percent=True)
    label(bars, words.name(summary.task.target.name), words.say("share of training gain"))
    for panel in rest:
        panel.plot(list(curve), list(curve.values()), marker=".", color=SOURCES["held-out"])
        number_ticks(panel.xaxis, words, whole=True)
        number_ticks(panel.yaxis, words)
        skill = skill_name(summary.task.loss, words)
        label(panel, words.say("out of bag"), words.say("number of trees"), skill)
    return [bars, *rest]
