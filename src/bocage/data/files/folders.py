"""A folder or glob of Parquet files, as one table in pieces that can be read apart."""

import glob
import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from bocage.data.files.formats import arrow
from bocage.data.files.source import Format, open_source, refuse_address
from bocage.data.names import listed, match_column
from bocage.errors import BocageError

#: A larger file is read in several pieces. This is before compression.
PIECE_BYTES = 2**28

_SUFFIXES = (".parquet", ".parq", ".pq")
#: What marks a table whose log says which of its files and rows count.
_LOGS = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Piece:
    """Consecutive row groups of one file."""

    path: Path
    row_groups: Sequence[int]
    #: The columns that the folders above it give, as `year=2024` does.
    constants: Mapping[str, str | None]

    def read(self, schema: pa.Schema) -> pa.Table:
        """A column that the file lacks is missing in every row."""
        with arrow.open_parquet(self.path) as file:
            stored = [name for name in file.schema_arrow.names if name in schema.names]
            table = arrow.in_usual_types(file.read_row_groups(self.row_groups, stored))
            n_rows = sum(file.metadata.row_group(group).num_rows for group in self.row_groups)

        def column(field: pa.Field) -> pa.Array:
            if field.name in stored:
                return table[field.name].cast(field.type)
            if (constant := self.constants.get(field.name)) is None:
                return pa.nulls(n_rows, field.type)
            return pa.repeat(constant, n_rows).cast(field.type)

        return pa.table(list(map(column, schema)), schema=schema)


@dataclass(frozen=True)
class ParquetFolder:
    """A table whose files have been listed, and their columns reconciled."""

    pieces: list[Piece]
    #: Every column that any file has.
    schema: pa.Schema
    #: The columns in which pandas stored the table's index.
    index: list[str]
    notes: list[str]


def open_folder(pattern: str, asked: Sequence[str] = ()) -> ParquetFolder:
    """Folders such as `year=2024` give a column; those above the given one, only if it is `asked` for."""
    files, others = _sorted_out(pattern)
    with ThreadPoolExecutor() as pool:
        schemas, groups = zip(*pool.map(_described, files), strict=True)
    notes = [f"Left out {listed([path.name for path in others])}, for not being Parquet."] if others else []
    schema = _unified(schemas, pattern)
    everywhere = set.intersection(*(set(each.names) for each in schemas))
    root = _root(pattern)
    above = {key: value for key, value in _keys(root.parent).items() if match_column(key, asked)}
    constants = [above | _keys(path.parent.relative_to(root.parent)) for path in files]
    keys = dict.fromkeys(key for each in constants for key in each)
    if partial := [name for name in schema.names if name not in everywhere and name not in keys]:
        notes.append(f"Only some files have {listed(partial)}. It is missing in the rows of the others.")
    # Some writers keep a folder's column in its files as well, where its type is not a guess.
    for key in (key for key in keys if key not in schema.names):
        are_integers = all(_INTEGER.fullmatch(each.get(key) or "0") for each in constants)
        schema = schema.append(pa.field(key, pa.int64() if are_integers else pa.string()))
    pieces = [
        Piece(path, run, constant)
        for path, runs, constant in zip(files, groups, constants, strict=True)
        for run in runs
    ]
    index = list(dict.fromkeys(name for each in schemas for name in arrow.stored_index(each)))
    return ParquetFolder(pieces, schema, index, notes)


def list_files(pattern: str) -> list[Path]:
    """In the order of their names. Files and folders that start with _ or . hold no rows."""
    return _sorted_out(pattern)[0]


def _sorted_out(pattern: str) -> tuple[list[Path], list[Path]]:
    """The Parquet files, and a folder's other files."""
    refuse_address(pattern)
    root, given = _root(pattern), Path(pattern).absolute()
    if given.is_file():
        found = [given]
    else:
        paths = given.rglob("*") if given.is_dir() else map(Path, glob.glob(str(given), recursive=True))  # noqa: PTH207
        found = [path for path in paths if path.is_file() and not _is_hidden(path.relative_to(root))]
        _refuse_logged_tables(found)
    found.sort(key=_natural_order)
    files = {path: None for path in found if _is_parquet(path)}
    others = [path for path in found if path not in files and path.stat().st_size]
    if others and not given.is_dir():
        raise BocageError(f"A cluster reads only Parquet files, and {others[0]} is not one. Convert it.")
    if not files:
        raise BocageError(f"There is no Parquet file in {pattern}.")
    return list(files), others


def _root(pattern: str) -> Path:
    """The given folder: that of a file, or the last before a glob's first wildcard."""
    given = Path(pattern).absolute()
    if given.exists():
        return given if given.is_dir() else given.parent
    return Path(*takewhile(lambda part: not re.search(r"[*?[]", part), given.parts))


def _is_hidden(path: Path) -> bool:
    return any(part[0] in "_." and "=" not in part for part in path.parts)


def _natural_order(path: Path) -> list[str | int]:
    """part-2 comes before part-10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", str(path)))]


def _is_parquet(path: Path) -> bool:
    """Hive and Athena give their files no ending."""
    if path.suffix.lower() in _SUFFIXES:
        return True
    with open_source(path) as source:
        return source.path is not None and source.format is Format.PARQUET


def _refuse_logged_tables(files: Sequence[Path]) -> None:
    for folder in {
        folder for parent in {path.parent for path in files} for folder in (parent, *parent.parents)
    }:
        for kind, log in _LOGS.items():
            if any(folder.glob(log)):
                raise BocageError(
                    f"{folder} is a table in the {kind} format, whose files also hold rows that were deleted "
                    "or replaced. Export its current rows as Parquet."
                )


def _keys(folder: Path) -> dict[str, str | None]:
    pairs = (map(unquote, part.split("=", 1)) for part in folder.parts if "=" in part)
    return {key: None if value in ("", _HIVE_NULL) else value for key, value in pairs}


def _described(path: Path) -> tuple[pa.Schema, list[list[int]]]:
    """A file's columns, and the row groups of each of its pieces."""
    try:
        with arrow.open_parquet(path) as file:
            sizes = [file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups)]
            return arrow.in_usual_types(file.read_row_groups([])).schema, list(_runs(sizes))
    except (pa.ArrowException, OSError) as error:
        raise BocageError(f"Cannot read {path}: {str(error).splitlines()[0]}") from error


def _runs(sizes: Sequence[int]) -> Iterator[list[int]]:
    run: list[int] = []
    total = 0
    for group, size in enumerate(sizes):
        if run and total + size > PIECE_BYTES:
            yield run
            run, total = [], 0
        run.append(group)
        total += size
    yield run


def _unified(schemas: Sequence[pa.Schema], pattern: str) -> pa.Schema:
    try:
        return pa.unify_schemas(list(map(_comparable, schemas)), promote_options="permissive")
    except pa.ArrowException as error:
        raise BocageError(f"The files of {pattern} disagree on a column's type: {error}.") from error


def _comparable(schema: pa.Schema) -> pa.Schema:
    """Writers store the same text in several ways. Only ordered levels need their dictionary."""

    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_dictionary(kind) and not kind.ordered:
            kind = kind.value_type
        return pa.large_string() if pa.types.is_string_view(kind) else kind

    return pa.schema([(field.name, plain(field.type)) for field in schema])
