"""The user's work, kept between visits in files that only their account can read."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec
from platformdirs import user_state_path

from bocage.apps.explorer.state import Work
from bocage.data.atomic import replacing


class SavedWork:
    """A file for the table, or for each example of the plane.

    `identity` holds all that the meaning of a state depends on. Work done under another is never read.
    """

    def __init__(self, identity: str, folder: Path | None = None) -> None:
        self.identity = identity
        self.folder = folder or user_state_path("bocage", appauthor=False) / "explorer"

    def _path(self, example: str) -> Path:
        return self.folder / f"{hashlib.sha256(ascii((self.identity, example)).encode()).hexdigest()}.json"

    def load(self, example: str) -> Work | None:
        with suppress(OSError, msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(self._path(example).read_bytes(), type=Work)
        return None

    def save(self, work: Work) -> None:
        path = self._path(work.state.sample.preset)
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)  # Its replacement takes this mode.
        with replacing(path) as stream:
            stream.write(msgspec.json.encode(work))
