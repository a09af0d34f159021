"""Writing a file so that a full disk or a kill leaves the old one whole."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_OPEN_FILES = Path("/proc/self/fd")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose content takes the place of `path` once the block ends without error."""
    if Path(path).exists() and not Path(path).is_file():
        # Renaming over a device or a pipe would destroy it.
        with Path(path).open("wb") as stream:
            yield stream
        return
    final = Path(path).resolve()
    draft = final.with_name(f".{secrets.token_hex(6)}.part")
    try:
        with _drafted(draft, final) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(final)
    except OSError as error:
        if str(draft) in (error.filename, error.filename2):
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _drafted(draft: Path, final: Path) -> Iterator[BinaryIO]:
    """Where it can, the draft gets its name only once it is whole, so that a kill leaves nothing behind."""
    descriptor = _nameless_file(draft.parent)
    with draft.open("xb") if descriptor is None else os.fdopen(descriptor, "wb") as stream:
        written = draft if descriptor is None else _OPEN_FILES / str(descriptor)
        if final.exists():
            shutil.copymode(final, written)
        yield stream
        if descriptor is not None:
            # Python follows the link only if given a descriptor, which an absolute path leaves unused.
            os.link(written, draft, src_dir_fd=descriptor)


def _nameless_file(folder: Path) -> int | None:
    """None if the system or the folder's file system has no such files."""
    if sys.platform == "linux" and _OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None
