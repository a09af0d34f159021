"""Columns that are no fair features: those that give the target away, identifiers, and exposures."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bocage.data.coverage import DISTINCT_TEXT, count_missing, names_rows
from bocage.data.dataset import Dataset
from bocage.data.schema import Kind, Schema, Target
from bocage.data.values import Values
from bocage.engine.cart.grower import root_merits
from bocage.engine.columns.matrix import Matrix
from bocage.learn.fitting import fit_model
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.grower import TreeGrower
from bocage.study.base.sampling import sample_of
from bocage.task.selection import task_for
from bocage.task.task import Task

_LEAK_SAMPLE = 50_000
_FEWEST_LEAK_ROWS = 30
_MOST_CANDIDATES = 12
_NO_CHANCE = 1e-12
#: By measure, the skills at which one column is too good: with a tree of its own, and with one question.
_LEAK_SKILLS = {"share": (0.85, np.inf), "mean": (0.98, 0.8)}

IdentifierKind = Literal["text", "counter", "name", "repeated"]

_FEWEST_ROWS = 10
#: An id may repeat, as a patient's does over visits.
_DISTINCT_NAMED = 0.5
#: An id of few rows a value: more values than the first figure, with at most the second of rows each.
#: A name that only ends like an id's, such as `visit_number`, may be a count's, and needs more.
_REPEATED_ID, _REPEATED_NUMBER = (50, 30), (100, 10)
_NUMBER_NAME = re.compile(r" (no|nr|nbr|num|number)$")
#: Fewer consecutive integers than this, out of order or not from 0 or 1, may well be years or ages.
_LONG_COUNT = 200
_WORDS = re.compile(r"[A-ZÀ-Þ]+(?![a-zß-ÿ])|[A-ZÀ-Þ]?[a-zß-ÿ]+|[^\W\d_A-Za-zÀ-ÿ]+")
#: The whole name of a column that numbers the rows, as people, pandas and DuckDB write it.
_ROW_LABEL = re.compile(r"(?i)[\s_.]*(|#|№|n[°º]|index|idx|row|unnamed(: \d+)?|column0+)[\s_.#]*")
_ID_NAME = re.compile(
    r"(^| )(id|ids|[pug]id|[ug]uid|pk|identifi(er|ant)|matricule|num[eé]ro|rownames?)( |$)"
    r"|(^| )(key|no|nr|nbr|num|number|ref|serial|ssn)$"
    r"|(user|customer|cust|client|row|record|order|patient|passenger|account|policy|item|member|employee)id$"
)
_EXPOSURE_NAME = re.compile(r"\b(expo|exposure|exposition|at risk|(person|policy) years)\b")


@dataclass(frozen=True)
class Leak:
    """A column that predicts the target too well to be trusted."""

    column: str
    #: What the column scores alone.
    skill: float
    #: Whether it is missing says nearly as much as its value.
    by_missing: bool
    #: It says little of most rows, but all those in which it is filled in are of one class.
    when_filled: bool = False

    @property
    def is_conclusive(self) -> bool:
        """A fair feature can be strong by its value. By its absence alone, it was recorded afterwards."""
        return self.by_missing and not self.when_filled


def find_leaks(data: Dataset) -> list[Leak]:
    """One pass scores each column's best question. Only the strongest columns then get a tree each."""
    if data.n_rows < _FEWEST_LEAK_ROWS:
        return []
    data = sample_of(data, _LEAK_SAMPLE)
    if data.event is not None:
        # What is recorded afterwards tells whether the event happened, more than when.
        target = Target(data.target.name, (False, True))
        data = replace(data, target=target, y=data.event.astype(np.float64), event=None, roles={})
    if data.exposure is not None:
        data = replace(data, y=data.y * data.exposure, weight=None, exposure=None)
    if data.y.min() == data.y.max():
        return []
    task = task_for(data.target)
    grower = TreeGrower(data, TreeSettings(next(iter(task.criteria))), data.threads)
    sample, _ = grower.training_arrays()
    weight = sample.weight if sample.weighted else None
    scaled = replace(data, y=grower.target, weight=weight, groups=None, time=None, roles={})
    impurity = scaled.weights.dot(task.baseline_losses(scaled))
    shares = root_merits(sample, grower.limits(sample)) * grower.impurity_unit[0] / impurity
    least = 0.4 / max(data.target.n_outputs - 1, 1)
    by_tree, by_question = _LEAK_SKILLS[task.measure]
    leaks = []
    for position in np.argsort(-shares, kind="stable")[:_MOST_CANDIDATES].tolist():
        if shares[position] < least:
            break
        score = _skill_alone(scaled, position)
        # One question that isolates an outlier removes most of the training error, and none in validation.
        if score >= by_tree or min(shares[position], score) >= by_question:
            absent = np.isnan(data.matrix.columns[position])
            by_missing = absent.any() and _skill_of_question(task, scaled, absent) >= 0.9 * score
            leaks.append(Leak(data.schema.names[position], score, bool(by_missing)))
    found = {leak.column for leak in leaks}
    return leaks + [leak for leak in _filled_for_one_class(task, scaled) if leak.column not in found]


