"""Parquet -> columns, with the types that the file declares."""

import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from bocage.data.files import bounds
from bocage.data.files.formats import arrow
from bocage.data.files.options import FileLayout
from bocage.data.files.parsing.header import Header
from bocage.data.files.source import Format, Source
from bocage.errors import BocageError

BATCH_CELLS = 2**21

_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


class ParquetFile:
    """A Parquet file whose metadata has been read."""

    format = Format.PARQUET

    def __init__(self, source: Source) -> None:
        self._label = source.label
        self.notes: list[str] = []
        self.layout: FileLayout = {}
        content = source.path or source.whole()
        with self._explained():
            self._file = _opened(content)
            self._schema = self._file.schema_arrow
        self._path = source.path
        bounds.check_columns(self._label, len(self._schema))
        index = arrow.stored_index(self._schema)
        self.header = replace(
            Header.of_names(self._schema.names),
            index=frozenset(index),
            unnamed=frozenset(filter(arrow.is_unnamed_index, index)),
        )

    def read(self, wanted: Sequence[str], as_text: Collection[str]) -> pl.DataFrame:
        """The wanted columns only."""
        bounds.check_shape(self._label, self._file.metadata.num_rows, len(wanted))
        if self._path and self._is_plain:
            return self._read_plain(self._path, wanted)
        with self._explained():
            table = self._file.read(wanted).select(wanted)
            self.header = replace(self.header, orders=_orders(table))
            return _as_frame(table)

    def batches(self) -> Iterator[pl.DataFrame]:
        rows = max(1, BATCH_CELLS // max(1, len(self._schema)))
        with self._explained():
            if not self._file.metadata.num_rows:
                yield _as_frame(self._file.read())
                return
            # A row group at a time: Arrow would otherwise keep all that it has read.
            for group in range(self._file.num_row_groups):
                for batch in self._file.iter_batches(rows, row_groups=[group]):
                    yield _as_frame(pa.Table.from_batches([batch]))

    @property
    def _is_plain(self) -> bool:
        """Whether Polars, which is several times quicker, reads it as Arrow does."""
        stored = self._file.schema
        has_int96 = any(stored.column(at).physical_type == "INT96" for at in range(len(stored)))
        return not (has_int96 or self.header.repeated) and all(map(arrow.is_plain, self._schema))

    def _read_plain(self, path: Path, wanted: Sequence[str]) -> pl.DataFrame:
        position = {name: index for index, name in enumerate(self.header.names)}
        try:
            scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            return scan.select(pl.nth([position[name] for name in wanted])).collect()
        except _POLARS_ERRORS as error:
            raise self._damaged(error) from error

    def close(self) -> None:
        self._file.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except (pa.ArrowNotImplementedError, *_POLARS_ERRORS) as error:
            raise BocageError(
                f"{self._label} holds a type of column that cannot be read ({str(error).splitlines()[0]}). "
                "Save it without that column."
            ) from error
        except (pa.ArrowException, OSError) as error:
            raise self._damaged(error) from error

    def _damaged(self, error: BaseException) -> BocageError:
        return BocageError(
            f"{self._label} is a damaged or unfinished Parquet file ({str(error).splitlines()[0]}). "
            "Get a whole copy of it."
        )


def _opened(content: Path | bytes) -> Any:
    try:
        return arrow.open_parquet(content if isinstance(content, Path) else pa.BufferReader(content))
    except pa.ArrowNotImplementedError:
        # Polars writes integers of 128 bits, which only it reads.
        table = pl.read_parquet(content, glob=False, hive_partitioning=False)
        rewritten = io.BytesIO()
        table.cast(dict.fromkeys((pl.Int128, pl.UInt128), pl.Decimal(38, 0))).write_parquet(rewritten)
        return arrow.open_parquet(rewritten)


def _as_frame(table: pa.Table) -> pl.DataFrame:
    return pl.DataFrame(arrow.in_usual_types(table))


def _orders(table: pa.Table) -> dict[str, list[Any]]:
    """Polars forgets the order of the levels that pandas or R stored."""
    return {
        name: list(dict.fromkeys(level for chunk in cells.chunks for level in chunk.dictionary.to_pylist()))
        for name, cells in zip(table.column_names, table.columns, strict=True)
        if getattr(cells.type, "ordered", False)
    }
