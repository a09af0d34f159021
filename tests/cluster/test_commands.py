import io
import json
import socket
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from clusters import assert_same_model
from polars.testing import assert_frame_equal
from support import mixed_table

import bocage
from bocage.cluster.runtime import files

pytestmark = pytest.mark.slow


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """One file, and the same rows in a folder."""
    monkeypatch.chdir(tmp_path)
    frame = mixed_table().drop("amount", "bought").with_row_index("id")
    frame = frame.with_columns(tier=pl.when(pl.col("id") % 50 > 0).then("tier"))
    frame.write_parquet("all.parquet")
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "_SUCCESS").touch()
    (tmp_path / "parts" / "notes.txt").write_text("Read me")
    for number, (start, length) in enumerate([(0, 0), (0, 250), (250, 350)]):
        frame.slice(start, length).write_parquet(f"parts/{number}.parquet")
    return frame


@pytest.mark.usefixtures("rows")
def test_a_folder_gives_the_tree_and_the_scores_of_one_file(command, scheduler):
    options = ["--target", "tier", "--max-depth", 3, "--holdout", 0.25]
    here = command("fit", "all.parquet", *options, "--save", "here.bocage")
    there = command("fit", "parts", *options, "--save", "there.bocage", "--scheduler", scheduler)
    assert there.out == here.out
    assert "Left out 'id'" in there.err
    assert "Left out 12 rows" in there.err
    found, expected = bocage.load("there.bocage"), bocage.load("here.bocage")
    assert_same_model(found, expected, facts=("target", "fingerprint", "settings"))
    for study in ("evaluate", "rules", "monitor"):
        on_cluster = command(study, "there.bocage", "parts/*.parquet", "--scheduler", scheduler)
        assert on_cluster.out == command(study, "here.bocage", "all.parquet").out


@pytest.mark.usefixtures("rows")
def test_a_decision_beside_a_holdout_is_measured_as_on_one_file(command, scheduler):
    options = ["--target", "tier", "--max-depth", 2, "--folds", 2, "--holdout", 0.25, "--cost", "top:mid=4"]
    there = command("fit", "parts", *options, "--scheduler", scheduler).out
    assert there == command("fit", "all.parquet", *options).out
    assert "Acting on top: held-out" in there


@pytest.mark.usefixtures("rows")
def test_predictions_come_in_order_to_a_stream_or_a_folder(command, scheduler):
    command("fit", "all.parquet", "--target", "tier", "--save", "m.bocage")
    expected = command("predict", "m.bocage", "all.parquet", "--explain").out
    assert command("predict", "m.bocage", "parts", "--explain", "--scheduler", scheduler).out == expected
    arguments = ["predict", "m.bocage", "parts", "--output", "scored", "--scheduler", scheduler]
    assert "600 rows" in command(*arguments).err
    whole = pl.read_csv(io.StringIO(expected), try_parse_dates=True).drop("reason")
    assert_frame_equal(pl.read_parquet("scored"), whole, check_dtypes=False)
    assert "in the way" in command(*arguments, status=2).err


@pytest.mark.parametrize("in_files", [True, False])
def test_the_command_names_binned_columns_and_reads_those_of_folders(command, scheduler, tmp_path, in_files):
    x, year = np.random.default_rng(0).random(9_000), np.arange(9_000) % 2 + 2023
    frame = pl.DataFrame({"x": x, "year": year, "y": (x > 0.3) + year + x / 9})
    if in_files:
        frame.write_parquet(tmp_path / "t", partition_by="year")
    else:
        frame.to_pandas().to_parquet(tmp_path / "t", partition_cols=["year"])
    printed = command(
        "fit", tmp_path / "t", "--target", "y", "--max-depth", 2, "--scheduler", scheduler, "--json"
    )
    assert "Cut 'x' into quantile bins" in printed.err
    assert json.loads(printed.out)["cluster"]["binned_columns"] == ["x"]
    assert "year" in printed.out


def test_a_folder_is_learnt_with_its_codes_and_without_its_index(command, scheduler, tmp_path):
    frame = pl.DataFrame({"zip": ["01234", "98765"] * 20, "x": 1.5, "y": ["near", "far"] * 20}).to_pandas()
    frame.index = frame.index.to_numpy() ** 2
    frame.to_parquet(tmp_path / "run=7" / "t", partition_cols=["zip"], index=True)
    model, on_cluster = tmp_path / "m.bocage", ["--scheduler", scheduler]
    command("fit", tmp_path / "run=7" / "t", "--target", "y", "--save", model, *on_cluster)
    assert list(bocage.load(model).feature_names_in_) == ["x", "zip"]
    printed = command("predict", model, tmp_path / "run=7" / "t" / "zip=01234", *on_cluster).out
    scored = pl.read_csv(io.StringIO(printed), infer_schema=False)
    assert scored.select("zip", "prediction").rows() == [("01234", "near")] * 20


