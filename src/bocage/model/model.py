"""A fitted model: trees, and what it takes to read and apply them. Immutable data, whatever learnt it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from bocage.data.encoding import encode_frame, with_derived
from bocage.data.frames import open_frame
from bocage.data.schema import Schema, Target
from bocage.engine.columns.matrix import Matrix
from bocage.engine.nodes import Tree
from bocage.engine.predict.packing import PackedTrees
from bocage.engine.predict.shallow import columns_asked
from bocage.engine.predict.walk import Routes, find_leaves, pack_routes
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError
from bocage.model.bands import BandsRecord, PendingBands
from bocage.model.ensemble import Ensemble
from bocage.model.findings import findings_about
from bocage.model.observations import NodeReading, ObservedTree, Provenance, has_equal_rows
from bocage.model.quantiles import LeafTargets
from bocage.model.record import Family, FoldsRecord, Record, Settings, settled
from bocage.model.sizes import Sizes
from bocage.model.survival import leaf_details
from bocage.task.decision import Decision
from bocage.task.moments import Moments
from bocage.task.task import Task

if TYPE_CHECKING:
    from bocage.learn.cross_validation import FoldModels

#: The entries of a record that hold an accuracy.
_SCORES = ("cross_validated", "held_out")


@dataclass(frozen=True, eq=False)
class Model:
    """One tree or an ensemble, with its columns and its task."""

    schema: Schema
    task: Task
    trees: tuple[Tree, ...]
    family: Family = "tree"
    #: How the trees combine. None for a single tree.
    ensemble: Ensemble | None = None
    settings: Settings = field(default_factory=Settings)
    #: As `Dataset.roles`.
    roles: Mapping[str, str | None] = field(default_factory=dict)
    #: That of the training Dataset, where known.
    fingerprint: str | None = None
    #: The pruning sequence of a single tree.
    sizes: Sizes | None = None
    record: Record = field(default_factory=Record)
    #: The training targets in each leaf of a forest, if it was asked to keep them.
    leaf_targets: LeafTargets | None = None
    #: A forest's out-of-bag values for its training rows. Never saved.
    out_of_bag: NDArray[np.float64] | None = None
    #: The models behind a cross-validated score, if they are small. Neither saved nor pickled.
    fold_models: "FoldModels | None" = None
    #: Saving or pickling moves these into the record.
    pending_bands: PendingBands | None = None

    def __getstate__(self) -> dict[str, Any]:
        state = {item.name: getattr(self, item.name) for item in fields(self)}
        return state | {"record": self.whole_record, "fold_models": None, "pending_bands": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        from bocage.model.plain import from_first_pickle

        vars(self).update(state if "task" in state else vars(from_first_pickle(state)))

    @property
    def bands(self) -> BandsRecord | None:
        return self.pending_bands() if self.pending_bands else self.record.get("bands")

    @property
    def whole_record(self) -> Record:
        return self.with_facts(bands=self.bands).record

    @cached_property
    def observed(self) -> Moments | None:
        """Per node of a single tree, what its training rows showed. None if it has estimates only."""
        tree = self.tree
        return tree.observations(self.task) if isinstance(tree, ObservedTree) else None

    @cached_property
    def provenance(self) -> Provenance:
        if self.observed is None:
            return "estimated"
        estimates = self.tree.value
        rounding = 1e-9 * np.abs(estimates).max()
        return "observed" if np.allclose(estimates, self.observed.value, rtol=0, atol=rounding) else "both"

    def figures_at(self, node: int) -> NodeReading:
        estimate, observed = tuple(self.tree.value[node].tolist()), self.observed
        if observed is None:
            return NodeReading(estimate, None, int(self.tree.rows[node]), np.nan)
        value = tuple(observed.value[node].tolist())
        return NodeReading(estimate, value, int(observed.rows[node]), float(observed.weight[node]))

    def details_at(self, node: int) -> dict[str, Any]:
        """What else a node's training rows showed, if the model keeps more than their measure."""
        return leaf_details(self.record["survival"], node) if "survival" in self.record else {}

    def learnt_from(self, fingerprint: str) -> bool:
        """Whether this is that of its training table. A model of format 1 has only the hash of the rows."""
        return self.fingerprint in (fingerprint, fingerprint.partition("-")[0])

    @property
    def is_weighted(self) -> bool:
        """Training rows did not all count for one, so a rate is not so many rows out of so many."""
        observed = None if self.ensemble else self.observed
        return not has_equal_rows(observed or self.trees[0])

    def with_each_tree(self, change: Callable[[Tree], Tree]) -> Self:
        """A copy with each tree changed in a way that keeps its nodes, the largest of its sizes included."""
        trees, sizes = tuple(map(change, self.trees)), self.sizes
        if sizes is not None:
            largest = trees[0] if sizes.largest is self.tree else change(sizes.largest)
            sizes = sizes.at(sizes.chosen, largest=largest)
        return replace(self, trees=trees, sizes=sizes)

    @property
    def class_weights(self) -> NDArray[np.float64] | None:
        """Per class, the factor that has moved the estimates. None if there is none, or it is not known."""
        given = self.settings.get("class_weight")
        if "class_weights" in self.record:
            return np.array(self.record["class_weights"], np.float64)
        return self.task.factors_of(given) if isinstance(given, Mapping) else None

    def with_label(self, label: Any) -> Self:
        """A copy whose results follow that class. It gives the same answers."""
        return self.with_target(self.task.following(label).target)

    def with_target(self, target: Target) -> Self:
        """A copy whose classes are followed and ordered as `target` says. They are the same classes."""
        task = replace(self.task, target=target)
        model = replace(self, task=task, sizes=self.sizes and replace(self.sizes, task=task))
        if task.has_one_figure and "findings" in self.record:
            return model.with_facts(findings=findings_about(self.record["findings"], task.focus() or 0))
        if "card" in self.record:
            from bocage.model.card import turned_to_focus

            return cast(Self, turned_to_focus(model))
        return model

    def with_class_weights(self, factors: NDArray | None) -> Self:
        return self if factors is None else self.with_facts(class_weights=factors.tolist())

    def deciding(self, decision: Decision | None) -> Self:
        """A copy that answers by this rule, without the figures that were those of its old answers."""
        task = self.task.deciding(decision and decision.under(self.class_weights))
        if task.decision == self.task.decision:
            return self
        record: Any = self.record
        stale = {name: record[name] | {"accuracy": None} for name in _SCORES if name in record}
        model = replace(self, task=task, sizes=self.sizes and self.sizes.answering(task))
        return model.with_facts(policy=None, **stale)

    def with_decision_unchecked(self) -> Self:
        """For a model whose questions have changed. Its cutoff stays, but what that gives is unknown."""
        if (decision := self.task.decision) is None:
            return self
        task = self.task.deciding(decision.without_target().under(self.class_weights))
        model = replace(self, task=task, sizes=self.sizes and replace(self.sizes, task=task))
        return model.with_facts(policy=None)

    def with_settings(self, **settings: Any) -> Self:
        """What "auto" stood for is written out first, since the new settings could change its meaning."""
        return replace(self, settings=cast(Settings, {**settled(self.settings), **settings}))

    def with_facts(self, **facts: Any) -> Self:
        """A copy with these entries in its record. None removes one."""
        record = {name: fact for name, fact in {**self.record, **facts}.items() if fact is not None}
        return replace(self, record=cast(Record, record))

    @property
    def target(self) -> Target:
        return self.task.target

    @property
    def tree(self) -> Tree:
        if self.ensemble is not None:
            raise BocageError(f"This needs a single tree, but the model is a {self.family} model.")
        return self.trees[0]

    @property
    def scale(self) -> Ensemble:
        """What turns the total of several trees' leaves, such as a scorecard's points, into an answer."""
        assert self.ensemble is not None
        return self.ensemble

    @property
    def n_questions(self) -> int:
        return sum(tree.n_leaves - 1 for tree in self.trees)

    @property
    def folds(self) -> FoldsRecord:
        """Those of its cross-validated score."""
        return self.sizes.folds if self.sizes else self.record.get("folds", {})

    @cached_property
    def routes(self) -> tuple[Routes, ...]:
        return tuple(map(pack_routes, self.trees))

    @cached_property
    def used_columns(self) -> list[int]:
        return columns_asked(self.trees).tolist()

    @cached_property
    def used_inputs(self) -> list[int]:
        """The user's columns that prediction reads, whether alone or in a formula."""
        return self.schema.inputs_behind(self.used_columns)

    @property
    def asks_formulas(self) -> bool:
        return any(self.schema.columns[position].formula for position in self.used_columns)

    @cached_property
    def _packed(self) -> PackedTrees:
        return PackedTrees(self.trees, self.scale.first_score)

    def scores(self, matrix: Matrix, threads: ThreadBudget) -> NDArray[np.float64]:
        """As `values`, but before an ensemble's link."""
        if self.ensemble is None:
            return self.tree.value.take(self.leaves(matrix, threads), axis=0)
        matrix = with_derived(matrix, self.schema, self.used_columns)
        return self.ensemble.scores(self._packed, matrix, threads)

    def encode(self, table: Any, threads: ThreadBudget, owner: str = "the model") -> Matrix:
        """Encode as much of a table as prediction reads."""
        frame = open_frame(table)
        if frame.was_sparse and self.record.get("dense_only"):
            raise BocageError(
                "XGBoost reads the zeros of a sparse matrix as missing, but this model was converted for "
                "dense tables. If it was fitted on a sparse matrix, pass that: convert(model, X)."
            )
        return encode_frame(frame, self.schema, threads, self.used_columns, owner)

    def leaves(self, matrix: Matrix, threads: ThreadBudget) -> NDArray[np.int32]:
        """The node at which each row ends, in a single tree."""
        # Formulas are worked out anew: a study may have changed the inputs, or read them for another model.
        matrix = with_derived(matrix, self.schema, self.used_columns)
        return find_leaves(self.routes[self.trees.index(self.tree)], matrix, threads)

    def values(self, matrix: Matrix, threads: ThreadBudget) -> NDArray[np.float64]:
        """A row of class probabilities, or of one number, for each row."""
        scores = self.scores(matrix, threads)
        return scores if self.ensemble is None else self.ensemble.apply_link(scores)

    def values_at(self, matrix: Matrix, rows: NDArray, threads: ThreadBudget) -> NDArray[np.float64]:
        """The `values` of some rows, given by number. A tree reads them in place."""
        if self.ensemble is not None or self.asks_formulas:
            return self.values(matrix.take(rows), threads)
        leaves = find_leaves(self.routes[0], matrix, threads, np.ascontiguousarray(rows, np.uint32))
        return self.tree.value.take(leaves, axis=0)

    def answers(self, matrix: Matrix, threads: ThreadBudget) -> NDArray:
        """The class that is answered, or the number, for each row."""
        if self.ensemble is None:
            return self._node_answers.take(self.leaves(matrix, threads))
        return self.task.answers(self.values(matrix, threads))

    @cached_property
    def _node_answers(self) -> NDArray:
        return self.task.answers(self.tree.value)

    @cached_property
    def importances(self) -> NDArray[np.float64]:
        """Each input's share of the impurity removed; in a forest, the mean of the trees' shares."""
        total = np.zeros(len(self.schema.columns))
        for tree in self.trees:
            merits = np.bincount(tree.column[tree.splits], tree.merit[tree.splits], len(total))
            total += merits / (merits.sum() or 1) if self.family == "forest" else merits
        return self.schema.by_input(total / (total.sum() or 1))


