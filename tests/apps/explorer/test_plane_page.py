"""The plane, as a visitor uses it."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_points_are_added_dragged_and_erased_and_each_is_one_step_to_undo(visit, plane_server):
    user = visit(plane_server.url + "#own")
    user.page.mouse.click(*user.spot(9, 2))
    user.wait()
    assert user.text("#caption") == "3 leaves · depth 2"
    user.drag(user.middle('[data-point="2"]'), user.spot(1, 8))
    assert (user.count("[data-point]"), user.text("#caption")) == (3, "2 leaves · depth 1")
    user.click('[data-point="1"]', button="right")
    assert user.text("#caption") == "1 leaf · depth 0"
    for _ in range(2):
        user.click("#undo")
    assert user.page.get_attribute('[data-point="2"]', "aria-label").startswith("Blue (9, 2)")
    user.click("#redo")
    assert user.page.get_attribute('[data-point="2"]', "aria-label").startswith("Blue (1, 8)")


def test_the_keyboard_alone_uses_every_tool_and_keeps_its_focus(visit, plane_server):
    user = visit(plane_server.url + "#own")
    user.page.focus('#tools [value="inspect"]')
    user.press("Tab")
    expect(user.page.locator("#map-card .key-hint")).to_be_visible()
    user.press("2", "Enter", "ArrowUp")
    assert user.points() == ["Blue (2.9, 6.1)", "Red (7.1, 3.9)", "Red (3.1, 6.3)"]
    user.press("3", "Enter", "4", "Enter")
    assert (len(user.points()), user.page.url[-6:]) == (2, "#own/R")
    for button in ("#node-up", '#actions [value="collapse"]'):
        user.page.focus(button)
        user.press("Enter")
    assert (user.text("#caption"), user.focused()) == ("1 leaf · depth 0 · 1 edit", "Collapse")
    user.page.focus("#rivals button:has-text('y ≤')")
    user.press("Enter")
    assert user.focused().startswith("y ≤")


def test_a_swipe_scrolls_and_a_finger_drags_only_the_point_that_it_tapped(browser, visit, plane_server):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can be sent a swipe")
    user = visit(plane_server.url + "#own", (390, 700), has_touch=True)
    screen = user.page.context.new_cdp_session(user.page)

    def swipe(*spots):
        touches = [[dict(zip("xy", user.spot(*spot), strict=True))] for spot in spots]
        for kind, points in zip(("Start", "Move", "Move", "End"), [*touches, []], strict=True):
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        user.wait()

    for _ in range(2):
        user.page.touchscreen.tap(*user.spot(9, 9))
        user.wait()
    swipe((9, 9), (7, 7), (6, 2))
    assert user.points() == ["Blue (2.9, 6.1)", "Red (7.1, 3.9)", "Blue (6, 2)"]
    swipe((2.9, 6.1), (2.9, 8), (2.9, 10))
    assert user.points()[0] == "Blue (2.9, 6.1)"
    user.page.wait_for_function("() => scrollY > 0")


def test_rings_follow_the_depth_and_pruning(visit, plane_server):
    user = visit(plane_server.url)
    assert user.count(".wrong") == 5
    assert "5 of 60" in user.text("#tiles")
    user.fill("#depth", 8)
    assert user.count(".wrong") == 0
    user.click("#by-cv")
    assert (user.count(".wrong"), user.text("#prune-text")) == (5, "3 of 13")


def test_pointing_links_the_plane_and_the_tree_both_ways(visit, plane_server):
    user = visit(plane_server.url + "#own")
    user.page.mouse.move(*user.spot(9, 9))
    assert user.page.get_attribute(".node.lit-end", "aria-label").startswith("x > 5")
    user.page.hover('.node[data-node="1"] .body')
    assert user.middle(".outline") == pytest.approx(user.spot(2.5, 5), abs=3)


def test_xor_is_solved_by_dragging_the_thick_line_and_regrowing(visit, plane_server):
    user = visit(plane_server.url + "#xor")
    user.drag(user.spot(0.6, 4.9), user.spot(5, 4.9))
    assert len(user.points()) == 64
    assert user.page.input_value("#threshold-typed") == "5"
    assert user.text("#caption").endswith("1 edit")
    user.click('.node[data-node="2"] .body')
    user.click('#actions [value="regrow"]')
    assert (user.text("#caption"), user.count(".wrong")) == ("4 leaves · depth 2 · 2 edits", 0)


def test_a_rival_is_chosen_and_a_refused_threshold_leaves_no_step(visit, plane_server):
    user = visit(plane_server.url + "#tie")
    user.click("#rivals button:has-text('year')")
    assert user.page.text_content('.node[data-node="0"] .body') == "year"
    user.page.fill("#threshold-typed", "3000")
    user.page.keyboard.press("Enter")
    expect(user.page.locator("#message")).to_contain_text("the same way")
    user.wait()
    user.click("#undo")
    assert user.page.text_content('.node[data-node="0"] .body') == "distance"


def test_resamples_leave_traces_and_a_forest_votes(visit, plane_server):
    user = visit(plane_server.url + "#diagonal")
    for _ in range(2):
        user.click("#resample")
    assert user.count(".earlier path") == 2
    assert 20 < user.count(".faded") < 70
    user.click("#forest")
    assert (user.count(".earlier path"), user.count(".faded")) == (0, 0)
    assert user.count(".vote path") > 10
    user.page.mouse.move(*user.spot(9.5, 0.5))
    expect(user.page.locator(".tip:visible")).to_contain_text("Vote of 50 trees: red (")
    assert user.count(".node.lit-end") == 0


def test_a_hundred_steps_of_a_threshold_are_one_edit_and_undo_keeps_box_and_tree_together(
    visit, plane_server
):
    user = visit(plane_server.url + "#staircase")
    first = user.page.input_value("#threshold-typed")
    user.page.focus("#threshold-typed")
    release = user.slow_down()
    for key in ["ArrowUp", "ArrowUp", "ArrowDown"] * 34:
        user.page.keyboard.press(key)
    release()
    assert user.page.input_value("#threshold-typed") == str(int(first) + 34)
    user.page.keyboard.type("7")
    user.press("Control+z")
    assert (user.page.input_value("#threshold-typed"), user.text("#caption")[-6:]) == (
        str(int(first) + 34),
        "1 edit",
    )
    user.press("Control+z")
    assert (user.page.input_value("#threshold-typed"), user.text("#caption")) == (first, "4 leaves · depth 2")


def test_acts_apply_in_order_however_slow_the_engine_is(visit, plane_server):
    user = visit(plane_server.url + "#tie")
    release = user.slow_down()
    user.page.click('#presets [value="own"]')
    user.page.mouse.click(*user.spot(9, 2))
    release()
    assert user.points() == ["Blue (2.9, 6.1)", "Red (7.1, 3.9)", "Blue (9, 2)"]
    release = user.slow_down()
    user.page.fill("#threshold-typed", "4")
    user.page.click('#actions [value="collapse"]')
    release()
    assert user.text("#caption").startswith("1 leaf")
    user.click("#undo")
    assert user.page.input_value("#threshold-typed") == "4"


def test_work_outlasts_another_example_back_a_reload_and_a_restart(visit, serve, plane):
    with serve(plane) as explorer:
        user = visit(explorer.url + "#own")
        user.page.mouse.click(*user.spot(9, 2))
        user.wait()
        user.click('.node[data-node="2"] .body')
        user.click('#actions [value="collapse"]')
        user.click('#presets [value="xor"]')
        assert user.page.url == explorer.url + "#xor"
        user.page.go_back()
        expect(user.page.locator("#caption")).to_have_text("2 leaves · depth 1 · 1 edit")
        user.wait()
        user.reload()
        assert (user.page.url, len(user.points())) == (explorer.url + "#own/R", 3)
        assert user.page.context.cookies() == []
    user.page.mouse.click(*user.spot(1, 1))
    expect(user.page.locator("#stopped")).to_contain_text("has stopped")
    with serve(plane, explorer.port) as restarted:
        user.click("#retry")
        expect(user.page.locator("#stopped:modal")).to_contain_text("changes at each start")
        user = visit(restarted.url)
        assert (user.text("#caption"), user.text("#node-title")) == (
            "2 leaves · depth 1 · 1 edit",
            "Leaf at depth 1",
        )
        for _ in range(2):
            user.click("#undo")
        assert len(user.points()) == 2


def test_a_second_tab_takes_up_the_work_of_the_first(visit, plane_server):
    first, second = (visit(plane_server.url + "#own") for _ in range(2))
    for user, x in ((first, 8), (second, 9)):
        user.page.evaluate("dispatchEvent(new Event('focus'))")
        user.page.mouse.click(*user.spot(x, 9))
        user.wait()
    assert second.points()[2:] == ["Blue (8, 9)", "Blue (9, 9)"]


def test_work_that_cannot_be_saved_gets_a_lasting_notice(visit, plane_server, tmp_path):
    (tmp_path / "work").touch()
    assert "cannot be saved" in visit(plane_server.url).text("#unsaved")
