"""Pointers and the few machine instructions that Numba does not expose.

Each is a plain Python function, which says what it means and runs when the JIT is off, followed by the
LLVM that replaces it. A pointer is one word where an array is seven, and has no negative indices to
check for. With the JIT off it stays an array, so that NumPy checks every index.
"""

import ctypes
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from bocage.engine.runtime.jit import Function

Pointer = Any
Group = TypeVar("Group")

#: Widens to 64 bits, signed. Numba compiles a callee again for each other integer type, and for a literal.
as_int: Callable[[Any], int] = np.int64  # type: ignore[assignment]

#: Some of these read and write whole vectors, so their buffers need this much room to spare.
LANES = 16
FLAGS = 64

_INT32 = ir.IntType(32)


def replaces(function: Callable[..., Any], typer: Callable[..., Any]) -> Callable[[Function], Function]:
    """Register LLVM for `function`. `typer` maps the types of its arguments to that of its result."""

    def register(generate: Function) -> Function:
        type_callable(function)(lambda _: typer)
        lower_builtin(function, types.VarArg(types.Any))(generate)
        return generate

    return register


def pointers(group: Group) -> Group:
    """The same array, or named tuple, with each array turned into a pointer to its first element."""
    return group


def _pointers_type(group: Any) -> Any:
    if isinstance(group, types.Array):
        # Numba cannot store through a pointer to booleans.
        return types.CPointer(types.uint8 if group.dtype == types.boolean else group.dtype)
    if isinstance(group, types.BaseNamedTuple):
        return types.BaseTuple.from_types([_pointers_type(field) for field in group], group.instance_class)
    return group


@replaces(pointers, _pointers_type)
def _pointers(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    def convert(kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            return context.make_array(kind)(context, builder, value).data
        if isinstance(kind, types.BaseNamedTuple):
            fields = map(convert, kind, cgutils.unpack_tuple(builder, value))
            return context.make_tuple(builder, _pointers_type(kind), list(fields))
        return value

    return convert(signature.args[0], arguments[0])


def shift(pointer: Pointer, count: int) -> Pointer:
    """The pointer `count` elements further on."""
    return pointer[count:]


@replaces(shift, lambda pointer, count: pointer)
def _shift(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(arguments[0], [context.cast(builder, arguments[1], signature.args[1], types.int64)])


def at_address(address: int, dtype: Any) -> Pointer:
    """A pointer to memory that the caller keeps alive. Its extent is unknown, with the JIT off too."""
    memory: Any = (ctypes.c_char * 2**40).from_address(int(address))
    return np.frombuffer(memory, dtype)


@replaces(at_address, lambda address, dtype: types.CPointer(dtype.instance_type))
def _at_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))


def bits_of(value: float) -> Any:
    """The 64 bits of a double, as an unsigned integer."""
    return np.float64(value).view(np.uint64)


@replaces(bits_of, lambda value: types.uint64)
def _bits_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], ir.IntType(64))


def signed_bits(value: float) -> int:
    """The same as a signed integer, which orders positive doubles and puts the others below."""
    return int(np.float64(value).view(np.int64))


replaces(signed_bits, lambda value: types.int64)(_bits_of)


def double_of(bits: Any) -> float:
    """The double that has these 64 bits."""
    return np.uint64(int(bits) % 2**64).view(np.float64)


@replaces(double_of, lambda bits: types.float64)
def _double_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.bitcast(arguments[0], ir.DoubleType())


def read_word(address: int) -> int:
    """The four bytes at any address, aligned or not, as an unsigned integer."""
    return as_int(ctypes.c_uint32.from_address(int(address)).value)


@replaces(read_word, lambda address: types.int64)
def _read_word(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    word = builder.load(builder.inttoptr(arguments[0], _INT32.as_pointer()), align=1)
    return builder.zext(word, ir.IntType(64))


def popcount(word: Any) -> int:
    """The number of bits set in a 64-bit word."""
    return int(word).bit_count()


@replaces(popcount, lambda word: types.int64)
def _popcount(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.ctpop(arguments[0])


def lowest_bit(word: Any) -> int:
    """The place of the lowest bit that is set in a 64-bit word, which has one."""
    return (int(word) & -int(word)).bit_length() - 1


@replaces(lowest_bit, lambda word: types.int64)
def _lowest_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], cgutils.true_bit)


def flag_bits(flags: Pointer, mask: int) -> Any:
    """A word with a bit for each of `FLAGS` bytes, which is set if the byte shares a bit with `mask`."""
    return np.packbits(flags[:FLAGS] & np.uint8(mask), bitorder="little").view("<u8")[0]


