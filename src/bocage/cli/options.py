"""The options for display, for reading, for the files to write and for a cluster. No Dask is imported."""

import csv
import io
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter, validators

from bocage.data.files.options import ReadOptions
from bocage.data.names import find_column, match_column
from bocage.errors import BocageError

if TYPE_CHECKING:
    from bocage.model.model import Model

AS_FOUND = ReadOptions()

# The panels of `--help`, in order.
COLUMNS = Group.create_ordered("Columns")
OUTPUTS = Group.create_ordered("Files to write")
MODEL = Group.create_ordered("The model")
DECISION = Group.create_ordered("Choosing a class")
TREATING = Group.create_ordered("Choosing whom to treat")
SCORING = Group.create_ordered("Scoring on other rows")
DISPLAY = Group.create_ordered("Display")
READING = Group.create_ordered("Reading the file")
CLUSTER = Group.create_ordered("On a Dask cluster")

Language = Literal["en", "fr"]
FileOptions = Annotated[ReadOptions, Parameter(name="*", group=READING)]
SavedModel = Annotated[Path, Parameter(help="A file written by `bocage fit --save`.")]
Json = Annotated[bool, Parameter(help="Print the result as JSON.", group=DISPLAY)]
Column = Annotated[str | None, Parameter(metavar="COLUMN")]
ColumnList = Annotated[tuple[str, ...], Parameter(metavar="A,B")]
Positive = Annotated[int | None, Parameter(validator=validators.Number(gte=1))]
Share = Annotated[float | None, Parameter(validator=validators.Number(gt=0, lt=1))]
SqlDialect = Annotated[
    str | None,
    Parameter(
        metavar="DIALECT",
        help="Add to the file of rules the SQL condition that selects each one's rows: "
        "duckdb, sqlite, postgresql, mysql, sqlserver, bigquery, snowflake or spark.",
    ),
]


def split_names(given: Sequence[str]) -> list[str]:
    """Names come separated by commas, or in repeated options. A name with a comma in it takes quotes."""
    return [name for row in csv.reader(given, skipinitialspace=True) for name in row if name]


def join_names(names: Sequence[str]) -> str:
    """As one would type them in a shell, for `split_names` to read."""
    line = io.StringIO()
    csv.writer(line).writerow(names)
    return shlex.quote(line.getvalue().removesuffix("\r\n"))


@dataclass(frozen=True)
class Display:
    """The language of a result, and the names and units of its columns.

    Parameters
    ----------
    lang
        The language of the result: by default the model's, or else English.
    name
        The name to display for a column; or for a level or a class, as in sex:male=man. Repeatable.
    unit
        The unit of a column. Repeatable.
    """

    lang: Language | None = None
    name: Annotated[tuple[str, ...], Parameter(metavar="COLUMN=NAME")] = ()
    unit: Annotated[tuple[str, ...], Parameter(metavar="COLUMN=UNIT")] = ()

    def style(self, model: "Model", others: Sequence[str] = ()) -> dict[str, Any]:
        """The `lang`, `names` and `units` that a study takes, for the model's columns and any `others`."""
        return self.style_for([*model.schema.names, model.target.name, *others])

    def style_for(self, columns: Sequence[str]) -> dict[str, Any]:
        known = list(dict.fromkeys(columns))
        return {
            "lang": self.lang,
            "names": {_named(key, known): text for key, text in _pairs("--name", self.name)},
            "units": {find_column(key, known): text for key, text in _pairs("--unit", self.unit)},
        }


def _pairs(option: str, entries: Sequence[str]) -> list[list[str]]:
    if wrong := [entry for entry in entries if "=" not in entry]:
        raise BocageError(f"{option} takes COLUMN=TEXT, not {wrong[0]!r}.")
    return [entry.rsplit("=", 1) for entry in entries]


def _named(key: str, known: list[str]) -> str | tuple[str, str]:
    """A column, or a column and a level. Either may have a colon of its own."""
    colons = [] if match_column(key, known) else [at for at, char in enumerate(key) if char == ":"]
    for at in reversed(colons):
        if column := match_column(key[:at], known):
            return column, key[at + 1 :]
    return find_column(key[: colons[0]] if colons else key, known)


AS_NAMED = Display()
DisplayOptions = Annotated[Display, Parameter(name="*", group=DISPLAY)]


@dataclass(frozen=True)
class Extras:
    """What else a tree's leaves show.

    Parameters
    ----------
    counts
        Show how many of a leaf's training rows are of its class, as "k of n".
    intervals
        Show the 95% interval of what each leaf observed.
    leaf_numbers
        Show each leaf's number.
    """

    counts: bool = False
    intervals: bool = False
    leaf_numbers: bool = False


NO_EXTRAS = Extras()


@dataclass(frozen=True)
class Outputs:
    """The files that `bocage fit` writes.

    Parameters
    ----------
    save
        The model, for the other commands.
    rules
        The tree's ranked segments with their figures, or the scorecard: a .csv, .tsv, .parquet or .xlsx file.
    report
        A page of findings, with the tree and its map, as HTML.
    by
        A column by whose groups the report compares actual with predicted.
    axes
        The two columns of the report's map, or the one of its staircase.
    title
        The report's heading.
    """

    save: Path | None = None
    rules: Path | None = None
    sql: SqlDialect = None
    report: Path | None = None
    by: Column = None
    axes: ColumnList = ()
    title: str | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for path in (self.save, self.rules, self.report) if path]


NO_FILES = Outputs()
OutputOptions = Annotated[Outputs, Parameter(name="*", group=OUTPUTS)]


@dataclass(frozen=True)
class Cluster:
    """Where a command works: here, or on a Dask cluster.

    Parameters
    ----------
    scheduler
        The address of a Dask scheduler whose workers can read the Parquet files.
    workers
        Start this many Dask workers on this machine. A folder or a glob gets one per core by default.
    """

    scheduler: str | None = None
    workers: Positive = None

    def serves(self, file: str, reading: ReadOptions) -> bool:
        if self.scheduler and self.workers:
            raise BocageError("Give --scheduler or --workers, not both.")
        if not (self.scheduler or self.workers or _is_many(file)):
            return False
        if reading != AS_FOUND:
            raise BocageError("A cluster reads Parquet files as they are. Leave the reading options out.")
        return True


def _is_many(file: str) -> bool:
    return Path(file).is_dir() or (any(sign in file for sign in "*?[") and not Path(file).exists())


HERE = Cluster()
ClusterOptions = Annotated[Cluster, Parameter(name="*", group=CLUSTER)]
