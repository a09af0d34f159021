"""TreeClassifier and TreeRegressor."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import Bunch

from bocage.estimators.base import Classifier, Estimator, Regressor
from bocage.learn.tree import editing
from bocage.learn.tree.cart import pruned
from bocage.model.model import Model
from bocage.study.base.rows import bind
from bocage.study.base.style import style_for
from bocage.study.describe.distillation import Fidelity, fidelity_of
from bocage.study.describe.pruning import PruningTable, pruning_table

_PARAMETERS = """
    max_depth, max_leaf_nodes : int, optional
        Limits on size. `max_leaf_nodes` is spent in full. Without it, a refined tree has at most 20 leaves,
        or two per class, and cross-validation keeps the smallest that is as good.
    min_samples_split, min_samples_leaf : int or float
        The fewest rows in a node that is split, and in a leaf: a count, or a share of the table.
        "auto" is 5 rows in a leaf of a refined tree, and 1 otherwise.
    min_weight_fraction_leaf : float
        The least share of the total weight in a leaf.
    max_features : int, float, "sqrt" or "log2", optional
        How many columns to draw at each node. By default all are tried.
    min_impurity_decrease : float
        The least gain of a split, weighted by its node's share of the table.
    monotonic_cst : sequence or mapping, optional
        Per column, 1 if the answer may only rise with it, -1 if it may only fall, else 0.
    categorical_features : names, positions or mask, optional
        Number columns to read as codes. Text and category columns need no mark.
    ccp_alpha : "auto", "cv" or float
        The price of a leaf; 0 is no pruning. "cv" chooses it by cross-validation. So does "auto", unless
        `max_depth` or `max_leaf_nodes` is given.
    cv : int, splitter or list of (train, test) rows
        The folds.
    prune_rule : "paired", "best" or "1se"
        "paired" keeps the smallest tree whose rows do not lose, against the best tree, by more than one
        standard error. "best" keeps the best. "1se" uses the error of the best's own score, as rpart does.
    search : "auto", "refined", "greedy" or "optimal"
        "refined" spends a budget of leaves as well as it can, guided by an ensemble. "greedy" is exact CART.
        "auto" is refined, unless `max_depth` or `ccp_alpha` is given.
        "optimal" looks for the tree within `max_depth` and `max_leaf_nodes` that has the least training
        loss. It starts from the greedy tree, so it is never worse. See `proven_optimal_`.
    pairs : bool
        Let a question use two number columns: their ratio, difference or sum, or `a + c × b`. A formula is
        asked only where it beats the plain columns by more than chance would.
    time_limit : float or None
        The seconds after which an optimal search returns its best tree so far, as it does on Ctrl-C.
    random_state : int, RandomState or None
        Seeds the folds and `max_features`.
    n_jobs : int or None
        Threads; -1 is every core. The tree is the same on any number.
    """


class OneTree(Estimator):
    """What every single tree can say of its shape."""

    family = "tree"

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The leaf of each row. Nodes are numbered level by level from the root, 0."""
        return self._apply(X, Model.leaves, "leaf").astype(np.intp)

    def get_n_leaves(self) -> int:
        return self._model.tree.n_leaves

    def get_depth(self) -> int:
        return int(self._model.tree.depth[-1])


