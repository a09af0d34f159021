"""Boosting's parameters, checked. Those of scikit-learn's HistGradientBoosting keep their meanings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.data.names import find_column
from bocage.engine.boosting.binning import MOST_BINS
from bocage.errors import BocageError, Setting
from bocage.learn.settings import TreeSettings, check, is_between, is_count, is_one_of, is_share, seed_from
from bocage.task.numbers import Tweedie
from bocage.task.selection import task_for

#: What each loss that may go with an exposure then stands for.
_WITH_EXPOSURE = {"squared_error": "poisson", "poisson": "poisson", "gamma": "gamma", "tweedie": "tweedie"}
_LEAST_DRAWN = 4
_TINY = math.ulp(0)
_MOST_COLUMNS = {"no_interactions": 1, "pairwise": 2}
_WORD_BITS = 64
#: What "auto" stands for where one model is fitted.
_USUAL_RATE, _USUAL_LEAVES = 0.1, 31
#: These say how to learn, rather than what. Giving any of them asks for one model, and not a blend.
_TUNING = (
    *("learning_rate", "max_iter", "max_leaf_nodes", "max_depth", "min_samples_leaf", "l2_regularization"),
    *("max_features", "subsample", "max_bins", "early_stopping", "validation_fraction", "n_iter_no_change"),
    "tol",
)


@dataclass(frozen=True)
class BoostingSettings:
    """A boosting estimator's parameters."""

    loss: str
    quantile: float | None = None
    power: float = Tweedie.usual_power
    learning_rate: float | str = "auto"
    max_iter: int = 1000
    max_leaf_nodes: int | str | None = "auto"
    max_depth: int | None = None
    min_samples_leaf: float = 20
    l2_regularization: float | str = "auto"
    max_features: float | str = "auto"
    subsample: float = 1.0
    max_bins: int = MOST_BINS
    class_weight: Mapping[Any, float] | str | None = None
    monotonic_cst: Any = None
    interaction_cst: Any = None
    categorical_features: Any = None
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.1
    n_iter_no_change: int = 20
    tol: float = 1e-5
    random_state: Any = 0
    n_jobs: int | None = -1

    def __post_init__(self) -> None:
        # Settled once, so that a study can repeat the fit.
        object.__setattr__(self, "random_state", seed_from(self.random_state))
        # These two are checked as a single tree's are.
        TreeSettings(self.loss, self.max_depth, class_weight=self.class_weight)
        for name, (valid, expected) in _VALID.items():
            check(name, getattr(self, name), valid(getattr(self, name)), expected)
        if self.loss == "quantile":
            check("quantile", self.quantile, _is_inner_share(self.quantile), "between 0 and 1")
        is_number = self.quantile is None or is_between(self.quantile, 0, 1)
        check("quantile", self.quantile, is_number, "between 0 and 1, or None")

    @property
    def blends(self) -> bool:
        return all(getattr(self, name) == getattr(BoostingSettings, name) for name in _TUNING)

    @property
    def rate(self) -> float:
        return _USUAL_RATE if isinstance(self.learning_rate, str) else float(self.learning_rate)

    @property
    def max_leaves(self) -> int | None:
        return _USUAL_LEAVES if isinstance(self.max_leaf_nodes, str) else self.max_leaf_nodes

    @property
    def automatic(self) -> bool:
        """Sampled columns and L2 need more rounds, so they are on by default only where rounds are found."""
        return self.early_stopping == "auto"

    def columns_per_node(self, n_columns: int) -> int:
        if not isinstance(self.max_features, str):
            return max(math.ceil(self.max_features * n_columns - 1e-9), 1)
        return max(-(-n_columns // 2), min(n_columns, _LEAST_DRAWN)) if self.automatic else n_columns

    @classmethod
    def for_data(cls, data: Dataset, parameters: Mapping[str, Any]) -> "BoostingSettings":
        losses = task_for(data.target).boosting_losses
        settings = cls(**{"loss": losses[0], **parameters})
        check("loss", settings.loss, is_one_of(settings.loss, losses), " or ".join(map(repr, losses)))
        if data.exposure is None:
            return settings
        if settings.loss not in _WITH_EXPOSURE:
            raise BocageError(
                "An exposure makes the target a count, which needs ", Setting("loss", "poisson"), "."
            )
        return replace(settings, loss=_WITH_EXPOSURE[settings.loss])


def _is_inner_share(value: Any) -> bool:
    return is_between(value, _TINY, 1) and value < 1


def _or_auto(valid: Any, expected: str) -> tuple[Any, str]:
    return lambda x: is_one_of(x, ("auto",)) or valid(x), f"'auto', or {expected}"


_COUNT = (lambda x: is_count(x, 1), "1 or more")
_SHARE = (lambda x: is_between(x, _TINY, 1), "a share above 0 and up to 1")
_SIZE = (lambda x: is_between(x, 0, 1e300), "0 or more")
_VALID: dict[str, tuple[Any, str]] = {
    "power": (lambda x: is_between(x, 1, 2) and 1 < x < 2, "above 1 and below 2"),
    "learning_rate": _or_auto(lambda x: is_between(x, _TINY, 2), "above 0 and up to 2"),
    "max_leaf_nodes": _or_auto(lambda x: x is None or is_count(x, 2), "2 or more, or None"),
    "max_iter": _COUNT,
    "min_samples_leaf": (lambda x: is_count(x, 1) or (is_share(x) and x < 1), "1 or more, or a share"),
    "l2_regularization": _or_auto(*_SIZE),
    "max_features": _or_auto(*_SHARE),
    "subsample": _SHARE,
    "max_bins": (lambda x: is_count(x, 2) and x <= MOST_BINS, f"between 2 and {MOST_BINS}"),
    "early_stopping": _or_auto(lambda x: isinstance(x, bool | np.bool_), "True or False"),
    "validation_fraction": (_is_inner_share, "between 0 and 1"),
    "n_iter_no_change": _COUNT,
    "tol": _SIZE,
}


class InteractionLimits(NamedTuple):
    """The fields of `BoostingLimits` that have these names."""

    max_interacting: int
    column_sets: NDArray[np.int64]
    n_set_words: int


def interaction_limits(constraint: Any, names: list[str]) -> InteractionLimits:
    """Which columns may share a path, as in scikit-learn. Those that no set lists make one more set."""
    if constraint is None or is_one_of(constraint, _MOST_COLUMNS):
        return InteractionLimits(_MOST_COLUMNS.get(constraint, len(names)), np.zeros(1, np.int64), 0)

    def is_set(columns: Any) -> bool:
        return isinstance(columns, list) and all(
            isinstance(column, str) or (is_count(column, 0) and column < len(names)) for column in columns
        )

    expected = f"'pairwise', 'no_interactions', or lists of names or of positions below {len(names)}"
    valid = isinstance(constraint, list) and all(map(is_set, constraint))
    check("interaction_cst", constraint, valid, expected)
    n_words = len(constraint) // _WORD_BITS + 1
    is_member = np.zeros((len(names), n_words * _WORD_BITS), bool)
    for index, columns in enumerate(constraint):
        for column in columns:
            position = names.index(find_column(column, names)) if isinstance(column, str) else column
            is_member[position, index] = True
    is_member[:, len(constraint)] = ~is_member.any(axis=1)
    return InteractionLimits(len(names), np.packbits(is_member, axis=1).view(np.int64).ravel(), n_words)
