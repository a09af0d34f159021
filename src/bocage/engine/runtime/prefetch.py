"""Asking for memory before it is needed, in the manner of `engine.runtime.intrinsics`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from bocage.engine.runtime.intrinsics import Pointer, as_vector, replaces

_INT32 = ir.IntType(32)


def prefetch(pointer: Pointer, index: int) -> None:
    """Start loading an element that is needed soon. Any index is harmless."""


@replaces(prefetch, lambda pointer, index: types.none)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = as_vector(builder, arguments[0], arguments[1], ir.IntType(8))
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])
    return context.get_dummy_value()
