"""The options of `bocage fit --treatment` that say whom it pays to treat."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from bocage.cli.column_options import Columns
from bocage.cli.decision_options import LIKELIEST, Answering
from bocage.cli.options import TREATING
from bocage.errors import BocageError

#: The option that stands for each parameter or role that an effect tree's errors name.
EFFECT_FLAGS = {
    "control": "--control",
    "strata": "--strata",
    "groups": "--group",
    "cost": "--treatment-cost",
    "exposure": "--exposure",
    "time": "--time",
}


@dataclass(frozen=True)
class Treating:
    """What a treatment costs, and what it is for.

    Parameters
    ----------
    treatment_cost
        What treating one row costs, in the unit of the outcome: 0.02 is two points of a rate. 0 by default.
    better
        Which way the treatment is meant to move the outcome. By default, higher.
    """

    treatment_cost: float | None = None
    better: Literal["higher", "lower"] | None = None

    def parameters(
        self, usual: dict[str, Any], columns: Columns, answering: Answering, label: str | None
    ) -> dict[str, Any]:
        """The `usual` ones of a tree, made those of an effect tree if there is a treatment."""
        if not columns.treatment:
            if self != FREE_OF_COST:
                raise BocageError(
                    "--treatment-cost and --better are for an experiment. Give --treatment too."
                )
            return usual
        if answering != LIKELIEST:
            raise BocageError("An effect tree chooses no class. --treatment-cost says where treating pays.")
        if columns.task:
            raise BocageError("--task does not apply to an effect tree. Leave it out.")
        own = {"control": columns.control, "label": label, "cost": self.treatment_cost, "better": self.better}
        kept = {name: value for name, value in usual.items() if value != "auto"}
        return kept | {name: value for name, value in own.items() if value is not None}


FREE_OF_COST = Treating()
EffectOptions = Annotated[Treating, Parameter(name="*", group=TREATING)]
