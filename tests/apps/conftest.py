import os
import shutil
from pathlib import Path
from xml.sax.saxutils import escape

import matplotlib
import pytest
from browsers import running_firefox
from playwright.sync_api import sync_playwright

import bocage


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"there is no {names[0]} on PATH")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Chromium, with DejaVu Sans for every font: the widest that is likely to stand in for Helvetica."""
    found, folder = program("chromium", "chromium-browser", "google-chrome"), tmp_path_factory.mktemp("fonts")
    fonts = Path(matplotlib.get_data_path(), "fonts", "ttf")
    (folder / "fonts.conf").write_text(
        f"<fontconfig><dir>{escape(str(fonts))}</dir><cachedir>{escape(str(folder))}</cachedir>"
        '<match><edit name="family" binding="strong"><string>DejaVu Sans</string></edit></match></fontconfig>'
    )
    env = os.environ | {"FONTCONFIG_FILE": str(folder / "fonts.conf")}
    with sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=found, args=["--no-sandbox"] * (os.geteuid() == 0), env=env
        )


@pytest.fixture(scope="session")
def firefox_tab(tmp_path_factory):
    with running_firefox(program("firefox", "firefox-esr"), tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture
def firefox(firefox_tab):
    """Firefox, with the machine's own fonts. An error in a page fails the test."""
    firefox_tab.errors.clear()
    yield firefox_tab
    firefox_tab.visit("about:blank")
    assert not firefox_tab.errors


@pytest.fixture
def write(tmp_path):
    def page(model, X, y=None, **options):
        path = bocage.report(model, X, y, tmp_path / "r.html", **{"ensembles": False, **options})
        return path.read_text("utf-8")

    return page