def as_model(model: Any, use: str | None = None) -> Model:
    """The Model inside a fitted estimator, which may itself be inside a pipeline or a search.

    Its task may refuse the `use` that it is wanted for.
    """
    estimator = model if hasattr(model, "model_") else _inner_estimator(model)
    inside = getattr(estimator, "model_", estimator)
    if isinstance(inside, Model):
        if use is not None:
            inside.task.require(use)
        return inside
    name = type(estimator).__name__
    if hasattr(estimator, "n_features_in_"):
        raise BocageError(
            f"Expected a Bocage model, not a fitted {name}. `bocage.convert` reads other libraries' trees."
        )
    raise BocageError(f"Expected a fitted Bocage model, not {name}. Call fit first.")


def _inner_estimator(outer: Any) -> Any:
    """The one that answers in a pipeline or a search, provided that it reads the user's columns unchanged."""
    if hasattr(outer, "best_estimator_"):
        return _inner_estimator(outer.best_estimator_)
    if hasattr(outer, "cv_results_"):
        raise BocageError(f"This {type(outer).__name__} kept no model. Fit it with refit=True.")
    if not hasattr(outer, "steps"):
        return outer
    *before, (_, last) = outer.steps
    inner = _inner_estimator(last)
    if not hasattr(inner, "model_"):
        return inner
    # Where columns are dropped or moved, only their names can lead back to the user's.
    given = getattr(before[0][1], "feature_names_in_", ()) if before else ()
    by_name = hasattr(inner, "feature_names_in_") and set(inner.feature_names_in_) <= set(given)
    for name, step in before:
        if not (_changes_nothing(step) or (by_name and _only_selects(step))):
            raise BocageError(
                f"The pipeline's step {name!r} ({type(step).__name__}) changes the columns, so the model "
                "inside asks about other values than yours. Fit Bocage on the table itself, which needs no "
                "scaling, encoding or imputing; or give pipeline[-1], with rows from "
                "pipeline[:-1].transform(X)."
            )
    return inner


def _changes_nothing(step: Any) -> bool:
    if step is None or isinstance(step, str):
        return True
    if hasattr(step, "steps"):
        return all(_changes_nothing(part) for _, part in step.steps)
    if type(step).__name__ == "FunctionTransformer":
        return step.func is None and not callable(step.feature_names_out)
    return hasattr(step, "fit_resample")  # A sampler acts in training only.


def _only_selects(step: Any) -> bool:
    if hasattr(step, "transformers_"):
        return all(_changes_nothing(part) or _only_selects(part) for _, part, _ in step.transformers_)
    return hasattr(step, "get_support")
