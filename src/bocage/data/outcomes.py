"""Reading what goes with each row: its target, weight, exposure, group, time, event and treatment."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bocage.data.encoding import are_numbers, as_levels, level_text, truth_meant, used_labels
from bocage.data.limits import MAX_CLASSES
from bocage.data.names import fold, listed
from bocage.data.schema import Kind, Label, Target
from bocage.data.values import Values
from bocage.engine.columns.equal_keys import number_keys
from bocage.engine.columns.matrix import Matrix
from bocage.engine.columns.ranks import rank_columns
from bocage.engine.runtime.threads import ThreadBudget
from bocage.errors import BocageError, RowNumber, Setting

_FRENCH_YES = ("oui", "vrai")
_FRENCH_NO = ("non", "faux")
_CONTROL_WORDS = ("control", "ctrl", "placebo", "none", "untreated", "holdout", "contrôle", "témoin")
_TREATED_WORDS = ("treated", "treatment", "treat", "traité")


class NoRowsError(BocageError):
    """A table without a row that counts. One part of a larger table may be so."""


def _refuse_rows(bad: NDArray[np.bool_], subject: str, fault: str, fix: str) -> None:
    if bad.any():
        count = f"{bad.sum():,} rows" if bad.sum() > 1 else "1 row"
        first = RowNumber(int(bad.argmax()))
        raise BocageError(f"{subject} {fault} in {count}, first in row ", first, f". {fix}")


@contextmanager
def numbered_among(kept: NDArray[np.bool_] | None) -> Iterator[None]:
    """An error about one of the `kept` rows gives its number in the whole table."""
    try:
        yield
    except BocageError as error:
        if kept is None or not any(isinstance(part, RowNumber) for part in error.parts):
            raise
        rows = np.flatnonzero(kept).tolist()
        parts = (RowNumber(rows[one.index]) if isinstance(one, RowNumber) else one for one in error.parts)
        raise BocageError(*parts) from None


def _numbers(values: Values, subject: str) -> NDArray[np.float64]:
    cells = values.cells
    if are_numbers(values.labels):
        cells = np.array([*values.labels, np.nan])[cells]
    elif values.kind not in (Kind.NUMBER, Kind.BOOLEAN):
        found = f"text such as {values.labels[0]!r}" if values.labels else f"{values.kind} values"
        raise BocageError(f"{subject} must hold numbers, but holds {found}.")
    numbers = np.asarray(cells, np.float64)
    _refuse_rows(~np.isfinite(numbers), subject, "is missing (NaN) or infinite", "Fix or remove those rows.")
    return numbers


def read_weight(values: Values, name: str) -> NDArray[np.float64]:
    weight = _numbers(values, f"The weight {name!r}")
    _refuse_rows(weight < 0, f"The weight {name!r}", "is negative", "Weights must be zero or more.")
    if not weight.any():
        raise NoRowsError(f"Every weight in {name!r} is zero. At least one must be above zero.")
    return weight


def read_exposure(values: Values, name: str) -> NDArray[np.float64]:
    exposure = _numbers(values, f"The exposure {name!r}")
    _refuse_rows(exposure <= 0, f"The exposure {name!r}", "is zero or less", "Fix or remove those rows.")
    return exposure


def read_groups(values: Values) -> NDArray[np.intp]:
    """Number the groups in order of appearance. A row without a group is one by itself."""
    cells = np.where(values.missing(), -1 - np.arange(len(values.cells)), as_levels(values).cells)
    return number_keys(cells).numbers


def read_time(values: Values, name: str) -> NDArray:
    if values.kind == Kind.CATEGORY:
        raise BocageError(f"The time {name!r} holds text, which has no order. Give dates or numbers.")
    _refuse_rows(values.missing(), f"The time {name!r}", "is missing", "Fix or remove those rows.")
    return values.cells


def _used_levels(values: Values, subject: str) -> tuple[list[str], NDArray[np.intp]]:
    """The levels that occur, as text, and the index of each row's. No row may lack one."""
    _refuse_rows(values.missing(), subject, "is missing", "Fix or remove those rows.")
    levels = as_levels(values)
    used, index = np.unique(levels.cells, return_inverse=True)
    labels = [levels.labels[at] for at in used]
    return list(map(level_text, map(bool, labels) if values.kind == Kind.BOOLEAN else labels)), index


