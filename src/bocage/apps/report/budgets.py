"""How much of a table each study in a report can afford."""

from typing import NamedTuple

from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.model.model import Family
from bocage.study.base.sampling import sampled_rows

_FEWEST_SAMPLED = 2_000
#: A table that is only this much larger than its sample is used whole.
_SLACK = 1.2
#: So many classes cost as much as the table again. Boosting grows a tree for each in every round.
_CLASSES_PER_TABLE = {"tree": 50, "scorecard": 8, "forest": 50, "boosting": 8}
#: Past these, boosting is too slow even on the smallest sample.
_MOST_BOOSTED_CLASSES, _MOST_BOOSTED_CELLS = 30, 2_000_000
#: Cells over all the resamples of a tree.
_RESAMPLED_CELLS, _FEWEST_RESAMPLES, _MOST_RESAMPLES = 20_000_000, 20, 100
#: Each of these teaches an ensemble first, which costs about as much on a table of any size.
_REFINED_RESAMPLES = 10


class Budget(NamedTuple):
    """The most rows, and the most cells, that a study takes."""

    rows: int
    cells: int

    def most_rows(self, data: Dataset, family: Family = "tree") -> int | None:
        """The size of the sample. None if the whole table is affordable."""
        count = max(round(min(self.rows, self.cells // _cells_per_row(data, family)), -3), _FEWEST_SAMPLED)
        return count if data.n_rows > _SLACK * count else None

    def sample(self, data: Dataset, family: Family = "tree") -> NDArray | None:
        return sampled_rows(data.n_rows, self.most_rows(data, family))


#: For resampling the report's tree; and for the folds of its depth curve, or of its ensemble.
FOR_A_TREE, FOR_FOLDS = Budget(150_000, 1_500_000), Budget(50_000, 600_000)
#: For the studies that grow hundreds of trees.
FOR_MANY_TREES = Budget(20_000, 160_000)
FOR_QUESTIONS = Budget(100_000, 1_500_000)


def _cells_per_row(data: Dataset, family: Family) -> int:
    return data.matrix.n_columns * (1 + data.target.n_outputs // _CLASSES_PER_TABLE[family])


def affords_boosting(data: Dataset) -> bool:
    n_rows = FOR_MANY_TREES.most_rows(data, "boosting") or data.n_rows
    n_cells = n_rows * _cells_per_row(data, "boosting")
    return data.target.n_outputs <= _MOST_BOOSTED_CLASSES and n_cells <= _MOST_BOOSTED_CELLS


def affordable_resamples(data: Dataset, is_refined: bool) -> int:
    if is_refined:
        return _REFINED_RESAMPLES
    count = _RESAMPLED_CELLS // (data.n_rows * _cells_per_row(data, "tree"))
    return min(max(count, _FEWEST_RESAMPLES), _MOST_RESAMPLES)
