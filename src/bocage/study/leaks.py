"""Columns that give the target away."""

from dataclasses import dataclass, replace

import numpy as np

from bocage.data.dataset import Dataset
from bocage.data.schema import Schema
from bocage.engine.cart.grower import survey_root
from bocage.engine.columns.matrix import Matrix
from bocage.learn.fitting import fit_model
from bocage.learn.settings import TreeSettings
from bocage.learn.tree.grower import TreeGrower
from bocage.model.losses import Loss, average_answer, row_losses, skill
from bocage.model.model import Model
from bocage.study.base.sampling import sample_of

_LEAK_SAMPLE = 50_000
_FEWEST_LEAK_ROWS = 30
_MOST_CANDIDATES = 12
#: The skill at which one column is too good: for classes; for a number by one question, or by many.
_CLASS_LEAK, _ONE_QUESTION_LEAK, _NUMBER_LEAK = 0.85, 0.8, 0.98


@dataclass(frozen=True)
class Leak:
    column: str
    #: What the column scores alone.
    skill: float
    #: Whether it is missing says nearly as much as its value.
    by_missing: bool


def find_leaks(data: Dataset) -> list[Leak]:
    """One pass scores each column's best question. Only the strongest columns then get a tree each."""
    if data.n_rows < _FEWEST_LEAK_ROWS:
        return []
    data = sample_of(data, _LEAK_SAMPLE)
    if data.exposure is not None:
        data = replace(data, y=data.y * data.exposure, weight=None, exposure=None)
    if data.y.min() == data.y.max():
        return []
    classifies = data.target.classes is not None
    grower = TreeGrower(data, TreeSettings("gini" if classifies else "squared_error"), data.threads)
    sample, _ = grower.sample()
    scaled = replace(
        data, y=grower.target, weight=sample.weight if sample.weighted else None, groups=None, time=None
    )
    loss: Loss = "brier" if classifies else "squared_error"
    average = average_answer(loss, scaled)
    impurity = scaled.weights.dot(
        row_losses(loss, np.broadcast_to(average, (data.n_rows, len(average))), scaled.y)
    )
    shares = survey_root(sample, grower.rules(sample)) * grower.impurity_unit[0] / impurity
    least = 0.4 / max(data.target.n_outputs - 1, 1)
    leaks = []
    for position in np.argsort(-shares, kind="stable")[:_MOST_CANDIDATES].tolist():
        if shares[position] < least:
            break
        score = _skill_alone(scaled, position)
        if classifies:
            too_good = score >= _CLASS_LEAK
        else:
            too_good = score >= _NUMBER_LEAK or shares[position] >= _ONE_QUESTION_LEAK
        if too_good:
            absent = np.isnan(data.matrix.columns[position])
            by_missing = absent.any() and _skill_of_question(scaled, absent) >= 0.9 * score
            leaks.append(Leak(data.schema.names[position], score, bool(by_missing)))
    return leaks


def _fit_alone(data: Dataset, schema: Schema, cells: np.ndarray) -> Model:
    alone = replace(data, schema=schema, matrix=Matrix([cells]))
    depth = max(6, min(data.target.n_outputs, 30))
    return fit_model("tree", alone, {"max_depth": depth, "ccp_alpha": "cv"})


def _skill_alone(data: Dataset, position: int) -> float:
    sizes = _fit_alone(data, Schema((data.schema.columns[position],)), data.matrix.columns[position]).sizes
    return float(sizes.validated.skill[sizes.chosen]) if sizes and sizes.validated else 0.0


def _skill_of_question(data: Dataset, answer: np.ndarray) -> float:
    loss: Loss = "squared_error" if data.target.classes is None else "brier"
    sides = np.array([average_answer(loss, data.take(answer == side)) for side in (False, True)])
    return skill(loss, sides[answer.astype(np.intp)], data)