def _truth(level: str) -> bool | None:
    word = level.strip().lower()
    return word in _FRENCH_YES if word in _FRENCH_YES + _FRENCH_NO else truth_meant(word)


def read_event(values: Values, name: str) -> NDArray[np.bool_]:
    """True where the event happened. Codes such as 1 and 2 mean either, so none is guessed at."""
    subject = f"The event {name!r}"
    levels, index = _used_levels(values, subject)
    truths = list(map(_truth, levels))
    if None in truths:
        found = "is coded 1 and 2" if set(levels) == {"1", "2"} else f"holds {listed(sorted(levels))}"
        raise BocageError(
            f"{subject} {found}, which does not say which rows had the event. Recode it as 1, true or yes "
            "where the event happened, and as 0, false or no where the row was censored."
        )
    return np.array(truths, bool)[index]


def check_durations(durations: NDArray, name: str) -> None:
    fix = "A time to an event counts from the start of the row's follow-up. Fix or remove those rows."
    _refuse_rows(durations < 0, f"The time {name!r}", "is negative", fix)


def _arm_key(level: str) -> str | bool:
    """One file's true is another's 1."""
    truth = _truth(level)
    return fold(level) if truth is None else truth


def learn_arms(values: Values, name: str, control: Any = None) -> tuple[str, str]:
    """The control's level, then the treated arm's. Unless `control` names it, their words must tell."""
    subject = f"The treatment {name!r}"
    levels = sorted(_used_levels(values, subject)[0])
    keys = list(map(_arm_key, levels))
    if len(levels) != 2 or keys[0] == keys[1]:
        fix = " Keep the rows of the control and of one other arm." if len(levels) > 2 else ""
        raise BocageError(f"{subject} must have two arms, but holds {listed(levels)}.{fix}")
    if control is not None:
        is_control = [key == _arm_key(level_text(control)) for key in keys]
    else:
        says_none = [key in (False, *map(fold, _CONTROL_WORDS)) for key in keys]
        says_treated = [key in (True, *map(fold, _TREATED_WORDS)) for key in keys]
        # Of the codes 1 and 2, the first is no yes.
        is_coded = all(level.isdigit() for level in levels)
        is_control = says_none if any(says_none) or is_coded else says_treated[::-1]
    if is_control[0] == is_control[1]:
        problem = "Say which is the control with " if control is None else f"{control!r} is neither: correct "
        raise BocageError(f"{subject} holds {listed(levels)}. {problem}", Setting("control"), ".")
    return (levels[0], levels[1]) if is_control[0] else (levels[1], levels[0])


def read_treatment(values: Values, name: str, arms: tuple[str, str] | None) -> NDArray[np.bool_]:
    """True in the treated arm."""
    if arms is None:
        raise BocageError(Setting("treatment"), " is for an effect tree. Leave it out.")
    subject, keys = f"The treatment {name!r}", list(map(_arm_key, arms))
    levels, index = _used_levels(values, subject)
    if new := [level for level in levels if _arm_key(level) not in keys]:
        raise BocageError(f"{subject} holds {listed(new)}, but the model's arms are {listed(list(arms))}.")
    return np.array([_arm_key(level) == keys[1] for level in levels])[index]


def read_strata(values: Values, name: str) -> NDArray[np.intp]:
    return _used_levels(values, f"The stratum {name!r}")[1]


def _class_labels(values: Values, name: str) -> Values:
    subject = f"The target {name!r}"
    _refuse_rows(values.missing(), subject, "is missing (NaN)", "Remove those rows.")
    if values.kind.has_levels:
        plain = [label if isinstance(label, str | int | float) else str(label) for label in values.labels]
        return values._replace(labels=plain)
    _numbers(values, subject)
    ranked = rank_columns(Matrix([values.cells]), ThreadBudget()).columns[0]
    if ranked.n_codes > 2 and not ranked.whole:
        raise BocageError(
            f"Unknown label type: the target {name!r} is continuous, not a set of classes. Use regression."
        )
    distinct = np.empty(ranked.n_codes, bool if values.kind == Kind.BOOLEAN else values.cells.dtype)
    distinct[ranked.codes] = values.cells
    return Values(Kind.CATEGORY, ranked.codes, distinct.tolist())