@pytest.mark.usefixtures("rows")
def test_an_unreachable_scheduler_is_named(command, monkeypatch):
    monkeypatch.setattr(files, "_TIMEOUT", 0.2)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))  # Ours, and never listening.
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        printed = command("fit", "parts", "--target", "tier", "--scheduler", address, status=2)
    assert f"Cannot reach a Dask scheduler at {address}" in printed.err


@pytest.mark.usefixtures("rows")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["none/*.parquet"], "no Parquet file"),
        (["parts/*"], "only Parquet files"),
        (["s3://bucket/*.parquet"], "only local files"),
        (["parts", "--report", "r.html"], "--report needs the rows"),
        (["parts", "--decimal", ","], "Leave the reading options out"),
        (["parts", "--save", "parts/1.parquet"], "would overwrite"),
    ],
)
def test_mistakes_are_told_before_any_worker_starts(command, arguments, message):
    assert message in command("fit", *arguments, "--target", "tier", status=2).err


@pytest.mark.usefixtures("rows")
def test_without_dask_files_work_and_folders_name_the_extra():
    script = """
import sys
sys.modules["dask"] = sys.modules["distributed"] = None
from bocage.cli import run
assert run(["fit", "all.parquet", "--target", "tier"]) == 0 and "bocage.cluster" not in sys.modules
sys.exit(run(["fit", "parts", "--target", "tier"]))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 2, done.stderr
    assert "pip install 'bocage[dask]'" in done.stderr


def test_a_broken_folder_is_judged_whole_and_leaves_no_output(command, scheduler, rows, tmp_path):
    command(
        "fit",
        "parts",
        "--target",
        "tier",
        "--model",
        "forest",
        "--save",
        "m.bocage",
        "--scheduler",
        scheduler,
    )
    size = next(one for one in bocage.load("m.bocage").model_.schema.columns if one.name == "size")
    assert size.coverage.n_missing == rows.drop_nulls("tier")["size"].null_count()
    arguments = ["predict", "m.bocage", "parts", "--scheduler", scheduler, "--output"]
    rows.head(250).with_columns(town=pl.lit("?")).write_parquet("parts/1.parquet")
    assert "in 250 of 600 rows" in command(*arguments, "passed").err
    rows.with_columns(town=pl.lit("?")).write_parquet("parts/1.parquet")
    before = sorted(tmp_path.iterdir())
    for output in ("scored", "scored.csv"):
        assert "such as '?', in 600 of 950 rows" in command(*arguments, output, status=2).err
    assert sorted(tmp_path.iterdir()) == before
    command(*arguments, "scored", "--allow-unknown")
    assert pl.read_parquet("scored").height == 950


def test_a_folder_is_screened_as_a_file_is(command, scheduler, rows):
    table = rows.drop_nulls("tier").with_columns(tier=pl.col("tier") == "top")
    table = table.with_columns(prize=pl.when("tier").then("age"), hint=pl.col("tier") + pl.col("age") / 100)
    table.write_parquet("all.parquet")
    for number, part in enumerate(table.iter_slices(200)):
        part.write_parquet(f"parts/{number}.parquet")
    here = command("fit", "all.parquet", "--target", "tier", "--max-depth", 2)
    there = command("fit", "parts", "--target", "tier", "--max-depth", 2, "--scheduler", scheduler)
    assert "Left out 'prize' as a leak" in there.err
    assert there.err.splitlines()[-1] == here.err.splitlines()[-1]
    assert there.err.splitlines()[-1].startswith("Without 'hint'")


@pytest.mark.usefixtures("rows")
def test_a_folder_takes_the_options_that_name_classes(command, scheduler):
    frame = mixed_table().select(
        "age", "size", status=pl.when("bought").then(pl.lit("won")).otherwise(pl.lit("lost"))
    )
    frame = frame.cast({"status": pl.Enum(["won", "lost"])}).sort("status")
    frame.to_pandas().to_parquet("all.parquet")
    for number in range(3):
        frame.slice(200 * number, 200).to_pandas().to_parquet(f"parts/{number}.parquet")
    options = ["--target", "status", "--max-depth", 3, "--min-leaf", "5%", "--class-weight", "won=2"]
    options += ["--label", "lost", "--monotonic", "age=down", "--name", "status:lost=perdu"]
    here = command("fit", "all.parquet", *options, "--save", "here.bocage")
    there = command("fit", "parts", *options, "--save", "there.bocage", "--scheduler", scheduler)
    assert there.out == here.out
    assert "rate of status = perdu" in there.out
    for name in ("here.bocage", "there.bocage"):
        assert bocage.load(name).model_.target.order == ("won", "lost")
