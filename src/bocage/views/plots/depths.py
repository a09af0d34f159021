"""Scores by depth."""

from matplotlib.axes import Axes

from bocage.study.evaluate.depths import DepthCurve
from bocage.views.curves import score_series
from bocage.views.drawing.palette import MAIN
from bocage.views.language.phrases import skill_name
from bocage.views.language.wording import Wording
from bocage.views.plots.curves import mark_size, score_curves
from bocage.views.plots.theme import axes, label, legend, safe
from bocage.views.text.depths import title


def draw(curve: DepthCurve, words: Wording, ax: Axes | None, *, zoom: bool = False) -> Axes:
    """`zoom=True` looks closely at the peak."""
    ax = axes(ax)
    score_curves(ax, curve.depth, score_series(curve), words, zoom=zoom)
    if (best := curve.best_depth) is not None:
        name = safe(words.say("best depth: {depth}", depth=best))
        ax.plot(best, curve.cv_score[best], "o", markersize=10, fillstyle="none", color=MAIN, label=name)
    if curve.model_depth <= curve.depth[-1]:
        mark_size(ax, curve.model_depth, words.say("this tree's depth"))
    legend(ax)
    label(ax, title(curve, words), words.say("depth"), skill_name(curve.task.loss, words))
    return ax
