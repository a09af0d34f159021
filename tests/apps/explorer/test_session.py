from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from support import FEATURES, mixed_table

import bocage
from bocage.apps.explorer.session import Session
from bocage.apps.explorer.state import DataChoice, Edit
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError


def grown(state, **changes):
    return replace(state, controls=replace(state.controls, **changes))


def errors(session, state):
    """In training, on other rows, and of the baseline."""
    return [float(tile.figure.rstrip("%")) for tile in session.view(state)["tiles"]]


def test_depth_learns_the_exceptions_and_pays_on_fresh_points(plane):
    start = plane.starts["exceptions"]
    shallow, deep = errors(plane, start), errors(plane, grown(start, max_depth=8))
    assert shallow[0] > deep[0] == 0
    assert deep[1] > shallow[1] + 3


def test_the_tied_rival_makes_the_same_mistakes(plane):
    start = plane.starts["tie"]
    view, other = plane.view(start), plane.view(replace(start, edits=(Edit("ask", column=1),)))
    assert "exact tie between distance and year" in view["panel"]["remark"]
    assert [one["panel"]["rivals"][0]["column"] for one in (view, other)] == [0, 1]
    assert view["wrong"] == other["wrong"] != []


def test_xor_defeats_greed_until_the_first_threshold_is_set(plane):
    start = plane.starts["xor"]
    edits = Edit("cut", threshold=5.0), Edit("regrow", "R")
    assert errors(plane, start)[0] > 25
    assert errors(plane, replace(start, edits=edits))[:2] == [0, 0]


def test_a_forest_smooths_the_diagonal_and_resamples_differ(plane):
    start = plane.starts["diagonal"]
    assert errors(plane, grown(start, forest=True))[1] < errors(plane, start)[1] - 1
    assert len({plane.live_tree(grown(start, resample=at)).model.tree.threshold[0] for at in range(6)}) > 2


def test_one_slanted_cut_follows_the_diagonal(plane):
    start = plane.starts["diagonal"]
    slanted = grown(start, pairs=True, max_depth=1)
    assert errors(plane, slanted)[1] < errors(plane, start)[1] / 2
    moved = plane.view(replace(slanted, edits=(Edit("cut", threshold=2),)))
    assert len(moved["wrong"]) > len(plane.view(slanted)["wrong"])


