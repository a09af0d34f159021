import json

import numpy as np
import polars as pl
import pytest
from support import real_table, shared, slow

import bocage
from bocage.cli.column_options import EVERY_COLUMN
from bocage.cli.training import choose_columns
from bocage.data.dataset import learn_dataset
from bocage.data.files.formats import parquet
from bocage.engine.runtime.threads import ThreadBudget
from bocage.study.screening import find_leaks

T = pl.DataFrame(bocage.example())
RECODED = T.with_columns(pl.col("sex").replace({"male": "M", "female": "F"}))


@pytest.fixture
def written(tmp_path):
    def write(table, name="table.csv"):
        (table.write_csv if name.endswith(".csv") else table.write_parquet)(tmp_path / name)
        return tmp_path / name

    return write


@pytest.fixture
def saved(tmp_path):
    bocage.TreeClassifier(max_depth=3).fit(T, "survived").save(tmp_path / "model.bocage")
    return tmp_path / "model.bocage"


@pytest.fixture
def fitted(command, written):
    """What `fit --json` prints of a table: its facts, and its notices."""

    def fit(table, *options):
        printed = command("fit", written(table), "--json", *options)
        return json.loads(printed.out), printed.err

    return fit


@pytest.mark.parametrize(
    ("table", "told"),
    [
        (
            RECODED,
            "'sex' holds a level that the model does not list, such as 'M', 'F', in 1,309 of 1,309 rows",
        ),
        (T.with_columns(age=None), "'age' is missing in 1,309 of 1,309 rows (20% in training)"),
    ],
)
def test_a_broken_feed_stops_predict_unless_it_is_allowed(command, saved, written, table, told):
    refused = command("predict", saved, written(table), status=2)
    assert told in refused.err
    assert "--allow-unknown" in refused.err
    assert not refused.out
    allowed = command("predict", saved, written(table), "--allow-unknown")
    assert told in allowed.err
    assert len(allowed.out.splitlines()) == 1 + T.height


def test_a_sound_feed_passes_silently_and_a_few_unknown_cells_are_counted(command, saved, written):
    assert not command("predict", saved, written(T)).err
    assert "in 19 of 19 rows" in command("predict", saved, written(RECODED.head(19))).err
    assert "in 3 of 1,312 rows" in command("predict", saved, written(pl.concat([T, RECODED.head(3)]))).err


def test_a_streamed_file_is_judged_whole_and_replaces_nothing(command, saved, written, tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 800)
    output = tmp_path / "answers.csv"
    command("predict", saved, written(pl.concat([RECODED.head(600), T]), "a.parquet"), "--output", output)
    late = written(pl.concat([T.head(600), RECODED]), "a.parquet")
    before = output.read_bytes(), sorted(tmp_path.iterdir())
    assert "1,309 of 1,909 rows" in command("predict", saved, late, "--output", output, status=2).err
    assert (output.read_bytes(), sorted(tmp_path.iterdir())) == before


def test_other_commands_tell_of_a_broken_feed(command, saved, written):
    assert command("evaluate", saved, written(RECODED.head(500))).err.count("such as 'M', 'F'") == 1


def test_commands_need_only_the_columns_that_are_asked_about(command, written, tmp_path):
    bocage.TreeClassifier(max_depth=1).fit(T, "survived").save(model := tmp_path / "model.bocage")
    rows = T.select("sex", "survived").head(500)
    answers = pl.read_csv(command("predict", model, written(rows)).out.encode())
    assert answers["prediction"].to_list() == (rows["sex"] == "female").cast(int).to_list()
    assert "sex" in command("explain", model, written(rows)).out
    assert (
        command("evaluate", model, written(rows)).out == command("evaluate", model, written(T.head(500))).out
    )


def visits(n_patients, n_visits, name="patient_id", seed=0):
    """The target belongs to the patient, whom `height` singles out, and nothing predicts it."""
    random = np.random.default_rng(seed)
    patient = np.repeat(np.arange(n_patients), n_visits)
    height, y = random.normal(170, 10, n_patients).round(2), random.integers(2, size=n_patients)
    return pl.DataFrame(
        {
            name: 1000 + patient,
            "height": height[patient],
            "bp": random.normal(size=len(patient)),
            "y": y[patient],
        }
    )


def validated_accuracy(facts):
    return next(score["accuracy"] for score in facts["scores"] if score["source"] == "cross-validated")


@pytest.mark.parametrize("as_text", [False, True])
def test_a_repeated_id_is_no_feature_and_groups_the_folds(fitted, as_text):
    table = visits(150, 5).with_columns(
        pl.format("P{}" if as_text else "{}", "patient_id").alias("patient_id")
    )
    facts, notices = fitted(table, "--target", "y", "--prune", "cv")
    assert facts["identifiers"] == ["patient_id"]
    assert facts["roles"] == {"groups": "patient_id"}
    assert "stay together" in notices
    assert validated_accuracy(facts) < 0.62


