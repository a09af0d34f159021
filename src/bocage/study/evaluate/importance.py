"""Which columns a model leans on: in growing, and in predicting rows that it has not seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.study.base.checks import check_limit
from bocage.study.base.refits import Basis, FairModels, FoldModel, fair_models, seed_of
from bocage.study.base.result import Pictured, Style
from bocage.study.base.rows import Rows, bind
from bocage.study.base.sampling import some_rows
from bocage.study.base.style import Names, Units, style_for
from bocage.task.scorer import Estimate
from bocage.task.task import Task

#: How many rows are scored for each column, over all folds and shuffles.
_ROWS_FOR_A_TREE, _ROWS_FOR_AN_ENSEMBLE = 100_000, 20_000
_FEWEST_REPEATS, _MOST_REPEATS = 2, 20


@dataclass(frozen=True)
class ColumnImportance:
    """One column's two importances."""

    column: str
    #: Its share of the impurity that the splits removed in training.
    impurity: float
    #: The skill that is lost when it is shuffled.
    permutation: Estimate
    #: The standard deviation of that loss from one fold and shuffle to another.
    spread: float
    #: The model asks about it. A fold's model may do so where the model itself does not.
    is_used: bool


@dataclass(frozen=True, eq=False, repr=False)
class Importance(Pictured):
    """How much a model owes to each of its columns."""

    view = "importance"

    task: Task
    basis: Basis
    n_repeats: int
    #: The skill before any shuffle, on all the rows even if only some are shuffled.
    skill: float
    #: The greatest permutation importance first.
    columns: tuple[ColumnImportance, ...]


def importance(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    n_repeats: int | None = None,
    cv: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Importance:
    """Each column's impurity importance, beside the skill that is lost when it is shuffled.

    On its training table the model is refitted on folds, and columns are shuffled in the held-out rows.

    Parameters
    ----------
    model
        A fitted tree, forest or boosting model.
    X, y
        A table, and its target: a series or a column's name, by default the training one.
    n_repeats
        Shuffles of each column. By default from 20 on a small table to 2 on a large one, which is sampled.
        Given a number, every row is used.
    cv
        A number of folds, a splitter or a list of splits. By default the model's own.
    sample_weight, groups, exposure, time
        As in `fit`. By default, the columns that played these roles in training.
    lang, names, units
        As in `describe`.
    """
    style = style_for(model, lang, names, units, use="importance")
    rows = bind(model, X, y, sample_weight=sample_weight, groups=groups, exposure=exposure, time=time)
    return importance_rows(rows, style, n_repeats=n_repeats, cv=cv)


def importance_rows(
    rows: Rows, style: Style, *, n_repeats: int | None = None, cv: Any = None, fair: FairModels | None = None
) -> Importance:
    """`fair` has the models to shuffle the columns for, if not those of the folds."""
    check_limit("n_repeats", n_repeats, 1)
    model, data = rows.model, rows.data
    task, seed = model.task, seed_of(model)
    fair = fair or fair_models(rows, cv)
    basis, fitted_folds, whole = fair.basis, fair.folds, fair.predict(data)
    if n_repeats is None:
        budget = _ROWS_FOR_A_TREE if model.ensemble is None else _ROWS_FOR_AN_ENSEMBLE
        n_repeats = int(np.clip(budget // basis.n_rows, _FEWEST_REPEATS, _MOST_REPEATS))
        most = max(budget // n_repeats // len(fitted_folds), 1)
        random = np.random.default_rng(seed)
        fitted_folds = [FoldModel(fitted, some_rows(own, most, random)) for fitted, own in fitted_folds]
    found = fair._replace(folds=fitted_folds).predict(data)
    scorer = found.scorer
    base = task.baseline_losses(found.data)
    before = task.losses(found.chances(task), found.data.y)
    parts = [data.take(fold.rows) for fold in fitted_folds]
    unit = np.average(base, weights=scorer.weight) or np.nan
    starts = np.cumsum([0, *(part.n_rows for part in parts)])[:-1]
    used = [set(fold.model.used_inputs) for fold in fitted_folds]
    asked = sorted(set().union(*used))
    threads = data.threads.stage("shuffling columns", len(asked))

    def summarise(rises: NDArray) -> tuple[Estimate, float]:
        """From the rise in each row's loss at each shuffle: the skill lost, and its spread."""
        by_fold = np.add.reduceat(rises * scorer.weight, starts, 1) / np.add.reduceat(scorer.weight, starts)
        return scorer.ratio(rises.mean(axis=0), base), float(by_fold.std() / unit)

    def shuffle(column: int) -> tuple[Estimate, float]:
        random = np.random.default_rng([seed, column])
        rises = np.zeros((n_repeats, len(before)))
        for fold, part, start, its_columns in zip(fitted_folds, parts, starts, used, strict=True):
            if column not in its_columns:
                continue
            own = slice(start, start + part.n_rows)
            for repeat in range(n_repeats):
                values = fold.model.values(_shuffled(part, data, column, random), ThreadBudget())
                rises[repeat, own] = (
                    task.losses(task.unweighted(values, found.class_weights), part.y) - before[own]
                )
        threads.advance(1)
        return summarise(rises)

    shuffled = dict(zip(asked, threads.map(shuffle, asked), strict=True))
    unasked = summarise(np.zeros((1, len(before))))
    impurities, own_columns = model.importances.tolist(), set(model.used_inputs)
    columns = [
        ColumnImportance(name, impurities[at], *shuffled.get(at, unasked), at in own_columns)
        for at, name in enumerate(model.schema.inputs.names)
    ]
    columns.sort(key=lambda entry: (-entry.permutation.value if unit > 0 else 0.0, -entry.impurity))
    basis = replace(basis, n_rows=len(np.unique(found.rows)))
    skill = task.skill(whole.scorer, whole.chances(task)).value
    return Importance(task, basis, n_repeats, skill, tuple(columns), style=style)


def _shuffled(part: Dataset, whole: Dataset, column: int, random: np.random.Generator) -> Matrix:
    """Values are drawn from the whole table: a fold may be one row, or one group with a single value."""
    drawn = random.choice(whole.n_rows, part.n_rows, replace=False)
    return part.matrix.with_column(column, whole.matrix.columns[column][drawn])
