"""The what-if form, and the tests by which `whatif.js` takes a typed case to its leaf."""

import datetime as dt
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.apps.report.contents import ReportContents, by_importance
from bocage.apps.report.rule_lists import MOST_ALONE
from bocage.apps.report.writing import compact
from bocage.apps.web.size_slider import FEWEST_ROWS
from bocage.data.dataset import Dataset
from bocage.data.formulas import LARGEST, SMALLEST
from bocage.data.schema import UNSEEN, Column, Kind
from bocage.engine.nodes import Tree
from bocage.model.conditions import Condition, branches, walk_tree
from bocage.model.folding import opened_splits
from bocage.model.model import Model
from bocage.study.regions.axis import within_reach
from bocage.views.drawing.colour_scale import ColourScale
from bocage.views.language.phrases import lists_what_passes, phrase
from bocage.views.language.wording import Wording

_EPOCH = dt.datetime(1970, 1, 1)
_INPUT_TYPES = {Kind.DATE: "date", Kind.DATETIME: "datetime-local", Kind.TIME: "time"}
_LEAST_BYTES_PER_LEAF = 70
_MOST_COMMON_LEVELS = 60


@dataclass(frozen=True)
class Input:
    """One field of the form, which starts at a typical value."""

    label: str
    #: An HTML input's type, or "select".
    type: str
    value: str
    options: list[tuple[str, str]]


@dataclass(frozen=True)
class Form:
    """The fields, and the `routes` that take their values to an answer."""

    title: str
    help: str
    target: str
    inputs: list[Input]
    routes: dict[str, Any]


