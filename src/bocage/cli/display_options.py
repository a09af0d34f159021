"""The options that give a result its language, and columns a display name and a unit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from bocage.cli.options import DISPLAY, Language
from bocage.errors import BocageError

if TYPE_CHECKING:
    from bocage.model.model import Model


@dataclass(frozen=True)
class Display:
    """
    Parameters
    ----------
    lang
        The language of the result.
    name
        The name to display for a column. Repeatable.
    unit
        The unit of a column. Repeatable.
    """

    lang: Language = "en"
    name: Annotated[tuple[str, ...], Parameter(metavar="COLUMN=NAME")] = ()
    unit: Annotated[tuple[str, ...], Parameter(metavar="COLUMN=UNIT")] = ()

    def style(self, model: "Model", others: Sequence[str] = ()) -> dict[str, Any]:
        """The `lang`, `names` and `units` that a study takes, for the model's columns and any `others`."""
        return self.style_for([*model.schema.names, model.target.name, *others])

    def style_for(self, columns: Sequence[str]) -> dict[str, Any]:
        known = list(dict.fromkeys(columns))
        return {
            "lang": self.lang,
            "names": _by_column("--name", self.name, known),
            "units": _by_column("--unit", self.unit, known),
        }


def _by_column(option: str, entries: Sequence[str], known: list[str]) -> dict[str, str]:
    from bocage.data.names import find_column

    if wrong := [entry for entry in entries if "=" not in entry]:
        raise BocageError(f"{option} takes COLUMN=TEXT, not {wrong[0]!r}.")
    return {find_column(column, known): text for column, text in (entry.rsplit("=", 1) for entry in entries)}


AS_NAMED = Display()
DisplayOptions = Annotated[Display, Parameter(name="*", group=DISPLAY)]
