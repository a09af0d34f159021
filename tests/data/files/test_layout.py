"""Headers, separators and encodings: found in a file, or remembered from the training file."""

import polars as pl
import pytest

from bocage.data.files.batches import read_batches
from bocage.data.files.options import ReadOptions
from bocage.data.files.reading import read_file, read_table
from bocage.data.schema import Column, Kind
from bocage.errors import BocageError

ROWS = "510,0,yes\n391,1,no\n468,2,no\n516,3,yes\n"
CITIES = {"cp1251": "Москва", "cp1250": "Łódź", "cp932": "東京", "gb18030": "北京"}


def read_alike(path, training, *columns, **options):
    batches = read_batches(path, columns, ReadOptions(**options), trained=training.layout)
    return pl.concat(batch.frame for batch in batches).rows()


@pytest.mark.parametrize(
    "cells", [["Saoedi-Arabië", "(1994–1997)"], ["à"], ["IT’S"], ["ÞJÓÐIRNAR"], ["12 € net", "São", "20°C"]]
)
def test_western_words_that_resemble_other_scripts_stay_western(saved, cells):
    path = saved(("n,x\n" + "".join(f"1,{cell}\n" for cell in cells * 5)).encode("cp1252"))
    assert read_table(path)["x"].to_list() == cells * 5


@pytest.mark.parametrize(
    ("encoding", "cells"),
    [
        ("cp1251", ["Москва", "Казань", "Новосибирск"]),
        ("cp932", ["東京", "大阪", "名古屋", "男性", "女性"]),
        ("gb18030", ["北京市", "上海市", "中华人民共和国"]),
    ],
)
def test_cyrillic_japanese_and_chinese_are_detected(saved, encoding, cells):
    path = saved(("n,x\n" + "".join(f"1,{cell}\n" for cell in cells * 5)).encode(encoding))
    assert read_table(path)["x"].to_list() == cells * 5


def test_garbled_text_is_shown_with_the_encodings_to_try(saved):
    path = saved("miejscowość,n\nOpole,1\n".encode("cp1250"))
    assert "as in 'miejscowoœæ'" in read_file(path, ReadOptions()).notes[0]
    with pytest.raises(BocageError, match=r"no column 'miejscowość'.*--encoding.*cp1250"):
        read_file(path, ReadOptions(), asked=["miejscowość"])


@pytest.mark.parametrize("encoding", CITIES)
def test_the_training_encoding_is_used_unless_a_file_is_unicode(saved, encoding):
    text = f"city,n\n{CITIES[encoding]},1\n"
    training = read_file(saved(text.encode(encoding)), ReadOptions(encoding=encoding))
    for saved_as in (encoding, "utf-8", "utf-16"):
        path = saved(text.encode(saved_as))
        assert read_alike(path, training, Column("city", Kind.CATEGORY)) == [(CITIES[encoding],)]


def test_the_training_separator_is_used_unless_a_file_has_another(saved):
    training = read_file(saved("a:b\n1,5:2\n"), ReadOptions(separator=":"))
    for text in ("a:b\n1,5:2\n", "a;b\n1,5;2\n", "b,a\n2,1.5\n"):
        assert read_alike(saved(text), training, Column("a"), Column("b")) == [(1.5, 2)]


def test_a_file_has_no_header_if_the_training_file_had_none(saved):
    training = read_file(saved(ROWS), ReadOptions(header_row=0))
    columns = Column("column_1"), Column("column_2")
    for text in ("7,1,no\n", "7;1;no\n", "column_1,column_2\n7,1\n"):
        assert read_alike(saved(text), training, *columns) == [(7, 1)]
    with pytest.raises(BocageError, match=r"has 4 columns.*had 3"):
        read_alike(saved("99,7,1,no\n"), training, *columns)


@pytest.mark.parametrize(
    ("text", "asked"),
    [(ROWS, ["yes"]), (ROWS, []), ("Al,34,yes\nBo,51,no\nCy,7,yes\n", []), ("5.1,0.2,1\n4.9,0.4,0\n", ["1"])],
)
def test_a_row_of_data_is_not_taken_for_the_header(saved, text, asked):
    with pytest.raises(BocageError, match=r"looks like data.*--header-row 0"):
        read_file(saved(text), ReadOptions(), asked=asked)
    with pytest.raises(BocageError, match="header_row=0"):
        read_table(saved(text))
    assert read_table(saved(text), header_row=1).height == text.count("\n") - 1


@pytest.mark.parametrize(
    "text", ["2023,kids,buys\n" + ROWS, "2021,2022,buys\n" + ROWS, "0,1,2\n5,3,1\n", "a,b\nx,y\na,b\nx,z\n"]
)
def test_numbers_can_name_columns_and_a_header_can_recur(saved, text):
    assert ",".join(read_table(saved(text)).columns) == text.split()[0]


@pytest.mark.parametrize(
    "text",
    [
        'size colour ripe\n1 "pale red" no\n20 green yes\n',
        '  size   colour      ripe \r\n     1   "pale red"  no\r\n    20   green\tyes\r\n',
    ],
)
def test_spaces_separate_the_asked_columns(saved, text):
    frame = read_file(saved(text), ReadOptions(), asked=["ripe"]).frame
    assert frame.rows() == [(1, "pale red", "no"), (20, "green", "yes")]


def test_spaces_within_a_cell_or_around_an_empty_one_are_kept_apart(saved):
    assert read_table(saved("full name\nAl Bo\nCy Do\n"), columns=["full name"]).height == 2
    assert read_table(saved("a b c\n1  3\n4 5 6\n"), separator=" ").rows() == [(1, None, 3), (4, 5, 6)]


@pytest.mark.parametrize("first", ["20", "north"])
def test_the_questions_and_keys_of_a_survey_are_not_answers(saved, first):
    keys = '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"'
    reading = read_file(saved(f"Q1,Q2\nWhich?,Again?\n{keys}\n{first},No\n{first},Yes\n"), ReadOptions())
    assert reading.frame["Q2"].to_list() == ["No", "Yes"]
    assert "--subheader-rows" in reading.notes[0]


def test_a_row_of_units_is_left_out_on_request_and_then_wherever_it_recurs(saved):
    text = "mass,length\nkg,m\n1,2\n3,4\n5,6\n"
    with pytest.raises(BocageError, match="--subheader-rows 1"):
        read_file(saved(text), ReadOptions())
    training = read_file(saved(text), ReadOptions(subheader_rows=1))
    assert training.frame.rows() == [(1, 2), (3, 4), (5, 6)]
    for later in ("length,mass\nm,kg\n8,7\n", "length,mass\n8,7\n"):
        assert read_alike(saved(later), training, Column("mass")) == [(7,)]


@pytest.mark.parametrize(
    ("text", "asked", "advice"),
    [
        ("a:y\n1:2\n", "y", "--separator"),
        ("a,b,c\n" + ROWS, "column_3", "--header-row 0"),
        ("a,b,c\n1,y,3\n" + ROWS, "y", "--header-row 2"),
        ("% Fruit\n\n@RELATION fruit\n@attribute y {a,b}\n@data\na\n", "y", "an ARFF file"),
        ('{"x": 1, "y": 2}\n{"x": 3, "y": 4}\n', "y", "a JSON file"),
        ("<html><table><tr><td>y</td></tr></table></html>", "y", "an HTML or XML file"),
    ],
)
def test_an_absent_column_is_told_with_its_likely_cause(saved, text, asked, advice):
    with pytest.raises(BocageError, match=advice):
        read_file(saved(text), ReadOptions(), asked=[asked])
