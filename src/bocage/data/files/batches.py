"""Streaming a file by a model's schema, in bounded memory."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from bocage.data.files.formats.parquet import ParquetFile
from bocage.data.files.opening import locate, open_table, present
from bocage.data.files.options import ReadOptions
from bocage.data.files.parsing.casting import Caster
from bocage.data.files.parsing.trimming import above_footer
from bocage.data.names import match_column
from bocage.data.schema import Column


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a file."""

    #: Every column, as the file holds it.
    source: pl.DataFrame
    #: The model's columns, under its names and of its kinds.
    frame: pl.DataFrame
    #: Assumptions that no earlier batch has reported.
    notes: list[str]


def read_batches(
    path: str | os.PathLike[str],
    columns: Sequence[Column],
    options: ReadOptions,
    *,
    optional: Sequence[Column] = (),
    find_footer: bool = False,
) -> Iterator[Batch]:
    """Yield every row of the file, in order, in one batch or more.

    The `optional` columns are typed too, where the file has them. With `find_footer`, totals and closing
    remarks are left out, as they are in training.
    """
    with open_table(path, options, [column.name for column in columns]) as file:
        header = file.header
        found = [column for column in optional if match_column(column.name, header.names) is not None]
        lenient, verbatim = present(options.numbers, header), present(options.verbatim, header)
        casters = {}
        for column in [*found, *columns]:
            name = locate(column.name, header)
            caster = Caster(
                column,
                options,
                lenient=name in lenient,
                verbatim=name in verbatim,
                shown_as_percent=name in header.percentages,
            )
            casters[column.name] = (name, caster)
        order = dict.fromkeys(column.name for column in [*columns, *found])

        first_row = header.row + 1
        n_reported = 0
        sources = _without_footer(file.batches(), options.footer_rows or 0)
        if find_footer and options.footer_rows is None and not isinstance(file, ParquetFile):
            sources = _without_found_footer(sources, first_row, file.notes)
        for source in sources:
            typed = [caster.cast(source[name], first_row) for name, caster in map(casters.__getitem__, order)]
            near_misses = [caster.near_miss for _, caster in casters.values() if caster.near_miss]
            file.notes += [note for note in near_misses if note not in file.notes]
            yield Batch(source, pl.DataFrame(typed, height=source.height), file.notes[n_reported:])
            first_row += source.height
            n_reported = len(file.notes)


def _without_found_footer(
    frames: Iterator[pl.DataFrame], first_row: int, notes: list[str]
) -> Iterator[pl.DataFrame]:
    """The last two frames are searched as one, since the last may hold only a part of the footer."""
    held: list[pl.DataFrame] = []
    for frame in frames:
        if len(held) == 2:
            first_row += held[0].height
            yield held.pop(0)
        held.append(frame)
    yield above_footer(pl.concat(held), first_row, notes)


def _without_footer(frames: Iterable[pl.DataFrame], footer_rows: int) -> Iterator[pl.DataFrame]:
    """Hold the last rows back. Empty frames are passed over, unless there is no other."""
    held, yielded = None, False
    for frame in frames:
        held = frame if held is None or held.is_empty() else pl.concat([held, frame])
        ready = held.height - footer_rows
        if ready > 0:
            yield held.head(ready)
            held, yielded = held.slice(ready), True
    if held is not None and not yielded:
        yield held.clear()
