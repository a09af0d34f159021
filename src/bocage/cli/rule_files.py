"""A tree's rules, or a scorecard, as a table, for a spreadsheet or a database."""

from pathlib import Path

import polars as pl

from bocage.cli.console import notice
from bocage.data.files.writing import write_batches
from bocage.errors import BocageError
from bocage.interop.export import export
from bocage.model.model import Model
from bocage.study.base.result import view_module
from bocage.study.describe.card import Card
from bocage.study.describe.rules import Rules
from bocage.views.language.wording import Wording
from bocage.views.text.card import sheet_columns

SQL_OF_A_CARD = "--sql does not apply to a scorecard. `bocage export --to sql` writes the whole card."


def check_dialect(dialect: str | None, path: Path | None, path_option: str) -> None:
    if dialect is None:
        return
    if path is None:
        raise BocageError(f"--sql adds a column to the file of rules. Give {path_option} too.")
    from bocage.interop.sql.dialects import find_dialect

    find_dialect(dialect)


def _bracketed(column: pl.Expr) -> pl.Expr:
    """A spreadsheet would take "-3 ≤ x ≤ 2" for a formula. Brackets change nothing in a rule's meaning."""
    return column.str.replace(r"^[-+=@].*", "($0)")


def write_rules(rules: Rules | Card, model: Model, path: Path, dialect: str | None) -> None:
    if isinstance(rules, Card):
        if dialect is not None:
            raise BocageError(SQL_OF_A_CARD)
        sheet = pl.DataFrame(sheet_columns(rules, Wording(rules.style)))
        write_batches([sheet.with_columns(_bracketed(pl.nth(1)))], path)
        notice(f"Wrote the scorecard to {path}.")
        return
    table = rules.to_frame().with_columns(_bracketed(pl.col("rule")))
    if dialect is not None:
        conditions = export(model, "sql", dialect=dialect, rules=True)
        table = table.with_columns(pl.Series("sql", [conditions[leaf] for leaf in table["leaf"]]))
    words = Wording(rules.style)
    if "label" in table.columns and rules.style.levels.get(model.target.name):
        table = table.with_columns(pl.Series("label", [words.label(leaf.label) for leaf in rules.leaves]))
    headers = view_module(f"text.{rules.view}").file_headers(words)
    write_batches([table.rename(headers, strict=False)], path)
    notice(f"Wrote the rules to {path}.")
