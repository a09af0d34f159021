import gzip
from datetime import date, datetime
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bocage.data.files.batches import read_batches
from bocage.data.files.options import ReadOptions
from bocage.data.files.reading import read_file
from bocage.data.schema import Column, Kind
from bocage.errors import BocageError

HEADER = "amount;day;country;zip;ok;at;lasted\n"
ROWS = [
    "1.234;01/02/2024;NA;12345;true;09:30;01:00:00\n",
    "2,5;25/02/2024;FR;01234;FALSE;10:00;30:00:00\n",
    "n/a;;DE;;;;\n",
]
KINDS = [Kind.NUMBER, Kind.DATE, Kind.CATEGORY, Kind.CATEGORY, Kind.BOOLEAN, Kind.TIME, Kind.DURATION]


def typed(path, *columns, **options):
    return pl.concat(batch.frame for batch in read_batches(path, columns, ReadOptions(**options)))


@pytest.mark.parametrize("index", range(len(ROWS)))
def test_a_row_alone_is_read_as_it_was_in_training(saved, index):
    training = read_file(saved(HEADER + "".join(ROWS)), ReadOptions())
    columns = [
        Column(name, kind, notation=training.notation.get(name, {}))
        for name, kind in zip(training.frame.columns, KINDS, strict=True)
    ]
    assert_frame_equal(typed(saved(HEADER + ROWS[index]), *columns), training.frame[index])


@pytest.mark.parametrize("encode", [str.encode, lambda text: gzip.compress(text.encode("utf-16"))])
def test_every_row_comes_back_in_order_and_as_written(saved, small_blocks, encode):
    rows = '1.50,"two\n\nlines, ""é"""\n\n,\n007,5" pipe\n' * 5
    path = saved(encode("X,a rather long name\n" + rows + "3,end"))
    batches = list(read_batches(path, [Column("x")], ReadOptions()))
    assert len(batches) > 3
    written = [("1.50", 'two\n\nlines, "é"'), (None, None), ("007", '5" pipe')] * 5 + [("3", "end")]
    assert pl.concat(batch.source for batch in batches).rows() == written
    assert pl.concat(batch.frame for batch in batches)["x"].to_list() == [1.5, None, 7] * 5 + [3]


def test_a_blank_line_is_a_row_of_a_single_column(saved):
    assert typed(saved("x\n1\n\n3\n"), Column("x"))["x"].to_list() == [1, None, 3]


def test_parquet_is_streamed_with_its_own_types(tmp_path, small_blocks):
    frame = pl.DataFrame({"code": [1.0, 2.0, None] * 3, "x": range(9)})
    frame.write_parquet(tmp_path / "t.parquet")
    columns = [Column("x"), Column("code", Kind.CATEGORY, ("1", "2"))]
    batches = list(read_batches(tmp_path / "t.parquet", columns, ReadOptions()))
    assert len(batches) == 5
    assert_frame_equal(pl.concat(batch.source for batch in batches), frame)
    assert batches[0].frame.rows() == [(0.0, "1"), (1.0, "2")]


def test_a_workbook_is_read_by_the_schema(saved_workbook):
    path = saved_workbook(data=[["zip", "day"], [12345, datetime(2024, 2, 1, 9)]])
    assert typed(path, Column("zip", Kind.CATEGORY), Column("day", Kind.DATE)).rows() == [
        ("12345", date(2024, 2, 1))
    ]


def test_a_header_alone_is_one_empty_batch(saved):
    columns = [Column(name, kind) for name, kind in zip(HEADER.strip().split(";"), KINDS, strict=True)]
    (batch,) = read_batches(saved(HEADER), columns, ReadOptions())
    assert batch.source.shape == batch.frame.shape == (0, 7)
    assert batch.frame["day"].dtype == pl.Date


