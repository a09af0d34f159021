"""The Kaplan-Meier curves of a survival tree's rules, on one pair of axes."""

from matplotlib.axes import Axes

from bocage.study.survival import SurvivalRules
from bocage.views.drawing.palette import MUTED, class_colour
from bocage.views.language.phrases import clauses, phrase
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import axes, label, legend, number_ticks, safe
from bocage.views.text.survival_rules import shown_leaves, title
from bocage.views.text.wrapping import wrap_clauses

_MOST_RULES, _LINE, _MOST_LISTED = 6, 46, 3


def draw(rules: SurvivalRules, words: Wording, ax: Axes | None, *, max_rules: int | None = None) -> Axes:
    shown = shown_leaves(rules, max_rules or min(rules.max_rules or _MOST_RULES, _MOST_RULES))
    ax = axes(ax, (10, 4.8))
    for index, leaf in enumerate(shown):
        found, colour = leaf.supplied or leaf.training, class_colour(index)
        times = rules.times[: len(found.curve)]
        parts = clauses([phrase(condition, words, _MOST_LISTED) for condition in leaf.rule], words)
        name = "\n".join(wrap_clauses([*parts, f"({words.rows(found.rows)})"], _LINE))
        ax.fill_between(times, found.low, found.high, color=colour, alpha=0.12, linewidth=0)
        ax.plot(times, found.curve, color=colour, label=safe(name))
    if len(rules) > 1:
        curve = (rules.overall.supplied or rules.overall.training).curve
        ax.plot(rules.times[: len(curve)], curve, "--", color=MUTED, label=safe(words.say("all rows")))
    ax.set(xlim=(0, rules.times[-1]), ylim=(0, 1.02))
    number_ticks(ax.xaxis, words)
    number_ticks(ax.yaxis, words, percent=True)
    source = words.say("supplied rows") if rules.overall.supplied else words.say("training")
    note = words.say("Kaplan-Meier curves with 95% bands: {source}.", source=source)
    if len(shown) < len(rules):
        note += " " + words.say(
            "Showing {shown} of {count} rules.", shown=len(shown), count=words.count(len(rules))
        )
    label(ax, title(rules, words), words.heading(rules.task.target.name), words.say("survival"), note)
    legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
