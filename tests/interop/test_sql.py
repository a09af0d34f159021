import csv
import datetime as dt
import math
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import psycopg
import pytest
import sqlglot
from export_cases import (
    NAMES,
    ODD_LEVELS,
    ODD_NAME,
    SHAPE_ROWS,
    SHAPES,
    assert_same,
    case,
    combined,
    expected,
    full,
    hand_made,
)
from sqlglot import exp
from support import slow

import bocage
from bocage import BocageError, TreeClassifier, TreeRegressor, export
from bocage.data.schema import Column, Kind, Schema
from bocage.interop.sql.dialects import DIALECTS
from bocage.interop.sql.literals import sqlite_exact

PARSED = {
    "mysql": "mysql",
    "sqlserver": "tsql",
    "bigquery": "bigquery",
    "snowflake": "snowflake",
    "spark": "spark",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Engine:
    """Holds one table, `t`, whose text columns ignore case."""

    def __init__(self, connection):
        self.connection = connection

    def load(self, rows):
        self.connection.execute("DROP TABLE IF EXISTS t")
        rows = rows.with_row_index("id")
        columns = ", ".join(f"{quoted(name)} {self.type_of(dtype)}" for name, dtype in rows.schema.items())
        self.connection.execute(f"CREATE TABLE t ({columns})")
        self.insert(rows)

    def fetch(self, query):
        return self.connection.execute(query).fetchall()

    def column(self, model, **options):
        sql = export(model, "sql", dialect=self.dialect, **options)
        return [cell for (cell,) in self.fetch(f"SELECT {sql} FROM t ORDER BY id")]

    def answers(self, model):
        found, classes = {"prediction": self.column(model)}, model.target.classes
        values = (
            [self.column(model, probability=one) for one in classes] if classes else [found["prediction"]]
        )
        assert {type(value) for column in values for value in column} == {float}
        found["values"] = np.transpose(values)
        return found | ({} if model.ensemble else {"leaf": self.column(model, leaf=True)})

    def type_of(self, dtype):
        if dtype == pl.Datetime:
            return "TIMESTAMPTZ" if dtype.time_zone else "TIMESTAMP"
        types = {pl.Float64: "FLOAT8", pl.Float32: "FLOAT4", pl.String: "TEXT COLLATE nocase"}
        types |= {pl.Boolean: "BOOLEAN", pl.Date: "DATE", pl.Time: "TIME", pl.Duration: "INTERVAL"}
        return types.get(dtype.base_type(), "BIGINT")


class DuckDB(Engine):
    dialect = "duckdb"

    def insert(self, rows):
        self.connection.from_arrow(rows.to_arrow()).insert_into("t")

    def load_csv(self, path, declared):
        self.connection.read_csv(str(path), header=True).create("t")


class SQLite(Engine):
    dialect = "sqlite"

    def insert(self, rows):
        cells = [[self.stored(cell, row[0]) for cell in row] for row in rows.iter_rows()]
        self.connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * rows.width)})", cells)

    def load_csv(self, path, declared):
        """As the shell's `.import` does, which gives every cell as text."""
        self.connection.execute(f"CREATE TABLE t (id INTEGER, x {declared})")
        with path.open(encoding="utf-8", newline="") as file:
            self.connection.executemany("INSERT INTO t VALUES (?, ?)", list(csv.reader(file))[1:])

    def stored(self, cell, row):
        if isinstance(cell, dt.datetime):
            return cell.isoformat("T "[row % 2])
        if isinstance(cell, dt.date | dt.time):
            return cell.isoformat()
        return cell.total_seconds() if isinstance(cell, dt.timedelta) else cell


class PostgreSQL(Engine):
    dialect = "postgresql"

    def insert(self, rows):
        with self.connection.cursor().copy("COPY t FROM STDIN") as copy:
            for row in rows.iter_rows():
                copy.write_row(row)

    def load_csv(self, path, declared):
        self.connection.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t (id INTEGER, x {declared})")
        with self.connection.cursor().copy("COPY t FROM STDIN (FORMAT csv, HEADER)") as copy:
            copy.write(path.read_bytes())


