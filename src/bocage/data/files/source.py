"""A file or standard input as bytes, decompressed, and its format, told from its first bytes."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from bocage.data.files import bounds
from bocage.errors import BocageError

FIRST_BLOCK_BYTES = 2**19
BLOCK_BYTES = 2**23

_GZIP = b"\x1f\x8b"
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1"
#: How files start that people take for tables, and that none of the readers here can read.
_OTHER_FORMATS = {
    "an ARFF file": rb"(?i)(?:\s|%.*\n)*+@relation\s",
    "a JSON file": rb'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:',
    "a Stata file": rb"<stata_dta>",
    "an HTML or XML file": rb"(?i)\s*<(?:!doctype html|html|\?xml|table)[\s>]",
    "an SPSS file": rb"\$FL[23]@",
    "an Arrow or Feather file": rb"ARROW1\0\0",
    "an SQLite database": rb"SQLite format 3\0",
    "a PDF file": rb"%PDF-\d",
    "a bzip2 archive": rb"BZh\d1AY&SY",
    "an xz archive": rb"\xfd7zXZ\0",
    "a Zstandard archive": rb"\x28\xb5\x2f\xfd",
}


class Format(Enum):
    """The kinds of file that hold a table."""

    TEXT = auto()
    PARQUET = auto()
    EXCEL = auto()


class _Counted:
    """A stream that knows how much of it has been read, which a pipe cannot tell."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self.count = 0

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self.count += len(data)
        return data


@dataclass(frozen=True)
class Source:
    """An open input. Read it once, by `blocks` or by `whole`."""

    label: str
    stream: io.BufferedReader | gzip.GzipFile
    #: Set for an uncompressed file on disk.
    path: Path | None
    packed: _Counted | None

    @property
    def format(self) -> Format:
        start = self.stream.peek(8)
        if start.startswith(_PARQUET) and not start[4:5].isalnum() and start[4:5] not in (b",", b";", b"\t"):
            return Format.PARQUET
        return Format.EXCEL if start.startswith((_ZIP, _OLD_EXCEL)) else Format.TEXT

    def blocks(self) -> Iterator[bytes]:
        """The content in pieces that end at a line's end. The first, for the header, is small."""
        size, wanted = 0, FIRST_BLOCK_BYTES
        while block := self.stream.read(wanted) + self.stream.readline(bounds.MAX_LINE_BYTES):
            size += len(block)
            wanted = BLOCK_BYTES
            if self.packed is not None:
                bounds.check_expansion(self.label, self.packed.count, size)
            yield block

    def whole(self) -> bytes:
        return bounds.joined(self.blocks(), self.label)


def refuse_other_formats(start: bytes, label: str) -> None:
    for name, signature in _OTHER_FORMATS.items():
        if re.match(signature, start.removeprefix(codecs.BOM_UTF8)):
            raise BocageError(
                f"{label} is {name}, which Bocage does not read. Convert it to CSV, Excel or Parquet."
            )


def refuse_address(path: str) -> None:
    if re.match(r"[a-zA-Z][a-zA-Z0-9+.-]+://", path):
        raise BocageError(
            f"{path} is an address, and Bocage reads only local files. Download it, or mount it as a folder."
        )


@contextmanager
def open_source(path: str | os.PathLike[str]) -> Iterator[Source]:
    """Open `path`, or standard input for "-". A failure to read it, then or later, is a BocageError."""
    piped = os.fspath(path) == "-"
    label = "standard input" if piped else os.fspath(path)
    refuse_address(label)
    try:
        with ExitStack() as stack:
            file = Path(path).expanduser()
            stream = _standard_input() if piped else stack.enter_context(file.open("rb"))
            if stream.peek(2).startswith(_GZIP):
                packed: Any = _Counted(stream)
                yield Source(
                    label, stack.enter_context(gzip.GzipFile(fileobj=packed, mode="rb")), None, packed
                )
            else:
                yield Source(label, stream, file if not piped and file.is_file() else None, None)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise BocageError(f"{label} is a damaged or unfinished gzip file. Get a whole copy of it.") from error
    except FileNotFoundError as error:
        raise BocageError(f"There is no file {label}. Check its name and its folder.") from error
    except OSError as error:
        raise BocageError(f"Cannot read {label}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise bounds.too_large(label, "once unpacked") from error


def _standard_input() -> io.BufferedReader:
    stream: Any = sys.stdin.buffer
    return stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)
