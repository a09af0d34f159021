"""Finding the Bocage model inside one of scikit-learn's pipelines or searches, without importing it."""

from typing import Any

from bocage.errors import BocageError


def inner_estimator(outer: Any) -> Any:
    """The estimator that gives the answers, provided that it reads the user's columns as they are."""
    if hasattr(outer, "best_estimator_"):
        return inner_estimator(outer.best_estimator_)
    if hasattr(outer, "cv_results_"):
        raise BocageError(f"This {type(outer).__name__} kept no model. Fit it with refit=True.")
    if not hasattr(outer, "steps"):
        return outer
    *before, (_, last) = outer.steps
    inner = inner_estimator(last)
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
