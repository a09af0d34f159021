"""What each column adds to each answer: exact, path-dependent TreeSHAP."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.schema import Column, Kind
from bocage.engine.columns.matrix import Matrix
from bocage.engine.runtime.threads import ThreadBudget
from bocage.engine.shap.quadrature import summed_shapley_values
from bocage.model.model import Model
from bocage.study.base.result import Pictured
from bocage.study.base.rows import bind_features
from bocage.study.base.style import Names, Units, style_for
from bocage.task.task import Link, Task


def contributions(
    model: Model, matrix: Matrix, threads: ThreadBudget
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Values by row, input and score, and a base per score. They add up to the scores before any link."""
    ensemble = model.ensemble
    if ensemble is None:
        values, base = summed_shapley_values(model.trees, [0], model.target.n_outputs, matrix, threads)
        return model.schema.by_input(values, axis=1), base
    values, base = summed_shapley_values(
        model.trees, ensemble.first_score, len(ensemble.base), matrix, threads
    )
    count = len(model.trees) if ensemble.combine == "mean" else 1
    values /= count / ensemble.step
    return model.schema.by_input(values, axis=1), ensemble.base + base / count * ensemble.step


@dataclass(frozen=True, eq=False, repr=False)
class ShapValues(Pictured):
    """Laid out as the shap package does. A model with one score has no axis for it."""

    view = "shap"

    task: Task
    #: The values add up to the answer before this link: log-odds for "logistic", a logarithm for "exp".
    link: Link
    columns: tuple[Column, ...]
    #: By row, column and class.
    values: NDArray[np.float64]
    #: By row and class: the answer when no column is known.
    base_values: NDArray[np.float64]
    #: The rows as numbers, by row and column. A level is its index in its column's `levels`.
    data: NDArray[np.float64]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.array(self.values, dtype, copy=copy)

    @property
    def feature_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def labels(self) -> tuple[Any, ...]:
        """The class behind each score, or None for a number."""
        classes = tuple(map(self.task.label, range(self.task.n_outputs)))
        return classes[1:] if self.link == "logistic" else classes

    @property
    def by_score(self) -> NDArray[np.float64]:
        """`values`, always with three axes."""
        return np.atleast_3d(self.values)

    def of_output(self, output: int) -> tuple[NDArray[np.float64], float]:
        """The values by row and column, and the base, for one class or for the number.

        Two classes may have one score, the log-odds of the second, which is minus that of the first.
        """
        score, sign = (0, 1 if output else -1) if self.link == "logistic" else (output, 1)
        return sign * self.by_score[:, :, score], sign * float(np.atleast_1d(self.base_values[0])[score])

    def ranking(self, output: int | None) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The columns from the greatest, and their mean absolute values: for an output, or over all."""
        sizes = np.abs(self.by_score).sum(axis=2) if output is None else np.abs(self.of_output(output)[0])
        sizes = sizes.mean(axis=0)
        return np.argsort(-sizes, kind="stable"), sizes

    def cell_ranks(self, position: int) -> NDArray[np.float64]:
        """Where each row stands in a column, from 0 to 1. NaN if it is missing, or a category."""
        cells = self.data[:, position]
        ordered = np.sort(cells[~np.isnan(cells)])
        if self.columns[position].kind == Kind.CATEGORY or not len(ordered):
            return np.full(len(cells), np.nan)
        ranks = np.searchsorted(ordered, cells) + np.searchsorted(ordered, cells, "right")
        known = ranks[~np.isnan(cells)]
        return np.where(np.isnan(cells), np.nan, (ranks - known.min()) / (np.ptp(known) or 1))

    def to_shap(self) -> Any:
        """A `shap.Explanation`, which that package's plots take."""
        import shap

        shown = self.data.astype(object)
        for position, column in enumerate(self.columns):
            if column.kind.has_levels:
                codes = np.nan_to_num(self.data[:, position], nan=-1).astype(np.intp)
                shown[:, position] = np.array([*column.levels, "nan"], object)[codes]
        return shap.Explanation(
            self.values,
            self.base_values,
            self.data,
            display_data=shown,
            feature_names=self.feature_names,
            output_names=list(map(str, self.labels)) if self.values.ndim == 3 else None,
        )


def shap_values(
    model: Any,
    X: Any,
    *,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> ShapValues:
    """Split each row's answer among its columns, exactly.

    Parameters
    ----------
    model
        A fitted tree, forest or boosting model.
    X
        The rows to explain.
    lang, names, units
        As in `describe`.

    Returns
    -------
    ShapValues
        `base_values + values.sum(axis=1)` is the prediction of a tree or forest, and the score of a
        boosting model before its link.
    """
    style = style_for(model, lang, names, units, use="shap_values")
    rows = bind_features(model, X)
    fitted, matrix = rows.model, rows.data.matrix
    values, base = contributions(fitted, matrix, rows.data.threads)
    bases = np.tile(base, (matrix.n_rows, 1))
    if len(base) == 1:
        values, bases = values[:, :, 0], bases[:, 0]
    link = fitted.ensemble.link if fitted.ensemble else "identity"
    data = np.array(rows.data.without_formulas().matrix.columns, np.float64).T
    return ShapValues(fitted.task, link, fitted.schema.inputs.columns, values, bases, data, style=style)