@pytest.fixture(scope="module")
def postgres():
    """A server of our own, which listens only on a socket in its temporary folder."""
    if not (found := sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))):
        pytest.skip("PostgreSQL's server is not installed under /usr/lib/postgresql")
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [found[-1], "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, capture_output=True, user=user, cwd=folder)

        control("init", "-o", "--auth=trust --username=bocage --encoding=UTF8 --no-locale --no-sync")
        control("start", "-l", f"{folder}/log", "-o", f"-k {folder} -h '' -c jit=off -c fsync=off")
        try:
            with psycopg.connect(
                host=folder, user="bocage", dbname="postgres", autocommit=True
            ) as connection:
                connection.execute(
                    "CREATE COLLATION nocase (provider=icu, locale='und-u-ks-level1', deterministic=false)"
                )
                connection.execute("SET TIME ZONE 'Asia/Tokyo'")
                yield connection
        finally:
            control("stop", "-m", "immediate")


@contextmanager
def opened(dialect, request):
    if dialect == "postgresql":
        yield PostgreSQL(request.getfixturevalue("postgres"))
    elif dialect == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            yield SQLite(connection)
    else:
        with duckdb.connect(config={"threads": 1}) as connection:
            yield DuckDB(connection)


@pytest.fixture(params=["duckdb", "sqlite", slow("postgresql")])
def engine(request):
    with opened(request.param, request) as engine:
        yield engine


@pytest.fixture(scope="module")
def titanic_tree():
    return TreeClassifier(max_depth=2).fit(bocage.example("titanic"), "survived")


@pytest.mark.parametrize("name", NAMES)
def test_every_engine_answers_as_the_model_does(engine, name):
    model, rows = case(name)
    engine.load(rows)
    assert_same(engine.answers(model), expected(model, rows))


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_large_shapes_stay_within_the_limits_of_parsers(engine, shape):
    model = SHAPES[shape]()
    engine.load(SHAPE_ROWS)
    assert engine.column(model) == expected(model, SHAPE_ROWS)["prediction"]


def test_more_classes_than_a_function_takes_arguments(engine):
    members = [hand_made([True, False, False], [at * 13.0]) for at in range(130)]
    model = combined(members, np.arange(130) / 200, "sum", "softmax", range(130), range(130))
    engine.load(SHAPE_ROWS)
    assert engine.column(model) == expected(model, SHAPE_ROWS)["prediction"]


def test_the_first_class_wins_a_tie(engine):
    members = [hand_made([True, False, False], [cut]) for cut in (900.0, 300.0, 100.0)]
    model = combined(members, [0.0] * 3, "sum", "softmax", range(3), ["b", "a", "c"])
    engine.load(pl.DataFrame({"x": [0.0, 200.0, 500.0]}))
    assert engine.column(model) == ["b", "c", "a"]


def test_each_rule_selects_the_rows_of_its_leaf(engine):
    model, rows = case("classification tree")
    engine.load(rows)
    rules = export(model, "sql", dialect=engine.dialect, rules=True)
    found = [
        (row, leaf)
        for leaf, test in rules.items()
        for (row,) in engine.fetch(f"SELECT id FROM t WHERE {test}")
    ]
    assert sorted(found) == list(enumerate(expected(model, rows)["leaf"]))
    assert all(export(model, "sql", dialect=engine.dialect, where=leaf) == rules[leaf] for leaf in rules)
    assert len(engine.fetch(export(model, "sql", dialect=engine.dialect, where=0, table="t"))) == len(rows)


def test_a_select_adds_the_answer_to_a_table_with_other_names(engine, titanic_tree):
    rows = bocage.example("titanic")
    engine.load(rows.rename({"age": "Âge"}))
    query = export(
        titanic_tree, "sql", dialect=engine.dialect, table="t", probability=1, columns={"age": "Âge"}
    )
    found = engine.fetch(f"SELECT probability_1 FROM ({query}) AS scored ORDER BY id")
    np.testing.assert_allclose(np.ravel(found), titanic_tree.predict_proba(rows)[:, 1], rtol=1e-12)


@pytest.mark.parametrize("threshold", [0.1, 0.46, 2.0**53, 5e-324, -1.7e308, 0.0, -math.inf])
@pytest.mark.parametrize("dtype", [pl.Float32, pl.Int64, pl.Float64])
def test_narrower_columns_compare_as_doubles(engine, threshold, dtype):
    model = hand_made([True, False, False], [threshold])
    cells = (
        [2**53 + 1, 2**53 + 2, 0, -1] if dtype == pl.Int64 else [0.1, 0.46, -0.0, 5e-324, 1e-323, -math.inf]
    )
    rows = pl.DataFrame({"x": cells}, {"x": dtype})
    engine.load(rows)
    assert engine.column(model) == expected(model, rows)["prediction"]


def test_timestamps_in_a_column_of_dates_count_as_their_day(engine):
    model = replace(hand_made([True, False, False], [-1.5]), schema=Schema((Column("x", Kind.DATE),)))
    engine.load(
        pl.DataFrame({"x": [dt.datetime(1969, 12, 30, 23, 59, 59, 999_999), dt.datetime(1969, 12, 31)]})
    )
    assert engine.column(model) == [1, 2]


@pytest.mark.parametrize("days", [-36_500, 0, 36_500])
def test_durations_may_span_a_century(engine, days):
    model = replace(
        hand_made([True, False, False], [days * 86_400.0]), schema=Schema((Column("x", Kind.DURATION),))
    )
    engine.load(pl.DataFrame({"x": [dt.timedelta(days, microseconds=step) for step in (-1, 0, 1)]}))
    assert engine.column(model) == [1, 1, 2]


def load_cells(engine, folder, cells, declared):
    path = folder / "rows.csv"
    pl.DataFrame({"x": cells}).with_row_index("id").write_csv(path)
    engine.load_csv(path, declared)


def fitted_to(values):
    """A tree that answers each value's position."""
    return TreeRegressor(ccp_alpha=0).fit(pl.DataFrame({"x": values}), np.arange(len(values), dtype=float))


NOON = dt.datetime(2024, 1, 10, 12)
#: A file's cells, the type that a user would declare, and the values in training if they were not that text.
LOADED = [
    (["yes", "no"], "BOOLEAN", None),
    (["Yes", "No"], "BOOLEAN", None),
    (["t", "f"], "BOOLEAN", None),
    (["Y", "N"], "BOOLEAN", None),
    (["TRUE", "FALSE"], "BOOLEAN", None),
    (["0", "1"], "BOOLEAN", None),
    (["0", "1"], "INTEGER", None),
    (["007", "010", "12"], "INTEGER", None),
    (["1.50", "2", "1e3"], "FLOAT8", None),
    (["9007199254740993", "9007199254740992", "5"], "BIGINT", None),
    (["2024-01-10", "2024-01-11"], "DATE", None),
    (["True", "False"], "BOOLEAN", [True, False]),
    (["t", "f"], "BOOLEAN", [True, False]),
    (["yes", "no"], "BOOLEAN", [True, False]),
    (["1", "0"], "BOOLEAN", [True, False]),
    (["-1", "0", "2.50", "10"], "FLOAT8", [-1.0, 0.0, 2.5, 10.0]),
    (["2024-01-10", "2024-01-11"], "DATE", [NOON.date(), dt.date(2024, 1, 11)]),
    (["2024-01-10T12:00", "2024-01-10 12:01:00"], "TIMESTAMP", [NOON, NOON.replace(minute=1)]),
    (["12:00", "12:01"], "TIME", [NOON.time(), dt.time(12, 1)]),
    (
        ["2024-01-10T14:00:00+02:00", "2024-01-10T13:00:00Z"],
        "TIMESTAMPTZ",
        [NOON.replace(tzinfo=dt.UTC), NOON.replace(hour=13, tzinfo=dt.UTC)],
    ),
]


@pytest.mark.parametrize(("cells", "declared", "values"), LOADED, ids=str)
def test_a_file_that_the_engine_typed_gets_the_models_answers(engine, tmp_path, cells, declared, values):
    load_cells(engine, tmp_path, [*cells, None], declared)
    assert engine.column(fitted_to([*(values or cells), None])) == list(range(len(cells) + 1))


def test_sqlite_reads_numbers_and_blanks_that_it_imported_as_text(tmp_path):
    with closing(sqlite3.connect(":memory:")) as connection:
        engine = SQLite(connection)
        load_cells(engine, tmp_path, ["-1", "0", "2.50", "1e1", None], "TEXT")
        assert engine.column(fitted_to([-1.0, 0.0, 2.5, 10.0, None])) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("dialects", "cells", "declared", "values"),
    [
        ("sqlite", ["1", "NA"], "REAL", [1, 2]),
        ("sqlite", ["1", "1,5"], "TEXT", [1, 2]),
        ("sqlite duckdb", ["1", "2"], "INTEGER", [True, False]),
        ("sqlite", ["10/01/2024"], "DATE", [NOON.date(), dt.date(2024, 1, 11)]),
        ("sqlite", ["1704888000"], "INTEGER", [NOON, NOON.replace(minute=1)]),
        ("sqlite duckdb", ["9h30"], "TIME", [NOON.time(), dt.time(12, 1)]),
        (
            "sqlite duckdb postgresql",
            ["2024-01-10 14:00:00+02:00"],
            "TIMESTAMPTZ",
            [NOON, NOON.replace(hour=13)],
        ),
        (
            "sqlite duckdb postgresql",
            ["7", "8"],
            "INTEGER",
            pl.Series(["7", "007"], dtype=pl.Enum(["7", "007"])),
        ),
        ("sqlite duckdb postgresql", ["1" * 25, "0.5"], "FLOAT8", ["1" * 25, "2" * 25]),
        ("duckdb postgresql", ["01/02/2024", "03/02/2024"], "DATE", ["01/02/2024", "03/02/2024"]),
        ("duckdb postgresql", ["12:00", "13:00"], "TIME", ["12:00", "13:00"]),
    ],
)
def test_cells_that_an_engine_would_misread_stop_the_query(
    request, tmp_path, dialects, cells, declared, values
):
    model = fitted_to(values)
    for dialect in dialects.split():
        with opened(dialect, request) as engine:
            load_cells(engine, tmp_path, cells, declared)
            for options in ({}, {"where": 1}):
                with pytest.raises((sqlite3.Error, duckdb.Error, psycopg.Error), match=r"x. must hold"):
                    engine.column(model, **options)


