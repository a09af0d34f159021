"""Fair predictions for some rows: from refitted folds if the model learnt from them, or else as it stands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.learn.copies import with_copies_grouped
from bocage.learn.cross_validation import FOLD_ROLES
from bocage.learn.cutoffs import CutoffChooser
from bocage.learn.fitting import fit_model, own_fold_models
from bocage.learn.folds import FoldKind, Folds, make_folds, side_by_side
from bocage.model.model import Family, Model
from bocage.model.record import READABLE, Settings, Source
from bocage.study.base.rows import Rows
from bocage.task.gains import Gains
from bocage.task.scorer import Estimate, Scorer
from bocage.task.task import Task

#: Why a figure deserves less trust than its source suggests. The last three name a role that is absent.
Caveat = Literal[
    "converted",
    "edited",
    "unproven",
    "too_few_rows",
    "ignores_weights",
    "class_weight",
    "chose_cutoff",
    "sample_weight",
    "groups",
    "time",
]

_FOLDS = 5
#: What a forest measures or keeps on request, which a refit has no use for.
_EXTRAS = ("oob_score", "oob_importance", "keep_targets")
#: Below this many cells, one fit cannot keep several threads busy, so folds are fitted side by side.
_MOST_CELLS_SIDE_BY_SIDE = 2_000_000
#: Their chances take so many values that a cutoff means the same in every fold.
_SMOOTH_FAMILIES = ("forest", "boosting")


@dataclass(frozen=True)
class Basis:
    """What some figures were measured on."""

    source: Source
    n_rows: int
    n_folds: int = 0
    fold_kind: FoldKind | None = None
    caveats: tuple[Caveat, ...] = ()
    #: As in `Rows`.
    n_copied: int = 0


class FoldModel(NamedTuple):
    """A model, and the rows on which it is scored."""

    model: Model
    rows: NDArray


@dataclass(frozen=True, eq=False)
class Predictions:
    """Values for some rows of a table. Folds may leave rows out, as time does, or hold them twice."""

    table: Dataset
    rows: NDArray
    values: NDArray[np.float64]
    #: No fold tells its rows apart, so that ranking them would only rank the folds.
    flat: bool
    #: Per row of the table, its group or its set of copies. For cross-validated rows, those of their plan.
    units: NDArray[np.intp] | None = None
    #: Those of the model, which have moved `values`.
    class_weights: NDArray[np.float64] | None = None
    #: Per row, the number of its fold.
    fold: NDArray[np.intp] | None = None
    #: Where they are not those that the study's task gives to `values`.
    answers: NDArray | None = None

    @classmethod
    def join(
        cls,
        table: Dataset,
        parts: Sequence[tuple[NDArray, NDArray]],
        plan: Folds | None = None,
        class_weights: NDArray | None = None,
    ) -> "Predictions":
        """From the rows and the values of each fold. Classes that a model never saw get no probability."""
        rows, values = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        flat = len(rows) > len(parts) and all((part == part[0]).all() for _, part in parts)
        values = np.pad(values, ((0, 0), (0, table.target.n_outputs - values.shape[1])))
        fold = np.repeat(np.arange(len(parts)), [len(own) for own, _ in parts])
        units = plan.units if plan else with_copies_grouped(table).groups
        return cls(table, rows, values, flat, units, class_weights, fold)

    @cached_property
    def data(self) -> Dataset:
        """The outcomes of `rows`. Its groups are the units that vary independently of each other."""
        data = self.table.without_features().take(self.rows)
        if self.units is not None:
            return replace(data, groups=self.units[self.rows])
        repeats = data.groups is None and np.bincount(self.rows).max() > 1
        return replace(data, groups=self.rows.astype(np.intp)) if repeats else data

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.data)

    def chances(self, task: Task) -> NDArray[np.float64]:
        """`values` as losses and calibration judge them. The answers still come from `values`."""
        return task.unweighted(self.values, self.class_weights)

    def decided(self, task: Task) -> NDArray:
        return task.decide(self.values) if self.answers is None else self.answers

    def chooser(self, model: Model, in_training: "Predictions | None") -> CutoffChooser:
        """For the target of a model's decision. `in_training` is None if the model made these predictions."""
        task, own = model.task, None
        assert task.decision is not None
        if in_training is not None and model.family not in _SMOOTH_FAMILIES:
            output = task.decision.output
            own = Gains.of(task.chances(in_training.values)[:, output], in_training.data, output)
        return CutoffChooser(task.decision, self.data, task.chances(self.values), self.fold, own)

    def metrics(self, task: Task, output: int, top: float) -> dict[str, Estimate]:
        ranking = np.zeros(len(self.values)) if self.flat else self.values[:, output]
        return task.metrics(self.scorer, self.chances(task), self.decided(task), ranking, output, top)


