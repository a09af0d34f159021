"""Finding a column by the name that a user typed."""

import unicodedata
from collections.abc import Sequence

from bocage.errors import BocageError, Part

_SHOWN_CHARACTERS = 40


def fold(name: str) -> str:
    """The form under which two names count as the same: no case, no stray spaces."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def listed(values: Sequence[str], limit: int = 5) -> str:
    """The first few values, quoted and cut short, for a message."""
    shown = ", ".join(
        repr(value if len(value) <= _SHOWN_CHARACTERS else value[:_SHOWN_CHARACTERS] + "…")
        for value in values[:limit]
    )
    return shown if len(values) <= limit else f"{shown} and {len(values) - limit:,} more"


def match_column(name: str, names: Sequence[str]) -> str | None:
    """Like `find_column`, but None when no column has that name."""
    if name in names:
        return name
    folded = fold(name)
    matches = [other for other in names if fold(other) == folded]
    if len(matches) > 1:
        matches = [other for other in matches if other.strip() == name.strip()] or matches
    if len(matches) > 1:
        raise BocageError(f"Column {name!r} could be any of {listed(matches)}. Spell it exactly.")
    return matches[0] if matches else None


def find_column(name: str, names: Sequence[str], *advice: Part) -> str:
    """The one of `names` that is `name`: exactly, or else apart from case and surrounding spaces."""
    found = match_column(name, names)
    if found is not None:
        return found
    from difflib import get_close_matches

    by_fold = {fold(other): other for other in names}
    near = [by_fold[match] for match in get_close_matches(fold(name), by_fold)]
    others = (
        f"Did you mean {' or '.join(map(repr, near))}?" if near else f"The columns are {listed(names, 20)}."
    )
    raise BocageError(f"There is no column {name!r}. {others}", " " if advice else "", *advice)
