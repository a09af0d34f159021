"""The source for a folder or glob of Parquet files that stay on a cluster."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import bocage.cluster  # noqa: F401  # Names the extra, before an import below can fail without it.

# isort: split
import dask
import polars as pl

from bocage.cli.column_options import ColumnRequest
from bocage.cli.console import notice
from bocage.cli.inputs import needed_columns, tell_blank_targets
from bocage.cli.options import AS_FOUND, Cluster
from bocage.cli.predictions import (
    Predicted,
    PredictionRequest,
    check_feed,
    checked_frames,
    optional_columns,
    with_predictions,
)
from bocage.cli.training import Training, choose_columns, choose_task, flag_suspects
from bocage.cluster.fitting import fit_partitions
from bocage.cluster.runtime.files import as_dask, as_polars, connected, in_order
from bocage.cluster.runtime.workers import Workers, current_workers, shared
from bocage.cluster.studies import DaskRows, decide_on_partitions, score_held_out
from bocage.cluster.table.partitions import Partitions
from bocage.cluster.table.sharding import ShardedTable
from bocage.cluster.table.summary import ClusterTable
from bocage.data.dataset import Dataset
from bocage.data.files.batches import Batch
from bocage.data.files.folders import ParquetFolder, list_files, open_folder
from bocage.data.files.parsing.casting import Caster
from bocage.data.files.writing import refuse_overwrite, write_batches
from bocage.data.limits import MAX_CLASSES
from bocage.data.names import find_column, listed, match_column
from bocage.data.outcomes import NoRowsError
from bocage.data.schema import Schema
from bocage.engine.cart.partitions.sketch import MOST_VALUES
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.model.feed import FeedCounts
from bocage.model.model import Family, Model
from bocage.study.base.scores import Score
from bocage.study.monitor.counting import CountRequest, TableCounts

#: Identifiers are told from the first rows, and leaks from rows drawn across the table.
_FIRST_ROWS, _DRAWN_ROWS = 200_000, 50_000


@contextmanager
def open_folders(
    cluster: Cluster, patterns: Sequence[str | None], outputs: Sequence[Path | None] = ()
) -> Iterator["FolderSource"]:
    """Mistakes in the names of files are told before any worker starts."""
    refuse_overwrite(outputs, [file for pattern in patterns if pattern for file in list_files(pattern)])
    with connected(cluster.scheduler, cluster.workers) as client, current_workers() as workers:
        if not client.nthreads():
            notice("The scheduler has no worker yet. Waiting for one.")
        yield FolderSource(workers)


class FolderSource:
    """A DataSource whose paths are folders or globs, which the workers read."""

    def __init__(self, workers: Workers) -> None:
        self.workers = workers

    def labelled(self, model: Model, path: str, by: str | None = None) -> DaskRows:
        model.task.require("Dask")
        table = as_dask(_opened(path, [*_columns_of(model), model.target.name, by]))
        return DaskRows(_labelled(table, model.target.name))

    def prepare(
        self, path: str, request: ColumnRequest, holdout: float | None, seed: int, threads: ThreadBudget
    ) -> Training:
        request.refuse_second_outcome("to a folder, which is learnt on Dask. Fit one file")
        wanted = [request.target, *request.roles.values(), *request.features]
        folder = _opened(path, wanted)
        table, names = as_dask(folder), folder.schema.names
        asked = [find_column(name, names) for name in wanted]
        ignored = {find_column(name, names) for name in request.ignored} - set(asked)
        table = table[[name for name in names if name in asked or not (request.features or name in ignored)]]
        first = _first_rows(self.workers, table)
        chosen = choose_columns(first, request, folder.index)
        target, roles = chosen.target, chosen.roles
        table = table[[*chosen.features, *chosen.others]]

        n_drawn = -(-_DRAWN_ROWS // table.npartitions)
        sample = self.workers.reduce(
            [dask.delayed(_sample_targets)(part, target, n_drawn) for part in table.to_delayed()],
            _add_samples,
        )
        if sample.targets.is_empty():
            raise BocageError(f"The target {target!r} is missing in every row.")
        if sample.n_blank:
            tell_blank_targets(sample.n_blank, target)
        classify = choose_task(sample.targets, request)
        try:
            chosen, leaks = flag_suspects(chosen.encode(sample.drawn, classify, threads), chosen, request)
        except NoRowsError:
            leaks = []
            notice("Too few rows have a weight to look for leaks.")

        table, categorical = table[[*chosen.features, *chosen.others]], chosen.categorical
        rows = Partitions.of(_labelled(table, target), y=target, **roles)
        if holdout:
            sharded = ShardedTable(ClusterTable(self.workers, rows, classify, categorical))
            rows = sharded.mark(sharded.planner.hold_out(holdout, seed)).select(fold=0)
        held_out = rows.select(held_out=True) if holdout else None
        return Training(rows, first, held_out, classify, categorical, chosen.record(first, leaks, {}))

    def outline(self, training: Training) -> Dataset:
        return ClusterTable(self.workers, training.data, training.classify, training.categorical or None).data

    def fit(self, family: Family, training: Training, parameters: dict[str, Any]) -> Model:
        model = fit_partitions(family, training.data, parameters, classify=training.classify, validate=True)
        _tell_differences(model)
        return _as_written(model)

    def decide(self, model: Model, training: Training) -> Model:
        return decide_on_partitions(model, training.data)

    def without(self, training: Training, schema: Schema, names: Sequence[str]) -> Training:
        others = tuple(column for column in schema.columns if column.name not in names)
        return replace(training, data=training.data.select(features=Schema(others)))

    def unseen(self, model: Model, training: Training, test: DaskRows) -> DaskRows:
        """Rows on a cluster are not matched one by one. Only the whole training table is recognised."""
        return test

    def score(self, model: Model, held_out: DaskRows | Partitions) -> Score:
        rows = held_out.partitions(model, None, {}) if isinstance(held_out, DaskRows) else held_out
        return score_held_out(model, rows)

    def count_for_monitoring(
        self, model: Model, path: str, by: str | None
    ) -> tuple[CountRequest, TableCounts | None]:
        rows = DaskRows(as_dask(_opened(path, [*_columns_of(model), model.target.name, by])))
        request = CountRequest.of(model, rows.columns, None, by, {})
        return request, rows.count_for_monitoring(request)

    def predict(self, model: Model, path: str, output: Path | None, request: PredictionRequest) -> None:
        model.task.require("Dask")
        terms = shared((replace(model, sizes=None), request))
        table = as_dask(_opened(path, _columns_of(model)))
        batches = [dask.delayed(_predict)(part, terms) for part in table.to_delayed()]
        if output is None or (output.suffix and not output.is_dir()):
            write_batches(checked_frames(model, in_order(self.workers, batches), request), output)
            return
        with _filling(output) as folder:
            paths = [folder / f"part-{number:05}.parquet" for number in range(len(batches))]
            writes = [dask.delayed(_write)(*pair) for pair in zip(batches, paths, strict=True)]
            n_rows, feed = self.workers.reduce(writes, _add_written)
            check_feed(model, feed, request)
        notice(f"Wrote {n_rows:,} rows to {output}.")


def _opened(pattern: str, asked: Sequence[str | None]) -> ParquetFolder:
    folder = open_folder(pattern, list(filter(None, asked)))
    for note in folder.notes:
        notice(note)
    return folder


def _columns_of(model: Model) -> list[str | None]:
    return [*model.schema.inputs.names, *model.roles.values()]


@contextmanager
def _filling(output: Path) -> Iterator[Path]:
    """A folder for the workers to write in. Its files move into `output` only if the block succeeds."""
    existed = output.exists()
    if existed and (not output.is_dir() or any(output.iterdir())):
        raise BocageError(
            f"{output} is in the way. Give a new or empty folder, or a file's name with its ending."
        )
    output.mkdir(exist_ok=True)
    unfinished = output.absolute() / "_unfinished"  # Readers of Parquet folders pass over such a name.
    unfinished.mkdir()
    try:
        yield unfinished
    except BaseException:
        shutil.rmtree(unfinished if existed else output, ignore_errors=True)
        raise
    for part in sorted(unfinished.iterdir()):
        part.rename(output / part.name)
    unfinished.rmdir()


def _labelled(table: Any, target: str) -> Any:
    return table.map_partitions(_with_target, find_column(target, list(table.columns)), meta=table._meta)


def _with_target(partition: Any, target: str) -> Any:
    present = partition[target].notna() & (partition[target] == partition[target]).fillna(False)
    return partition if present.all() else partition[present.astype(bool)]


class _TargetSample(NamedTuple):
    n_blank: int
    #: Distinct ones, as many as tell classes from a number.
    targets: pl.Series
    drawn: pl.DataFrame


def _sample_targets(partition: Any, target: str, n_drawn: int) -> _TargetSample:
    rows = as_polars(_with_target(partition, target))
    targets = rows[target].unique().head(MAX_CLASSES + 1)
    return _TargetSample(
        len(partition) - rows.height, targets, rows.sample(min(n_drawn, rows.height), seed=0)
    )


def _add_samples(parts: list[_TargetSample]) -> _TargetSample:
    n_blank, targets, drawn = zip(*parts, strict=True)
    return _TargetSample(sum(n_blank), pl.concat(targets).unique().head(MAX_CLASSES + 1), pl.concat(drawn))


def _head(partition: Any, count: int) -> pl.DataFrame:
    return as_polars(partition.head(count))


def _first_rows(workers: Workers, table: Any) -> pl.DataFrame:
    heads: list[pl.DataFrame] = []
    for head in in_order(workers, [dask.delayed(_head)(part, _FIRST_ROWS) for part in table.to_delayed()]):
        heads.append(head)
        if sum(map(len, heads)) >= _FIRST_ROWS:
            break
    return pl.concat(heads)


def _as_written(model: Model) -> Model:
    """Levels were learnt as the files spell them, so that is how any other file must be read."""
    columns = tuple(
        replace(column, notation={"verbatim": "yes"})
        if column.kind.has_levels and not column.numeric_levels
        else column
        for column in model.schema.columns
    )
    return replace(model, schema=replace(model.schema, columns=columns))


def _tell_differences(model: Model) -> None:
    record = model.record.get("cluster", {})
    if binned := record.get("binned_columns"):
        notice(
            f"Cut {listed(binned)} into quantile bins, for having over {MOST_VALUES:,} distinct values. "
            "Thresholds may differ a little from those of one machine."
        )
    if searched := record.get("searched_rows"):
        notice(f"Sought the questions on a sample of {searched:,} rows. Every figure is of the whole table.")
    if bound := record.get("leaf_bound"):
        notice(f"Growth stopped at {bound:,} leaves, the bound on a cluster. --max-leaves changes it.")


def _predict(partition: Any, terms: tuple[Model, PredictionRequest]) -> Predicted:
    model, request = terms
    source = as_polars(partition)
    optional = [column for column in optional_columns(model) if match_column(column.name, source.columns)]
    typed = {
        column.name: Caster(column, AS_FOUND, lenient=False, verbatim=False).cast(
            source[find_column(column.name, source.columns)], 1
        )
        for column in (*optional, *needed_columns(model))
    }
    batch = Batch(source, pl.DataFrame(typed or None, height=source.height), [])
    return next(with_predictions(model, [batch], request, n_jobs=1))


def _write(batch: Predicted, path: Path) -> tuple[int, FeedCounts]:
    write_batches([batch.frame], path)
    return batch.frame.height, batch.feed


def _add_written(parts: list[tuple[int, FeedCounts]]) -> tuple[int, FeedCounts]:
    return sum(n_rows for n_rows, _ in parts), sum((feed for _, feed in parts), FeedCounts())
