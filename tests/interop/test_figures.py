"""A tree's picture for a paper: its extra figures, PNG and PDF, and fonts."""

import io
import re

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread
from support import ROOT

import bocage
from bocage.errors import BocageWarning
from bocage.views.plots import fonts

PASSENGERS = pl.read_csv(ROOT / "src/bocage/data/titanic.csv").select("sex", "age", "survived")
EVERYTHING = {"counts": True, "intervals": True, "leaf_numbers": True}


def fitted(*roles, **parameters):
    return bocage.TreeClassifier(max_depth=2, **parameters).fit(PASSENGERS, "survived", *roles)


@pytest.mark.parametrize("class_weight", [None, {1: 4}])
def test_a_leaf_shows_the_counts_of_its_rows_and_the_interval_of_its_rule(class_weight):
    model = fitted(class_weight=class_weight)
    groups = re.findall(r"<g>.*</g>", bocage.export(model, "svg", **EVERYTHING))
    cards = [re.findall(r">([^<>]+)</text>", group) for group in groups]
    text, dot = str(bocage.describe(model, **EVERYTHING)), bocage.export(model, "dot", **EVERYTHING)
    for leaf in bocage.rules(model).leaves:
        outcomes = PASSENGERS["survived"].filter(model.apply(PASSENGERS) == leaf.node)
        count = f"{outcomes.sum()} of {len(outcomes)}"
        interval = f"{100 * leaf.training.low:.1f} to {leaf.training.high:.1%}"
        (card,) = (card for card in cards if f"leaf {leaf.node}" in card)
        assert {count, f"[{interval}]"} <= set(card)
        assert re.search(f"{count} +{interval} +{leaf.node}\n", text)
        assert rf"{count}\n[{interval}]\nleaf {leaf.node}" in dot


def test_counts_that_were_not_observed_are_refused():
    forest = bocage.ForestClassifier(2, max_depth=2).fit(PASSENGERS, "survived")
    for model, problem in [
        (fitted(np.arange(len(PASSENGERS)) % 3 + 1), "had weights"),
        (forest.estimators_[0], "estimates only"),
        (forest, "single tree"),
        (bocage.TreeRegressor(max_depth=1).fit(PASSENGERS, "survived"), "is for classes"),
    ]:
        with pytest.raises(bocage.BocageError, match=problem):
            bocage.describe(model, counts=True)


def test_the_command_writes_png_and_pdf(command, tmp_path):
    model = fitted()
    model.save(tmp_path / "m")
    command("export", tmp_path / "m", "--output", tmp_path / "t.png", "--dpi", 100)
    width = float(re.search(r'width="([\d.]+)"', bocage.export(model, "svg"))[1])
    pixels = imread(tmp_path / "t.png")
    assert pixels.shape[1] == pytest.approx(width, abs=1)
    assert 0.05 < (pixels[..., :3].min(axis=2) < 0.95).mean() < 0.6
    command("export", tmp_path / "m", "--output", tmp_path / "t.pdf", "--counts", "--leaf-numbers")
    pdf = (tmp_path / "t.pdf").read_bytes()
    assert pdf == bocage.export(model, "pdf", counts=True, leaf_numbers=True) != bocage.export(model, "pdf")
    assert pdf.startswith(b"%PDF")
    assert b"/Type3" not in pdf
    assert (
        "--dpi does not apply" in command("export", tmp_path / "m", "--to", "pdf", "--dpi", 99, status=2).err
    )


def test_a_script_without_a_font_is_named(monkeypatch):
    monkeypatch.setattr(fonts, "_best_font", lambda wanted: None)
    model = fitted().with_display(names={"sex": "性别", "age": "возраст"})
    with pytest.raises(bocage.BocageError, match="No font on this machine can draw '性别'"):
        bocage.export(model, "png")
    with pytest.warns(BocageWarning, match="No font on this machine"):
        bocage.rules(model).plot(Figure().add_subplot())


def test_a_font_of_the_machine_draws_another_script():
    if fonts._best_font(frozenset("性别年龄")) is None:
        pytest.skip("This machine has no Chinese font.")
    one, other = (bocage.export(fitted(), "png", names={"sex": name}, dpi=60) for name in ("性别", "年龄"))
    # Boxes would look alike.
    assert not np.array_equal(imread(io.BytesIO(one)), imread(io.BytesIO(other)))
