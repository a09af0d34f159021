"""ForestClassifier and ForestRegressor."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.engine.predict.walk import find_leaves
from bocage.errors import BocageError
from bocage.estimators.base import Classifier, Estimator, Regressor
from bocage.estimators.loading import estimator_for
from bocage.model.model import Model
from bocage.model.observations import has_constraints
from bocage.model.quantiles import quantiles_at
from bocage.model.sizes import Sizes

_PARAMETERS = """
    n_estimators : int
        The number of trees.
    min_samples_leaf : int, float or "auto"
        The fewest rows in a leaf. "auto" is chosen out of bag; with `bootstrap=False` or under 100 rows, 1.
    max_features : int, float, "auto", "sqrt", "log2" or None
        How many columns to draw at each node. "auto" is chosen out of bag; with `bootstrap=False` or under
        100 rows, it is "sqrt" for classes and every column for a number.
    bootstrap : bool
        Whether each tree gets its own resample. Groups, and copies of a row, are drawn whole.
    max_samples : int or float, optional
        The mean size of a resample: a count, or a share of the table.
    oob_score : bool
        Predict each row from the trees that did not see it, and score the forest as trees are added.
    oob_importance : bool
        Measure the skill that trees lose on those rows when a column is shuffled.

    The other parameters are those of a single tree, which is never pruned here.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class _Forest(Estimator):
    family = "forest"

    n_estimators: int = field(default=100, kw_only=False)
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float | str = "auto"
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = "auto"
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool = False
    oob_importance: bool = False
    monotonic_cst: Any = None
    categorical_features: Any = None
    random_state: Any = 0
    n_jobs: int | None = -1

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The leaf of each row in each tree."""
        matrix, threads = self._encode(X)
        return np.column_stack([find_leaves(routes, matrix, threads) for routes in self._model.routes])

    @property
    def estimators_(self) -> list[Estimator]:
        """Each member, as a fitted tree that every study, picture and export accepts."""
        model = self._model
        single = Model(model.schema, model.task, (), settings=model.settings, roles=model.roles)
        single = single.with_settings(ccp_alpha=0.0, **model.record.get("chosen", {}))
        if single.settings.get("class_weight") == "balanced_subsample":
            single = single.with_settings(class_weight="balanced")
        single = single.with_class_weights(model.class_weights)
        single = single.with_facts(display=model.record.get("display"))
        return [
            estimator_for(replace(single, trees=(tree,), sizes=Sizes(tree, model.task)))
            for tree in model.trees
        ]

    @property
    def chosen_params_(self) -> dict[str, Any]:
        """What each parameter that was left at "auto" came to."""
        model = self._model
        chosen: Mapping[str, Any] = model.record.get("chosen", {})
        return {name: value for name, value in chosen.items() if model.settings.get(name) == "auto"}

    def _measured(self, figure: Any, parameter: str) -> Any:
        if figure is None:
            raise AttributeError(f"This is measured by fitting with {parameter}=True.")
        return figure

    @property
    def oob_score_(self) -> float:
        """Out-of-bag accuracy for classes; for a number, R² or the criterion's own skill."""
        held_out = self._measured(self._model.record.get("held_out"), "oob_score")
        if self._model.task.decision:
            raise AttributeError("A decision is not scored out of bag. `bocage.evaluate` scores it.")
        return held_out["skill" if held_out["accuracy"] is None else "accuracy"]

    @property
    def oob_importances_(self) -> NDArray[np.float64]:
        """Per column, the mean skill that a tree loses on its left-out rows when the column is shuffled."""
        return np.array(
            self._measured(self._model.record.get("out_of_bag", {}).get("importance"), "oob_importance")
        )


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassifier(Classifier, _Forest):
    __doc__ = f"""A random forest of exact classification trees.

    Parameters
    ----------
    class_weight : mapping, "balanced" or "balanced_subsample", optional
        Multiplies the weights of each class's rows. "balanced_subsample" evens out the classes anew in
        each tree's resample.{_PARAMETERS}"""

    criterion: str = "gini"
    class_weight: Any = None

    @property
    def oob_decision_function_(self) -> NDArray[np.float64]:
        """Out-of-bag probabilities of the training rows; NaN where every tree saw the row. Not saved."""
        return self._measured(self._model.out_of_bag, "oob_score")


@dataclass(kw_only=True, eq=False, repr=False)
class ForestRegressor(Regressor, _Forest):
    __doc__ = f"""A random forest of exact regression trees.

    Parameters
    ----------
    keep_targets : bool
        Keep the training targets in the model and in its file, as `predict_quantiles` needs.{_PARAMETERS}"""

    criterion: str = "squared_error"
    keep_targets: bool = False

    @property
    def oob_prediction_(self) -> NDArray[np.float64]:
        """Out-of-bag predictions of the training rows; NaN where every tree saw the row. Not saved."""
        return self._measured(self._model.out_of_bag, "oob_score")[:, 0]

    def predict_quantiles(self, X: Any, quantiles: Any = (0.05, 0.5, 0.95)) -> NDArray[np.float64]:
        """For each row, a column per quantile of the training targets that share its leaves."""
        model, levels = self._model, np.atleast_1d(np.asarray(quantiles, np.float64))
        if model.leaf_targets is None:
            raise BocageError("Quantiles need the training targets. Fit with keep_targets=True.")
        if has_constraints(model.settings):
            raise BocageError(
                "Quantiles are read from the training targets, which need not obey monotonic_cst. Fit the "
                "forest without it, or use BoostingRegressor(loss='quantile')."
            )
        if levels.ndim > 1 or not ((levels >= 0) & (levels <= 1)).all():
            raise BocageError(f"quantiles must be between 0 and 1, not {quantiles!r}.")
        return quantiles_at(model.trees, model.leaf_targets, self.apply(X), levels)
