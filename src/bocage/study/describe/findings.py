"""What a straight line cannot follow, as it was tested at the fit: reversals, and one-sided effects."""

from collections.abc import Mapping
from dataclasses import dataclass

from bocage.model.conditions import Condition, Rule, branches, narrowed
from bocage.model.findings import FindingRecord, splits_of
from bocage.model.model import Model


@dataclass(frozen=True)
class Effect:
    """What was observed on the two sides of one question."""

    #: The split that asks it.
    node: int
    #: The rows that it is put to, apart from the conditions on its own column.
    context: Rule
    #: The two sides, merged with those conditions; and the value and the number of their training rows.
    sides: tuple[Condition, Condition]
    values: tuple[float, float]
    counts: tuple[int, int]
    #: Which class the values are rates of; 0 for a number.
    output: int

    @property
    def rows(self) -> int:
        return sum(self.counts)


@dataclass(frozen=True)
class Reversal:
    """Along one column, the target goes one way at a threshold and the other way at a second."""

    column: str
    #: The lower threshold first.
    effects: tuple[Effect, Effect]


@dataclass(frozen=True)
class OneSided:
    """A column whose effect differs between the two sides of a question about another."""

    column: str
    #: The rows among which it does, apart from the conditions on that other column.
    context: Rule
    #: The two sides, and the column's effect on each. The larger effect comes first.
    sides: tuple[Condition, Condition]
    effects: tuple[Effect, Effect]

    @property
    def rows(self) -> int:
        return sum(effect.rows for effect in self.effects)


def shown_findings(
    model: Model, rules: Mapping[int, Rule]
) -> tuple[tuple[Reversal, ...], tuple[OneSided, ...]]:
    """The model's findings about splits whose children have `rules`. None if it was never tested."""
    reversals, one_sided = [], []
    for record in model.record.get("findings", ()):
        nodes = splits_of(model.tree, record)
        if not nodes or any(int(model.tree.left[node]) not in rules for node in nodes):
            continue
        if record["kind"] == "reversal":
            lower, upper = (_effect(model, record, at, nodes[at], rules[nodes[at]]) for at in (0, 1))
            reversals.append(Reversal(lower.sides[0].column.name, (lower, upper)))
        else:
            one_sided.append(_one_sided(model, record, nodes, () if record["among_all"] else rules[nodes[0]]))
    return tuple(reversals), tuple(one_sided)


def _one_sided(model: Model, record: FindingRecord, nodes: list[int], rule: Rule) -> OneSided:
    context, sides = _asked(model, nodes[0], rule)
    effects = [_effect(model, record, at, nodes[1], (*context, sides[at])) for at in (0, 1)]
    more, less = sorted((0, 1), key=lambda at: -abs(effects[at].values[0] - effects[at].values[1]))
    name = effects[0].sides[0].column.name
    return OneSided(name, context, (sides[more], sides[less]), (effects[more], effects[less]))


def _effect(model: Model, record: FindingRecord, half: int, node: int, rule: Rule) -> Effect:
    values, rows, at = record["values"], record["rows"], 2 * half
    figures = (values[at], values[at + 1]), (rows[at], rows[at + 1])
    return Effect(node, *_asked(model, node, rule), *figures, record["output"])


def _asked(model: Model, node: int, rule: Rule) -> tuple[Rule, tuple[Condition, Condition]]:
    """A rule's conditions on other columns than a split's; and the split's sides within the rule."""
    position = model.tree.column[node]
    own = tuple(condition for condition in rule if condition.position == position)
    left, right = (narrowed(own, side)[0] for side in branches(model.tree, model.schema, node))
    return tuple(condition for condition in rule if condition.position != position), (left, right)
