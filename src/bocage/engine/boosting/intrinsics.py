"""The machine instructions that only boosting needs, in the manner of `engine.runtime.intrinsics`."""

import threading
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from bocage.engine.runtime.intrinsics import Pointer, as_vector, replaces

#: Histograms are padded to a multiple of this many bins, and worked on a vector at a time.
STRIDE = 8
#: Adding this to a double below 2 ** 51 rounds it to a whole number, and leaves that in the low bits.
ROUNDER = 1.5 * 2**52

_INT32 = ir.IntType(32)
_EXCHANGING = threading.Lock()


def add_cell(sums: Pointer, position: int, cells: Pointer, source: int) -> None:
    """Add two adjacent 64-bit integers to two others, in one instruction."""
    sums[position : position + 2] += cells[source : source + 2]


@replaces(add_cell, lambda sums, position, cells, source: types.none)
def _add_cell(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    sums, position, cells, source = arguments
    vector = ir.VectorType(ir.IntType(64), 2)
    target = as_vector(builder, sums, position, vector)
    addend = builder.load(as_vector(builder, cells, source, vector), align=8)
    builder.store(builder.add(builder.load(target, align=8), addend), target, align=8)
    return context.get_dummy_value()


def add_word(lanes: Pointer, pitch: int, word: int, width: int, cells: Pointer, source: int) -> None:
    """Add one cell to `width` histograms, `pitch` apart, at the bins that the bytes of `word` name."""
    for lane in range(width):
        add_cell(lanes, lane * pitch + 2 * (word >> 8 * lane & 255), cells, source)


@replaces(add_word, lambda lanes, pitch, word, width, cells, source: types.none)
def _add_word(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes, pitch, word, width, cells, source = arguments
    vector, number = ir.VectorType(ir.IntType(64), 2), ir.IntType(64)
    addend = builder.load(as_vector(builder, cells, source, vector), align=8)
    done = builder.append_basic_block()
    for lane in range(8):
        code = builder.and_(builder.lshr(word, number(8 * lane)), number(255))
        position = builder.add(builder.mul(pitch, number(lane)), builder.shl(code, number(1)))
        target = as_vector(builder, lanes, position, vector)
        builder.store(builder.add(builder.load(target, align=8), addend), target, align=8)
        following = builder.append_basic_block()
        builder.cbranch(builder.icmp_signed(">", width, number(lane + 1)), following, done)
        builder.position_at_end(following)
    builder.branch(done)
    builder.position_at_end(done)
    return context.get_dummy_value()


def round_cell(pairs: Pointer, source: int, scales: tuple, bits: int, cells: Pointer, position: int) -> None:
    """Scale two adjacent floats and round them. The second is moved up by `bits`, above a count of one."""
    gradient, hessian = np.rint(pairs[source : source + 2] * np.array(scales)).astype(np.int64)
    cells[position : position + 2] = gradient, (hessian << bits) + 1


@replaces(round_cell, lambda pairs, source, scales, bits, cells, position: types.none)
def _round_cell(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pairs, source, scales, bits, cells, position = arguments
    doubles, integers = ir.VectorType(ir.DoubleType(), 2), ir.VectorType(ir.IntType(64), 2)
    factors, rounder = ir.Constant(doubles, None), ir.Constant(doubles, [ROUNDER] * 2)
    for lane, scale in enumerate(cgutils.unpack_tuple(builder, scales)):
        factors = builder.insert_element(factors, scale, _INT32(lane))
    pair = builder.load(as_vector(builder, pairs, source, ir.VectorType(ir.FloatType(), 2)), align=4)
    rounded = builder.fadd(builder.fmul(builder.fpext(pair, doubles), factors), rounder)
    cell = builder.sub(builder.bitcast(rounded, integers), builder.bitcast(rounder, integers))
    cell = builder.shl(cell, builder.insert_element(ir.Constant(integers, None), bits, _INT32(1)))
    cell = builder.add(cell, ir.Constant(integers, [0, 1]))
    builder.store(cell, as_vector(builder, cells, position, integers), align=8)
    return context.get_dummy_value()


def accumulate(cells: Pointer, size: int, sums: Pointer) -> None:
    """Write the running sums of the cells' first halves, then of their second. `size` is in whole STRIDEs."""
    sums[: 2 * size] = cells[: 2 * size].reshape(size, 2).cumsum(axis=0).T.ravel()


@replaces(accumulate, lambda cells, size, sums: types.none)
def _accumulate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cells, size, sums = arguments
    vector = ir.VectorType(ir.IntType(64), STRIDE)
    zeros = ir.Constant(vector, None)

    def pick(one: Any, other: Any, lanes: Any) -> Any:
        return builder.shuffle_vector(one, other, ir.Constant(ir.VectorType(_INT32, STRIDE), list(lanes)))

    carries = [cgutils.alloca_once_value(builder, zeros) for _ in range(2)]
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(STRIDE)) as (first, _):
        starts = [builder.add(builder.add(first, first), size.type(half * STRIDE)) for half in range(2)]
        mixed = [builder.load(as_vector(builder, cells, start, vector), align=8) for start in starts]
        for half, carry in enumerate(carries):
            running = pick(mixed[0], mixed[1], range(half, 2 * STRIDE, 2))
            for gap in (1, 2, 4):
                running = builder.add(running, pick(zeros, running, range(STRIDE - gap, 2 * STRIDE - gap)))
            before, position = builder.load(carry), builder.add(first, size) if half else first
            builder.store(builder.add(running, before), as_vector(builder, sums, position, vector), align=8)
            builder.store(builder.add(before, pick(running, zeros, [STRIDE - 1] * STRIDE)), carry)
    return context.get_dummy_value()


def padded(count: Any) -> Any:
    """Round up to whole STRIDEs."""
    return (count + STRIDE - 1) & -STRIDE


@replaces(padded, lambda count: types.int64)
def _padded(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (count,) = arguments
    return builder.and_(builder.add(count, count.type(STRIDE - 1)), count.type(-STRIDE))


def sum_block(gradient: Pointer, hessian: Pointer, size: int, sums: Pointer) -> None:
    """Write the sums of the gradients' sizes, the hessians and the squared gradients of `size` rows.

    `size` is in whole STRIDEs. Each place in a STRIDE is summed apart, and then the places in order, so that
    the rounding is the same whatever the width of the processor's vectors.
    """
    for index, terms in enumerate((abs(gradient[:size]), hessian[:size], gradient[:size] ** 2)):
        sums[index] = terms.reshape(-1, STRIDE).cumsum(axis=0)[-1].cumsum()[-1]


@replaces(sum_block, lambda gradient, hessian, size, sums: types.none)
def _sum_block(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    *columns, size, sums = arguments
    vector = ir.VectorType(ir.DoubleType(), STRIDE)
    kind = ir.FunctionType(vector, [vector])
    absolute = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fabs.v{STRIDE}f64")
    totals = [cgutils.alloca_once_value(builder, ir.Constant(vector, None)) for _ in range(3)]
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(STRIDE)) as (first, _):
        gradient, hessian = (builder.load(as_vector(builder, one, first, vector), align=8) for one in columns)
        terms = builder.call(absolute, [gradient]), hessian, builder.fmul(gradient, gradient)
        for total, term in zip(totals, terms, strict=True):
            builder.store(builder.fadd(builder.load(total), term), total)
    for index, total in enumerate(totals):
        places = [builder.extract_element(builder.load(total), _INT32(place)) for place in range(STRIDE)]
        builder.store(reduce(builder.fadd, places), builder.gep(sums, [_INT32(index)]))
    return context.get_dummy_value()


def publish(flag: Pointer, value: int) -> None:
    """Set a flag. A thread that `observe`s the value also sees all that was written before it."""
    flag[0] = value


@replaces(publish, lambda flag, value: types.none)
def _publish(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.atomic_rmw("xchg", *arguments, "release")
    return context.get_dummy_value()


def observe(flag: Pointer) -> int:
    """Read a flag that another thread sets, after the short rest that a waiting loop should take."""
    return flag[0]


@replaces(observe, lambda flag: types.int64)
def _observe(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if builder.module.triple.startswith("x86"):
        kind = ir.FunctionType(ir.VoidType(), [])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse2.pause"), [])
    return builder.load_atomic(arguments[0], "acquire", 8)


def exchange(flag: Pointer, old: int, new: int) -> bool:
    """Set a flag to `new` if it is `old`, and say whether it was. One thread at most succeeds."""
    with _EXCHANGING:
        if was_old := flag[0] == old:
            flag[0] = new
    return was_old


@replaces(exchange, lambda flag, old, new: types.boolean)
def _exchange(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(builder.cmpxchg(*arguments, "acq_rel", "acquire"), 1)
