import gzip
import io
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bocage.data.files.options import ReadOptions
from bocage.data.files.reading import read_file, read_table
from bocage.errors import BocageError

CLEAN = 'city,price,rooms\nMontréal,1250.5,3\n"Lévis, QC",980.25,2\nLaval,,4\n'
EXPECTED = pl.DataFrame(
    {"city": ["Montréal", "Lévis, QC", "Laval"], "price": [1250.5, 980.25, None], "rooms": [3, 2, 4]}
)
SAVED_AS = {
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "bom": CLEAN.encode("utf-8-sig"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "title": "Sales of 2024\nExported by,me\n\n" + CLEAN,
    "padded title": "Sales of 2024,,\n,,\n" + CLEAN,
    "declared separator": "sep=,\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after the data only": CLEAN.replace("3\n", "3,\n"),
    "totals": CLEAN + "Total,2230.75,9\n",
    "source line": CLEAN + "\nSource: the land registry\n",
    "code fence": "```csv\n" + CLEAN + "```\n",
    "spaces": ' city , price, rooms\n Montréal , 1250.5, 3\n "Lévis, QC", 980.25 ,2\nLaval, ,4\n',
    "french": "city;price;rooms\nMontréal;1 250,50 €;3\nLévis, QC;980,25 €;2\nLaval;n/d;4\n",
    "tabs": "city\tprice\trooms\nMontréal\t$1,250.50\t3\nLévis, QC\t$980.25\t2\nLaval\tNA\t4\n",
}


def test_a_clean_file_needs_no_notes(saved):
    reading = read_file(saved(CLEAN), ReadOptions())
    assert_frame_equal(reading.frame, EXPECTED)
    assert reading.notes == []


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_is_the_same_however_it_was_saved(saved, form):
    assert_frame_equal(read_table(saved(SAVED_AS[form])), EXPECTED)


@pytest.mark.parametrize("form", ["gzip", "utf-16", "french"])
def test_standard_input_is_read_like_a_file(saved, monkeypatch, form):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved(SAVED_AS[form]).read_bytes())))
    assert_frame_equal(read_table("-"), EXPECTED)


@pytest.mark.parametrize(
    ("form", "option"),
    [
        ("windows-1252", "--encoding"),
        ("title", "--header-row"),
        ("totals", "--footer-rows"),
        ("french", "--separator"),
        ("french", "--decimal"),
        ("tabs", "--not-missing"),
    ],
)
def test_each_assumption_is_noted_with_its_option(saved, form, option):
    assert option in " ".join(read_file(saved(SAVED_AS[form]), ReadOptions()).notes)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_down_the_file_settles_the_encoding(saved, small_blocks, encoding):
    path = saved(("name,n\n" + "plain,1\n" * 9 + "été,2\n").encode(encoding))
    assert read_table(path)["name"][-1] == "été"


def test_an_accent_is_found_however_late_and_a_change_of_encoding_is_refused(
    saved, small_blocks, monkeypatch
):
    monkeypatch.setattr("bocage.data.files.formats.decoding.EXAMINED_BYTES", 30)
    text = "name,n\n" + "plain,1\n" * 20 + "été,2\n"
    for encoding in ("utf-8", "cp1252"):
        assert read_table(saved(text.encode(encoding)))["name"][-1] == "été"
    with pytest.raises(BocageError, match="not valid utf-8"):
        read_table(saved(text.encode() + text.encode("cp1252")))


def test_a_given_encoding_is_used_or_refused(saved):
    path = saved("city,n\nŁódź,1\n".encode("cp1250"))
    assert read_table(path, encoding="cp1250")["city"][0] == "Łódź"
    with pytest.raises(BocageError, match="not valid utf-8"):
        read_table(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("last", "expected"), [("007", "007"), ('"007"', "007"), ("2.5", 2.5), ("NA", None), ("1 000", 1000)]
)
def test_the_last_row_counts_as_much_as_the_first(saved, last, expected):
    path = saved("n,x\n" + "".join(f"{n},{n}\n" for n in range(300)) + f"0,{last}\n")
    assert read_table(path)["x"][-1] == expected


def test_a_late_leading_zero_is_seen_beside_a_column_of_codes(saved):
    path = saved("zip,x\n" + "01234,5\n" * 300 + "01234,05\n")
    assert read_table(path).row(-1) == ("01234", "05")


def test_the_header_is_the_row_that_holds_the_asked_columns(saved):
    path = saved("author,site,unit\nAda,north,kg\nWeight ,height,age\n61,170,30\n")
    assert read_table(path, columns=["age", "weight"]).to_dicts() == [{"age": 30, "Weight": 61}]


def test_a_level_is_not_taken_for_a_header(saved):
    with pytest.raises(BocageError, match="no column 'male'"):
        read_table(saved("sex,port\nmale,S\nfemale,C\nmale,Q\n"), columns=["male"])


def test_unnamed_and_repeated_columns_get_distinct_names(saved):
    path = saved(",a,a,A,a_2\n0,1,2,3,4\n")
    assert read_table(path).columns == ["column_1", "a", "a_3", "A", "a_2"]
    with pytest.raises(BocageError, match="More than one column is named 'a'"):
        read_table(path, columns=["a"])


def test_a_file_may_have_no_header(saved):
    assert read_table(saved("1,2\n3,4\n"), header_row=0).to_dict(as_series=False) == {
        "column_1": [1, 3],
        "column_2": [2, 4],
    }


def test_awkward_names_are_only_names(saved):
    path = saved("x^2,*,^a.*$,{}\n1,b,NA,$2\n", name="[a]*.csv")
    assert read_table(path).to_dicts() == [{"x^2": 1, "*": "b", "^a.*$": None, "{}": 2}]


def test_a_quote_inside_a_cell_is_a_character(saved):
    assert read_table(saved('n,part\n1,5" pipe\n2,nut\n3,tube 3"\n'))["part"].to_list() == [
        '5" pipe',
        "nut",
        'tube 3"',
    ]


def test_a_short_row_is_noted(saved):
    reading = read_file(saved("a,b,c\n1,2,3\n4,5"), ReadOptions())
    assert reading.frame.row(1) == (4, 5, None)
    assert "fewer cells" in reading.notes[0]


def test_columns_left_out_cannot_raise(saved):
    path = saved("when,y\n01/02/2024,1\n03/04/2024,2\n")
    assert read_file(path, ReadOptions(), ignored=["WHEN"]).frame.columns == ["y"]
    assert read_file(path, ReadOptions(), asked=["y"], only_asked=True).frame.columns == ["y"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n,\n", "is empty"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Row 3 .* more cells"),
        ("a,b\n" + "1,2\n" * 300 + "3,4,5\n", "Line 302 .* more cells"),
        ('a,b\n1,2\n3,"four\n5,6\n', "Line 3 .* never closed"),
        (gzip.compress(CLEAN.encode())[:-12], "unfinished gzip"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a CSV, Excel or Parquet"),
        (b"PAR1\x15\x00" + bytes(40), "unfinished Parquet"),
        (b"PK\x03\x04" + bytes(40), "not a readable Excel"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_explained(saved, content, message):
    with pytest.raises(BocageError, match=message):
        read_table(saved(content))


def test_an_absent_file_and_a_folder_are_explained(tmp_path):
    with pytest.raises(BocageError, match="There is no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(BocageError, match="Cannot read"):
        read_table(tmp_path)
