import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bocage.data.files import folders
from bocage.data.files.batches import read_batches
from bocage.data.files.folders import open_folder
from bocage.data.files.options import ReadOptions
from bocage.data.files.reading import read_file, read_table
from bocage.data.schema import Column, Kind
from bocage.errors import BocageError

KEY = "12345678-9abc-4ef0-8234-56789abcdef0"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.parquet"


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=2)


def read_folder(pattern, asked=()):
    folder = open_folder(str(pattern), asked)
    return pl.DataFrame(pa.concat_tables(piece.read(folder.schema) for piece in folder.pieces))


def test_ordinary_columns_are_read_alike_beside_an_unusual_one(path):
    moments = [datetime(1970, 1, 1), datetime(2024, 2, 29, 12), None]
    columns = {
        "small": pa.array([1, 255, None], pa.uint8()),
        "^.*$": pa.array([0.5, float("inf"), None], pa.float32()),
        "text": ["a", "é", None],
        "flag": [True, False, None],
        "day": [date(1, 1, 1), date(9999, 12, 31), None],
        "local": pa.array(moments, pa.timestamp("ms")),
        "utc": pa.array(moments, pa.timestamp("ns", "UTC")),
    }
    write(path, **columns)
    alone = read_table(path)
    write(path, **columns, offset=pa.array(moments, pa.timestamp("ms", "+05:30")))
    beside = read_table(path, columns=list(columns))
    assert alone.schema == beside.schema
    assert alone.rows() == beside.rows()
    assert alone["small"].to_list() == [1, 255, None]


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize(
    ("value", "kind", "expected"),
    [
        (datetime(2024, 1, 1, 4, 30, tzinfo=UTC), pa.timestamp("us", "+05:30"), None),
        (Decimal("0.1"), pa.decimal256(76, 38), 0.1),
        (UUID(KEY).bytes, pa.uuid(), KEY),
        ('{"a": 1}', pa.json_(), None),
    ],
)
def test_rarer_types_are_read_whole_in_batches_and_in_folders(path, value, kind, expected, store_schema):
    pq.write_table(pa.table({"x": pa.array([value, None], kind)}), path, store_schema=store_schema)
    [batch] = read_batches(path, [Column("x", Kind.CATEGORY)], ReadOptions())
    for frame in (read_table(path), batch.source, read_folder(path.parent)):
        assert frame["x"].to_list() == [expected or value, None]


def test_the_widest_integers_of_polars_are_numbers(path):
    pl.DataFrame({"x": pl.Series([2**70, None], dtype=pl.Int128), "y": 1}).write_parquet(path)
    assert read_table(path).rows() == [(2**70, 1), (None, 1)]


def test_a_uuid_from_a_database_is_text(path):
    duckdb.sql(f"select '{KEY}'::uuid as x").write_parquet(str(path))
    assert read_table(path).item() == KEY


def test_the_dates_that_stand_for_never_in_spark_keep_their_year(path):
    moments = [datetime(9999, 12, 31), datetime(1, 1, 1)]
    pq.write_table(pa.table({"x": moments}), path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(path)["x"].to_list() == read_folder(path.parent)["x"].to_list() == moments


def test_a_period_is_its_start(path):
    frequencies = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-FRI", "D", "h", "min", "s"]
    moments = pd.to_datetime(["1965-08-17 09:30:15", "2024-02-29 23:00:00", None])
    periods = pd.DataFrame({frequency: moments.to_period(frequency) for frequency in frequencies})
    periods.to_parquet(path)
    for column in read_table(path).cast(pl.Datetime("us")):
        assert column.to_list() == [*periods[column.name].dt.start_time[:2], None]
    # Without pandas, Arrow does not know the type.
    script = "import sys, bocage; print(bocage.read_table(sys.argv[1])['M'][1])"
    printed = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == str(date(2024, 2, 1))


def test_the_index_of_pandas_is_told_from_the_data(path):
    pd.DataFrame({"x": [1, 2, 3], "key": [7, 5, 6]}, index=[9, 2, 4]).set_index(
        "key", append=True
    ).to_parquet(path)
    reading = read_file(path, ReadOptions())
    assert (reading.frame.columns, reading.index) == (["x", "key"], ["key"])
    assert read_file(path, ReadOptions(), asked=["key"]).index == []
    assert open_folder(str(path.parent)).index == ["__index_level_0__", "key"]


def test_a_column_is_read_by_its_whole_name(path):
    write(path, **{"a.b": [1], "a": [{"b": 2}], "^c$": [3]})
    assert read_table(path, columns=["a.b", "^c$"]).rows() == [(1, 3)]
    assert read_folder(path.parent).rows() == [(1, {"b": 2}, 3)]


def test_a_folder_holds_every_parquet_file_and_every_column(tmp_path):
    write(tmp_path / "part-2.parquet", x=[1], kind=pa.array(["a"]).dictionary_encode())
    write(tmp_path / "part-10", x=[2.5], kind=pa.array(["b"], pa.string_view()), later=["new"])
    write(tmp_path / "_temporary" / "part-3.parquet", x=[9])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "notes.txt").write_text("Read me")
    assert read_folder(tmp_path).rows() == [(1, "a", None), (2.5, "b", "new")]
    left_out, partial = open_folder(str(tmp_path)).notes
    assert "'notes.txt'" in left_out and "'later'" in partial


def test_files_that_disagree_are_refused(tmp_path):
    write(tmp_path / "a.parquet", x=[1])
    write(tmp_path / "b.parquet", x=["one"])
    with pytest.raises(BocageError, match=r"disagree.* x "):
        open_folder(str(tmp_path))


def test_a_large_file_is_read_in_pieces(path, monkeypatch):
    monkeypatch.setattr(folders, "PIECE_BYTES", 1)
    write(path, x=range(5))
    assert len(open_folder(str(path)).pieces) == 3
    assert read_folder(path)["x"].to_list() == list(range(5))


def test_folders_give_columns_as_written_and_only_from_the_given_one_down(tmp_path):
    root = tmp_path / "run=7" / "table"
    write(root / "zip=01234" / "year=2023" / "city=A%2FB" / "0.parquet", x=[1])
    write(root / "zip=98765" / "year=__HIVE_DEFAULT_PARTITION__" / "city=C" / "0.parquet", x=[2])
    for pattern in (root, root / "**" / "*.parquet"):
        assert read_folder(pattern).rows() == [(1, "01234", 2023, "A/B"), (2, "98765", None, "C")]
    assert read_folder(root, asked=["RUN"])["run"].to_list() == [7, 7]


@pytest.mark.parametrize(
    ("log", "kind"),
    [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/1.commit", "Hudi")],
)
@pytest.mark.parametrize("pattern", [".", "data", "*/*.parquet"])
def test_a_table_that_keeps_its_deleted_rows_is_refused(tmp_path, log, kind, pattern):
    write(tmp_path / "data" / "0.parquet", x=[1])
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).write_text("{}")
    with pytest.raises(BocageError, match=kind):
        open_folder(str(tmp_path / pattern))


@pytest.mark.parametrize("read", [read_table, open_folder])
def test_an_address_is_called_one(read):
    with pytest.raises(BocageError, match="only local files"):
        read("s3://bucket/table")
