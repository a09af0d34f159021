"""A scorecard as one reads it: its tables, its scale and its scores."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Label
from bocage.engine.nodes import Tree
from bocage.model.card import (
    estimates_by_total,
    leaves_of,
    nodes_of_rows,
    read_moments,
    score_sign,
    table_names,
)
from bocage.model.conditions import Rule, walk_tree
from bocage.model.model import Model
from bocage.model.record import PolicyRecord
from bocage.study.base.result import Pictured, Style
from bocage.study.base.rows import Rows
from bocage.study.base.scores import LEAST_SKILL, Score, still_ranks
from bocage.task.moments import Moments
from bocage.task.task import Link, Task


@dataclass(frozen=True)
class Observation:
    """What some rows showed. NaN stands for a figure that does not exist."""

    rows: int
    weight: float
    #: A class's rate, a mean, or a rate per unit of exposure. Supplied rows also give its 95% interval.
    value: float
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class CardLine:
    """One line of a table."""

    node: int
    rule: Rule
    #: One number, or one per class past two classes.
    points: tuple[int, ...]
    #: The class whose rate is observed: the card's, or else the commonest in the line. None for a number.
    label: Label | None
    training: Observation
    supplied: Observation | None = None


@dataclass(frozen=True)
class CardTable:
    """Lines of which every row takes exactly one."""

    #: As in `points(X)`.
    name: str
    lines: tuple[CardLine, ...]


@dataclass(frozen=True)
class TotalBand:
    """A range of totals, what the scale gives at its two ends, and the rows that scored within it."""

    low: int
    high: int
    estimates: tuple[float, float]
    training: Observation
    supplied: Observation | None = None


class AnswerChange(NamedTuple):
    """The least total that gives a class."""

    total: int
    label: Label


@dataclass(frozen=True, eq=False, repr=False)
class Card(Pictured):
    """What `describe` and `rules` find in a scorecard."""

    view = "card"

    task: Task
    #: The class that the observations are rates of, and that points lead to. None if there is not one.
    label: Label | None
    tables: tuple[CardTable, ...]
    #: The score is `offset + step × total`, and the answer is the `link` of the score.
    link: Link
    step: float
    offset: float
    #: Past two classes, the points that each starts from, in place of an offset.
    starts: tuple[float, ...]
    #: What a row gets for no points. It is the answer of a card without tables.
    estimate: tuple[float, ...]
    bands: tuple[TotalBand, ...]
    #: For two classes, where the answer changes, if it ever does.
    change: AnswerChange | None
    #: What all the training rows showed, for each class or for the number.
    average: tuple[float, ...]
    n_rows: int
    scores: tuple[Score, ...]
    #: The `count` and `kind` of the folds behind the cross-validated score.
    folds: Mapping[str, Any]
    #: The columns that the card asks about, and that `bocage fit` flagged as possible leaks.
    leaking: tuple[str, ...] = ()
    policy: PolicyRecord | None = None
    #: What the rows of no points get once class weights are undone. None without such weights.
    unweighted: tuple[float, ...] | None = None

    @property
    def unweighted_offset(self) -> float:
        """For two classes, the offset of a scale that gives true chances."""
        output = self.task.focus()
        assert self.unweighted is not None and output is not None
        with np.errstate(divide="ignore"):
            logarithms = np.log(self.unweighted)
        return float(logarithms[output] - logarithms[1 - output])

    @property
    def n_questions(self) -> int:
        return sum(len(table.lines) - 1 for table in self.tables)

    @property
    def beats_average(self) -> bool:
        last = self.scores[-1] if self.scores else None
        return bool(self.tables) and (not last or not last.skill < LEAST_SKILL or still_ranks(last.drift))


def describe_card(model: Model, style: Style, label: Any = None, rows: Rows | None = None) -> Card:
    """`rows` are observed in each line, beside the training rows."""
    model = rows.model if rows else model
    model = model if label is None else model.with_label(label)
    task, scale, record = model.task, model.scale, model.record
    nodes = (
        None
        if rows is None or rows.is_training
        else nodes_of_rows(model, rows.data.matrix, rows.data.threads)
    )
    tables = []
    for index, name in enumerate(table_names(model)):
        lines = table_lines(model, index)
        if rows and nodes is not None:
            lines = _with_supplied(lines, nodes[index], rows)
        tables.append(CardTable(name, tuple(lines)))
    overall, score = read_moments(record["card"]["overall"]), record.get("cross_validated")
    used = {model.schema.names[position] for position in model.used_inputs}
    estimate, weights = scale.apply_link(np.array([scale.base]))[0], model.class_weights
    card = Card(
        task=task,
        label=task.label(task.focus()),
        tables=tuple(tables),
        link=scale.link,
        step=abs(scale.step),
        offset=0.0 if scale.link == "softmax" else score_sign(model) * scale.base[0],
        starts=starting_points(model),
        estimate=tuple(estimate.tolist()),
        bands=(),
        change=None,
        average=tuple(overall.value[0].tolist()),
        n_rows=int(overall.rows[0]),
        scores=(Score.of_record(score, record.get("drift")),) if score else (),
        folds=model.folds,
        leaking=tuple(leak["column"] for leak in record.get("leaks", ()) if leak["column"] in used),
        policy=record.get("policy"),
        unweighted=None if weights is None else tuple(task.unweighted(estimate, weights).tolist()),
        style=style,
    )
    return _with_scale(card, model, rows, nodes) if tables and not card.starts else card


def starting_points(model: Model) -> tuple[float, ...]:
    """Each class's offset, counted in points. Empty where there is one score."""
    scale = model.scale
    bases = scale.base if scale.link == "softmax" else ()
    return tuple(float(Decimal(repr(base)) / Decimal(repr(scale.step))) for base in bases)


