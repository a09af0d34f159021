"""Counting a file for `bocage monitor`, a batch at a time."""

from collections.abc import Iterable, Iterator

import polars as pl

from bocage.cli.inputs import needed_columns, read_by_schema, role_columns, target_column
from bocage.data.encoding import learn_column
from bocage.data.files.batches import Batch
from bocage.data.files.options import ReadOptions
from bocage.data.files.parsing.casting import Caster
from bocage.data.files.parsing.cells import Context
from bocage.data.files.parsing.inference import infer
from bocage.data.frames import read_series
from bocage.data.names import find_column, match_column
from bocage.data.schema import Column, Kind
from bocage.engine.runtime.threads import ThreadBudget
from bocage.model.model import Model
from bocage.study.monitor.counting import CountRequest, TableCounts, add_counts, count_table


def count_file(
    model: Model, path: str, options: ReadOptions, by: str | None
) -> tuple[CountRequest, TableCounts | None]:
    features, optional = needed_columns(model), [target_column(model), *role_columns(model)]
    known = {column.name: column for column in (*model.schema.inputs.columns, *optional)}
    name = by and (match_column(by, list(known)) or by)
    extra = [known.get(name, Column(name, Kind.CATEGORY))] if name else []
    batches = read_by_schema(model, path, [*features, *extra], options, optional)
    frames = (
        _with_typed(batches, name, options) if name and name not in known else (one.data for one in batches)
    )
    request, counts, threads = None, None, ThreadBudget.of(-1)
    for number, frame in enumerate(frames):
        request = request or CountRequest.of(model, frame.columns, None, name, {})
        table, given = frame, request.given
        if not model.schema.named:  # Such a model takes all of a table's columns for its own.
            table = frame.select(column.name for column in features)
            given = {role: frame[column] for role, column in given.items()}
        counts = add_counts(
            [counts, count_table(CountRequest(request.reference, given), table, threads, number)]
        )
    assert request is not None
    return request, counts


def _with_typed(batches: Iterable[Batch], name: str, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """The model does not know this column. It was read as text, and the first cells say what it holds."""
    caster, first_row = None, 1
    stays_text = match_column(name, [*options.text, *options.verbatim]) is not None
    for batch in batches:
        frame, as_stored = batch.data, batch.source[find_column(name, batch.source.columns)]
        text = frame[name].cast(pl.String)
        if stays_text:
            yield frame
        elif as_stored.dtype != pl.String:
            yield frame.with_columns(
                (as_stored if batch.is_data is None else as_stored.filter(batch.is_data)).alias(name)
            )
        else:
            if caster is None and text.count():
                caster = _caster_for(text, name, options, first_row)
            yield frame if caster is None else frame.with_columns(caster.cast(text, first_row).alias(name))
        first_row += frame.height


def _caster_for(text: pl.Series, name: str, options: ReadOptions, first_row: int) -> Caster:
    rows = pl.int_range(first_row, first_row + len(text), dtype=pl.UInt32, eager=True)
    typed = infer(text, Context(name, options, rows))
    found = learn_column(name, read_series(typed.values, name), categorical=False)[0]
    column = Column(name, found.kind, time_zone=found.time_zone, notation=typed.notation)
    return Caster(column, options, lenient=False, verbatim=False)