@replaces(flag_bits, lambda flags, mask: types.uint64)
def _flag_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = ir.VectorType(ir.IntType(8), FLAGS)
    flags = builder.load(builder.bitcast(arguments[0], vector.as_pointer()), align=1)
    shared = builder.and_(flags, splat(builder, builder.trunc(arguments[1], vector.element), FLAGS))
    return builder.bitcast(builder.icmp_unsigned("!=", shared, ir.Constant(vector, None)), ir.IntType(FLAGS))


def as_vector(builder: Any, pointer: Pointer, index: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), vector.as_pointer())


def splat(builder: Any, value: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.Constant(ir.VectorType(value.type, lanes), None), value, _INT32(0))
    return builder.shuffle_vector(single, single, ir.Constant(ir.VectorType(_INT32, lanes), None))


def add_pair(sums: Pointer, position: int, pairs: Pointer, source: int) -> None:
    """Add two adjacent doubles to two others, in one instruction."""
    sums[position : position + 2] += pairs[source : source + 2]


@replaces(add_pair, lambda sums, position, pairs, source: types.none)
def _add_pair(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    sums, position, pairs, source = arguments
    vector = ir.VectorType(ir.DoubleType(), 2)
    target = as_vector(builder, sums, position, vector)
    addend = builder.load(as_vector(builder, pairs, source, vector), align=8)
    builder.store(builder.fadd(builder.load(target, align=8), addend), target, align=8)
    return context.get_dummy_value()


def least_and_most(keys: Pointer, size: int) -> tuple[int, int]:
    """Of some 32-bit keys. In a plain loop, LLVM turns these comparisons into branches that mispredict."""
    return as_int(keys[:size].min()), as_int(keys[:size].max())


@replaces(least_and_most, lambda keys, size: types.UniTuple(types.int64, 2))
def _least_and_most(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    keys, size = arguments
    vector, first_key = ir.VectorType(_INT32, LANES), splat(builder, builder.load(keys), LANES)
    bounds = {sign: cgutils.alloca_once_value(builder, first_key) for sign in "<>"}
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(LANES)) as (first, _):
        n_left = splat(builder, builder.trunc(builder.sub(size, first), _INT32), LANES)
        inside = builder.icmp_signed("<", ir.Constant(vector, list(range(LANES))), n_left)
        some = builder.select(
            inside, builder.load(as_vector(builder, keys, first, vector), align=4), first_key
        )
        for sign, bound in bounds.items():
            known = builder.load(bound)
            builder.store(builder.select(builder.icmp_signed(sign, some, known), some, known), bound)
    found = []
    for name, bound in zip(("smin", "smax"), bounds.values(), strict=True):
        kind = ir.FunctionType(_INT32, [vector])
        reduce = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.vector.reduce.{name}.v{LANES}i32"
        )
        found.append(builder.zext(builder.call(reduce, [builder.load(bound)]), size.type))
    return context.make_tuple(builder, signature.return_type, found)


def count_smaller(keys: Pointer, size: int, counts: Pointer) -> None:
    """For each of `size` 32-bit keys, count the keys below it: quadratic, but 16 at a time and unbranched."""
    counts[:size] = (keys[:size, None] > keys[None, :size]).sum(axis=1)


@replaces(count_smaller, lambda keys, size, counts: types.none)
def _count_smaller(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    keys, size, counts = arguments
    vector = ir.VectorType(_INT32, LANES)
    zeros = ir.Constant(vector, None)
    total = cgutils.alloca_once(builder, vector)
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(LANES)) as (first, _):
        own = builder.load(as_vector(builder, keys, first, vector), align=4)
        builder.store(zeros, total)
        with cgutils.for_range(builder, size) as other:
            key = splat(builder, builder.load(builder.gep(keys, [other.index])), LANES)
            below = builder.icmp_signed("<", key, own)
            builder.store(builder.add(builder.load(total), builder.zext(below, vector)), total)
        builder.store(builder.load(total), as_vector(builder, counts, first, vector), align=4)
    return context.get_dummy_value()


def prefetch(pointer: Pointer, index: int) -> None:
    """Start loading an element that is needed soon. Any index is harmless."""


@replaces(prefetch, lambda pointer, index: types.none)
def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    address = as_vector(builder, arguments[0], arguments[1], ir.IntType(8))
    kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])
    return context.get_dummy_value()
