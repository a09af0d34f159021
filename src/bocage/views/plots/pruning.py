"""Scores by number of leaves, with the chosen size marked."""

from matplotlib.axes import Axes

from bocage.study.describe.pruning import PruningTable
from bocage.views.curves import score_series
from bocage.views.language.phrases import skill_name
from bocage.views.language.wording import Wording, capital
from bocage.views.plots.curves import mark_size, score_curves
from bocage.views.plots.theme import axes, label, legend

_MOST_POINTS = 150
_MOST_LEAVES_ON_A_PLAIN_SCALE = 30


def draw(table: PruningTable, words: Wording, ax: Axes | None, *, zoom: bool = True) -> Axes:
    """`zoom=False` shows the curves whole."""
    ax = axes(ax)
    shown = table.thinned(_MOST_POINTS)
    skill = skill_name(table.task.loss, words)
    score_curves(ax, shown.n_leaves, score_series(shown), words, zoom=zoom)
    if shown.n_leaves[-1] > _MOST_LEAVES_ON_A_PLAIN_SCALE:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(lambda leaves, _: words.count(leaves))
    count = int(table.n_leaves[table.chosen])
    mark_size(ax, count, words.say_count("this tree: {count} leaf", "this tree: {count} leaves", count))
    legend(ax)
    label(ax, capital(words.say("{skill} by tree size", skill=skill)), words.say("leaves"), skill)
    return ax
