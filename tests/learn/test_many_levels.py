"""Columns with many levels must neither win by chance nor be overlooked."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss, r2_score, roc_auc_score
from support import real_table, shared, slow

from bocage import TreeClassifier, TreeRegressor


def halves(table, share=0.75):
    table = table.sample(fraction=1, shuffle=True, seed=0)
    return table[: int(share * len(table))], table[int(share * len(table)) :]


def held_out_skill(table, target):
    train, test = halves(table)
    kept = {"categorical_features": {"id"} & set(table.columns)}
    if table[target].dtype != pl.Boolean:
        return r2_score(test[target], TreeRegressor(**kept).fit(train, target).predict(test))
    rate = test[target].mean()
    return 1 - brier_score_loss(
        test[target], TreeClassifier(**kept).fit(train, target).predict_proba(test)[:, 1]
    ) / (rate * (1 - rate))


def held_out_auc(table, target):
    train, test = halves(table)
    return roc_auc_score(test[target], TreeClassifier().fit(train, target).predict_proba(test)[:, 1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("read", "target"),
    [
        (lambda: real_table("adult").with_columns(pl.col("income") == ">50K"), "income"),
        (lambda: real_table("diamonds"), "price"),
        (lambda: real_table("bank_marketing").with_columns(pl.col("y") == "yes"), "y"),
        (lambda: pl.read_csv(shared("shots_train.csv"), columns=["distance", "x", "y", "points"]), "points"),
    ],
    ids=["adult", "diamonds", "bank_marketing", "shots"],
)
def test_an_id_and_noise_columns_cost_almost_nothing(read, target):
    table, random = read(), np.random.default_rng(0)
    noise = {f"noise{count}": random.integers(0, count, len(table)).astype(str) for count in (20, 200, 2_000)}
    noisy = pl.DataFrame({"id": random.permutation(len(table)).astype(str), **noise}).hstack(table)
    assert held_out_skill(noisy, target) > held_out_skill(table, target) - 0.005


@pytest.mark.slow
def test_700_level_diagnoses_do_no_harm():
    table = (
        real_table("diabetes130")
        .drop("encounter_id", "patient_nbr")
        .with_columns(pl.col("readmitted") != "NO")
    )
    without = held_out_auc(table.drop("diag_1", "diag_2", "diag_3"), "readmitted")
    assert held_out_auc(table, "readmitted") >= without - 0.003 > 0.65


@pytest.mark.parametrize(
    "criterion", ["squared_error", "gini", *map(slow, ["absolute_error", "poisson", "entropy"])]
)
def test_a_500_level_column_that_carries_the_signal_is_found(criterion):
    random = np.random.default_rng(0)
    level = random.integers(0, 500, 12_000)
    kind = random.integers(0, 3, 500)[level]
    table = pl.DataFrame(
        {
            "noise": random.normal(size=len(level)),
            "other": random.permutation(level).astype(str),
            "level": level.astype(str),
        }
    )
    if criterion in ("gini", "entropy"):
        model, y = (
            TreeClassifier(criterion=criterion),
            np.where(random.random(len(level)) < 0.7, kind, random.integers(0, 3, len(level))),
        )
    else:
        model, y = TreeRegressor(criterion=criterion), random.poisson(1 + 4 * kind)
    model.fit(table[:9_000], y[:9_000])
    assert model.feature_importances_[2] > 0.97
    assert model.score(table[9_000:], y[9_000:]) > (0.77 if criterion in ("gini", "entropy") else 0.6)


def test_a_rare_class_keeps_its_tree_and_true_probabilities():
    table = real_table("bank_marketing").drop("duration").with_columns(pl.col("y") == "yes")
    train, test = halves(table)
    chances = TreeClassifier().fit(train, "y").predict_proba(test)[:, 1]
    assert roc_auc_score(test["y"], chances) >= 0.75
    assert chances.mean() == pytest.approx(test["y"].mean(), abs=0.01)


def test_claim_rates_add_up_on_held_out_rows_and_none_is_zero():
    train, test = halves(real_table("beMTPL97").drop("id", "claim", "amount", "average"))
    model = TreeRegressor().fit(train, "nclaims", exposure="expo")
    assert "expo" not in model.feature_names_in_
    assert model.get_n_leaves() > 3
    assert model.predict(test) @ test["expo"].to_numpy() == pytest.approx(test["nclaims"].sum(), rel=0.05)
    assert model.prune(ccp_alpha=0).model_.tree.value.min() > 0