def test_levels_match_across_case_spaces_and_a_trailing_zero(engine):
    model = fitted_to(["Paris", "Évry", "1", "ΟΔΟΣ", "İzmir", "z"]).model_
    rows = pl.DataFrame({"x": ["PARIS", " paris ", "évry", "ÉVRY", "1.0", "ΟΔΟΣ", "İzmir", "Evry", None]})
    engine.load(rows)
    assert engine.column(model) == expected(model, rows)["prediction"]
    assert engine.column(model)[:7] == [0, 0, 1, 1, 2, 3, 4]


def test_empty_text_stays_apart_from_missing_values_where_it_is_a_level(engine):
    rows = pl.DataFrame({"x": ["", "", "", "b", "b", "c", None]})
    model = TreeRegressor(max_depth=1).fit(rows, [0.0, 0, 0, 0, 0, 1, 1])
    engine.load(rows)
    assert engine.column(model) == [0, 0, 0, 0, 0, 1, 1]


def test_duckdb_reads_times_in_nanoseconds():
    model = replace(hand_made([True, False, False], [43_200.0]), schema=Schema((Column("x", Kind.TIME),)))
    cells = "(VALUES ('12:00:00.000000999'::TIME_NS), ('12:00:00.000001'::TIME_NS)) AS t (x)"
    assert duckdb.sql(f"SELECT {export(model, 'sql')} FROM {cells}").fetchall() == [(1.0,), (2.0,)]