def test_optional_columns_may_be_absent_but_others_are_named(saved):
    path = saved("a,Expo\n1,2\n")
    (batch,) = read_batches(path, [Column("a")], ReadOptions(), optional=[Column("expo"), Column("y")])
    assert batch.frame.columns == ["a", "expo"]
    with pytest.raises(BocageError, match="no column 'age'"):
        typed(path, Column("age"))


def test_variants_of_a_known_level_become_that_level(saved_column):
    column = Column("x", Kind.CATEGORY, ("Paris", "ab", "AB", "NULL"), spellings={"Lutèce": "Paris"})
    path = saved_column(" PARIS", "Lutèce", "AB", "Ab", "Rome ", "NA", "NULL")
    assert typed(path, column)["x"].to_list() == ["Paris", "Paris", "AB", "Ab", "Rome", None, "NULL"]


def test_numeric_levels_match_by_value(saved_column):
    column = Column("x", Kind.CATEGORY, ("1", "2"), numeric_levels=True)
    assert typed(saved_column("1.0", "02", "3"), column)["x"].to_list() == ["1", "2", "3"]


def test_a_time_without_a_zone_is_on_the_training_clock(saved_column):
    column = Column("x", Kind.DATETIME, time_zone="Europe/Paris")
    path = saved_column("2024-01-01 12:00", "2024-01-01T11:00Z")
    assert (
        typed(path, column)["x"].to_list() == [datetime(2024, 1, 1, 12, tzinfo=ZoneInfo("Europe/Paris"))] * 2
    )


def test_a_file_may_use_another_decimal_mark_than_training(saved_column):
    assert typed(saved_column("1,5", "1,234"), Column("x", notation={"decimal": "."}))["x"].to_list() == [
        1.5,
        1.234,
    ]


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        (Column("x"), ["1,234"], "--decimal"),
        (Column("x", notation={"decimal": ",", "thousands": "."}), ["1.234", "2.5"], "--decimal"),
        (Column("x", Kind.DATE), ["01/02/2024"], "--date-order"),
        (
            Column("x", Kind.DATE, notation={"date_order": "dmy"}),
            ["01/02/2024", "01/13/2024"],
            "--date-order",
        ),
        (Column("x", whole=True, span=(0, 3_000)), ["12", "1.541"], "--decimal"),
        (Column("x", span=(1_200.5, 3_000)), ["1.541"], "--decimal"),
        (Column("x"), ["50%"], "--percent"),
        (Column("x"), ["1", "many"], "expects numbers in column 'x'.*'many' in row 3"),
        (Column("x", notation={"missing": "{"}), ["1"], "damaged"),
    ],
)
def test_a_cell_that_could_be_misread_is_an_error(saved_column, column, cells, message):
    with pytest.raises(BocageError, match=message):
        typed(saved_column(*cells), column)


def test_the_options_of_training_carry_over(saved_column):
    options = ReadOptions(numbers=("x",), missing=("-999",))
    path = saved_column(1, "tbd", -999, "true", "about 5%")
    column = Column("x", notation=read_file(path, options).notation["x"])
    assert typed(path, column)["x"].to_list() == [1, None, None, None, None]


def test_footer_rows_are_held_back_across_batches(saved_column, small_blocks):
    path = saved_column(*range(20), "sum", "mean")
    assert typed(path, Column("x"), footer_rows=2)["x"].to_list() == list(range(20))


def test_a_point_among_large_counts_is_settled_by_an_option_or_by_other_cells(saved_column):
    counts = Column("x", whole=True, span=(0, 3_000))
    assert typed(saved_column("1.541"), counts, decimal=",")["x"][0] == 1541
    assert typed(saved_column("1.541"), counts, decimal=".")["x"][0] == 1.541
    assert typed(saved_column("1.541", "2.5"), counts)["x"][0] == 1.541
    assert typed(saved_column("1.541"), Column("x", whole=True, span=(0, 9)))["x"][0] == 1.541


