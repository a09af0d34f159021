"""Reading a file as a model's training file was read."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bocage.cli.console import counted, notice
from bocage.data.dataset import OUTCOME_ROLES, Inputs
from bocage.data.files.batches import Batch, read_batches
from bocage.data.files.options import ReadOptions
from bocage.data.files.parsing.cells import Context
from bocage.data.files.parsing.inference import infer, infer_text
from bocage.data.names import listed, match_column
from bocage.data.outcomes import numbered_among
from bocage.data.schema import Column, Kind, Label
from bocage.errors import BocageError
from bocage.model.model import Model


def read_by_schema(
    model: Model, path: str, needed: Sequence[Column], options: ReadOptions, optional: Sequence[Column] = ()
) -> Iterator[Batch]:
    said: set[str] = set()
    trained = model.record.get("file_layout")
    for batch in read_batches(path, needed, options, optional=optional, trained=trained):
        for note in batch.notes:
            if note not in said:
                notice(note)
        said.update(batch.notes)
        yield batch


def other_column(model: Model, name: str, kind: Kind = Kind.NUMBER) -> Column:
    """The target's column or a role's, to be read as the training file's was."""
    known = model.record.get("other_columns", {}).get(name)
    return Column(name, Kind(known["kind"]), notation=known["notation"]) if known else Column(name, kind)


def needed_columns(model: Model) -> list[Column]:
    """Those that a question asks about. A model without names finds them by position, so it needs all."""
    columns = model.schema.inputs.columns
    return [columns[position] for position in model.used_inputs] if model.schema.named else list(columns)


def features_of(model: Model, batch: Batch) -> pl.DataFrame:
    cells = [batch.frame[column.name] for column in needed_columns(model)]
    return pl.DataFrame(cells or None, height=batch.frame.height)


def read_row(model: Model, path: str, options: ReadOptions, row: int) -> pl.DataFrame:
    """The features of one row, counted from 1. The file is read no further than its batch."""
    n_passed = 0
    for batch in read_by_schema(model, path, needed_columns(model), options):
        if row <= n_passed + batch.frame.height:
            if batch.is_data is not None and not batch.is_data[row - n_passed - 1]:
                raise BocageError(f"Row {row:,} is empty, or part of the footer (--footer-rows).")
            return features_of(model, batch).slice(row - n_passed - 1, 1)
        n_passed += batch.frame.height
    raise BocageError(f"There is no row {row:,}: the file has {n_passed:,} below its header.")


def rows_with_outcomes(
    frame: pl.DataFrame, target: str, roles: Mapping[str, str | None]
) -> NDArray[np.bool_]:
    """Those that have their target, their event and their treatment. A notice counts the others."""
    kept = np.ones(frame.height, bool)
    for role, name in {"target": target, **roles}.items():
        if role in ("target", *OUTCOME_ROLES) and name and name in frame.columns:
            column = frame[name].fill_nan(None) if frame[name].dtype.is_float() else frame[name]
            if count := np.count_nonzero(kept & column.is_null().to_numpy()):
                if count == kept.sum():
                    raise BocageError(f"The {role} {name!r} is missing in every row.")
                tell_blank_targets(int(count), name, role)
                kept &= column.is_not_null().to_numpy()
    return kept


def tell_blank_targets(count: int, name: str, role: str = "target") -> None:
    notice(f"Left out {counted(count, 'row', 'rows')} where the {role} {name!r} is missing.")


def target_column(model: Model) -> Column:
    classes, name = model.target.counted or model.task.classes, model.target.name
    first = next(iter(classes), None)
    if isinstance(first, str):
        return Column(name, Kind.CATEGORY, tuple(map(str, classes)))
    return other_column(model, name, Kind.BOOLEAN if isinstance(first, bool) else Kind.NUMBER)


def role_columns(model: Model) -> list[Column]:
    return [
        other_column(
            model, name, Kind.CATEGORY if role in ("groups", "strata", *OUTCOME_ROLES) else Kind.NUMBER
        )
        for role, name in model.roles.items()
        if name
    ]


def read_labelled(
    model: Model, path: str, options: ReadOptions, extra: Sequence[Column] = ()
) -> pl.DataFrame:
    """The asked columns, the target, and whichever other features and roles the file has."""
    target, roles = target_column(model), role_columns(model)
    needed = [*needed_columns(model), target, *extra]
    optional = [*model.schema.inputs.columns, *roles]
    frames = [batch.data for batch in read_by_schema(model, path, needed, options, optional)]
    frame = pl.concat(frames)
    kept = rows_with_outcomes(frame, target.name, model.roles)
    if not kept.all():
        frame = frame.filter(kept)
        present = {role: name for role, name in model.roles.items() if name in frame.columns}
        with numbered_among(kept):  # A study would number a faulty weight or exposure among these rows.
            Inputs(frame, target.name, present)
    if model.target.classes:
        _flag_new_classes(frame[target.name], model.target.classes)
    return frame


def _flag_new_classes(target: pl.Series, classes: Sequence[Label]) -> None:
    """A misspelt class would otherwise lower every rate without a word."""
    counts = dict(target.alias("label").value_counts().iter_rows())
    if new := sorted(counts.keys() - set(classes)):
        count = sum(counts[label] for label in new)
        notice(
            f"In {counted(count, 'row', 'rows')}, the target {target.name!r} is no class that the model "
            f"knows: {listed(list(map(str, new)))}."
        )


def read_with_groups(model: Model, file: str, options: ReadOptions, by: str | None) -> pl.DataFrame:
    """A column that the model does not know is read as text, then typed by what it holds."""
    known = [*model.schema.inputs.names, model.target.name, *filter(None, model.roles.values())]
    if by is None or match_column(by, known):
        return read_labelled(model, file, options)
    table = read_labelled(model, file, options, [Column(by, Kind.CATEGORY)])
    context = Context(by, options, pl.int_range(1, table.height + 1, dtype=pl.UInt32, eager=True))
    typed = infer_text if match_column(by, [*options.text, *options.verbatim]) else infer
    return table.with_columns(typed(table[by].cast(pl.String), context).values.alias(by))
