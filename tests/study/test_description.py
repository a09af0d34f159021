import numpy as np
import pytest
from support import real_table

import bocage
from bocage import TreeClassifier, TreeRegressor


def described(outcome, depth=2):
    random = np.random.default_rng(0)
    a, b = random.integers(0, 9, (2, 3000))
    table = {"a": a, "b": b, "y": outcome(a, b) + random.normal(size=3000)}
    return bocage.describe(TreeRegressor(max_depth=depth, min_samples_leaf=100).fit(table, "y"))


def test_a_hump_is_a_reversal():
    (reversal,) = described(lambda a, b: 2.0 * ((a > 2) & (a < 6))).reversals
    assert [(effect.sides[0].high, effect.values[1] > effect.values[0]) for effect in reversal.effects] == [
        (2.5, True),
        (5.5, False),
    ]


def test_an_interaction_is_one_sided():
    (finding,) = described(lambda a, b: (a > 4) * (5.0 + 2 * (b > 3)) + (a > 1)).one_sided
    assert (finding.column, finding.sides[0].low, finding.sides[1].high) == ("b", 4.5, 4.5)


@pytest.mark.parametrize("outcome", [lambda a, b: 3.0 * (a > 4) + (b > 3), lambda a, b: 0.0 * a])
def test_sums_of_steps_and_noise_give_no_finding(outcome):
    found = described(outcome)
    assert (found.reversals, found.one_sided) == ((), ())
    assert "straight line" not in str(found)


def test_the_value_of_a_shot_reverses_with_distance(shots):
    table = shots[0].select("distance", "x", "y", "points")
    text = " ".join(
        str(bocage.describe(TreeRegressor(max_depth=3, min_samples_leaf=1500).fit(table, "points"))).split()
    )
    assert "The effect of distance reverses: points falls from 1.484 to 1.021 once distance > 0.46" in text
    # Low shots are worth more on both sides of 6.55 m, by 0.14 and 0.22 points, which is within chance.
    assert "depends on" not in text


def test_long_lists_of_levels_wrap_under_their_branch():
    model = TreeClassifier(search="greedy", max_leaf_nodes=20).fit(real_table("adult")[:10_000], "income")
    lines = str(bocage.describe(model)).splitlines()
    assert max(map(len, lines)) <= 100
    assert any("│  │     │ Tech-support or Protective-serv" in line for line in lines)


def test_a_folded_tree_accounts_for_every_leaf_and_row():
    model = TreeClassifier(max_depth=6).fit(bocage.example("titanic"), "survived")
    found = bocage.describe(model, max_leaves=5)
    ends = [node for node in found.nodes if node.is_end]
    assert (len(ends), sum(end.rows for end in ends)) == (5, 1309)
    assert sum(end.n_leaves for end in ends) == model.get_n_leaves()
    assert f"[{max(end.n_leaves for end in ends)} leaves]" in str(found)


def test_a_small_rate_is_not_printed_as_zero():
    table = {"old": [False, True], "claims": [1, 3], "years": [1e5, 1.0]}
    assert "<0.001" in str(bocage.describe(TreeRegressor(max_depth=1).fit(table, "claims", exposure="years")))


def test_names_and_units_are_displayed():
    model = TreeClassifier(max_depth=2).fit(bocage.example("titanic"), "survived")
    assert "âge ≤ 9,5 ans" in str(
        bocage.describe(model, lang="fr", names={"age": "âge"}, units={"age": "ans"})
    )
