"""Streaming a file by a model's schema, in bounded memory."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from bocage.data.files.opening import locate, open_table, present
from bocage.data.files.options import FileLayout, ReadOptions
from bocage.data.files.parsing.casting import Caster
from bocage.data.files.parsing.trimming import filled_rows, footer_start
from bocage.data.files.source import Format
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
    #: Which rows are data, where some are not: totals, closing remarks and empty rows.
    is_data: pl.Series | None = None
    #: Whether `source` is the text of a CSV file, as written.
    as_written: bool = False

    @property
    def data(self) -> pl.DataFrame:
        """The rows of `frame` that are data."""
        return self.frame if self.is_data is None else self.frame.filter(self.is_data)


def read_batches(
    path: str | os.PathLike[str],
    columns: Sequence[Column],
    options: ReadOptions,
    *,
    optional: Sequence[Column] = (),
    trained: FileLayout | None = None,
) -> Iterator[Batch]:
    """Yield every row of the file, in order, in one batch or more.

    The `optional` columns are typed too, where the file has them. `trained` is how the model's own file
    was read.
    """
    with open_table(path, options, [column.name for column in columns], trained or {}) as file:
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
        is_sheet = file.format is not Format.PARQUET
        sources = _without_footer(file.batches(), options.footer_rows or 0)
        if is_sheet and options.footer_rows is None:
            levels = {level for column in columns for level in (*column.levels, *column.spellings)}
            parts = _with_footer_start(sources, first_row, levels, file.notes)
        else:
            parts = ((source, source.height) for source in sources)
        for source, above_footer in parts:
            is_data = _data_rows(source, above_footer) if is_sheet else None
            # A total's label may stand in a column of numbers.
            cells = source.head(above_footer)
            typed = [
                caster.cast(cells[name], first_row).extend_constant(None, source.height - above_footer)
                for name, caster in map(casters.__getitem__, order)
            ]
            near_misses = [caster.near_miss for _, caster in casters.values() if caster.near_miss]
            file.notes += [note for note in near_misses if note not in file.notes]
            frame = pl.DataFrame(typed or None, height=source.height)
            yield Batch(source, frame, file.notes[n_reported:], is_data, file.format is Format.TEXT)
            first_row += source.height
            n_reported = len(file.notes)


def _data_rows(source: pl.DataFrame, above_footer: int) -> pl.Series | None:
    """In a file of one column, an empty row is how a missing value is written."""
    filled = filled_rows(source) if source.width > 1 else None
    if above_footer == source.height:
        return filled
    above = pl.int_range(source.height, eager=True) < above_footer
    return above if filled is None else above & filled


def _with_footer_start(
    frames: Iterator[pl.DataFrame], first_row: int, levels: Collection[str], notes: list[str]
) -> Iterator[tuple[pl.DataFrame, int]]:
    """Each frame, and how many of its rows lie above the footer.

    The last two frames are searched as one, since the last may hold only a part of the footer.
    """
    held: list[pl.DataFrame] = []
    for frame in frames:
        if len(held) == 2:
            first_row += held[0].height
            yield held[0], held[0].height
            del held[0]
        held.append(frame)
    above = footer_start(pl.concat(held), first_row, levels, notes)
    for frame in held:
        yield frame, max(0, min(above, frame.height))
        above -= frame.height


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
