"""A Condition as a SQL predicate: true for the rows that pass, and false or NULL for the others."""

import datetime as dt
import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from itertools import chain

import numpy as np

from bocage.data.formulas import LARGEST, SMALLEST, Formula
from bocage.data.names import find_column
from bocage.data.schema import Column, Kind, Label, Schema
from bocage.errors import BocageError
from bocage.interop.levels import code_values, holds_codes, membership
from bocage.interop.sql.dialects import Dialect
from bocage.interop.sql.texts import TextColumn, among
from bocage.model.conditions import Condition

ALWAYS, NEVER = "1 = 1", "1 = 0"
_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECONDS = range(-(2**61), 2**61)
_EXPECTED = {
    "number": "numbers",
    "boolean": "booleans",
    "date": "dates, such as 2024-12-31",
    "datetime": "times without a time zone, such as 2024-12-31 23:59:00",
    "instant": "times with a time zone, such as 2024-12-31 23:59:00+01:00",
    "time": "times of day, such as 23:59:00",
    "text": "text, since its type has lost how the levels were written",
}


class Predicates:
    """Writes the conditions, names and labels of one model in one dialect."""

    def __init__(self, dialect: Dialect, schema: Schema, renamed: Mapping[str, str]) -> None:
        self.dialect = dialect
        self._renamed = {find_column(name, schema.inputs.names): new for name, new in renamed.items()}
        self._inputs = {column.name: column for column in schema.inputs.columns}
        self._codes = {column.name for column in schema.columns if holds_codes(column)}

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise BocageError(f"SQL cannot name a column or a table {name!r}. Give it another name.")
        return self.dialect.name(name)

    def label(self, label: Label) -> str:
        if isinstance(label, bool):
            return self.dialect.booleans[label]
        if isinstance(label, str):
            return self.dialect.text(label)
        return self.dialect.double(label) if isinstance(label, float) else str(label)

    def number(self, number: float) -> str:
        """A literal that a double is compared with."""
        if math.isinf(number):
            return f"-{self.dialect.infinity}" if number < 0 else self.dialect.infinity
        if abs(number) < 1e9 and (8 * number).is_integer():  # Exact in whichever type it is read.
            return repr(number).removesuffix(".0")
        return (self.dialect.exact or self.dialect.double)(number)

    def __call__(self, condition: Condition) -> str:
        column, dialect = condition.column, self.dialect
        name = self._formula(column.formula) if column.formula else self._cell(column)
        double = dialect.as_double.format(name) if self._is_number(column) else None
        double = name if column.formula else double
        tests, nan_passes = self._tests(condition, name, double)
        is_nan: list[str] = []
        not_nan: list[str] = []
        if double and dialect.nan_tests and not column.formula:
            is_nan, not_nan = ([test.format(double)] for test in dialect.nan_tests)
        if not condition.missing:
            if tests is None:
                return NEVER
            return " AND ".join((tests or [f"{name} IS NOT NULL"]) + (not_nan if nan_passes else []))
        if tests == []:
            return ALWAYS
        ways = [] if tests is None else [" AND ".join(tests)]
        ways += [f"{name} IS NULL", *([] if nan_passes else is_nan)]
        return f"({' OR '.join(ways)})" if ways[1:] else ways[0]

    def _formula(self, formula: Formula) -> str:
        """A double that is never NaN. The casts keep an engine from dividing integers, or using decimals."""
        dialect, coefficient = self.dialect, formula.coefficient
        a, b = (dialect.as_double.format(self._cell(self._inputs[name])) for name in formula.operands)
        defined = [f"ABS({operand}) < {dialect.double(LARGEST)}" for operand in (a, b)]
        if coefficient is None:
            defined.append(f"ABS({b}) > {dialect.double(SMALLEST)}")
            result = f"{a} / {b}"
        else:
            factor = "" if formula.is_plain else f"({self.number(abs(coefficient))}) * "
            result = f"{a} {'+' if coefficient > 0 else '-'} {factor}{b}"
        return f"(CASE WHEN {' AND '.join(defined)} THEN {result} END)"

    def failures(self, columns: Iterable[Column]) -> list[str]:
        """Tests that stop the query at a cell that would be misread, and are otherwise NULL."""
        dialect, tests = self.dialect, []
        read = (column.formula.operands if column.formula else [column.name] for column in columns)
        for column in map(self._inputs.__getitem__, dict.fromkeys(chain.from_iterable(read))):
            holds, name, cell = self._holds(column), self._name_of(column), self._cell(column)
            if holds == "text":
                misfits = list(TextColumn(dialect, column, cell, self.number).lossy_types())
            else:
                misfits = [dialect.misfits[holds]] if holds in dialect.misfits else []
            if misfits:
                test = " OR ".join(misfit.format(name) for misfit in misfits)
                message = dialect.text(f"Column {name} must hold {_EXPECTED[holds]}.")
                found = f"CASE WHEN {cell} IS NOT NULL AND ({test}) THEN {message} END"
                tests.append(dialect.failure.format(found))
        return tests

    def _name_of(self, column: Column) -> str:
        return self.name(self._renamed.get(column.name, column.name))

    def _cell(self, column: Column) -> str:
        name = self._name_of(column)
        return name if "" in column.level_index else self.dialect.without_blanks.format(name)

    def _holds(self, column: Column) -> str:
        if self._is_number(column):
            return "number"
        if column.kind.has_levels:
            return "text"
        return "instant" if column.time_zone else column.kind.value

    def _is_number(self, column: Column) -> bool:
        in_seconds = column.kind == Kind.DURATION and self.dialect.duration is None
        return column.kind == Kind.NUMBER or in_seconds or column.name in self._codes

    def _tests(self, condition: Condition, name: str, double: str | None) -> tuple[list[str] | None, bool]:
        """What a value must satisfy, or None if none does; and whether the engine lets NaN through that."""
        column, dialect = condition.column, self.dialect
        if column.kind.has_levels:
            texts, negated = membership(condition)
            if not texts:
                return [] if negated else None, negated
            if double:
                codes = [self.number(code) for text in texts for code in code_values(column, text)]
                return [among(double, codes, negated)], negated
            return [TextColumn(dialect, column, name, self.number).is_among(texts, negated)], negated
        if not condition.present:
            return None, False
        if column.kind == Kind.BOOLEAN:
            passing = np.flatnonzero(condition.passes(np.arange(2)))
            if len(passing) != 1:
                return [] if len(passing) else None, False
            truth_tests = dialect.truth_tests or [f"{{0}} = {truth}" for truth in dialect.booleans]
            return [truth_tests[passing[0]].format(name)], False
        low, high = condition.low, condition.high
        if double:
            tests = _bounded(double, {">": low, "<=": high}, self.number)
            return tests, not tests or (high is None and dialect.nan_is_greatest)
        cell, literal = getattr(dialect, self._holds(column))

        def moment(bound: float) -> str:
            return literal.format(_first_above(column, bound))

        return _bounded(cell.format(name), {">=": low, "<": high}, moment), False


