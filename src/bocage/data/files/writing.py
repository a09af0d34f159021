"""Writing a table, batch by batch, in the format that its file name asks for."""

import gzip
import io
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, cast

import polars as pl
import polars.selectors as cs

from bocage.data.atomic import replacing
from bocage.errors import BocageError

StrPath = str | os.PathLike[str]
Writer = Callable[[Iterator[pl.DataFrame], IO[bytes]], None]


def write_batches(frames: Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write frames that share their columns as one table: to `path`, or as CSV on standard output."""
    write = writer_for(path)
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


def writer_for(path: Path | None) -> Writer:
    name = "" if path is None else Path(path).name.lower()
    match Path(name.removesuffix(".gz")).suffix, name.endswith(".gz"):
        case ("" | ".csv" | ".txt" | ".tsv") as suffix, compressed:
            write = _write_gzip if compressed else _write_delimited
            return partial(write, separator="\t" if suffix == ".tsv" else ",")
        case ".parquet" | ".pq", False:
            return _write_parquet
        case ".xlsx", False:
            return _write_xlsx
    raise BocageError(
        f"Cannot tell how to write {path}. End its name in .csv, .tsv, .csv.gz, .parquet or .xlsx."
    )


def _write_delimited(frames: Iterator[pl.DataFrame], stream: IO[bytes], separator: str) -> None:
    for index, frame in enumerate(frames):
        text = _flattened(frame).with_columns(cs.duration().dt.to_string("iso"))
        # Python does the writing, so that a closed pipe or a full disk raises its usual error.
        buffer = io.BytesIO()
        text.write_csv(buffer, separator=separator, include_header=index == 0)
        stream.write(buffer.getbuffer())


def _write_gzip(frames: Iterator[pl.DataFrame], stream: IO[bytes], separator: str) -> None:
    with gzip.GzipFile(filename="", fileobj=stream, mode="wb", compresslevel=4, mtime=0) as compressed:
        _write_delimited(frames, cast(IO[bytes], compressed), separator)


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