def test_an_alias_holds_nothing_that_bigquery_forbids():
    model = TreeClassifier(max_depth=1).fit(pl.DataFrame({"x": [1, 2]}), ["<=50K.", ">50K."])
    assert "AS `probability_>50K_`" in export(
        model, "sql", dialect="bigquery", table="t", probability=">50K."
    )
    assert 'AS "probability_>50K."' in export(model, "sql", table="t", probability=">50K.")


def test_duckdb_reads_enums_that_lack_a_level():
    rows = pl.DataFrame({"town": ["a", "b", "c"] * 2})
    sql = export(TreeRegressor(max_depth=2).fit(rows, [1.0, 2.0, 3.0] * 2), "sql")
    assert duckdb.sql(f"SELECT {sql} FROM (SELECT 'b'::ENUM('z', 'b') AS town)").fetchall() == [(2.0,)]


def test_sqlite_reads_every_threshold_exactly():
    random = np.random.default_rng(0)
    numbers = [round(one, places) for places in range(12) for one in random.normal(0, 1e4, 1_500).tolist()]
    numbers += (10 ** random.uniform(-323, 308, 2_000)).tolist()
    with closing(sqlite3.connect(":memory:")) as connection:
        assert [connection.execute(f"SELECT {sqlite_exact(one)}").fetchone()[0] for one in numbers] == numbers


