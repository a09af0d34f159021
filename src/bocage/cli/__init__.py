"""The `bocage` command. Each subcommand imports what it needs when it runs, so `--help` is instant."""

import gc
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

import bocage
from bocage.cli.console import notice, warnings_as_notices
from bocage.errors import BocageError

_MISTAKE, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000

#: Each is the function of that name in the module of that name, whose docstring describes its options.
_COMMANDS = {
    "fit": "Learn a tree from a table, and print it with its scores.",
    "predict": "Write a table back with a prediction for each row.",
    "show": "Print a saved tree, or the summary of a forest or boosting model.",
    "rules": "Rank a tree's leaves as rules, and check them on a file.",
    "explain": "Say why one row gets its answer, and what would change it.",
    "evaluate": "Score a saved model on a file. Given its training file, it is refitted on folds.",
    "monitor": "Compare a new file with the model's training rows, and say what has changed.",
    "alternatives": "Find different trees that are as good as a saved one.",
    "export": "Write a model as SQL, ONNX, Python, JSON or a picture.",
    "explore": "Grow and edit a tree live in the browser, on a plane of points or on a table.",
}


def _app() -> App:
    app = App(
        name="bocage",
        help=bocage.__doc__,
        help_epilogue="Start with: bocage fit FILE --target COLUMN. Each command has its own --help.",
        version=bocage.__version__,
        default_parameter=Parameter(negative=(), allow_leading_hyphen=True, show_default=_worth_showing),
        result_action="return_value",
    )
    for place, (name, summary) in enumerate(_COMMANDS.items()):
        app.command(f"bocage.cli.{name}:{name}", name=name, help=summary, sort_key=place, help_epilogue="")
    return app


def _worth_showing(default: object) -> str | None:
    return str(default) if default else None


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status."""
    try:
        with warnings_as_notices():
            status = _app()(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (BocageError, CycloptsError) as error:
        notice(f"error: {error}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again on exit.
        return _PIPE_CLOSED
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        notice(f"error: {place}{error.strerror or error}.")
    except MemoryError:
        notice("error: There is not enough memory. Use fewer rows or columns, or a smaller --max-depth.")
    except KeyboardInterrupt:
        notice("Stopped.")
        return _INTERRUPTED
    else:
        return status or 0
    return _MISTAKE


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # Imports make many objects and no garbage. Collecting among them slows a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
