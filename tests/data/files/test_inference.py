from datetime import UTC, date, datetime, time, timedelta

import polars as pl
import pytest

from bocage.data.files.options import ReadOptions
from bocage.data.files.reading import read_file, read_table
from bocage.errors import BocageError

NUMBERS = {
    "1,234.5|12": [1234.5, 12.0],
    "1.234,5|1.000": [1234.5, 1000.0],
    "1,234,567|1,234": [1234567, 1234],
    "0,123|1,234": [0.123, 1.234],
    "1\u202f234|1'000|12,34,567": [1234, 1000, 1234567],
    "(12.5)|−3|4-|+2|-$5|$-6|($7)": [-12.5, -3.0, -4.0, 2.0, -5.0, -6.0, -7.0],
    "CHF 5|6 CHF": [5, 6],
    "12,5 %|7%|0": [0.125, 0.07, 0.0],
    "1,5E-3|,5": [0.0015, 0.5],
    "inf|-Inf|1.5": [float("inf"), float("-inf"), 1.5],
    "1.234|5.678": [1.234, 5.678],
    "1|NA|null|?|#DIV/0!|None|-| ": [1, *[None] * 7],
    "9007199254740993|NA": [9007199254740993, None],
}
MOMENTS = {
    "2024-02-01|2024/2/3": [date(2024, 2, 1), date(2024, 2, 3)],
    "01/02/2024|13/02/2024": [date(2024, 2, 1), date(2024, 2, 13)],
    "1/2/24|1/13/99": [date(2024, 1, 2), date(1999, 1, 13)],
    "1er févr. 2024|Tue, March 5th, 2024|07-Apr-24": [date(2024, 2, 1), date(2024, 3, 5), date(2024, 4, 7)],
    "2024-02-01T10:00:00.25|2/13/2024 12:05 AM": [
        datetime(2024, 2, 1, 10, 0, 0, 250_000),
        datetime(2024, 2, 13, 0, 5),
    ],
    "2024-02-01 10:00-05:00|2024-02-01T10:00:00Z": [datetime(2024, 2, 1, h, tzinfo=UTC) for h in (15, 10)],
    "2024-03|04/2024|Sept. 2024": [date(2024, 3, 1), date(2024, 4, 1), date(2024, 9, 1)],
    "9:30|1:05:07 pm": [time(9, 30), time(13, 5, 7)],
    "26:30:00|-0:15|PT90S|-1 days +23:00:00": [timedelta(minutes=m) for m in (1590, -15, 1.5, -60)],
    "TRUE|false|": [True, False, None],
}
TEXT = [
    "01234|90210",
    "12345678901234567890123|5",
    "FR|NA|DE",
    "+|-",
    "None|mild|unknown",
    "Na|K",
    "None|unknown",
    "2010-11|2011-12|2012-13",
    "1.2.10|1.3.11",
    "250.83|428|V57",
    "yes|no",
    "0|1|2|3+|0|3+|1|3+|0|1",
    "10.0.0.1|10.0.0.2",
    "0-4|5-9",
]


@pytest.mark.parametrize(("cells", "expected"), [*NUMBERS.items(), *MOMENTS.items()])
def test_values_are_read_as_people_write_them(saved_column, cells, expected):
    values = read_table(saved_column(*cells.split("|")))["x"].to_list()
    assert values == expected
    assert list(map(type, values)) == list(map(type, expected))


@pytest.mark.parametrize("cells", TEXT)
def test_codes_and_words_stay_as_written(saved_column, cells):
    assert read_table(saved_column(*cells.split("|")))["x"].to_list() == cells.split("|")