def test_options_overrule_the_choice_of_identifiers_and_groups():
    table = visits(150, 5).with_columns(ward=pl.col("patient_id") // 10)

    def chosen(**options):
        return choose_columns(table, type(EVERY_COLUMN)(**options).request("y"), ())

    assert (chosen(group="ward").roles, chosen(group="ward").identifiers) == (
        {"groups": "ward"},
        ["patient_id"],
    )
    for options in ({"features": ("patient_id,bp",)}, {"categorical": ("patient_id",)}):
        assert "patient_id" in chosen(**options).features
        assert not chosen(**options).roles


@pytest.mark.parametrize(
    "table",
    [
        visits(50, 4, "store_id"),
        visits(50, 100, "store_id"),
        visits(200, 100, "store_id"),
        visits(80, 5, "visit_number"),
        visits(150, 5, "paid"),
    ],
)
def test_codes_and_counts_stay_features(table):
    assert choose_columns(table, EVERY_COLUMN.request("y"), ()).features == table.columns[:-1]


def test_features_keeps_text_that_names_the_rows(command, written, tmp_path):
    table = visits(100, 1).with_columns(name=pl.format("n{}", "patient_id"))
    options = "--target", "y", "--features", "name,bp", "--save", tmp_path / "model.bocage"
    assert "Left out" not in command("fit", written(table), *options).err
    assert not bocage.load(tmp_path / "model.bocage").model_.schema.columns[0].left_out


def test_a_column_that_tells_by_being_missing_is_left_out_unless_it_is_asked_for(fitted):
    table = T.with_columns(boat=pl.when(pl.col("survived") == 1).then(pl.int_range(pl.len()) % 9))
    pruned = "--target", "survived", "--prune", "cv"
    facts, notices = fitted(table, *pruned)
    assert "Left out 'boat' as a leak" in notices
    assert facts["scores"] == fitted(T, *pruned)[0]["scores"]
    for options in (("--features", "boat,sex"), ("--categorical", "boat")):
        assert validated_accuracy(fitted(table, *pruned, *options)[0]) == 1


@pytest.mark.parametrize("family", ["tree", slow("forest"), slow("boosting")])
def test_a_strong_column_stays_and_the_score_without_it_is_told(fitted, family):
    rows = T[::3]
    table = rows.with_columns(hint=pl.col("survived") + np.random.default_rng(0).normal(0, 0.15, rows.height))
    facts, notices = fitted(table, "--target", "survived", "--model", family)
    plain = fitted(rows, "--target", "survived", "--model", family)[0]["scores"][-1]
    assert facts["scores"][-1]["skill"] > 0.8
    assert facts["skill_without_leaks"] == pytest.approx(plain["skill"], abs=0.05)
    assert f"Without 'hint', the same fit removes {facts['skill_without_leaks']:.1%}" in notices


def test_the_report_names_what_was_left_out_and_the_score_without_leaks(fitted, tmp_path):
    rows = T[::6].with_columns(boat=pl.when(pl.col("survived") == 1).then(7), hint=pl.col("survived") * 2)
    facts, _ = fitted(rows, "--target", "survived", "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "The column boat was left out, since its being missing gives the answer away." in page
    assert f"the same fit removes {facts['skill_without_leaks']:.1%} of the error" in page


def leaks_in(table, target, classify):
    data = learn_dataset(table, target, classify=classify, threads=ThreadBudget())
    return {leak.column: leak.is_conclusive for leak in find_leaks(data)}


def test_no_leak_is_found_where_there_is_none():
    for seed in range(60):
        random = np.random.default_rng(seed)
        n_rows, classify = random.choice([40, 100, 400]), seed % 2 == 0
        cells = random.normal(size=(n_rows, 6))
        y = cells[:, 0] + random.normal(size=n_rows) + random.standard_cauchy(n_rows)
        y[cells[:, 1].argmax()] = 1e6  # One question isolates this outlier.
        cells[random.random(cells.shape) < np.linspace(0, 0.9, 6) * [1, 0, 1, 1, 1, 1]] = np.nan
        assert not leaks_in(cells, y > np.quantile(y, 0.85) if classify else y, classify), seed


def test_the_titanics_boat_is_left_out_and_its_body_is_flagged(command):
    notices = command("fit", shared("titanic3.csv"), "--target", "survived", "--max-depth", 1).err
    assert "Left out 'boat' as a leak" in notices
    assert "Possible leak: 'body' is filled in for one class only" in notices


def test_the_stays_of_one_patient_are_grouped_and_houses_are_not():
    stays = choose_columns(real_table("diabetes130"), EVERY_COLUMN.request("readmitted"), ())
    assert stays.roles == {"groups": "patient_nbr"}
    assert not choose_columns(real_table("ames"), EVERY_COLUMN.request("price"), ()).roles


def test_the_leaks_of_real_tables():
    claims = leaks_in(real_table("beMTPL97").sample(5_000, seed=0), "nclaims", False)
    assert claims == {"claim": False, "amount": False, "average": True}
    assert not leaks_in(real_table("bank_marketing").sample(5_000, seed=0), "y", True)


@pytest.mark.parametrize("role", ["--time", "--group"])
def test_a_strong_column_is_screened_in_a_table_with_times_or_groups(role, command, written):
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    table = pl.DataFrame({"week": np.arange(200) // 10, "x": x, "y": x + 0.5 * random.normal(size=200)})
    assert "folds by" in command("fit", written(table), "--target", "y", role, "week").out
