import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import polars as pl
import pytest
import xlsxwriter
import xlwt

from bocage.data.files.batches import read_batches
from bocage.data.files.options import ReadOptions
from bocage.data.files.reading import read_file, read_table
from bocage.data.schema import Column
from bocage.errors import BocageError

DAYS = [date(2024, 2, 1), date(2024, 2, 2)]
HOURS = [timedelta(hours=2), timedelta(hours=26, seconds=1.5)]
FORMATS = {date: "yyyy-mm-dd", time: "hh:mm", timedelta: "[h]:mm:ss"}


@pytest.fixture
def saved_cells(tmp_path):
    """Save cells as the column `x`, under a title and a margin on the second sheet."""

    def save(cells, number_format="General", **settings):
        with xlsxwriter.Workbook(tmp_path / "cells.xlsx", settings) as book:
            book.add_worksheet("cover").write_row(0, 2, [0.5], book.add_format({"num_format": "0%"}))
            sheet = book.add_worksheet("a & b")
            sheet.write_row(1, 2, ["n", "x"], book.add_format({"num_format": "0%"}))
            for row, cell in enumerate(cells, start=2):
                sheet.write(row, 2, row)
                sheet.write(
                    row, 3, cell, book.add_format({"num_format": FORMATS.get(type(cell), number_format)})
                )
        return tmp_path / "cells.xlsx"

    return save


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([*DAYS, None, "-", "2024-03-01"], [*DAYS, None, None, date(2024, 3, 1)]),
        ([time(9, 30), None], [time(9, 30), None]),
        ([time(9, 30), "-", "10:15"], [time(9, 30), None, time(10, 15)]),
        ([*HOURS, "-", "30:00"], [*HOURS, None, timedelta(hours=30)]),
    ],
)
def test_dates_and_times_among_text_keep_their_kind(saved_cells, cells, expected, date_1904):
    frame = read_table(saved_cells(cells, date_1904=date_1904))
    assert frame["x"].to_list() == expected
    assert frame["n"].dtype == pl.Int64


@pytest.mark.parametrize(("date_1904", "serial"), [(False, 45_400), (True, 43_938)])
def test_serial_numbers_among_dates_are_dates(saved_cells, date_1904, serial):
    path = saved_cells([*DAYS, serial, serial + 0.5, "-"], date_1904=date_1904)
    reading = read_file(path, ReadOptions())
    assert reading.frame["x"].to_list()[1:] == [
        datetime(2024, 2, 2),
        datetime(2024, 4, 18),
        datetime(2024, 4, 18, 12),
        None,
    ]
    assert any("lost their format" in note for note in reading.notes)


@pytest.mark.parametrize("cells", [[*DAYS * 3, 7], [*range(45_000, 45_020), DAYS[0]]])
def test_a_stray_number_or_date_is_an_error(saved_cells, cells):
    with pytest.raises(BocageError, match="but also"):
        read_table(saved_cells(cells))


def trained_on(path, **options):
    reading = read_file(path, ReadOptions(**options))
    values = reading.frame["x"]
    return Column("x", span=(values.min(), values.max()), notation=reading.notation.get("x", {})), values


def read_by(column, path, **options):
    return next(read_batches(path, [column], ReadOptions(**options))).frame["x"].to_list()


@pytest.mark.parametrize("last", [1.5, "150%"])
@pytest.mark.parametrize(("percent", "expected"), [(None, [0.07, 0.011, 1.5]), ("points", [7, 1.1, 150])])
def test_percentages_are_the_same_in_text_and_in_cells(saved_cells, saved_column, percent, expected, last):
    paths = [saved_column("7%", "1.1%", "150%"), saved_cells([0.07, 0.011, last], "0.0%")]
    for training in paths:
        column, values = trained_on(training, percent=percent)
        assert values.to_list() == expected
        assert [read_by(column, path) for path in paths] == [expected, expected]


def test_only_a_format_that_scales_makes_a_percentage(saved_cells):
    assert read_table(saved_cells([12], '0"%"'), percent="points").row(0) == (2, 12)
    assert read_table(saved_cells([0.12], "0%"), percent="points").row(0) == (2, 12)


def test_percentages_and_bare_points_are_never_confused(saved_cells, saved_column):
    cells = saved_cells([0.12], "0%")
    points, _ = trained_on(saved_column(5, 40))
    with pytest.raises(BocageError, match="had none in training"):
        read_by(points, cells)
    assert read_by(points, cells, percent="points") == [12]
    assert read_by(trained_on(saved_column(0.05, 0.4))[0], cells) == [0.12]

    signed, _ = trained_on(saved_column("5%", "40%"))
    assert read_by(signed, saved_column(0.12, "150%")) == [0.12, 1.5]
    with pytest.raises(BocageError, match="now holds 12"):
        read_by(signed, saved_column(12))


