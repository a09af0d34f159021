"""Another library's estimator in a comparison. Only this needs scikit-learn, which is slow to import."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from bocage.data.dataset import Dataset
from bocage.engine.columns.matrix import Matrix
from bocage.study.base.refits import Caveat
from bocage.study.compare.adapters import GivenTable, ModelAdapter, select_columns
from bocage.study.compare.baselines import BaselinePredictions
from bocage.study.compare.design_matrix import DesignMatrix
from bocage.task.task import Task


def foreign_adapter(
    estimator: Any, data: Dataset, asked: Matrix, train: GivenTable, test: GivenTable
) -> ModelAdapter:
    """A pipeline prepares the table's own columns. A bare estimator is given numbers."""
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    weighs = data.weight is not None and has_fit_parameter(last, "sample_weight")
    keyword = f"{estimator.steps[-1][0]}__sample_weight" if last is not estimator else "sample_weight"
    caveats: tuple[Caveat, ...] = ("ignores_weights",) if data.weight is not None and not weighs else ()
    frozen = clone(estimator) is estimator
    piped = frozen or any(name.endswith("steps") for name in estimator.get_params())
    tables = [_raw(side.table, data.schema.names) for side in (train, test)] if piped else []

    def learn(part: Dataset, matrix: Matrix, task: Task) -> BaselinePredictions:
        if piped:
            known, new = map(_safe_indexing, tables, (part.matrix.columns[0], matrix.columns[0]))
        else:
            known, new = map(DesignMatrix(part, stretch=None).dense, (part.matrix, matrix))
        # As the caller wrote them, for a parameter such as `class_weight` may name them.
        y = task.decode(part.y)
        fitted = clone(estimator).fit(known, y, **({keyword: part.weight} if weighs else {}))
        return BaselinePredictions(task.estimates_of(fitted, new))

    if piped:
        data, asked = replace(data, matrix=train.numbers), test.numbers
    return ModelAdapter(learn, data, asked, caveats, frozen)


def _raw(table: Any, columns: Sequence[str]) -> Any:
    """Those columns, unread: as pandas or NumPy if they came so, and otherwise as polars."""
    frame, positions = select_columns(table, columns)
    if hasattr(table, "iloc") or isinstance(table, np.ndarray):
        return _safe_indexing(table, positions, axis=1)
    import polars as pl

    return pl.DataFrame({name: frame.series(at) for at, name in enumerate(columns)})