def _bounded(cell: str, bounds: Mapping[str, float | None], literal: Callable[[float], str]) -> list[str]:
    return [f"{cell} {operator} {literal(bound)}" for operator, bound in bounds.items() if bound is not None]


def _first_above(column: Column, threshold: float) -> str:
    """A threshold on days or seconds, as the first date or time that lies above it.

    `column < that` then holds for exactly the cells that `predict` sends left, even in a column more precise
    than the model's: a timestamp where it learnt dates, or nanoseconds where it reads microseconds.
    """
    try:
        if column.kind == Kind.DATE:
            return (_EPOCH.date() + dt.timedelta(days=math.floor(threshold) + 1)).isoformat()
        count = _MICROSECONDS[bisect_right(_MICROSECONDS, threshold, key=lambda count: count / 1e6)]
        seconds, fraction = divmod(count if column.kind == Kind.DATETIME else abs(count), 10**6)
        if column.kind == Kind.DATETIME:
            whole = (_EPOCH + dt.timedelta(seconds=seconds)).isoformat(" ")
        else:
            sign = "-" if count < 0 else ""
            whole = f"{sign}{seconds // 3_600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    except (OverflowError, IndexError):
        raise BocageError(
            f"The model cuts column {column.name!r} outside the years 1 to 9999, which SQL cannot write. "
            "Correct such values, and fit again."
        ) from None
    return whole + f".{fraction:06}".rstrip("0").rstrip(".")
