"""`distill`: from an ensemble to one tree that a person can read."""

from contextlib import suppress
from typing import Any

from bocage.errors import BocageError
from bocage.estimators.base import Estimator
from bocage.estimators.loading import estimator_for
from bocage.learn.observing import with_observations
from bocage.study.base.rows import bind, bind_features
from bocage.study.base.style import style_for
from bocage.study.describe.distillation import MOST_LEAVES, distil_model


def distill(
    model: Any,
    X: Any,
    *,
    max_leaf_nodes: int | None = MOST_LEAVES,
    max_depth: int | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    lang: str | None = None,
) -> Estimator:
    """Grow one small tree on a model's predictions, or class probabilities.

    Parameters
    ----------
    model
        A fitted forest, boosting model or large tree.
    X
        The rows on which to mimic it. No target is needed. If they hold it, the tree keeps what they show.
    max_leaf_nodes, max_depth
        Limits on the size of the tree.
    sample_weight, groups, time
        As in `fit`. Groups and time shape the folds on which fidelity is measured.
    lang
        "en" or "fr": the language in which `fidelity_` prints. By default, the model's.

    Returns
    -------
    TreeClassifier or TreeRegressor
        Fitted. Its `fidelity_` says how closely it follows the model on held-out rows, which is no score
        on the real target: `bocage.evaluate` gives that.
    """
    style = style_for(model, lang, use="distill")
    roles = {"sample_weight": sample_weight, "groups": groups, "time": time}
    rows = bind_features(model, X, **roles)
    mimic = distil_model(rows.model, rows.data, max_leaf_nodes, max_depth)
    with suppress(BocageError):  # Without a usable target, the tree has estimates only.
        mimic = with_observations(mimic, bind(model, X, **roles).data)
    tree = estimator_for(mimic)
    tree._lang = lang and style.lang
    return tree
