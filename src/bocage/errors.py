"""The errors that a user can cause and fix."""

import os
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Setting:
    """A parameter that an error names, with a value if the error speaks of one."""

    name: str
    value: str | int | None = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"

    def as_option(self, option: str) -> str:
        return option if self.value is None else f"{option} {self.value}"


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Option:
    """An option for reading a file that an error names. It prints as a command takes it."""

    name: str
    value: str | int | None = None
    #: The value is one of a few words, which a command takes without quotes.
    is_word: bool = False

    def __str__(self) -> str:
        if self.value is None:
            return flag(self.name)
        return f"{flag(self.name)} {self.value if self.is_word else repr(self.value)}"

    def as_parameter(self) -> str:
        """As `read_table` takes it, which leaves columns out by naming the others."""
        name = "columns" if self.name == "ignore" else self.name
        return f"{name}=" if self.value is None else f"{name}={self.value!r}"


@dataclass(frozen=True)
class RowNumber:
    """A row that an error names, by its index. It prints as counted from 1."""

    index: int

    def __str__(self) -> str:
        return f"{self.index + 1:,}"


#: A piece of a message.
Part = str | Setting | Option | RowNumber


class _Message(Exception):
    """A message in `parts`: text, and a Setting or an Option wherever it names one."""

    def __init__(self, *parts: Part) -> None:
        super().__init__("".join(map(str, parts)))
        self.parts = parts

    def for_command(self, options: Mapping[str, str]) -> str:
        """The message, with the option that stands for each parameter in its place."""
        return "".join(
            part.as_option(options[part.name])
            if isinstance(part, Setting) and part.name in options
            else str(part)
            for part in self.parts
        )

    def for_python(self) -> str:
        """The message, with the parameter that stands for each option in its place."""
        return "".join(part.as_parameter() if isinstance(part, Option) else str(part) for part in self.parts)


class BocageError(_Message, ValueError):
    """Bad input. The message names the cause and the fix; the command prints it and exits 2."""


class BocageWarning(_Message, UserWarning):
    """Input that can be used, but is probably not what was meant. The command prints it as a notice."""


def warn(*parts: str | Setting) -> None:
    """Issue a BocageWarning, from the line that called into the package."""
    package, frame, level = str(Path(__file__).parent) + os.sep, sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(BocageWarning(*parts), stacklevel=level)


class ModelFileError(BocageError):
    """A file that is not a whole, valid Bocage model."""


class CellTypeError(BocageError, TypeError):
    """A cell that is no number, text, boolean or time."""
