"""What the report says is true of the raw rows, and says whose it is."""

import html
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import prose

import bocage
from bocage.study.compare import rivals


def section(page, name):
    return re.search(rf'<section id="{name}".*?</section>', page, re.DOTALL)[0]


def header(page):
    return prose(re.search("<header>.*?</header>", page, re.DOTALL)[0])


def table_rows(markup):
    return [
        re.findall("<td.*?</td>", row, re.DOTALL) for row in re.findall("<tr.*?</tr>", markup, re.DOTALL)
    ][1:]


def passes(table, condition):
    if bounded := re.fullmatch(r"(?:(\d+) ≤ )?age (≤|≥) (\d+)", condition):
        low, sign, bound = bounded.groups()
        return table.age >= int(bound) if sign == "≥" else table.age.between(int(low or 0), int(bound))
    negation, levels = re.fullmatch("shop is (none of )?(.*)", condition).groups()
    return table.shop.isin(re.split(", | or ", levels)) != bool(negation)


def test_each_segments_conditions_are_complete_and_select_its_rows(write):
    random = np.random.default_rng(0)
    shop, age = random.integers(0, 30, 1500), random.integers(20, 80, 1500)
    table = pd.DataFrame({"shop": [f"s{at}" for at in shop], "age": age})
    table["y"] = random.random(1500) < 0.1 + 0.5 * (shop < 13) + 0.3 * (age > 50)
    page = write(bocage.TreeClassifier(max_depth=2).fit(table, "y"), table)
    lists = dict(re.findall(r"List (\d+): (.*?)\.", prose(section(page, "lists"))))
    rows = table_rows(section(page, "segments"))
    assert len(rows) == 4 and len(lists) == 2
    for number, conditions, _, observed, count, *_ in rows:
        listed = map(html.unescape, re.findall("<li>(.*?)</li>", conditions))
        whole = [re.sub(r".* \(list (\d+)\)", lambda found: lists[found[1]], one) for one in listed]
        inside = table[np.all([passes(table, one) for one in whole], axis=0)]
        assert (prose(count), prose(observed).split()[0]) == (str(len(inside)), f"{inside.y.mean():.1%}")
        assert f'id="segment-{prose(number)}"' in number and f"segment {prose(number)}<" in page


def test_a_list_of_levels_that_would_fill_pages_is_not_printed(write):
    codes = np.tile(np.arange(120), 10)
    X, y = {"code": [f"{code:059}x" for code in codes]}, codes % 2
    text = prose(write(bocage.TreeRegressor(max_depth=1).fit(X, y), X, y))
    assert "57 others (list 1)" in text and "List 1: there are too many levels to print" in text


def test_a_headline_segment_of_a_large_tree_is_in_the_tree_and_in_the_table(write):
    x = np.r_[np.arange(400), np.full(12, 1000), np.full(12, 2000)]
    y = np.r_[np.random.default_rng(0).normal(size=400), np.full(12, 0.01), np.full(12, 0.02)]
    model = bocage.TreeRegressor(ccp_alpha=0).fit({"x": x}, y)
    page = write(model, {"x": x}, y, test=({"x": x + 0.1}, y))
    cards = re.findall(r'href="#(segment-\d+)".*?data-node="(\d+)"', page.partition("<nav")[0], re.DOTALL)
    assert len(cards) == 2
    for anchor, node in cards:
        assert re.search(f'id="{anchor}"[^>]*><a href="#tree" data-node="{node}"', page)
        panel = re.search(f'<template id="node-{node}">(.*?)</template>', page, re.DOTALL)[1]
        assert f"Segment {anchor.removeprefix('segment-')} is final" in panel


def test_an_ensembles_first_screen_says_that_the_segments_are_the_small_trees(write):
    table = bocage.example("titanic")
    model = bocage.ForestClassifier(n_estimators=5, min_samples_leaf=20, max_features=1).fit(
        table, "survived"
    )
    text = header(write(model, table))
    assert "These segments are those of the small tree" in text and "first question" not in text
    assert re.search(r"% observed The highest.* The model's average answer here is [\d.]+%", text)


def test_it_warns_of_a_tiny_headline_segment_and_of_a_clearly_better_model(write):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    y = X.sum(axis=1) + random.normal(size=300) / 10
    model = bocage.TreeRegressor(max_leaf_nodes=8, search="greedy").fit(X, y)
    text = header(write(model, X, y))
    line = bocage.compare(model, X, y, baselines=["linear"]).models[1]
    assert f"a linear model leads this one by {100 * line.gain.value:.1f} pts" in text
    count = int(re.search(r"Segment \d, shown above, is small: it holds (\d+) rows", text)[1])
    assert count < 30 and count in np.bincount(model.apply(X))


