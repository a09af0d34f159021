import io
import sys
from datetime import UTC, date, datetime, time, timedelta

import openpyxl
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bocage.data.files.reading import read_table
from bocage.data.files.writing import refuse_overwrite, write_batches
from bocage.errors import BocageError

TABLE = pl.DataFrame(
    {
        "text": ['a,"b"\nc', "é", None],
        "number": [0.125, None, -2.5],
        "ok": [True, False, None],
        "day": [date(2024, 2, 1), None, date(1999, 1, 1)],
        "moment": [datetime(2024, 2, 1, 9, 30), None, None],
        "zoned": [datetime(2024, 2, 1, 9, 30, tzinfo=UTC), None, None],
        "at": [time(9, 30), None, None],
        "lasted": [timedelta(hours=30), None, timedelta(seconds=90)],
    }
)
SUFFIXES = ["csv", "tsv", "csv.gz", "TSV.GZ", "parquet", "xlsx"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_batches_are_read_back_as_one_table(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    write_batches(iter([TABLE[:1], TABLE[1:]]), path)
    assert_frame_equal(read_table(path), TABLE)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_failure_midway_leaves_the_old_file_whole(saved, suffix):
    def failing():
        yield TABLE
        raise BocageError("bad row")

    path = saved("old", name=f"out.{suffix}")
    with pytest.raises(BocageError, match="bad row"):
        write_batches(failing(), path)
    assert [(file, file.read_text()) for file in path.parent.iterdir()] == [(path, "old")]


def test_standard_output_gets_one_header_and_lists_as_json(capsys):
    frame = pl.DataFrame({"a": [[1, 2]], "b": [b"\x01"]})
    write_batches([frame, frame], None)
    assert capsys.readouterr().out == 'a,b\n"[1,2]",01\n"[1,2]",01\n'


def test_text_is_never_a_formula_or_a_link_and_long_integers_keep_their_digits(tmp_path):
    texts = ["=1+1", "{=1+1}", "@SUM(A1)", "http://example.com", "007", "<r>x</r>"]
    write_batches([pl.DataFrame({"=name": texts, "id": 2**60 + 1})], tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in sheet["A"]] == [
        (text, "s", None) for text in ["=name", *texts]
    ]
    assert sheet["B2"].value == str(2**60 + 1)


@pytest.mark.parametrize(
    ("frame", "name", "message"),
    [
        (pl.DataFrame({"a": ["x" * 40_000]}), "out.xlsx", "longer than"),
        (pl.select(a=pl.int_range(2**20)), "out.xlsx", "1,048,575 rows"),
        (TABLE, "out.docx", "End its name in"),
        (TABLE, "absent/out.csv", "Cannot write"),
    ],
)
def test_what_cannot_be_written_whole_is_refused(tmp_path, frame, name, message):
    with pytest.raises(BocageError, match=message):
        write_batches([frame], tmp_path / name)
    assert list(tmp_path.iterdir()) == []


def test_an_input_is_protected_under_every_name(saved, tmp_path, monkeypatch):
    path = saved("a\n")
    (tmp_path / "soft.csv").symlink_to(path)
    (tmp_path / "hard.csv").hardlink_to(path)
    for name in ("table.csv", "soft.csv", "hard.csv"):
        with pytest.raises(BocageError, match="would overwrite the input"):
            refuse_overwrite([None, tmp_path / name], [path, None])
    with path.open("rb") as stream, pytest.raises(BocageError, match="would overwrite the input"):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
        refuse_overwrite([path], ["-"])


def test_two_outputs_cannot_share_a_name(tmp_path):
    refuse_overwrite([tmp_path / "a", tmp_path / "b"], [tmp_path / "c"])
    with pytest.raises(BocageError, match="Two outputs"):
        refuse_overwrite([tmp_path / "a", tmp_path / "b" / ".." / "a"], [])


def test_text_in_csv_is_never_a_formula_unless_it_came_so(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1"]
    harmless = ["-1.5", "+3 %", "-1e-07", "-", "a=b"]
    frame = pl.DataFrame({"=name": formulas, "level": formulas, "n": harmless, "=kept": formulas})
    write_batches([frame.cast({"level": pl.Categorical})], tmp_path / "out.csv", as_written=["=kept"])
    guarded = [f"'{text}" for text in formulas]
    written = pl.read_csv(tmp_path / "out.csv").to_dict(as_series=False)
    assert written == {"'=name": guarded, "level": guarded, "n": harmless, "=kept": formulas}
