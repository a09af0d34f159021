from datetime import date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bocage.data.files.options import ReadOptions
from bocage.data.files.reading import read_file, read_table
from bocage.errors import BocageError


def test_excel_cells_keep_their_kinds_under_a_title(saved_workbook):
    row = (3, 0.125, True, "007", date(2024, 2, 1), datetime(2024, 2, 1, 9, 30), time(9, 30))
    path = saved_workbook(data=[[], [None, "Sales"], [], [None, *"abcdefg"], [], [None, *row]])
    frame = read_table(path)
    assert frame.columns == list("abcdefg")
    assert frame.row(0) == row
    assert frame["a"].dtype == pl.Int64


def test_excel_numbers_among_text_keep_every_digit(saved_workbook):
    path = saved_workbook(data=[["x", "y"], [1.2345678901e-7, 1.234], ["-", "2,5"], [" 3", "1.000,5"]])
    assert read_table(path).rows() == [(1.2345678901e-7, 1.234), (None, 2.5), (3, 1000.5)]


def test_the_sheet_is_the_one_named_or_the_one_with_the_asked_columns(saved_workbook):
    path = saved_workbook(cover=[["Read me"]], old=[["a", "b"], [1, 2]], new=[["a", "c"], [3, 4]])
    assert read_table(path).row(0) == (1, 2)
    assert read_table(path, sheet="NEW").row(0) == read_table(path, sheet=3).row(0) == (3, 4)
    reading = read_file(path, ReadOptions(), asked=["c"])
    assert reading.frame.row(0) == (3, 4)
    assert "--sheet" in reading.notes[0]
    with pytest.raises(BocageError, match=r"no sheet 'other'.*'cover', 'old', 'new'"):
        read_table(path, sheet="other")


def test_a_sheet_with_only_a_header_has_no_rows(saved_workbook):
    assert read_table(saved_workbook(data=[["a", "b"]])).shape == (0, 2)


def test_parquet_keeps_its_declared_types_whatever_its_name(tmp_path):
    frame = pl.DataFrame(
        {
            "size": pl.Series(["L", "S", None], dtype=pl.Enum(["S", "L"])),
            "kind": pl.Series(["a", "b", None], dtype=pl.Categorical),
            "code": ["1", "NA", None],
            "price": [Decimal("0.1"), Decimal("2.5"), None],
        }
    )
    frame.write_parquet(tmp_path / "table.data")
    assert_frame_equal(
        read_table(tmp_path / "table.data"), frame.with_columns(price=pl.Series([0.1, 2.5, None]))
    )


def test_the_titanic_codes_are_text(shared_data):
    frame = read_table(shared_data / "titanic3.csv")
    assert frame.select("ticket", "boat", "cabin", "age").dtypes == [pl.String] * 3 + [pl.Float64]
    assert frame.height == 1309


@pytest.mark.parametrize("name", ["maisons.csv", "shots_test.csv"])
def test_clean_lesson_files_are_read_as_polars_reads_them(shared_data, name):
    reading = read_file(shared_data / name, ReadOptions())
    assert_frame_equal(reading.frame, pl.read_csv(shared_data / name), check_exact=True)
    assert reading.notes == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["adult", "ames", "diabetes130", "pg17_insurance", "soybean"])
def test_a_real_table_has_the_same_values_as_csv_and_as_parquet(shared_data, tmp_path, name):
    path = shared_data / "tables" / f"{name}.parquet"
    pl.read_parquet(path).write_csv(tmp_path / "dump.csv")
    from_csv = read_table(tmp_path / "dump.csv")
    from_parquet = read_table(path).with_columns(pl.col(pl.Categorical).cast(pl.String))
    assert_frame_equal(from_csv, from_parquet.cast(from_csv.schema), check_exact=True)
