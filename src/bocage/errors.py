"""The errors that a user can cause and fix."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Setting:
    """A parameter that an error names, with a value if the error speaks of one."""

    name: str
    value: str | int | None = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"

    def as_option(self, option: str) -> str:
        return option if self.value is None else f"{option} {self.value}"


class BocageError(ValueError):
    """Bad input. The message names the cause and the fix; the command prints it and exits 2.

    The message is given in `parts`: text, and a Setting wherever it names a parameter.
    """

    def __init__(self, *parts: str | Setting) -> None:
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


class ModelFileError(BocageError):
    """A file that is not a whole, valid Bocage model."""


class CellTypeError(BocageError, TypeError):
    """A cell that is no number, text, boolean or time."""
