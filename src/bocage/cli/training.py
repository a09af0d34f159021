"""From a raw file to a Dataset that is safe to learn from, saying each thing that was decided."""

import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from bocage.cli.column_options import ColumnRequest
from bocage.cli.console import counted, notice
from bocage.cli.inputs import rows_with_outcomes
from bocage.cli.options import join_names
from bocage.data.dataset import Dataset, learn_dataset
from bocage.data.files.options import FileLayout, ReadOptions
from bocage.data.files.reading import Reading, read_file
from bocage.data.frames import read_series
from bocage.data.names import find_column, fold, listed, match_column
from bocage.data.outcomes import numbered_among
from bocage.data.schema import Target
from bocage.data.values import Values
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.folds import hold_out_rows
from bocage.model.model import Model
from bocage.study.screening import Leak, find_leaks, grouping_identifier, identifier_kind, likely_exposure

_FEW_ROWS = 30
_IDENTIFIER_REASONS = {
    "text": "nearly every row has its own text",
    "counter": "it counts the rows",
    "name": "distinct whole numbers, named like an id",
    "index": "pandas stored it as the table's index",
    "repeated": "many values of few rows each, named like an id",
}


@dataclass(frozen=True)
class Chosen:
    """Columns, in the table's own spelling."""

    target: str
    roles: dict[str, str]
    features: list[str]
    #: The features that hold codes.
    categorical: list[str]
    identifiers: list[str]
    control: str | None = None

    @property
    def others(self) -> list[str]:
        """The target and the roles."""
        return list(dict.fromkeys([self.target, *self.roles.values()]))

    def encode(self, rows: pl.DataFrame, classify: bool, threads: ThreadBudget) -> Dataset:
        table = pl.DataFrame([rows[name] for name in dict.fromkeys([*self.features, *self.others])])
        marks = {"categorical": self.categorical, "control": self.control}
        data = learn_dataset(table, self.target, classify=classify, threads=threads, **marks, **self.roles)
        return data.leaving_out(set(data.schema.names) - set(self.features))  # Such as ignored strata.

    def record(self, rows: pl.DataFrame, leaks: list[Leak], notation: Mapping[str, Any]) -> dict[str, Any]:
        """For `Model.record`: what was decided, and how to read the target and roles of another file."""
        others = {
            name: {"kind": read_series(rows[name].head(1), name).kind, "notation": notation.get(name, {})}
            for name in self.others
        }
        return {"identifiers": self.identifiers, "leaks": list(map(asdict, leaks)), "other_columns": others}


@dataclass(frozen=True)
class Training:
    """Rows that are ready to learn from, and what was decided about them."""

    #: A Dataset, or Partitions on a cluster.
    data: Any
    #: The rows behind `data`, with every column that was read. On a cluster, only the first of them.
    frame: pl.DataFrame
    #: The rows set aside, if any: a frame, or Partitions.
    held_out: Any
    classify: bool
    categorical: list[str]
    #: For `Model.record`.
    record: dict[str, Any]


def prepare(
    path: str,
    options: ReadOptions,
    request: ColumnRequest,
    holdout: float | None,
    seed: int,
    threads: ThreadBudget,
) -> Training:
    return prepare_rows(read_training_file(path, options, request), request, holdout, seed, threads)


def read_training_file(path: str, options: ReadOptions, request: ColumnRequest) -> Reading:
    asked = [request.target, *request.roles.values(), *request.features, *request.categorical]
    asked += [request.by] if request.by else []
    unread = [name for name in request.ignored if fold(name) != fold(request.by or "")]
    reading = read_file(path, options, asked=asked, only_asked=bool(request.features), ignored=unread)
    for note in reading.notes:
        notice(note)
    return reading


def prepare_rows(
    reading: Reading, request: ColumnRequest, holdout: float | None, seed: int, threads: ThreadBudget
) -> Training:
    chosen = choose_columns(reading.frame, request, reading.index)
    kept = rows_with_outcomes(reading.frame, chosen.target, chosen.roles)
    frame = reading.frame if kept.all() else reading.frame.filter(kept)
    classify = choose_task(frame[chosen.target], request)
    with numbered_among(kept):
        data = chosen.encode(frame, classify, threads)
    held_out = None
    if holdout is not None:
        split = hold_out_rows(data, holdout, seed)
        rows = np.arange(frame.height) if data.kept is None else np.flatnonzero(data.kept)
        frame, held_out = frame[rows[split.train]], frame[rows[split.test]]
        data = chosen.encode(frame, classify, threads)
    screened, leaks = flag_suspects(data, chosen, request)
    if screened != chosen:
        chosen, data = screened, screened.encode(frame, classify, threads)
    data = _with_order(_with_notation(data, reading), reading)
    record = chosen.record(frame, leaks, reading.notation)
    if reading.layout:
        record["file_layout"] = _layout(reading.layout, chosen.target)
    return Training(data, frame, held_out, classify, chosen.categorical, record)


