"""Whether a tree obeys its monotonic constraints, for every row that it could be given.

Raising one value moves a row from a leaf to another only if the two lie on either side of a question about
that column, and their rules agree on every other column. So the check compares just those pairs of leaves.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bocage.data.names import find_column
from bocage.model.conditions import Condition, Rule, walk_tree
from bocage.model.model import Model
from bocage.model.observations import has_constraints

#: Equal estimates may differ by this share of the largest, through rounding.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Breach:
    """The two leaves between which a column's constraint is broken most, in the figure that is followed."""

    column: str
    #: A row goes from the first to the second as that column alone rises.
    leaves: tuple[int, int]
    estimates: tuple[float, float]


def constraint_signs(constraints: Any, names: Sequence[str]) -> Any:
    """`monotonic_cst` in the order of the columns, whether it was given so or by name."""
    if not isinstance(constraints, Mapping):
        return constraints
    by_name = {find_column(str(name), names): sign for name, sign in constraints.items()}
    return [by_name.get(name, 0) for name in names]


def find_breaches(model: Model) -> tuple[Breach, ...]:
    """One for each constraint that a single tree breaks. A formula counts as a column of its own."""
    if not has_constraints(model.settings):
        return ()
    tree, names = model.tree, model.schema.inputs.names
    rules = {step.node: step.rule for step in walk_tree(tree, model.schema)}
    followed, breaches = tree.value[:, model.task.focus() or 0].tolist(), []
    for position, sign in enumerate(constraint_signs(model.settings["monotonic_cst"], names)):
        if sign and (falls := list(_falls(model, rules, position, sign))):
            _, lower, upper = max(falls)
            breaches.append(Breach(names[position], (lower, upper), (followed[lower], followed[upper])))
    return tuple(breaches)


def _falls(
    model: Model, rules: Mapping[int, Rule], position: int, sign: int
) -> Iterator[tuple[float, int, int]]:
    """Each step against the constraint: its size, and the leaves before and after it."""
    tree, left = model.tree, model.tree.left.tolist()
    rising = sign * tree.value[:, -1]
    least, greatest = rising.copy(), rising.copy()
    for node in reversed(tree.splits.tolist()):
        children = slice(left[node], left[node] + 2)
        least[node], greatest[node] = least[children].min(), greatest[children].max()
    slack = _ROUNDING * np.abs(rising).max()
    waiting = [(left[node], left[node] + 1) for node in np.flatnonzero(tree.column == position).tolist()]
    while waiting:
        lower, upper = waiting.pop()
        fall = float(greatest[lower] - least[upper])
        if fall <= slack or not _are_joined(rules[lower], rules[upper], position):
            continue
        if left[lower]:
            waiting += [(left[lower] + side, upper) for side in (0, 1)]
        elif left[upper]:
            waiting += [(lower, left[upper] + side) for side in (0, 1)]
        else:
            yield fall, lower, upper


def _are_joined(one: Rule, other: Rule, position: int) -> bool:
    """Whether changing one column's value can take a row from one rule to the other."""
    others = {condition.position: condition for condition in other}
    for condition in one:
        if condition.position == position:
            if not (_passes_a_value(condition) and _passes_a_value(others[position])):
                return False
        elif condition.position in others:
            both = condition & others[condition.position]
            if not (both.missing or _passes_a_value(both)):
                return False
    return True


def _passes_a_value(condition: Condition) -> bool:
    if condition.levels is not None:
        return condition.negated or bool(condition.levels)
    low, high = condition.low, condition.high
    return condition.present and (low is None or high is None or low < high)
