"""Compiled kernels on disk: those that the package's build ships, then those compiled on this machine.

A file holds one kernel for one signature. Its name is a digest of all that the code depends on but the
sources. Its contents are the digest of the sources, a checksum, and Numba's pickle of the kernel.
"""

import hashlib
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, codegen, compiler, serialize

_ENGINE = Path(__file__).parent.parent
#: Has a folder for each level of processor.
SHIPPED = _ENGINE / "compiled"

_V2 = {"cx16", "sahf", "popcnt", "crc32", "sse3", "ssse3", "sse4.1", "sse4.2"}
_V3 = _V2 | {"avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_V4 = _V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}
#: LLVM's names for levels of processor, fastest first, and the features that each needs.
LEVELS: dict[str, set[str]] = {"x86-64-v4": _V4, "x86-64-v3": _V3, "generic": set()}

#: Numba's settings that change the code, apart from those that name a processor.
_SETTINGS = (
    "BOUNDSCHECK",
    "DEBUG_JIT",
    "DEBUGINFO_DEFAULT",
    "EXTEND_VARIABLE_LIFETIMES",
    "JIT_COVERAGE",
    "LOOP_VECTORIZE",
    "OPT",
    "SLP_VECTORIZE",
    "USING_SVML",
)


def host_levels() -> list[str]:
    """The levels that this processor runs, or none if the user has told Numba what to compile for."""
    if numba.config.CPU_NAME is not None or numba.config.CPU_FEATURES is not None:
        return []
    return [level for level, needed in LEVELS.items() if needed <= _host_features()]


@cache
def _host_features() -> set[str]:
    return {flag[1:] for flag in codegen.get_host_cpu_features().split(",") if flag.startswith("+")}


@cache
def _sources_digest() -> bytes:
    """Of the whole engine, since a kernel may call any part of it."""
    sources = sorted(_ENGINE.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest().encode()


def _header(path: Path, pickled: bytes) -> bytes:
    return _sources_digest() + hashlib.sha256(path.name.encode() + pickled).hexdigest().encode()


def read_kernel(path: Path) -> bytes | None:
    """The pickle, unless the file is missing, damaged, or compiled from other sources."""
    try:
        header, _, pickled = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    return pickled if header == _header(path, pickled) else None


def write_kernel(path: Path, compiled: Any, machine_code: bytes | None = None) -> None:
    """Save what Numba has compiled, or the same kernel with `machine_code` for another processor."""
    (name, kind, (own_code, bitcode)), *rest = compiled._replace(type_annotation=None)._reduce()
    pickled = serialize.dumps(((name, kind, (machine_code or own_code, bitcode)), *rest))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(uuid.uuid4().hex)  # Other processes see all of the file or none of it.
    try:
        partial.write_bytes(_header(path, pickled) + b"\n" + pickled)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load_kernel(pickled: bytes, context: Any) -> Any:
    # Numba's own cache would first import its whole typing registry, SciPy included.
    return compiler.CompileResult._rebuild(context, *pickle.loads(pickled))


class KernelCache(caching.NullCache):
    """Stands in for Numba's cache, which would miss an edit to a callee in another file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def load_overload(self, signature: tuple, context: Any) -> Any:
        pickled = self.read_shipped(signature)
        if not pickled and (path := self._local_path(signature, context)):
            pickled = read_kernel(path)
        return load_kernel(pickled, context) if pickled else None

    def save_overload(self, signature: tuple, compiled: Any) -> None:
        path = self._local_path(signature, compiled.target_context)
        if path and self._local.check_cachable(compiled):
            with suppress(OSError):  # A full disk costs the next process a compile, nothing more.
                write_kernel(path, compiled)

    def read_shipped(self, signature: tuple) -> bytes | None:
        found = (read_kernel(self.shipped_path(signature, level)) for level in host_levels())
        return next(filter(None, found), None)

    def shipped_path(self, signature: tuple, level: str) -> Path:
        return SHIPPED / level / self._file_name(signature, level)

    def _local_path(self, signature: tuple, context: Any) -> Path | None:
        if not self._local:
            return None
        # The bytecode tells apart the versions of a kernel that is not among the engine's sources.
        name = self._file_name(signature, context.codegen().magic_tuple(), self.function.__code__.co_code)
        return Path(self._local.locator.get_cache_path(), name)

    @cached_property
    def _local(self) -> Any:
        """Numba's choice of a writable folder. Where there is none, each process compiles."""
        with suppress(RuntimeError):
            return caching.CompileResultCacheImpl(self.function)
        return None

    def _file_name(self, signature: tuple, *target: object) -> str:
        # The suffix of extension modules names Python's ABI and the platform.
        versions = numba.__version__, llvmlite.__version__, EXTENSION_SUFFIXES[0]
        settings = [int(getattr(numba.config, setting) or 0) for setting in _SETTINGS]
        key = repr((self.function.__module__, signature, versions, settings, target))
        return f"{self.function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"
