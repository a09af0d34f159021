import pickle
from functools import cache

import numpy as np
import polars as pl
import pytest
import scipy.stats
from experiments import CONSTANT, Design, constant, mild, simulate, subgroup
from sklearn.base import clone

import bocage
from bocage import BocageError, EffectTree
from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.learn.effect.experiment import Experiment
from bocage.learn.effect.measuring import contrast

PLANTED = Design(mild, lambda x: 3 * subgroup(x), 1_200, 0.4, 4)


def table(design=PLANTED, seed=0, n_rows=None):
    trial = simulate(design, seed, n_rows)
    return pl.DataFrame(trial.columns | trial.roles).with_columns(y=trial.y, offer=trial.treated)


def fit(rows, roles=None, **settings):
    return EffectTree(**{"cv": 2, "n_jobs": 1} | settings).fit(rows, "y", treatment="offer", **roles or {})


@cache
def planted():
    return fit(table(), cost=1.0)


def test_a_planted_subgroup_is_found_with_its_effect():
    fresh = simulate(PLANTED, 1)
    assert planted().feature_importances_.nonzero()[0].tolist() == [0, 1]
    assert np.mean(np.abs(planted().predict(pl.DataFrame(fresh.columns)) - fresh.effect)) < 0.25
    assert "confirm it" in str(bocage.describe(planted()))


def test_a_constant_effect_gives_one_leaf_and_main_effects_narrow_its_interval():
    rows = table(CONSTANT["strong main effects"], n_rows=800)
    model = fit(rows)
    plain = scipy.stats.ttest_ind(
        *(rows.filter(offer=arm)["y"] for arm in (True, False))
    ).confidence_interval()
    assert model.get_n_leaves() == 1
    assert model.effect_.low < 1 < model.effect_.high
    assert model.effect_.high - model.effect_.low < 0.6 * (plain.high - plain.low)
    assert set(model.predict(rows)) == {model.effect_.value}
    assert "Nothing in these columns shows that the effect varies" in str(bocage.describe(model))


def test_a_small_table_gets_the_plain_difference_with_welchs_interval():
    rows = table(n_rows=24)
    model = fit(rows)
    arms = (rows.filter(offer=arm)["y"] for arm in (True, False))
    expected = scipy.stats.ttest_ind(*arms, equal_var=False).confidence_interval()
    assert (model.effect_.low, model.effect_.high) == pytest.approx(expected)
    assert "too few rows" in str(bocage.describe(model))


@pytest.mark.parametrize("effect, better", [(0, "higher"), (50, "higher"), (50, "lower")])
def test_advice_admits_doubt_where_the_interval_holds_the_cost(effect, better):
    rows = pl.DataFrame({"x": np.arange(20), "offer": np.arange(20) % 2 == 1})
    model = fit(rows.with_columns(y=pl.col("x") + effect * pl.col("offer")), better=better)
    assert ("rule out" in " ".join(str(bocage.describe(model)).split())) == (effect == 0)


def test_an_outcome_that_never_varies_gets_no_interval():
    model = fit(table(n_rows=24).with_columns(y=0.0))
    assert model.effect_.value == 0 and np.isnan(model.effect_.low)
    assert "nan" not in str(bocage.describe(model))


def test_every_count_and_outcome_of_a_segment_comes_from_its_held_back_rows():
    rows = table()
    rows = rows.with_columns(leaf=planted().apply(rows), held=planted().held_back(rows))
    assert rows["held"].mean() == pytest.approx(1 / 4, abs=0.01)
    for segment in bocage.rules(planted()).to_frame().iter_rows(named=True):
        own = rows.filter(leaf=segment["leaf"])
        assert own.height == segment["rows"]
        for arm, is_treated in (("control", False), ("treated", True)):
            outcomes = own.filter(held=True, offer=is_treated)["y"]
            assert segment[f"{arm}_rows"] == len(outcomes)
            assert segment[f"{arm}_outcome"] == pytest.approx(outcomes.mean())


