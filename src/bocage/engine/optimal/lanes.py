"""Vectors of 64 numbers, one for each of 64 sets of rows that are scanned at once.

As in `runtime.intrinsics`, each operation is a plain Python function, which runs on NumPy arrays when the JIT
is off, followed by the LLVM that replaces it. A mask is a 64-bit word with a bit per lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from bocage.engine.runtime.intrinsics import Pointer, replaces

WIDTH = 64
Lanes = Any

_CACHE_LINE = 64
_BITS = np.uint64(1) << np.arange(WIDTH, dtype=np.uint64)
_INT32 = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), WIDTH))


def new_blocks(count: int, dtype: Any) -> NDArray:
    """Room for `count` vectors, none of which straddles more cache lines than it must."""
    size = count * WIDTH * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % _CACHE_LINE :][:size].view(dtype)


def _block_at(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    block = context.cast(builder, arguments[1], signature.args[1], types.int64)
    vector = context.get_value_type(_LanesType(signature.args[0].dtype))
    return builder.bitcast(
        builder.gep(arguments[0], [builder.mul(block, block.type(WIDTH))]), vector.as_pointer()
    )


def load(blocks: Pointer, block: int) -> Lanes:
    return blocks[block * WIDTH : (block + 1) * WIDTH].copy()


@replaces(load, lambda blocks, block: _LanesType(blocks.dtype))
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_block_at(context, builder, signature, arguments), align=_CACHE_LINE)


def store(blocks: Pointer, block: int, lanes: Lanes) -> None:
    blocks[block * WIDTH : (block + 1) * WIDTH] = lanes


@replaces(store, lambda blocks, block, lanes: types.none)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _block_at(context, builder, signature, arguments), align=_CACHE_LINE)
    return context.get_dummy_value()


def spread(like: Pointer, number: Any) -> Lanes:
    """One number in every lane, of the type that `like` points to."""
    return np.full(WIDTH, number, like.dtype)


@replaces(spread, lambda like, number: _LanesType(like.dtype))
def _spread(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    number = context.cast(builder, arguments[1], signature.args[1], signature.return_type.dtype)
    zeros = ir.Constant(context.get_value_type(signature.return_type), None)
    first = builder.insert_element(zeros, number, _INT32(0))
    return builder.shuffle_vector(first, zeros, ir.Constant(ir.VectorType(_INT32, WIDTH), None))


def choose(mask: Any, chosen: Lanes, other: Lanes) -> Lanes:
    return np.where(mask & _BITS, chosen, other)


@replaces(choose, lambda mask, chosen, other: chosen)
def _choose(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(builder.bitcast(arguments[0], ir.VectorType(ir.IntType(1), WIDTH)), *arguments[1:])


def _compare(builder: Any, signature: Any, comparison: str, arguments: Any) -> Any:
    whole = isinstance(signature.args[0].dtype, types.Integer)
    return (builder.icmp_signed if whole else builder.fcmp_ordered)(comparison, *arguments)


def at_least(one: Lanes, other: Lanes) -> Any:
    """The mask of the lanes in which `one >= other`."""
    return _BITS[one >= other].sum()


@replaces(at_least, lambda one, other: types.uint64)
def _at_least(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(_compare(builder, signature, ">=", arguments), ir.IntType(WIDTH))


def larger(one: Lanes, other: Lanes) -> Lanes:
    return np.maximum(one, other)


@replaces(larger, lambda one, other: one)
def _larger(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.select(_compare(builder, signature, ">", arguments), *arguments)


def _define(operation: Callable[[Any, Any], Any], on_integers: str, on_floats: str) -> None:
    type_callable(operation)(lambda _: lambda one, other: one if isinstance(one, _LanesType) else None)

    @lower_builtin(operation, _LanesType, _LanesType)
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = isinstance(signature.return_type.dtype, types.Integer)
        return getattr(builder, on_integers if whole else on_floats)(*arguments)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
