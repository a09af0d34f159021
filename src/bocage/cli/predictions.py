"""A table's batches, each with the model's answers beside its own columns."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from bocage.cli.console import counted, notice
from bocage.cli.inputs import features_of, needed_columns, other_column, read_by_schema
from bocage.data.files.batches import Batch
from bocage.data.files.options import ReadOptions
from bocage.data.files.writing import write_batches, writer_for
from bocage.data.frames import open_frame
from bocage.data.names import fold
from bocage.data.schema import Column
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.model.feed import FeedCounts, count_feed
from bocage.model.model import Model
from bocage.model.survival import predicted_columns
from bocage.study.base.result import Style

#: From a batch's features to its column of reasons.
Reasons = Callable[[pl.DataFrame], pl.Series]
_MOST_COLUMNS_TOLD = 5
#: Fewer are answered in less time than it takes to count the cores.
_THREADED_ROWS = 2_000


def reasons_in(model: Model, style: Style) -> Reasons:
    from bocage.study.explain.explanation import Explainer
    from bocage.views.language.reasons import ReasonWriter

    explainer = Explainer(model, (), None, style)
    writer = ReasonWriter(style)
    return lambda features: writer.column(explainer.explain(features))


@dataclass(frozen=True)
class PredictionRequest:
    """What `bocage predict` adds to each row, and whether it answers a feed that looks broken."""

    #: The style of each row's reason. None for no reason.
    style: Style | None = None
    leaf: bool = False
    allow_unknown: bool = False


class Predicted(NamedTuple):
    """Some rows with their answers, and how they filled the model's columns."""

    frame: pl.DataFrame
    feed: FeedCounts


def write_predictions(
    model: Model, path: str, options: ReadOptions, request: PredictionRequest, output: Path | None
) -> None:
    writer_for(output)  # Refuses an unknown ending before anything is read.
    batches = read_by_schema(model, path, needed_columns(model), options, optional_columns(model))
    first = next(batches)
    answered = with_predictions(model, chain([first], batches), request, n_jobs=-1)
    frames = checked_frames(model, answered, request)
    write_batches(frames, output, as_written=first.source.columns if first.as_written else ())


def optional_columns(model: Model) -> list[Column]:
    """Those that predictions use if the file has them."""
    return [other_column(model, exposure)] if (exposure := model.roles.get("exposure")) else []


def with_predictions(
    model: Model, batches: Iterable[Batch], request: PredictionRequest, *, n_jobs: int
) -> Iterator[Predicted]:
    exposure, classes = model.roles.get("exposure"), model.target.classes or ()
    reasons = reasons_in(model, request.style) if request.style else None
    for batch in batches:
        threads = ThreadBudget.of(n_jobs if batch.source.height >= _THREADED_ROWS else 1)
        features = features_of(model, batch)
        matrix = model.encode(features, threads)
        values = model.values(matrix, threads)
        answers = pl.Series(model.task.decide(values))
        added = {"prediction": pl.Series(classes, strict=False).gather(answers) if classes else answers}
        added |= {f"probability_{label}": pl.Series(values[:, at]) for at, label in enumerate(classes)}
        added |= {name: pl.Series(cells) for name, cells in model.task.beside_answers(values).items()}
        if curves := model.record.get("survival"):
            leaves, columns = model.leaves(matrix, threads), predicted_columns(curves, model.tree)
            added |= {name: pl.Series(cells[leaves], nan_to_null=True) for name, cells in columns.items()}
        if exposure and exposure in batch.frame.columns:
            if (batch.frame[exposure] <= 0).any():
                raise BocageError(
                    f"The exposure {exposure!r} is zero or less in some rows. Fix or remove them."
                )
            added["expected"] = batch.frame[exposure] * added["prediction"]
        if request.leaf:
            added["leaf"] = pl.Series(model.leaves(matrix, threads))
        if reasons:
            added["reason"] = reasons(features)
        if batch.is_data is not None:
            rows = pl.int_range(len(batch.is_data), eager=True).set(~batch.is_data, None)
            added = {name: column.gather(rows) for name, column in added.items()}
            features, matrix = features.filter(batch.is_data), matrix.take(batch.is_data.to_numpy())
        taken = set(map(fold, batch.source.columns))
        answered = batch.source.hstack([column.alias(_unused(name, taken)) for name, column in added.items()])
        yield Predicted(answered, count_feed(model, open_frame(features), matrix))


def checked_frames(
    model: Model, batches: Iterable[Predicted], request: PredictionRequest
) -> Iterator[pl.DataFrame]:
    """The last batch waits for the whole feed to be judged, so a short file that is refused prints no row."""
    feed = FeedCounts()
    held: list[pl.DataFrame] = []
    for batch in batches:
        yield from held
        feed, held = feed + batch.feed, [batch.frame]
    check_feed(model, feed, request)
    yield from held


def check_feed(model: Model, feed: FeedCounts, request: PredictionRequest) -> None:
    if not request.allow_unknown and (faults := feed.faults(model)):
        advice = "The answers would not be worth having. Correct the file, or give --allow-unknown to go on."
        raise BocageError("\n".join([*_first_few(faults), advice]))
    for remark in _first_few(feed.remarks(model)):
        notice(remark)


def _first_few(sentences: list[str]) -> list[str]:
    n_more = len(sentences) - _MOST_COLUMNS_TOLD
    rest = [f"The same holds for {counted(n_more, 'more column', 'more columns')}."] if n_more > 0 else []
    return [*sentences[:_MOST_COLUMNS_TOLD], *rest]


def _unused(name: str, taken: set[str]) -> str:
    """An input column is never replaced: a second `prediction` is `prediction_2`."""
    candidate, count = name, 1
    while fold(candidate) in taken:
        count += 1
        candidate = f"{name}_{count}"
    taken.add(fold(candidate))
    return candidate
