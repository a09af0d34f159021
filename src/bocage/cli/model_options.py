"""The options of `bocage fit` that shape the model, and the estimator's parameters that they stand for."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter, validators

from bocage.cli.options import MODEL, Positive
from bocage.data.names import find_column
from bocage.errors import BocageError, flag

if TYPE_CHECKING:
    from bocage.task.task import Task

_AtLeastTwo = Annotated[int | None, Parameter(validator=validators.Number(gte=2))]

_Criterion = Literal["gini", "entropy", "squared_error", "absolute_error", "poisson", "gamma", "tweedie"]
_SIGNS = {"up": 1, "down": -1}
_SHARED = {
    "criterion": "criterion",
    "max_depth": "max_depth",
    "max_leaves": "max_leaf_nodes",
    "min_leaf": "min_samples_leaf",
    "monotonic": "monotonic_cst",
    "class_weight": "class_weight",
    "seed": "random_state",
    "threads": "n_jobs",
}
#: By kind of model, the parameter behind each option.
_PARAMETERS = {
    "tree": _SHARED
    | {
        "prune": "ccp_alpha",
        "folds": "cv",
        "search": "search",
        "pairs": "pairs",
        "objective": "objective",
        "time_limit": "time_limit",
        "horizon": "horizon",
    },
    "scorecard": {
        option: name for option, name in _SHARED.items() if option not in ("max_depth", "max_leaves")
    }
    | {"max_questions": "max_questions", "folds": "cv", "pairs": "pairs"},
    "forest": _SHARED | {"trees": "n_estimators"},
    "boosting": _SHARED | {"trees": "max_iter", "criterion": "loss"},
}


@dataclass(frozen=True)
class ModelRequest:
    """The kind of model and its size.

    Parameters
    ----------
    model
        One readable tree, a card of points to add up, or many trees that predict better.
    criterion
        What splits reduce. By default gini, squared_error or, with an exposure, poisson. gamma and tweedie
        are for boosting.
    max_depth
        The most questions on the way to a leaf.
    max_leaves
        The most leaves.
    max_questions
        The most questions in a scorecard, 20 by default.
    min_leaf
        The fewest rows in a leaf, or a share of them such as 5%. By default 5 in a refined tree or a
        scorecard.
    monotonic
        The number, or the rate of the class followed, may only go up, or down, as a column rises. Repeatable.
    class_weight
        Multiply the weight of a class's rows, or give balanced to even the classes out. Repeatable.
    trees
        The number of trees in a forest, or the most rounds of boosting.
    prune
        auto, cv, none, or a price per leaf. The default, auto, is cv unless a depth or size is given.
    folds
        The number of cross-validation folds, 5 by default.
    search
        refined spends a budget of leaves as well as it can, greedy is exact CART, and optimal looks for the
        best of all trees within --max-depth. By default refined, unless --max-depth or --prune is given.
    pairs
        Let a question use two number columns, as in amount / price > 0.8.
    objective
        What an optimal search minimises for classes. brier suits a rare class.
    time_limit
        The seconds that an optimal search may take, 60 by default.
    horizon
        With --event, the time at which survival is given. By default a round one.
    seed
        Seeds the folds, the resamples and the held-out rows. 0 by default.
    threads
        By default, every core. The result is the same on any number.
    """

    model: Literal["tree", "scorecard", "forest", "boosting"] = "tree"
    criterion: _Criterion | None = None
    max_depth: Positive = None
    max_leaves: _AtLeastTwo = None
    max_questions: Positive = None
    min_leaf: Annotated[str | None, Parameter(metavar="ROWS")] = None
    monotonic: Annotated[tuple[str, ...], Parameter(metavar="COLUMN=up|down")] = ()
    class_weight: Annotated[tuple[str, ...], Parameter(metavar="CLASS=WEIGHT")] = ()
    trees: Positive = None
    prune: str | None = None
    folds: _AtLeastTwo = None
    search: Literal["auto", "refined", "greedy", "optimal"] | None = None
    pairs: Annotated[bool | None, Parameter(negative="")] = None
    objective: Literal["misclassification", "brier"] | None = None
    time_limit: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None
    horizon: Annotated[float | None, Parameter(metavar="TIME")] = None
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 0
    threads: Positive = None

    @property
    def prunes_by_validation(self) -> bool:
        is_sized = self.max_depth is not None or self.max_leaves is not None
        return self.prune == "cv" or (self.prune in (None, "auto") and not is_sized)

    def parameters(self) -> dict[str, Any]:
        """An option left at None keeps the estimator's default. `for_task` has those that need the target."""
        given = {option: value for option, value in asdict(self).items() if value is not None}
        del given["monotonic"], given["class_weight"]
        known = _PARAMETERS[given.pop("model")]
        if foreign := [option for option in given if option not in known]:
            raise BocageError(f"{flag(foreign[0])} does not apply to --model {self.model}. Leave it out.")
        if self.search == "optimal" and self.max_depth is None:
            raise BocageError("--search optimal needs --max-depth. Depths of 2 to 4 suit it.")
        if self.search != "optimal" and (self.time_limit or self.objective):
            raise BocageError("--time-limit and --objective go with --search optimal.")
        if self.prune is not None:
            given["prune"] = _price(self.prune)
        if self.min_leaf is not None:
            given["min_leaf"] = _rows_or_share(self.min_leaf)
        usual = {"search": "auto", "min_samples_leaf": "auto"} if self.model == "tree" else {}
        return usual | {known[option]: value for option, value in given.items()}

    def for_task(self, task: "Task", features: Sequence[str]) -> dict[str, Any]:
        """The parameters that name classes, or depend on the one that is followed."""
        parameters: dict[str, Any] = {}
        if self.monotonic:
            parameters["monotonic_cst"] = _read_monotonic(self.monotonic, features, task)
        if self.class_weight:
            parameters["class_weight"] = _read_class_weight(self.class_weight, task)
        return parameters

    def options(self) -> dict[str, str]:
        """The option that stands for each of the estimator's parameters."""
        return {parameter: flag(option) for option, parameter in _PARAMETERS[self.model].items()}


