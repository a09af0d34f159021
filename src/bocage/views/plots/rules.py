"""Rules as dots with their intervals, against the overall value."""

from matplotlib.axes import Axes

from bocage.model.record import Source
from bocage.study.describe.rules import Leaf, Rules
from bocage.views.drawing.palette import FAINT, INK, MAIN, MUTED, SOURCES
from bocage.views.language.phrases import clauses, phrase, source_name
from bocage.views.language.values import value_format
from bocage.views.language.wording import Wording
from bocage.views.plots.theme import FONT_SIZE, axes, label, legend, number_ticks, safe
from bocage.views.text.rules import shown_leaves, title
from bocage.views.text.wrapping import wrap_clauses

_MOST_RULES = 15
_LINE, _MOST_LINES, _MOST_LISTED = 58, 3, 3


def draw(rules: Rules, words: Wording, ax: Axes | None, *, max_rules: int | None = None) -> Axes:
    shown = shown_leaves(rules, max_rules or min(rules.max_rules or len(rules), _MOST_RULES))
    names = [_name(rules, leaf, words) if leaf else "…" for leaf in shown]
    line_height = 0.2 + 0.14 * max(name.count("\n") + 1 for name in names)
    ax = axes(ax, (9.5, 1.5 + line_height * len(shown)), "x")
    compared = rules.leaves[0].supplied is not None
    offsets: dict[Source, float] = {"training": -0.13, "supplied": 0.13} if compared else {"training": 0.0}
    if rules.provenance == "estimated":
        del offsets["training"]
    for source, offset in offsets.items():
        placed = [(at + offset, getattr(leaf, source)) for at, leaf in enumerate(shown) if leaf]
        heights, figures = zip(*placed, strict=True)
        colour = SOURCES[source] if compared else MAIN
        ax.hlines(heights, [one.low for one in figures], [one.high for one in figures], colour, linewidth=1.8)
        ax.plot(
            [one.value for one in figures], heights, "o", color=colour, label=safe(source_name(source, words))
        )
    if rules.provenance != "observed":
        estimates, heights = zip(*((leaf.estimate, at) for at, leaf in enumerate(shown) if leaf), strict=True)
        ax.plot(estimates, heights, "|", color=INK, markersize=11, label=safe(words.say("estimate")))
    if rules.overall and rules.provenance != "estimated":
        ax.axvline(
            rules.overall.training.value,
            color=FAINT,
            linestyle="--",
            zorder=0.9,
            label=safe(words.say("all rows")),
        )
    for at, leaf in enumerate(shown):
        if leaf:
            rows = words.rows(leaf.training.rows)
            place: dict = {"xycoords": ax.get_yaxis_transform(), "va": "center", "fontsize": FONT_SIZE - 1}
            ax.annotate(safe(rows), (1.01, at), color=MUTED, **place)
    ax.set_yticks(range(len(shown)), list(map(safe, names)), color=INK, fontsize=FONT_SIZE - 1)
    ax.tick_params(axis="y", length=0)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    values = value_format(rules.task, words)
    number_ticks(ax.xaxis, words, percent=values.percent)
    name = values.full_name(rules.label)
    label(ax, title(rules, words), words.say("{value}, with 95% intervals", value=name) if offsets else name)
    legend(ax, loc="lower right" if rules.overall else "best")
    return ax


def _name(rules: Rules, leaf: Leaf, words: Wording) -> str:
    parts = clauses([phrase(condition, words, _MOST_LISTED) for condition in leaf.rule], words)
    lines = wrap_clauses(parts, _LINE)
    while len(lines) > _MOST_LINES and len(parts) > 1:
        # The last conditions are those that tell a leaf from its neighbours.
        del parts[0]
        lines = wrap_clauses(["…", *parts], _LINE)
    return "\n".join(lines) + ("" if rules.overall else f" → {words.label(leaf.label)}")