def form(contents: ReportContents, answers: ColourScale, room: int) -> Form:
    """Within `room` bytes. A tree too large for that keeps its most useful tests, and says when it stops."""
    most = max(min(contents.tree.tree.n_leaves, room // _LEAST_BYTES_PER_LEAF), 1)
    while True:
        built = _form(contents, answers, most)
        options = sum(len(text.encode()) + 40 for one in built.inputs for _, text in one.options)
        size = len(compact(built.routes).encode()) + options + 200 * len(built.inputs)
        if size <= room or most == 1:
            return built
        most = max(int(0.9 * most * max(room, 0) / size), 1)


class FormFields:
    """A field for each column that a model reads, the most important first. Its formulas come after them."""

    def __init__(self, model: Model) -> None:
        self.schema = schema = model.schema
        self.positions = [schema.names.index(column.name) for column in by_importance(model)]
        self.formulas = {at: formula for at in model.used_columns if (formula := schema.columns[at].formula)}
        self.slot = {position: at for at, position in enumerate([*self.positions, *self.formulas])}
        #: The levels that the splits so far name, which a field must offer.
        self.named: dict[int, set[int]] = {position: set() for position in self.slot}

    def split(self, tree: Tree, node: int) -> list[Any]:
        test = branches(tree, self.schema, node)[0]
        self.named[test.position] |= test.levels or set()
        return [int(tree.left[node]), self.slot[test.position], int(test.missing), *_test(test)]

    def routes(self, words: Wording) -> dict[str, Any]:
        """What it takes to read the fields."""
        return {
            "formulas": [
                [*(self.slot[at] for at in self.schema.sources(position)), formula.coefficient]
                for position, formula in self.formulas.items()
            ],
            "limits": [SMALLEST, LARGEST],
            **words.marks,
            "unreadable": words.say("The value of {name} cannot be read.", name="{name}"),
            "example": words.say("Write a number in this way: {example}.", example=words.fixed(1234.5, 1)),
        }

    def inputs(self, data: Dataset, words: Wording) -> list[Input]:
        columns = self.schema.columns
        return [_input(columns[at], data.matrix.columns[at], self.named[at], words) for at in self.positions]


def _form(contents: ReportContents, answers: ColourScale, most_leaves: int) -> Form:
    words, whole, fields = answers.words, contents.tree.tree, FormFields(contents.tree)
    tree, kept = whole.collapsed(opened_splits(whole, most_leaves))
    nodes: list[Any] = []
    for node in range(tree.n_nodes):
        if tree.left[node]:
            nodes.append(fields.split(tree, node))
        else:
            nodes.append(None if whole.left[kept[node]] else answer_text(tree.value[node].tolist(), answers))
    ways: list[Any] = [None] * tree.n_nodes
    for step in walk_tree(tree, fields.schema):
        if step.condition:
            merged = next(one for one in step.rule if one.position == step.condition.position)
            ways[step.node] = _wordings(merged, words)
    own, numbers = contents.slider.own, contents.segment_numbers
    routes = fields.routes(words) | {
        "nodes": nodes,
        "ways": ways,
        "segments": {
            node: words.say(
                "This case is in segment {number}, since it meets these conditions:", number=numbers[leaf]
            )
            for node, leaf in enumerate(kept.tolist())
            if leaf in numbers
        },
        "reason": words.say("This case gets that answer since it meets these conditions:"),
        "shown": {
            int(np.searchsorted(kept, own[node])): int(node) for node in np.flatnonzero(np.isin(own, kept))
        },
        "cut": words.say("This case goes deeper than the page has room for. Use the model itself."),
        "deeper": words.say("Its segment lies inside the folded branch that is marked in the tree."),
    }
    return Form(
        words.say("What if…"),
        words.say("Change a value to follow a case to its answer. A blank is a missing value."),
        words.say("Prediction for {target}", target=words.name(answers.target.name)),
        fields.inputs(contents.rows.data, words),
        routes,
    )


def _wordings(condition: Condition, words: Wording) -> list[Any]:
    """As the tree words it; then in full, if the tree omits what no training row had; and its levels."""
    usual = phrase(condition, words, MOST_ALONE)
    whole = phrase(replace(condition, seen=None, saw_missing=True), words, MOST_ALONE)
    if whole == usual:
        return [usual]
    if condition.seen is None or not lists_what_passes(condition):
        return [usual, whole]
    return [usual, whole, sorted(condition.seen)]


def _test(condition: Condition) -> list[Any]:
    """What goes left: a threshold, nothing if any value does, or levels and whether they are negated."""
    if condition.levels is not None:
        return [sorted(condition.levels), int(condition.negated)]
    return [] if condition.high is None else [condition.high]


def answer_text(value: list[float], answers: ColourScale) -> str:
    if not answers.names_answer:
        return answers.text(value)
    words = answers.words
    fields = {"rate": answers.figure(value), "label": words.label(answers.task.label(answers.output))}
    if answers.provenance == "observed":
        rate = words.say("chance of {label}: {rate}", **fields)
    else:
        rate = words.say("estimate for {label}: {rate}", **fields)
    return f"{answers.answer_name(value)} ({rate})"


def _input(column: Column, cells: NDArray, named: set[int], words: Wording) -> Input:
    """It starts blank if the column is usually missing."""
    label, present = words.heading(column.name), np.asarray(cells[np.isfinite(cells)], np.float64)
    is_usual = 2 * len(present) >= len(cells)
    if not column.kind.has_levels and column.kind != Kind.BOOLEAN:
        if column.time_zone:
            label += " (UTC)"
        elif column.kind == Kind.DURATION:
            label += " (s)"
        value = _typed_median(column.kind, present, words) if is_usual else ""
        return Input(label, _INPUT_TYPES.get(column.kind, "text"), value, [])
    counts = np.bincount(present[present >= 0].astype(np.intp))
    ranked = np.argsort(-counts, kind="stable")[:_MOST_COMMON_LEVELS]
    common = ranked[counts[ranked] >= FEWEST_ROWS].tolist()
    if column.kind == Kind.BOOLEAN:
        options = [(str(at), words.level(column.name, bool(at))) for at in range(2)]
    else:
        levels = range(len(column.levels)) if column.kind == Kind.ORDERED else sorted({*named, *common})
        options = [(str(level), words.level(column.name, column.levels[level])) for level in levels]
    if column.kind == Kind.CATEGORY:
        options.append((str(UNSEEN), words.say("(any other)")))
    value = str(common[0]) if common and is_usual else ""
    return Input(label, "select", value, [*options, ("", words.say("(missing)"))])


def _typed_median(kind: Kind, present: NDArray, words: Wording) -> str:
    """Rounded to suit the spread, as an input of its kind spells it."""
    low, median, high = np.quantile(within_reach(present), [0.25, 0.5, 0.75]).tolist()
    digits = 1 - int(np.floor(np.log10(high - low))) if high > low else 6
    whole = kind != Kind.NUMBER or (present == np.floor(present)).all()
    value = round(median, min(digits, 0) if whole else digits)
    if kind not in _INPUT_TYPES:
        return words.exact(value)
    try:
        moment = _EPOCH + (dt.timedelta(days=value) if kind == Kind.DATE else dt.timedelta(seconds=value))
    except OverflowError:
        return ""
    if kind == Kind.DATE:
        return moment.date().isoformat()
    return moment.time().isoformat() if kind == Kind.TIME else moment.isoformat()
