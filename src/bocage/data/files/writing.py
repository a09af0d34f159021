"""Writing a table, batch by batch, in the format that its file name asks for."""

import gzip
import io
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, cast

import polars as pl
import polars.selectors as cs

from bocage.data.atomic import replacing
from bocage.data.files.parsing.levels import nameless
from bocage.errors import BocageError

StrPath = str | os.PathLike[str]
Writer = Callable[[Iterator[pl.DataFrame], IO[bytes]], None]

#: How a spreadsheet tells a formula in a CSV file; and what starts so, but is only a number or a sign.
_FORMULA = r"^\s*[-+=@]"
_HARMLESS = r"^\s*[-+]?(?:[\d\s.,:%\p{Sc}]*|[\d.,]+[eE][-+]?\d+|[-+]*)$"


def write_batches(
    frames: Iterable[pl.DataFrame], path: Path | None, as_written: Collection[str] = ()
) -> None:
    """Write frames that share their columns as one table: to `path`, or as CSV on standard output.

    In CSV, text that would run as a formula gets an apostrophe in front, except in the columns `as_written`.
    """
    write = writer_for(path, as_written)
    remaining = iter(frames)
    # Most faults in the input show in its first batch, before anything is created.
    batches = chain([next(remaining, pl.DataFrame())], remaining)
    if path is None:
        sys.stdout.flush()
        write(batches, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    try:
        with replacing(path) as stream:
            write(batches, stream)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise BocageError(f"Cannot write {path}: {error.strerror or error}.") from error


def refuse_overwrite(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None]) -> None:
    """Raise if an output is one of the inputs, or another output, under any name or link."""
    read = {_identity(path): path for path in inputs if path is not None}
    written: set[object] = set()
    for output in outputs:
        if output is None or os.fspath(output) == "-" or (identity := _identity(output)) is None:
            continue
        if identity in read:
            raise BocageError(
                f"Writing {output} would overwrite the input {read[identity]}. Choose another name."
            )
        if identity in written:
            raise BocageError(f"Two outputs would be written to {output}. Give each its own name.")
        written.add(identity)


def _identity(path: StrPath) -> object:
    """What two names of one file share. None for a device or a pipe, which holds nothing to lose."""
    try:
        status = os.fstat(sys.stdin.fileno()) if os.fspath(path) == "-" else Path(path).stat()
    except (OSError, ValueError):
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def writer_for(path: Path | None, as_written: Collection[str] = ()) -> Writer:
    name = "" if path is None else Path(path).name.lower()
    match Path(name.removesuffix(".gz")).suffix, name.endswith(".gz"):
        case ("" | ".csv" | ".txt" | ".tsv") as suffix, compressed:
            write = _write_gzip if compressed else _write_delimited
            return partial(write, separator="\t" if suffix == ".tsv" else ",", as_written=as_written)
        case ".parquet" | ".pq", False:
            return _write_parquet
        case ".xlsx", False:
            return _write_xlsx
    raise BocageError(
        f"Cannot tell how to write {path}. End its name in .csv, .tsv, .csv.gz, .parquet or .xlsx."
    )


def _write_delimited(
    frames: Iterator[pl.DataFrame], stream: IO[bytes], separator: str, as_written: Collection[str]
) -> None:
    unguarded = set(as_written)
    for index, frame in enumerate(frames):
        text = _without_formulas(_flattened(frame), unguarded).with_columns(cs.duration().dt.to_string("iso"))
        # Python does the writing, so that a closed pipe or a full disk raises its usual error.
        buffer = io.BytesIO()
        text.write_csv(buffer, separator=separator, include_header=index == 0)
        stream.write(buffer.getbuffer())


def _without_formulas(frame: pl.DataFrame, as_written: Collection[str]) -> pl.DataFrame:
    guarded: dict[str, pl.Series] = {}
    for column, name in zip(frame, _as_plain_text(pl.Series(frame.columns, dtype=pl.String)), strict=True):
        if column.name in as_written:
            guarded[column.name] = column
            continue
        while name != column.name and name in frame.columns:
            name = f"'{name}"
        is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
        guarded[name] = _as_plain_text(nameless(column).cast(pl.String)) if is_text else column
    return pl.DataFrame(guarded)


def _as_plain_text(cells: pl.Series) -> pl.Series:
    suspects = cells.str.contains(_FORMULA).fill_null(False)
    if not suspects.any():
        return cells
    return ("'" + cells).zip_with(suspects & ~cells.str.contains(_HARMLESS).fill_null(False), cells)


def _write_gzip(
    frames: Iterator[pl.DataFrame], stream: IO[bytes], separator: str, as_written: Collection[str]
) -> None:
    with gzip.GzipFile(filename="", fileobj=stream, mode="wb", compresslevel=4, mtime=0) as compressed:
        _write_delimited(frames, cast(IO[bytes], compressed), separator, as_written)


def _write_parquet(frames: Iterator[pl.DataFrame], stream: IO[bytes]) -> None:
    # Polars cannot append to a Parquet file, so the batches wait on disk and stream into one.
    with tempfile.TemporaryDirectory(prefix="bocage-") as folder:
        parts = []
        for index, frame in enumerate(frames):
            parts.append(Path(folder, f"{index}.parquet"))
            frame.write_parquet(parts[-1], compression="lz4", statistics=False)
        try:
            pl.scan_parquet(parts, glob=False).sink_parquet(stream)
        except pl.exceptions.ComputeError as error:
            raise OSError(str(error)) from error


def _write_xlsx(frames: Iterator[pl.DataFrame], stream: IO[bytes]) -> None:
    from bocage.data.files.formats.workbook import write_workbook

    write_workbook(map(_flattened, frames), stream)


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists, records and bytes, which only Parquet holds, as JSON and hexadecimal text."""
    as_json = [
        pl.when(pl.nth(index).is_not_null())
        .then(pl.struct(v=pl.nth(index)).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}"))
        .alias(name)
        for index, (name, dtype) in enumerate(frame.schema.items())
        if dtype.is_nested()
    ]
    return frame.with_columns(*as_json, cs.binary().bin.encode("hex"))
