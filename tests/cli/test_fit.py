import io
import json
import sqlite3
from contextlib import closing, redirect_stdout

import numpy as np
import polars as pl
import pytest
from support import FEATURES, ROOT, mixed_table, shared, slow

import bocage
from bocage.cli import run

TITANIC = ROOT / "src/bocage/data/titanic.csv"
#: Far quicker than the default search, for tests that hold of any tree.
SHALLOW = ("--max-depth", 3)


@pytest.fixture
def table(tmp_path):
    mixed_table().write_csv(tmp_path / "table.csv")
    return tmp_path / "table.csv"


@pytest.fixture
def fit(command, tmp_path):
    def fit_frame(frame, *options, status=0):
        pl.DataFrame(frame).write_csv(tmp_path / "given.csv")
        return command("fit", tmp_path / "given.csv", *options, status=status)

    return fit_frame


@pytest.fixture(scope="module")
def default_fit(tmp_path_factory):
    """The folder of the Titanic's model and rules, and what the command printed."""
    folder = tmp_path_factory.mktemp("titanic")
    outputs = ["--save", str(folder / "m"), "--rules", str(folder / "rules.csv"), "--sql", "sqlite"]
    with redirect_stdout(io.StringIO()) as printed:
        assert run(["fit", str(TITANIC), "--target", "survived", *outputs]) == 0
    return folder, printed.getvalue()


def test_the_titanic_prints_questions_answers_and_three_scores(command):
    printed = command("fit", shared("titanic3.csv"), "--target", "survived", "--features", "sex,age,pclass")
    for part in (
        "sex is female",
        "age ≤ 9.5",
        "pclass ≥ 3",
        "93.2%",
        "250",
        "training",
        "cross-validated",
        "61.8%",
    ):
        assert part in printed.out
    assert "as 2 classes" in printed.err


def test_show_prints_what_fit_printed(command, default_fit):
    folder, printed = default_fit
    assert "sex is female" in printed
    assert command("show", folder / "m").out == printed


def test_a_large_tree_is_folded_and_smaller_sizes_are_scored(command, table):
    printed = command("fit", table, "--target", "amount", "--features", "age,size", "--prune", "none").out
    assert "the rest are folded" in printed
    assert "Smaller trees would score" in printed
    assert len(printed.splitlines()) < 80


def test_a_tree_no_better_than_the_average_says_so(fit):
    noise = dict(zip("xy", np.random.default_rng(0).normal(size=(2, 200)), strict=True))
    for options in ((), ("--max-depth", 3)):
        assert "no better than always answering the average" in fit(noise, "--target", "y", *options).out


@pytest.mark.parametrize(
    ("target", "options", "said"),
    [
        ("tier", (), "3 classes"),
        ("bought", (), "2 classes"),
        ("age", (), "a number"),
        ("bought", ("--task", "regression"), ""),
    ],
)
def test_the_task_follows_the_target(command, table, target, options, said):
    printed = command("fit", table, "--target", target, "--features", "size", "--json", *SHALLOW, *options)
    assert said in printed.err
    assert (json.loads(printed.out)["target"]["classes"] is not None) == ("classes" in said)


@pytest.mark.parametrize("family", ["tree", "forest", "boosting"])
def test_the_command_fits_the_model_that_python_does(command, tmp_path, family):
    frame, features = mixed_table(150), ",".join(FEATURES)
    frame.write_csv(table := tmp_path / "table.csv")
    command(
        "fit", table, "--target", "tier", "--features", features, "--model", family, "--save", tmp_path / "m"
    )
    written = pl.read_csv(io.StringIO(command("predict", tmp_path / "m", table).out))
    model = getattr(bocage, f"{family.title()}Classifier")().fit(frame.select(FEATURES), frame["tier"])
    assert written.columns[: frame.width + 1] == [*frame.columns, "prediction"]
    assert written["prediction"].to_list() == model.predict(frame).tolist()
    assert written[:, -3:].to_numpy() == pytest.approx(model.predict_proba(frame))


def test_held_out_rows_are_scored_and_not_learnt_from(command, table, tmp_path):
    options = ("--target", "amount", "--features", ",".join(FEATURES), "--json", *SHALLOW)
    found = json.loads(command("fit", table, *options, "--holdout", 0.25).out)
    assert (found["nodes"][0]["rows"], found["scores"][-1]["n_rows"]) == (450, 150)

    others = mixed_table(seed=1)
    others.write_parquet(tmp_path / "test.parquet")
    found = json.loads(
        command("fit", table, *options, "--test", tmp_path / "test.parquet", "--save", tmp_path / "m").out
    )
    assert found["scores"][-1]["source"] == "held-out"
    assert found["scores"][-1]["skill"] == pytest.approx(
        bocage.load(tmp_path / "m").score(others, others["amount"])
    )
    assert (
        json.loads(command("fit", table, *options, "--test", table).out)["scores"][-1]["source"] == "training"
    )


