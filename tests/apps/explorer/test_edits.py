"""The page's edits, checked against the rows themselves."""

import datetime as dt
from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest
from support import FEATURES, mixed_table

import bocage
from bocage.apps.explorer.state import Edit, Refusal
from bocage.apps.explorer.typed_values import read_threshold, write_threshold
from bocage.data.schema import Column, Kind
from bocage.study.base.result import Style
from bocage.views.language.wording import Wording

AGE, SIZE, TOWN, MEMBER, DAY = range(5)


@pytest.fixture(scope="module")
def table(on_table, sales):
    return on_table(sales[:450], "bought", sales[450:])


def after(session, *edits, **changes):
    return replace(session.starts[""], edits=edits, **changes)


def rows_left(session, *edits):
    return session.live_tree(after(session, *edits)).model.tree.rows[1]


def test_every_column_is_offered_even_where_growth_would_not_ask(on_table, sales):
    session = on_table(sales.with_columns(same=1), "bought")
    start = session.starts[""]
    start = replace(start, controls=replace(start.controls, min_leaf=290))
    rivals = {one["column"]: one for one in session.view(start)["panel"]["rivals"]}
    assert sorted(rivals) == list(range(6))
    assert (rivals[MEMBER]["gain"], rivals[MEMBER]["enabled"], rivals[5]["enabled"]) == ("–", True, False)
    tree = session.live_tree(replace(start, edits=(Edit("ask", column=MEMBER),))).model.tree
    assert tree.rows[2] == sales["member"].sum()
    with pytest.raises(Refusal, match="one value"):
        session.view(replace(start, edits=(Edit("ask", column=5),)))


def test_missing_values_keep_their_side_while_the_threshold_moves(table, sales):
    size, ask = sales["size"][:450], Edit("ask", column=SIZE)
    for side, n_missing in (("left", size.null_count()), ("right", 0)):
        for threshold in (-1.5, 1.5):
            edits = ask, Edit("missing", side=side), Edit("cut", threshold=threshold)
            assert rows_left(table, *edits) == (size <= threshold).sum() + n_missing
    alone = ask, Edit("missing", side="alone")
    assert rows_left(table, *alone) == size.count()
    assert table.view(after(table, *alone))["panel"]["question"]["missing"]["side"] == "alone"
    assert rows_left(table, *alone, Edit("cut", threshold="0")) == (size <= 0).sum()


def test_levels_move_between_sides(table, sales):
    ask = Edit("ask", column=TOWN), Edit("missing", side="right")
    listed = table.view(after(table, *ask))["panel"]["question"]["levels"]["listed"]
    index, train = {one["name"]: one["level"] for one in listed}, sales[:450]
    for one in listed:
        own = train.filter(town=one["name"])
        assert (one["figure"], one["rows"]) == (f"{own['bought'].mean():.1%}", f"{own.height} rows")
    only = Edit("levels", left=(index["Metz"],), alone=True)
    assert rows_left(table, *ask, only) == (train["town"] == "Metz").sum()
    swap = Edit("levels", left=(index["Lyon"], index["Nice"]), right=(index["Metz"],))
    assert rows_left(table, *ask, only, swap) == train["town"].is_in(["Lyon", "Nice"]).sum()


def test_a_branch_can_list_all_its_levels(on_table):
    shops = np.arange(600) % 30
    session = on_table(pl.DataFrame({"shop": [f"s{one}" for one in shops], "won": shops < 12}), "won")
    lists = [session.view(after(session, chosen=side))["panel"]["conditions"][0] for side in "LR"]
    brief, whole = next(one for one in lists if " none of " not in one[0])
    assert "10 others" in brief
    assert sorted(whole[8:].replace(" or", ",").split(", ")) == sorted(f"s{one}" for one in range(12))


def test_a_date_is_typed(table, sales):
    edits = Edit("ask", column=DAY), Edit("cut", threshold=" 2022-06-15")
    assert rows_left(table, *edits) == (sales["day"][:450] <= dt.date(2022, 6, 15)).sum()
    assert table.view(after(table, *edits))["panel"]["question"]["threshold"]["text"] == "2022-06-15"


@pytest.mark.parametrize(
    ("column", "lang", "text", "value"),
    [
        (Column("a"), "en", "-1200.5", -1200.5),
        (Column("a"), "fr", "1,5", 1.5),
        (Column("a", Kind.TIME), "en", "01:30", 5400),
        (Column("a", Kind.DATETIME), "en", "1970-01-02 01:00", 90_000),
        (Column("a", Kind.DATETIME, time_zone="Europe/Paris"), "en", "1970-01-02 01:00", 86_400),
        (Column("a", Kind.ORDERED, ("low", "mid", "top")), "en", "mid", 1.5),
    ],
)
def test_a_threshold_is_read_as_it_is_written(column, lang, text, value):
    words = Wording(Style(lang))
    assert (read_threshold(column, text, words), write_threshold(column, value, words)) == (value, text)


