"""`convert`: another library's model as a Bocage estimator."""

import sys
from dataclasses import replace
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from bocage.data.frames import Frame, open_frame
from bocage.errors import ModelFileError
from bocage.estimators.base import Estimator
from bocage.estimators.loading import estimator_for
from bocage.interop.importing import light_gbm, scikit_learn, xg_boost
from bocage.interop.importing.assembly import assemble
from bocage.interop.importing.foreign import Foreign, described_by, refusal
from bocage.interop.importing.thresholds import shortened
from bocage.model.plain import to_plain
from bocage.model.validation import checked_model

_BOOSTERS = {"lightgbm": ("Booster", "LGBMModel"), "xgboost": ("Booster", "XGBModel")}


def convert(model: Any, X: Any = None, *, target: str = "y", short_thresholds: bool = False) -> Estimator:
    """Turn a scikit-learn, LightGBM or XGBoost model into a fitted Bocage one that predicts the same.

    Parameters
    ----------
    model
        A fitted tree, forest or gradient-boosting estimator, or a Booster.
    X
        The table that it was fitted on, or some of its rows. Its names and types let whole numbers and
        booleans print as such, restore what LightGBM forgets, and show whether XGBoost's was sparse.
    target
        The name of what it predicts, which none of these libraries keeps.
    short_thresholds
        Write 9.5 for 9.500000476837158. Only a double within one float32 step of a threshold can then
        change sides.
    """
    frame = None if X is None else open_frame(X)
    library = _library_of(model)
    foreign = _read(library, model, frame)
    if frame is not None:
        foreign = described_by(foreign, frame)
    if short_thresholds:
        drafts = [replace(draft, threshold=shortened(draft.threshold)) for draft in foreign.drafts]
        foreign = replace(foreign, drafts=drafts)
    origin = f"{library}.{type(model).__name__} {sys.modules[library].__version__}"
    converted = assemble(foreign, target).with_facts(converted_from=origin)
    if foreign.dense_only:
        converted = converted.with_facts(dense_only=True)
    try:
        return estimator_for(checked_model(to_plain(converted)))
    except ModelFileError as error:
        raise refusal(model, str(error)) from None


def _library_of(source: Any) -> str:
    if isinstance(source, scikit_learn.READABLE):
        return "sklearn"
    for library, names in _BOOSTERS.items():
        module = sys.modules.get(library)
        if module and isinstance(source, tuple(getattr(module, name) for name in names)):
            return library
    if hasattr(source, "best_estimator_"):
        raise refusal(source, "it is a search. Convert its best_estimator_")
    if hasattr(source, "steps"):
        raise refusal(source, "its steps are no trees. Convert the last, model[-1], and feed it their output")
    raise refusal(
        source,
        "convert takes a fitted decision tree, random forest, extra-trees or gradient-boosting model of "
        "scikit-learn, or an estimator or Booster of LightGBM or XGBoost",
    )


def _read(library: str, source: Any, frame: Frame | None) -> Foreign:
    if hasattr(source, "fit"):
        try:
            check_is_fitted(source)
        except NotFittedError:
            raise refusal(source, "it is not fitted yet. Call fit first") from None
    if library == "sklearn":
        return scikit_learn.read(source)
    return (light_gbm if library == "lightgbm" else xg_boost).read(source, frame)
