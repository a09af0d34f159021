"""Segments as dots with their intervals, against the overall effect."""

from matplotlib.axes import Axes

from bocage.study.effect import EffectRules
from bocage.views.drawing.palette import FAINT, INK, MAIN, MUTED, SOURCES
from bocage.views.language.phrases import clauses, phrase
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import FONT_SIZE, axes, label, legend, number_ticks, safe
from bocage.views.text.effect_rules import writer_for
from bocage.views.text.wrapping import wrap_clauses

_LINE, _MOST_LISTED = 58, 3


def draw(rules: EffectRules, words: Wording, ax: Axes | None, *, max_rules: int | None = None) -> Axes:
    writer, shown = writer_for(rules, words), rules.leaves[: max_rules or rules.max_rules]
    parts = (clauses([phrase(one, words, _MOST_LISTED) for one in leaf.rule], words) for leaf in shown)
    names = [wrap_clauses(own, _LINE) for own in parts]
    ax = axes(ax, (9.5, 1.8 + (0.2 + 0.14 * max(map(len, names))) * len(shown)), "x")
    source = words.say("held-back rows") if len(rules) > 1 else words.say("all rows")
    series = [(source, MAIN, [leaf.measured.effect for leaf in shown])]
    if supplied := [leaf.supplied.effect for leaf in shown if leaf.supplied]:
        series.append((words.say("supplied"), SOURCES["supplied"], supplied))
    for index, (name, colour, effects) in enumerate(series):
        heights = [at + 0.26 * (index - (len(series) - 1) / 2) for at in range(len(shown))]
        ax.hlines(heights, [one.low for one in effects], [one.high for one in effects], colour, linewidth=1.8)
        ax.plot([one.value for one in effects], heights, "o", color=colour, label=safe(name))
    estimates = [leaf.estimate for leaf in shown]
    ax.plot(estimates, range(len(shown)), "|", color=INK, markersize=11, label=safe(words.say("estimate")))
    overall = rules.experiment.overall.effect.value
    ax.axvline(overall, color=FAINT, linestyle="--", zorder=0.9, label=safe(words.say("overall effect")))
    ax.axvline(0, color=MUTED, linewidth=0.8, zorder=0.9)
    ax.set_yticks(
        range(len(shown)), [safe("\n".join(one)) for one in names], color=INK, fontsize=FONT_SIZE - 1
    )
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    number_ticks(ax.xaxis, words, percent=writer.values.percent)
    across = words.say("{value}, with 95% intervals", value=writer.values.full_name())
    label(ax, words.say("The effect in each segment"), across)
    legend(ax, loc="best")
    return ax