def _filled_for_one_class(task: Task, data: Dataset) -> Iterator[Leak]:
    """Such as the number of a recovered body, which only the dead have."""
    if data.target.n_outputs != 2:
        return
    for name, cells in zip(data.schema.names, data.matrix.columns, strict=True):
        if not 0 < count_missing(cells) <= data.n_rows - _FEWEST_LEAK_ROWS:
            continue
        absent = np.isnan(cells)
        outcomes = data.y[~absent]
        if outcomes.min() == outcomes.max() and np.mean(data.y == outcomes[0]) ** len(outcomes) < _NO_CHANCE:
            yield Leak(name, _skill_of_question(task, data, absent), by_missing=True, when_filled=True)


def _skill_alone(data: Dataset, position: int) -> float:
    schema, matrix = Schema((data.schema.columns[position],)), Matrix([data.matrix.columns[position]])
    settings = {"max_depth": max(6, min(data.target.n_outputs, 30)), "ccp_alpha": "cv"}
    model = fit_model("tree", replace(data, schema=schema, matrix=matrix), settings)
    return model.record["cross_validated"]["skill"] if "cross_validated" in model.record else 0.0


def _skill_of_question(task: Task, data: Dataset, answer: np.ndarray) -> float:
    sides = np.array([task.baseline(data.take(answer == side)) for side in (False, True)])
    return task.score_sums(sides[answer.astype(np.intp)], data).skill


def _spaced(name: str) -> str:
    return " ".join(_WORDS.findall(name)).lower()


def identifier_kind(name: str, values: Values) -> IdentifierKind | None:
    """Why a column looks like it names rows rather than describes them, if it does."""
    if values.kind not in (Kind.NUMBER, Kind.CATEGORY):
        return None
    cells = values.cells[~values.missing()]
    named = bool(_ROW_LABEL.fullmatch(name) or _ID_NAME.search(_spaced(name)))
    if len(cells) < (3 if named else _FEWEST_ROWS):
        return None
    if values.kind == Kind.CATEGORY:
        # A column that is mostly missing still says something by being filled in.
        n_distinct = int(np.count_nonzero(np.bincount(cells)))
        enough = (_DISTINCT_NAMED if named else DISTINCT_TEXT) * len(values.cells)
        if n_distinct > enough or names_rows(n_distinct, len(cells), len(values.cells)):
            return "text"
        return "repeated" if named and _has_few_rows_each(name, n_distinct, len(cells)) else None
    low, high = float(cells.min()), float(cells.max())
    consecutive = high - low + 1 == len(cells) == len(values.cells)
    if not (named or consecutive) or (cells != np.floor(cells)).any():
        return None
    n_distinct = 1 + int(np.count_nonzero(np.diff(np.sort(cells))))
    in_order = low in (0, 1) and bool((cells[1:] > cells[:-1]).all())
    if consecutive and n_distinct == len(cells) and (in_order or len(cells) > _LONG_COUNT):
        return "counter"
    if named and n_distinct > _DISTINCT_NAMED * len(cells):
        return "name"
    return "repeated" if named and _has_few_rows_each(name, n_distinct, len(cells)) else None


def _has_few_rows_each(name: str, n_distinct: int, n_cells: int) -> bool:
    fewest_values, most_rows = _REPEATED_NUMBER if _NUMBER_NAME.search(_spaced(name)) else _REPEATED_ID
    return fewest_values < n_distinct and n_cells <= most_rows * n_distinct


def grouping_identifier(identifiers: Mapping[str, Values]) -> str | None:
    """Of some identifiers, the one that ties most rows together, among those that are named like an id."""
    n_repeats = {}
    for name, values in identifiers.items():
        cells = values.cells[~values.missing()]
        n_distinct = len(np.unique(cells))
        if _ID_NAME.search(_spaced(name)) and n_distinct >= _FEWEST_ROWS and identifier_kind(name, values):
            n_repeats[name] = len(cells) - n_distinct
    return max(n_repeats, key=n_repeats.__getitem__) if any(n_repeats.values()) else None


def likely_exposure(data: Dataset) -> str | None:
    """A feature that is named like an exposure and could be one, if the target is a count that has none."""
    if "poisson" not in task_for(data.target).criteria or data.roles.keys() & {"exposure", "event"}:
        return None
    for column, cells in zip(data.schema.columns, data.matrix.columns, strict=True):
        if column.kind == Kind.NUMBER and _EXPOSURE_NAME.search(_spaced(column.name)) and (cells > 0).all():
            is_count = ((data.y >= 0) & (data.y == np.floor(data.y))).all()
            return column.name if is_count else None
    return None
