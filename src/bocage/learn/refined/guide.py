"""The rows that a search is guided by: real ones, and made-up ones that a teacher has labelled.

A small tree's deeper questions rest on a few noisy rows. An ensemble has learnt from all of them at once, so
its answers are steadier, and it can label as many rows as are wanted (Breiman and Shang's born-again trees).
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.schema import Kind
from bocage.engine.boosting.binning import Binning, bin_levels, bin_numbers, summarise, write_bins
from bocage.engine.columns.matrix import Matrix
from bocage.engine.refined.neighbours import near_rows
from bocage.learn.refined.teacher import Teacher, TeacherSize, outcome_matrix
from bocage.model.record import FEWEST_ROWS

#: A made-up row is a real one, with this share of its cells taken from the nearest of so many others.
_SWAPPED_SHARE, _NEIGHBOUR_TRIES = 0.3, 40
_LEVEL_BINS = 255


class GuideSize(NamedTuple):
    """How much work goes into a guide."""

    n_columns: int
    n_bins: int
    #: Rows are made up until there are this many in all.
    n_rows: int
    #: None takes the real rows as they are.
    teacher: TeacherSize | None


@dataclass(frozen=True, eq=False)
class Guide:
    """Rows, real ones first, over some of a table's columns."""

    #: The real rows. Their weights average 1.
    data: Dataset
    #: Where each column is in the whole table.
    positions: NDArray[np.intp]
    usefulness: NDArray[np.float64]
    direction: NDArray[np.int64]
    binnings: list[Binning]
    #: One row per column.
    bins: NDArray[np.uint8]
    matrix: Matrix
    #: As a task's estimates.
    labels: NDArray[np.float64]
    #: These add up to the number of real rows, since made-up rows bring no more evidence.
    weight: NDArray[np.float64]
    taught: bool

    @classmethod
    def of(
        cls, data: Dataset, direction: NDArray, usefulness: NDArray, noise: float, size: GuideSize, seed: int
    ) -> "Guide":
        """Only columns whose `usefulness` is above 0 are kept, and the teacher has a say in which.

        `noise` is the share of the outcomes' variance that a tree leaves.
        """
        positions = _most_useful(usefulness, size.teacher.n_columns if size.teacher else size.n_columns)
        data, teacher, kept = data.select(positions), None, np.arange(len(positions))
        usefulness = usefulness[positions]
        if size.teacher:
            teacher = Teacher(data, direction[positions], size.teacher, seed)
            usefulness = usefulness + teacher.importances
            kept = _most_useful(usefulness, size.n_columns)
        narrow = data.select(kept)
        binnings, bins = bin_columns(narrow, size.n_bins)
        labels = outcome_matrix(data)
        guide = cls(
            narrow,
            positions[kept],
            usefulness[kept],
            direction[positions[kept]],
            binnings,
            bins,
            narrow.matrix,
            labels,
            data.weights,
            False,
        )
        if teacher is None:
            return guide

        own, donors = guide._recombine(max(size.n_rows - data.n_rows, 0), seed)
        sources = [own] * len(positions)
        for column, rows in zip(kept, donors, strict=True):
            sources[column] = rows
        cells = [column[rows] for column, rows in zip(data.matrix.columns, sources, strict=True)]
        answers = teacher.answers(Matrix(cells), kept, donors)
        # The less noise there is, the more a real row keeps of its own outcome.
        answers[: data.n_rows] += (1 - noise) ** 2 * (labels - answers[: data.n_rows])
        weight = data.weights[own]
        return replace(
            guide,
            bins=np.take_along_axis(bins, donors, axis=1),
            matrix=Matrix([cells[column] for column in kept]),
            labels=answers,
            weight=weight * (data.n_rows / weight.sum()),
            taught=True,
        )

    def _recombine(self, n_made_up: int, seed: int) -> tuple[NDArray, NDArray]:
        """For the real rows, then the made-up ones: the row that each starts from, and that of each cell."""
        n_real, random = self.data.n_rows, np.random.default_rng(seed)
        made_up = np.resize(random.permutation(n_real), n_made_up)
        last_bins = np.array([max(binning.n_bins - 1, 1) for binning in self.binnings])
        ranks = np.minimum(self.bins.T * (255 / last_bins), 255).astype(np.uint8)
        neighbours = near_rows(ranks, made_up, _NEIGHBOUR_TRIES, seed)
        swapped = random.random((len(self.bins), n_made_up), np.float32) < _SWAPPED_SHARE
        own = np.concatenate([np.arange(n_real), made_up])
        donors = np.tile(own, (len(self.bins), 1))
        np.copyto(donors[:, n_real:], neighbours, where=swapped)
        return own, donors

    def untaught(self) -> "Guide":
        """The real rows alone, with their own outcomes."""
        data, bins = self.data, self.bins[:, : self.data.n_rows]
        labels = outcome_matrix(data)
        return replace(self, bins=bins, matrix=data.matrix, labels=labels, weight=data.weights, taught=False)

    def whole_matrix(self, n_columns: int) -> Matrix:
        """With each column at its place in the whole table, so that a tree can be applied."""
        columns = [np.broadcast_to(0.0, self.matrix.n_rows)] * n_columns
        for position, cells in zip(self.positions, self.matrix.columns, strict=True):
            columns[position] = cells
        return Matrix(columns)


def _most_useful(usefulness: NDArray, count: int) -> NDArray[np.intp]:
    return np.sort(np.argsort(-usefulness, kind="stable")[: min(count, np.count_nonzero(usefulness > 0))])


def bin_columns(data: Dataset, n_bins: int) -> tuple[list[Binning], NDArray[np.uint8]]:
    """As for boosting, but rare levels always share one bin."""
    binnings, bins = [], np.empty((data.matrix.n_columns, data.n_rows), np.uint8)
    for index, (column, cells) in enumerate(zip(data.schema.columns, data.matrix.columns, strict=True)):
        if column.kind == Kind.CATEGORY:
            counts = np.bincount(cells[cells >= 0].astype(np.intp))
            binnings.append(bin_levels(np.where(counts >= FEWEST_ROWS, counts, 0), _LEVEL_BINS))
        else:
            binnings.append(bin_numbers(summarise(data.matrix, index), n_bins, column.kind.in_seconds))
        write_bins(data.matrix, index, binnings[-1], bins[index])
    return binnings, bins