@pytest.mark.parametrize(("cell", "n_notes"), [("East.", 1), ("Ｅａｓｔ", 1), ("EAST", 0), ("West", 0)])
def test_a_cell_that_is_nearly_a_level_is_noted_once(saved_column, small_blocks, cell, n_notes):
    batches = read_batches(saved_column(*[cell] * 9), [Column("x", Kind.CATEGORY, ("East",))], ReadOptions())
    notes = [note for batch in batches for note in batch.notes]
    assert len(notes) == n_notes
    assert all(f"{cell!r} in 'x' as another level than 'East'" in note for note in notes)


def test_totals_and_empty_rows_are_told_from_data(saved, small_blocks):
    path = saved("n,x\n" + "5,1\n" * 20 + ",\nTotal,20\n")
    batches = list(read_batches(path, [Column("x"), Column("n")], ReadOptions()))
    assert pl.concat(batch.data for batch in batches).rows() == [(1, 5)] * 20
    assert pl.concat(batch.source for batch in batches).rows()[-2:] == [(None, None), ("Total", "20")]
    assert [note for batch in batches for note in batch.notes] == [
        "Left out the footer from row 23, 'Total' (--footer-rows)."
    ]
    assert typed(path, Column("x"), footer_rows=0)["x"][-1] == 20


def test_a_level_of_the_model_is_no_total(saved):
    firms = Column("firm", Kind.CATEGORY, ("Shell", "Total"))
    assert typed(saved("firm,x\nShell,1\nTotal,2\n"), firms, Column("x")).row(-1) == ("Total", 2)


def test_a_wide_table_comes_whole_in_fewer_batches(saved, small_blocks):
    lines = [",".join([f"x{at}" for at in range(3_000)]), *(",".join([str(row)] * 3_000) for row in range(9))]
    batches = list(read_batches(saved("\n".join(lines)), [Column("x2999")], ReadOptions()))
    assert [batch.frame["x2999"].to_list() for batch in batches] == [[0, 1, 2, 3], [4, 5, 6, 7], [8]]


def test_a_quote_never_closed_is_placed(saved, small_blocks):
    with pytest.raises(BocageError, match=r"Line 12 .* never closed"):
        typed(saved("x,y\n" + "1,2\n" * 10 + '3,"a\n4,5\n'), Column("x"))


@pytest.mark.parametrize(
    "years", [[1945, 1960, 1968, 1969, 1991], [1970, 2024], [2024, 2035], [1931, 1955], range(1925, 2006)]
)
def test_two_digit_years_stay_together_and_are_read_alike_later(saved_column, years):
    cells = [f"07/31/{year % 100:02}" for year in years]
    training = read_file(saved_column(*cells), ReadOptions())
    assert training.frame["x"].to_list() == [date(year, 7, 31) for year in years]
    column = Column("x", Kind.DATE, notation=training.notation["x"])
    assert typed(saved_column(cells[0]), column).item() == date(years[0], 7, 31)
    assert typed(saved_column(cells[0]), column, first_year=1800).item().year == 1800 + years[0] % 100


@pytest.mark.parametrize(("span", "years"), [(None, [2045, 1999]), ((-9_000, 8_000), [1945, 1999])])
def test_two_digit_years_lie_near_those_that_training_wrote_in_full(saved_column, span, years):
    days = typed(saved_column("07/31/45", "07/31/99"), Column("x", Kind.DATE, span=span))["x"]
    assert days.dt.year().to_list() == years


@pytest.mark.parametrize("told", ["-9999", "-9999,0", "-9999.0"])
@pytest.mark.parametrize(
    ("cell", "other"), [("-9999,0", "1,5"), ("-9 999,00 €", "1,5 €"), ("−9,999.0", "1.5"), ("-9999%", "150%")]
)
def test_a_number_called_missing_is_so_however_it_is_written(saved_column, told, cell, other):
    path = saved_column(cell, other)
    training = read_file(path, ReadOptions(missing=[told]))
    assert training.frame["x"].to_list() == [None, 1.5]
    assert typed(path, Column("x", notation=training.notation["x"]))["x"].to_list() == [None, 1.5]