def test_thousands_are_read_and_a_doubtful_number_is_refused():
    english, french = Wording(), Wording(Style("fr"))
    assert (
        read_threshold(Column("a"), "1,200", english) == read_threshold(Column("a"), "1 200", french) == 1200
    )
    for text in ("1,5", "nan", "inf", "twelve"):
        with pytest.raises(Refusal, match=r"such as 12\.5"):
            read_threshold(Column("a"), text, english)
    with pytest.raises(Refusal, match="12,5"):
        read_threshold(Column("a"), "1.500", french)
    assert [read_threshold(Column("a"), text, french) for text in ("1.5", "0.125")] == [1.5, 0.125]


def test_refusals_are_in_french(on_table, sales):
    session = on_table(sales, "bought", lang="fr")
    with pytest.raises(Refusal, match="du même côté"):
        session.view(after(session, Edit("ask", column=AGE), Edit("missing"), Edit("cut", threshold=500)))
    with pytest.raises(Refusal, match="une date comme"):
        session.view(after(session, Edit("ask", column=DAY), Edit("cut", threshold="demain")))


def test_edits_that_a_rival_replaces_are_told_of_and_no_longer_counted(table):
    below = Edit("collapse", "LL"), Edit("collapse", "RR")
    assert table.view(after(table, *below))["caption"].endswith("2 edits")
    view = table.view(after(table, *below, Edit("ask", "L", column=DAY)))
    assert (view["caption"][-7:], view["notice"][:29]) == ("2 edits", "That replaced 1 of your edits")
    view = table.view(after(table, *below, Edit("missing", side="right")))
    assert (view["caption"][-7:], view["notice"]) == ("3 edits", "")


def test_a_threshold_that_empties_a_question_below_says_so(plane):
    start = plane.starts["staircase"]
    view = plane.view(replace(start, edits=(Edit("cut", threshold=120),)))
    assert view["caption"] == "3 leaves · depth 2 · 1 edit"
    assert view["notice"].startswith("1 question further down no longer separates")


def test_leaves_kept_counts_and_prunes_the_edited_tree(table):
    collapse = Edit("collapse", "L")
    assert table.view(after(table, collapse))["pruning"]["text"] == "5 of 5"
    view = table.view(after(table, collapse, Edit("prune", leaves=2)))
    assert (view["pruning"]["text"], view["caption"]) == ("2 of 5", "2 leaves · depth 1 · 2 edits")


def test_the_chosen_node_stays_through_an_edit_deep_in_a_large_tree(on_table):
    session = on_table(mixed_table().select(*FEATURES, "amount"), "amount")
    start = session.starts[""]
    start = replace(start, controls=replace(start.controls, max_depth=None), chosen="LRRLRL")
    edits = Edit("collapse", start.chosen), Edit("split", start.chosen)
    for count, n_leaves in ((1, 1), (2, 2)):
        view = session.view(replace(start, edits=edits[:count]))
        shown = view["panel"]["shown"]
        assert view["tree"]["nodes"][shown]["path"] == view["panel"]["path"] == start.chosen
        assert view["tree"]["sizes"][0][shown] == n_leaves
    assert len(view["tree"]["nodes"][shown]["children"]) == 2


def test_hundreds_of_edits_are_replayed(plane):
    edits = tuple(Edit("cut", threshold=3 + at % 7 / 2) for at in range(150))
    assert plane.view(replace(plane.starts["own"], edits=edits))["caption"].endswith("1 edit")


def figures(session, state):
    return {
        line["name"]: [cell[0] for cell in line["cells"]] for line in session.view(state)["panel"]["figures"]
    }


def test_a_node_shows_every_class_in_training_and_in_held_out_rows(on_table):
    rows = mixed_table().select(*FEATURES, "tier")
    session = on_table(rows[:450], "tier", rows[450:])
    state = after(session, Edit("ask", column=AGE), Edit("cut", threshold="30"), chosen="L")
    young = [part.filter(pl.col("age") <= 30)["tier"] for part in (rows[:450], rows[450:])]
    shares = {tier: [f"{(part == tier).mean():.1%}" for part in young] for tier in ("low", "mid", "top")}
    assert figures(session, state) == {"Rows": [str(len(part)) for part in young], **shares}


def test_a_node_shows_its_exposure_and_its_rate(on_table):
    rows = mixed_table().select("member", years=pl.col("age") / 10, claims=(pl.col("age") % 3).cast(float))
    session = on_table(rows[:450], "claims", rows[450:], exposure="years")
    found = figures(session, after(session, Edit("ask", column=0), chosen="R"))
    for at, part in enumerate((rows[:450].filter("member"), rows[450:].filter("member"))):
        assert float(found["Exposure"][at].replace(",", "")) == pytest.approx(part["years"].sum(), abs=0.5)
        assert float(found["Rate"][at]) == pytest.approx(part["claims"].sum() / part["years"].sum(), abs=1e-3)


