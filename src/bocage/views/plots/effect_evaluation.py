"""The uplift curve."""

from matplotlib.axes import Axes

from bocage.study.effect import EffectEvaluation
from bocage.views.drawing.palette import ACCENT, FAINT, MAIN
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import axes, label, legend, number_ticks, safe
from bocage.views.text.effect_evaluation import writer_for


def draw(result: EffectEvaluation, words: Wording, ax: Axes | None) -> Axes:
    writer, curve, ax = writer_for(result, words), result.curve, axes(ax, grid="both")
    ax.fill_between(curve.share, curve.low, curve.high, color=MAIN, alpha=0.16, linewidth=0)
    name = words.say("{value}, with 95% intervals", value=words.say("best estimates first"))
    ax.plot(curve.share, curve.gain, "o-", color=MAIN, markersize=4, label=safe(name))
    ax.plot(curve.share, curve.at_random, "--", color=FAINT, label=safe(words.say("in random order")))
    if cost := result.experiment.cost:
        ax.plot([0, 1], [0, cost], ":", color=ACCENT, label=safe(words.say("cost of treating")))
    ax.set_xlim(0, 1.02)
    number_ticks(ax.xaxis, words, percent=True)
    number_ticks(ax.yaxis, words, percent=writer.values.percent)
    label(
        ax,
        words.say("Uplift curve"),
        words.say("share treated"),
        words.say("gain"),
        writer.basis(result.uplift),
    )
    legend(ax, loc="best")
    return ax
