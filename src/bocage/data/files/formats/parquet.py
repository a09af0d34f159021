"""Parquet -> columns, with the types that the file declares."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from bocage.data.files import bounds
from bocage.data.files.parsing.header import Header
from bocage.data.files.source import Source
from bocage.errors import BocageError

BATCH_CELLS = 2**21


class ParquetFile:
    """A Parquet file whose metadata has been read."""

    def __init__(self, source: Source) -> None:
        self._label = source.label
        self.notes: list[str] = []
        with self._explained():
            self._scan = pl.scan_parquet(source.path or source.whole(), glob=False, hive_partitioning=False)
            self.header = Header.of_names(self._scan.collect_schema().names())
            self._height: int = self._scan.select(pl.len()).collect().item()
        bounds.check_columns(self._label, len(self.header.names))

    def read(self, wanted: Sequence[str], as_text: Collection[str]) -> pl.DataFrame:
        """The wanted columns only."""
        bounds.check_shape(self._label, self._height, len(wanted))
        position = {name: index for index, name in enumerate(self.header.names)}
        with self._explained():
            return self._scan.select(pl.nth([position[name] for name in wanted])).collect()

    def batches(self) -> Iterator[pl.DataFrame]:
        rows = max(1, BATCH_CELLS // max(1, len(self.header.names)))
        # A slice at a time: a streaming scan would read ahead of a slow consumer.
        for start in range(0, max(1, self._height), rows):
            with self._explained():
                batch = self._scan.slice(start, rows).collect()
            yield batch

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise BocageError(
                f"{self._label} is a damaged or unfinished Parquet file ({str(error).splitlines()[0]}). "
                "Get a whole copy of it."
            ) from error
