import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from support import FEATURES, mixed_table

import bocage

TABLE = mixed_table(400)


def fitted(target):
    kind = bocage.ForestRegressor if target == "amount" else bocage.ForestClassifier
    return kind(4, max_depth=5).fit(TABLE[FEATURES], TABLE[target])


@pytest.mark.filterwarnings("ignore:Column '(size|town)' is missing in 400 of 400")  # One point is a blank.
@pytest.mark.parametrize("features", ["age", "size", "town", "member", ("town", "size")])
def test_each_point_is_the_weighted_mean_prediction_with_the_column_overwritten(features):
    model, weight = fitted("amount"), np.arange(len(TABLE)) % 4
    found = bocage.partial_dependence(model, TABLE, features, grid_resolution=5, sample_weight=weight)
    for point in found.to_frame().iter_rows(named=True):
        mean, low, _ = point.pop("mean"), point.pop("low"), point.pop("high")
        answers = model.predict(TABLE.with_columns(**{name: pl.lit(cell) for name, cell in point.items()}))
        assert mean == pytest.approx(np.average(answers, weights=weight))
        assert low == np.quantile(np.repeat(answers, weight), 0.1, method="inverted_cdf")


def test_the_values_tried_include_gaps_and_are_not_swallowed_by_a_common_one():
    table = TABLE.with_columns(size=pl.when(pl.col("age") < 72).then(0.0).otherwise("size"))
    cells = bocage.partial_dependence(fitted("amount"), table, "size", grid_resolution=10).sweeps[0].cells
    assert len(cells) == 11 and 0 in cells and np.isnan(cells[-1])


def test_a_loaded_model_is_swept_over_the_levels_of_the_table(tmp_path):
    bocage.TreeRegressor(max_depth=1).fit(TABLE[FEATURES], TABLE["amount"]).save(tmp_path / "model")
    found = bocage.partial_dependence(bocage.load(tmp_path / "model"), TABLE, "town", max_rows=50)
    assert found.to_frame()["town"].to_list() == ["Lyon", "Metz", "Nice", "Évry", None]
    assert found.n_rows == 50


@pytest.mark.parametrize("target", ["amount", "bought", "tier"])
@pytest.mark.parametrize("features", ["size", "town", "day", ("day", "town")])
def test_it_prints_and_draws_in_french_under_the_names_given(target, features):
    names = dict.fromkeys(FEATURES, r"$\x$")
    found = bocage.partial_dependence(
        fitted(target), TABLE, features, grid_resolution=4, lang="fr", names=names
    )
    assert str(found).startswith(r"Dépendance partielle selon $\x$")
    ax = found.plot(Figure().add_subplot(), band=True)
    ax.figure.draw_without_rendering()
    assert r"\$\x\$" in ax.get_title("left")


@pytest.mark.parametrize(
    ("features", "cause"),
    [("agee", "Did you mean"), (9, "from 0 to 4"), (["age", 0], "two different"), ([], "one")],
)
def test_wrong_columns_are_refused(features, cause):
    with pytest.raises(bocage.BocageError, match=cause):
        bocage.partial_dependence(fitted("amount"), TABLE, features)
