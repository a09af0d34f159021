"""A table in partitions, with its target and roles."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, NamedTuple

import dask

from bocage.cluster.runtime.workers import shared
from bocage.data.dataset import ROLES, Inputs
from bocage.data.outcomes import NoRowsError
from bocage.data.partitioned import is_partitioned
from bocage.data.schema import Schema
from bocage.errors import BocageError


class Selection(NamedTuple):
    """Which columns are features, by default all that have no role; and which rows count, by default all."""

    features: Schema | None = None
    #: A fold, and whether it is the rows that it holds out that count, or those that it learns from.
    fold: int | None = None
    held_out: bool = False
    #: The same two for each earlier set of folds, within whose rows the last set was made.
    within: tuple[tuple[int, bool], ...] = ()


class Partition(NamedTuple):
    """One partition, on a worker."""

    number: int
    table: Any
    #: "y", "by" and the roles, each a column's name, a number or a series; and a RowFolds per set of folds.
    given: Mapping[str, Any]
    selection: Selection

    def inputs(self) -> Inputs:
        """If no row counts, this ends the partition's work, whose result is then None."""
        roles = {role: cells for role, cells in self.given.items() if role in ROLES}
        inputs = Inputs(self.table, self.given["y"], roles)
        _, last, is_held_out, within = self.selection
        for depth, (fold, held_out) in enumerate(within if last is None else (*within, (last, is_held_out))):
            folds = self.given[f"folds {depth}"]
            if not (chosen := folds.tested_in == fold if held_out else folds.trains(fold)).any():
                raise NoRowsError("No row is on this side of the fold.")
            inputs.narrow(chosen)
        return inputs


def _visit(
    task: tuple[Callable[[Any, Partition], Any], Any, Selection], number: int, table: Any, given: dict
) -> Any:
    work, argument, selection = task
    try:
        return work(argument, Partition(number, table, given, selection))
    except NoRowsError:
        return None
    except BocageError as error:
        # Messages count rows from the top of the partition.
        raise type(error)(*error.parts, f" (Found in partition {number}.)") from None


@dataclass(frozen=True)
class Partitions:
    """The partitions of a table, each with its share of the target and the roles."""

    #: Delayed tables, of any library that `open_frame` reads.
    tables: list[Any]
    #: As `Partition.given`, with a list of delayed series in place of a series.
    given: Mapping[str, Any]
    selection: Selection = Selection()  # noqa: RUF009

    @classmethod
    def of(cls, table: Any, **given: Any) -> "Partitions":
        require_table(table)
        given = {role: cells for role, cells in given.items() if cells is not None}
        parted = {role: _parted(role, cells, table.npartitions) for role, cells in given.items()}
        return cls(table.to_delayed(), parted)

    def select(self, **changes: Any) -> "Partitions":
        return replace(self, selection=self.selection._replace(**changes))

    def with_folds(self, folds: list[Any]) -> "Partitions":
        """Given each partition's RowFolds for the rows that count so far, which `select` then picks among."""
        features, fold, held_out, within = self.selection
        within = within if fold is None else (*within, (fold, held_out))
        given = {**self.given, f"folds {len(within)}": folds}
        return Partitions(self.tables, given, Selection(features, within=within))

    def map(self, work: Callable[[Any, Partition], Any], argument: Any = None) -> list[Any]:
        """`work(argument, part)` for each partition, delayed."""
        common = shared((work, argument, self.selection))
        visit = dask.delayed(_visit, name=f"bocage-{work.__name__.strip('_')}")
        return [visit(common, at, table, self._given_to(at)) for at, table in enumerate(self.tables)]

    def _given_to(self, at: int) -> dict[str, Any]:
        return {role: cells[at] if isinstance(cells, list) else cells for role, cells in self.given.items()}


def require_table(table: Any) -> None:
    if not is_partitioned(table) or table.ndim != 2:
        raise BocageError(
            f"X must be a Dask DataFrame when anything is partitioned, not a {type(table).__name__}."
        )


def _parted(role: str, cells: Any, count: int) -> Any:
    if isinstance(cells, str) or (role != "y" and isinstance(cells, Real)):
        return cells
    if is_partitioned(cells) and cells.ndim == 2 and len(cells.columns) == 1:
        cells = cells[cells.columns[0]]
    if not is_partitioned(cells) or cells.ndim != 1:
        raise BocageError(
            f"With a Dask table, {role} must be a Dask Series or the name of a column, not a "
            f"{type(cells).__name__}."
        )
    if cells.npartitions != count:
        raise BocageError(
            f"The table has {count:,} partitions, but {role} has {cells.npartitions:,}. Repartition it."
        )
    return list(cells.to_delayed())