def test_held_back_outcomes_choose_no_question_and_can_refute_the_segments():
    rows = table()
    noise = np.random.default_rng(0).normal(size=rows.height)
    other = fit(rows.with_columns(y=np.where(planted().held_back(rows), noise, rows["y"])), cost=1.0)
    assert np.array_equal(other.apply(rows), planted().apply(rows))
    assert "do not confirm" in str(bocage.describe(other))


def test_held_back_rows_do_not_mirror_the_others_where_columns_take_few_values():
    rows = table(PLANTED._replace(coarse=True, n_columns=3, effect=lambda x: 3.0 * (x[0] > 0)))
    cells = rows.with_columns(held=fit(rows).held_back(rows)).group_by("x0", "x1", "town", "offer")
    excess = cells.agg(excess=pl.col("held").sum() - pl.len() / 4)["excess"]
    assert excess.std() > 1.2  # Dealt in sorted order, every cell would be within a row of a quarter.


def test_the_tree_is_the_same_in_any_order_of_rows_on_any_threads_and_through_a_clone():
    rows = table().sample(fraction=1.0, shuffle=True, seed=1)
    again = (
        clone(pickle.loads(pickle.dumps(planted()))).set_params(n_jobs=2).fit(rows, "y", treatment="offer")
    )
    assert str(bocage.describe(again)) == str(bocage.describe(planted()))


def test_evaluate_gives_the_fits_own_figures_on_its_table_and_true_ones_on_another():
    assert (
        bocage.evaluate(planted(), table().reverse()).uplift.area == bocage.describe(planted()).scores[0].area
    )
    fresh, rows = simulate(PLANTED, 2), table(seed=2)
    result = bocage.evaluate(planted(), rows, cost=0.5)
    chosen = planted().predict(rows) > 0.5
    assert result.uplift.share == pytest.approx(chosen.mean())
    assert result.uplift.targeted.low < np.mean(chosen * (fresh.effect - 0.5)) < result.uplift.targeted.high
    assert result.curve.gain[-1] == pytest.approx(result.overall.effect.value)
    above = np.trapezoid(result.curve.gain - result.curve.at_random, result.curve.share)
    assert planted().score(rows) == pytest.approx(above)


def test_the_other_class_or_the_other_control_turns_the_effect_and_lower_is_better_turns_the_advice():
    rows = table(n_rows=28).with_columns(
        y=pl.when(pl.col("y") > 0.5).then(pl.lit("yes")).otherwise(pl.lit("no"))
    )
    rates = [(rows.filter(offer=arm)["y"] == "yes").mean() for arm in (True, False)]
    assert rates[0] > rates[1]
    assert fit(rows).effect_.value == pytest.approx(rates[0] - rates[1])
    for turned in (fit(rows, label="no"), fit(rows, control=True)):
        assert turned.effect_.value == pytest.approx(rates[1] - rates[0])
        assert bocage.evaluate(turned, rows).overall.effect == turned.effect_
    assert "in every row" in str(bocage.describe(fit(rows)))
    assert "in no row" in str(bocage.describe(fit(rows, better="lower")))


def test_unequal_shares_by_stratum_are_refused_until_the_strata_are_named():
    design = Design(lambda x: 5.0 * (x[-1] < 3), constant(0.5), 800, n_columns=3, by_town=True)
    rows = table(design).drop("strata")
    with pytest.raises(BocageError, match=r"predicted from 'town'.*strata"):
        fit(rows)
    model = fit(rows, {"strata": "town"})
    assert "town" in model.feature_names_in_
    overall = bocage.describe(model).experiment.overall
    assert model.effect_.low < 0.5 < model.effect_.high
    assert overall.treated_outcome - overall.control_outcome == pytest.approx(0.5, abs=0.25)


