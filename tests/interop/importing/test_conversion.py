import pickle

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import shap
import xgboost
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import bocage
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget

#: The last for Python 3.11.
OLD_XGBOOST = xgboost.__version__.startswith("3.2.")
ACCENT = "e" if OLD_XGBOOST else "é"
# scikit-learn's forests warn of this against themselves when they fit categories.
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def light(kind="Regressor", **settings):
    quiet = {"n_estimators": 6, "num_leaves": 9, "verbose": -1, "n_jobs": 1, "min_data_per_group": 5}
    return getattr(lightgbm, f"LGBM{kind}")(**quiet | settings)


def extreme(kind="Regressor", **settings):
    small = {"n_estimators": 6, "max_depth": 4, "n_jobs": 1, "enable_categorical": True}
    return getattr(xgboost, f"XGB{kind}")(**small | settings)


def table(categories=True, gaps=True, n_rows=700):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": random.normal(size=n_rows),
            "town": pd.Categorical(random.choice(list(f"z{ACCENT}baY"), n_rows), list(f"z{ACCENT}baYu")),
            "price": random.lognormal(8, 3, n_rows).round(2),
            "code": pd.Categorical(random.choice(np.arange(900, 0, -10), n_rows)),
            "change": random.integers(-2, 3, n_rows) / 10,
        }
    )
    y = X["size"] + 2 * X.town.isin([ACCENT, "Y"]) + (X.price > 3000) + (X.code.astype(int) % 70 < 30)
    y += 2 * (X.change == 0) + random.normal(size=n_rows) / 4
    for name, effect in {"size": 3, "town": -2}.items() if gaps else ():
        absent = random.random(n_rows) < 0.1
        X[name], y = X[name].mask(absent), y + effect * absent
    targets = {
        "number": y,
        "count": np.round(y - y.min()) + 1,
        "two": (y > 2.5).astype(int),
        "three": np.digitize(y, [1.5, 3.5]),
        "words": np.array(["low", "mid", "top"])[np.digitize(y, [1.5, 3.5])],
    }
    return X if categories else X.drop(columns=["town", "code"]), targets


def probes(converted, X, gaps=True):
    """Rows that reach each split, set on its threshold and on the floats and doubles around it."""
    model, parts = converted.model_, [X]
    matrix = model.encode(X, ThreadBudget())
    for member in model.trees:
        leaves = find_leaves(pack_routes(member), matrix, ThreadBudget())
        row_at = dict(zip(leaves.tolist(), range(len(X)), strict=True))
        for node in range(member.n_nodes - 1, 0, -1):
            if node in row_at:
                row_at[member.parent[node]] = row_at[node]
        nodes = [node for node in member.splits if np.isfinite(member.threshold[node]) and node in row_at]
        for position in np.unique(member.column[nodes]):
            asking = [node for node in nodes if member.column[node] == position]
            doubles = member.threshold[asking]
            floats = doubles.astype(np.float32)
            cells = [
                np.nextafter(at, way, dtype=at.dtype) for at in (doubles, floats) for way in (-1e30, 1e30)
            ]
            cells = np.concatenate([doubles, floats, *cells])
            if X.dtypes.iloc[position] == np.float64:
                parts.append(
                    X.iloc[[row_at[node] for node in asking] * 6].assign(**{X.columns[position]: cells})
                )
    parts += [X[:40].assign(**{name: X[name][:40].mask(np.ones(40, bool))}) for name in X if gaps]
    return pd.concat(parts, ignore_index=True)


def assert_same(source, converted, rows):
    # XGBoost adds up its leaves in float32.
    tolerance = 1e-5 if "xgboost" in type(source).__module__ else 1e-12
    method = "predict_proba" if hasattr(source, "predict_proba") else "predict"
    np.testing.assert_allclose(
        getattr(converted, method)(rows), getattr(source, method)(rows), rtol=tolerance, atol=tolerance
    )


