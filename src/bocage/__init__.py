"""Decision trees that people can read, trust and ship."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bocage.apps.report.page import report as report
    from bocage.data.example import example as example
    from bocage.data.files.reading import read_table as read_table
    from bocage.errors import BocageError as BocageError
    from bocage.errors import BocageWarning as BocageWarning
    from bocage.errors import ModelFileError as ModelFileError
    from bocage.estimators.boosting import BoostingClassifier as BoostingClassifier
    from bocage.estimators.boosting import BoostingRegressor as BoostingRegressor
    from bocage.estimators.converting import convert as convert
    from bocage.estimators.distilling import distill as distill
    from bocage.estimators.effect import EffectTree as EffectTree
    from bocage.estimators.forests import ForestClassifier as ForestClassifier
    from bocage.estimators.forests import ForestRegressor as ForestRegressor
    from bocage.estimators.loading import load as load
    from bocage.estimators.scorecards import ScorecardClassifier as ScorecardClassifier
    from bocage.estimators.scorecards import ScorecardRegressor as ScorecardRegressor
    from bocage.estimators.studies import evaluate as evaluate
    from bocage.estimators.studies import monitor as monitor
    from bocage.estimators.studies import rules as rules
    from bocage.estimators.survival import SurvivalTree as SurvivalTree
    from bocage.estimators.trees import TreeClassifier as TreeClassifier
    from bocage.estimators.trees import TreeRegressor as TreeRegressor
    from bocage.interop.export import export as export
    from bocage.study.compare.comparison import compare as compare
    from bocage.study.describe.description import describe as describe
    from bocage.study.evaluate.depths import depth_curve as depth_curve
    from bocage.study.evaluate.importance import importance as importance
    from bocage.study.explain.dependence import partial_dependence as partial_dependence
    from bocage.study.explain.explanation import explain as explain
    from bocage.study.explain.shap import shap_values as shap_values
    from bocage.study.regions.regions import regions as regions
    from bocage.study.splits.splits import splits as splits
    from bocage.study.stability.alternatives import alternatives as alternatives
    from bocage.study.stability.stability import stability as stability

__version__ = "0.1.0"

#: Where each public name lives. Importing it only on first use keeps `import bocage` instant.
_HOMES = {
    "BocageError": "errors",
    "BocageWarning": "errors",
    "ModelFileError": "errors",
    "TreeClassifier": "estimators.trees",
    "TreeRegressor": "estimators.trees",
    "SurvivalTree": "estimators.survival",
    "describe": "study.describe.description",
    "load": "estimators.loading",
    "read_table": "data.files.reading",
    "rules": "estimators.studies",
    "explain": "study.explain.explanation",
    "splits": "study.splits.splits",
    "depth_curve": "study.evaluate.depths",
    "evaluate": "estimators.studies",
    "monitor": "estimators.studies",
    "compare": "study.compare.comparison",
    "importance": "study.evaluate.importance",
    "stability": "study.stability.stability",
    "regions": "study.regions.regions",
    "export": "interop.export",
    "convert": "estimators.converting",
    "shap_values": "study.explain.shap",
    "partial_dependence": "study.explain.dependence",
    "BoostingClassifier": "estimators.boosting",
    "BoostingRegressor": "estimators.boosting",
    "example": "data.example",
    "ForestClassifier": "estimators.forests",
    "ForestRegressor": "estimators.forests",
    "ScorecardClassifier": "estimators.scorecards",
    "ScorecardRegressor": "estimators.scorecards",
    "EffectTree": "estimators.effect",
    "distill": "estimators.distilling",
    "alternatives": "study.stability.alternatives",
    "report": "apps.report.page",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bocage' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"bocage.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