@pytest.mark.parametrize(
    ("cells", "message", "options", "first"),
    [
        ("1,234|5,678", "'x'.*'1,234'.*decimal='", {"decimal": ","}, 1.234),
        ("1,234|12", "'x'.*decimal='", {"decimal": "."}, 1234),
        ("01/02/2024|03/04/2024", "'x'.*date_order='dmy'", {"date_order": "mdy"}, date(2024, 1, 2)),
        ("24/02/01|25/03/04|x", "'x' in row 4", {"date_order": "ymd", "missing": "x"}, date(2024, 2, 1)),
        ("1.1%|0.5", "percent='fraction'", {"percent": "fraction"}, 0.011),
        ("12%|7", "percent='points'", {"percent": "points"}, 12),
        ("$5|€6", "mixes the units", {"text": ["x"]}, "$5"),
        ("tbd|1|2|3|4", "'tbd' in row 2.*numbers='x'", {"numbers": ["X"]}, None),
        ("1,5|2.5|3.5", "'1,5' in row 2", {"text": ["x"]}, "1,5"),
        ("2024-02-30|2024-02-01|2024-02-02", "'2024-02-30' in row 2", {"missing": ["2024-02-30"]}, None),
    ],
)
def test_doubt_is_an_error_that_an_option_settles(saved_column, cells, message, options, first):
    path = saved_column(*cells.split("|"))
    with pytest.raises(BocageError, match=message):
        read_table(path)
    assert read_table(path, **options)["x"][0] == first


def test_other_columns_settle_a_doubtful_one(saved):
    path = saved("a;b;start;end\n1.234;2,5;01/02/2024;25/02/2024\n")
    assert read_table(path).row(0) == (1234, 2.5, date(2024, 2, 1), date(2024, 2, 25))


def test_a_lone_point_is_doubtful_between_semicolons(saved):
    with pytest.raises(BocageError, match="decimal='"):
        read_table(saved("a;b\n1.234;2\n"))


def test_a_stray_word_is_placed_by_the_row_of_the_file(saved):
    with pytest.raises(BocageError, match="'oops' in row 7"):
        read_table(saved("Title\nn,x\n1,1\n\n2,2\n3,3\n4,oops\n"))


def test_numbers_never_become_text_silently(saved_column):
    assert "--numbers" in read_file(saved_column(1, 2, "V57"), ReadOptions()).notes[0]


def test_the_spellings_of_missing_can_be_changed(saved_column):
    assert read_table(saved_column(5, "-999.0"), missing=["-999"])["x"].to_list() == [5, None]
    assert read_table(saved_column("red", "NA", "?"), not_missing=["NA"])["x"].to_list() == [
        "red",
        "NA",
        None,
    ]


def test_spellings_merge_into_the_commonest_and_are_recorded(saved_column):
    path = saved_column("PARIS", "Paris ", "Paris", "Lyon", "")
    reading = read_file(path, ReadOptions())
    assert reading.frame["x"].to_list() == ["Paris", "Paris", "Paris", "Lyon", None]
    assert reading.spellings == {"x": {"PARIS": "Paris", "Paris ": "Paris"}}
    assert "--verbatim" in reading.notes[0]
    assert read_table(path, verbatim=["x"])["x"].to_list() == ["PARIS", "Paris ", "Paris", "Lyon", None]


def test_a_long_column_of_identifiers_keeps_its_case(tmp_path):
    identifiers = ["aB", "Ab", *(f"id{number}" for number in range(100_000))]
    pl.DataFrame({"id": [*identifiers, "NA"], "n": 1}).write_csv(tmp_path / "ids.csv")
    assert read_table(tmp_path / "ids.csv")["id"].to_list() == [*identifiers, None]


@pytest.mark.parametrize("other", ["{sold}.", "{ｓｏｌｄ}"])
def test_levels_that_are_nearly_alike_stay_apart_with_a_note(saved_column, other):
    reading = read_file(saved_column("{sold}", "kept", other), ReadOptions())
    assert reading.frame["x"].n_unique() == 3
    assert reading.notes == [f"Kept '{{sold}}', {other!r} apart in 'x'. Correct them if they are the same."]
