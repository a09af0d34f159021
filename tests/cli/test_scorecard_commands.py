"""A card is applied here as a reader would: from its printed words and numbers alone."""

import json
import math
import re

import polars as pl
import pytest
from support import ROOT

import bocage

TITANIC = ROOT / "src/bocage/data/titanic.csv"
FIT = ("fit", TITANIC, "--target", "survived", "--features", "sex,age,pclass", "--model", "scorecard")
QUICK = ("--max-questions", 5, "--folds", 2)


def holds(condition, row):
    condition = condition.strip("()").removesuffix("*")
    if found := re.fullmatch(r"sex is (\w+)", condition):
        return row["sex"] == found[1]
    name = re.search(r"age|pclass", condition)[0]
    if row[name] is None or "is missing" in condition:
        return row[name] is None and "missing" in condition
    test = condition.removesuffix(" or missing").replace(" = ", " == ").replace("≤", "<=").replace("≥", ">=")
    return eval(test, {name: row[name]})


@pytest.mark.parametrize("label", [1, 0])
def test_adding_the_printed_points_gives_the_prediction(command, tmp_path, label):
    saved, sheet = tmp_path / "card.bocage", tmp_path / "card.xlsx"
    printed = command(*FIT, *QUICK, "--label", label, "--save", saved, "--rules", sheet).out
    pattern = r"(?m)^(\S.*?(?:sex|age|pclass).*?|(?:sex|age|pclass).*?)  +(\d+) +([\d.]+)% +(\d+)$"
    lines = re.findall(pattern, printed)
    offset, step = map(float, re.search(r"score = (\S+) \+ (\S+) × total", printed).groups())
    least = int(re.search(rf"The answer is {label} for a total of (\d+) or more", printed)[1])
    rows, card = bocage.example("titanic"), bocage.load(saved)
    taken = [
        [all(holds(part, row) for part in rule.split(" and ")) for row in rows.to_dicts()]
        for rule, *_ in lines
    ]
    totals = sum(int(line[1]) * pl.Series(mask).cast(int) for line, mask in zip(lines, taken, strict=True))
    chances = [1 / (1 + math.exp(-(offset + step * total))) for total in totals]
    assert chances == pytest.approx(card.predict_proba(rows)[:, label], rel=1e-12)
    assert ((totals >= least).to_numpy() == (card.predict(rows) == label)).all()
    for (_, _, observed, count), mask in zip(lines, taken, strict=True):
        hits = rows["survived"].filter(mask) == label
        assert (f"{100 * hits.mean():.1f}", str(len(hits))) == (observed, count)

    written = pl.read_excel(sheet, engine="openpyxl").head(len(lines))
    assert written.select("rule", "points").rows() == [(rule, int(points)) for rule, points, *_ in lines]
    case = json.loads(command("explain", saved, TITANIC, "--row", 3, "--json").out)["cases"][0]
    assert case["totals"] == [totals[2]]
    assert totals[2] - sum(line["gain"] for line in case["lines"]) == pytest.approx(totals.mean())


def test_the_comparison_gives_each_family_its_size_and_the_card_its_one_score(command):
    found = json.loads(command(*FIT, *QUICK, "--compare", "--json").out)
    card, tree, boosting, linear = found["comparison"]["models"]
    assert [one["kind"] for one in (card, tree, boosting)] == ["scorecard", "tree", "boosting"]
    assert card["n_questions"] == sum(len(table["lines"]) - 1 for table in found["tables"])
    assert 0 < tree["n_questions"] < 20 < boosting["n_questions"]
    assert linear["n_questions"] is None
    assert card["scores"]["skill"]["value"] == pytest.approx(found["scores"][0]["skill"], abs=1e-12)


@pytest.mark.parametrize("option", [("--max-depth", 2), ("--rules", "card.csv", "--sql", "duckdb")])
def test_an_option_that_a_card_has_no_use_for_is_refused(command, option):
    assert "does not apply" in command(*FIT, *option, status=2).err


@pytest.mark.parametrize("label", [1, 0])
def test_a_weighted_card_gives_true_chances_its_decision_and_bands_of_totals(command, tmp_path, label):
    saved, sheet = tmp_path / "card.bocage", tmp_path / "card.csv"
    options = ("--label", label, "--class-weight", "1=6", "--cutoff", 0.4, "--save", saved, "--rules", sheet)
    printed = " ".join(command(*FIT, *QUICK, *options).out.split())
    rows, card = bocage.example("titanic"), bocage.load(saved)
    totals, acted = card.points(rows).sum_horizontal(), card.predict(rows) == label
    offset = float(re.search(r"For a true chance, use (\S+) in place", printed)[1])
    chances = 1 / (1 + (-offset - card.step_ * totals).exp())
    assert chances.mean() == pytest.approx((rows["survived"] == label).mean(), abs=0.04)
    assert ((chances >= 0.4).to_numpy() == acted).all()
    cutoff = float(re.search(r"changes at an estimate of about (\S+)%", printed)[1]) / 100
    assert ((card.predict_proba(rows)[:, label] >= cutoff) == acted).all()
    assert f"Decision: answer {label} where its probability is at least 40%" in sheet.read_text("utf-8")
    assert f"(estimated rate of {label}: " in command("explain", saved, TITANIC, "--row", 3).out

    watched = bocage.monitor(card, rows)
    for segment in watched.segments:
        assert segment.new.rows == totals.is_between(*segment.band.totals).sum()
    assert re.search(r"\d+ ≤ total ≤ \d+", str(watched))
    assert "+0.0 pts" not in str(watched)
