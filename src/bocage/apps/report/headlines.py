"""Which of a tree's segments a report puts first."""

from typing import Literal, NamedTuple

from bocage.apps.web.size_slider import FEWEST_ROWS
from bocage.study.describe.rules import Figures, Leaf, Rules

#: A segment is large if it holds this share of the rows, this part of an even share, or this many rows.
_LEAST_SHARE, _LEAST_OF_EVEN, _ENOUGH_ROWS = 0.02, 0.5, 400
#: A rare class may live in a sliver of a large table, but a sliver says little of a number.
_SLIVER = 0.01
#: With fewer rows, or a smaller share of them, a headline comes with a caution.
_SOLID_ROWS, _SOLID_SHARE = 30, 0.02
_MOST_CLASSES = 3


class Headline(NamedTuple):
    """A segment that stands out: at one end of the ranking, or as the surest of its class."""

    kind: Literal["highest", "lowest", "class"]
    leaf: Leaf
    figures: Figures
    #: Its share of the rows.
    share: float
    #: If a smaller segment is more extreme, the rows that it took to be considered.
    least_rows: int | None

    @property
    def is_tiny(self) -> bool:
        return self.figures.rows < _SOLID_ROWS or self.share < _SOLID_SHARE


def observed(rules: Rules, leaf: Leaf) -> Figures:
    """Those of training, if the tree holds them."""
    return leaf.supplied if rules.provenance == "estimated" and leaf.supplied else leaf.training


def headlines_of(rules: Rules) -> list[Headline]:
    seen = [(leaf, observed(rules, leaf)) for leaf in rules.leaves]
    seen = sorted(((leaf, one) for leaf, one in seen if one.rows), key=lambda pair: -pair[1].value)
    if len(seen) < 2:
        return []
    total = sum(figures.rows for _, figures in seen)
    least = _least_rows(total, len(rules.leaves), has_classes=rules.task.target.classes is not None)
    large = [(leaf, figures) for leaf, figures in seen if figures.rows >= least]
    if rules.task.focus() is None:
        surest = {leaf.label: (leaf, figures) for leaf, figures in reversed(large)}
        chosen = sorted(surest.values(), key=lambda pair: -pair[1].rows)[:_MOST_CLASSES]
        if order := rules.task.target.order:
            chosen.sort(key=lambda pair: order.index(pair[0].label))
        return [Headline("class", leaf, figures, figures.rows / total, None) for leaf, figures in chosen]

    def at_end(kind: Literal["highest", "lowest"], end: int) -> Headline:
        leaf, figures = large[end]
        is_extreme = figures.value == seen[end][1].value
        return Headline(kind, leaf, figures, figures.rows / total, None if is_extreme else least)

    return [at_end("highest", 0), at_end("lowest", -1)] if len(large) > 1 else []


def _least_rows(total: int, n_leaves: int, *, has_classes: bool) -> int:
    enough = _ENOUGH_ROWS if has_classes else max(_ENOUGH_ROWS, _SLIVER * total)
    least = min(total * min(_LEAST_SHARE, _LEAST_OF_EVEN / n_leaves), enough)
    return round(max(least, min(3 * FEWEST_ROWS, total / n_leaves / 2), min(FEWEST_ROWS, total / 4)))
