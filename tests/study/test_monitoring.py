import datetime as dt
import json
import pickle
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import bocage
from bocage import BocageError, ModelFileError, TreeClassifier, TreeRegressor
from bocage.data import condensing
from bocage.engine.runtime.threads import ThreadBudget
from bocage.study.monitor.changes import Changes, NewRows
from bocage.study.monitor.counting import CountRequest, count_table, outcome_rows

FEATURES = ["a", "b", "town"]


def table(n_rows=4_000, seed=0):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, n_rows))
    town, years = random.choice(["Lyon", "Metz", "Nice"], n_rows), random.uniform(0.2, 2, n_rows)
    signal = 1.5 * (a > 0) + 1.0 * (b > 0.5) + 1.2 * (town == "Lyon")
    noisy = signal + random.logistic(size=n_rows)
    return pd.DataFrame(
        {
            "a": a,
            "b": np.where(random.random(n_rows) < 0.05, np.nan, b),
            "town": town,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 182, n_rows), "D"),
            "years": years,
            "event": noisy > 1.5,
            "grade": np.array(["low", "mid", "top"])[np.digitize(noisy, [0.5, 2.5])],
            "amount": 100 + noisy,
            "claims": random.poisson(years * np.exp(signal - 2)),
        }
    )


def fit(estimator, target, rows=None, **roles):
    rows = table() if rows is None else rows
    return estimator.fit(rows[[*FEATURES, target, *roles.values()]], target, **roles)


@cache
def tree():
    return fit(TreeClassifier(max_depth=3, min_samples_leaf=100), "event")


@cache
def ensemble(family):
    forest = bocage.ForestClassifier(50, min_samples_leaf=1, max_features=2)
    return fit(forest if family == "forest" else bocage.BoostingClassifier(), "event", table(1_500))


def kinds(result):
    return {(alert.kind, alert.column) for alert in result.alerts}


@pytest.mark.parametrize(
    ("estimator", "target", "roles"),
    [
        (TreeClassifier(max_leaf_nodes=6, class_weight="balanced"), "event", {}),
        (TreeClassifier(max_depth=3), "grade", {"sample_weight": "years"}),
        (TreeRegressor(max_depth=3), "amount", {"sample_weight": "years"}),
        (TreeRegressor(max_depth=3, min_samples_leaf=50), "claims", {"exposure": "years"}),
    ],
)
def test_a_saved_model_gives_the_figures_that_pandas_finds_in_both_tables(estimator, target, roles, tmp_path):
    old, new = table(1_500), table(3_000, 1).eval("a = a + 0.4")
    fit(estimator, target, old, **roles).save(tmp_path / "m.bocage")
    model = bocage.load(tmp_path / "m.bocage")
    result = bocage.monitor(model, new, label="top" if target == "grade" else None)

    def by_leaf(rows):
        weight = rows["years"] if roles else pd.Series(1.0, rows.index)
        y = rows[target] == "top" if target == "grade" else rows[target]
        sums = pd.DataFrame({"n": 1, "w": weight, "t": y if "exposure" in roles else y * weight})
        sums = sums.groupby(model.apply(rows)).sum()
        return sums["n"] / len(rows), sums["w"] / weight.sum(), sums["t"] / sums["w"]

    (p, w, y), (q, v, z) = by_leaf(old), by_leaf(new)
    found = result.to_frame().to_pandas().set_index("segment").sort_index()
    expected = {"training_share": p, "new_share": q, "training_value": y, "new_value": z}
    expected |= {"psi": (q - p) * np.log(q / p), "mix": (v - w) * (y - w @ y), "within": v * (z - y)}
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, atol=1e-10, err_msg=name)
    assert result.psi == pytest.approx(expected["psi"].sum())
    assert sum(column.psi for column in result.columns) == pytest.approx(result.psi)
    assert result.mix + result.within == pytest.approx(v @ z - w @ y, abs=1e-10)
    assert result.new.value - result.training.value == pytest.approx(v @ z - w @ y, abs=1e-10)


