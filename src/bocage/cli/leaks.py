"""What a fit would score without the columns that may be leaks."""

from typing import Any

from bocage.cli.console import notice
from bocage.cli.source import DataSource
from bocage.cli.training import Training
from bocage.data.names import listed
from bocage.model.model import Model
from bocage.study.base.scores import Score
from bocage.study.describe.description import describe


def with_score_without_leaks(
    model: Model, source: DataSource, training: Training, parameters: dict[str, Any]
) -> Model:
    """If the model asks about a possible leak, fit it again without any, and say and record the score."""
    names = model.schema.inputs.names
    leaks = [leak["column"] for leak in training.record["leaks"] if leak["column"] in names]
    if len(leaks) == len(names) or not any(names[position] in leaks for position in model.used_inputs):
        return model
    if signs := parameters.get("monotonic_cst"):
        parameters = parameters | {"monotonic_cst": {name: signs[name] for name in signs.keys() - leaks}}
    other = source.fit(model.family, source.without(training, model.schema.inputs, leaks), parameters)
    own, without = _validated(model), _validated(other)
    if own is None or without is None:
        return model
    notice(
        f"Without {listed(leaks)}, the same fit removes {without.skill:.1%} of the error instead of "
        f"{own.skill:.1%} ({without.source})."
    )
    return model.with_facts(skill_without_leaks=without.skill)


def _validated(model: Model) -> Score | None:
    return next((score for score in describe(model).scores if score.source != "training"), None)
