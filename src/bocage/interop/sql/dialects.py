"""What differs from one SQL engine to the next. In templates, `{0}` is a column or a literal's text."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from bocage.errors import BocageError
from bocage.interop.sql.literals import (
    Quote,
    doubling,
    escaping,
    joining,
    mysql_text,
    sqlite_exact,
    with_exponent,
)

_DOUBLE_QUOTES, _BACKTICKS = doubling('"', '"'), doubling("`", "`")
_BEST_FIRST = "ORDER BY score DESC, place DESC"
_CLASSES = f") AS classes (score, place, label) {_BEST_FIRST}"
_PLAIN_FIELDS, _NAMED_FIELDS = ", {0}, {1})", " AS score, {0} AS place, {1} AS label)"
_POSTGRESQL_TYPE = "PG_TYPEOF({0})::TEXT"
_SQLITE_TRUTHS = "('0', '0.0', 'false', 'f', 'no')", "('1', '1.0', 'true', 't', 'yes')"
#: ISO 8601 text may stop at the day or the minute.
_SQLITE_MOMENT = "REPLACE({0}, 'T', ' ') || SUBSTR('0000-00-00 00:00:00', LENGTH({0}) + 1)"
_SQLITE_TIME = "{0} || SUBSTR('00:00:00', LENGTH({0}) + 1)"


def _sqlite_unlike(function: str, cell: str, length: int) -> str:
    """The test that a cell does not start as SQLite's own function would write it."""
    start = f"SUBSTR({cell}, 1, {length})"
    return f"{function}({start}) IS NOT {start}"


@dataclass(frozen=True, kw_only=True)
class Typing:
    """Tests of the type that an engine gave to a column of text when it loaded it."""

    boolean: str | None = None
    number: str
    #: Among numbers, those that round a long code.
    inexact: str
    temporal: str | None = None


def _typing(type_name: str, boolean: str, exact: str, inexact: str) -> Typing:
    """From regular expressions for the types' names."""
    return Typing(
        boolean=f"{type_name} = '{boolean}'",
        number=f"{type_name} ~ '^({exact}|{inexact})$'",
        inexact=f"{type_name} ~ '^({inexact})$'",
        temporal=f"LOWER({type_name}) ~ '^(date|time).*'",
    )


