import numpy as np
import pytest

from bocage.engine.columns.equal_keys import number_keys, total_keys


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
@pytest.mark.parametrize(("n_rows", "n_keys"), [(0, 1), (1, 1), (500, 3), (3000, 2500)])
def test_keys_are_numbered_and_totalled_as_a_dictionary_would(dtype, n_rows, n_keys):
    random = np.random.default_rng(n_rows)
    pool = random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, n_keys, dtype)
    keys, amounts = random.choice(pool, n_rows), random.normal(size=n_rows)
    rows_of = {}
    for row, key in enumerate(keys.tolist()):
        rows_of.setdefault(key, []).append(row)
    found = number_keys(keys)
    assert found.first_row.tolist() == [rows[0] for rows in rows_of.values()]
    assert np.array_equal(keys[found.first_row][found.numbers], keys)
    expected = [(len(rows), rows[-1], amounts[rows].min(), amounts[rows].max()) for rows in rows_of.values()]
    assert list(zip(*total_keys(found, amounts), strict=True)) == expected