@pytest.mark.parametrize(
    ("option", "column", "kind"), [("--group", "age", "groups"), ("--time", "day", "time")]
)
def test_a_group_or_a_time_shapes_the_folds_and_is_no_feature(fit, tmp_path, option, column, kind):
    options = ("--target", "amount", "--ignore", "tier,bought", "--json", "--save", tmp_path / "m")
    printed = fit(mixed_table(150), *options, option, column)
    assert json.loads(printed.out)["folds"]["kind"] == kind
    assert column not in bocage.load(tmp_path / "m").feature_names_in_


def test_rates_come_with_an_expected_count_where_the_exposure_is_present(fit, command, tmp_path):
    frame = {"young": [1, 1, 0, 0], "years": [0.5, 1.5, 2, 2], "claims": [1, 3, 0, 1]}
    fit(frame, "--target", "claims", "--exposure", "years", "--prune", "none", "--save", tmp_path / "m")
    written = pl.read_csv(io.StringIO(command("predict", tmp_path / "m", tmp_path / "given.csv").out))
    assert written["prediction"].to_list() == pytest.approx([2, 2, 0.25, 0.25])
    assert written["expected"].to_list() == pytest.approx([1, 3, 0.5, 0.5])
    (tmp_path / "new.csv").write_text("young\n1\n")
    assert command("predict", tmp_path / "m", tmp_path / "new.csv").out == "young,prediction\n1,2.0\n"


def test_rows_without_a_target_are_counted(fit):
    assert "Left out 2 rows" in fit({"x": [1, 5, 3, 4], "y": ["a", None, "b", None]}, "--target", "y").err


def test_spellings_merged_by_the_command_route_alike_in_python(fit, tmp_path):
    frame = {"town": ["Lyon", "Lyon", " LYON", "Nice", "Nice", "Nice", "Nice"], "y": list("aaabbbb")}
    assert "Merged spellings" in fit(frame, "--target", "y", "--prune", "none", "--save", tmp_path / "m").err
    assert bocage.load(tmp_path / "m").predict(pl.DataFrame(frame)).tolist() == frame["y"]


def test_identifiers_are_left_out_and_named_until_asked_for(fit):
    random = np.random.default_rng(0)
    distinct = random.choice(10**6, (3, 50), replace=False)
    frame = {
        "n": range(1, 51),
        "who": [f"P{n}" for n in distinct[0]],
        "CustomerID": distinct[1],
        "paid": distinct[2],
        "y": random.random(50),
    }
    assert json.loads(fit(frame, "--target", "y", "--json").out)["identifiers"] == ["n", "who", "CustomerID"]
    assert "Left out 'who' as an identifier" in fit(frame, "--target", "y").err
    assert " n ≤" in fit(frame, "--target", "y", "--features", "n", "--max-depth", 1).out


@pytest.mark.parametrize(
    ("file", "options", "identifiers", "leaks"),
    [
        ("maisons.csv", ["--target", "prix"], [], set()),
        ("titanic3.csv", ["--target", "survived"], ["name"], {"boat", "body"}),
        ("tables/ames.parquet", ["--target", "price"], ["Order", "PID"], set()),
        slow("tables/diamonds.parquet", ["--target", "price"], [], set()),
        slow(
            "tables/diabetes130.parquet", ["--target", "readmitted"], ["encounter_id", "patient_nbr"], set()
        ),
        slow(
            "tables/beMTPL97.parquet",
            ["--target", "nclaims", "--exposure", "expo"],
            ["id"],
            {"claim", "amount", "average"},
        ),
    ],
)
def test_the_traps_of_real_tables_are_found_and_no_others(command, file, options, identifiers, leaks):
    found = json.loads(command("fit", shared(file), *options, "--max-depth", 1, "--json").out)
    assert found["identifiers"] == identifiers
    assert {leak["column"] for leak in found["leaks"]} == leaks


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "--target"),
        (("--target", "survive"), "Did you mean 'survived'"),
        (("--target", "survived", "--features", "survived"), "is the target"),
        (("--target", "survived", "--features", "sex", "--ignore", "age"), "not both"),
        (("--target", "survived", "--max-depth", "0"), "max-depth"),
        (("--target", "survived", "--max-depth", "deep"), "max-depth"),
        (("--target", "survived", "--prune", "hard"), "--prune takes"),
        (("--target", "survived", "--holdout", "25"), "holdout"),
        (("--target", "survived", "--weight", "age"), "weight 'age' is missing"),
        (("--target", "survived", "--exposure", "sex"), "must hold numbers"),
        (("--target", "sex", "--task", "regression"), "must hold numbers"),
        (("--target", "survived", "--colour"), "--colour"),
        (("--target", "survived", "--save", TITANIC), "titanic.csv"),
        (("--target", "survived", "--save", ROOT / "absent" / "m"), "absent"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(command, options, message):
    printed = command("fit", TITANIC, *options, status=2)
    assert message in printed.err.splitlines()[-1]
    assert not printed.out


def test_a_missing_or_foreign_model_is_named(command, tmp_path):
    assert "absent: No such file" in command("show", tmp_path / "absent", status=2).err
    assert "cannot be opened as a Bocage model" in command("predict", TITANIC, TITANIC, status=2).err


def test_the_leaf_column_numbers_segments_as_rules_do(command, default_fit):
    model = default_fit[0] / "m"
    written = pl.read_csv(io.StringIO(command("predict", model, TITANIC, "--leaf").out))
    leaves = bocage.rules(bocage.load(model)).leaves
    assert dict(written["leaf"].value_counts().rows()) == {leaf.node: leaf.training.rows for leaf in leaves}


def test_each_rules_sql_selects_the_rows_that_predict_gives_its_leaf(command, default_fit, tmp_path):
    model, rules = default_fit[0] / "m", default_fit[0] / "rules.csv"
    rows = pl.read_csv(io.StringIO(command("predict", model, TITANIC, "--leaf").out))
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE t (sex, age, pclass, leaf)")
        database.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows["sex", "age", "pclass", "leaf"].rows())
        for leaf, count, sql in pl.read_csv(rules)["leaf", "training_rows", "sql"].rows():
            assert database.execute(f"SELECT leaf FROM t WHERE {sql}").fetchall() == [(leaf,)] * count
    command("rules", model, "--output", tmp_path / "again.csv", "--sql", "sqlite")
    assert (tmp_path / "again.csv").read_text("utf-8") == rules.read_text("utf-8")