@pytest.fixture
def book():
    """A workbook whose sheet has a header, after a margin."""
    book = openpyxl.Workbook()
    book.active.append([None, "n", "x"])
    return book


def read_book(book, folder, **options):
    book.save(folder / "book.xlsx")
    return read_table(folder / "book.xlsx", **options)


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(book, tmp_path, state):
    book.active.append([None, 1, 2])
    old = book.create_sheet("old", 0)
    old.append(["n", "x"])
    old.append([8, 9])
    old.sheet_state = state
    book.active = 1
    assert read_book(book, tmp_path).rows() == [(1, 2)]
    assert read_book(book, tmp_path, sheet="old").rows() == [(8, 9)]


def test_a_cell_merged_over_rows_holds_for_each_and_a_merged_remark_is_a_footer(book, tmp_path):
    for row in ([1, "north"], [2], [3], [4, "south"], [], ["Source: the shops"]):
        book.active.append([None, *row])
    book.active.merge_cells("C2:C3")
    book.active.merge_cells("B7:C8")
    assert read_book(book, tmp_path).rows() == [(1, "north"), (2, "north"), (3, None), (4, "south")]


def test_a_cell_merged_across_holds_for_each_column_that_has_data(tmp_path):
    book = openpyxl.Workbook()
    rows = [["id", None, "am", "pm"], [1, None, "on"], [2], [3, None, "on", "off"], [4, None, "off"]]
    for row in [*rows, ["Total", None, None, 4]]:
        book.active.append(row)
    for cells in ("C2:D3", "C5:D5", "A6:C6", *(f"A{row}:B{row}" for row in range(1, 6))):
        book.active.merge_cells(cells)
    assert read_book(book, tmp_path).rows() == [
        (1, "on", "on"),
        (2, "on", "on"),
        (3, "on", "off"),
        (4, "off", "off"),
    ]


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#BUSY!", "#N/A"])
def test_any_error_is_a_missing_value(book, tmp_path, error):
    book.active.append([None, 1, error])
    book.active.append([None, 2, 5])
    book.active["C2"].data_type = "e"
    assert read_book(book, tmp_path).rows() == [(1, None), (2, 5)]


def test_formulas_without_results_are_refused_unless_left_out(book, tmp_path, saved_cells):
    book.active.append([None, 1, "=B2*2"])
    with pytest.raises(BocageError, match=r"'x' holds formulas.*row 2"):
        read_book(book, tmp_path)
    with pytest.raises(BocageError, match="'x' holds formulas"):
        read_by(Column("x"), tmp_path / "book.xlsx")
    assert read_book(book, tmp_path, columns=["n"]).item() == 1
    with pytest.raises(BocageError, match="'x' holds formulas"):
        read_table(saved_cells(["=1+1", "=2+2"]))


def test_formulas_give_their_stored_results(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["zero", "two"])
        sheet.write_formula(1, 0, "=1-1", value=0)
        sheet.write_formula(1, 1, "=1+1", value=2)
    assert read_table(tmp_path / "book.xlsx").rows() == [(0, 2)]


def test_percentages_are_known_in_the_old_format(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for column, (name, number_format) in enumerate({"a": "0%", "b": "0.0%", "c": '0"%"'}.items(), start=1):
        sheet.write(0, column, name)
        sheet.write(1, column, 0.12, xlwt.easyxf(num_format_str=number_format))
    book.save(tmp_path / "book.xls")
    assert read_table(tmp_path / "book.xls", percent="points").rows() == [(12, 12, 0.12)]


def test_an_opendocument_sheet_has_dates_percentages_and_merged_cells(tmp_path):
    def cell(kind, attributes="", text=""):
        return f'<table:table-cell office:value-type="{kind}" {attributes}>{text}</table:table-cell>'

    share = cell("percentage", 'office:value="0.12"')
    rows = [
        [cell("string", text=f"<text:p>{name}</text:p>") for name in ("shop", "day", "share")],
        [
            cell("string", 'table:number-rows-spanned="2"', "<text:p>north</text:p>"),
            cell("date", 'office:date-value="2024-02-01"'),
            share,
        ],
        ["<table:covered-table-cell/>", cell("date", 'office:date-value="2024-02-02T09:30:00"'), share],
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    table = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="a">'
            f"{table}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert read_table(tmp_path / "book.ods", percent="points").rows() == [
        ("north", datetime(2024, 2, 1), 12),
        ("north", datetime(2024, 2, 2, 9, 30), 12),
    ]