def test_the_split_stays_exact_when_rows_are_merged_a_segment_is_empty_and_outcomes_are_unknown(monkeypatch):
    monkeypatch.setattr(condensing, "MOST_CELLS", 5_000)
    model, new = fit(TreeRegressor(max_depth=3), "amount"), table(seed=1).query("a > 0")
    new = new.assign(amount=new["amount"].where(new["day"] < "2024-05-01"))
    result = bocage.monitor(model, new)
    assert (result.new.rows, result.new.n_outcomes) == (len(new), new["amount"].count())
    assert min(segment.new.rows for segment in result.segments) == 0
    move = new["amount"].mean() - table()["amount"].mean()
    assert result.mix + result.within == pytest.approx(move, abs=1e-10)
    assert not {"outcome", "missing"} & {alert.kind for alert in result.alerts}


def test_medians_are_compared_and_not_split():
    model, new = fit(TreeRegressor(max_depth=2, criterion="absolute_error"), "amount"), table(seed=1)
    result = bocage.monitor(model, new)
    medians = new.groupby(model.apply(new))["amount"].median().to_dict()
    assert {one.number: one.new.value for one in result.segments} == pytest.approx(medians)
    assert np.isnan(result.mix) and result.limits == ("no_split",) and not result.alerts


@pytest.mark.slow
def test_unchanged_tables_seldom_alert_although_the_search_flattered_every_leaf():
    """With a million rows, counts are drawn from the leaves' true figures, and only training has noise."""
    random, pool, n_alerted = np.random.default_rng(0), table(100_000, 1_000), np.zeros(2)
    for seed in range(40):
        model = fit(TreeClassifier(max_depth=5), "event", table(1_000, seed))
        n_alerted[0] += bool(bocage.monitor(model, table(1_000, 100 + seed)).alerts)
        request = CountRequest.of(model.model_, list(pool), None, None, {})
        counts = count_table(request, pool, ThreadBudget())
        sums = counts.cells.sums
        drawn = random.poisson(10 * sums[0]).clip(1)
        counts = counts._replace(cells=counts.cells._replace(sums=sums * drawn / sums[0]))
        data, _, segments = outcome_rows(model.model_, counts)
        rows = data.count_rows(segments, model.get_n_leaves())
        million = NewRows(rows, 1.0, [10 * one[0] for one in counts.columns], data, segments, 1.0)
        n_alerted[1] += bool(Changes(request.reference, million, 0.03).alerts(1))
    assert n_alerted.max() <= 2


def test_a_change_that_is_certain_but_small_gets_no_alert():
    old, new = table(100_000), table(100_000, 1).eval("amount = amount + 0.1").eval("a = a + 0.05")
    result = bocage.monitor(fit(TreeRegressor(max_depth=2), "amount", old), new)
    assert result.new.low > result.training.high
    assert not result.alerts


def test_a_segment_whose_outcome_changed_is_the_one_that_no_longer_holds():
    new = table(seed=1)
    leaves = tree().apply(new)
    leaf = pd.Series(leaves).mode()[0]
    new.loc[(leaves == leaf) & (new["day"].dt.month == 6), "event"] = True
    result = bocage.monitor(tree(), new, by="day")
    assert {alert.segment for alert in result.alerts if alert.kind == "outcome"} == {leaf}
    assert {alert.period for alert in result.alerts} == {None, "2024-06"}
    assert [one.number for one in result.segments if not one.holds] == [leaf]
    before, planted = bocage.monitor(tree(), table(seed=1)), (new["event"] > table(seed=1)["event"]).mean()
    assert (result.mix, result.within) == pytest.approx((before.mix, before.within + planted))
    by_month = new.groupby(new["day"].dt.strftime("%Y-%m"))["event"].mean().to_dict()
    assert {one.name: one.new.value for one in result.periods} == pytest.approx(by_month)


