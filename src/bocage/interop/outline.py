"""A tree as nested lists of cases, the shape of both SQL's CASE and Python's `if ...: return`.

A split's first branch is a case, and its second carries on the same list, so only first branches nest:

    if a:                    when a then (when b then 3, otherwise 4)
        if b: return 3       when c then 5
        return 4             otherwise 6
    if c: return 5
    return 6

Either branch may go first. Taking the one that nests less keeps nesting within log2(leaves), however deep
the tree. Below `MOST_NESTED`, a case repeats the tests above it instead of nesting.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bocage.data.schema import Schema
from bocage.engine.nodes import Tree
from bocage.model.conditions import Condition, branches

#: SQL Server nests CASE ten deep. That leaves one to choose an ensemble's class, and one to the user.
MOST_NESTED = 8


class Clause(NamedTuple):
    """All the `tests` hold. The last case of a list has none."""

    tests: tuple[str, ...]
    then: "str | list[Clause]"


class NestedCases:
    """One tree, whose conditions `render` writes in some language."""

    def __init__(self, tree: Tree, schema: Schema, render: Callable[[Condition], str]) -> None:
        self._render = render
        self._left: list[int] = tree.left.tolist()
        self._splits: list[int] = tree.splits.tolist()
        #: By child, the condition that leads to it.
        self._conditions: dict[int, Condition] = {}
        for node in self._splits:
            self._conditions.update(enumerate(branches(tree, schema, node), self._left[node]))
        self._tests: dict[int, str] = {}

    def cases(self, answers: Sequence[str]) -> str | list[Clause]:
        """Lead to each leaf's entry in `answers`. A branch whose leaves all agree asks nothing."""
        answers, nesting = list(answers), [0] * len(answers)
        for node in reversed(self._splits):
            left = self._left[node]
            less, more = sorted(nesting[left : left + 2])
            if more or answers[left] != answers[left + 1]:
                nesting[node] = max(less + 1, more)
            else:
                answers[node] = answers[left]

        def listed(node: int, room: int, above: tuple[str, ...]) -> list[Clause]:
            cases = []
            while nesting[node]:
                first, node = self._ordered(node, nesting, room)
                tests = (*above, self._test(first))
                if not nesting[first]:
                    cases.append(Clause(tests, answers[first]))
                elif room:
                    cases.append(Clause(tests, listed(first, room - 1, ())))
                else:
                    cases += listed(first, 0, tests)
            return [*cases, Clause(above, answers[node])]

        return listed(0, MOST_NESTED - 1, ()) if nesting[0] else answers[0]

    def _ordered(self, node: int, nesting: list[int], room: int) -> tuple[int, int]:
        """The branch that missing values do not take has the shorter test, so it goes first if it fits."""
        left = self._left[node]
        plain, other = (left + 1, left) if self._conditions[left].missing else (left, left + 1)
        return (plain, other) if nesting[plain] <= max(room, nesting[other]) else (other, plain)

    def _test(self, child: int) -> str:
        if child not in self._tests:
            self._tests[child] = self._render(self._conditions[child])
        return self._tests[child]


def indented(lines: list[str], margin: str = "  ") -> list[str]:
    """Code travels as lists of lines, since indenting its text would alter a name with a line break."""
    return [margin + line for line in lines]