def test_costs_and_the_class_change_answers_and_keep_the_edits(table, sales, tmp_path):
    state = after(table, Edit("collapse", "L"), label=0, costs=((0, 8), (1, 0)))
    view = table.view(state)
    assert view["caption"].endswith("1 edit")
    assert "is false" in view["tree"]["title"]
    (tmp_path / "m.bocage").write_bytes(table.download(state, "model"))
    model, test = bocage.load(tmp_path / "m.bocage"), sales[450:]
    answers, actual = model.predict(test), test["bought"].to_numpy()
    np.testing.assert_array_equal(answers, model.predict_proba(test)[:, 0] < 1 / 9)
    cost = (8 * (answers & ~actual) + (~answers & actual)).mean()
    assert (view["tiles"][1].figure, view["tiles"][1].unit) == (f"{cost:.3f}", "cost per row")
    with pytest.raises(Refusal, match="must cost something"):
        table.view(replace(state, costs=((0, 0), (0, 0))))


def test_costs_are_cross_validated(on_table, sales):
    session = on_table(sales, "bought")
    tile = session.view(after(session, costs=((0, 8), (1, 0))))["tiles"][1]
    model = bocage.TreeClassifier(max_depth=3).fit(sales, "bought")
    decided = model.with_decision(sales, costs={(False, True): 8}).model_
    assert (tile.name, tile.figure) == ("Cross-validated", f"{decided.record['policy']['own']['cost']:.3f}")


def test_a_table_starts_from_the_default_tree_and_an_edit_drops_its_scores(on_table, sales):
    session = on_table(sales[:200], "bought", default_tree=True)
    start, default = session.starts[""], bocage.TreeClassifier().fit(sales[:200], "bought")
    live = session.live_tree(start)
    np.testing.assert_array_equal(live.values, default.predict_proba(sales[:200]))
    assert live.model.record["cross_validated"] == default.model_.record["cross_validated"]
    assert set(session.view(start)["axes"]) <= {FEATURES[at] for at in default.model_.used_inputs}
    edited = session.live_tree(after(session, Edit("ask", column=DAY))).model
    assert not {"cross_validated", "findings", "policy"} & edited.record.keys()


@pytest.mark.parametrize("kind", ["model", "sql", "python", "svg"])
def test_a_download_says_that_the_held_out_score_was_in_view(table, kind, tmp_path):
    def text(state):
        (path := tmp_path / "m.bocage").write_bytes(table.download(state, kind))
        return (
            " ".join(str(bocage.describe(bocage.load(path))).split()) if kind == "model" else path.read_text()
        )

    assert "edited" not in text(after(table))
    assert {"edited", "held-out", "flatters"} <= set(
        text(after(table, Edit("collapse", "L"))).replace(">", " ").replace("<", " ").split()
    )


def test_the_downloaded_query_runs_and_answers_as_the_tree_does(table, sales):
    state = after(table, Edit("ask", column=TOWN), costs=((0, 3), (1, 0)))
    with duckdb.connect() as database:
        database.register("sales", sales[:450])
        answers = database.sql(table.download(state, "sql").decode()).pl()["prediction"]
    assert answers.to_list() == (table.live_tree(state).values[:, 1] >= 0.75).tolist()


def test_later_exports_of_the_download_say_so_too(on_table, sales, tmp_path):
    session = on_table(sales, "bought")
    (path := tmp_path / "m.bocage").write_bytes(
        session.download(after(session, Edit("collapse", "L")), "model")
    )
    for kind in ("json", "dot", "mermaid", "onnx"):
        assert "This tree was edited" in str(bocage.export(bocage.load(path), kind))
    assert "no rows were held out" in bocage.export(bocage.load(path), "sql", where=1)


def test_a_worse_set_of_many_levels_never_shows_a_greater_gain(on_table):
    rng = np.random.default_rng(0)
    shop = rng.integers(30, size=600)
    session = on_table(
        pl.DataFrame({"shop": [f"s{one}" for one in shop], "sold": shop % 2 + rng.normal(size=600)}), "sold"
    )
    best = session.view(after(session))["panel"]
    level = next(one["level"] for one in best["question"]["levels"]["listed"] if one["left"])
    moved = session.view(after(session, Edit("levels", right=(level,))))["panel"]
    own, rival = moved["rivals"]
    assert own["bar"] < rival["bar"] and rival["gain"] == best["rivals"][0]["gain"]
    assert "charged for what chance" in moved["remark"]