@pytest.mark.parametrize("family", ["tree", "forest", "boosting"])
def test_a_shift_is_traced_to_its_column_without_outcomes(family, tmp_path):
    (tree() if family == "tree" else ensemble(family)).save(tmp_path / "m.bocage")
    model, new = bocage.load(tmp_path / "m.bocage"), table(2_000, 1)
    assert not bocage.monitor(model, new).alerts
    new, third = new[FEATURES], new.index % 3 == 0
    for change, expected in [
        ({"a": new["a"] + 0.6}, ("column", "a")),
        ({"town": new["town"].mask(~third, "Lyon")}, ("column", "town")),
        ({"b": new["b"].mask(third)}, ("missing", "b")),
        ({"a": new["a"].mask(third & (new["a"] > 0), 99)}, ("out_of_range", "a")),
        ({"town": new["town"].replace("Lyon", "Brest")}, ("unlisted", "town")),
    ]:
        result = bocage.monitor(model, new.assign(**change))
        assert expected in kinds(result)
        assert {column for _, column in kinds(result)} <= {None, expected[1]}
    town = next(column for column in result.columns if column.name == "town")
    assert "Brest" in town.new_levels
    assert town.unlisted.new >= (new["town"] == "Lyon").mean()


@pytest.mark.parametrize("family", ["forest", "boosting"])
def test_bands_hold_the_rows_of_their_scores_and_tell_a_reversed_outcome(family):
    model, new = ensemble(family), table(2_000, 1).eval("event = ~event")
    result, scores = bocage.monitor(model, new), model.predict_proba(new)[:, 1]
    for one in result.segments:
        inside = (scores > (one.band.low or -1) + 1e-6) & (scores <= (one.band.high or 1) + 1e-6)
        assert (one.new.rows, one.new.value) == (inside.sum(), pytest.approx(new["event"][inside].mean()))
    assert result.segments[0].holds is result.segments[-1].holds is False
    assert result.training.value == pytest.approx(table(1_500)["event"].mean())
    assert result.mix + result.within == pytest.approx(result.new.value - result.training.value)


def test_a_forest_of_few_distinct_rows_keeps_its_own_scores():
    old, new = (table(600, seed).assign(a=lambda t: t["a"] > 0, b=0) for seed in (0, 1))
    result = bocage.monitor(fit(bocage.ForestClassifier(50), "event", old), new)
    assert len(result.segments) >= 4
    assert result.psi < 0.05 and not result.alerts


@pytest.mark.parametrize("n_rows", [7, 23])
def test_no_band_or_bin_has_under_five_rows(n_rows):
    bands = fit(bocage.ForestRegressor(5), "amount", table(n_rows)).model_.bands
    assert bands["rows"][0] == sum(bands["rows"][1:]) == n_rows
    assert min(min(bins["rows"]) for bins in (bands, *bands["columns"].values())) >= 5


def test_bands_whose_flattery_is_unknown_get_no_alert_and_say_so():
    model = fit(
        bocage.BoostingClassifier(early_stopping=False, max_iter=30, learning_rate=1), "event", table(300)
    )
    result = bocage.monitor(model, table(seed=1))
    assert "flattered" in result.limits and "no alert" in str(result)
    assert not result.alerts and {one.holds for one in result.segments} == {None}
    assert kinds(bocage.monitor(model, table(seed=1).assign(event=True))) == {("overall", None)}


def test_a_file_whose_bands_do_not_fit_is_refused(tmp_path):
    ensemble("boosting").save(tmp_path / "m.bocage")
    with (
        zipfile.ZipFile(tmp_path / "m.bocage") as whole,
        zipfile.ZipFile(tmp_path / "cut.bocage", "w") as cut,
    ):
        header = json.loads(whole.read("model.json"))
        header["record"]["bands"]["cuts"].pop()
        for name in whole.namelist():
            cut.writestr(name, json.dumps(header) if name == "model.json" else whole.read(name))
    with pytest.raises(ModelFileError, match="bands of score"):
        bocage.load(tmp_path / "cut.bocage")


