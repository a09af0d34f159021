"""Telling a Dask table from any other, without importing Dask."""

import sys
from typing import Any

from bocage.errors import BocageError


def is_partitioned(table: Any) -> bool:
    """If Dask's data frames are not loaded, `table` cannot be one."""
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(table, module.DataFrame | module.Series)


def require_in_memory(table: Any) -> None:
    """NumPy would otherwise pull a whole Dask table into this process."""
    if is_partitioned(table):
        raise BocageError(
            "Only fit, predict, score, evaluate, rules, monitor and with_decision work on a Dask table. Give "
            "this a sample in memory, such as `table.sample(frac=0.01).compute()`."
        )
