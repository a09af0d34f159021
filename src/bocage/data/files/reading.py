"""Reading a whole file into typed columns."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from bocage.data.files import bounds
from bocage.data.files.opening import TableFile, locate, open_table
from bocage.data.files.options import FileLayout, ReadOptions
from bocage.data.files.parsing.cells import Context, Typed
from bocage.data.files.parsing.conventions import AmbiguousError
from bocage.data.files.parsing.inference import as_percentages, infer, infer_text
from bocage.data.files.parsing.levels import nameless
from bocage.data.files.parsing.missing import without_sentinels
from bocage.data.files.parsing.trimming import trimmed
from bocage.data.files.source import Format
from bocage.data.names import find_column, listed
from bocage.data.schema import Notation
from bocage.errors import BocageError, Option

_THREADED_ROWS = 50_000


@dataclass(frozen=True)
class Reading:
    """A file's typed columns, and what was assumed to get them."""

    frame: pl.DataFrame
    #: One line per assumption, with the option that overrides it.
    notes: list[str]
    #: Per column, each other spelling of a level, with that level.
    spellings: dict[str, dict[str, str]]
    #: Per column, how the file wrote it, so that `read_batches` can read another file alike.
    notation: dict[str, Notation]
    layout: FileLayout
    #: The columns of `frame` in which pandas stored the table's index, and which nobody asked for.
    index: list[str]
    #: As in `Header`.
    orders: Mapping[str, Sequence[object]]


