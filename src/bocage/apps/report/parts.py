"""The parts of a page, as its templates take them."""

from dataclasses import dataclass, field

from bocage.apps.report.charts import Chart
from bocage.views.language.wording import Wording
from bocage.views.table import Table


@dataclass(frozen=True)
class PageHeader:
    """The sentences with which a page opens, and what its reader should beware of."""

    kind: str
    sentences: list[str]
    notes: list[str]
    cautions_heading: str
    cautions: list[str]
    #: For a sentence that introduces a rule, its conditions.
    rules: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    """A heading and a sentence on how to read it, over tables, charts or a list."""

    id: str
    heading: str
    lead: str
    tables: list[Table] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    points: list[str] = field(default_factory=list)


def left_off(shown: int, count: int, words: Wording) -> list[str]:
    text = words.say("These are the {shown} largest of {count}.", shown=shown, count=words.count(count))
    return [text] if shown < count else []
