"""An effect tree, from a Dataset. Three rows in four choose the questions, and the rest measure them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bocage.data.dataset import Dataset
from bocage.engine.nodes import Tree
from bocage.engine.predict.walk import find_leaves, pack_routes
from bocage.errors import BocageError, Setting
from bocage.learn.blas import one_blas_thread
from bocage.learn.effect.evidence import combined, errors_from_zero, require_randomised
from bocage.learn.effect.experiment import Experiment
from bocage.learn.effect.measuring import Ranking, contrast, node_contrasts
from bocage.learn.effect.regression import out_of_fold
from bocage.learn.effect.teacher import EffectTeacher
from bocage.learn.refined.simplify import Simplifier
from bocage.learn.settings import TreeSettings, check, is_count, is_one_of, row_count, seed_from
from bocage.learn.tree.grower import TreeGrower
from bocage.learn.tree.questions import Outline, build_tree
from bocage.model.effect import ExperimentRecord
from bocage.model.folding import screenful
from bocage.model.model import Model
from bocage.model.record import FEWEST_ROWS, settings_of
from bocage.model.sizes import Sizes
from bocage.model.totals import subtree_totals
from bocage.task.effect import TreatmentEffect
from bocage.task.selection import task_for

#: A tree is grown if the columns' tests pass this level, or the teacher's held-out answers these errors.
_VARIATION_LEVEL, _HELD_OUT_ERRORS = 0.03, 2.8
#: A leaf of the search should expect so many rows and groups of each arm, and rows of each class.
_ROWS_PER_ARM, _UNITS_PER_ARM, _ROWS_PER_CLASS = 30, 8, 10
#: It also holds this share of the rows.
_LEAST_SHARE = 0.01
#: With fewer units in an arm of those rows, no segment is looked for.
_FEWEST_UNITS = 10
#: A leaf must remove so many variances of the overall effect, and this share of what the best tree removes.
_LEAF_PRICE, _LEAF_SHARE = 0.5, 0.002
#: The least say that a leaf's own rows have in its estimate, against the teacher's.
_LEAST_SAY = 0.05


@dataclass(frozen=True)
class EffectSettings:
    """The parameters of an effect tree, which are checked on creation."""

    control: Any = None
    label: Any = None
    better: str = "higher"
    cost: float = 0.0
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_leaf: float | str = "auto"
    categorical_features: Any = None
    cv: int = 5
    random_state: Any = 0
    n_jobs: int | None = -1

    def __post_init__(self) -> None:
        object.__setattr__(self, "random_state", seed_from(self.random_state))
        check("better", self.better, is_one_of(self.better, ("higher", "lower")), "'higher' or 'lower'")
        check("cv", self.cv, is_count(self.cv, 2), "a number of folds of 2 or more")
        self._of_tree(self.min_samples_leaf)

    def _of_tree(self, min_leaf: Any) -> TreeSettings:
        return TreeSettings(
            "squared_error",
            self.max_depth,
            min_samples_leaf=min_leaf,
            max_leaf_nodes=screenful(1) if self.max_leaf_nodes is None else self.max_leaf_nodes,
            cv=self.cv,
            search="refined",
            random_state=self.random_state,
        )

    def for_rows(self, experiment: Experiment) -> TreeSettings:
        """Those of the regression trees that are grown on its scores."""
        data, asked = experiment.data, self.min_samples_leaf
        if not isinstance(asked, str):
            return self._of_tree(max(row_count(asked, data.n_rows), FEWEST_ROWS))
        per_arm = float(_ROWS_PER_ARM)
        if experiment.assigns_whole_units:
            per_arm = max(per_arm, _UNITS_PER_ARM * data.n_rows / (experiment.units.max() + 1))
        least = per_arm / np.mean(np.minimum(experiment.chance, 1 - experiment.chance))
        if data.target.counted:
            least = max(least, _ROWS_PER_CLASS / max(min(data.y.mean(), 1 - data.y.mean()), 1 / data.n_rows))
        return self._of_tree(math.ceil(max(least, _LEAST_SHARE * data.n_rows)))


def fit(data: Dataset, parameters: Mapping[str, Any], *, validate: bool = True) -> Model:
    """Rows are always held back, whatever `validate` says."""
    if foreign := sorted(parameters.keys() - EffectSettings.__dataclass_fields__.keys()):
        raise BocageError(Setting(foreign[0]), " does not apply to an effect tree. Leave it out.")
    settings = EffectSettings(**parameters)
    for role in data.roles.keys() & {"exposure", "time"}:
        raise BocageError(Setting(role), " does not apply to an effect tree. Leave it out.")
    task = cast(TreatmentEffect, task_for(data.target, vars(settings))).following(settings.label)
    if task.target != data.target:
        data = replace(data, target=task.target, y=1 - data.y)
    with one_blas_thread():
        whole = Experiment.of(data, settings.random_state)
        _require_rows(whole)
        require_randomised(whole)
        tree, grower, record = _grow(whole, settings, task)
    return Model(
        schema=grower.schema,
        task=task,
        trees=(replace(tree, weight=tree.weight * data.weights.mean()),),
        settings=settings_of(settings),
        roles=data.roles,
        fingerprint=data.fingerprint,
        record={"experiment": record},
    )


def _require_rows(whole: Experiment) -> None:
    counts = np.bincount(whole.treated)
    arm = cast(tuple[str, str], whole.data.target.arms)[counts.argmin()]
    if counts.min() < FEWEST_ROWS:
        raise BocageError(f"An effect needs {FEWEST_ROWS} rows in each arm, but {arm!r} has {counts.min()}.")
    if whole.fewest_units < 2:
        raise BocageError("One arm is a single group, so the treatment's effect cannot be told from its own.")


def _grow(
    whole: Experiment, settings: EffectSettings, task: TreatmentEffect
) -> tuple[Tree, TreeGrower, ExperimentRecord]:
    search, data = whole.take(~whole.held_back), whole.regression_on(whole.scores)
    limits = settings.for_rows(search)
    too_few = search.fewest_units < _FEWEST_UNITS or search.data.n_rows < 2 * limits.min_samples_leaf
    teacher = None if too_few else EffectTeacher(search, limits)
    outline = _choose_questions(teacher) if teacher and _effect_varies(teacher) else {}
    grower = TreeGrower(data, limits, data.threads)
    tree = build_tree(outline, grower)
    overall = contrast(whole, np.arange(data.n_rows))
    effect = cast(float, overall["effect"][0])
    if teacher is None or tree.n_leaves == 1:
        record: ExperimentRecord = {
            "nodes": [overall],
            "chosen_estimates": [effect],
            "uplift": None,
            "too_few": bool(too_few),
        }
        return replace(tree, value=np.array([[effect]])), grower, record
    leaves, held = find_leaves(pack_routes(tree), data.matrix, data.threads), np.flatnonzero(whole.held_back)
    chosen = _estimates(tree, leaves[~whole.held_back], teacher, teacher.mean)
    record = {
        "nodes": [overall, *node_contrasts(whole, tree, leaves, held)[1:]],
        "chosen_estimates": chosen.tolist(),
        "uplift": Ranking(whole, held, chosen[leaves[held]], task).record(),
        "too_few": False,
    }
    value = _estimates(tree, leaves, EffectTeacher(whole, limits), effect)
    return replace(tree, value=value[:, None]), grower, record


def _effect_varies(teacher: EffectTeacher) -> bool:
    """By the tests of single columns, or by the teacher, which may find two that only act together."""
    data = teacher.data
    p_values = teacher.tests.by_column(data.y, np.arange(data.n_rows))
    if combined(p_values[~np.isnan(p_values)]) < _VARIATION_LEVEL:
        return True
    agreement = data.weights * (data.y - teacher.mean) * teacher.held_out.mean(axis=1)
    return errors_from_zero(teacher.experiment, agreement) > _HELD_OUT_ERRORS


def _choose_questions(teacher: EffectTeacher) -> Outline:
    """The folds choose among the sizes of a tree that mimics the teacher, and the teacher's own tree."""
    data, folds, task = teacher.data, teacher.folds, teacher.grower.task

    def mimic(effects: NDArray) -> TreeGrower:
        return TreeGrower(replace(data, y=effects), teacher.settings, data.threads)

    def loss(trees: list[Tree]) -> float:
        missed = data.y - out_of_fold(list(map(teacher.answers_of, trees)), folds)
        return float(np.average(np.square(missed), weights=data.weight))

    pupil = mimic(teacher.effects)
    sizes = Sizes(pupil.grow(data.threads), task)
    by_fold = [Sizes(mimic(effects).grow(data.threads), task) for effects in teacher.fold_effects]
    candidates = [
        (loss([own.tree_at(own.find(count)) for own in by_fold]), sizes.tree_at(size), pupil)
        for size, count in enumerate(sizes.n_leaves.tolist())
    ]
    root_loss = candidates.pop()[0]
    plain = teacher.beyond_chance(teacher.grower.grow(data.threads))
    if plain.n_leaves > 1:
        candidates.append((loss([one.tree for one in teacher.by_fold]), plain, teacher.grower))
    removed = root_loss - min((one[0] for one in candidates), default=root_loss)
    if removed <= 0:
        return {}
    price = max(_LEAF_PRICE * teacher.noise, _LEAF_SHARE * removed)
    _, tree, grower = min(candidates, key=lambda one: one[0] + price * one[1].n_leaves)
    return Simplifier(tree, grower, np.arange(data.n_rows), int(teacher.settings.min_samples_leaf)).outline()


def _estimates(tree: Tree, leaves: NDArray, teacher: EffectTeacher, overall: float) -> NDArray[np.float64]:
    """Per node, the teacher's mean effect, drawn toward the scores' where they differ beyond their noise."""
    data, ends = teacher.data, np.flatnonzero(tree.left == 0)
    weight = np.bincount(leaves, data.weights, tree.n_nodes)
    share = weight[ends] / weight.sum()
    taught, seen = (
        np.bincount(leaves, data.weights * values, tree.n_nodes)[ends] / weight[ends]
        for values in (teacher.effects, data.y)
    )
    # The search has picked leaves that stand out, which doubles their apparent noise.
    missed = max(share @ np.square(seen - taught) - 2 * len(ends) * teacher.noise, 0.0)
    say = missed / (missed + teacher.noise / share) if missed else 0.0
    at_ends = taught + np.maximum(say, _LEAST_SAY) * (seen - taught)
    totals = np.zeros(tree.n_nodes)
    totals[ends] = weight[ends] * (at_ends + overall - share @ at_ends)
    estimates = subtree_totals(tree.left, totals) / subtree_totals(tree.left, weight)
    return np.clip(estimates, -1, 1) if teacher.experiment.data.target.counted else estimates
