"""Each model's skill with its interval; and beside it, the groups."""

from typing import Any

from matplotlib.axes import Axes

from bocage.study.compare.comparison import Comparison
from bocage.views.drawing.palette import ACCENT, FAINT, MAIN, class_colour
from bocage.views.language.phrases import skill_name, source_name
from bocage.views.language.score_names import MOST_GROUPS
from bocage.views.language.wording import Wording, capital
from bocage.views.plots.groups import draw_groups
from bocage.views.plots.theme import label, name_rows, number_ticks, panels
from bocage.views.text.comparison import model_name, sources_differ


def draw(result: Comparison, words: Wording, ax: Any, *, groups: bool = True) -> Axes | list[Axes]:
    """`groups=False` leaves out the second panel."""
    models = result.models
    by = result.models[0].by if groups else None
    height = 1.6 + 0.38 * max(len(models), min(len(by.groups), MOST_GROUPS) if by else 0)
    scores, *others = found = panels(ax, 2 if by else 1, (13.0 if by else 7.2, height), "x")
    names = [model_name(model, result, words) for model in models]
    mixed = sources_differ(result)
    scores.axvline(0, color=FAINT, linewidth=1)
    for place, model in enumerate(models):
        skill = model.scores["skill"]
        alone = MAIN if place else ACCENT
        colour = class_colour(place) if by else alone
        scores.plot([skill.low, skill.high], [place, place], color=colour, linewidth=1.6)
        scores.plot(skill.value, place, "o", color=colour)
    sources = [source_name(model.basis.source, words) for model in models]
    ticks = [f"{name}\n{source}" for name, source in zip(names, sources, strict=True)] if mixed else names
    name_rows(scores, ticks)
    number_ticks(scores.xaxis, words)
    skill_label = capital(skill_name(result.task.loss, words))
    label(scores, skill_label + (f" – {sources[0]}" if not mixed else ""), words.say("with its 95% interval"))
    if not by:
        return scores
    breakdowns = {name: model.by for name, model in zip(names, models, strict=True) if model.by}
    draw_groups(others[0], breakdowns, result, words)
    return found
