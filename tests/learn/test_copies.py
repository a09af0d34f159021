import numpy as np
import pandas as pd
import pytest

import bocage
from bocage import BocageError, TreeClassifier
from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.copies import find_copies
from bocage.learn.folds import make_folds

TITANIC = bocage.example("titanic").to_pandas()


def dataset(table, y="y", **roles):
    return learn_dataset(table, y, classify=True, threads=ThreadBudget(), **roles)


def noise(n_rows, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(n_rows, 3)), columns=list("abc")).assign(
        y=random.integers(0, 2, n_rows)
    )


def discrete_noise(n_rows, rate, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.integers(0, 6, (n_rows, 4)), columns=list("abcd"))
    return table.assign(y=random.random(n_rows) < rate)


def fitted(table, y="y", **roles):
    return TreeClassifier(ccp_alpha="cv").fit(table, y, **roles)


def skill(model):
    return model.model_.record["cross_validated"]["skill"]


@pytest.mark.parametrize("times", [2, 3])
def test_a_repeated_table_gets_the_tree_and_the_error_of_a_single_one(times):
    once, repeated = fitted(TITANIC, "survived"), fitted(pd.concat([TITANIC] * times), "survived")
    assert repeated.get_n_leaves() < 20
    assert skill(repeated) == pytest.approx(skill(once), abs=0.04)
    assert repeated.model_.record["cross_validated"]["error"] > 0.02


@pytest.mark.parametrize("n_rows", [500, 1000, 3000])
@pytest.mark.parametrize("seed", range(3))
def test_an_oversampled_class_of_noise_is_not_learnt(n_rows, seed):
    table = discrete_noise(n_rows, 0.1, seed)
    extra = table[table["y"]].sample(int(0.8 * n_rows), replace=True, random_state=seed)
    assert skill(fitted(pd.concat([table, extra]))) < 0.03


@pytest.mark.parametrize("roles", [["groups"], ["time"], ["groups", "time"]])
def test_copies_in_other_groups_or_at_other_times_are_never_on_both_sides(roles):
    table = pd.concat([noise(300)] * 3).sample(frac=1, random_state=0)
    given = {role: np.arange(900) // 3 for role in roles}
    plan = make_folds(dataset(table, **given), 5, 0)
    assert len(plan.folds) == 5
    for train, test in plan.folds + plan.inner:
        assert not set(table["a"].iloc[train]) & set(table["a"].iloc[test])
    assert skill(fitted(table, **given)) < 0.02


def test_rows_that_repeat_by_chance_are_no_copies():
    for columns in (["sex", "pclass"], ["sex", "pclass", "age"], list(TITANIC.columns.drop("survived"))):
        assert find_copies(dataset(TITANIC[columns], TITANIC["survived"]), None) is None
    for seed, (n_rows, rate) in enumerate([(300, 0.5), (1000, 0.1), (3000, 0.1), (3000, 0.5), (9000, 0.02)]):
        table = discrete_noise(n_rows, rate, seed)
        assert find_copies(dataset(table), None) is None
        assert find_copies(dataset(table.assign(y=table["a"] + table["b"] > 7)), None) is None
    assert fitted(pd.concat([TITANIC[["sex", "pclass", "survived"]]] * 2), "survived").get_n_leaves() >= 4


def test_the_values_of_a_lone_column_are_no_copies():
    months = np.random.default_rng(0).integers(90, size=400)
    table = pd.DataFrame({"months": months, "y": months > 40})
    assert find_copies(dataset(table), None) is None
    result = bocage.compare(fitted(table[:300]), table[:300], test=table[300:], baselines=[])
    assert result.models[0].basis.n_rows == 100


def test_test_rows_that_were_copied_from_training_are_left_out_and_counted():
    train, fresh = noise(400), noise(150, seed=1)
    model, test = TreeClassifier(ccp_alpha=0).fit(train, "y"), pd.concat([train[:120], fresh])
    result = bocage.compare([model, (model, ["a"])], train, test=test, by="b", baselines=["average"])
    first = result.models[0]
    assert (first.basis.n_rows, first.basis.n_copied) == (150, 120)
    assert first.scores["accuracy"].value == pytest.approx((model.predict(fresh) == fresh["y"]).mean())
    assert "120 test rows repeat training rows" in str(result)
    assert bocage.depth_curve(model, train, test=test).basis.n_copied == 120
    with pytest.raises(BocageError, match="are the training rows"):
        bocage.compare(model, train, test=train[:120])


@pytest.mark.parametrize("columns", [["sex", "pclass"], ["sex", "pclass", "age"], None])
def test_an_honest_split_keeps_the_rows_that_repeat_by_chance(columns):
    for seed in range(5):
        table = (TITANIC if columns is None else TITANIC[[*columns, "survived"]]).sample(
            frac=1, random_state=seed
        )
        model = TreeClassifier(max_depth=2).fit(table[:1000], "survived")
        assert (
            bocage.compare(model, table[:1000], test=table[1000:], baselines=[]).models[0].basis.n_rows == 309
        )
