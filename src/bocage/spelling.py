"""The file reader's errors name options. In Python, `--date-order dmy` reads `date_order='dmy'`."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from bocage.errors import BocageError

#: The user's own text, as `repr` writes it, which stays as it is. An apostrophe within a word opens nothing.
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_OPTION = re.compile(rf"{_QUOTED}|(?<!\S)(?P<option>--[a-z-]+)(?: (?P<value>{_QUOTED}|\w+))?")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@contextmanager
def naming_parameters(parameters: Mapping[str, str], choices: Collection[str]) -> Iterator[None]:
    """For Python. `parameters` has the one behind each option; `choices` are values that go unquoted."""

    def respelt(found: re.Match[str]) -> str:
        name, value = parameters.get(found["option"]), found["value"]
        if name is None:
            return found[0]
        if value is None:
            return f"{name}="
        if value in choices:
            return f"{name}={value!r}"
        return f"{name}={value}" if value[0] in "'\"" or value.isdigit() else f"{name}= {value}"

    try:
        yield
    except BocageError as error:
        error.args = error.parts = (_OPTION.sub(respelt, str(error)),)
        raise