def test_groups_are_allowed_for_whether_or_not_the_new_rows_have_them():
    def families(seed):
        return table(60, seed).assign(family=range(60)).loc[np.repeat(range(60), 30)].reset_index(drop=True)

    model = fit(TreeRegressor(max_depth=2), "amount", families(0), groups="family")
    careless = fit(TreeRegressor(max_depth=2), "amount", families(0))
    assert bocage.monitor(careless, families(1)).alerts
    for new in (families(1), families(1).drop(columns="family")):
        result = bocage.monitor(model, new)
        assert not result.alerts
        assert ("no_groups" in result.limits) == ("family" not in new)
        assert ("overall", None) in kinds(bocage.monitor(model, new.eval("amount = amount + 4")))


def test_converted_models_say_what_they_cannot_tell():
    old, new = table()[["a", "years", "event"]], table(seed=1).eval("a = a + 1")
    features, new = old[["a", "years"]], new[["a", "years", "event"]]
    single = bocage.convert(
        DecisionTreeClassifier(max_depth=2, class_weight="balanced").fit(features, old["event"])
    )
    result = bocage.monitor(single, new, "event")
    assert ("column", "a") in kinds(result)
    assert {"no_outcomes", "no_coverage"} <= set(result.limits) and np.isnan(result.mix)
    forest = bocage.convert(
        RandomForestClassifier(2, max_depth=2, random_state=0).fit(features, old["event"])
    )
    result = bocage.monitor(forest, new, "event")
    assert "only its columns are checked" in " ".join(str(result).split())
    assert np.isnan(result.psi) and result.new.value == pytest.approx(new["event"].mean())


@pytest.mark.parametrize(
    ("by", "names"),
    [
        (pd.date_range("2024-12-27", periods=40), ["2024-W52", "2025-W01", "2025-W02"]),
        (pd.date_range("2019-01-01", periods=60, freq="MS"), ["2019-Q1", "2019-Q2", "2019-Q3"]),
        (
            pd.date_range("2024-03-01 00:30", periods=3, tz="Asia/Tokyo"),
            ["2024-03-01", "2024-03-02", "2024-03-03"],
        ),
        ([dt.date(2024, 1, 2), None, dt.date(2024, 1, 1)], ["2024-01-01", "2024-01-02", "missing"]),
        (range(52, 0, -1), ["1", "2", "3"]),
        (range(1, 201), ["when ≤ 20", "21 ≤ when ≤ 40", "41 ≤ when ≤ 60"]),
        (pd.Categorical(["b", "a", "c"], ["c", "b", "z", "a"], ordered=True), ["c", "b", "a"]),
    ],
)
def test_periods(by, names):
    result = bocage.monitor(tree(), table(len(by), 1), by=pd.Series(by, name="when"))
    assert [period.name for period in result.periods[:3]] == names
    assert sum(period.new.rows for period in result.periods) == len(by)


@pytest.mark.parametrize(
    ("first", "named"), [(5, "2024-05 and 2024-06"), (2, "2024-02, 2024-03, 2024-04 and 2 others")]
)
def test_an_alert_of_the_whole_table_names_the_periods_that_have_it(first, named):
    new = table(3_000, 1)
    new.loc[(new["day"].dt.month >= first) & (new["town"] == "Metz"), "town"] = "Brest"
    assert f"Brest. Also for day {named}." in " ".join(str(bocage.monitor(tree(), new, by="day")).split())


def test_an_unknown_class_gets_an_alert_and_mistakes_are_named():
    model, new = fit(TreeClassifier(max_depth=2), "grade"), table(500, 1)
    assert ("unknown_class", None) in kinds(bocage.monitor(model, new.replace({"grade": {"top": "best"}})))
    for rows, options, message in [
        (new.assign(grade="best"), {}, "none of the model's classes"),
        (new.drop(columns="a"), {}, "'a'"),
        (new[:0], {}, "no rows"),
        (new, {"by": "month"}, "'month'"),
        (new, {"label": "best"}, "no class 'best'"),
    ]:
        with pytest.raises(BocageError, match=message):
            bocage.monitor(model, rows, **options)