def test_groups_show_the_straight_line_that_ranks_them_wrongly(write):
    distance = np.tile(np.arange(9), 60)
    shots = pd.DataFrame({"distance": distance, "zone": np.array(["rim", "mid", "three"])[distance // 3]})
    shots["points"] = (
        np.array([1.4, 0.8, 1.1])[distance // 3] + np.random.default_rng(0).normal(size=540) / 10
    )
    model = bocage.TreeRegressor(max_depth=2).fit(shots[["distance"]], shots.points)
    groups = section(write(model, shots, "points", by="zone"), "groups")
    shots["line"] = np.polyval(np.polyfit(distance, shots.points, 1), distance)
    for zone, _, actual, _, line, _ in (map(prose, row) for row in table_rows(groups)):
        means = shots[shots.zone == zone][["points", "line"]].mean()
        assert (float(actual.split()[0]), float(line)) == pytest.approx(tuple(means), abs=0.005)
    assert re.search(r"a straight line misses.* wrongly ranks mid \(.*\) above three", prose(groups))


def test_importance_is_this_trees_and_the_overall_rate_has_one_value(write):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.normal(size=600), "years": random.uniform(0.2, 1, 600)})
    table["twin"] = table.a + random.normal(size=600) / 5
    table["claims"] = random.poisson(table.years * (1 + 2 * (table.a + table.twin > 0)))
    model = bocage.TreeRegressor(max_depth=1).fit(table[:500], "claims", exposure="years")
    page, asked = write(model, table[:500]), model.feature_names_in_[model.feature_importances_.argmax()]
    assert [(prose(row[0]), prose(row[-1])) for row in table_rows(section(page, "importance"))] == [
        (asked, "100.0%")
    ]
    known, new = (part.claims.sum() / part.years.sum() for part in (table[:500], table[500:]))
    overall = re.findall(r"against ([\d.]+) overall|the figure is ([\d.]+)\.", header(page))
    assert set(map("".join, overall)) == {f"{known:.3f}"} and len(overall) == 3
    assert f"against {new:.3f} in the 100 rows scored" in header(write(model, table[:500], test=table[500:]))


def test_other_trees_are_set_against_this_tree(write):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.normal(size=300)})
    table["copy"], table["y"] = 2 * table.a, (table.a > 0) + random.normal(size=300) / 10
    model = bocage.TreeRegressor(max_leaf_nodes=2).fit(table, "y")
    text = prose(section(write(model, table), "alternatives"))
    assert "1 of them does about as well as this tree" in text and "This tree a ≤" in text
    assert "The columns a and copy can stand in for each other" in text


def test_the_report_repeats_the_fits_rivals_without_fitting_them_again(command, tmp_path, monkeypatch):
    X = np.random.default_rng(0).normal(size=(250, 3))
    pd.DataFrame(X, columns=list("abc")).assign(y=X.sum(axis=1)).to_csv(tmp_path / "rows.csv", index=False)
    fitted, fit_on_each = [], rivals._fit_on_each
    monkeypatch.setattr(
        rivals, "_fit_on_each", lambda rival, *rest: fitted.append(rival.options) or fit_on_each(rival, *rest)
    )
    printed = command("fit", tmp_path / "rows.csv", "--target", "y", "--report", tmp_path / "r.html").out
    told = re.search(r"(\d\.\d\d) with boosting", " ".join(printed.split()))[1]
    shown = re.search(r"--model boosting \+([\d.]+) pts", prose((tmp_path / "r.html").read_text("utf-8")))[1]
    assert float(shown) / 100 == pytest.approx(float(told), abs=0.0056)
    assert len(fitted) == len(set(fitted)) == 4


@pytest.mark.slow
def test_the_command_writes_a_report_without_scikit_learn(tmp_path):
    bocage.example("titanic").write_csv(tmp_path / "rows.csv")
    program = "import sys; sys.modules['sklearn'] = None; from bocage.cli import main; main()"
    options = ["fit", "rows.csv", "--target", "survived", "--report", "r.html"]
    subprocess.run([sys.executable, "-c", program, *options], cwd=tmp_path, check=True, capture_output=True)
    assert "Logistic model" in (tmp_path / "r.html").read_text("utf-8")


def test_a_curve_that_is_still_rising_or_absent_is_not_said_to_have_peaked(write):
    x = np.random.default_rng(0).random((300, 1))
    model = bocage.TreeRegressor(max_depth=2, ccp_alpha="cv").fit(x, x[:, 0] ** 2)
    page = write(model, x, x[:, 0] ** 2)
    assert "a larger tree may do better" in page and "Past the peak" not in page
    assert "blue curve" not in write(model.collapse(1), x, x[:, 0] ** 2)
