"""The table of `bocage explore`: read as `bocage fit` reads it, and set under any model that is opened."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from bocage.apps.explorer.opening import opened_on, require_editable
from bocage.apps.explorer.sources import HELD_OUT_SHARE, TableSource
from bocage.cli.column_options import ColumnRequest, Columns
from bocage.cli.training import prepare_rows, read_training_file
from bocage.data.files.options import ReadOptions
from bocage.data.names import fold
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.model.file import load_model
from bocage.study.base.refits import seed_of
from bocage.study.base.rows import Rows
from bocage.task.selection import task_for


def table_to_explore(
    file: str,
    options: ReadOptions,
    request: ColumnRequest,
    label: str | None,
    holdout: float | None,
    seed: int = 0,
) -> TableSource:
    request.refuse_second_outcome("to the explorer. Use `bocage fit`")
    reading = read_training_file(file, options, request)

    def table(share: float | None) -> TableSource:
        found = prepare_rows(reading, request, share, seed, ThreadBudget.of(-1))
        data = replace(found.data, target=task_for(found.data.target).following(label).target)
        hold_out = None if share else partial(table, HELD_OUT_SHARE)
        return TableSource(Path(file).name, data, found.frame, found.held_out, found.record, hold_out)

    return table(holdout)


def opened_table(
    file: str,
    options: ReadOptions,
    model_file: str,
    target: str | None,
    columns: Columns,
    label: str | None,
    holdout: float | None,
) -> TableSource:
    model = load_model(model_file)
    require_editable(model, model_file)
    if target is not None and fold(target) != fold(model.target.name):
        raise BocageError(f"{model_file} predicts {model.target.name!r}, not {target!r}. Leave out --target.")
    if columns.features or columns.ignore or columns.categorical or columns.task:
        raise BocageError(
            "--open takes the model's own columns. Leave out --features, --ignore, --categorical and --task."
        )
    given = columns.request(model.target.name)
    inputs = [column for column in model.schema.inputs.columns if not column.left_out]
    request = replace(
        given,
        features=[column.name for column in inputs],
        categorical=[column.name for column in inputs if column.numeric_levels],
        roles={role: name for role, name in model.roles.items() if name} | given.roles,
        task="classification" if model.target.classes else "regression",
    )
    table = table_to_explore(file, options, request, None, holdout, seed_of(model))
    opened = opened_on(model.with_label(label), model_file, table.data, table.frame, holdout is not None)
    data = replace(opened.data, target=opened.model.target)
    return replace(table, data=data.without_formulas(), hold_out=None, opened=Rows(opened.model, data))
