"""The SQL export: an expression, a SELECT around it, or the rules as WHERE clauses."""

import re
from collections.abc import Mapping, Sequence
from numbers import Integral

from bocage.data.schema import Label
from bocage.errors import BocageError
from bocage.interop.notes import notes_on
from bocage.interop.outline import indented
from bocage.interop.sql.dialects import Dialect, find_dialect
from bocage.interop.sql.expressions import Expressions, check_size, too_large
from bocage.interop.sql.predicates import ALWAYS, Predicates
from bocage.model.conditions import Rule, path_to, walk_tree
from bocage.model.model import Model

#: A name, a text or a number, as SQL Server writes them.
_TERM = re.compile(r"\[(?:[^]]|]])*]|'(?:[^']|'')*'|\b\d[\d.e+-]*")


def to_sql(
    model: Model,
    *,
    dialect: str = "duckdb",
    probability: Label | None = None,
    leaf: bool = False,
    where: int | None = None,
    rules: bool = False,
    table: str | Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
) -> str | dict[int, str]:
    """One expression over the original columns, which by default gives the prediction.

    Parameters
    ----------
    dialect
        "duckdb", "sqlite", "postgresql", "mysql", "sqlserver", "bigquery", "snowflake" or "spark".
    probability
        Give this class's probability instead.
    leaf
        Give the leaf's number instead, as `apply` does.
    where
        Give instead the condition that selects the rows of this node, to follow WHERE.
    rules
        Give that condition for every leaf, by its number.
    table
        Write a whole SELECT from this table: a name with dots between its parts, or a list of the parts.
    columns
        The database's name for each column that it names otherwise.
    """
    asked = {"probability": probability is not None, "leaf": leaf, "where": where is not None, "rules": rules}
    if len(given := [name for name in asked if asked[name]]) > 1:
        raise BocageError(f"An export gives one thing. Choose between {' and '.join(given)}.")
    predicates = Predicates(find_dialect(dialect), model.schema, columns or {})
    parts = table.split(".") if isinstance(table, str) else table or ()
    source = ".".join(map(predicates.name, parts))

    comments = [f"/* {note} */" for note in notes_on(model)]

    def clause(rule: Rule) -> str:
        test = " AND ".join(map(predicates, rule)) or ALWAYS
        if failures := predicates.failures(condition.column for condition in rule):
            test = " ".join(line.lstrip() for line in _guarded(failures, [test]))
        sql = f"SELECT * FROM {source} WHERE {test}" if source else test
        return _checked(predicates.dialect, " ".join([*comments, sql]))

    if rules:
        return {step.node: clause(step.rule) for step in walk_tree(model.tree, model.schema) if step.is_leaf}
    if where is not None:
        if not (isinstance(where, Integral) and 0 <= where < model.tree.n_nodes):
            raise BocageError(f"There is no node {where!r}. They go from 0 to {model.tree.n_nodes - 1}.")
        return clause(path_to(model.tree, model.schema, int(where))[-1].rule)
    expressions = Expressions(model, predicates)
    if probability is not None:
        output = model.task.focus(probability) or 0
        alias, lines = f"probability_{model.task.label(output)}", expressions.value(output)
    else:
        alias, lines = ("leaf", expressions.leaf()) if leaf else ("prediction", expressions.prediction())
    if failures := predicates.failures(model.schema.columns[position] for position in model.used_columns):
        lines = _guarded(failures, lines)
    if source:
        lines[-1] += f" AS {predicates.name(re.sub(predicates.dialect.not_in_alias, '_', alias))}"
        lines = ["SELECT", "  *,", *indented(lines), f"FROM {source}"]
    return _checked(predicates.dialect, "\n".join([*comments, *lines]))


def _guarded(failures: Sequence[str], lines: list[str]) -> list[str]:
    """Only within a CASE is an engine bound to run the tests first."""
    tests = [f"WHEN {failure} THEN NULL" for failure in failures]
    return ["CASE", *indented([*tests, f"ELSE {lines[0]}", *lines[1:]]), "END"]


def _checked(dialect: Dialect, sql: str) -> str:
    check_size(dialect, len(sql.encode()))
    if dialect.most_terms and len(_TERM.findall(sql)) > dialect.most_terms:
        raise too_large(dialect, f"an expression of at most {dialect.most_terms:,} names and constants")
    return sql
