import numpy as np
import pytest

from bocage.engine.columns.matrix import Matrix, hash_rows
from bocage.engine.columns.ranks import rank_columns
from bocage.engine.runtime.threads import ThreadBudget

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "few": RANDOM.integers(-3, 9, 3_000),
    "two bytes": RANDOM.integers(0, 900, 3_000).astype(np.int32),
    "too many to hash": RANDOM.integers(0, 12_000, 30_000) // 2 * 2.5,
    "four bytes": RANDOM.normal(size=70_000),
    "close together beside a far one": np.append(1 + RANDOM.permutation(3_000) * 2.0**-52, [-1e300, 1e300]),
    "special": RANDOM.permutation(
        np.append(RANDOM.normal(size=3_000), [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan])
    ),
    "single precision": RANDOM.normal(size=2_000).astype(np.float32),
    "strided backwards": RANDOM.normal(size=4_000)[::-2],
    "all missing": np.full(5, np.nan),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_codes_are_ranks_among_distinct_values_with_missing_last(name):
    ranked = rank_columns(Matrix([COLUMNS[name]]), ThreadBudget()).columns[0]
    distinct, codes = np.unique(COLUMNS[name], return_inverse=True)
    assert np.array_equal(ranked.codes, codes)
    assert (ranked.n_codes, ranked.has_missing) == (len(distinct), np.isnan(distinct[-1]))


def test_rows_hash_alike_exactly_when_their_values_are_equal_whatever_the_dtype():
    table = RANDOM.integers(0, 3, (2_000, 4))
    hashes = hash_rows(Matrix(table.T), ThreadBudget())
    assert np.array_equal(
        hashes, hash_rows(Matrix([column.astype(np.float32) for column in table.T]), ThreadBudget(2))
    )
    assert len(set(hashes)) == len(np.unique(table, axis=0)) == 81
