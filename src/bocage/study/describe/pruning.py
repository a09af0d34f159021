"""What each size of a tree scores."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bocage.errors import BocageError
from bocage.model.model import Model
from bocage.study.base.result import Pictured
from bocage.study.base.style import style_for
from bocage.task.task import Task


@dataclass(frozen=True, eq=False, repr=False)
class PruningTable(Pictured):
    """One entry per size, from the root alone upward. Scores are skills; NaN where there is none."""

    view = "pruning"

    task: Task
    chosen: int
    alpha: NDArray[np.float64]
    n_leaves: NDArray[np.int64]
    train_score: NDArray[np.float64]
    cv_score: NDArray[np.float64]
    cv_error: NDArray[np.float64]
    train_accuracy: NDArray[np.float64]
    cv_accuracy: NDArray[np.float64]
    #: The folds count each row by its class's weight, as they did in choosing the size.
    weighs_classes: bool = False

    def __len__(self) -> int:
        return len(self.alpha)

    def arrays(self) -> dict[str, NDArray]:
        return {name: array for name, array in vars(self).items() if isinstance(array, np.ndarray)}

    def thinned(self, count: int, most_leaves: float = np.inf) -> "PruningTable":
        """About `count` sizes, evenly spread in the logarithm of their leaves, and the chosen one."""
        last = int(np.searchsorted(self.n_leaves, most_leaves, "right")) - 1
        kept = np.arange(last + 1)
        if last >= count:
            kept = np.searchsorted(self.n_leaves, np.geomspace(1, self.n_leaves[last], count).round())
        kept = np.union1d(kept, [self.chosen])
        arrays: dict = {name: array[kept] for name, array in self.arrays().items()}
        return replace(self, chosen=int(np.searchsorted(kept, self.chosen)), **arrays)


def pruning_table(model: Model) -> PruningTable:
    if (sizes := model.sizes) is None:
        raise BocageError("Only a single tree that Bocage has grown has a pruning table.")
    training, unknown = sizes.unweighted_training(model.class_weights), np.full(len(sizes), np.nan)
    skill, accuracy, error = sizes.validated or (unknown, unknown, unknown)
    arrays: tuple = (sizes.alphas, sizes.n_leaves, training.skill, skill, error, training.accuracy, accuracy)
    chosen = len(sizes) - 1 - sizes.chosen
    table = PruningTable(model.task, chosen, *(array[::-1] for array in arrays), style=style_for(model))
    return replace(table, weighs_classes=model.class_weights is not None)