NATIVE = {"categorical_features": "from_dtype", "max_depth": 6, "random_state": 0}
#: scikit-learn's own trees split categories from 1.10 on, which needs Python 3.12.
NATIVE_TREES = (
    [
        (tree.DecisionTreeRegressor(**NATIVE), "number"),
        (tree.DecisionTreeClassifier(**NATIVE, class_weight="balanced"), "two"),
        (tree.ExtraTreeClassifier(**NATIVE), "words"),
        (ensemble.RandomForestClassifier(3, **NATIVE), "two"),
        (ensemble.ExtraTreesRegressor(3, **NATIVE), "number"),
    ]
    if "categorical_features" in tree.DecisionTreeRegressor().get_params()
    else []
)
WITH_CATEGORIES = [
    *NATIVE_TREES,
    (ensemble.HistGradientBoostingRegressor(max_iter=4), "number"),
    (ensemble.HistGradientBoostingRegressor(loss="gamma", max_iter=3), "count"),
    (ensemble.HistGradientBoostingClassifier(max_iter=3), "two"),
    (ensemble.HistGradientBoostingClassifier(max_iter=2), "words"),
    (light(), "number"),
    (light(objective="poisson", boosting_type="dart"), "count"),
    (light(objective="quantile", alpha=0.8, use_missing=False), "number"),
    (light(min_child_samples=10_000), "number"),
    (light("Classifier", sigmoid=0.7), "two"),
    (light("Classifier", n_estimators=2, boosting_type="rf", subsample=0.6, subsample_freq=1), "words"),
    (extreme(monotone_constraints={"size": 1}), "number"),
    (extreme(objective="reg:tweedie", **{"booster": "dart"} if OLD_XGBOOST else {}, rate_drop=0.5), "count"),
    (extreme(objective="reg:quantileerror", quantile_alpha=0.3), "number"),
    (extreme("Classifier", max_cat_to_onehot=10), "two"),
    (extreme("Classifier", n_estimators=2), "three"),
    (extreme("Classifier", n_estimators=1, num_parallel_tree=2, subsample=0.5), "three"),
]
NUMBERS_ONLY = [
    (tree.DecisionTreeRegressor(random_state=0), "number"),
    (tree.DecisionTreeRegressor(min_samples_split=10_000), "number"),
    (tree.DecisionTreeRegressor(criterion="poisson", max_leaf_nodes=12, ccp_alpha=0.001), "count"),
    (ensemble.RandomForestClassifier(3, max_depth=5, class_weight="balanced_subsample"), "words"),
    (ensemble.GradientBoostingRegressor(loss="huber", n_estimators=4, max_features="sqrt"), "number"),
    (ensemble.GradientBoostingClassifier(loss="exponential", n_estimators=4, min_samples_leaf=0.05), "two"),
    (ensemble.GradientBoostingClassifier(n_estimators=2, init="zero"), "words"),
    (light(), "number"),
    (extreme(tree_method="exact", gamma=20).set_params(enable_categorical=False), "number"),
    (extreme("Classifier", multi_strategy="multi_output_tree"), "three"),
]
CASES = [
    pytest.param(source, target, categories, id=f"{type(source).__name__}-{target}-{categories}")
    for categories, cases in ((True, WITH_CATEGORIES), (False, NUMBERS_ONLY))
    for source, target in cases
]


@pytest.mark.parametrize(("source", "target", "categories"), CASES)
def test_a_converted_model_predicts_the_same_around_every_threshold(source, target, categories, tmp_path):
    X, targets = table(categories, gaps=categories)
    converted = bocage.convert(source.fit(X, targets[target]))
    rows = probes(converted, X, gaps=not type(source).__name__.startswith("GradientBoosting"))
    assert_same(source, converted, rows)
    converted.save(tmp_path / "model.bocage")
    loaded = bocage.load(tmp_path / "model.bocage")
    assert_same(source, loaded, rows)
    np.testing.assert_array_equal(getattr(loaded, "classes_", []), getattr(source, "classes_", []))
    assert type(source).__name__ in loaded.model_.record["converted_from"]
    assert loaded.model_.fingerprint is None
    assert loaded.model_.settings.keys() <= loaded.get_params().keys()


@pytest.mark.parametrize(("source", "target", "categories"), CASES)
def test_the_settings_of_a_converted_model_can_be_fitted_again(source, target, categories):
    X, targets = table(categories, gaps=categories, n_rows=150)
    converted = bocage.convert(clone(source).fit(X, targets[target]), X)
    assert len(clone(converted).fit(X, targets[target]).predict(X)) == len(X)


