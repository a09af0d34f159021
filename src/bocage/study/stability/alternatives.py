"""Other trees of the same size that are as good, and what they have in common."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bocage.data.schema import Schema
from bocage.engine.nodes import LEAF, Tree
from bocage.errors import BocageError
from bocage.learn.settings import check, is_between, is_count
from bocage.learn.tree.editing import with_new_tree
from bocage.learn.tree.variants import Restriction, Variant, VariantGrower
from bocage.model.conditions import Condition, branches
from bocage.model.model import Model
from bocage.model.record import is_refined
from bocage.study.base.checks import check_limit, require_tree
from bocage.study.base.refits import folds_of, is_list_of_splits, on_sample, why_no_refit, without_refit
from bocage.study.base.result import Result, Style
from bocage.study.base.rows import Rows, bind
from bocage.study.base.sampling import sampled_rows
from bocage.study.base.style import Names, Units, style_for
from bocage.study.stability.disagreement import Disagreement, find_disagreement
from bocage.task.intervals import Z
from bocage.task.task import Task

#: The default tolerance is one standard error, and at least this share of the skill.
_LEAST_TOLERANCE = 0.02
_MOST_LEFT_OUT, _MOST_FIRST, _LARGEST_GROUP = 10, 4, 4
#: The shares of a tree's gain from which a column is worth leaving out, and worth finding a stand-in for.
_SLIGHT, _NOTABLE = 0.01, 0.05
#: Trees that open on the same column differ if one owes this share of its gain to columns of its own.
_LEAST_DIFFERENCE = 0.05


@dataclass(frozen=True)
class Alternative:
    """One of the trees that are about as good as each other."""

    #: The way to the first left branch. None for a tree of one leaf.
    first: Condition | None
    #: The columns used, each with its share of the tree's gain, largest first.
    columns: Mapping[str, float]
    #: The columns that it was not allowed.
    without: tuple[str, ...]
    n_leaves: int
    #: Cross-validated.
    skill: float
    error: float
    accuracy: float | None
    #: The share of the rows on which it disagrees with the first tree.
    disagreement: float


@dataclass(frozen=True, eq=False, repr=False)
class Alternatives(Result):
    """Equally good trees, the columns that they need, and where they disagree."""

    view = "alternatives"

    task: Task
    #: The first is the one that the others are compared with.
    trees: tuple[Alternative, ...]
    #: The same trees, fitted: estimators if an estimator was given.
    models: tuple[Any, ...]
    #: The first tree is the model itself, rather than a greedy tree of its size grown on these rows.
    starts_with_model: bool
    #: How many rows the trees learnt from, if only a sample. The dispute is still over all the rows.
    sampled: int | None
    #: How much less skill a tree may have than the first.
    tolerance: float
    n_tried: int
    folds: Mapping[str, Any]
    #: The columns that no tree as good does without, each with the skill that is lost without it.
    needed: Mapping[str, float]
    #: Groups of columns of which any one will do, though one is needed.
    interchangeable: tuple[tuple[str, ...], ...]
    dispute: Disagreement
    #: The cross-validated skill of a refined model, for which the first tree stands in.
    refined_skill: float | None = None

    def to_dict(self) -> dict[str, Any]:
        plain = Result.to_dict(replace(self, models=()))
        return {name: entry for name, entry in plain.items() if name != "models"}


def alternatives(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    count: int = 4,
    tolerance: float | None = None,
    max_rows: int | None = 50_000,
    cv: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    exposure: Any = None,
    time: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Alternatives:
    """Trees of about the same size that cross-validate as well, but use other columns or start elsewhere.

    They are grown greedily. So that like is compared with like, a tree that was made another way, as a
    refined one is, is stood in for by the greedy tree of its size. `starts_with_model` says which it is.

    Parameters
    ----------
    model
        A fitted single tree.
    X, y, sample_weight, groups, exposure, time
        The rows to grow and score the trees on, as in `fit`.
    count
        The most trees to return besides the first.
    tolerance
        How much cross-validated skill a tree may lose. By default, the standard error of the first tree's,
        and at least 2% of it.
    max_rows
        On a larger table, all the trees are grown and scored on a sample. None uses every row.
    cv
        A number of folds, a splitter or a list of splits. By default the model's own.
    lang, names, units
        As in `describe`.
    """
    style = style_for(model, lang, names, units, use="alternatives")
    rows = bind(model, X, y, sample_weight=sample_weight, groups=groups, exposure=exposure, time=time)
    found = alternatives_rows(rows, style, count=count, tolerance=tolerance, max_rows=max_rows, cv=cv)
    if isinstance(model, Model):
        return found
    return replace(found, models=tuple(map(model.from_model, found.models)))


def alternatives_rows(
    whole: Rows,
    style: Style,
    *,
    count: int = 4,
    tolerance: float | None = None,
    max_rows: int | None = None,
    cv: Any = None,
) -> Alternatives:
    check("count", count, is_count(count, 1), "1 or more")
    if tolerance is not None:
        check("tolerance", tolerance, is_between(tolerance, 0, math.inf), "0 or more, or None")
    check_limit("max_rows", max_rows, 1)
    require_tree(whole.model, "alternatives")
    taken = sampled_rows(whole.data.n_rows, max_rows)
    if taken is not None and is_list_of_splits(cv):
        raise BocageError("These splits number the rows of the whole table, so they need max_rows=None.")
    refined = is_refined(whole.model.settings)
    rows = without_refit(whole, taken) if refined else on_sample(whole, taken)
    model, names = rows.model, rows.data.schema.names
    plan = folds_of(rows, cv)
    grower = VariantGrower(model, rows.data, plan.folds)
    first = grower.variant(Restriction())
    # Folds repeat greedy growth, so their score says nothing of a tree that was made another way.
    is_greedy = model.settings.get("search") != "optimal" and not (refined or why_no_refit(model))
    if keeps_model := rows.is_training and is_greedy:
        first = first._replace(tree=model.tree)
    if tolerance is None:
        tolerance = max(first.error, _LEAST_TOLERANCE * first.skill)

    search = _VariantSearch(grower, first, tolerance)
    needed, groups = search.explore()
    chosen = search.most_different(count)
    models = [_as_model(variant, model, grower) for variant in chosen]
    if keeps_model:
        models[0] = model
    starts_with_model = keeps_model and rows is whole
    if starts_with_model and cv is None and (own := model.record.get("cross_validated")):
        chosen = [_beside_own_score(variant, first, own) for variant in chosen]
    score = whole.model.record.get("cross_validated") if refined and whole.is_training else None
    dispute, disagreements = find_disagreement(models, whole.data)
    return Alternatives(
        task=model.task,
        trees=tuple(map(_described, chosen, models, disagreements)),
        models=tuple(models),
        starts_with_model=starts_with_model,
        sampled=None if rows is whole else rows.data.n_rows,
        tolerance=float(tolerance),
        n_tried=len(grower.variants) - 1,
        folds={"count": len(grower.folds), "kind": plan.kind},
        needed={names[column]: lost for column, lost in needed.items()},
        interchangeable=tuple(tuple(names[column] for column in group) for group in groups),
        dispute=dispute,
        refined_skill=score["skill"] if score else None,
        style=style,
    )


def _beside_own_score(variant: Variant, first: Variant, own: Mapping[str, Any]) -> Variant:
    """Variants are compared at one size. Each gets the model's own score, plus its gap from the first."""
    accuracy = (own["accuracy"] or math.nan) + (variant.accuracy - first.accuracy)
    return variant._replace(
        skill=min(own["skill"] + (variant.skill - first.skill), 1.0),
        accuracy=float(np.clip(accuracy, 0, 1)),
        error=(own["error"] if variant is first else None) or variant.error,
    )


