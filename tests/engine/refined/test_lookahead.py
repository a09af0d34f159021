"""The lookahead kernels against a search that sums rows for every possible question."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import xlogy

from bocage.engine.refined.lookahead import GREEDY, Breadth, split_node
from bocage.engine.refined.neighbours import near_rows
from bocage.engine.refined.state import OpenNode, SearchTable, new_scratch

N_BINS, MIN_ROWS = 5, 6


class Case:
    """Two ordered columns and one of levels. The last bin of each is that of missing values."""

    def __init__(self, seed, n_sums=1, by_entropy=False, direction=(0, 0, 0), n_rows=150):
        random = np.random.default_rng(seed)
        self.bins = random.integers(0, N_BINS, (n_rows, 3)).astype(np.uint8)
        self.weight, self.real = random.uniform(0.5, 2, n_rows), random.random(n_rows) < 0.7
        cells = random.random((N_BINS, N_BINS, n_sums)) ** 3
        self.labels = (
            cells[self.bins[:, 0], self.bins[:, 1]] + random.random((N_BINS, 1))[self.bins[:, 2]] / 4
        )
        self.by_entropy, self.direction, self.by_level = by_entropy, direction, [False, False, n_sums == 1]
        sums = np.zeros((n_rows, 4 if n_sums == 1 else 8), np.float32)
        sums[:, : 3 + n_sums] = np.column_stack(
            [np.ones(n_rows), self.real, self.weight, self.labels * self.weight[:, None]]
        )
        self.table = SearchTable(
            self.bins.ravel(),
            sums.ravel(),
            N_BINS * np.arange(4),
            np.array(self.by_level),
            np.array(direction),
            *(3, n_sums, sums.shape[1], by_entropy, float(MIN_ROWS), 0.0, 99, 0.0),
        )

    def split(self, price, breadth):
        scratch, root = new_scratch(self.table), OpenNode(0, len(self.bins), 0, -np.inf, np.inf)
        return split_node(self.table, scratch, root, price, breadth), scratch.rows

    def mean(self, rows):
        return np.average(self.labels[rows], axis=0, weights=self.weight[rows])

    def gain(self, left, right, by_entropy=False):
        def score(rows):
            mean = self.mean(rows)
            return self.weight[rows].sum() * (xlogy(mean, mean) if by_entropy else mean**2).sum()

        return score(left) + score(right) - score(np.concatenate([left, right]))

    def best_of(self, rows, column):
        """The gain and the two sides of a column's best question."""
        sets = [[*range(cut), *missing] for cut in range(1, N_BINS) for missing in ((), (N_BINS - 1,))]
        if self.by_level[column]:
            sets = [chosen for size in range(1, N_BINS) for chosen in combinations(range(N_BINS), size)]
        found = [(0.0, None, None)]
        for chosen in sets:
            goes_left = np.isin(self.bins[rows, column], chosen)
            left, right = rows[goes_left], rows[~goes_left]
            if min(self.real[left].sum(), self.real[right].sum()) >= MIN_ROWS:
                rise = (self.mean(right) - self.mean(left))[-1]
                found += [(self.gain(left, right), left, right)] * bool(self.direction[column] * rise >= 0)
        return max(found, key=lambda one: one[0])

    def greedy_worth(self, rows, price):
        gain, left, right = max((self.best_of(rows, column) for column in range(3)), key=lambda one: one[0])
        return (
            gain - price + self.greedy_worth(left, price) + self.greedy_worth(right, price)
            if gain > price
            else 0
        )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{}, {"n_sums": 3}, {"direction": (1, -1, 0)}], ids=str)
def test_a_greedy_question_is_the_best_of_all(seed, options):
    case = Case(seed, **options)
    cut, rows = case.split(0.0, GREEDY)
    left, right = (rows[child.start : child.stop] for child in cut.children)
    expected = max(case.best_of(np.arange(150), column)[0] for column in range(3))
    assert (cut.merit, case.gain(left, right)) == pytest.approx((expected, expected), rel=1e-4)
    assert np.array_equal(left, np.flatnonzero(cut.goes_left[case.bins[:, cut.column]]))


@pytest.mark.parametrize("n_sums", [1, 3])
def test_under_entropy_a_question_has_its_own_gain(n_sums):
    case = Case(0, n_sums, by_entropy=True)
    cut, rows = case.split(0.0, GREEDY)
    sides = (rows[child.start : child.stop] for child in cut.children)
    assert cut.merit == pytest.approx(case.gain(*sides, by_entropy=True), rel=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_lookahead_takes_the_question_whose_greedy_completion_is_worth_most(seed):
    case, price = Case(seed, n_sums=3, n_rows=120), 0.8
    candidates = sorted(
        (case.best_of(np.arange(120), column) for column in range(3)), key=lambda one: -one[0]
    )
    worths = [
        gain - price + sum(case.greedy_worth(side, price) for side in sides) for gain, *sides in candidates
    ]
    found = case.split(price, Breadth(3, 0))[0].worth
    assert np.isclose(found, worths, rtol=1e-3).any()
    assert found >= max(worths[0] - 1e-3, max(worths) - 0.2 * price)


def test_enough_tries_find_the_nearest_other_row():
    ranks = np.random.default_rng(0).integers(0, 256, (12, 7)).astype(np.uint8)
    distances = np.abs(ranks[:, None].astype(int) - ranks).sum(axis=2) + 10**6 * np.eye(12)
    assert np.array_equal(near_rows(ranks, np.arange(12), 120, 0), distances.argmin(axis=1))
