"""The two importances, side by side."""

from typing import Any

from matplotlib.axes import Axes

from bocage.study.evaluate.importance import Importance
from bocage.views.drawing.palette import FAINT, INK, SOURCES
from bocage.views.language.phrases import skill_name, source_name
from bocage.views.language.wording import Wording, capital
from bocage.views.plots.theme import label, name_ticks, number_ticks, panels


def draw(result: Importance, words: Wording, ax: Any, *, max_columns: int = 15) -> list[Axes]:
    entries = result.columns[:max_columns]
    places = range(len(entries))
    source = result.basis.source
    left, right = panels(ax, 2, (9.0, 1.5 + 0.3 * len(entries)), "x")
    left.barh(places, [entry.impurity for entry in entries], 0.65, color=SOURCES["training"])
    lost = [entry.permutation for entry in entries]
    right.barh(places, [one.value for one in lost], 0.65, color=SOURCES[source])
    right.hlines(places, [one.low for one in lost], [one.high for one in lost], color=INK, linewidth=1.2)
    right.axvline(0, color=FAINT, linewidth=1)
    name_ticks(left.yaxis, [words.name(entry.column) for entry in entries])
    right.set_yticks([])
    for panel in (left, right):
        panel.set_ylim(len(entries) - 0.4, -0.6)
        number_ticks(panel.xaxis, words, percent=panel is left)
    title = f"{capital(words.say('impurity'))} – {words.say('training')}"
    label(left, title, words.say("share of the impurity removed"))
    caption = words.say(
        "score lost ({skill}), with its 95% interval", skill=skill_name(result.task.loss, words)
    )
    label(right, f"{capital(words.say('shuffled'))} – {source_name(source, words)}", caption)
    return [left, right]
