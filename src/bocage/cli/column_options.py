"""What the user says about a training table's columns, in their own spelling."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Parameter

from bocage.cli.options import COLUMNS, Column, ColumnList, split_names
from bocage.errors import BocageError


@dataclass(frozen=True)
class Columns:
    """The part that each column plays.

    Parameters
    ----------
    features
        The columns to learn from. By default, all but identifiers, and leaks that show by being missing.
    ignore
        Columns not to learn from.
    categorical
        Number columns that hold codes.
    task
        By default a text, boolean or two-valued target is classes, and any other a number.
    weight
        How much each row counts.
    exposure
        How long each row was observed. The target is then a count, and answers are rates.
    group
        Rows that stay together in cross-validation, such as one patient's.
    time
        Dates or numbers. Validation is then on later rows.
    event
        Whether the event happened (1, true or yes) or the row was censored. The target is the time to it.
    treatment
        The arm of a randomised experiment. The tree then finds who responds to it.
    control
        The level of the treatment that stands for none, if its name does not say so.
    strata
        The sets of rows within which the arms were drawn, if the share treated differs between them.
    """

    features: ColumnList = ()
    ignore: ColumnList = ()
    categorical: ColumnList = ()
    task: Literal["classification", "regression"] | None = None
    weight: Column = None
    exposure: Column = None
    group: Column = None
    time: Column = None
    event: Column = None
    treatment: Column = None
    control: Annotated[str | None, Parameter(metavar="LEVEL")] = None
    strata: Column = None

    def request(self, target: str, by: str | None = None) -> "ColumnRequest":
        if self.features and self.ignore:
            raise BocageError("Give --features or --ignore, not both.")
        if self.event and self.treatment:
            raise BocageError("Give --event or --treatment, not both.")
        if self.control is not None and not self.treatment:
            raise BocageError("--control names an arm of the experiment. Give --treatment too.")
        if self.strata and not self.treatment:
            raise BocageError("--strata says how an experiment was randomised. Give --treatment too.")
        roles = {
            "sample_weight": self.weight,
            "exposure": self.exposure,
            "groups": self.group,
            "time": self.time,
            "event": self.event,
            "treatment": self.treatment,
            "strata": self.strata,
        }
        return ColumnRequest(
            target=target,
            features=split_names(self.features),
            ignored=split_names(self.ignore),
            categorical=split_names(self.categorical),
            roles={role: column for role, column in roles.items() if column},
            task=self.task,
            by=by,
            control=self.control,
        )


@dataclass(frozen=True)
class ColumnRequest:
    """The column options, split into names, with the target."""

    target: str
    features: list[str]
    ignored: list[str]
    categorical: list[str]
    #: By their names in `fit`.
    roles: dict[str, str]
    task: str | None
    #: A column to read for the report, even if it is no feature.
    by: str | None
    control: str | None = None

    def refuse_second_outcome(self, where: str) -> None:
        for role in ("event", "treatment"):
            if role in self.roles:
                raise BocageError(f"--{role} does not apply {where}.")


EVERY_COLUMN = Columns()
ColumnOptions = Annotated[Columns, Parameter(name="*", group=COLUMNS)]
