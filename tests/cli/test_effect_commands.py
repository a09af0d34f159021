import json
import re

import numpy as np
import polars as pl
import pytest
from experiments import Design, simulate

import bocage

CHURN = Design(lambda x: np.full(x.shape[1], 0.8), lambda x: -0.7 * (x[0] > 0), 600, 0.5, 3, "classes")
FIT = ("--target", "left", "--treatment", "offer", "--folds", 2, "--threads", 1)


def write(path, seed=0, **more):
    trial = simulate(CHURN, seed)
    arms, left = np.where(trial.treated, "call", "letter"), np.where(trial.y, "yes", "no")
    pl.DataFrame(trial.columns).with_columns(left=left, offer=arms).with_columns(**more).write_csv(path)
    return path


def test_from_a_file_to_the_rows_that_are_worth_treating(command, tmp_path):
    train, test, model = write(tmp_path / "train.csv"), write(tmp_path / "test.csv", 1), tmp_path / "m"
    asked = "--control", "letter", "--better", "lower", "--treatment-cost", 0.3, "--strata", "town"
    files = "--save", model, "--rules", tmp_path / "rules.csv", "--sql", "sqlite", "--test", test
    printed = command("fit", train, *FIT, *asked, *files).out
    assert printed.startswith("Effect of offer on the rate of left = yes: “call” against “letter”\nOverall")
    assert "on 600 rows that the tree has not seen" in printed
    assert printed.startswith(command("show", model).out.strip())

    pl.read_csv(train)[1:].write_csv(tmp_path / "most.csv")
    assert "rows supplied" in command("evaluate", model, tmp_path / "most.csv").out

    command("predict", model, test, "--output", tmp_path / "answers.csv")
    answers = pl.read_csv(tmp_path / "answers.csv")
    assert answers["prediction"].to_list() == pytest.approx(bocage.load(model).predict(answers))
    assert (answers["treat"] == (answers["x0"] > 0)).mean() > 0.9
    assert (
        pl.read_csv(tmp_path / "rules.csv")["supplied_treated_rows"].sum()
        == (answers["offer"] == "call").sum()
    )

    own, dear = (
        json.loads(command("evaluate", model, train, "--json", *more).out)["uplift"]
        for more in ((), ("--treatment-cost", 0.9))
    )
    assert own["area"] == json.loads(command("show", model, "--json").out)["scores"][0]["area"]
    assert dear["share"] == 0
    assert dear["everyone"]["value"] == pytest.approx(own["everyone"]["value"] - 0.6)


def test_a_column_that_gives_the_outcome_away_is_flagged(command, tmp_path):
    train = write(tmp_path / "train.csv", reason=pl.when(left="yes").then(pl.lit("price")))
    assert "Left out 'reason' as a leak" in command("fit", train, *FIT, "--control", "letter").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "Say which is the control with --control"),
        (("--control", "letter"), "predicted from 'called'.*--strata.*--group"),
        (("--control", "letter", "--pairs"), "--pairs does not apply to an effect tree"),
        (("--control", "letter", "--time", "x1"), "--time does not apply to an effect tree"),
        (("--cost", "2"), "--treatment-cost says where"),
    ],
)
def test_refusals_name_the_option(command, tmp_path, options, message):
    train = write(tmp_path / "train.csv", called=pl.col("offer") == "call")
    assert re.search(message, command("fit", train, *FIT, *options, status=2).err, re.DOTALL)
