import numpy as np
import pytest

import bocage
from bocage.views.text.wrapping import wrap_clauses


def test_a_long_clause_starts_its_own_line():
    clauses = ["job is student", "and (month is not dec, jun, mar or sep)", "and age ≤ 26"]
    assert wrap_clauses(clauses, 30) == [
        "job is student",
        "and (month is not dec, jun,",
        "mar or sep) and age ≤ 26",
    ]


@pytest.mark.parametrize(("suffix", "named"), [("", "c, d, b or a"), ("-long", "c-long, d-long or 2 others")])
def test_a_finding_leaves_levels_out_only_to_save_room(suffix, named):
    random = np.random.default_rng(0)
    shop, age = random.integers(0, 9, (2, 2000))
    table = {
        "shop": [letter + suffix for letter in np.array(list("abcdefghi"))[shop]],
        "age": age,
        "y": np.where(shop < 4, 10 + 3 * (age > 4), 0) + random.normal(size=2000),
    }
    assert np.argsort(-np.bincount(shop)[:4]).tolist() == [2, 3, 1, 0]  # The largest are named first.
    described = bocage.describe(bocage.TreeRegressor(max_leaf_nodes=3).fit(table, "y"))
    assert f"age depends on shop: if shop is {named}, y is" in " ".join(str(described).split())
