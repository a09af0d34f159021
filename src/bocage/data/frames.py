"""Any table or series, seen as named columns of Values. Numbers are read in place, never copied."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.limits import MAX_COLUMNS, MAX_ROWS
from bocage.data.memory import usable_memory
from bocage.data.schema import Kind
from bocage.data.values import (
    EXACT_INTEGERS,
    NO_LEVEL,
    Values,
    from_array,
    from_labels,
    refuse_collisions,
    unreadable_cells,
)
from bocage.engine.columns.matrix import Matrix
from bocage.errors import BocageError

_SHORT_COLUMN = 5_000


@dataclass(frozen=True)
class Frame:
    """A table of any library, whose columns are read on demand."""

    n_rows: int
    n_columns: int
    #: None where columns have only positions.
    names: list[str] | None
    series: Callable[[int], Any]
    #: The whole table, where it is one array of numbers.
    block: NDArray | None = None
    #: The labels that pandas gives to the rows.
    index: Any = None
    #: It came as a sparse matrix, whose absent cells are zeros in `block`.
    was_sparse: bool = False

    @property
    def is_numbered(self) -> bool:
        """Its columns have pandas' default labels, which are their positions."""
        return self.names is None and self.index is not None

    def name(self, position: int) -> str:
        return self.names[position] if self.names else f"x{position}"

    def matrix(self, positions: Sequence[int], rows: NDArray | None = None) -> Matrix:
        """Some columns of `block`."""
        assert self.block is not None
        block = self.block.T
        if list(positions) != list(range(self.n_columns)):
            block = block[list(positions)]
        return Matrix(block if rows is None else block[:, rows])

    def values(self, position: int) -> Values:
        return read_series(self.series(position), self.name(position))


def _is(value: Any, library: str, *names: str) -> bool:
    """Whether `value` is of one of a library's classes. If the library is not loaded, it cannot be."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name) for name in names))


def open_frame(table: Any) -> Frame:
    frame = _adapt(table)
    if frame.n_rows > MAX_ROWS or frame.n_columns > MAX_COLUMNS:
        raise BocageError(
            f"The table has {frame.n_rows:,} rows and {frame.n_columns:,} columns; the limits are "
            f"{MAX_ROWS:,} and {MAX_COLUMNS:,}."
        )
    if frame.names and len(set(frame.names)) < frame.n_columns:
        raise BocageError(f"Two columns are named {Counter(frame.names).most_common(1)[0][0]!r}. Rename one.")
    return frame


def _adapt(table: Any) -> Frame:
    if isinstance(table, np.ndarray):
        return _array_frame(table)
    if isinstance(table, Frame):
        return table
    if _is(table, "pandas", "DataFrame"):
        return _pandas_frame(table)
    if _is(table, "pandas", "Series") and table.index.inferred_type == "string":
        return _mapping_frame(table.to_dict())  # One row, as `iloc` gives it.
    if _is(table, "polars", "LazyFrame"):
        table = table.collect()
    if _is(table, "polars", "DataFrame"):
        return Frame(table.height, table.width, table.columns, table.to_series)
    if _is(table, "pyarrow", "Table", "RecordBatch"):
        return Frame(table.num_rows, table.num_columns, table.column_names, table.column)
    if _is(table, "scipy.sparse", "sparray", "spmatrix"):
        return replace(_array_frame(_dense(table)), was_sparse=True)
    if isinstance(table, Mapping):
        return _mapping_frame(table)
    if hasattr(table, "__arrow_c_stream__") and not hasattr(table, "dtype"):
        import polars as pl

        return _adapt(pl.DataFrame(table))
    if isinstance(table, list) and table and isinstance(table[0], Mapping):
        keys = dict.fromkeys(key for row in table for key in row)
        return _mapping_frame({key: [row.get(key) for row in table] for key in keys})
    return _array_frame(_as_array(table))


def are_positions(labels: list[Any]) -> bool:
    """Whether these are 0, 1, 2…, as pandas labels what was given no name."""
    return all(type(label) is int and label == position for position, label in enumerate(labels))


def _pandas_frame(table: Any) -> Frame:
    labels = table.columns.tolist()

    def series(at: int) -> Any:
        return table[labels[at]] if isinstance(labels[at], str) else table.iloc[:, at]

    names = None if are_positions(labels) else list(map(str, labels))
    return Frame(len(table), len(labels), names, series, _pandas_block(table), table.index)


def is_reordered(frame: Frame, series: Any) -> bool:
    """Whether pandas gives a series the labels of the frame's rows, but in another order."""
    if frame.index is None or not _is(series, "pandas", "Series"):
        return False
    ours, theirs = frame.index, series.index
    if ours.equals(theirs) or ours.nlevels != theirs.nlevels:
        return False
    return bool(ours.isin(theirs).all() and theirs.isin(ours).all())


