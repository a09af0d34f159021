"""Checks on the parameters that several studies take, so that all word a mistake alike."""

from typing import Any

from bocage.errors import BocageError
from bocage.learn.settings import check, is_between, is_count
from bocage.model.model import Model


def check_limit(name: str, value: Any, least: int) -> None:
    """A count that None leaves to the study, or leaves unbounded."""
    check(name, value, value is None or is_count(value, least), f"{least} or more, or None")


def check_top(top: float) -> None:
    check("top", top, is_between(top, 1e-9, 1), "a share above 0 and up to 1, such as 0.1")


def require_tree(model: Model, study: str) -> None:
    if model.family == "scorecard":
        raise BocageError(
            f"{study} needs a single tree, but this is a scorecard. `describe` shows its tables."
        )
    if model.ensemble is not None:
        raise BocageError(
            f"{study} needs a single tree, but this is a {model.family} model. `distill` makes a tree of it."
        )
