import pytest
from playwright.sync_api import expect

import bocage

pytestmark = pytest.mark.slow


class Visitor:
    def __init__(self, page, url):
        self.page = page
        page.goto(url)
        self.wait()

    def wait(self):
        self.page.wait_for_selector('body[aria-busy="false"]')

    def click(self, selector, **options):
        self.page.click(selector, **options)
        self.wait()

    def fill(self, selector, value):
        self.page.fill(selector, str(value))
        self.wait()

    def text(self, selector):
        return self.page.inner_text(selector)

    def count(self, selector):
        return self.page.locator(selector).count()

    def middle(self, selector):
        box = self.page.locator(selector).bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def spot(self, x, y):
        """On a plane that runs from 0 to 10 both ways."""
        box = self.page.locator(".zones").bounding_box()
        return box["x"] + box["width"] * x / 10, box["y"] + box["height"] * (1 - y / 10)

    def drag(self, selector, to):
        mouse = self.page.mouse
        mouse.move(*self.middle(selector))
        mouse.down()
        mouse.move(*to, steps=4)
        mouse.up()
        self.wait()


@pytest.fixture
def visit(browser):
    problems, context = [], browser.new_context(viewport={"width": 1400, "height": 900})
    context.on("weberror", lambda error: problems.append(str(error.error)))
    context.on("console", lambda message: "Policy" in message.text and problems.append(message.text))
    yield lambda url: Visitor(context.new_page(), url)
    context.close()
    assert not problems


def test_points_are_added_dragged_and_erased_and_each_is_one_step_to_undo(visit, plane_server):
    user = visit(plane_server.url + "#own")
    user.page.mouse.click(*user.spot(9, 2))
    user.wait()
    assert user.text("#caption") == "3 leaves · depth 2"
    user.drag('[data-point="2"]', user.spot(1, 8))
    assert (user.count("[data-point]"), user.text("#caption")) == (3, "2 leaves · depth 1")
    user.click('[data-point="1"]', button="right")
    assert user.text("#caption") == "1 leaf · depth 0"
    for _ in range(2):
        user.click("#undo")
    assert user.page.get_attribute('[data-point="2"]', "aria-label").startswith("Blue (9, 2)")
    user.click("#redo")
    assert user.page.get_attribute('[data-point="2"]', "aria-label").startswith("Blue (1, 8)")


def test_points_answer_the_keyboard(visit, plane_server):
    user = visit(plane_server.url + "#own")
    user.page.focus('[data-point="0"]')
    for key in ("Enter", "ArrowRight", "n", "Delete"):
        user.page.keyboard.press(key)
    user.wait()
    labels = [one.get_attribute("aria-label") for one in user.page.locator("[data-point]").all()]
    assert [label.split(". ")[0] for label in labels] == ["Red (7.1, 3.9)", "Blue (3.1, 6.1)"]


def test_a_finger_adds_and_drags_points_on_a_phone(browser, plane_server):
    with browser.new_context(viewport={"width": 390, "height": 800}, has_touch=True) as phone:
        user = Visitor(phone.new_page(), plane_server.url + "#own")
        user.page.touchscreen.tap(*user.spot(9, 9))
        user.wait()
        screen = phone.new_cdp_session(user.page)
        for kind, spots in (("Start", [(9, 9)]), ("Move", [(7, 7)]), ("Move", [(5, 2)]), ("End", [])):
            touches = [dict(zip("xy", user.spot(*spot), strict=True)) for spot in spots]
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": touches})
        user.wait()
        assert user.count("[data-point]") == 3
        assert user.middle('[data-point="2"]') == pytest.approx(user.spot(5, 2), abs=3)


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


def test_xor_is_solved_by_dragging_the_threshold_and_regrowing(visit, plane_server):
    user = visit(plane_server.url + "#xor")
    user.drag(".grip rect", user.spot(5, 9))
    assert user.page.input_value("#threshold-typed") == "5"
    assert user.text("#caption").endswith("1 edit")
    for node in (1, 2):
        user.click(f'.node[data-node="{node}"] .body')
        user.click('#actions [value="regrow"]')
    assert (user.text("#caption"), user.count(".wrong")) == ("4 leaves · depth 2 · 3 edits", 0)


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


def test_a_slow_reply_never_overwrites_a_newer_one(visit, plane_server):
    user, held = visit(plane_server.url), []
    user.page.route("**/view?*", lambda route: route.continue_() if held else held.append(route))
    user.page.fill("#depth", "1")
    user.page.fill("#depth", "8")
    expect(user.page.locator("#caption")).to_contain_text("13 leaves")
    with user.page.expect_request_finished():
        held[0].continue_()
    user.page.evaluate("new Promise((resume) => setTimeout(resume, 100))")
    assert "13 leaves" in user.text("#caption")


def test_a_table_is_explored_and_downloaded_and_its_names_stay_text(visit, serve, on_table, sales):
    name = '</script><img src=x>"'
    frame = sales.rename({"age": name})
    with serve(on_table(frame, "bought")) as explorer:
        user = visit(explorer.url)
        user.click('#features [value="size"]')
        user.page.select_option("#axis-y", "")
        user.wait()
        user.page.select_option("#axis-x", name)
        user.wait()
        assert user.page.get_attribute(".map", "aria-label").startswith(f"{name}.")
        assert user.count("img") == 0
        files = {}
        for kind in ("model", "report"):
            with user.page.expect_download(timeout=300_000) as download:
                user.page.click(f"#get-{kind}")
            files[download.value.suggested_filename] = download.value.path()
        user.page.set_viewport_size({"width": 390, "height": 800})
        assert user.page.evaluate("document.documentElement.scrollWidth") == 390
    assert list(bocage.load(files["sales.bocage"]).feature_names_in_) == [name, "town", "member", "day"]
    assert "bought" in files["sales.html"].read_text("utf-8")