def _shares(tree: Tree, schema: Schema) -> dict[int, float]:
    """The inputs that a tree asks about, with their shares of its gain, largest first."""
    columns = tree.column[tree.splits]
    gains = schema.by_input(np.bincount(columns, tree.merit[tree.splits], len(schema.columns)))
    shares = {at: float(gains[at] / (gains.sum() or 1)) for at in schema.inputs_behind(columns.tolist())}
    return dict(sorted(shares.items(), key=lambda entry: -entry[1]))


def _difference(one: Tree, other: Tree, schema: Schema) -> float:
    """The share of the gain that comes from columns that the other tree lacks, plus some for a new start."""
    own, others = _shares(one, schema), _shares(other, schema)
    unshared = max(
        sum(a[column] for column in a.keys() - b.keys()) for a, b in ((own, others), (others, own))
    )
    return unshared + (_LEAST_DIFFERENCE if one.column[0] != other.column[0] else 0.0)


class _VariantSearch:
    """Leaves each column out in turn, follows its stand-ins, and tries other first questions."""

    def __init__(self, grower: VariantGrower, first: Variant, tolerance: float) -> None:
        self.grower, self.first, self.tolerance = grower, first, tolerance
        self.schema = grower.grower.schema

    def is_good(self, variant: Variant) -> bool:
        return variant.skill >= self.first.skill - self.tolerance

    def without(self, *columns: int) -> Variant:
        return self.grower.variant(Restriction(frozenset(columns)))

    def explore(self) -> tuple[dict[int, float], list[list[int]]]:
        """The needed columns, with the skill lost without each; and the interchangeable groups."""
        if (root := self.first.tree.column[0]) == LEAF:
            return {}, []
        shares = _shares(self.first.tree, self.schema)
        # A first question may gain nothing itself, and yet make all the others possible.
        opening = self.schema.sources(root)
        columns = [at for at, share in shares.items() if share >= _SLIGHT or at in opening][:_MOST_LEFT_OUT]
        roots = [column for column in self.grower.first_columns() if column != root][:_MOST_FIRST]
        restrictions = [Restriction(frozenset([column])) for column in columns]
        restrictions += [Restriction(first=at) for at in roots]
        progress = self.grower.grower.data.threads.stage("trying other trees", len(restrictions))
        for restriction in restrictions:
            self.grower.variant(restriction)
            progress.advance(1)
        if not self.first.skill > Z * self.first.error:
            return {}, []  # The average may do as well, and it needs no column.
        groups: list[list[int]] = []
        for column in columns:
            is_new = shares[column] >= _NOTABLE and not any(column in group for group in groups)
            if is_new and self.is_good(self.without(column)) and (group := self._stand_ins(column)):
                groups.append(group)
        good = [
            _shares(variant.tree, self.schema)
            for variant in self.grower.variants[1:]
            if self.is_good(variant)
        ]
        needed = [column for column in columns if all(column in used for used in good)]
        lost = {column: self.first.skill - self.without(column).skill for column in needed}
        return dict(sorted(lost.items(), key=lambda entry: -entry[1])), groups

    def _stand_ins(self, column: int) -> list[int]:
        """A column, then each that takes over when those before it are gone, until a tree suffers."""
        group, before = [column], _shares(self.first.tree, self.schema)
        while self.is_good(variant := self.without(*group)):
            after = _shares(variant.tree, self.schema)
            successor = max(after, key=lambda other: after[other] - before.get(other, 0.0), default=None)
            if successor is None or len(group) == _LARGEST_GROUP:
                return []
            group, before = [*group, successor], after
        each_will_do = all(self.is_good(self.without(*set(group) - {alone})) for alone in group)
        return group if each_will_do else []

    def most_different(self, count: int) -> list[Variant]:
        """The first tree, then each time the good one that is least like any of those chosen."""
        chosen = [self.first]
        waiting = [one for one in self.grower.variants[1:] if self.is_good(one) and one.tree.n_leaves > 1]

        def novelty(variant: Variant) -> float:
            return min(_difference(variant.tree, other.tree, self.schema) for other in chosen)

        while waiting and len(chosen) <= count:
            best = max(waiting, key=novelty)
            if novelty(best) < _LEAST_DIFFERENCE:
                break
            chosen.append(best)
        return [self.first, *sorted(chosen[1:], key=lambda variant: -variant.skill)]


def _as_model(variant: Variant, model: Model, grower: VariantGrower) -> Model:
    names = model.schema.names
    without, first = variant.recipe
    edit = {
        "edit": "alternative",
        "without": [names[column] for column in sorted(without)],
        "first": None if first is None else names[first],
    }
    model = model.with_settings(search="greedy") if is_refined(model.settings) else model
    return with_new_tree(model.with_facts(edits=None), grower.grower, variant.tree, edit)


def _described(variant: Variant, model: Model, disagreement: float) -> Alternative:
    tree, names = variant.tree, model.schema.names
    return Alternative(
        first=branches(tree, model.schema, 0)[0] if tree.n_leaves > 1 else None,
        columns={names[column]: share for column, share in _shares(tree, model.schema).items()},
        without=tuple(names[column] for column in sorted(variant.recipe.without)),
        n_leaves=tree.n_leaves,
        skill=variant.skill,
        error=variant.error,
        accuracy=None if math.isnan(variant.accuracy) else variant.accuracy,
        disagreement=disagreement,
    )
