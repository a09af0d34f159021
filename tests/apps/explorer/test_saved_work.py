import os
import stat
from dataclasses import replace

import polars as pl
import pytest

from bocage.apps.explorer.saved_work import SavedWork
from bocage.apps.explorer.state import Edit, Work


@pytest.fixture
def work(on_table, sales):
    start = on_table(sales, "bought").starts[""]
    return Work((start,), replace(start, edits=(Edit("collapse", "L"),)), ())


def test_work_comes_back_for_the_same_table_and_options_only(on_table, sales, work, tmp_path):
    def saved(*arguments, **options):
        return SavedWork(on_table(*arguments, **options).identity, tmp_path)

    saved(sales, "bought").save(work)
    assert saved(sales.clone(), "bought", lang="fr").load("") == work
    others = [
        saved(sales[1:], "bought"),
        saved(sales.reverse(), "bought"),
        saved(sales.with_columns(pl.col("age") + 1), "bought"),
        saved(sales.rename({"age": "years"}), "bought"),
        saved(sales, "member"),
        saved(sales.with_columns(w=pl.col("age")), "bought", sample_weight="w"),
    ]
    assert [other.load("") for other in others] == [None] * 6


@pytest.mark.skipif(os.name != "posix", reason="other systems have no such modes")
def test_only_its_owner_can_read_it(work, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    for _ in range(2):
        SavedWork("table").save(work)
    (file,) = (folder := tmp_path / "bocage" / "explorer").iterdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, file)] == [0o700, 0o600]


def test_a_damaged_file_is_no_work(work, tmp_path):
    saved = SavedWork("table", tmp_path)
    saved.save(work)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert saved.load("") is None
