"""What `bocage fit` hands over: the model file, the rules, the report and the description."""

from dataclasses import replace
from typing import Any

import polars as pl

from bocage.cli.console import notice
from bocage.cli.options import Outputs, split_names
from bocage.cli.rule_files import SQL_OF_A_CARD, check_dialect, write_rules
from bocage.cli.source import DataSource
from bocage.data.files.writing import refuse_overwrite, writer_for
from bocage.data.names import find_column
from bocage.errors import BocageError
from bocage.model.file import save_model
from bocage.model.model import Family, Model
from bocage.model.record import READABLE
from bocage.study.describe.card import Card
from bocage.study.describe.description import Description, describe
from bocage.study.describe.rules import rules
from bocage.study.describe.summary import Summary


def check_outputs(outputs: Outputs, family: Family, inputs: list[str | None]) -> None:
    """Before the fit, so that a long one is not lost to a typing mistake."""
    if outputs.by and not outputs.report:
        raise BocageError(
            "--by adds a table to the report. Give --report too, or use `bocage evaluate --by`."
        )
    if (outputs.axes or outputs.title) and not outputs.report:
        raise BocageError("--axes and --title shape the report. Give --report too.")
    if len(split_names(outputs.axes)) > 2:
        raise BocageError("--axes takes one or two columns.")
    if outputs.rules and family not in READABLE:
        raise BocageError(f"--rules does not apply to --model {family}. Leave it out.")
    if outputs.axes and family == "scorecard":
        raise BocageError("--axes does not apply to --model scorecard. Leave it out.")
    if outputs.sql and family == "scorecard":
        raise BocageError(SQL_OF_A_CARD)
    check_dialect(outputs.sql, outputs.rules, "--rules")
    writer_for(outputs.rules)  # Refuses an unknown ending.
    refuse_overwrite(outputs.paths, inputs)
    for path in outputs.paths:
        if path.is_dir() or not path.parent.is_dir():
            raise BocageError(f"Cannot write to {path}. Give a file's name in a folder that exists.")


def deliver(
    model: Model,
    source: DataSource,
    rows: pl.DataFrame,
    held_out: Any,
    outputs: Outputs,
    style: dict[str, Any],
) -> Description | Card | Summary:
    if outputs.save:
        save_model(model, outputs.save)
        notice(f"Saved the model to {outputs.save}.")
    description = describe(model, **style)
    if held_out is not None:
        description = replace(description, scores=(*description.scores, source.score(model, held_out)))
    if outputs.rules:
        in_memory = held_out if isinstance(held_out, pl.DataFrame) else None
        write_rules(rules(model, in_memory, **style), model, outputs.rules, outputs.sql)
    if outputs.report:
        from bocage.apps.report.page import report

        by = outputs.by and find_column(outputs.by, rows.columns)
        axes = [find_column(name, model.schema.inputs.names) for name in split_names(outputs.axes)]
        report(
            model, rows, path=outputs.report, test=held_out, by=by, axes=axes, title=outputs.title, **style
        )
        notice(f"Wrote the report to {outputs.report}.")
    return description