def test_each_cell_of_the_map_tells_the_vote_of_the_whole_forest(plane):
    state = grown(plane.starts["diagonal"], forest=True)
    vote, forest = plane.view(state)["map"]["vote"], plane.live_tree(state).forest
    x, y = (np.convolve(vote[axis], [0.5, 0.5], "valid") for axis in "xy")
    for at in range(0, len(vote["cells"]), 997):
        place = pl.DataFrame({"x": x[at % len(x)], "y": y[at // len(x)]})
        shares = forest.values(forest.encode(place, ThreadBudget()), ThreadBudget())[0]
        answer = f"{('blue', 'red')[shares.argmax()]} ({plane.words.percent(shares.max(), 0)})"
        assert vote["texts"][vote["cells"][at]] == f"Vote of 50 trees: {answer}"


def test_the_staircase_beats_the_line(plane):
    _, tree, line = errors(plane, plane.starts["staircase"])
    assert tree > line > 0.8


@pytest.mark.parametrize("seed", range(4))
def test_the_ringed_points_are_those_that_the_estimator_gets_wrong(plane, seed):
    random = np.random.default_rng(seed)
    places, colours = random.uniform(0, 10, (50, 2)).round(1), random.integers(2, size=50)
    sample = DataChoice("own", tuple(zip(*places.T.tolist(), colours.tolist(), strict=True)))
    state = grown(replace(plane.starts["own"], sample=sample), max_depth=3, min_leaf=2, criterion="entropy")
    model = bocage.TreeClassifier(criterion="entropy", max_depth=3, min_samples_leaf=2).fit(places, colours)
    assert plane.view(state)["wrong"] == np.flatnonzero(model.predict(places) != colours).tolist()


@pytest.mark.parametrize("points", [((1, 1, 0),), ((1, 1, 1), (2, 2, 1)), ((1, 1, 0), (1, 1, 1))])
@pytest.mark.parametrize("changes", [{}, {"forest": True}, {"prune": "cv"}, {"resample": 3}])
@pytest.mark.parametrize("preset", ["own", "staircase"])
def test_points_that_no_question_separates_make_one_leaf(plane, preset, points, changes):
    points = tuple((x, y if preset == "own" else 300, index) for x, y, index in points)
    view = plane.view(grown(replace(plane.starts[preset], sample=DataChoice(preset, points)), **changes))
    assert len(view["tree"]["nodes"]) == 1
    assert view["panel"]["actions"] == []


@pytest.mark.parametrize("target", ["bought", "tier", "amount"])
def test_any_column_can_be_an_axis_or_the_first_question(on_table, target):
    session = on_table(mixed_table().select(*FEATURES, target), target)
    start = session.starts[""]
    for at, column in enumerate(FEATURES):
        axes = (column, FEATURES[at - 1])[: 1 + at % 2]
        view = session.view(replace(start, axes=axes, edits=(Edit("ask", column=at),)))
        assert (view["axes"], view["panel"]["rivals"][0]["column"]) == (list(axes), at)
        if threshold := view["panel"]["question"]["threshold"]:
            for end in (threshold["least"], threshold["most"]):
                edits = Edit("ask", column=at), Edit("cut", threshold=end)
                assert session.live_tree(replace(start, edits=edits)).model.tree.threshold[0] == end
    for axes in (("day",), ("town", "size")):
        assert (
            "vote of 50 trees"
            in session.view(grown(replace(start, axes=axes), forest=True))["map"]["sizes"][0]["note"]
        )


def test_a_rival_splits_the_rows_as_it_was_offered(on_table, sales):
    session = on_table(sales, "bought")
    start = session.starts[""]
    for offered in session.live_tree(start).splits(1).candidates:
        edit = Edit("ask", "L", FEATURES.index(offered.column))
        tree = session.live_tree(replace(start, edits=(edit,))).model.tree
        assert tree.rows[tree.left[1] :][:2].tolist() == [side.rows for side in offered.sides]


def test_requests_that_overlap_get_the_answers_that_they_would_alone(on_table):
    session = on_table(mixed_table(20_000).select(*FEATURES, "bought"), "bought")
    states = [replace(session.starts[""], chosen=path) for path in ("", "L", "R", "LL", "LR", "RL", "RR")]
    alone = [session.view(state)["panel"] for state in states]
    with ThreadPoolExecutor(3) as pool:
        assert [view["panel"] for view in pool.map(session.view, states * 2)] == alone * 2


def test_an_edited_tree_is_scored_on_held_out_rows_or_not_at_all(on_table, sales):
    folded, held = on_table(sales, "bought"), on_table(sales[:450], "bought", sales[450:])
    start = folded.starts[""]
    edited = replace(start, edits=(Edit("collapse", "L"),))
    assert folded.view(start)["tiles"][1].name == "Cross-validated"
    tile = folded.view(edited)["tiles"][1]
    assert (tile.name, tile.figure) == ("Not cross-validated", "–")
    model = held.live_tree(edited).model
    wrong = (
        model.answers(model.encode(sales[450:], held.source.data.threads), held.source.data.threads)
        != sales["bought"][450:].to_numpy()
    )
    tile = held.view(edited)["tiles"][1]
    assert (tile.name, tile.figure) == ("Held-out rows", f"{wrong.mean():.1%}")


def test_the_downloaded_model_is_the_tree_on_show(on_table, sales, tmp_path):
    session = on_table(sales, "bought")
    state = replace(
        session.starts[""], sample=DataChoice(features=("town", "age")), edits=(Edit("collapse", "R"),)
    )
    (tmp_path / "m.bocage").write_bytes(session.download(state, "model"))
    loaded = bocage.load(tmp_path / "m.bocage")
    np.testing.assert_array_equal(loaded.predict_proba(sales["age", "town"]), session.live_tree(state).values)
    assert [edit["edit"] for edit in loaded.model_.record["edits"]] == ["collapse"]
    with pytest.raises(BocageError, match="resample"):
        session.download(grown(state, resample=1), "model")


def test_a_distance_from_the_axes_is_drawn_as_a_circle(on_table):
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 3000))
    session = on_table(
        pl.DataFrame({"r": np.hypot(x, y), "x": x, "y": y, "near": np.hypot(x, y) < 0.5}), "near"
    )
    scene = session.view(session.starts[""])["map"]
    corners = scene["paths"][scene["outlines"][1]].strip("MZ").split()
    plot, (across, down) = scene["plot"], np.array([one.split(",") for one in corners], float).T
    found_x = np.interp(across, [plot["left"], plot["left"] + plot["width"]], plot["x"])
    found_y = np.interp(down, [plot["top"], plot["top"] + plot["height"]], plot["y"][::-1])
    np.testing.assert_allclose(np.hypot(found_x, found_y), 0.5, atol=0.02)


def test_counts_with_an_exposure_start_from_poisson(on_table):
    table = mixed_table().select("size", "age", claims=(pl.col("age") % 3).cast(pl.Float64))
    assert on_table(table, "claims", exposure="age").starts[""].controls.criterion == "poisson"


def test_the_plane_speaks_french():
    session = Session(None, "fr")
    assert session.view(session.starts["tie"])["panel"]["answer"] == "Répond bleu"