class FairModels(NamedTuple):
    """The models that predict a table fairly: one for each fold of a `plan`, or the model as it stands."""

    basis: Basis
    folds: Sequence[FoldModel]
    plan: Folds | None = None
    #: The model that the folds' models stand for.
    whole: Model | None = None

    @property
    def class_weights(self) -> NDArray[np.float64] | None:
        return self.folds[0].model.class_weights

    def predict(self, data: Dataset) -> Predictions:
        parts = [(rows, model.values_at(data.matrix, rows, data.threads)) for model, rows in self.folds]
        return Predictions.join(data, parts, self.plan, self.class_weights)

    def whole_predictions(self, data: Dataset) -> Predictions | None:
        """Those of the model that the folds stand for, on its training rows. None without folds."""
        return as_it_stands(Rows(self.whole, data)).predict(data) if self.whole and self.plan else None

    def predict_fairly(self, data: Dataset) -> Predictions:
        """As `predict`. If a cutoff was chosen on these rows, each fold is answered by that of the others."""
        found, model = self.predict(data), self.whole
        if model is None or self.basis.source == "training" or not chose_cutoff_on(model, data):
            return found
        return replace(found, answers=found.chooser(model, self.whole_predictions(data)).fair_answers())


def chose_cutoff_on(model: Model, data: Dataset) -> bool:
    return model.task.decision is not None and model.task.decision.chosen_on == data.fingerprint


def why_no_refit(model: Model) -> Caveat | None:
    if not model.record.get("search", {}).get("proven", True):
        return "unproven"  # Its tree depends on the clock, and each refit would take the whole time limit.
    if model.record.get("edits"):
        return "edited"
    return "converted" if model.fingerprint is None else None


def require_refit(model: Model, study: str) -> None:
    if reason := why_no_refit(model):
        cause = {
            "edited": "was edited by hand",
            "unproven": "comes from a search that was cut short",
            "converted": "comes from another library",
        }[reason]
        raise BocageError(
            f"{study} refits the model, but this one {cause}, so its fit cannot be repeated. Fit a Bocage "
            "model on these rows and study that."
        )


def seed_of(model: Model) -> int:
    seed = model.settings.get("random_state")
    return int(seed) if isinstance(seed, Integral) else 0


def absent_roles(rows: Rows) -> tuple[Caveat, ...]:
    """The roles that the fit had and these rows lack, so that a refit differs from it."""
    roles: tuple[Caveat, ...] = ("sample_weight", "groups", "time")
    return tuple(role for role in roles if role in rows.model.roles and role not in rows.data.roles)


def require_roles(model: Model, data: Dataset) -> None:
    """Shuffled folds would reward a model for recognising groups, or for knowing the future."""
    for role in FOLD_ROLES:
        if role in model.roles and role not in data.roles:
            name = model.roles[role]
            remedy = f"Keep its column {name!r} in the table" if name else f"Give {role}= again"
            raise BocageError(f"The model was fitted with {role}=, which its folds need. {remedy}.")


def folds_of(rows: Rows, cv: Any = None) -> Folds:
    """The model's own folds on its training table, so that every study cuts it the same way."""
    model, data = rows.model, rows.data
    if cv is None and model.fold_models and model.fold_models.checksum == data.checksum:
        return model.fold_models.plan  # A splitter without a seed would not give them again.
    if rows.is_training and (cv is None or isinstance(cv, Integral)):
        require_roles(model, data)
    if cv is None:
        cv = model.settings.get("cv", _FOLDS) if rows.is_training else _FOLDS
    return usable_folds(data, model.task, cv, seed_of(model))


def usable_folds(data: Dataset, task: Task, cv: Any, seed: int) -> Folds:
    if isinstance(cv, str | float) or (isinstance(cv, Integral) and int(cv) < 2):
        raise BocageError(f"cv must be 2 or more folds, a splitter or a list of splits, not {cv!r}.")
    plan = make_folds(data, _FOLDS if cv is None else cv, seed)
    return plan.where(lambda rows: task.can_learn_from(data.y[rows]))


def is_list_of_splits(cv: Any) -> bool:
    """Unlike a count or a splitter, such a `cv` suits one table only, whose rows it numbers."""
    return not (cv is None or isinstance(cv, Real | str) or hasattr(cv, "n_splits"))