class _SingleTree(OneTree):
    @property
    def ccp_alpha_(self) -> float:
        """The price per leaf that gives this tree. For a refined tree, give it with `search="refined"`."""
        sizes, asked = self._model.sizes, self._model.settings.get("ccp_alpha", 0.0)
        return float(sizes.alphas[sizes.chosen] if sizes and isinstance(asked, str) else asked)

    @property
    def proven_optimal_(self) -> bool:
        """Whether an optimal search finished, so that no tree within the limits loses less in training."""
        return bool(self.search_.get("proven"))

    @property
    def search_(self) -> dict[str, Any]:
        """How an optimal search ended, with its `loss` and the `greedy_loss`. Empty for any other tree."""
        return dict(self._model.record.get("search", {}))

    @property
    def fidelity_(self) -> Fidelity:
        """How closely a tree from `bocage.distill` follows the model that it mimics."""
        if "distilled" not in self._model.record:
            raise AttributeError("Only a tree from bocage.distill has a fidelity.")
        return fidelity_of(self._model, style_for(self._model, self._lang))

    @property
    def pruning_(self) -> PruningTable:
        """Per tree size: alpha, leaves, the training and cross-validated scores, and the latter's error."""
        return pruning_table(self._model)

    def prune(self, n_leaves: int | None = None, *, ccp_alpha: float | None = None) -> Self:
        """A copy at the largest size with at most `n_leaves`, or at `ccp_alpha`, without refitting."""
        return self._around(pruned(self._model, n_leaves, ccp_alpha))

    def _around(self, model: Model) -> Self:
        return self.from_model(model).set_params(n_jobs=self.n_jobs)

    def set_question(
        self,
        node: int,
        X: Any,
        y: Any = None,
        *,
        column: str | int | None = None,
        threshold: Any = None,
        levels: Any = None,
        missing: str | None = None,
        regrow: bool | None = None,
        **roles: Any,
    ) -> Self:
        """A copy that asks your question at a node, with every figure recomputed from these rows.

        Parameters
        ----------
        node
            As `apply` and `describe(model).to_frame()` number them; the root is 0.
        X, y, **roles
            The rows, and any `sample_weight` or `exposure`, as in `fit`.
        column
            By default, the one that the node asks about.
        threshold
            Values up to this one go left: a number, a date, a time, a duration or an ordered level.
        levels
            The levels of a category that go left. All others go right.
        missing : "left" or "right"
            By default, the side that scores best. "right" alone asks whether the value is missing.
        regrow
            Whether to grow new questions below. By default, only if the node's column changes.
        """
        rows, asked = bind(self, X, y, **roles), editing.column_at(self._model, node, column)
        question = editing.read_question(rows.data.schema, asked, threshold, levels, missing)
        return self._around(editing.set_question(rows.model, rows.data, node, question, regrow=regrow))

    def collapse(self, node: int) -> Self:
        """A copy in which a node is a leaf."""
        return self._around(editing.collapse(self._model, node))

    def regrow(
        self,
        node: int,
        X: Any,
        y: Any = None,
        *,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        **roles: Any,
    ) -> Self:
        """A copy that is grown anew from a node, greedily.

        The new part keeps to this tree's limits and price per leaf, unless `max_depth` or `max_leaf_nodes`
        gives it a size of its own. New leaves answer what their rows show; the others keep their estimates.
        """
        rows = bind(self, X, y, **roles)
        return self._around(
            editing.regrow(rows.model, rows.data, node, max_depth=max_depth, max_leaf_nodes=max_leaf_nodes)
        )

    @property
    def edits_(self) -> list[dict[str, Any]]:
        """The edits that led to this tree, oldest first."""
        return [dict(edit) for edit in self._model.record.get("edits", ())]

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """As scikit-learn's: the `ccp_alphas` of an unpruned tree, and its `impurities` at each."""
        sizes = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).model_.sizes
        tree = sizes.largest
        return Bunch(
            ccp_alphas=sizes.alphas,
            impurities=sizes.over_leaves(tree.impurity * tree.weight / tree.weight[0]),
        )


@dataclass(kw_only=True, eq=False, repr=False)
class _TreeParameters:
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float | str = "auto"
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    monotonic_cst: Any = None
    categorical_features: Any = None
    ccp_alpha: float | str = "auto"
    cv: Any = 5
    prune_rule: str = "paired"
    search: str = "auto"
    pairs: bool = False
    time_limit: float | None = 60.0
    random_state: Any = 0
    n_jobs: int | None = -1


@dataclass(kw_only=True, eq=False, repr=False)
class TreeClassifier(Classifier, _SingleTree, _TreeParameters):
    __doc__ = f"""A classification tree that fits on a screen, sized by cross-validation by default.

    Parameters
    ----------
    criterion : "gini", "entropy" or "log_loss"
        The impurity that splits reduce.
    objective : "misclassification" or "brier"
        What an optimal search minimises. With a rare class, use "brier".
    class_weight : mapping or "balanced", optional
        Multiplies the weights of each class's rows.
    costs : mapping, optional
        Maps `(actual, answered)` to a cost; other errors cost 1. The tree answers the class that should cost
        least, and a refined tree spends its leaves where that answer turns.{_PARAMETERS}"""

    criterion: str = "gini"
    class_weight: Any = None
    costs: Any = None
    objective: str = "misclassification"


@dataclass(kw_only=True, eq=False, repr=False)
class TreeRegressor(Regressor, _SingleTree, _TreeParameters):
    __doc__ = f"""A regression tree that fits on a screen, sized by cross-validation by default.

    Parameters
    ----------
    criterion : "squared_error", "absolute_error" or "poisson"
        The loss that splits reduce. An `exposure` in `fit` makes it "poisson".{_PARAMETERS}"""

    criterion: str = "squared_error"