def _zone_misfits(type_name: str) -> dict[str, str]:
    """Between times with and without a zone, an engine would silently go by the session's."""
    zoned = f"LOWER({type_name}) = 'timestamp with time zone'"
    return {"date": zoned, "datetime": zoned, "instant": f"NOT {zoned}"}


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How one engine writes names, values and tests, and how much it takes."""

    title: str
    name: Quote
    text: Quote
    #: A column as text that compares character for character.
    as_text: str
    #: The same in lower case, and without spaces around it.
    as_folded: str
    #: False where only A to Z are put in lower case.
    folds_accents: bool = True
    #: Ends both sides of a comparison, where trailing spaces would otherwise be ignored.
    text_end: str = ""
    as_double: str
    double: Callable[[float], str] = with_exponent
    #: Writes thresholds, where `double` may be read one step off.
    exact: Callable[[float], str] | None = None
    #: Where no double is infinite, the largest one.
    infinity: str = repr(sys.float_info.max)
    #: The tests that a double is NaN, and that it is not. None where no double is.
    nan_tests: tuple[str, str] | None = None
    #: False where `NaN > 1` is false, as IEEE 754 has it.
    nan_is_greatest: bool = True
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    #: The tests that a column is false, and that it is true. Without them, it equals one of `booleans`.
    truth_tests: tuple[str, str] | None = None
    #: A column whose blank cells are NULL.
    without_blanks: str = "{0}"
    typing: Typing | None = None
    #: Stops the query with a message, unless that is NULL. Needed by `typing` and `misfits`.
    failure: str = ""
    #: By what a column should hold, the test for a cell that the engine would misread instead of failing.
    misfits: Mapping[str, str] = field(default_factory=dict)
    #: A column and a literal, for each way of telling time. Without one, durations are numbers of seconds.
    date: tuple[str, str] = ("{0}", "DATE '{0}'")
    datetime: tuple[str, str] = ("{0}", "TIMESTAMP '{0}'")
    instant: tuple[str, str] = ("{0}", "TIMESTAMP '{0}+00:00'")
    time: tuple[str, str] = ("{0}", "TIME '{0}'")
    duration: tuple[str, str] | None = None
    #: What comes before, between and after the arguments.
    greatest: tuple[str, str, str] = ("GREATEST(", ",", ")")
    least: tuple[str, str, str] = ("LEAST(", ",", ")")
    #: The label of the greatest (score, place, label): what comes before the list, before a score, after
    #: it, and after the list. Without one, a CASE finds the score that equals the greatest.
    best: tuple[str, str, str, str] | None = None
    #: Matches what the name of a result's column cannot hold.
    not_in_alias: str = r"\x00"
    most_bytes: int = 10**9
    #: How many names and constants an expression may hold.
    most_terms: int | None = None


DIALECTS = {
    "duckdb": Dialect(
        title="DuckDB",
        name=_DOUBLE_QUOTES,
        text=joining("'", "CHR", "||"),
        as_text='{0}::TEXT COLLATE "C"',
        as_folded='LOWER(TRIM({0}::TEXT COLLATE "C"))',
        as_double="{0}::DOUBLE",
        infinity="'Infinity'::DOUBLE",
        nan_tests=("ISNAN({0})", "NOT ISNAN({0})"),
        instant=("{0}", "TIMESTAMPTZ '{0}+00:00'"),
        # A literal without a type suits both TIME and TIME_NS.
        time=("{0}", "'{0}'"),
        typing=_typing("TYPEOF({0})", "BOOLEAN", "U?[A-Z]*INT|U?INTEGER|DECIMAL.*", "FLOAT|DOUBLE"),
        failure="ERROR({0})",
        misfits={
            **_zone_misfits("TYPEOF({0})"),
            "time": "TYPEOF({0}) NOT IN ('TIME', 'TIME_NS')",
            "boolean": "{0} NOT IN (FALSE, TRUE)",
        },
        duration=("EPOCH_US({0})", "EPOCH_US(INTERVAL '{0}')"),
        best=("GREATEST(", "{'score': ", ", 'place': {0}, 'label': {1}}}", ")['label']"),
    ),
    "sqlite": Dialect(
        title="SQLite",
        # In double quotes, a column that does not exist would silently be read as text.
        name=_BACKTICKS,
        text=joining("'", "CHAR", "||"),
        as_text="CAST({0} AS TEXT) COLLATE BINARY",
        as_folded="LOWER(TRIM({0}))",
        folds_accents=False,
        as_double="CAST({0} AS REAL)",
        double=repr,
        exact=sqlite_exact,
        infinity="9e999",
        booleans=("0", "1"),
        truth_tests=(f"LOWER({{0}}) IN {_SQLITE_TRUTHS[0]}", f"LOWER({{0}}) IN {_SQLITE_TRUTHS[1]}"),
        # SQLite imports a blank as empty text, in a column of any type.
        without_blanks="NULLIF({0}, '')",
        typing=Typing(number="TYPEOF({0}) IN ('integer', 'real')", inexact="TYPEOF({0}) = 'real'"),
        # RAISE works only in a trigger, but the error for a bad JSON path quotes the path.
        failure="JSON_EXTRACT('[]', {0})",
        misfits={
            "number": "{0} <> CAST({0} AS NUMERIC)",
            "boolean": " AND ".join(f"LOWER({{0}}) NOT IN {words}" for words in _SQLITE_TRUTHS),
            "date": _sqlite_unlike("DATE", "{0}", 10),
            "datetime": _sqlite_unlike("DATETIME", _SQLITE_MOMENT, 19)
            + " OR LTRIM(SUBSTR({0}, 20), '.0123456789') <> ''",
            "instant": _sqlite_unlike("DATETIME", "REPLACE({0}, 'T', ' ')", 19) + " OR DATETIME({0}) IS NULL",
            "time": _sqlite_unlike("TIME", _SQLITE_TIME, 8)
            + " OR LTRIM(SUBSTR({0}, 9), '.0123456789') <> ''",
        },
        # Times are ISO 8601 text, which sorts in order. SQLite's own functions stop at milliseconds.
        date=("{0}", "'{0}'"),
        datetime=(_SQLITE_MOMENT, "'{0}'"),
        instant=(
            "DATETIME(SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 20), '.0123456789'))"
            " || RTRIM(SUBSTR({0}, 20), 'Z')",
            "'{0}'",
        ),
        time=(_SQLITE_TIME, "'{0}'"),
        greatest=("MAX(", ",", ")"),
        least=("MIN(", ",", ")"),
    ),
    "postgresql": Dialect(
        title="PostgreSQL",
        name=_DOUBLE_QUOTES,
        # What a backslash means depends on a setting.
        text=joining("'", "CHR", "||", also=r"\\"),
        as_text='{0}::TEXT COLLATE "C"',
        as_folded='LOWER(TRIM({0}::TEXT COLLATE "C"))',
        folds_accents=False,
        typing=_typing(
            _POSTGRESQL_TYPE, "boolean", "smallint|integer|bigint|numeric", "real|double precision"
        ),
        # Only a procedure can raise an error, but that of a failed cast quotes the text.
        failure="({0})::BOOLEAN",
        misfits={**_zone_misfits(_POSTGRESQL_TYPE), "time": f"{_POSTGRESQL_TYPE} = 'time with time zone'"},
        as_double="{0}::FLOAT8",
        double="{0!r}::FLOAT8".format,
        infinity="'Infinity'::FLOAT8",
        nan_tests=("{0} = 'NaN'", "{0} <> 'NaN'"),
        instant=("{0}", "TIMESTAMPTZ '{0}+00:00'"),
        duration=("{0}", "INTERVAL '{0}'"),
        best=("(SELECT label FROM (VALUES", "(", _PLAIN_FIELDS, f"{_CLASSES} LIMIT 1)"),
    ),
    "mysql": Dialect(
        title="MySQL",
        name=_BACKTICKS,
        text=mysql_text,
        as_text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
        as_folded="CAST(LOWER(TRIM(CONVERT({0} USING utf8mb4))) AS BINARY)",
        as_double="CAST({0} AS DOUBLE)",
        most_bytes=64 * 2**20,
    ),
    "sqlserver": Dialect(
        title="SQL Server",
        name=doubling("[", "]"),
        text=joining("N'", "NCHAR", "+"),
        as_text="(CAST({0} AS NVARCHAR(MAX)) + N'|') COLLATE Latin1_General_100_BIN2",
        as_folded="LOWER(LTRIM(RTRIM(CAST({0} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2))) + N'|'",
        text_end="|",
        as_double="CAST({0} AS FLOAT)",
        booleans=("0", "1"),
        date=("{0}", "CAST('{0}' AS DATE)"),
        datetime=("{0}", "CAST('{0}' AS DATETIME2)"),
        instant=("{0}", "CAST('{0}+00:00' AS DATETIMEOFFSET)"),
        time=("{0}", "CAST('{0}' AS TIME)"),
        # GREATEST and LEAST came only with SQL Server 2022.
        greatest=("(SELECT MAX(score) FROM (VALUES (", "), (", ")) AS scores (score))"),
        least=("(SELECT MIN(score) FROM (VALUES (", "), (", ")) AS scores (score))"),
        best=("(SELECT TOP 1 label FROM (VALUES", "(", _PLAIN_FIELDS, f"{_CLASSES})"),
        most_bytes=128 * 2**20,
        most_terms=65_535,
    ),
    "bigquery": Dialect(
        title="BigQuery",
        name=escaping("`"),
        text=escaping("'"),
        as_text="COLLATE(CAST({0} AS STRING), '')",
        as_folded="LOWER(TRIM(COLLATE(CAST({0} AS STRING), '')))",
        as_double="CAST({0} AS FLOAT64)",
        infinity="CAST('inf' AS FLOAT64)",
        nan_tests=("IS_NAN({0})", "NOT IS_NAN({0})"),
        nan_is_greatest=False,
        date=("DATE({0})", "DATE '{0}'"),
        datetime=("DATETIME({0})", "DATETIME '{0}'"),
        duration=("{0}", "INTERVAL '{0}' HOUR TO SECOND"),
        best=("(SELECT label FROM UNNEST([", "STRUCT(", _NAMED_FIELDS, f"]) {_BEST_FIRST} LIMIT 1)"),
        not_in_alias=r"[^\w &%=+:'<>#|-]",
        most_bytes=1_024_000,
    ),
    "snowflake": Dialect(
        title="Snowflake",
        name=_DOUBLE_QUOTES,
        text=escaping("'"),
        as_text="COLLATE({0}::TEXT, 'utf8')",
        as_folded="COLLATE(LOWER(TRIM({0}::TEXT)), 'utf8')",
        as_double="{0}::DOUBLE",
        # As text, since a numeric literal is a fixed-point number of at most 38 digits.
        double="'{0!r}'::DOUBLE".format,
        infinity="'inf'::DOUBLE",
        nan_tests=("{0} = 'NaN'", "{0} <> 'NaN'"),
        date=("{0}", "'{0}'::DATE"),
        datetime=("{0}", "'{0}'::TIMESTAMP_NTZ"),
        instant=("{0}", "'{0} +00:00'::TIMESTAMP_TZ"),
        time=("{0}", "'{0}'::TIME"),
    ),
    "spark": Dialect(
        title="Spark",
        name=_BACKTICKS,
        # Spark replaces ${...} by a variable's value, even within quotes.
        text=escaping("'", also="$"),
        as_text="CAST({0} AS STRING)",
        as_folded="LOWER(TRIM(CAST({0} AS STRING)))",
        as_double="CAST({0} AS DOUBLE)",
        infinity="CAST('Infinity' AS DOUBLE)",
        nan_tests=("ISNAN({0})", "NOT ISNAN({0})"),
        datetime=("{0}", "TIMESTAMP_NTZ '{0}'"),
        time=("CAST({0} AS STRING)", "'{0}'"),
        best=("GREATEST(", "STRUCT(", _NAMED_FIELDS, ").label"),
        duration=("{0}", "INTERVAL '{0}' HOUR TO SECOND"),
    ),
}
_OTHER_NAMES = {"postgres": "postgresql", "tsql": "sqlserver", "mssql": "sqlserver", "databricks": "spark"}


def find_dialect(name: str) -> Dialect:
    key = str(name).lower().replace(" ", "")
    if (dialect := DIALECTS.get(_OTHER_NAMES.get(key, key))) is None:
        raise BocageError(f"There is no SQL dialect {name!r}. Choose one of {', '.join(DIALECTS)}.")
    return dialect