def _layout(layout: FileLayout, target: str) -> FileLayout:
    """Without a header, a file may lack a target that came last: no other column then moves."""
    widths = layout.get("widths", [])
    if widths and target == f"column_{widths[0]}":
        return {**layout, "widths": [widths[0], widths[0] - 1]}
    return layout


def choose_columns(frame: pl.DataFrame, request: ColumnRequest, index: Collection[str]) -> Chosen:
    """`index` has the columns in which pandas stored the table's index."""
    names = frame.columns
    target = find_column(request.target, names)
    roles = {role: find_column(name, names) for role, name in request.roles.items()}
    if target in roles.values():
        raise BocageError(
            f"Column {target!r} is the target, so it cannot also be a weight, exposure, group, time, event "
            "or treatment."
        )
    categorical = [find_column(name, names) for name in request.categorical]
    others = [name for role, name in roles.items() if role != "strata" or match_column(name, request.ignored)]
    features, identifiers = _choose_features(frame, request, [target, *others], categorical, index)
    if request.features:
        categorical += [name for name in features if name not in categorical and _is_row_text(frame[name])]
    if "groups" not in roles and (group := grouping_identifier(_columns_of(frame, identifiers))):
        roles["groups"] = group
        notice(f"Rows with the same {group!r} stay together in validation. --group names another column.")
    categorical = [name for name in categorical if name in features]
    return Chosen(target, roles, features, categorical, identifiers, request.control)


def _columns_of(frame: pl.DataFrame, names: list[str]) -> dict[str, Values]:
    return {name: read_series(frame[name], name) for name in names}


def _is_row_text(cells: pl.Series) -> bool:
    """A learner leaves such text out unless it is marked as a category."""
    return identifier_kind(cells.name, read_series(cells, cells.name)) == "text"


def _choose_features(
    frame: pl.DataFrame,
    request: ColumnRequest,
    others: list[str],
    categorical: list[str],
    index: Collection[str],
) -> tuple[list[str], list[str]]:
    if request.features:
        features = list(dict.fromkeys(find_column(name, frame.columns) for name in request.features))
        if clashes := [name for name in features if name in others]:
            raise BocageError(
                f"Column {clashes[0]!r} is the target or has another role. Take it out of --features."
            )
        return features, []
    by = request.by and find_column(request.by, frame.columns)
    unnamed = {name for name in frame.columns if re.fullmatch(r"column_\d+", name)}

    def kind_of(name: str) -> str | None:
        if name in categorical:
            return None
        if name in index:
            return "index"
        # A column without a name among named ones is an index, as pandas and R write it.
        is_index = name in unnamed and len(unnamed) < frame.width
        return identifier_kind("" if is_index else name, read_series(frame[name], name))

    kinds = {
        name: kind_of(name)
        for name in frame.columns
        if name not in others and not (name == by and match_column(name, request.ignored))
    }
    features = [name for name, kind in kinds.items() if not kind]
    left_out = [name for name, kind in kinds.items() if kind]
    if not features:
        advice = (
            f" {listed(left_out)} looks like an identifier; --features uses it anyway." if left_out else ""
        )
        raise BocageError(f"There is no column to learn from besides the target.{advice}")
    for name, kind in kinds.items():
        if reason := _IDENTIFIER_REASONS.get(kind or ""):
            notice(f"Left out {name!r} as an identifier ({reason}). --features brings it back.")
    return features, left_out


