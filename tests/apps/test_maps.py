"""The maps of the pages, and the same maps in Matplotlib."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from matplotlib.path import Path
from support import mixed_table

import bocage
from bocage.apps.web.map import MapScene
from bocage.apps.web.maps import best_planes, map_of
from bocage.apps.web.size_slider import FEWEST_ROWS, slider_of
from bocage.apps.web.tree import tree_layout
from bocage.study.base.result import Style
from bocage.study.base.rows import bind
from bocage.study.regions.mapped import MappedModel


def page_map(model, table, *axes):
    """The first map of a page, and its scene."""
    rows = bind(model, table, None)
    slider = slider_of(rows.model)
    mapped = MappedModel.on_rows(slider.shown, rows.data, None, fewest_rows=FEWEST_ROWS)
    ranked = [mapped.schema.columns[at] for at in np.argsort(-rows.model.importances, kind="stable")]
    tree_map = map_of(slider, mapped, best_planes(mapped, ranked, [mapped.column(one)[0] for one in axes])[0])
    return tree_map, MapScene(tree_map, tree_layout(slider, Style()).answers).build()


def texts(markup):
    return [text.text for text in ElementTree.fromstring(f"<g>{markup}</g>").iter("text")]


def plotted(result):
    return result.plot(Figure().add_subplot())


@pytest.fixture(scope="module")
def states():
    random = np.random.default_rng(0)
    state, minutes = random.integers(0, 51, 3000), random.uniform(0, 300, 3000)
    y = 10 * (state % 4 == 0) + 4 * (minutes > 200) + random.normal(size=3000)
    table = pl.DataFrame({"state": [f"state {at}" for at in state], "minutes": minutes, "y": y})
    return bocage.TreeRegressor(max_depth=2).fit(table, "y"), table


def test_every_level_has_a_band_in_which_the_map_gives_the_trees_answer(states):
    model, table = states
    tree_map, scene = page_map(model, table, "state", "minutes")
    numbers, zones = tree_map.zones[0]
    shown = [zones[number].value[0] for number in numbers.ravel()[tree_map.plane.cells_at(tree_map.places)]]
    assert shown == pytest.approx(model.predict(table))
    in_matplotlib = [
        tick.get_text() for tick in plotted(bocage.regions(model, "state", X=table)).get_xticklabels()
    ]
    for names in (texts(scene["axes"]), in_matplotlib):
        pooled = [int(name.split()[0]) for name in names if name.endswith(" others")]
        assert len(pooled) == 2 and sum(pooled) + sum(name.startswith("state ") for name in names) == 51
    assert "…" not in scene["axes"] and "share a band" in scene["sizes"][0]["note"]


def test_levels_that_a_map_cannot_pool_are_announced(states):
    table = states[1]
    forest = bocage.ForestRegressor(n_estimators=3, max_depth=2).fit(table, "y")
    assert "not shown: 35" in repr(bocage.regions(forest, "state", "minutes", X=table))


def test_a_zone_of_several_leaves_has_the_rate_of_all_its_rows_and_lights_every_leaf():
    random = np.random.default_rng(0)
    age, years = random.exponential(10, 4000) ** 1.5, random.uniform(0.1, 1, 4000)
    power = random.uniform(size=4000)
    rate = np.where(power > 0.98, 30, 1) * np.where(age > 30, 3, 1)
    table = pl.DataFrame({"age": age, "power": power, "years": years, "claims": random.poisson(rate * years)})
    model = bocage.TreeRegressor(criterion="poisson", max_depth=2).fit(table, "claims", exposure="years")
    tree_map, scene = page_map(model, table, "age")
    numbers, zones = tree_map.zones[0]
    assert len(tree_map.rows) < table.height
    oldest = age > tree_map.plane.x.edges[-2]
    expected = np.average(model.predict(table)[oldest], weights=years[oldest])
    assert zones[numbers[0, -1]].value[0] == pytest.approx(expected)
    assert bocage.regions(model, "age", X=table, others="average").values[0, -1, 0] == pytest.approx(expected)
    assert sorted(scene["sizes"][0]["zones"][numbers[0, -1]][3]) == sorted(set(model.apply(table)[oldest]))


def test_a_zone_that_is_one_nodes_region_has_that_nodes_estimate():
    table = bocage.example("titanic")
    model = bocage.TreeClassifier(max_leaf_nodes=4, cv=2).fit(table, "survived")
    zones = page_map(model, table, "sex")[0].zones[0][1]
    assert sorted(zone.value[1] for zone in zones) == sorted(model.model_.tree.value[1:3, 1])


def test_an_average_over_leaves_is_marked_and_a_leafs_figure_is_not():
    table = bocage.example("titanic")
    model = bocage.TreeClassifier(max_depth=2).fit(table, "survived")
    scene = page_map(model, table, "sex", "pclass")[1]
    ax = plotted(bocage.regions(model, "sex", "pclass", X=table, others="average"))
    for written in (texts(scene["sizes"][0]["over"]), [text.get_text() for text in ax.texts]):
        assert {"93.2%", "49.1%", "≈\u202f19.1%"} <= set(written)


def test_a_zone_too_small_for_its_label_is_pointed_at():
    x, y = np.mgrid[-20:21, -20:21].reshape(2, -1) / 2
    table = {"x": x, "y": y, "value": np.where((x == 0) & (y == 0), 7.0, 1.0)}
    model = bocage.TreeRegressor(ccp_alpha=0).fit(table, "value")
    (label,) = (
        one for one in plotted(bocage.regions(model, "x", "y")).texts if one.get_text().startswith("7")
    )
    assert np.abs(label.xy).max() < 0.25 < np.abs(label.get_position()).min()
    assert label.get_text() in texts(page_map(model, table, "x", "y")[1]["sizes"][0]["over"])


def test_a_rare_extreme_leaf_has_a_colour_of_its_own():
    y = np.repeat([0.078, 0.885, 1.484], [10, 2000, 1000])
    table = {"x": np.repeat([0.0, 5.5, 10.0], [10, 2000, 1000]), "y": y}
    slider = slider_of(bocage.TreeRegressor(max_depth=2).fit(table, "y").model_)
    rare, usual = (tree_layout(slider, Style()).answers.colour([value]) for value in (0.078, 0.885))
    assert sum(bytes.fromhex(usual[1:])) - sum(bytes.fromhex(rare[1:])) > 150


def test_the_pointers_of_thin_zones_keep_their_order():
    x, y = np.random.default_rng(0).random((2, 4000))
    table = pl.DataFrame({"x": x, "y": y, "t": np.digitize(x, [0.2, 0.22, 0.3, 0.32, 0.9, 0.92]) * 100.0})
    model = bocage.TreeRegressor(max_depth=6).fit(table, "t")
    labels = plotted(bocage.regions(model, "x", "y", X=table)).texts
    pointers = [(one.xy, one.get_position()) for one in labels if getattr(one, "arrow_patch", None)]
    assert len(pointers) >= 3
    assert not any(Path(one).intersects_path(Path(other), False) for one, other in combinations(pointers, 2))


def test_a_map_of_many_classes_has_labels_and_a_key():
    table = mixed_table().select("age", "size", "tier")
    model = bocage.TreeClassifier(ccp_alpha=0, max_leaf_nodes=40).fit(table, "tier")
    scene = page_map(model, table, "age", "size")[1]
    assert len(scene["sizes"][0]["zones"]) > 30
    assert set() < set(texts(scene["sizes"][0]["over"])) <= set(model.classes_) <= set(texts(scene["axes"]))


def test_the_first_map_is_over_columns_that_the_tree_asks_about():
    unused, minutes, calls = np.random.default_rng(0).uniform(0, 10, (3, 500))
    y = 3.0 * (minutes > 5.03) + (calls > 5)
    table = {
        "unused": unused,
        "minutes": minutes,
        "charge": (0.17 * minutes).round(2),
        "calls": calls,
        "y": y,
    }
    plane = page_map(bocage.TreeRegressor(max_depth=2).fit(table, "y"), table)[0].plane
    assert [axis.column.name for axis in plane.axes] == ["minutes", "calls"]
