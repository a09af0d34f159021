"""An ensemble that is quick to fit and hard to beat: boosting, a forest and a smooth additive model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.columns.matrix import Matrix
from bocage.learn.boosting.fit import fit_boosting
from bocage.learn.forest import fit_forest
from bocage.learn.refined.ridge import RidgeFit, fit_ridge
from bocage.task.selection import task_for

_BOOSTING_SHARE = 0.6
#: Boosting's learning rate times its rounds.
_TOTAL_STEP = 10.0
#: Past this many classes boosting, which grows a tree for each, costs more than it brings.
_MOST_BOOSTED_CLASSES = 6
#: A tree of the forest learns from about this many rows at most, and has at most about this many leaves.
_ROWS_PER_TREE, _MOST_LEAVES = 3_000, 600


class TeacherSize(NamedTuple):
    """How much work goes into a teacher."""

    n_columns: int
    n_trees: int
    n_rounds: int
    additive: bool
    #: Boosting's loss, where the task's usual one will not do.
    loss: str | None = None


def outcome_matrix(data: Dataset) -> NDArray[np.float64]:
    """What each estimate of each row turned out to be: a 0 or 1 per class, or the number."""
    task = task_for(data.target)
    return np.asarray(task.outcomes(data.y[:, None], np.arange(task.n_outputs)), np.float64)


class Teacher:
    """Fitted on creation."""

    def __init__(self, data: Dataset, direction: NDArray, size: TeacherSize, seed: int) -> None:
        self.data, self.additive = data, size.additive and not direction.any()
        shared: dict[str, Any] = {
            "monotonic_cst": direction if direction.any() else None,
            "random_state": seed,
        }
        forest = {
            "n_estimators": size.n_trees,
            "max_features": 0.4,
            "min_samples_leaf": max(data.n_rows // _MOST_LEAVES, 2),
            "max_samples": min(_ROWS_PER_TREE / data.n_rows, 1.0),
            "oob_score": self.additive,
        }
        self.forest = fit_forest(data, shared | forest)
        self.members = [(self.forest, 1.0)]
        if data.target.n_outputs <= _MOST_BOOSTED_CLASSES:
            boosting = {
                "max_iter": size.n_rounds,
                "learning_rate": _TOTAL_STEP / size.n_rounds,
                "max_leaf_nodes": 8,
                "min_samples_leaf": 10,
                "max_features": 0.5,
                "l2_regularization": 1.0,
                "early_stopping": False,
            }
            boosted = fit_boosting(data, shared | boosting | ({"loss": size.loss} if size.loss else {}))
            self.members = [(self.forest, 1 - _BOOSTING_SHARE), (boosted, _BOOSTING_SHARE)]

    @property
    def importances(self) -> NDArray[np.float64]:
        return np.sum([share * model.importances for model, share in self.members], axis=0)

    def answers(self, matrix: Matrix, columns: NDArray, donors: NDArray) -> NDArray[np.float64]:
        """For rows whose cells, in some `columns`, are those of the training rows `donors`."""
        answers = np.sum(
            [share * model.values(matrix, self.data.threads) for model, share in self.members], axis=0
        )
        if self.additive:
            outcomes = outcome_matrix(self.data)
            smooth = fit_ridge(self.data.select(columns), outcomes)
            answers += self._share_of(smooth, outcomes) * (smooth.answers(donors) - answers)
            if outcomes.shape[1] > 1:
                answers /= answers.sum(axis=1, keepdims=True)  # Clipping has moved the classes' total.
        return answers

    def _share_of(self, smooth: RidgeFit, outcomes: NDArray) -> float:
        """From the best blend with the forest on unseen rows; squared, since boosting beats the forest."""
        assert self.forest.out_of_bag is not None
        lead, missed = (np.nan_to_num(part - self.forest.out_of_bag) for part in (smooth.left_out, outcomes))
        spread, agreement = (self.data.weights @ (lead * part).sum(axis=1) for part in (lead, missed))
        return float(np.clip(agreement / spread, 0, 1) ** 2) if spread > 0 else 0.0