def _rows_or_share(text: str) -> float:
    with suppress(ValueError):
        if text.isdecimal() and int(text) >= 1:
            return int(text)
        # Divided as a decimal, so that 7% is the float 0.07.
        share = float(text[:-1].strip() + "e-2" if text.endswith("%") else text)
        if 0 < share <= 0.5:
            return share
    raise BocageError(f"--min-leaf takes a count of 1 or more, or a share up to 50%, not {text!r}.")


def _price(prune: str) -> float | str:
    if prune in ("auto", "cv"):
        return prune
    try:
        price = 0.0 if prune == "none" else float(prune)
    except ValueError:
        price = math.nan
    if not price >= 0:
        raise BocageError(f"--prune takes auto, cv, none or a number of 0 or more, not {prune!r}.")
    return price


def _read_monotonic(entries: Sequence[str], features: Sequence[str], task: "Task") -> dict[str, int]:
    """As `monotonic_cst`, which is about the last output. The command's is about the class followed."""
    signs: dict[str, int] = {}
    for entry in entries:
        name, _, way = entry.rpartition("=")
        if not name or way.lower() not in _SIGNS:
            raise BocageError(f"--monotonic takes COLUMN=up or COLUMN=down, not {entry!r}.")
        column = find_column(name, features, "--monotonic takes a column that the model learns from.")
        sign = task.focus_sign * _SIGNS[way.lower()]
        if signs.setdefault(column, sign) != sign:
            raise BocageError(f"--monotonic gives both up and down for {column!r}. Choose one.")
    return signs


def _read_class_weight(entries: Sequence[str], task: "Task") -> dict[Any, float] | str:
    task.refuse_number("--class-weight")
    if list(entries) == ["balanced"]:
        return "balanced"
    weights = {}
    for entry in entries:
        name, _, number = entry.rpartition("=")
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not name or not 0 <= weight < math.inf:
            raise BocageError(
                f"--class-weight takes CLASS=WEIGHT, with 0 or more, or balanced alone, not {entry!r}."
            )
        label = task.label(task.focus(name))
        if label in weights:
            raise BocageError(f"--class-weight names {label!r} twice.")
        weights[label] = weight
    return weights


DEFAULT_MODEL = ModelRequest()
ModelOptions = Annotated[ModelRequest, Parameter(name="*", group=MODEL)]