def test_the_views_agree_keep_users_text_as_text_and_hide_the_outcomes_of_few_rows(tmp_path):
    new = table(600, 1).replace({"town": {"Lyon": "<script>$x$"}}).assign(site="big")
    new.loc[:2, ["site", "town"]] = "small", "Ann Smith"
    result = bocage.monitor(tree(), new, by="site")
    page = result.to_html(tmp_path / "page.html").read_text("utf-8")
    assert "&lt;script&gt;$x$" in page and "<script" not in page and "Ann Smith" not in page
    assert f"{result.psi:.3f}" in page and f"{result.psi:.3f}" in str(result)
    small = next(line for line in str(result).splitlines() if line.startswith("small"))
    assert "%" not in small
    texts = [str(alert) for alert in result.alerts]
    assert (
        texts
        == result.to_frame("alerts")["text"].to_list()
        == [one["text"] for one in result.to_dict()["alerts"]]
    )
    assert result.to_frame("periods")["rows"].to_list() == [597, 3]
    assert result.to_frame("columns")["column"].to_list() == FEATURES
    shares, _ = result.plot(Figure().add_subplot(), show="segments")
    drawn = [bar.get_width() for bar in shares.containers[1]]
    assert drawn == pytest.approx(result.to_frame()["new_share"].to_list())


def test_the_values_of_an_asked_column_get_a_line_each_but_no_alert_for_being_what_they_are():
    result = bocage.monitor(tree(), table(seed=1), by="town")
    assert min(period.psi for period in result.periods) > 0.2
    assert not result.alerts and result.limits == ("by_asked",)


def test_a_saved_model_tells_a_new_level_from_those_that_no_question_names(tmp_path):
    rows, new = table(), table(2_000, 1)
    rows.loc[:2, "town"] = "Ys"
    fit(TreeClassifier(max_depth=3, min_samples_leaf=100), "event", rows).save(tmp_path / "tree.bocage")
    model = bocage.load(tmp_path / "tree.bocage")
    assert model.model_.schema.columns[2].levels == ("Lyon", "Metz", "Nice")
    result = bocage.monitor(model, new.replace({"town": {"Metz": "Brest"}}))
    (alert,) = result.alerts
    assert (alert.kind, alert.training, alert.new) == ("unlisted", 3 / 4_000, (new["town"] == "Metz").mean())
    note = "Unlisted: a saved model leaves out rare levels"
    assert note in str(result) and note not in str(bocage.monitor(tree(), new))


def test_a_refined_leaf_has_the_training_interval_of_its_rule():
    model = fit(TreeClassifier(max_leaf_nodes=4), "event", table(300))
    segments = bocage.monitor(model, table(100, 1)).segments
    rules = bocage.rules(model).to_frame().sort("leaf")
    found = [(one.training.low, one.training.high) for one in sorted(segments, key=lambda one: one.number)]
    assert len(found) > 1 and found == rules.select("training_low", "training_high").rows()


@pytest.mark.parametrize("estimator", [bocage.ForestRegressor(5), bocage.BoostingRegressor(max_iter=5)])
def test_bands_are_those_of_the_training_rows_whenever_they_are_measured(estimator, tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = X.sum(axis=1)
    expected = estimator.fit(X, y).model_.bands
    assert expected["rows"][0] == 300
    for way in ("file", "pickle", "model"):
        cells, outcomes = X.copy(), y.copy()
        estimator.fit(cells, outcomes)
        cells[:], outcomes[:] = 0, 0
        if way == "file":
            estimator.save(tmp_path / "model.bocage")
            copy = bocage.load(tmp_path / "model.bocage").model_
        else:
            copy = pickle.loads(pickle.dumps(estimator if way == "pickle" else estimator.model_))
        copy = getattr(copy, "model_", copy)
        assert copy.pending_bands is None
        assert copy.record["bands"] == expected


def test_a_model_can_still_be_saved_after_ctrl_c_while_its_bands_are_measured(monkeypatch, tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 3))
    forest = bocage.ForestRegressor(5, n_jobs=2).fit(X, X.sum(axis=1))

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("bocage.learn.out_of_bag.pack_routes", interrupt)
        forest.save(tmp_path / "model.bocage")
    forest.save(tmp_path / "model.bocage")
    assert bocage.load(tmp_path / "model.bocage").model_.bands["rows"][0] == 300