def natural_label(classes: Sequence[Label], totals: Sequence[float] | NDArray) -> Label | None:
    """Of two classes, the one that says yes, or else the one with the lesser total. None among more."""
    if len(classes) != 2:
        return None
    texts = [level_text(label).strip().lower() for label in classes]
    says_yes = [bool(truth_meant(text)) or text in _FRENCH_YES for text in texts]
    if says_yes[0] != says_yes[1]:
        return classes[says_yes.index(True)]
    return classes[0] if totals[0] < totals[1] else classes[1]


def learn_target(
    values: Values, name: str, classify: bool, weight: NDArray | None = None
) -> tuple[Target, NDArray[np.float64]]:
    if not classify:
        return Target(name), _numbers(values, f"The target {name!r}")
    values = _class_labels(values, name)
    labels = used_labels(values)
    if len(labels) > MAX_CLASSES:
        raise BocageError(
            f"The target {name!r} has {len(labels):,} classes; the limit is {MAX_CLASSES:,}. If it is a "
            "quantity, use regression."
        )
    classes = sorted(labels, key=lambda label: (isinstance(label, str), label))
    y = _class_indices(values, classes)
    followed = natural_label(classes, np.bincount(y.astype(np.intp), weight))
    order = tuple(filter(set(classes).__contains__, values.labels)) if values.kind == Kind.ORDERED else None
    return Target(name, tuple(classes), followed, order), y


def learn_response(values: Values, name: str, weight: NDArray | None) -> tuple[Target, NDArray[np.float64]]:
    """An experiment's outcome as a number. Of two classes, or of 0 and 1, the one followed counts for 1."""
    has_labels = values.kind.has_levels or values.kind == Kind.BOOLEAN
    if not has_labels and not np.array_equal(np.unique(values.cells), [0, 1]):
        return learn_target(values, name, False)
    target, y = learn_target(values, name, True, weight)
    if len(classes := target.classes or ()) != 2:
        raise BocageError(
            f"An effect is on a number or on two classes, but the target {name!r} holds "
            f"{listed(list(map(level_text, classes)))}."
        )
    one = int(classes[1] == target.label)
    return Target(name, counted=(classes[1 - one], classes[one])), (y == one).astype(np.float64)


def _encode_counted(target: Target, counted: tuple[Label, Label], values: Values) -> NDArray[np.float64]:
    found, y = encode_target(Target(target.name, counted), values)
    if new := (found.classes or ())[2:]:
        known = listed(list(map(level_text, counted)))
        raise BocageError(
            f"The target {target.name!r} holds {new[0]!r}, but the model's classes are {known}."
        )
    return y


def _are_text(labels: Any) -> bool:
    return any(isinstance(label, str) for label in labels)


def encode_target(
    target: Target, values: Values, *, all_new_allowed: bool = False
) -> tuple[Target, NDArray[np.float64]]:
    """Read a target as a model knows it. Classes that the model never saw are added at the end.

    With `all_new_allowed`, the rows may hold no other class, as a very small fold may.
    """
    if target.counted:
        return target, _encode_counted(target, target.counted, values)
    if target.classes is None:
        return target, _numbers(values, f"The target {target.name!r}")
    values = _class_labels(values, target.name)
    known = {level_text(label): label for label in target.classes}
    values = values._replace(labels=[known.get(level_text(label), label) for label in values.labels])
    labels = used_labels(values)
    new = [label for label in labels if label not in target.classes]
    could_be_rare = all_new_allowed and _are_text(new) == _are_text(target.classes)
    if (len(new) == len(labels) and not could_be_rare) or len(new) > MAX_CLASSES:
        more = ", …" if len(target.classes) > 5 else ""
        raise BocageError(
            f"The target {target.name!r} holds values such as {new[0]!r}, but the model's classes are "
            f"{', '.join(map(repr, target.classes[:5]))}{more}."
        )
    classes = (*target.classes, *new)
    return replace(target, classes=classes), _class_indices(values, classes)


def _class_indices(values: Values, classes: Any) -> NDArray[np.float64]:
    index = {label: float(position) for position, label in enumerate(classes)}
    return np.array([index.get(label, np.nan) for label in values.labels]).take(values.cells)