def for_other_rows(settings: Mapping[str, Any]) -> Settings:
    kept = {name: value for name, value in settings.items() if name not in _EXTRAS}
    if is_list_of_splits(kept.get("cv")):
        kept["cv"] = _FOLDS
    return cast(Settings, kept)


def refit(family: Family, settings: Mapping[str, Any], data: Dataset) -> Model:
    """Repeat the whole fit on other rows, the choice of size included."""
    return replace(fit_model(family, data, for_other_rows(settings)), sizes=None)


def on_sample(rows: Rows, taken: NDArray | None) -> Rows:
    """A sample of training rows comes with a model fitted on it, so that studies still hold rows out."""
    if taken is None or not rows.is_training or why_no_refit(rows.model):
        return without_refit(rows, taken)
    model, data = rows.model, rows.data.take(taken)
    require_roles(model, data)
    decision = model.task.decision
    if decision and chose_cutoff_on(model, rows.data):
        decision = replace(decision, chosen_on=data.fingerprint)
    return Rows(refit(model.family, model.settings, data).deciding(decision), data)


def without_refit(rows: Rows, taken: NDArray | None) -> Rows:
    """A sample, with the model as it stands."""
    if taken is None:
        return rows
    model, data = rows.model, rows.data.take(taken)
    if not rows.is_training:
        return Rows(model, data)
    # It has still seen these rows, so its figures on them must still read as training ones.
    return Rows(replace(model, fingerprint=data.fingerprint, settings=for_other_rows(model.settings)), data)


def refit_on_each(
    family: Family, settings: Mapping[str, Any], data: Dataset, parts: Sequence[NDArray]
) -> list[Model]:
    threads = data.threads.stage("refitting", len(parts))

    def fit(rows: NDArray, share: ThreadBudget) -> Model:
        part = replace(data.take(rows), threads=replace(share, report=None))
        fitted = refit(family, settings, part)
        threads.advance(1)
        return fitted

    return side_by_side(fit, parts, data, threads, _MOST_CELLS_SIDE_BY_SIDE)


_refits: WeakKeyDictionary[Rows, FairModels] = WeakKeyDictionary()


def fair_models(rows: Rows, cv: Any = None) -> FairModels:
    """Studies given the same `rows` and the default folds share the refits."""
    if cv is not None:
        return _fit_folds(rows, cv)._replace(whole=rows.model)
    if rows not in _refits:
        _refits[rows] = _fit_folds(rows, None)._replace(whole=rows.model)
    return _refits[rows]


def _fit_folds(rows: Rows, cv: Any) -> FairModels:
    model, data = rows.model, rows.data
    caveat = why_no_refit(model)
    if not rows.is_training or caveat:
        return as_it_stands(rows, caveat)
    if not (plan := folds_of(rows, cv)).folds:
        return as_it_stands(rows, "too_few_rows")
    if model.family in READABLE and (found := own_fold_models(model, data, plan)):
        return on_folds(found.plan, found.models, absent_roles(rows))
    models = refit_on_each(model.family, model.settings, data, [fold.train for fold in plan.folds])
    return on_folds(plan, models, absent_roles(rows))


def on_folds(plan: Folds, models: Sequence[Model], caveats: tuple[Caveat, ...] = ()) -> FairModels:
    folds = [FoldModel(model, fold.test) for model, fold in zip(models, plan.folds, strict=True)]
    return FairModels(folded_basis(plan, caveats), folds, plan)


def as_it_stands(rows: Rows, caveat: Caveat | None = None) -> FairModels:
    return FairModels(standing_basis(rows, caveat), [FoldModel(rows.model, np.arange(rows.data.n_rows))])


def folded_basis(plan: Folds, caveats: tuple[Caveat, ...] = ()) -> Basis:
    n_rows = np.count_nonzero(np.bincount(np.concatenate([fold.test for fold in plan.folds])))
    return Basis("cross-validated", int(n_rows), len(plan.folds), plan.kind, caveats)


def standing_basis(rows: Rows, caveat: Caveat | None) -> Basis:
    """For a model that is applied as it stands."""
    caveats = caveats_that_matter(rows.model, rows.source, caveat)
    return Basis(rows.source, rows.data.n_rows, caveats=caveats, n_copied=rows.n_copied)


def caveats_that_matter(model: Model, source: Source, caveat: Caveat | None) -> tuple[Caveat, ...]:
    """Edits matter only on the rows that a model learnt from."""
    return (caveat,) if caveat and (source == "training" or model.fingerprint is None) else ()
