import json

import numpy as np
import polars as pl
import pytest
from support import mixed_table

import bocage
from bocage.cli import monitoring
from bocage.data.files import source
from bocage.data.files.formats import parquet

FEATURES = ["age", "size", "town"]


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = bocage.TreeRegressor(max_depth=3).fit(mixed_table(2_000)[[*FEATURES, "amount"]], "amount")
    model.save("m.bocage")
    return bocage.load("m.bocage")


@pytest.mark.parametrize(("name", "by"), [("new.csv", "day"), ("new.csv", "town"), ("new.parquet", "day")])
def test_a_file_read_in_batches_gives_the_figures_of_the_whole_table(command, model, monkeypatch, name, by):
    new = mixed_table(900, 1).sort("day").with_columns(amount=pl.when(pl.col("age") < 70).then("amount"))
    new.write_parquet(name) if "parquet" in name else new.write_csv(name, date_format="%d %b %Y")
    monkeypatch.setattr(source, "FIRST_BLOCK_BYTES", 12_000)
    monkeypatch.setattr(source, "BLOCK_BYTES", 12_000)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 1_600)
    count, sizes = monitoring.count_table, []
    monkeypatch.setattr(
        monitoring, "count_table", lambda *given: sizes.append(len(given[1])) or count(*given)
    )
    found = json.loads(command("monitor", "m.bocage", name, "--by", by, "--json").out)
    expected = bocage.monitor(model, new, by=by).to_dict()
    assert len(sizes) > 2
    assert found["psi"] == pytest.approx(expected["psi"])
    assert found["columns"] == expected["columns"]
    for part in ("segments", "periods"):
        assert [one["new"] for one in found[part]] == [pytest.approx(one["new"]) for one in expected[part]]
    assert [one["name"] for one in found["periods"]] == [one["name"] for one in expected["periods"]]


@pytest.mark.usefixtures("model")
def test_alerts_set_the_exit_status_only_on_request(command, tmp_path):
    new = mixed_table(900, 1)[FEATURES]
    new.write_csv("same.csv")
    new.with_columns(size=None).write_csv("blank.csv")
    assert command("monitor", "m.bocage", "same.csv", "--fail-on-alert").out.startswith("No alert in 900")
    assert "size is missing in 100.0% of rows" in command("monitor", "m.bocage", "blank.csv").out
    options = ["--fail-on-alert", "--report", "r.html", "--lang", "fr", "--name", "size=taille"]
    assert "taille manque" in command("monitor", "m.bocage", "blank.csv", *options, status=1).out
    assert "taille manque" in (tmp_path / "r.html").read_text("utf-8")
    assert "overwrite" in command("monitor", "m.bocage", "same.csv", "--report", "same.csv", status=2).err
    assert "'week'" in command("monitor", "m.bocage", "same.csv", "--by", "week", status=2).err


def test_a_model_fitted_on_an_array_is_monitored_on_a_file(command, tmp_path):
    X = np.random.default_rng(0).normal(size=(400, 2))
    bocage.TreeRegressor(max_depth=1).fit(X, X[:, 0]).save(tmp_path / "m.bocage")
    pl.DataFrame({"x0": X[:, 0], "x1": X[:, 1], "y": X[:, 0] + 2}).write_csv(tmp_path / "new.csv")
    found = json.loads(command("monitor", tmp_path / "m.bocage", tmp_path / "new.csv", "--json").out)
    assert (found["mix"], found["within"]) == pytest.approx((0, 2))