def table_lines(model: Model, index: int) -> list[CardLine]:
    """In the order in which they are printed."""
    tree, task = model.trees[index], model.task
    observed = read_moments(model.record["card"]["lines"][index])
    outputs, lines = task.followed(observed.value), []
    for step in (step for step in walk_tree(tree, model.schema) if step.is_leaf):
        at = int(np.searchsorted(leaves_of(tree), step.node))
        points = tuple(map(int, tree.value[step.node]))
        training = _observation(observed, at, int(outputs[at]))
        lines.append(CardLine(step.node, step.rule, points, task.label(int(outputs[at])), training))
    return _in_reading_order(lines, tree)


def _in_reading_order(lines: list[CardLine], tree: Tree) -> list[CardLine]:
    """One column's bands rise, and its levels go from the fewest points. Missing values come last."""
    if len(set(tree.column[tree.splits].tolist())) != 1:
        return lines

    def place(line: CardLine) -> tuple[bool, float]:
        (condition,) = line.rule
        low = -math.inf if condition.low is None else condition.low
        return condition.passes_no_value, low if condition.levels is None else line.points[0]

    return sorted(lines, key=place)


def _observation(observed: Moments, at: int, output: int) -> Observation:
    return Observation(int(observed.rows[at]), float(observed.weight[at]), float(observed.value[at, output]))


def _supplied(rows: Rows, group: NDArray, outputs: list[int]) -> list[Observation]:
    """For each group of rows, which follows its own output."""
    data, count = rows.data, len(outputs)
    interval = rows.model.task.row_intervals(data, group, count, np.array(outputs)[group])
    figures = data.count_rows(group, count), np.bincount(group, data.weights, count), *interval
    return list(map(Observation, *(array.tolist() for array in figures)))


def _with_supplied(lines: list[CardLine], nodes: NDArray, rows: Rows) -> list[CardLine]:
    place = np.zeros(max(line.node for line in lines) + 1, np.intp)
    place[[line.node for line in lines]] = np.arange(len(lines))
    supplied = _supplied(rows, place[nodes], [rows.model.task.focus(line.label) or 0 for line in lines])
    return [replace(line, supplied=one) for line, one in zip(lines, supplied, strict=True)]


def _with_scale(card: Card, model: Model, rows: Rows | None, nodes: NDArray | None) -> Card:
    task, record, estimates = model.task, model.record["card"], estimates_by_total(model)
    output, starts, observed = task.focus() or 0, record["band_starts"], read_moments(record["bands"])
    bands = [
        TotalBand(
            low,
            stop - 1,
            tuple(estimates[[low, stop - 1], output].tolist()),
            _observation(observed, at, output),
        )
        for at, (low, stop) in enumerate(zip([0, *starts], [*starts, len(estimates)], strict=True))
    ]
    if rows and nodes is not None:
        totals = np.sum([tree.value[own, 0] for tree, own in zip(model.trees, nodes, strict=True)], axis=0)
        supplied = _supplied(rows, np.searchsorted(starts, totals, "right"), [output] * len(bands))
        bands = [replace(band, supplied=one) for band, one in zip(bands, supplied, strict=True)]
    hits, change = task.hits(estimates, np.array(output)), None
    if hits is not None and card.label is not None and hits[-1] and not hits[0]:
        change = AnswerChange(int(hits.argmax()), card.label)
    return replace(card, bands=tuple(bands), change=change)
