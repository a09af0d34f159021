"""A condition on a column with levels, as the cells that another program will meet."""

import unicodedata
from typing import NamedTuple

import numpy as np

from bocage.data.encoding import level_text
from bocage.data.schema import Column, Kind
from bocage.model.conditions import Condition


class Membership(NamedTuple):
    """A cell that is not missing passes if it is one of `texts` or, if `negated`, if it is none of them."""

    texts: list[str]
    negated: bool


def membership(condition: Condition) -> Membership:
    """List levels under all of their spellings."""
    column = condition.column
    if column.kind == Kind.ORDERED:
        # An unknown level counts as missing, so list the side that missing values do not take.
        negated = condition.missing
        indices = set(np.flatnonzero(condition.passes(np.arange(len(column.levels))) != negated).tolist())
    elif condition.present and condition.levels is not None:
        indices, negated = set(condition.levels), condition.negated
    else:
        indices, negated = set(), condition.present
    spellings = [spelling for spelling in column.spellings if column.level_index[spelling] in indices]
    return Membership([*(column.levels[index] for index in sorted(indices)), *spellings], negated)


def holds_codes(column: Column) -> bool:
    """Whether the column's levels are numbers that doubles hold exactly, and so compare as numbers."""
    try:
        return column.numeric_levels and all(level_text(float(text)) == text for text in column.level_index)
    except ValueError:
        return False


def is_distinctive(column: Column, text: str) -> bool:
    """Whether `predict` takes any text that is like this spelling for its level."""
    return not column.is_verbatim and column.key_index[column.level_key(text)] is not None


def usual_forms(column: Column, text: str) -> list[str]:
    """A spelling, and the commonest other texts that `predict` takes for it."""
    if not is_distinctive(column, text):
        return [text]
    key = column.level_key(text)
    forms = [text, key, key.upper(), key.capitalize(), key.title(), f"{key}.0"]
    forms.append(unicodedata.normalize("NFC", text).strip())
    if column.numeric_levels:
        with np.errstate(over="ignore"):
            narrow = np.float32(text)
        forms += [level_text(float(narrow)), level_text(float(str(narrow)))]
    own = column.level_index[text]
    return [
        form
        for form in dict.fromkeys(forms)
        if column.level_key(form) == key and column.level_index.get(form, own) == own
    ]


def code_values(column: Column, text: str) -> list[float]:
    """The doubles that stand for a code: a fraction may have passed through float32."""
    return list(dict.fromkeys(map(float, usual_forms(column, text))))
