"""The project's Numba decorators, and their disk cache.

Kernels allocate nothing: Python hands them every buffer. They are therefore compiled without Numba's
reference counting, which makes calls between them as cheap as in C.
"""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core import caching, codegen, compiler, event

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
#: What reading a cache file raises if a crash or a copy has emptied or truncated it.
_CUT_SHORT = (EOFError, pickle.UnpicklingError)


@cache
def _sources_digest() -> str:
    """Of the whole engine, since a kernel may call any part of it."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


class _KernelCache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Numba looks at the kernel's own file only, and would miss an edit to a callee.
        self._cache_file._source_stamp = _sources_digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole typing registry, SciPy included. Loading needs none of it.
        try:
            return self._load_overload(signature, context)
        except _CUT_SHORT:
            with suppress(OSError):
                self.flush()  # Saving reads the index first, so a damaged one would never be replaced.
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, *_CUT_SHORT):  # A full disk costs the next process a compile, nothing more.
            super().save_overload(signature, compiled)


class _BitcodeOnly(codegen.JITCodeLibrary):
    """Numba would optimise and assemble a function again for each caller above it. Once is enough."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None) if self._finalized else self._codegen


class _WholeProgram(codegen.JITCodeLibrary):
    """With its callees private to a kernel, LLVM may inline them or drop the arguments they never read."""

    unrolls = True

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = True
        options.loop_unrolling = options.loop_interleaving = self.unrolls
        passes = llvm.create_pass_builder(self._codegen._tm, options)
        passes.getModulePassManager().run(self._final_module, passes)


class _ShortLoops(_WholeProgram):
    unrolls = False


def _compiler_into(library: type) -> type:
    class Compiler(compiler.Compiler):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            self.state.library = library(self.state.targetctx.codegen(), library.__name__)
            self.state.library.enable_object_caching()

    return Compiler


_INNER, _KERNEL, _COMPACT = map(_compiler_into, (_BitcodeOnly, _WholeProgram, _ShortLoops))


def compact_kernel(function: Function) -> Function:
    """A kernel whose loops are mostly short, so that unrolling them would only add branches to mispredict."""
    return kernel(function, _COMPACT)


def kernel(function: Function, pipeline: type = _KERNEL) -> Function:
    """Compile a function that Python calls: lazily, without the GIL, and cached on disk."""
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # Compiled integers wrap around in silence.
    compiled = numba.njit(pipeline_class=pipeline, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No directory is writable, so each process compiles.
        compiled._cache = _KernelCache(function)
    return compiled


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as a part of each of them."""
    return numba.njit(no_cpython_wrapper=True, forceinline=False, pipeline_class=_INNER, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """An `inner` function so short and so often called that passing its arguments would cost more."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, pipeline_class=_INNER, **_OPTIONS)(function)


@contextmanager
def on_first_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` if anything inside the block has to be compiled, once, before the wait."""
    notify_once = cache(notify)

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            notify_once()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
