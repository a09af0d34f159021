"""A table, as an analyst works on it."""

import datetime as dt

import polars as pl
import pytest
from browsers import ILLEGIBLE
from playwright.sync_api import expect
from support import FEATURES, mixed_table

import bocage

pytestmark = pytest.mark.slow


@pytest.fixture
def server(serve, on_table, sales):
    session = on_table(sales[:450], "bought", sales[450:])
    session.warm_up()
    with serve(session) as explorer:
        yield explorer


def rows_of_left_branch(user):
    """In training, and held out."""
    notes = user.page.locator("#branches tbody tr:first-child .note").all_inner_texts()
    return [int(note.split()[0]) for note in notes]


def test_a_question_is_built_by_hand(visit, server, sales):
    user, parts = visit(server.url), (sales[:450], sales[450:])
    user.click("#rivals button:has-text('town')")
    user.click('#missing-sides [value="right"]')
    user.page.focus(".level:has-text('Metz')")
    user.press("Tab", "Enter")
    assert user.count("#left-levels .level") == 1
    user.click(".level:has-text('Nice')")
    assert rows_of_left_branch(user) == [part["town"].is_in(["Metz", "Nice"]).sum() for part in parts]
    assert user.focused().startswith("Nice")
    user.click("#rivals button:has-text('day')")
    user.page.fill("#threshold-typed", "2022-06-15")
    user.press("Enter")
    assert rows_of_left_branch(user) == [(part["day"] <= dt.date(2022, 6, 15)).sum() for part in parts]


def test_costs_and_the_class_are_set_and_outlast_a_reload(visit, server):
    user = visit(server.url)
    user.click("#costs-menu summary")
    user.page.fill('[data-cell="0 1"]', "2,5")
    user.press("Enter")
    assert "1,234.5" in user.text("#message")
    user.page.fill('[data-cell="0 1"]', "1,002.5")
    user.press("Enter", "Escape")
    assert not user.page.is_visible("#message")
    user.page.select_option("#label", "0")
    user.wait()
    user.reload()
    assert "cost per row" in user.text("#tiles")
    assert (user.page.input_value('[data-cell="0 1"]'), user.page.input_value("#label")) == ("1002.5", "0")


def test_seven_classes_and_their_costs_all_show(visit, serve, on_table, sales):
    graded = sales.with_columns(grade=pl.Series(list("ABCDEFG") * 100)[: len(sales)])
    with serve(on_table(graded, "grade")) as explorer:
        user = visit(explorer.url)
        assert user.count("#figures .swatch") == 7
        user.page.select_option("#label", "3")
        user.click("#costs-menu summary")
        assert user.count("#figures .swatch") == 0
        overflow = "box => box.scrollWidth - box.clientWidth + box.scrollHeight - box.clientHeight"
        assert [user.page.eval_on_selector(box, overflow) for box in ("#figures-view", "#costs")] == [0, 0]


def test_the_selection_the_zoom_and_the_folds_last_through_edits(visit, serve, on_table):
    with serve(on_table(mixed_table().select(*FEATURES, "amount"), "amount")) as explorer:
        user = visit(explorer.url)
        user.fill("#depth", 17)
        n_nodes = user.count(".node")
        user.click(".fold.plus >> nth=0")
        assert user.count(".node") == n_nodes + 2
        user.page.goto(explorer.url + "#/LRRLRL")
        expect(user.page.locator("#node-title")).to_have_text("Node at depth 6")
        user.click("#zoom-in")
        scale = "document.querySelector('.tree').getScreenCTM().a"
        rule, zoomed = user.text("#conditions"), user.page.evaluate(scale)
        for action, title in (("collapse", "Leaf at depth 6"), ("split", "Node at depth 6")):
            user.click(f'#actions [value="{action}"]')
            assert (user.text("#conditions"), user.text("#node-title")) == (rule, title)
        assert user.page.get_attribute(".node.chosen-end", "aria-expanded") == "true"
        assert user.page.evaluate(scale) == pytest.approx(zoomed, abs=0.01) and zoomed > 1.2


@pytest.mark.parametrize("size", [(1024, 768), (390, 740)])
def test_the_chosen_node_is_in_view_and_the_tree_is_legible(visit, server, size):
    user = visit(server.url, size)
    user.click(".node >> nth=-1 >> .body")
    assert user.text("#node-title") == "Leaf at depth 3"
    assert all(map(user.is_in_view, ("#node-title", "#actions", "#figures", ".node.chosen-end .body")))
    assert user.page.evaluate(ILLEGIBLE) == []
    assert user.page.evaluate("document.documentElement.scrollWidth") <= size[0]


def test_a_table_is_explored_and_downloaded_and_its_names_stay_text(visit, serve, on_table, sales):
    name = '</script><img src=x>"'
    frame = sales.rename({"age": name})
    with serve(on_table(frame[:450], "bought", frame[450:])) as explorer:
        user = visit(explorer.url)
        for control in ("#columns-menu summary", '#features [value="size"]', "#apply-columns"):
            user.click(control)
        user.page.select_option("#axis-y", "")
        user.wait()
        user.page.select_option("#axis-x", name)
        user.wait()
        assert user.page.get_attribute(".map", "aria-label").startswith(f"{name}.")
        user.click("#rivals button:has-text('day')")
        assert user.count("img") == 0
        files = {}
        for kind in ("model", "report"):
            user.click("#downloads summary")
            with user.page.expect_download(timeout=300_000) as download:
                user.page.click(f"#get-{kind}")
            files[download.value.suggested_filename] = download.value.path()
    assert list(bocage.load(files["sales.bocage"]).feature_names_in_) == [name, "town", "member", "day"]
    assert "with its held-out score in view" in files["sales.html"].read_text("utf-8")
