"""A column that is worked out from two number columns: `a / b`, or `a + c × b`.

The arithmetic is in doubles, one rounded operation at a time, which every export can repeat exactly. The
result is missing if an operand is missing or is `LARGEST` or more in size, or if a divisor is `SMALLEST` or
less in size. So nothing overflows or is divided by zero, which some databases would refuse.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

LARGEST, SMALLEST = 1e150, 1e-150

_ROUNDING_ERROR = 1e-14
_HOLDS_AN_OPERATOR = re.compile(r"[/×*+−]| - ")


def _shortest(number: float) -> str:
    return str(number).removesuffix(".0")


def as_operand(cells: ArrayLike) -> NDArray[np.float64]:
    doubles = np.asarray(cells, np.float64)
    return np.where(np.abs(doubles) < LARGEST, doubles, np.nan)


def ratio(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    return first / np.where(np.abs(second) > SMALLEST, second, np.nan)


@dataclass(frozen=True)
class Formula:
    """`first + coefficient × second`, or without a coefficient `first / second`. Both name a column."""

    first: str
    second: str
    coefficient: float | None = None

    @property
    def operands(self) -> tuple[str, str]:
        return self.first, self.second

    @property
    def is_plain(self) -> bool:
        """A ratio, a sum or a difference."""
        return self.coefficient in (None, 1, -1)

    def text(self, name: Callable[[str], str] = str, number: Callable[[float], str] = _shortest) -> str:
        """Such as "x − 0.5 × y", given how to write a column's name and a number."""
        first, second = (
            f"({text})" if _HOLDS_AN_OPERATOR.search(text) else text for text in map(name, self.operands)
        )
        if self.coefficient is None:
            return f"{first} / {second}"
        factor = "" if self.is_plain else f"{number(abs(self.coefficient))} × "
        return f"{first} {'+' if self.coefficient > 0 else '−'} {factor}{second}"

    def __call__(self, first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
        a, b = as_operand(first), as_operand(second)
        return ratio(a, b) if self.coefficient is None else a + self.coefficient * b

    def tied(self, first: NDArray, second: NDArray) -> NDArray[np.float64]:
        """The results, made equal where only rounding parts them, as it does 0.3 − 0.1 from 0.4 − 0.2."""
        results = self(first, second)
        sizes = np.abs(results) + (0.0 if self.coefficient is None else np.abs(first))
        order = np.argsort(results)
        ordered = results[order]
        follows = np.diff(ordered, prepend=np.nan) <= _ROUNDING_ERROR * sizes[order]
        results[order] = ordered[~follows][np.cumsum(~follows) - 1]
        return results

    def solve(self, name: str, other: float, result: float) -> float:
        """The value of one operand that gives `result`, given the other's. Not finite if there is none."""
        with np.errstate(all="ignore"):
            known = np.float64(other)
            if self.coefficient is None:
                return float(result * known if name == self.first else known / result)
            if name == self.first:
                return float(result - self.coefficient * known)
            return float((result - known) / self.coefficient)
