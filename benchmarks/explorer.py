"""From a click to the redrawn page, in real Chromium: on the plane, and on the 16,500 shots.

    python benchmarks/explorer.py [plane] [shots]

A time runs from the control's event to the end of the frame that paints the reply. No state is asked for
twice in a row, so the server's cache does not answer. Exits 1 if a median misses its target.
"""

import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

SHOTS = Path(__file__).resolve().parents[2] / "shared" / "data" / "shots_train.csv"
#: The command's arguments, and the target in milliseconds.
CASES = {"plane": ([], 50), "shots": ([str(SHOTS), "--target", "points"], 300)}

TIMED = """async ([selector, value]) => {
  const control = document.querySelector(selector);
  await new Promise((resume) => setTimeout(resume, 40));
  const start = performance.now();
  const drawn = new Promise((resume) => new MutationObserver((_, observer) => {
    if (document.body.ariaBusy === "false") resume(observer.disconnect());
  }).observe(document.body, { attributes: true }));
  if (value === null) control.click();
  else if (Array.isArray(value)) {
    const { left, top, width, height } = document.querySelector(".zones").getBoundingClientRect();
    const at = { bubbles: true, clientX: left + value[0] * width, clientY: top + value[1] * height };
    for (const type of ["pointerdown", "click"]) control.dispatchEvent(new PointerEvent(type, at));
  } else {
    control.value = value;
    control.dispatchEvent(new Event("input"));
  }
  await drawn;
  await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
  return performance.now() - start;
}"""


def gestures(name):
    yield "depth 1 to 8", [("#depth", depth) for depth in (1, 4, 5, 6, 7, 8)]
    if name == "plane":
        yield "add a point, depth 8", [(".zones path", [at / 11, at * 7 % 11 / 11]) for at in range(1, 11)]
    yield "leaf size, depth 8", [("#min-leaf", at) for at in (1, 2, 3, 4, 5, 6)]
    yield "move the first threshold", [("#threshold-slider", at / 2) for at in range(4, 14)]
    yield "resample", [("#resample", None)] * 8
    yield "forest on, then depths", [("#forest", None), *(("#depth", depth) for depth in (3, 4, 5, 6))]


def measure(browser, name):
    arguments, target = CASES[name]
    command = [sys.executable, "-m", "bocage", "explore", *arguments, "--port", "0", "--no-browser"]
    met = True
    with (
        TemporaryDirectory() as work,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=os.environ | {"XDG_STATE_HOME": work}
        ) as server,
    ):
        try:
            page = browser.new_page(viewport={"width": 1400, "height": 900})
            page.goto(server.stdout.readline().strip())
            page.wait_for_selector('body[aria-busy="false"]')
            if name == "shots":  # A refined search takes seconds. It is greedy growth that follows a slider.
                page.click('#search [value="greedy"]')
                page.click("#by-cv")
                page.wait_for_selector('body[aria-busy="false"]')
            for label, steps in gestures(name):
                times = [page.evaluate(TIMED, step) for step in steps]
                median = statistics.median(times)
                met &= median < target
                print(
                    f"| {name} | {label} | {median:.0f} ms | {max(times):.0f} ms | {target} ms |", flush=True
                )
        finally:
            server.terminate()
    return met


def main():
    names = sys.argv[1:] or ["plane", *["shots"] * SHOTS.exists()]
    print("| Rows | Gesture | Median | Slowest | Target |\n| --- | --- | --- | --- | --- |")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--no-sandbox"] * (os.geteuid() == 0)
        )
        met = [measure(browser, name) for name in names]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