def test_the_notices_lead_from_a_raw_table_of_claims_to_a_tariff(fit, tmp_path):
    random = np.random.default_rng(0)
    years, young = random.uniform(0.1, 1, 2000), random.integers(0, 2, 2000)
    claims = random.poisson(years * (0.1 + 0.5 * young))
    policies = {"years_at_risk": years, "young": young, "claims": claims, "paid, net": claims * 100}
    notices = fit(policies, "--target", "claims", *SHALLOW).err
    assert "--exposure years_at_risk" in notices
    assert """--ignore '"paid, net"'""" in notices

    advised = ["--exposure", "years_at_risk", "--ignore", '"paid, net"']
    notices = fit(policies, "--target", "claims", *advised, "--rules", tmp_path / "tariff.csv").err
    assert "--" not in notices
    tariff = pl.read_csv(tmp_path / "tariff.csv")
    assert tariff["training_exposure"].sum() == pytest.approx(years.sum())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--search optimal --max-depth 30", "With --search optimal, --max-depth must be"),
        ("--model boosting --criterion gini", "--criterion must be"),
        ("--name agee=x", "Did you mean 'age'?"),
        ("--sql sqlite", "Give --rules too"),
        ("--rules r.csv --sql sqlit", "no SQL dialect"),
        ("--rules r.csv --model forest", "--rules does not apply"),
        ("--rules r.docx", "End its name in .csv"),
        ("--exposure age --criterion squared_error", "needs --criterion poisson"),
        ("--task regression --search optimal --max-depth 2 --objective brier", "--objective is for classes"),
        ("--title Who", "Give --report too"),
    ],
)
def test_a_mistake_names_the_option_and_writes_nothing(command, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    printed = command("fit", TITANIC, "--target", "survived", "--save", "m", *options.split(), status=2)
    assert message in printed.err
    assert list(tmp_path.iterdir()) == []


def test_help_says_what_each_command_does(command):
    assert "Learn a tree from a table" in command("--help").out
    options = command("fit", "--help").out
    assert "The most leaves." in options
    assert "default: ()" not in options


def test_no_rule_in_a_file_opens_like_a_formula(fit, tmp_path):
    x = np.repeat([-4, -2, 0], 10)
    fit({"=x": x + 0.25, "y": x == -2}, "--target", "y", "--max-depth", 2, "--rules", tmp_path / "r.csv")
    assert sorted(pl.read_csv(tmp_path / "r.csv")["rule"].str.head(2)) == ["(-", "(=", "(="]


def test_pairs_ask_about_a_formula_and_the_saved_model_reads_only_real_columns(fit, command, tmp_path):
    rows = pl.DataFrame(np.random.default_rng(0).uniform(1, 9, (300, 2)).round(2), ["amount", "price"])
    rows = rows.with_columns(dear=pl.col("amount") > 2 * pl.col("price"))
    fit(rows, "--target", "dear", "--pairs", "--max-depth", "1", "--save", tmp_path / "m.bocage")
    assert bocage.load(tmp_path / "m.bocage").model_.schema.names == ("amount", "price", "amount / price")
    command("predict", tmp_path / "m.bocage", tmp_path / "given.csv", "--output", tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["prediction"].to_list() == rows["dear"].to_list()


def test_test_rows_that_were_copied_from_training_are_left_out(command, table, tmp_path):
    pl.concat([mixed_table()[:100], mixed_table(50, seed=1)]).write_parquet(tmp_path / "test.parquet")
    options = ("--target", "amount", "--features", ",".join(FEATURES), "--json", *SHALLOW)
    result = command("fit", table, *options, "--test", tmp_path / "test.parquet")
    assert json.loads(result.out)["scores"][-1]["n_rows"] == 50
    assert "Left out 100 of the 150 test rows" in result.err
