"""What a model remembers of how it was made: its settings and its record. Both are plain dictionaries.

A model file is checked against these types, since studies and views read what it holds as it is.
"""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, Literal, NotRequired, TypedDict, cast

from bocage.data.files.options import FileLayout
from bocage.data.schema import Kind, Notation
from bocage.model.bands import BandsRecord
from bocage.model.effect import ExperimentRecord
from bocage.model.findings import FindingRecord
from bocage.model.survival import SurvivalRecord

Family = Literal["tree", "forest", "boosting", "scorecard"]
#: The families that are printed whole, and whose own fit cross-validates them.
READABLE: tuple[Family, ...] = ("tree", "scorecard")
#: Which rows a figure was measured on.
Source = Literal["training", "cross-validated", "held-out", "supplied"]


class Settings(TypedDict, total=False):
    """An estimator's parameters, with its seed settled. A converted model has only some of them."""

    criterion: str
    loss: str
    quantile: float | None
    max_depth: int | None
    max_leaf_nodes: int | str | None
    min_samples_split: float
    min_samples_leaf: float | str
    min_weight_fraction_leaf: float
    min_impurity_decrease: float
    max_features: float | str | None
    class_weight: Any
    monotonic_cst: Any
    categorical_features: Any
    random_state: int
    n_jobs: int | None
    # Single trees.
    ccp_alpha: float | str
    cv: Any
    prune_rule: str
    search: str
    pairs: bool
    costs: Any
    objective: str
    time_limit: float | None
    # Effect trees.
    control: Any
    label: Any
    better: Literal["higher", "lower"]
    cost: float
    # Survival trees.
    horizon: float | None
    # Scorecards.
    max_questions: int
    # Forests.
    n_estimators: int
    bootstrap: bool
    max_samples: float | None
    oob_score: bool
    oob_importance: bool
    keep_targets: bool
    # Boosting.
    power: float
    interaction_cst: str | list[list[int | str]] | None
    learning_rate: float | str
    max_iter: int
    l2_regularization: float | str
    subsample: float
    max_bins: int
    early_stopping: bool | str
    validation_fraction: float
    n_iter_no_change: int
    tol: float


class FoldsRecord(TypedDict, total=False):
    """How the folds were made. Empty if there were none."""

    count: int
    kind: str


class LeakRecord(TypedDict):
    """A column that predicts the target too well by itself."""

    column: str
    skill: float
    by_missing: bool
    when_filled: NotRequired[bool]


class ColumnRecord(TypedDict):
    """How the training file wrote the target, or a column with a role."""

    kind: Kind
    notation: Notation


class HeldOutRecord(TypedDict):
    """An ensemble's score out of bag, or on the rows that chose its number of rounds."""

    skill: float
    accuracy: float | None
    n_rows: int


class CrossValidatedRecord(TypedDict):
    """The one score of a tree or a scorecard, which allows for the choices of its fit. See `Model.folds`."""

    skill: float
    #: The standard error, over so many rows, groups or sets of copies. None where it is not known.
    error: float | None
    n_units: int
    accuracy: float | None
    #: The skill of answering each fold's training average. It is well below zero where the average drifts.
    root_skill: float


class DriftRecord(TypedDict):
    """The average outcome, by output, before and after it moved beyond chance."""

    before: list[float]
    after: list[float]
    #: The model ranks the later rows better than chance, whatever their level.
    ranks: bool


class PolicyFigures(TypedDict):
    """What one way of answering gives. None where the rows cannot tell, or no costs are known."""

    #: Of the rows, those that are acted on.
    share: float | None
    recall: float | None
    precision: float | None
    #: Per row.
    cost: float | None


class PolicyRecord(TypedDict):
    """What a model's decision gives on some rows, beside three other ways of answering them."""

    source: Source
    n_rows: int
    #: The decision's figures, and the ends of their 95% intervals.
    own: PolicyFigures
    low: PolicyFigures
    high: PolicyFigures
    likeliest: PolicyFigures
    everyone: PolicyFigures
    no_one: PolicyFigures


class OutOfBagRecord(TypedDict):
    """A forest's skill as trees are added, and each column's importance."""

    n_trees: list[int]
    skill: list[float]
    importance: NotRequired[list[float]]
    importance_error: NotRequired[list[float]]


class ChosenRecord(TypedDict):
    """The settings that a forest's trees were grown with, where "auto" stood for one of them."""

    min_samples_leaf: float
    max_features: int


class BlendRecord(TypedDict):
    """One of the boosted models whose mean is the model."""

    share: float
    n_rounds: int
    max_leaf_nodes: int
    learning_rate: float
    random_cuts: bool
    single_levels: bool


class SearchRecord(TypedDict):
    """How an optimal search ended."""

    objective: str
    proven: bool
    ended_by: str
    seconds: float
    greedy_loss: float
    loss: float
    sampled_categories: list[str]