def refuse_reordered(frame: Frame, series: Any, parameter: str) -> None:
    if is_reordered(frame, series):
        raise BocageError(
            f"The index of {parameter} holds the labels of the table's rows in another order, so rows would "
            f"be paired wrongly. Give {parameter}.loc[X.index] to pair them by label, or "
            f"{parameter}.to_numpy() to pair them by position."
        )


def _pandas_block(table: Any) -> NDArray | None:
    """pandas takes longer to hand over a short column than to copy it."""
    if len(table) > _SHORT_COLUMN or not all(
        isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in set(table.dtypes.tolist())
    ):
        return None
    block = table.to_numpy()
    return None if (np.abs(block) >= np.float64(EXACT_INTEGERS)).any() else block


def _as_array(cells: Any) -> NDArray:
    array = np.asanyarray(cells)
    # NumPy turns every cell of a mixed list into text, NaN included.
    return np.array(cells, object) if array.dtype.kind == "U" and array is not cells else array


def _mapping_frame(table: Mapping[str, Any]) -> Frame:
    """Columns by name, or the cells of one row."""
    columns = [cells if np.ndim(cells) else [cells] for cells in table.values()]
    if len(lengths := set(map(len, columns))) > 1:
        raise BocageError(f"The columns differ in length, from {min(lengths)} to {max(lengths)}.")
    index = next((cells.index for cells in columns if _is(cells, "pandas", "Series")), None)
    names = list(map(str, table))
    frame = Frame(max(lengths, default=0), len(columns), names, columns.__getitem__, index=index)
    for name, cells in zip(names, columns, strict=True):
        if is_reordered(frame, cells):
            raise BocageError(
                f"The index of column {name!r} holds the labels of the other columns' rows in another order. "
                "Give pandas.DataFrame(X), which pairs them by label."
            )
    return frame


