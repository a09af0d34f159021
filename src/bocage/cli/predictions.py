"""A table's batches, each with the model's answers beside its own columns."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from bocage.cli.inputs import features_of, other_column, read_by_schema
from bocage.data.files.batches import Batch
from bocage.data.files.options import ReadOptions
from bocage.data.files.writing import write_batches, writer_for
from bocage.data.names import fold
from bocage.data.schema import Column
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.model.model import Model
from bocage.study.base.result import Style

#: From a batch's features to its column of reasons.
Reasons = Callable[[pl.DataFrame], pl.Series]


def reasons_in(model: Model, style: Style) -> Reasons:
    from bocage.study.explain.explanation import Explainer
    from bocage.views.language.reasons import ReasonWriter

    explainer = Explainer(model, (), None, style)
    writer = ReasonWriter(style)
    return lambda features: writer.column(explainer.explain(features))


def write_predictions(
    model: Model, path: str, options: ReadOptions, reasons: Reasons | None, leaf: bool, output: Path | None
) -> None:
    writer_for(output)  # Refuses an unknown ending before anything is read.
    batches = read_by_schema(model, path, model.schema.columns, options, optional_columns(model))
    first = next(batches)
    frames = with_predictions(model, chain([first], batches), reasons, leaf, ThreadBudget.of(-1))
    write_batches(frames, output, as_written=first.source.columns if first.as_written else ())


def optional_columns(model: Model) -> list[Column]:
    """Those that predictions use if the file has them."""
    return [other_column(model, exposure)] if (exposure := model.roles.get("exposure")) else []


def with_predictions(
    model: Model, batches: Iterable[Batch], reasons: Reasons | None, leaf: bool, threads: ThreadBudget
) -> Iterator[pl.DataFrame]:
    exposure, classes = model.roles.get("exposure"), model.target.classes or ()
    for batch in batches:
        features = features_of(model, batch)
        matrix = model.encode(features, threads)
        values = model.values(matrix, threads)
        answers = pl.Series(model.task.decide(values))
        added = {"prediction": pl.Series(classes, strict=False).gather(answers) if classes else answers}
        added |= {f"probability_{label}": pl.Series(values[:, at]) for at, label in enumerate(classes)}
        if exposure and exposure in batch.frame.columns:
            if (batch.frame[exposure] <= 0).any():
                raise BocageError(
                    f"The exposure {exposure!r} is zero or less in some rows. Fix or remove them."
                )
            added["expected"] = batch.frame[exposure] * added["prediction"]
        if leaf:
            added["leaf"] = pl.Series(model.leaves(matrix, threads))
        if reasons:
            added["reason"] = reasons(features)
        if batch.is_data is not None:
            rows = pl.int_range(len(batch.is_data), eager=True).set(~batch.is_data, None)
            added = {name: column.gather(rows) for name, column in added.items()}
        taken = set(map(fold, batch.source.columns))
        yield batch.source.hstack([column.alias(_unused(name, taken)) for name, column in added.items()])


def _unused(name: str, taken: set[str]) -> str:
    """An input column is never replaced: a second `prediction` is `prediction_2`."""
    candidate, count = name, 1
    while fold(candidate) in taken:
        count += 1
        candidate = f"{name}_{count}"
    taken.add(fold(candidate))
    return candidate
