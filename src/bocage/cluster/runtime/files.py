"""A folder or glob of Parquet files, as a Dask table; and the cluster that a command works on."""

import logging
import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow as pa
from distributed import Client, LocalCluster

from bocage.cluster.runtime.workers import Workers
from bocage.data.files.folders import ParquetFolder, Piece
from bocage.errors import BocageError

#: The seconds that a scheduler has to answer.
_TIMEOUT = 10


def as_dask(folder: ParquetFolder) -> Any:
    """A partition for each piece. Types stay Arrow's, as they do for a single file."""
    meta = _as_pandas(folder.schema.empty_table())
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(
            _read_piece, folder.pieces, args=[folder.schema], meta=meta, enforce_metadata=False
        )


def _read_piece(piece: Piece, schema: pa.Schema, columns: list[str] | None = None) -> pd.DataFrame:
    """Dask passes the `columns` that a computation needs."""
    return _as_pandas(piece.read(schema if columns is None else pa.schema(map(schema.field, columns))))


def _as_pandas(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def as_polars(partition: pd.DataFrame) -> pl.DataFrame:
    return pl.from_pandas(partition)


def in_order(workers: Workers, delayed: Sequence[Any]) -> Iterator[Any]:
    """Results one by one, with only as many under way as keep the workers busy."""
    under_way: deque = deque()
    for result in delayed:
        under_way.append(workers.client.compute(result))
        if len(under_way) > workers.n_threads:
            yield under_way.popleft().result()
    while under_way:
        yield under_way.popleft().result()


@contextmanager
def connected(scheduler: str | None, n_workers: int | None) -> Iterator[Client]:
    """To a scheduler, or else to worker processes that live as long as the block, one per core by default."""
    with ExitStack() as stack:
        if scheduler is None:
            local = LocalCluster(
                n_workers=n_workers or os.cpu_count(),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            )
            scheduler = stack.enter_context(local).scheduler_address
        try:
            client = stack.enter_context(Client(scheduler, timeout=_TIMEOUT))
        except (OSError, ValueError) as error:
            raise BocageError(
                f"Cannot reach a Dask scheduler at {scheduler}. Check that it is running there, or start "
                "workers on this machine with --workers N."
            ) from error
        try:
            yield client
        except pa.ArrowException as error:
            raise BocageError(f"A Parquet file cannot be read: {str(error).splitlines()[0]}") from error
