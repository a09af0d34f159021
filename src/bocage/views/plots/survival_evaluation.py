"""Survival at the horizon, as predicted and as it turned out."""

from matplotlib.axes import Axes

from bocage.study.survival import SurvivalEvaluation
from bocage.views.drawing.palette import FAINT, MAIN, MUTED
from bocage.views.language.score_names import MOST_GROUPS, basis_name
from bocage.views.language.survival import PrognosisWriter
from bocage.views.language.wording import Wording, capital
from bocage.views.plots.theme import FONT_SIZE, axes, label, number_ticks, safe
from bocage.views.text.survival_evaluation import group_names


def draw(result: SurvivalEvaluation, words: Wording, ax: Axes | None) -> Axes:
    """A dot for each group of `by`, or else for each bin of predictions."""
    groups = sorted(result.groups, key=lambda group: -group.rows)[:MOST_GROUPS] or result.calibration
    ax, predicted = axes(ax, (5.6, 5.2), "both"), [group.predicted for group in groups]
    ax.vlines(predicted, [one.actual.low for one in groups], [one.actual.high for one in groups], MAIN)
    ax.plot(predicted, [group.actual.value for group in groups], "o", color=MAIN)
    for group, name in zip(groups, group_names(result, groups, words), strict=False):
        place, look = (group.predicted, group.actual.value), {"color": MUTED, "size": FONT_SIZE - 1}
        ax.annotate(safe(name, 24), place, (6, -3), "data", "offset points", **look)  # type: ignore[arg-type]
    limits = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.plot(limits, limits, "--", color=FAINT, zorder=1)
    ax.set(xlim=limits, ylim=limits)
    for axis in (ax.xaxis, ax.yaxis):
        number_ticks(axis, words, percent=True)
    title = capital(PrognosisWriter(result.task, result.horizon, words).survival_head)
    actual = words.say("{value}, with 95% intervals", value=words.say("actual"))
    label(ax, title, words.say("predicted"), actual, capital(basis_name(result.basis, words)))
    return ax
