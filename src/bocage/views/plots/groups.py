"""Actual against predicted in each group, for one model or several."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from bocage.study.compare.comparison import Comparison
from bocage.study.evaluate.breakdown import Breakdown
from bocage.study.evaluate.evaluation import Evaluation
from bocage.views.drawing.palette import FAINT, INK, class_colour
from bocage.views.language.score_names import group_name, measure_name, shown_groups
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import axes, label, legend, name_rows, number_ticks, safe

_MARKERS = "osD^vPX<>"
_LONGEST_NAME = 45


def draw_groups(
    ax: Axes, models: Mapping[str, Breakdown], result: Evaluation | Comparison, words: Wording
) -> None:
    by = next(iter(models.values()))
    shown = shown_groups(by)
    places = range(len(shown))
    actual = [by.groups[at].actual for at in shown]
    axes(ax, grid="x")
    lows = [one.low for one in actual]
    widths = [one.high - one.low for one in actual]
    band = ax.barh(places, widths, 0.7, lows, color=FAINT, alpha=0.45, label=safe(words.say("95% interval")))
    for bar in band:
        bar.sticky_edges.x.clear()
    tops, bottoms = ([place + shift for place in places] for shift in (-0.35, 0.35))
    ax.vlines([one.value for one in actual], tops, bottoms, color=INK, label=safe(words.say("actual")))
    for index, (name, own) in enumerate(models.items()):
        heights = [place + 0.6 * ((index + 0.5) / len(models) - 0.5) for place in places]
        predicted = [own.groups[at].predicted for at in shown]
        marker, shown_name = _MARKERS[index % len(_MARKERS)], safe(name, _LONGEST_NAME)
        ax.plot(predicted, heights, marker, color=class_colour(index), markersize=5, label=shown_name)
    name_rows(ax, [group_name(by, by.groups[at], words) for at in shown])
    number_ticks(ax.xaxis, words, percent=result.label is not None)
    label(ax, words.say("By {column}", column=words.name(by.column)), measure_name(result, words))
    legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
