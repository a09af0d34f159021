"""ROC, precision against recall, gains, and cost against cutoff, each with the model's own point."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bocage.study.evaluate.cutoff_curves import CutoffCurves
from bocage.study.evaluate.evaluation import Evaluation
from bocage.views.drawing.palette import ACCENT, FAINT, PAPER, SOURCES
from bocage.views.language.phrases import source_name
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import axes, label, legend, number_ticks, safe

CURVES = ("roc", "precision_recall", "gains", "cost")
#: Up to this many cutoffs, as in a tree, each gets a dot.
_MOST_DOTS = 30


def draw_curve(ax: Axes, name: str, result: Evaluation, curves: CutoffCurves, words: Wording) -> None:
    own, prevalence = curves.chosen, float(curves.precision[-1])
    panel = _CurvePanel(ax, result, len(curves.cutoff), words)
    recall = words.say("recall of {label}", label=words.label(result.label))
    at_random = words.say("choosing rows at random")
    if name == "roc":
        panel.reference([0, 1], at_random)
        panel.curve(np.append(0, curves.false_positive_rate), np.append(0, curves.recall))
        panel.point(own.false_positive_rate, own.recall)
        panel.finish("ROC", words.say("share of the other rows that is acted on"), recall)
    elif name == "precision_recall":
        panel.reference([prevalence] * 2, at_random)
        panel.curve(curves.recall, curves.precision)
        panel.point(own.recall, own.precision)
        panel.finish(words.say("Precision and recall"), recall, words.say("precision"))
    elif name == "gains":
        panel.reference([0, 1], at_random)
        panel.curve(np.append(0, curves.share), np.append(0, curves.recall))
        panel.point(own.share, own.recall)
        panel.finish(words.say("Gains"), words.say("share of the rows that is acted on"), recall)
    else:
        _cost(panel, curves, words)


def _cost(panel: "_CurvePanel", curves: CutoffCurves, words: Wording) -> None:
    panel.reference([curves.cost_of_no_one] * 2, words.say("acting on no one"))
    panel.reference([curves.cost[-1]] * 2, words.say("acting on everyone"), ":")
    # Between two chances, a cutoff acts as the higher one does.
    cutoffs = np.concatenate([[1], curves.cutoff, [0]])
    costs = np.concatenate([[curves.cost_of_no_one], curves.cost, curves.cost[-1:]])
    panel.ax.plot(cutoffs, costs, color=panel.colour, drawstyle="steps-post")
    if curves.chosen.cutoff is not None:
        panel.point(curves.chosen.cutoff, curves.chosen.cost)
    panel.ax.set_ylim(bottom=min(0.0, 1.05 * costs.min()))
    cutoff = words.say("cutoff on the probability of {label}", label=words.label(panel.result.label))
    height = words.say("cost per row") if curves.has_costs else words.say("rate of wrong answers")
    title = words.say("Cost") if curves.has_costs else words.say("Errors")
    panel.finish(title, cutoff, height, is_share=not curves.has_costs, is_whole=False)


class _CurvePanel:
    """One pair of axes, whose horizontal one runs from 0% to 100%."""

    def __init__(self, ax: Axes, result: Evaluation, n_cutoffs: int, words: Wording) -> None:
        self.ax, self.result, self.words = axes(ax, grid="both"), result, words
        self.colour, self.marker = SOURCES[result.basis.source], "o" if n_cutoffs <= _MOST_DOTS else ""

    def reference(self, heights: Sequence[float], name: str, style: str = "--") -> None:
        self.ax.plot([0, 1], heights, style, color=FAINT, linewidth=1.2, label=safe(name))

    def curve(self, x: np.ndarray, y: np.ndarray) -> None:
        self.ax.plot(x, y, color=self.colour, marker=self.marker, markersize=3)

    def point(self, x: float, y: float) -> None:
        name = safe(self.words.say("the model's answers"))
        self.ax.plot(x, y, "o", color=ACCENT, markeredgecolor=PAPER, markersize=10, label=name, clip_on=False)

    def finish(self, title: str, x: str, y: str, *, is_share: bool = True, is_whole: bool = True) -> None:
        self.ax.set_xlim(0, 1.02)
        if is_whole:
            self.ax.set_ylim(0, 1.02)
        number_ticks(self.ax.xaxis, self.words, percent=True)
        number_ticks(self.ax.yaxis, self.words, percent=is_share)
        label(self.ax, f"{title} – {source_name(self.result.basis.source, self.words)}", x, y)
        legend(self.ax, loc="lower right")
