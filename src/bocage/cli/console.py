"""Results on standard output; notices and progress on standard error."""

import json
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bocage.errors import BocageError, BocageWarning

if TYPE_CHECKING:
    from bocage.model.model import Model
    from bocage.study.base.result import Result

#: Work that ends sooner than this many seconds gets no bar.
_DELAY = 1.0


def notice(message: str) -> None:
    print(message, file=sys.stderr)


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def emit(result: "Result", as_json: bool, **extra: Any) -> None:
    print(json.dumps(result.to_dict() | extra, ensure_ascii=False, indent=1) if as_json else result)


class _ProgressBar:
    """One bar, which each stage of the work takes over."""

    def __init__(self, cleanup: ExitStack) -> None:
        self.cleanup = cleanup
        self.lock = threading.Lock()
        self.due = time.monotonic() + _DELAY
        self.progress: Any = None

    def watch(self, name: str, work: float) -> Callable[[float], None]:
        done = 0.0

        def advance(amount: float) -> None:
            nonlocal done
            with self.lock:
                done += amount
                if time.monotonic() > self.due:
                    self._show(name, done, work)

        return advance

    def _show(self, name: str, done: float, work: float) -> None:
        if self.progress is None:
            from rich.console import Console
            from rich.progress import Progress

            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self.progress = self.cleanup.enter_context(bar)
            self.task = bar.add_task(name)
        self.progress.update(self.task, description=name, completed=done, total=work)


@contextmanager
def naming_options(options: Mapping[str, str]) -> Iterator[None]:
    """Errors name the option that stands for each of these parameters."""
    try:
        yield
    except BocageError as error:
        raise BocageError(error.for_command(options)) from error


@contextmanager
def warnings_as_notices() -> Iterator[None]:
    """Each of Bocage's own warnings is said once, without a line of source."""
    said: set[str] = set()
    show_other = warnings.showwarning

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        if not isinstance(message, BocageWarning):
            show_other(message, *details, **more)
        elif (text := message.for_command({"categorical_features": "--categorical"})) not in said:
            said.add(text)
            notice(text)

    with warnings.catch_warnings(action="always", category=BocageWarning):
        warnings.showwarning = show
        yield


@contextmanager
def working() -> Iterator[None]:
    """Explain the wait: the first compile, and on a terminal, long work."""
    from bocage.engine.runtime.jit import on_first_compile
    from bocage.engine.runtime.threads import watching

    with ExitStack() as stack:
        stack.enter_context(
            on_first_compile(lambda: notice("Compiling for this machine; later runs skip this."))
        )
        if sys.stderr.isatty():
            stack.enter_context(watching(_ProgressBar(stack).watch))
        yield


@contextmanager
def working_on(path: Path) -> Iterator["Model"]:
    """As `working`, with a saved model."""
    from bocage.model.file import load_model

    with working():
        yield load_model(path)