def read_table(
    path: str | os.PathLike[str], *, columns: Sequence[str] | None = None, **options: Any
) -> pl.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file as the commands read it.

    Parameters
    ----------
    path
        The file, gzipped or not; "-" for standard input.
    columns
        The columns to read, in this order; all by default. The header is the row that holds them.
    **options
        The commands' reading options, such as ``decimal=","`` for ``--decimal``: ``encoding``,
        ``separator``, ``sheet``, ``header_row``, ``subheader_rows``, ``footer_rows``, ``decimal``,
        ``percent``, ``date_order``, ``first_year``, ``missing``, ``not_missing``, ``text``,
        ``numbers`` and ``verbatim``.

    Raises
    ------
    BocageError
        If the file cannot be read, or can be read in two ways.
    """
    asked = [columns] if isinstance(columns, str) else [] if columns is None else list(columns)
    try:
        frame = read_file(path, ReadOptions(**options), asked=asked, only_asked=columns is not None).frame
    except BocageError as error:
        error.args = error.parts = (error.for_python(),)
        raise
    if columns is None:
        return frame
    return pl.DataFrame([frame[name] for name in dict.fromkeys(find_column(n, frame.columns) for n in asked)])


def read_file(
    path: str | os.PathLike[str],
    options: ReadOptions,
    *,
    asked: Sequence[str] = (),
    only_asked: bool = False,
    ignored: Sequence[str] = (),
) -> Reading:
    """Read a file whose header holds the `asked` names. Columns keep the file's names and order.

    The `ignored` columns, and with `only_asked` all those not asked for, are left out untyped.
    """
    with open_table(path, options, [*asked, *ignored], {}) as file:
        names = file.header.names
        needed = {locate(name, file.header) for name in asked}
        left_out = {find_column(name, names, *file.header.advice) for name in ignored}
        left_out |= file.header.index & file.header.unnamed
        wanted = [name for name in names if name in needed or not (only_asked or name in left_out)]
        if faulty := [name for name in wanted if name in file.header.faults]:
            raise BocageError(file.header.faults[faulty[0]], " Or leave it out with ", Option("ignore"), ".")
        options = replace(
            options,
            text=tuple(find_column(name, names) for name in options.text),
            numbers=tuple(find_column(name, names) for name in options.numbers),
            verbatim=tuple(find_column(name, names) for name in options.verbatim),
        )
        frame = file.read(wanted, as_text={*options.text, *options.numbers, *options.verbatim})
    notes = list(file.notes)
    if file.format is Format.PARQUET:
        rows = pl.int_range(1, frame.height + 1, dtype=pl.UInt32, eager=True)
    else:
        frame, rows = trimmed(frame, file.header, options.footer_rows, notes)
    kept = set(wanted)
    typed = _type_columns([column for column in frame if column.name in kept], file, options, rows)
    if options.missing:
        for column in typed.values():
            column.notation["missing"] = json.dumps(options.missing)
    return Reading(
        frame=pl.DataFrame({name: column.values for name, column in typed.items()}),
        notes=notes + _notes(typed, options),
        spellings={name: column.spellings for name, column in typed.items() if column.spellings},
        notation={name: column.notation for name, column in typed.items() if column.notation},
        layout=file.layout,
        index=[name for name in typed if name in file.header.index and name not in needed],
        orders=file.header.orders,
    )


def _type_columns(
    columns: list[pl.Series], file: TableFile, options: ReadOptions, rows: pl.Series
) -> dict[str, Typed]:
    """Type each column alone; then settle those that could be read two ways by the habits of the rest."""

    def type_column(column: pl.Series, habits: dict[str, str]) -> Typed:
        context = Context(column.name, options, rows, habits, column.name in file.header.percentages)
        return _type_column(column, file, context)

    def attempt(column: pl.Series) -> Typed | None:
        try:
            return type_column(column, {})
        except AmbiguousError:
            return None

    if len(rows) < _THREADED_ROWS:
        attempts = list(map(attempt, columns))
    else:
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            attempts = list(pool.map(attempt, columns))
    typed = {column.name: done for column, done in zip(columns, attempts, strict=True) if done is not None}
    habits = _habits(typed.values(), file)
    for column in columns:
        if column.name not in typed:
            typed[column.name] = type_column(column, habits)
    return {column.name: typed[column.name] for column in columns}


def _habits(settled: Iterable[Typed], file: TableFile) -> dict[str, str]:
    notations = [column.notation for column in settled]
    habits = {}
    for key in ("decimal", "date_order"):
        seen = {notation[key] for notation in notations if key in notation}
        if len(seen) == 1:
            habits[key] = seen.pop()
    # Semicolons are the sign of a place where 1.234 may well be a thousand and more.
    if file.layout.get("separator") != ";":
        habits["lone ."] = "."
    return habits


def _type_column(column: pl.Series, file: TableFile, context: Context) -> Typed:
    options, name, dtype = context.options, column.name, column.dtype
    column = nameless(column)
    declared = file.format is Format.PARQUET
    if name in options.verbatim:
        text = column.cast(pl.String)
        bounds.check_cells(text, name)
        return Typed(text.replace(["", *options.missing], None), notation={"verbatim": "yes"})
    if name in options.text:
        return infer_text(column.cast(pl.String), context, usual_missing=not declared)
    if dtype in (pl.String, pl.Categorical, pl.Enum) and name in options.numbers:
        return infer(column.cast(pl.String), context, force_numbers=True)
    if dtype in (pl.String, pl.Categorical):
        if not declared:
            return infer(column, context)
        typed = infer_text(column.cast(pl.String), context, usual_missing=False)
        return replace(typed, values=typed.values.cast(dtype))
    if dtype == pl.Decimal:
        column = column.cast(pl.String).cast(pl.Float64)
    typed = Typed(without_sentinels(column, options.missing))
    if context.shown_as_percent and dtype.is_numeric():
        return as_percentages(typed.values, options)
    if dtype == pl.Float64 and file.format is Format.TEXT:
        typed.notation["decimal"] = "."
    return typed


def _notes(typed: dict[str, Typed], options: ReadOptions) -> list[str]:
    """One line per assumption, however many columns it was made for."""
    about: dict[str, list[str]] = {}
    for name, column in typed.items():
        for remark in column.remarks:
            about.setdefault(remark, []).append(name)
    notes = [remark.format(listed(names)) for remark, names in about.items()]
    spellings = {spelling: None for column in typed.values() for spelling in column.missing}
    if assumed := [spelling for spelling in spellings if spelling not in options.missing]:
        notes.append(f"Read {listed(assumed)} as missing (--not-missing).")
    return notes