def test_an_absent_column_is_an_error_in_sqlite(titanic_tree):
    with (
        closing(sqlite3.connect(":memory:")) as connection,
        pytest.raises(sqlite3.Error, match="no such column"),
    ):
        connection.execute(f"SELECT {export(titanic_tree, 'sql', dialect='sqlite')}")


@pytest.mark.parametrize("dialect", PARSED)
@pytest.mark.parametrize("name", ["classification tree", "overconfident classes"])
def test_other_dialects_parse_and_name_the_original_columns(dialect, name):
    model = case(name)[0]
    query = export(model, "sql", dialect=dialect, table="s.t", probability=model.target.classes[1])
    names = {column.name for column in sqlglot.parse_one(query, PARSED[dialect]).find_all(exp.Column)}
    used = {model.schema.names[position] for position in model.used_columns}
    assert len(names - {"score"}) == len(used) and used - names <= {ODD_NAME}
    prediction = sqlglot.parse_one(export(model, "sql", dialect=dialect, table="t"), PARSED[dialect])
    assert prediction.named_selects == ["*", "prediction"]


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark"])
def test_backslash_escapes_read_back_as_the_text(dialect):
    for text in [*ODD_LEVELS, ODD_NAME]:
        literal = DIALECTS[dialect].text(text)
        assert literal[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape") == text
        assert [token.token_type.name for token in sqlglot.tokenize(literal, dialect)] == ["STRING"]
        assert literal.isprintable()


def test_sql_server_never_nests_more_than_ten_cases():
    model = combined([full(11)], [0.0], "sum", "logistic", classes=["no", "yes"])
    words = export(model, "sql", dialect="sqlserver").split()
    assert np.cumsum([(word == "CASE") - word.startswith("END") for word in words]).max() == 9


def test_a_small_tree_reads_plainly(titanic_tree):
    assert export(titanic_tree, "sql").splitlines() == [
        "CASE",
        """  WHEN LOWER(TRIM("sex"::TEXT COLLATE "C")) = 'female' THEN""",
        "    CASE",
        '      WHEN "pclass"::DOUBLE > 2.5 AND NOT ISNAN("pclass"::DOUBLE) THEN 0',
        "      ELSE 1",
        "    END",
        '  WHEN "age"::DOUBLE <= 9.5 THEN 1',
        "  ELSE 0",
        "END",
    ]


@pytest.mark.parametrize(
    ("dialect", "limit"), [("bigquery", "1,024,000 bytes"), ("sqlserver", "65,535 names")]
)
def test_a_model_too_large_is_refused_with_the_limit(dialect, limit):
    with pytest.raises(BocageError, match=f"too large .* {limit}"):
        export(combined([full(10)] * 22, [0.0], "mean", "identity"), "sql", dialect=dialect)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "oracle"}, "Choose one of duckdb"),
        ({"probability": "yes"}, "The classes are '0', '1'"),
        ({"probability": 0, "leaf": True}, "between probability and leaf"),
        ({"where": 7}, "from 0 to 6"),
        ({"columns": {"agee": "a"}}, "Did you mean 'age'"),
        ({"table": "a..b"}, "cannot name"),
    ],
)
def test_wrong_options_are_explained(titanic_tree, options, message):
    with pytest.raises(BocageError, match=message):
        export(titanic_tree, "sql", **options)


def test_what_a_model_lacks_is_refused():
    forest = case("regression forest")[0]
    for options, message in [
        ({"probability": 1}, "is a number, so it has no class"),
        ({"leaf": True}, "single tree"),
    ]:
        with pytest.raises(BocageError, match=message):
            export(forest, "sql", **options)


def test_a_cut_beyond_the_calendar_is_refused():
    model = replace(hand_made([True, False, False], [4e6]), schema=Schema((Column("x", Kind.DATE),)))
    with pytest.raises(BocageError, match="years 1 to 9999"):
        export(model, "sql")
