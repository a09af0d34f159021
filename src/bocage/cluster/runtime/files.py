"""A folder or glob of Parquet files, as a Dask table; and the cluster that a command works on."""

import glob
import logging
import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
from dask.utils import natural_sort_key
from distributed import Client, LocalCluster

from bocage.cluster.runtime.workers import Workers
from bocage.errors import BocageError

_SUFFIXES = (".parquet", ".parq", ".pq")
#: The seconds that a scheduler has to answer.
_TIMEOUT = 10


def list_files(pattern: str) -> list[Path]:
    """In the order of their names. Files and folders that start with _ or . hold no rows."""
    root = Path(pattern)
    if root.is_dir():
        inside = (path for path in root.rglob("*") if path.suffix.lower() in _SUFFIXES and path.is_file())
        found = [path for path in inside if not any(part[0] in "_." for part in path.relative_to(root).parts)]
    else:
        found = [root] if root.is_file() else list(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207
    if not found:
        raise BocageError(f"There is no Parquet file in {pattern}.")
    if others := [path for path in found if path.suffix.lower() not in _SUFFIXES]:
        raise BocageError(
            f"A cluster reads only Parquet files, and {others[0]} is not named as one. Convert it."
        )
    return sorted((path.absolute() for path in found), key=lambda path: natural_sort_key(str(path)))


def read_files(pattern: str) -> Any:
    """Folders named like `year=2024` give a column. Types stay Arrow's, as they do for a single file."""
    files = list(map(str, list_files(pattern)))
    try:
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.read_parquet(
                files, index=False, dtype_backend="pyarrow", dataset=_folder_columns(files)
            )
    except pa.ArrowException as error:
        raise BocageError(
            f"Cannot read {pattern}: {str(error.__cause__ or error).splitlines()[0]}"
        ) from error


def _folder_columns(files: list[str]) -> dict[str, Any]:
    """Some writers keep a folder's column in its files as well, where its type is not a guess."""
    stored = pyarrow.parquet.read_schema(files[0])
    keys = {folder.split("=")[0] for folder in Path(files[0]).parent.parts if "=" in folder}
    if not keys or keys & set(stored.names):
        return {"partitioning": None}
    schema = pyarrow.dataset.dataset(files, partitioning="hive").partitioning.schema
    return {"partitioning": {"flavor": "hive", "schema": schema}}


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
