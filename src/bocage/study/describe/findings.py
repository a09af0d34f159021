"""The two things in a tree that a straight line cannot follow: reversals, and one-sided questions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bocage.engine.nodes import Tree
from bocage.model.conditions import Condition, Rule
from bocage.model.folding import levels_below
from bocage.model.model import Model
from bocage.task.task import Task

#: A split counts if its sides are this many standard errors apart, and each has this many rows.
_LEAST_ERRORS, _FEWEST_ROWS = 3.0, 10
_MOST_OF_A_KIND = 3


@dataclass(frozen=True)
class Effect:
    """What one split does to the answer."""

    node: int
    rows: int
    #: The way to the split, apart from the conditions on its own column.
    context: Rule
    #: The two sides, merged with those conditions, and their values.
    sides: tuple[Condition, Condition]
    values: tuple[float, float]
    #: Which class the values are rates of; 0 for a number.
    output: int


@dataclass(frozen=True)
class Reversal:
    """Along one column, the answer goes one way at a threshold and the other way at a second."""

    column: str
    #: The lower threshold first.
    effects: tuple[Effect, Effect]


@dataclass(frozen=True)
class OneSided:
    """A column that the tree asks about on one side of a split, and nowhere on the other."""

    column: str
    #: The way to that split, apart from the conditions on its own column; its rows; and its two sides.
    context: Rule
    rows: int
    matters: Condition
    idle: Condition
    effect: Effect


def find_findings(model: Model, rules: dict[int, Rule]) -> tuple[tuple[Reversal, ...], tuple[OneSided, ...]]:
    """The strongest of each kind, one per column, among the splits whose children have `rules`."""
    tree = model.tree
    shown = [node for node in rules if tree.left[node] and int(tree.left[node]) in rules]
    scores = {
        node: _standard_scores(tree, model.task, node)
        for node in sorted(shown, key=lambda at: -tree.merit[at])
    }
    clear = {node: z for node, z in scores.items() if np.abs(z).max() >= _LEAST_ERRORS}

    def effect(node: int, output: int) -> Effect:
        position, left = tree.column[node], int(tree.left[node])
        sides = _about(rules[left], position), _about(rules[left + 1], position)
        values = float(tree.value[left, output]), float(tree.value[left + 1, output])
        return Effect(node, int(tree.rows[node]), _without(rules[node], position), sides, values, output)

    reversals = [
        Reversal(model.schema.names[tree.column[lower]], (effect(lower, output), effect(upper, output)))
        for lower, upper, output in _opposed(model, clear)
    ]
    one_sided: dict[str, OneSided] = {}
    for node, z in clear.items():
        name, parent = model.schema.names[tree.column[node]], int(tree.parent[node])
        if not node or name in one_sided or len(one_sided) == _MOST_OF_A_KIND:
            continue
        sibling = node + 1 if node % 2 else node - 1
        both_sides = any(tree.column[node] in columns for columns in levels_below(tree, sibling))
        if tree.column[parent] != tree.column[node] and not both_sides:
            matters, idle = (_about(rules[side], tree.column[parent]) for side in (node, sibling))
            context = _without(rules[parent], tree.column[parent])
            one_sided[name] = OneSided(
                name, context, int(tree.rows[parent]), matters, idle, effect(node, int(np.abs(z).argmax()))
            )
    return tuple(reversals[:_MOST_OF_A_KIND]), tuple(one_sided.values())


def _about(rule: Rule, position: int) -> Condition:
    return next(condition for condition in rule if condition.position == position)


def _without(rule: Rule, position: int) -> Rule:
    return tuple(condition for condition in rule if condition.position != position)


def _standard_scores(tree: Tree, task: Task, node: int) -> np.ndarray:
    """Per output, the right child's value less the left's, in standard errors."""
    left = int(tree.left[node])
    rows, variance = tree.rows[left : left + 2], task.node_variances(tree, node)
    if rows.min() < _FEWEST_ROWS:
        return np.zeros(task.n_outputs)
    variance[: task.focus() or 0] = 0  # The first of two classes only mirrors the second.
    error = np.sqrt(np.where(variance > 0, variance, np.inf) * (1 / rows).sum())
    return (tree.value[left + 1] - tree.value[left]) / error


def _opposed(model: Model, scores: dict[int, np.ndarray]) -> Iterator[tuple[int, int, int]]:
    """Per ordered column, the two splits that most clearly go opposite ways, and for which output."""
    tree = model.tree
    by_column: dict[int, list[int]] = {}
    for node in scores:
        if math.isfinite(tree.threshold[node]):
            by_column.setdefault(int(tree.column[node]), []).append(node)
    for nodes in by_column.values():
        z = np.array([scores[node] for node in nodes])
        clarity = np.minimum(z.max(axis=0), -z.min(axis=0))
        if clarity[output := int(clarity.argmax())] >= _LEAST_ERRORS:
            pair = nodes[z[:, output].argmax()], nodes[z[:, output].argmin()]
            lower, upper = sorted(pair, key=lambda node: tree.threshold[node])
            yield lower, upper, output
