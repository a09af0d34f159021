"""Why a model gives each row its answer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from bocage.data.frames import open_frame
from bocage.data.names import find_column
from bocage.data.schema import Column
from bocage.model.model import as_model
from bocage.model.observations import Provenance
from bocage.study.base.result import Pictured, Style, view_module
from bocage.study.base.rows import threads_for
from bocage.study.base.style import Names, Units, style_for
from bocage.study.explain.cases import Case, EnsembleCases, TreeCases
from bocage.study.explain.paths import Paths
from bocage.study.explain.points import CardCases
from bocage.task.task import Link, Task

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Pictured):
    """Indexing or slicing it gives the explanation of those rows alone."""

    view = "explanation"

    task: Task
    #: Training rows did not all count for one, so a rate is not so many rows out of so many.
    weighted: bool
    provenance: Provenance
    #: An ensemble's contributions add up to its answer before this link.
    link: Link
    columns: Mapping[str, Column]
    #: The columns that no change may touch.
    fixed: tuple[str, ...]
    #: A `TreeCase`, a `CardCase` or an `EnsembleCase` per row.
    cases: Sequence[Case]

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, rows: int | slice) -> "Explanation":
        return replace(self, cases=self.cases[rows] if isinstance(rows, slice) else (self.cases[rows],))

    def reasons(self) -> "pl.Series":
        """One sentence per row. For a tree, it is written once per leaf."""
        return view_module("language.reasons").ReasonWriter(self.style).column(self)

    def to_dict(self) -> dict[str, Any]:
        return view_module("text.explanation").as_dict(self)


def explain(
    model: Any,
    X: Any,
    *,
    fixed: str | Iterable[str] = (),
    label: Any = None,
    lang: str | None = None,
    names: Names = None,
    units: Units = None,
) -> Explanation:
    """Why each row gets its answer.

    A tree gives the row's path, what each question did to the answer, and the smallest change that alters
    it. A scorecard gives the row's points, and where it gained or lost most. A forest or boosting model gives
    each column's contribution. All point out values that are missing, unseen or outside the training range.

    Parameters
    ----------
    model
        Any fitted model.
    X
        A table, or one row as a dictionary. Rows are explained as they are read, so leave a table of over
        100,000 rows, which is not copied, unchanged meanwhile.
    fixed
        Columns that the smallest change may not touch.
    label
        The class to follow, and to aim the change at. By default the second of two, or else the answer.
    lang, names, units
        As in `describe`.
    """
    return Explainer(model, fixed, label, style_for(model, lang, names, units, use="explain")).explain(X)


class Explainer:
    """Explains one table after another, as the batches of a file, working each path out once."""

    def __init__(self, model: Any, fixed: str | Iterable[str], label: Any, style: Style) -> None:
        self.model, self.style = as_model(model), style
        self.threads, self.weighted = threads_for(model), self.model.is_weighted
        self.label = self.model.task.focus(label)
        held = [fixed] if isinstance(fixed, str) else fixed
        self.fixed = tuple(
            dict.fromkeys(find_column(str(name), self.model.schema.inputs.names) for name in held)
        )
        self.paths = None if self.model.ensemble else Paths(self.model)

    def explain(self, table: Any) -> Explanation:
        model, frame = self.model, open_frame(table)
        positions = set(map(model.schema.names.index, self.fixed))
        cases = CardCases if model.family == "scorecard" else EnsembleCases
        return Explanation(
            task=model.task,
            weighted=self.weighted,
            provenance="estimated" if model.ensemble else model.provenance,
            link=model.ensemble.link if model.ensemble else "identity",
            columns=dict(zip(model.schema.names, model.schema.columns, strict=True)),
            fixed=self.fixed,
            cases=TreeCases(self.paths, frame, self.threads, self.label, positions)
            if self.paths
            else cases(model, frame, self.threads, self.label),
            style=self.style,
        )
