"""`TreeView` alone on a page."""

import json
from pathlib import Path

import pytest
from browsers import ILLEGIBLE
from support import FEATURES, mixed_table

import bocage
from bocage.apps import web
from bocage.apps.web import assets
from bocage.apps.web.size_slider import node_paths, slider_of
from bocage.apps.web.tree import tree_layout, tree_scene
from bocage.study.base.result import Style
from bocage.views.drawing.layout import PAGE_WIDTH

pytestmark = pytest.mark.slow

FOLDER = Path(web.__file__).parent
WIRING = """
const tree = new TreeView(document.querySelector("div"), { opensAny: true });
const heard = [];
for (const type of ["choose", "open"]) tree.addEventListener(type, ({ detail }) => heard.push(detail));
Object.assign(window, { tree, heard });
"""


def fitted(target="amount", **settings):
    table = mixed_table()
    X = table.select(FEATURES).rename({"size": "number_of_customer_service_calls"})
    X = X.with_columns(town="Saint-Rémy-lès-" + X["town"].cast(str))
    kind = bocage.TreeRegressor if target == "amount" else bocage.TreeClassifier
    return kind(ccp_alpha=0, **settings).fit(X, table[target]).model_


def scene_of(model, lang="en", opened=()):
    slider = slider_of(model, opened=opened)
    return tree_scene(slider, tree_layout(slider, Style(lang)))


def show(page, scene):
    page.evaluate("scene => tree.show(JSON.parse(scene))", json.dumps(scene))


def part(page, path, selector):
    return page.locator(f'.node[data-node="{page.evaluate("path => tree.nodeAt(path)", path)}"] {selector}')


def drawn_paths(page):
    return page.evaluate("[...tree.drawn.keys()].map((node) => tree.scene.nodes[node].path)")


@pytest.fixture
def visit(browser):
    contexts, faults = [], []

    def open_page(scene, width=1280, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 700}, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        styles, script = (FOLDER / "scenes.css").read_text("utf-8"), assets.script(FOLDER, "tree.js")
        page.set_content(
            f"<!doctype html><style>{styles} body {{ margin: 0 }}</style>"
            f'<div style="overflow: auto"></div><script>{{{script}{WIRING}}}</script>'
        )
        show(page, scene)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.mark.parametrize("n_leaves", [4, 20])
def test_the_browser_draws_the_branches_that_python_does(visit, n_leaves):
    model = fitted(max_leaf_nodes=n_leaves)
    layout, scene = tree_layout(slider_of(model), Style()), scene_of(model)
    page = visit(scene)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    tree = layout.arranged(scene["paper"])
    assert page.evaluate("tree.isAcross") == (n_leaves == 20)
    drawn = page.eval_on_selector_all(
        ".branch",
        """all => all.map((path) => [0, path.getTotalLength()].map((at) => path.getPointAtLength(at))
            .flatMap(({ x, y }) => [x, y]))""",
    )
    for at, node in enumerate(layout.nodes[1:], 1):
        steps = tree.branch(at, node.parent).steps
        assert drawn[at - 1] == pytest.approx([*steps[0][0], *steps[-1][-1]], abs=0.2)
    assert page.locator(".tree").bounding_box()["width"] <= PAGE_WIDTH


@pytest.mark.parametrize(("target", "lang"), [("amount", "en"), ("tier", "fr")])
def test_text_is_legible_and_whole_at_every_width_and_zoom(visit, target, lang):
    page = visit(scene_of(fitted(target, max_leaf_nodes=20, max_depth=7), lang))
    assert page.locator(".node").count() == 39
    for width in (1280, 1024, 560):
        page.set_viewport_size({"width": width, "height": 700})
        page.wait_for_function("tree.svg.getBoundingClientRect().width <= innerWidth")
        for zoom in (0.5, None):
            page.evaluate("by => tree.zoom(by)", zoom)
            assert page.evaluate(ILLEGIBLE) == []
    show(page, scene_of(fitted(target, max_depth=2), lang))
    assert page.evaluate(ILLEGIBLE) == []


def test_folds_zoom_and_focus_outlast_a_new_scene(visit):
    page = visit(scene_of(fitted(max_depth=3)))
    part(page, "RL", ".fold").click()
    page.evaluate("tree.zoom(2)")
    show(page, scene_of(fitted(max_depth=4)))
    assert "RL" in drawn_paths(page) and "RLL" not in drawn_paths(page) and "LLLL" in drawn_paths(page)
    assert page.evaluate("tree.scale / tree.fitted") == 2 and page.evaluate("heard") == []
    page.keyboard.press("Space")
    assert "RLL" in drawn_paths(page)


def test_the_keyboard_opens_a_large_tree_past_what_its_scene_holds(visit):
    model = fitted(max_depth=8)
    wanted = max(set(node_paths(model.tree)) - set(node_paths(slider_of(model).shown.tree)))
    page = visit(scene_of(model))
    assert page.locator(".node").count() == 39
    page.evaluate("tree.focus(0)")
    for depth, side in enumerate(wanted):
        if wanted[:depth] + side not in drawn_paths(page):
            page.keyboard.press("ArrowRight")
        if page.evaluate("heard.pop()") == {"path": wanted[:depth]}:
            show(page, scene_of(model, opened=page.evaluate("tree.openedPaths")))
        paths = drawn_paths(page)
        for _ in range(paths.index(wanted[: depth + 1]) - paths.index(wanted[:depth])):
            page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert page.evaluate("tree.scene.nodes[heard.pop().node].path") == wanted


def test_the_chosen_node_is_never_hidden(visit):
    page = visit(scene_of(fitted(max_depth=5)))
    page.evaluate("tree.container.style.height = '150px'; tree.toggle(0); tree.choose(tree.nodeAt('RRRRR'))")
    box = page.locator(".chosen-end").bounding_box()
    assert 0 <= box["y"] < box["y"] + box["height"] <= 150
    page.evaluate("tree.container.scrollTop = 0; tree.choose(tree.nodeAt('RRRRR'))")
    assert page.evaluate("tree.container.scrollTop") == 0
    part(page, "RR", ".fold").click()
    assert page.evaluate("heard.map(({ node }) => tree.scene.nodes[node].path)") == ["RR"]


@pytest.mark.parametrize("depth", [1, 5])
def test_a_tap_chooses_and_does_not_fold(visit, depth):
    page = visit(scene_of(fitted(max_depth=depth)), 390, has_touch=True)
    before = drawn_paths(page)
    part(page, "", ".body").tap()
    assert page.evaluate("heard") == [{"node": 0}] and drawn_paths(page) == before
    part(page, "", ".fold").tap()
    assert drawn_paths(page) == [""]


def test_a_swipe_over_the_tree_scrolls_the_page(visit):
    page = visit(scene_of(fitted(max_depth=5)), 390, has_touch=True)
    screen = page.context.new_cdp_session(page)
    for kind, y in (("Start", 600), ("Move", 500), ("Move", 300)):
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": [{"x": 200, "y": y}]})
    page.wait_for_function("scrollY > 100")
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert page.evaluate("heard") == []