class FidelityRecord(TypedDict):
    """How closely a distilled tree follows the model that it mimics."""

    family: Family
    n_leaves: int
    n_rows: int
    r2: float
    agreement: float | None
    constant_agreement: float | None


class RivalRecord(TypedDict):
    """How a quick form of another kind of model did on the rows that a model's own folds held out."""

    family: Family
    #: Those of `bocage fit` that give it.
    options: str
    skill: float
    #: Its skill less the model's, and the 95% interval of that.
    gain: float
    low: float
    high: float
    #: It leads by enough to be worth a change of model.
    is_better: bool
    #: It was found on only some of the rows; and the most that it learnt from.
    sampled: bool
    n_rows: int


class ClusterRecord(TypedDict):
    """Where a fit on a cluster differs from one in memory."""

    binned_columns: list[str]
    leaf_bound: float | None
    #: The rows of the sample on which a refined tree's questions were sought, if it was not the whole table.
    searched_rows: NotRequired[int]


class DisplayRecord(TypedDict):
    """The language, names and units of results, unless a call gives others. No prediction reads it."""

    lang: Literal["en", "fr"]
    names: dict[str, str]
    units: dict[str, str]
    #: By column, the target included, then by the text of a level or a class.
    levels: dict[str, dict[str, str]]


class MomentsRecord(TypedDict):
    """What some groups of rows showed, as `Moments` has it. -1 stands for NaN."""

    rows: list[int]
    weight: list[float]
    value: list[list[float]]
    error: list[list[float]]
    n_units: list[float]


class CardRecord(TypedDict):
    """What a scorecard's training rows showed."""

    overall: MomentsRecord
    #: Per table, an entry for each leaf, in the order of the nodes.
    lines: list[MomentsRecord]
    #: The lowest total of each band of totals but the first.
    band_starts: list[int]
    bands: MomentsRecord


class Record(TypedDict, total=False):
    """Facts about a fit."""

    #: The columns that were left out.
    identifiers: list[str]
    #: Those that were left out are not among the model's columns.
    leaks: list[LeakRecord]
    #: The validated skill of the same fit without the leaks that the model asks about.
    skill_without_leaks: float
    other_columns: dict[str, ColumnRecord]
    file_layout: FileLayout
    cross_validated: CrossValidatedRecord
    #: Those of a model without sizes, which otherwise keep them.
    folds: FoldsRecord
    card: CardRecord
    experiment: ExperimentRecord
    survival: SurvivalRecord
    #: From the earlier periods of a tree's training rows to the last.
    drift: DriftRecord
    rivals: list[RivalRecord]
    policy: PolicyRecord
    held_out: HeldOutRecord
    held_out_losses: list[float]
    blend: list[BlendRecord]
    out_of_bag: OutOfBagRecord
    chosen: ChosenRecord
    #: Of any model but a single tree.
    bands: BandsRecord
    search: SearchRecord
    #: Absent where they were not tested.
    findings: list[FindingRecord]
    #: Per class, the factor that `class_weight` came to.
    class_weights: list[float]
    edits: list[dict[str, Any]]
    distilled: FidelityRecord
    converted_from: str
    #: The source of a converted model would read the zeros of a sparse matrix as missing.
    dense_only: bool
    cluster: ClusterRecord
    display: DisplayRecord


def settings_of(checked: Any, names: Iterable[str] = ()) -> Settings:
    """The fields of a learner's dataclass of settings: those named, or else all."""
    names = names or [item.name for item in fields(checked)]
    return cast(Settings, {name: getattr(checked, name) for name in names})


#: The fewest rows in a leaf of a refined tree, unless the user says otherwise, and in a level that it names.
FEWEST_ROWS = 5


def settled(settings: Mapping[str, Any]) -> Settings:
    """With what "auto" stands for in `search` and `min_samples_leaf`, which depends on the other settings."""
    found = dict(settings)
    if found.get("search") == "auto":
        is_cart = found.get("max_depth") is not None or found.get("ccp_alpha", "auto") != "auto"
        found["search"] = "greedy" if is_cart else "refined"
    # A forest has no `search`, and its "auto" is chosen from the rows.
    if "search" in found and found.get("min_samples_leaf") == "auto":
        found["min_samples_leaf"] = FEWEST_ROWS if found.get("search") == "refined" else 1
    return cast(Settings, found)


def score_in_view(record: Record) -> Source | None:
    """The rows whose score was on the screen while a tree was edited. None if it was not edited so."""
    sources = [edit.get("in_view") for edit in record.get("edits", ())]
    return "held-out" if "held-out" in sources else "training" if "training" in sources else None


def is_refined(settings: Mapping[str, Any]) -> bool:
    return settled(settings).get("search") == "refined"
