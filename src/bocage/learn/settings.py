"""A tree's parameters, checked. Those that scikit-learn has keep their names and meanings."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from bocage.data.dataset import Dataset
from bocage.engine.cart import state
from bocage.errors import BocageError, Setting
from bocage.learn.folds import Folds
from bocage.model.folding import screenful
from bocage.model.record import settled
from bocage.task.selection import task_for

PRUNE_RULES = ("paired", "best", "1se")
SEARCHES = ("auto", "refined", "greedy", "optimal")
OBJECTIVES = ("misclassification", "brier")


def check(name: str, value: Any, valid: bool, expected: str) -> None:
    if not valid:
        raise BocageError(Setting(name), f" must be {expected}, not {value!r}.")


def is_count(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_between(value: Any, least: float, most: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most


def is_share(value: Any) -> bool:
    return not isinstance(value, Integral) and is_between(value, math.ulp(0), 1)


def is_one_of(value: Any, choices: Collection[str]) -> bool:
    return isinstance(value, str) and value in choices


def seed_from(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31))
    check("random_state", random_state, is_count(random_state, 0), "a whole number, a RandomState or None")
    return int(random_state) % 2**63


#: Lookahead costs a sum per class. Past this many, a refined tree is grown greedily, and has no teacher.
MOST_SEARCHED_CLASSES = 32


@dataclass(frozen=True)
class TreeSettings:
    """The parameters of one tree, which are checked on creation."""

    criterion: str
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    class_weight: Mapping[Any, float] | str | None = None
    monotonic_cst: Any = None
    categorical_features: Any = None
    ccp_alpha: float | str = "auto"
    cv: Any = 5
    prune_rule: str = "paired"
    search: str = "greedy"
    pairs: bool = False
    costs: Mapping[tuple[Any, Any], float] | None = None
    objective: str = "misclassification"
    time_limit: float | None = 60.0
    random_state: Any = 0
    n_jobs: int | None = -1

    def __post_init__(self) -> None:
        # Settled once, so that a study can repeat the fit.
        object.__setattr__(self, "random_state", seed_from(self.random_state))
        if isinstance(self.cv, Iterator):
            object.__setattr__(self, "cv", list(self.cv))
        for name, (valid, expected) in _VALID.items():
            check(name, getattr(self, name), valid(getattr(self, name)), expected)
        vars(self).update(settled(vars(self)))
        if self.pairs and self.search == "optimal":
            raise BocageError(
                "An optimal search cannot try every formula of two columns. Leave out ",
                Setting("pairs"),
                " or ",
                Setting("search", "optimal"),
                ".",
            )

    @classmethod
    def for_data(cls, data: Dataset, parameters: Mapping[str, Any]) -> "TreeSettings":
        """With the usual criterion for the target, unless one is given."""
        usual = next(iter(task_for(data.target).criteria))
        return cls(**{"criterion": usual, **parameters}).for_exposure(data)

    def for_exposure(self, data: Dataset) -> "TreeSettings":
        if data.exposure is None:
            return self
        if self.criterion == "absolute_error":
            raise BocageError(
                "An exposure makes the target a count, which needs ", Setting("criterion", "poisson"), "."
            )
        return replace(self, criterion="poisson") if self.criterion == "squared_error" else self

    @property
    def prunes_by_cv(self) -> bool:
        unlimited = self.max_depth is None and self.max_leaf_nodes is None
        return self.ccp_alpha == "cv" or (self.ccp_alpha == "auto" and unlimited)

    def budget(self, n_outputs: int) -> int:
        """The most leaves of a refined tree."""
        return int(self.max_leaf_nodes or screenful(n_outputs))

    def columns_per_node(self, n_columns: int) -> int:
        if self.max_features is None:
            return state.UNLIMITED
        if isinstance(self.max_features, str):
            return max(int((math.sqrt if self.max_features == "sqrt" else math.log2)(n_columns)), 1)
        return max(int(self.max_features * (n_columns if is_share(self.max_features) else 1)), 1)


def resample_rate(max_samples: Any, n_rows: int) -> float:
    """How many times, on average, one tree of a forest draws a row."""
    if max_samples is None:
        return 1.0
    return max_samples / n_rows if is_count(max_samples, 1) else float(max_samples)


def row_count(limit: float, n_rows: int) -> int:
    """A limit given as a count, or as a share of the rows."""
    return min(math.ceil(limit * n_rows) if is_share(limit) else int(limit), state.UNLIMITED)


def is_cv(value: Any) -> bool:
    return (
        is_count(value, 2)
        or (not isinstance(value, str) and hasattr(value, "split"))
        or isinstance(value, list | tuple | Folds)
    )


_VALID: dict[str, tuple[Any, str]] = {
    "max_depth": (lambda x: x is None or is_count(x, 1), "1 or more, or None"),
    "min_samples_split": (lambda x: is_count(x, 2) or is_share(x), "a count of 2 or more, or a share"),
    "min_samples_leaf": (
        lambda x: is_one_of(x, ("auto",)) or is_count(x, 1) or (is_share(x) and x < 1),
        "'auto', a count of 1 or more, or a share",
    ),
    "min_weight_fraction_leaf": (lambda x: is_between(x, 0, 0.5), "between 0 and 0.5"),
    "max_features": (
        lambda x: x is None or is_one_of(x, ("sqrt", "log2")) or is_count(x, 1) or is_share(x),
        "a count, a share, 'sqrt', 'log2' or None",
    ),
    "max_leaf_nodes": (lambda x: x is None or is_count(x, 2), "2 or more, or None"),
    "min_impurity_decrease": (lambda x: is_between(x, 0, math.inf), "0 or more"),
    "class_weight": (
        lambda x: x is None or is_one_of(x, ("balanced",)) or isinstance(x, Mapping),
        "a weight per class, 'balanced' or None",
    ),
    "ccp_alpha": (
        lambda x: is_one_of(x, ("auto", "cv")) or is_between(x, 0, math.inf),
        "'auto', 'cv', or 0 or more",
    ),
    "cv": (is_cv, "a number of folds of 2 or more, a splitter or a list of splits"),
    "prune_rule": (lambda x: is_one_of(x, PRUNE_RULES), "'paired', 'best' or '1se'"),
    "search": (lambda x: is_one_of(x, SEARCHES), "'auto', 'refined', 'greedy' or 'optimal'"),
    "pairs": (lambda x: isinstance(x, bool | np.bool_), "True or False"),
    "objective": (lambda x: is_one_of(x, OBJECTIVES), "'misclassification' or 'brier'"),
    "time_limit": (lambda x: x is None or is_between(x, math.ulp(0), math.inf), "seconds above 0, or None"),
}
