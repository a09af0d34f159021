import datetime as dt

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import FEATURES, mixed_table

import bocage
from bocage.study.regions.regions import MOST_POINTS
from bocage.study.regions.surfaces import find_surface


def drawn(result):
    figure = Figure(dpi=40)
    ax = figure.add_subplot()
    assert result.plot(ax) is ax
    FigureCanvasAgg(figure).draw()
    return ax


def at(result, x, y):
    return result.values[np.searchsorted(result.y.edges[1:-1], y), np.searchsorted(result.x.edges[1:-1], x)]


@pytest.fixture
def plane():
    X = np.random.default_rng(0).uniform(-3, 3, (500, 2))
    return X, np.sin(X[:, 0]) + X[:, 1] ** 2


def test_a_trees_map_gives_its_prediction_at_any_point(plane):
    model = bocage.TreeRegressor(max_leaf_nodes=40).fit(*plane)
    result, points = bocage.regions(model, 0, 1), np.random.default_rng(1).uniform(-3, 3, (2000, 2))
    assert np.array_equal(at(result, *points.T)[:, 0], model.predict(points))
    assert len(result.zones) == result.to_frame().height == 40


@pytest.mark.parametrize("model", [KNeighborsRegressor(), bocage.ForestRegressor(n_estimators=5)])
def test_any_other_model_is_asked_in_the_middle_of_each_cell(plane, model):
    result = bocage.regions(model.fit(*plane), "x0", "x1", X=plane[0], target=plane[1])
    x, y = result.x.cells[:200:7], result.y.cells[199::-7]
    assert at(result, x, y)[:, 0] == pytest.approx(model.predict(np.column_stack([x, y])))
    drawn(result)


def test_a_pipeline_is_given_its_own_levels():
    table = mixed_table().drop_nulls().select("age", "town", "bought").to_pandas()
    encoder = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(encoder, LogisticRegression(max_iter=500)).fit(table[["age", "town"]], table.bought)
    result = bocage.regions(model, "age", X=table, target="bought", fixed={"town": "Lyon"})
    asked = table[["age", "town"]][:1].assign(age=result.x.cells[9], town="Lyon")
    assert result.values[0, 9] == pytest.approx(model.predict_proba(asked)[0])
    assert result.points.n_rows == (table.town == "Lyon").sum()


def test_the_court_is_drawn_from_a_derived_distance_or_else_by_its_rows(shots):
    table = shots[0].select("distance", "x", "y", "points")
    model = bocage.TreeRegressor(max_depth=3, min_samples_leaf=1500).fit(table, "points")
    for derived in (None, {"distance": np.hypot}):
        court = bocage.regions(model, "x", "y", X=table, derived=derived)
        spots = at(court, [0, 0.8, -3, 7, -7, 0], [0, 0, 3, 0, 1, 8])[:, 0]
        assert spots == pytest.approx([1.484, 1.116, 0.885, 1.196, 1.196, 1.054], abs=5e-4)
    assert drawn(court).get_aspect() == 1
    by_rows = bocage.regions(model, "x", "y", X=table, derived={})
    assert by_rows.values is None and by_rows.free == ("distance",)
    assert len(by_rows.points.x) == MOST_POINTS and len(np.unique(by_rows.points.values)) == 5


def test_only_a_true_function_of_the_axes_is_taken_for_one():
    x, y, noise = np.random.default_rng(0).normal(size=(3, 500))
    for function in (np.subtract, np.multiply, lambda x, y: np.hypot(x - 1, 2 * y)):
        assert find_surface(x, y, function(x, y))(y, noise) == pytest.approx(function(y, noise), abs=1e-5)
    assert find_surface(x, y, x + y + noise / 3) is None


def test_other_columns_are_fixed_or_averaged_as_the_training_rows_went():
    table = bocage.example("titanic")
    model = bocage.TreeClassifier(max_depth=2).fit(table, "survived")
    men = bocage.regions(model, "age", fixed={"sex": "male", "pclass": 1})
    assert men.x.has_missing and men.values[0, :, 1] == pytest.approx([25 / 43, 136 / 800, 136 / 800])
    assert "sex = male" in repr(men)
    averaged = bocage.regions(model, "sex", X=table, others="average")
    assert sorted(averaged.values[0, :, 1]) == pytest.approx([161 / 843, 339 / 466])
    assert "Averaged over age and pclass" in repr(averaged)


def test_the_staircase_comes_with_weighted_bins_and_the_least_squares_line(plane):
    x, y, weight = plane[0][:, 1:], plane[1], np.arange(1.0, 501)
    model = bocage.TreeRegressor(max_depth=2).fit(x, y, weight)
    result = bocage.regions(model, 0, X=x, target=y, sample_weight=weight)
    line = np.polyfit(x[:, 0], y, 1, w=np.sqrt(weight))
    assert result.line == pytest.approx(np.polyval(line, result.x.limits))
    first = np.argsort(x[:, 0])[: result.bins.rows[0]]
    assert result.bins.actual[0, 0] == pytest.approx(np.average(y[first], weights=weight[first]))
    assert result.bins.rows.sum() == 500 and result.source == "training"


@pytest.mark.parametrize("axes", [("town",), ("day",), ("size", "town"), ("member", "day")])
@pytest.mark.parametrize("target", ["bought", "tier"])
def test_every_kind_of_column_is_an_axis_for_a_loaded_model(axes, target, tmp_path):
    table = mixed_table()
    bocage.TreeClassifier(max_depth=4).fit(table.select(FEATURES), table[target]).save(tmp_path / "m")
    result = bocage.regions(bocage.load(tmp_path / "m"), *axes, X=table, others="average", lang="fr")
    assert result.values.sum(axis=-1) == pytest.approx(1)
    ticks = [tick.get_text() for tick in drawn(result).get_xticklabels()]
    assert {"town": "Lyon", "day": "2023", "size": "manquant", "member": "vrai"}[axes[0]] in ticks


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": "age"}, "Both axes"),
        ({"y": "tonw"}, "town"),
        ({"y": [1, 2]}, "target="),
        ({"fixed": {"town": "Paris"}}, "no level 'Paris'"),
        ({"fixed": {"age": 3}}, "only one of"),
        ({"limits": {"age": (50, 20)}}, "low and a higher"),
        ({"fixed": {"day": dt.date(2022, 1, 1)}, "X": None}, "fixed="),
        ({"limits": {"age": (200, 300)}}, "No row"),
    ],
)
def test_a_mistake_is_named(options, message):
    table = mixed_table(200)
    model = bocage.ForestRegressor(n_estimators=3).fit(table.select(FEATURES), table["amount"])
    with pytest.raises(bocage.BocageError, match=message):
        bocage.regions(model, "age", **{"X": table, **options})


def test_a_numpy_integer_is_a_position():
    X = np.random.default_rng(0).normal(size=(50, 2))
    model = bocage.TreeRegressor(max_depth=1).fit(X, X[:, 1])
    assert bocage.regions(model, model.feature_importances_.argmax()).x.column.name == "x1"


def test_a_quantile_models_title_says_which_quantile(plane):
    model = bocage.BoostingRegressor(loss="quantile", quantile=0.9, max_iter=5).fit(*plane)
    result = bocage.regions(model, 0, 1, X=plane[0], target=plane[1])
    assert repr(result).startswith("0.9 quantile of y, by x0 and x1")
    assert drawn(result).get_title("left").startswith("0.9 quantile of y")
    assert result.average == pytest.approx([np.quantile(plane[1], 0.9, method="inverted_cdf")])