def choose_task(target: pl.Series, request: ColumnRequest) -> bool:
    if "treatment" in request.roles:
        return False
    if event := request.roles.get("event"):
        if request.task:
            raise BocageError("With --event, the target is a time. Leave out --task.")
        notice(
            f"Predicting {target.name!r} as the time until {event!r}, censored where that has not happened."
        )
        if event.lower().startswith("cens"):  # Tables use that name for both codings.
            notice(f"Check {event!r}: 1 must mean that the event happened, not that the row was censored.")
        return False
    if request.task:
        return request.task == "classification"
    if "exposure" in request.roles:
        notice(f"Predicting {target.name!r} as a count per unit of {request.roles['exposure']!r}.")
        return False
    count = target.n_unique()
    classify = count == 2 or not (target.dtype.is_numeric() or target.dtype.is_temporal())
    if classify:
        other = " (--task regression for a number)" if target.dtype.is_numeric() else ""
        notice(f"Predicting {target.name!r} as {counted(count, 'class', 'classes')}{other}.")
    else:
        notice(f"Predicting {target.name!r} as a number (--task classification for classes).")
    return classify


def _with_order(data: Dataset, reading: Reading) -> Dataset:
    levels, classes = reading.orders.get(data.target.name, ()), data.target.classes or ()
    order = tuple(sorted((label for label in classes if label in levels), key=levels.index))
    return replace(data, target=replace(data.target, order=order)) if order else data


def _with_notation(data: Dataset, reading: Reading) -> Dataset:
    columns = []
    for column in data.schema.columns:
        known = reading.spellings.get(column.name, {})
        spellings = {spelling: level for spelling, level in known.items() if level in column.level_index}
        columns.append(replace(column, spellings=spellings, notation=reading.notation.get(column.name, {})))
    return replace(data, schema=replace(data.schema, columns=tuple(columns)))


def tell_too_few_rows(model: Model, training: Training) -> None:
    """A textbook's table is pruned to its root, which is right, and not what its reader came for."""
    n_rows = training.frame.height
    is_root = model.family == "tree" and model.tree.n_leaves == 1
    if is_root and n_rows < _FEW_ROWS and training.frame[model.target.name].n_unique() > 1:
        notice(
            f"{n_rows} rows are too few to validate a tree, so none of its questions was kept. "
            "--prune none shows the whole tree."
        )


def flag_suspects(data: Dataset, chosen: Chosen, request: ColumnRequest) -> tuple[Chosen, list[Leak]]:
    """Say which features look like an exposure or a leak, and leave out the leaks that are beyond doubt."""
    if data.treatment is not None:
        # A column that gives the outcome away would also explain its effect away.
        data = replace(data, target=Target(data.target.name, data.target.counted))
    elif exposure := likely_exposure(data):
        notice(
            f"{data.target.name!r} looks like a count. If {exposure!r} is how long each row was observed, "
            f"--exposure {shlex.quote(exposure)} predicts it as a rate."
        )
    if _may_be_a_time_to_event(data):
        time, target = (shlex.quote(name) for name in (chosen.roles["time"], chosen.target))
        notice(
            f"--time only orders the rows for validation. If {chosen.roles['time']!r} is how long each "
            f"row took to reach {chosen.target!r}, give --target {time} --event {target} for a survival tree."
        )
    leaks = find_leaks(data)
    wanted = chosen.features if request.features else chosen.categorical
    dropped = [leak.column for leak in leaks if leak.is_conclusive and leak.column not in wanted]
    if len(dropped) == len(chosen.features):
        dropped = []
    for leak in leaks:
        if leak.column in dropped:
            notice(
                f"Left out {leak.column!r} as a leak: it {_leak_in_words(leak)}. --features brings it back."
            )
        else:
            notice(f"Possible leak: {leak.column!r} {_leak_in_words(leak)}.")
    if kept := [leak.column for leak in leaks if leak.column not in dropped]:
        ignored = join_names([*request.ignored, *kept])
        how = "take it out of --features" if request.features else f"leave it out: --ignore {ignored}"
        notice(f"If a column is known only afterwards, {how}")
    return replace(chosen, features=[name for name in chosen.features if name not in dropped]), leaks


def _may_be_a_time_to_event(data: Dataset) -> bool:
    """An outcome of two values, beside a time that starts near zero, as no date or year does."""
    time = data.time
    if time is None or data.event is not None or data.treatment is not None:
        return False
    return len(np.unique(data.y)) == 2 and 0 <= time.min() <= time.max() / 2


def _leak_in_words(leak: Leak) -> str:
    if leak.when_filled:
        return "is filled in for one class only"
    how = "whether it is missing" if leak.by_missing else "its value"
    return f"nearly gives the target away by {how} (alone it removes {leak.skill:.0%} of the error)"