def _array_frame(array: NDArray) -> Frame:
    if array.dtype.names:
        return _mapping_frame({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise BocageError(
            f"Expected a table, but got an array of shape {array.shape}. Reshape your data with "
            "reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
        )
    masked = isinstance(array, np.ma.MaskedArray)
    array = array if masked else np.asarray(array)
    block = array if array.dtype.kind in "fiub" and not masked else None
    return Frame(array.shape[0], array.shape[1], None, lambda at: array[:, at], block)


def _dense(sparse: Any) -> NDArray:
    needed = sparse.shape[0] * sparse.shape[-1] * sparse.dtype.itemsize
    refusal = BocageError(
        f"This sparse table of shape {sparse.shape} would take {needed / 2**30:,.1f} GiB as a dense one, "
        "which does not fit in memory. Keep fewer columns or rows."
    )
    if 2 * needed > usable_memory():
        raise refusal
    try:
        return sparse.toarray(order="F")
    except MemoryError:
        raise refusal from None


def read_series(series: Any, name: str) -> Values:
    if _is(series, "pandas", "Series", "Index", "Categorical"):
        return _from_pandas(series, name)
    if _is(series, "polars", "Series"):
        return _from_polars(series, name)
    if _is(series, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(series, name)
    array = _as_array(series)
    if array.ndim != 1:
        raise BocageError(f"{name} should be a 1d array, got an array of shape {array.shape} instead.")
    return from_array(array, name)


def _from_codes(codes: NDArray, labels: list[Any], ordered: bool) -> Values:
    """A categorical column. One of booleans is boolean, which is how a database or a file would hold it."""
    if labels and all(isinstance(label, bool | np.bool_) for label in labels):
        return Values(Kind.BOOLEAN, np.array([*labels, np.nan], np.float64)[codes])
    return Values(Kind.ORDERED if ordered else Kind.CATEGORY, codes, labels)


def _from_pandas(series: Any, name: str) -> Values:
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return from_array(series.to_numpy(), name)
    if isinstance(dtype, pandas.CategoricalDtype):
        return _from_codes(getattr(series, "array", series).codes, dtype.categories.tolist(), dtype.ordered)
    if isinstance(dtype, pandas.ArrowDtype):
        return _from_arrow(sys.modules["pyarrow"].array(series), name)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        in_utc = from_array(series.array.tz_convert(None).to_numpy(), name)
        return in_utc._replace(time_zone=getattr(dtype.tz, "key", "UTC"))
    if isinstance(dtype, pandas.PeriodDtype):
        return from_array(series.array.to_timestamp().to_numpy(), name)
    if dtype.kind in "iufb":
        if dtype.kind in "iu":
            present = from_array(series.dropna().to_numpy(dtype.type), name)
            if len(present.cells) == len(series):
                return present
        cells = series.to_numpy(np.float64, na_value=np.nan)
        return Values(Kind.BOOLEAN if dtype.kind == "b" else Kind.NUMBER, cells)
    try:
        codes, labels = series.factorize()
    except TypeError as error:
        raise unreadable_cells(name, error) from None
    return from_labels(codes, labels.tolist(), name)


def _from_arrow(array: Any, name: str) -> Values:
    import polars as pl

    if getattr(array.type, "ordered", False):  # Polars would forget the order.
        whole = array.combine_chunks() if hasattr(array, "chunks") else array
        codes = whole.indices.cast("int64").fill_null(NO_LEVEL).to_numpy()
        return _from_codes(codes, whole.dictionary.to_pylist(), ordered=True)
    return _from_polars(pl.Series(array), name)


def _from_polars(series: Any, name: str) -> Values:
    pl, dtype = sys.modules["polars"], series.dtype
    if dtype.is_float():
        return from_array(series.to_numpy(), name)
    if dtype in (pl.Int128, pl.UInt128):  # NumPy has no such type.
        narrow = series.cast(pl.Int64, strict=False)
        if narrow.null_count() == series.null_count():
            return _from_polars(narrow, name)
        return from_array(np.array(series.to_list(), object), name)
    if dtype.is_integer():
        refuse_collisions(series.drop_nulls().to_numpy(), name)
        return Values(Kind.NUMBER, series.to_numpy())
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        ordered = dtype == pl.Enum
        labels = dtype.categories if ordered else series.unique().drop_nulls().cast(pl.String)
        codes = series.cast(pl.Enum(labels)).to_physical().cast(pl.Int32).fill_null(NO_LEVEL)
        return Values(Kind.ORDERED if ordered else Kind.CATEGORY, codes.to_numpy(), labels.to_list())
    if dtype == pl.Boolean:
        return Values(Kind.BOOLEAN, series.cast(pl.UInt8).to_numpy())
    if dtype == pl.Time:
        return Values(Kind.TIME, (series.to_physical() // 1_000).to_numpy() / 1e6)
    if dtype.is_temporal():
        return from_array(series.to_numpy(), name)._replace(time_zone=getattr(dtype, "time_zone", None))
    if dtype.is_decimal() or dtype == pl.Null:
        return Values(Kind.NUMBER, series.cast(pl.Float64).to_numpy())
    if dtype == pl.Object:
        return from_array(series.to_numpy(), name)
    raise unreadable_cells(name, f"its type is {dtype}")
