"""Choosing a reader, and checking what it gives."""

import sys
from dataclasses import replace
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from bocage.data.frames import Frame, open_frame
from bocage.errors import ModelFileError
from bocage.interop.importing import light_gbm, scikit_learn, xg_boost
from bocage.interop.importing.assembly import assemble
from bocage.interop.importing.foreign import Foreign, refusal
from bocage.interop.importing.tables import described_by
from bocage.interop.importing.thresholds import shortened
from bocage.model.model import Model
from bocage.model.plain import to_plain
from bocage.model.validation import checked_model

_BOOSTERS = {"lightgbm": ("Booster", "LGBMModel"), "xgboost": ("Booster", "XGBModel")}


def convert_model(source: Any, table: Any = None, target: str = "y", short_thresholds: bool = False) -> Model:
    frame = None if table is None else open_frame(table)
    library = _library_of(source)
    foreign = _read(library, source, frame)
    if frame is not None:
        foreign = described_by(foreign, frame)
    if short_thresholds:
        drafts = [replace(draft, threshold=shortened(draft.threshold)) for draft in foreign.drafts]
        foreign = replace(foreign, drafts=drafts)
    origin = f"{library}.{type(source).__name__} {sys.modules[library].__version__}"
    model = replace(assemble(foreign, target), record={"converted_from": origin})
    try:
        return checked_model(to_plain(model))
    except ModelFileError as error:
        raise refusal(source, str(error)) from None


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
