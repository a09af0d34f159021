"""The project's Numba decorators.

Kernels allocate nothing: Python hands them every buffer. They are therefore compiled without Numba's
reference counting, which makes calls between them as cheap as in C.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core import codegen, compiler, event

from bocage.engine.runtime.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

#: The kernels of the modules imported so far.
KERNELS: list[Any] = []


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
        self._unoptimised = self._final_module.clone()
        self._optimise(self._final_module, self._codegen._tm)

    def _optimise(self, module: Any, machine: Any) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = True
        options.loop_unrolling = options.loop_interleaving = self.unrolls
        passes = llvm.create_pass_builder(machine, options)
        passes.getModulePassManager().run(module, passes)

    def machine_code(self, processor: str, features: str) -> bytes:
        """The same kernel for another processor, without typing and lowering it again."""
        options = {"opt": numba.config.OPT}
        self._codegen._customize_tm_options(options)
        target = llvm.Target.from_triple(llvm.get_process_triple())
        machine = target.create_target_machine(**options | {"cpu": processor, "features": features})
        module = self._unoptimised.clone()
        self._optimise(module, machine)
        return machine.emit_object(module)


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
    """Compile a function that Python calls: without the GIL, and on first use unless it is on disk."""
    if numba.config.DISABLE_JIT:
        return np.errstate(all="ignore")(function)  # Compiled integers wrap around in silence.
    compiled = numba.njit(pipeline_class=pipeline, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    KERNELS.append(compiled)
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