@pytest.mark.parametrize("source", [source for source, target in WITH_CATEGORIES[:-10] if target == "number"])
def test_unseen_levels_go_where_the_source_sends_them(source):
    X, targets = table()
    source = clone(source).fit(X, targets["number"])
    rows = X.assign(
        town=X.town.cat.rename_categories({ACCENT: "new", "z": "other"}),
        code=X.code.cat.rename_categories(lambda code: code + code % 20 // 10),
    )
    assert_same(source, bocage.convert(source), rows)


@pytest.mark.parametrize(
    "source", [*(clone(source) for source, _ in NATIVE_TREES[:1]), ensemble.HistGradientBoostingRegressor()]
)
def test_a_null_that_scikit_learn_took_for_a_level_is_a_missing_value(source):
    X, targets = table()
    X = pl.from_pandas(X[["size", "town"]])
    assert_same(source.fit(X, targets["number"]), bocage.convert(source), X)


def test_bare_codes_in_an_array_are_categories():
    X, targets = table()
    X, y = (
        X.assign(town=X.town.cat.codes.replace(-1, np.nan), code=X.code.astype(int)).to_numpy(),
        targets["number"],
    )
    for source in (
        light().fit(X, y, categorical_feature=[1, 3]),
        extreme(feature_types=list("qcqcq")).fit(X, y),
        ensemble.HistGradientBoostingRegressor(max_iter=3, categorical_features=[1, 3]).fit(X, y),
    ):
        assert_same(source, bocage.convert(source), np.vstack([X, X + np.array([0, 3, 0, 1, 0])]))


def test_a_fractional_code_is_refused_where_the_source_would_truncate_it():
    X = np.tile(np.arange(5.0), 40)[:, None]
    y = X[:, 0] % 2
    for source in (light().fit(X, y, categorical_feature=[0]), extreme(feature_types=["c"]).fit(X, y)):
        assert (source.predict(X + 0.7) == source.predict(X)).all()
        with pytest.raises(bocage.BocageError, match=r"holds 0\.7, but .* codes are whole"):
            pickle.loads(pickle.dumps(bocage.convert(source))).predict(X + 0.7)
        with pytest.raises(bocage.BocageError, match="codes are whole"):
            bocage.convert(source, X + 0.7)


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
def test_xgboost_on_sparse_indicators_converts_once_it_is_shown_the_matrix(method):
    X, targets = table(gaps=False)
    indicators = sparse.csr_matrix(pd.get_dummies(X[["town", "code"]]).to_numpy(float))
    source = extreme("Classifier", tree_method=method, enable_categorical=False)
    source.fit(indicators, targets["two"])
    with pytest.raises(bocage.BocageError, match=r"zeros of a sparse matrix.*convert\(model, X\)"):
        bocage.convert(source)
    assert_same(source, bocage.convert(source, indicators[:3]), indicators)


def test_sparse_numbers_convert_from_lightgbm_but_not_where_xgboost_takes_zero_out_of_its_interval():
    X, targets = table(categories=False, gaps=False)
    X, y = sparse.csr_matrix(X.to_numpy()), targets["number"]
    source = light().fit(X, y)
    assert_same(source, bocage.convert(source, X), X)
    source = extreme().fit(X, y)
    with pytest.raises(bocage.BocageError, match="Fit it on a dense table"):
        bocage.convert(source, X)
    # These trees do not show that the matrix was sparse.
    converted = pickle.loads(pickle.dumps(bocage.convert(source)))
    assert_same(source, converted, X.toarray())
    with pytest.raises(bocage.BocageError, match="converted for dense tables"):
        converted.predict(X)


@pytest.mark.parametrize("gaps", [False, True])
def test_xgboost_on_a_dense_array_needs_it_only_if_it_had_gaps(gaps):
    X, targets = table(categories=False, gaps=gaps)
    X = X.to_numpy()
    source = extreme().fit(X, targets["number"])
    assert_same(source, bocage.convert(source, X if gaps else None), X)


def test_lightgbm_ordered_categories_are_placed_if_only_one_column_can_hold_them():
    X, targets = table()
    X, y = X.assign(town=X.town.cat.as_ordered()), targets["number"]
    source = light().fit(X, y)
    assert_same(source, bocage.convert(source), X)
    X.insert(2, "is dear", X.price > 3000)
    source = light().fit(X, y)
    with pytest.raises(bocage.BocageError, match=r"convert\(model, X\)"):
        bocage.convert(source)
    assert_same(source, bocage.convert(source, X[:3]), X)


def test_boosters_and_early_stopping_keep_the_rounds_that_the_source_predicts_with():
    X, targets = table()
    y, noise = targets["two"], targets["two"].sample(frac=1, random_state=0)
    source = extreme("Classifier", early_stopping_rounds=2).fit(X, y, eval_set=[(X, noise)], verbose=False)
    assert_same(source, bocage.convert(source), X)
    booster = source.get_booster()
    assert bocage.convert(source).n_iter_ < bocage.convert(booster).n_iter_
    np.testing.assert_allclose(
        bocage.convert(booster).predict_proba(X)[:, 1], booster.inplace_predict(X), 1e-5
    )
    rows, stop = lightgbm.Dataset(X, y), lightgbm.early_stopping(2, verbose=False)
    booster = lightgbm.train(
        {"objective": "binary", "verbose": -1},
        rows,
        valid_sets=[rows.create_valid(X, noise)],
        callbacks=[stop],
    )
    reloaded = lightgbm.Booster(model_str=booster.model_to_string())
    np.testing.assert_allclose(bocage.convert(reloaded).predict_proba(X)[:, 1], booster.predict(X), 1e-12)


@pytest.mark.parametrize(
    ("source", "target", "categories"),
    [
        (ensemble.RandomForestClassifier(4, max_depth=8, random_state=0), "three", False),
        (ensemble.GradientBoostingRegressor(n_estimators=5), "number", False),
        (light("Classifier"), "three", True),
        (extreme("Classifier"), "two", True),
    ],
)
def test_shap_values_equal_those_of_the_shap_package(source, target, categories):
    X, targets = table(categories, gaps=categories)
    found = bocage.shap_values(bocage.convert(source.fit(X, targets[target])), X[:80])
    explainer = shap.TreeExplainer(source)
    tolerance = 1e-5 if isinstance(source, xgboost.XGBModel) else 1e-10
    np.testing.assert_allclose(found.values, explainer.shap_values(X[:80]), atol=tolerance)
    np.testing.assert_allclose(found.base_values[0], np.squeeze(explainer.expected_value), atol=tolerance)


def test_a_converted_tree_reads_scores_and_prunes_like_our_own():
    X = pd.DataFrame(
        {"rooms": [1, 2, 3, 4] * 4, "age": [9, 9, 10, 10, 10, 10, 9, 9] * 2, "lift": [True, False] * 8}
    )
    X["age"] *= 1.0
    y = 8 * (X.age > 9) + 3 * (X.rooms > 2) + X.lift
    source = tree.DecisionTreeRegressor(max_depth=2).fit(X, y)
    converted = bocage.convert(source, X, target="rent", short_thresholds=True)
    described = bocage.describe(converted)
    assert all(text in str(described) for text in ("Tree for rent", "age ≤ 9.5\n", "rooms ≥ 3"))
    assert described.scores[0].skill == pytest.approx(source.score(X, y))
    assert converted.prune(2).get_n_leaves() == 2
    np.testing.assert_allclose(converted.feature_importances_, source.feature_importances_)


def test_missing_values_are_mentioned_only_where_they_can_go():
    X, y = np.array([[1, 2, 3, 4, 4, 4, np.nan]]).T, [0, 0, 10, 12, 12, 12, 0]
    text = str(bocage.describe(bocage.convert(tree.DecisionTreeRegressor().fit(X, y), short_thresholds=True)))
    assert "x0 ≤ 2.5 or missing" in text and text.count("missing") == 1


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        (light(linear_tree=True), "number", "linear_tree"),
        (light(zero_as_missing=True), "number", "zero_as_missing"),
        (light(reg_sqrt=True), "count", "reg_sqrt"),
        (light("Classifier", objective="multiclassova"), "three", "multiclassova"),
        (light(objective="cross_entropy"), "two", "booster_"),
        (xgboost.XGBRegressor(n_estimators=2, missing=0), "number", "reads 0 as missing"),
        (extreme("Classifier", objective="binary:hinge"), "two", "binary:hinge"),
        (extreme(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9]), "number", "several targets"),
        (ensemble.GradientBoostingRegressor(n_estimators=2, init=LinearRegression()), "number", "its init"),
        (ensemble.AdaBoostRegressor(n_estimators=2), "number", "AdaBoostRegressor cannot"),
        (make_pipeline(tree.DecisionTreeRegressor()), "number", r"model\[-1\]"),
        (GridSearchCV(tree.DecisionTreeRegressor(), {}, cv=2), "number", "best_estimator_"),
    ],
)
def test_what_cannot_be_represented_is_refused_by_name(source, target, cause):
    X, targets = table(categories=False, gaps=False)
    with pytest.raises(bocage.BocageError, match=cause):
        bocage.convert(source.fit(X, targets[target]))


def test_an_unfitted_model_and_a_wrong_table_are_refused():
    X, targets = table(categories=False)
    for source in (tree.DecisionTreeRegressor(), light(), extreme()):
        with pytest.raises(bocage.BocageError, match="not fitted"):
            bocage.convert(source)
        source.fit(X, targets["number"])
        with pytest.raises(bocage.BocageError, match="training order"):
            bocage.convert(source, X.iloc[:, ::-1])
        with pytest.raises(bocage.BocageError, match="X has 2 columns"):
            bocage.convert(source, X.iloc[:, :2])


def test_labels_with_accents_come_from_the_table_where_xgboost_garbles_them():
    X = pd.DataFrame({"town": pd.Categorical(["Évry", "Nîmes", "Metz"] * 40)})
    source = extreme().fit(X, X.town.cat.codes)
    assert_same(source, bocage.convert(source, X), X)
    if OLD_XGBOOST:
        with pytest.raises(bocage.BocageError, match="Give the training table"):
            bocage.convert(source)
