from contextlib import contextmanager
from dataclasses import replace
from threading import Thread

import pytest
from support import FEATURES, mixed_table

from bocage.apps.explorer.server import Explorer
from bocage.apps.explorer.session import Session
from bocage.apps.explorer.sources import TableSource
from bocage.apps.explorer.state import Controls
from bocage.data.dataset import learn_dataset
from bocage.engine.runtime.threads import ThreadBudget


@contextmanager
def running(session, folder, port=0):
    explorer = Explorer(session, port, folder)
    thread = Thread(target=explorer.serve)
    thread.start()
    try:
        yield explorer
    finally:
        explorer.stop()
        thread.join()


@pytest.fixture(scope="session")
def start_server():
    return running


@pytest.fixture
def serve(tmp_path):
    """Every server of one test saves its work in the same folder."""
    return lambda session, port=0: running(session, tmp_path / "work", port)


def session_on(frame, target, test=None, lang="en", *, default_tree=False, **roles):
    """It starts from a greedy tree of depth 3, which is far quicker than the default one."""
    classify = not frame[target].dtype.is_float()
    data = learn_dataset(frame, target, classify=classify, threads=ThreadBudget(), **roles)
    session = Session(TableSource("sales.csv", data, frame, test), lang)
    if not default_tree:
        start = session.starts[""]
        session.starts[""] = replace(start, controls=Controls(start.controls.criterion, 3))
    return session


@pytest.fixture(scope="session")
def on_table():
    return session_on


@pytest.fixture(scope="session")
def sales():
    return mixed_table().select(*FEATURES, "bought")


@pytest.fixture(scope="session")
def plane():
    session = Session(None)
    session.warm_up()  # As the command does: a page would give up during the first compile.
    return session


@pytest.fixture
def plane_server(serve, plane):
    with serve(plane) as explorer:
        yield explorer


_HOLD_VIEWS = """() => {
  const [send, held] = [fetch, new Promise((release) => (window.releaseViews = release))];
  window.fetch = async (path, options) => (path.startsWith("/view") && (await held), send(path, options));
}"""


class Visitor:
    """Each act waits until the page has answered it, and saved it."""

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

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.wait()

    def reload(self):
        self.page.reload()
        self.wait()

    def slow_down(self):
        """Holds back every request for a view, until the function that it returns is called."""
        self.page.evaluate(_HOLD_VIEWS)

        def release():
            self.page.evaluate("releaseViews()")
            self.wait()

        return release

    def points(self):
        return [
            one.get_attribute("aria-label").split(". ")[0] for one in self.page.locator("[data-point]").all()
        ]

    def focused(self):
        return self.page.evaluate("document.activeElement.id || document.activeElement.textContent")

    def is_in_view(self, selector):
        box, screen = self.page.locator(selector).bounding_box(), self.page.viewport_size
        return box is not None and box["y"] >= 0 and box["y"] + box["height"] <= screen["height"]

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

    def drag(self, start, to):
        mouse = self.page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*to, steps=4)
        mouse.up()
        self.wait()


@pytest.fixture
def visit(browser):
    problems, contexts = [], []

    def open_page(url, size=(1280, 800), **options):
        context = browser.new_context(viewport=dict(zip(("width", "height"), size, strict=True)), **options)
        context.on("weberror", lambda error: problems.append(str(error.error)))
        context.on("console", lambda message: "Policy" in message.text and problems.append(message.text))
        contexts.append(context)
        return Visitor(context.new_page(), url)

    yield open_page
    for context in contexts:
        context.close()
    assert not problems
