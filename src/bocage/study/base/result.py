"""What every study returns: plain data that prints, draws and converts itself through `views`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar

from bocage.errors import BocageError, warn

if TYPE_CHECKING:
    import polars as pl

LANGUAGES = ("en", "fr")


@dataclass(frozen=True)
class Style:
    """How a result reads: its language, and the display names and units of columns. See `style_for`."""

    lang: str = "en"
    names: Mapping[str, str] | None = None
    units: Mapping[str, str] | None = None
    #: By column, then by the text of a level. Classes are the levels of the column `target`.
    levels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    target: str = ""

    def __post_init__(self) -> None:
        if self.lang not in LANGUAGES:
            raise BocageError(f"lang must be 'en' or 'fr', not {self.lang!r}.")


def view_module(module: str) -> ModuleType:
    # The one import that points back up the layers.
    return import_module(f"bocage.views.{module}")


def own_studies(home: str) -> Any:
    """A task's own `describe_tree`, `tree_rules`, `evaluate_rows` and `score_rows`, given its `home`."""
    return import_module(f"bocage.study.{home}")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Subclasses are frozen dataclasses with `repr=False`. `view` names their module in `views.text`."""

    view: ClassVar[str]
    style: Style = field(default=Style(), kw_only=True)

    @property
    def _words(self) -> Any:
        return view_module("language.wording").Wording(self.style)

    def __repr__(self) -> str:
        return view_module(f"text.{self.view}").render(self, self._words)

    def _repr_html_(self) -> str:
        return view_module("notebook").result_html(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON would hold it."""
        return view_module("plain").plain(self, self._words)

    def to_frame(self) -> "pl.DataFrame":
        """The result's main table."""
        import polars as pl

        return pl.DataFrame(view_module(f"text.{self.view}").columns(self, self._words))


@dataclass(frozen=True, eq=False, repr=False)
class Pictured(Result):
    """A result that also has a module in `views.plots`."""

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw on Matplotlib axes, new ones by default, and return them."""
        drawn = view_module(f"plots.{self.view}").draw(self, self._words, ax, **options)
        panels = drawn if isinstance(drawn, list | tuple) else [drawn]
        if problem := view_module("plots.fonts").supply_fonts(panels):
            warn(problem)
        return drawn