def test_groups_that_were_assigned_together_stay_together_and_widen_the_interval():
    rows = table(Design(mild, lambda x: 4.0 * (x[1] > 0), 1_200, n_columns=3, group_size=20)).drop("x0")
    model = fit(rows, {"groups": "groups"})
    held = rows.with_columns(held=model.held_back(rows)).group_by("groups").agg(pl.col("held").mean())
    assert set(held["held"]) == {0, 1}
    alone = fit(rows.drop("groups")).effect_
    assert model.effect_.high - model.effect_.low > 1.4 * (alone.high - alone.low)
    with pytest.raises(BocageError, match="Keep their column 'groups'"):
        bocage.evaluate(model, rows.drop("groups"))


def test_weights_weigh_the_arms_whatever_their_scale():
    rows = table(PLANTED._replace(weighted=True), n_rows=24)
    arms = [rows.filter(offer=arm) for arm in (True, False)]
    treated, control = (np.average(arm["y"], weights=arm["sample_weight"]) for arm in arms)
    small, large = (
        fit(rows.drop("sample_weight"), {"sample_weight": rows["sample_weight"] * k}) for k in (1, 1e6)
    )
    assert small.effect_.value == pytest.approx(treated - control)
    assert small.effect_.low == pytest.approx(large.effect_.low)


def test_rows_that_were_treated_on_the_trees_advice_cannot_judge_it():
    rows = table(seed=3)
    with pytest.raises(BocageError, match="no simple experiment"):
        bocage.evaluate(planted(), rows.with_columns(offer=planted().predict(rows) > 1))


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({"copy": pl.col("offer").cast(int)}, {}, "predicted from 'copy'"),
        ({"opened": pl.col("offer") & (pl.col("x2") > 0)}, {}, "predicted from 'opened'"),
        ({"offer": pl.col("town")}, {}, "must have two arms"),
        ({"offer": pl.col("offer").cast(int) + 1}, {}, "Say which is the control"),
        ({"offer": pl.when(pl.col("x0") > -1).then("offer")}, {}, "'offer' is missing in"),
        ({"offer": pl.int_range(pl.len()) < 3}, {}, "5 rows in each arm"),
        ({"y": pl.col("town")}, {}, "on a number or on two classes"),
        ({}, {"cost": "a lot"}, "cost must be a number"),
        ({}, {"better": "up"}, "'higher' or 'lower'"),
        ({}, {"label": "yes"}, "is a number"),
    ],
)
def test_what_is_no_experiment_is_refused_with_its_cause(change, settings, message):
    with pytest.raises(BocageError, match=message):
        fit(table(n_rows=400).with_columns(**change), **settings)


def test_a_stratum_with_one_arm_is_refused():
    rows = table(n_rows=200).with_columns(offer=pl.col("offer") | (pl.col("town") == "Lyon"))
    with pytest.raises(BocageError, match="Only one arm is present in 1 of the 6 strata"):
        fit(rows, {"strata": "town"})


def test_a_file_whose_arms_do_not_fit_its_tree_is_refused(tmp_path):
    record = planted().model_.record["experiment"]
    broken = planted().model_.with_facts(experiment=record | {"nodes": record["nodes"][:1]})
    EffectTree.from_model(broken).save(tmp_path / "broken.bocage")
    with pytest.raises(bocage.ModelFileError, match="arms are wrong"):
        bocage.load(tmp_path / "broken.bocage")


def test_intervals_cover_where_an_arm_has_a_few_rows_of_a_skewed_outcome():
    random = np.random.default_rng(0)
    treated = np.arange(60_000) % 10 == 0
    y = random.exponential(size=len(treated)) + 0.5 * treated
    table = pl.DataFrame({"x": np.zeros(len(y))})
    data = learn_dataset(table, y, classify=False, threads=ThreadBudget(), treatment=treated)
    experiment = Experiment.of(data, 0)
    bounds = [
        contrast(experiment, np.flatnonzero(experiment.places // 100 == at))["effect"] for at in range(600)
    ]
    assert 0.935 <= np.mean([low <= 0.5 <= high for _, low, high in bounds]) <= 0.98
