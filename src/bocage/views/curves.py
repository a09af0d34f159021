"""Scores against the size of a tree, by depth or by leaves: what their tables and pictures share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.model.record import Source
from bocage.study.describe.pruning import PruningTable
from bocage.study.evaluate.depths import DepthCurve
from bocage.views.language.phrases import source_name
from bocage.views.language.wording import Wording
from bocage.views.table import Table


class ScoreSeries(NamedTuple):
    """The skill at each size on one kind of rows, with its standard error if it has one."""

    source: Source
    skill: NDArray
    error: NDArray | None = None
    weighs_classes: bool = False

    def name(self, words: Wording) -> str:
        """The model's cross-validated score is another figure, which allows for the choice among these."""
        if self.source == "cross-validated":
            if self.weighs_classes:
                return words.say("folds at a fixed size, with class weights")
            return words.say("folds at a fixed size")
        return source_name(self.source, words)


def score_series(result: DepthCurve | PruningTable) -> list[ScoreSeries]:
    """Those that were measured."""
    weighs_classes = isinstance(result, PruningTable) and result.weighs_classes
    series = [
        ScoreSeries("training", result.train_score),
        ScoreSeries("cross-validated", result.cv_score, result.cv_error, weighs_classes),
    ]
    if isinstance(result, DepthCurve):
        series.append(ScoreSeries("held-out", result.test_score))
    return [one for one in series if np.isfinite(one.skill).any()]


def score_limits(series: list[ScoreSeries]) -> tuple[float, float]:
    """Training soars and overfitting plunges: a close look keeps to where the choice is made."""
    peak = max((float(np.nanmax(one.skill)) for one in series if one.source != "training"), default=1.0)
    reach = peak if peak > 0.002 else 0.2
    return -reach, 2.5 * reach


def add_scores(table: Table, result: DepthCurve | PruningTable, sizes: Sequence[int]) -> None:
    """A column for each series, with a row for each of those positions."""
    show = table.words.fixed
    for series in score_series(result):
        skill, error = series.skill, series.error
        cells = (show(skill[at]) + ("" if error is None else f" ± {show(error[at])}") for at in sizes)
        table.add(series.name(table.words), cells)


def curve_columns(result: DepthCurve | PruningTable) -> dict[str, Any]:
    """For a data frame: every array, but accuracies only where there are some."""
    arrays = {name: array for name, array in vars(result).items() if isinstance(array, np.ndarray)}
    if np.isnan(result.train_accuracy).all():
        return {name: array for name, array in arrays.items() if "accuracy" not in name}
    return arrays


def greedy_lines(curve: DepthCurve, words: Wording) -> list[str]:
    line = words.say("These trees are plain CART. Your refined tree is not one of them.")
    return [line] if curve.is_refined else []


def fixed_size_lines(result: DepthCurve | PruningTable, words: Wording) -> list[str]:
    line = words.say(
        "The folds' figures compare each size with a single leaf. They are not the model's score: the best "
        "of them flatters."
    )
    return [line] if np.isfinite(result.cv_score).any() else []
