"""The best cut of a node with a few rows, which most nodes are.

Each row's code is tried as the threshold, against every other row: quadratic, but eight at a time, with
no histogram to clear and no branch that depends on the data. The gain is that of `criteria`. The eight are
columns while a column is being chosen, and rows of the chosen one when its cut is looked up.

`pairs` has, for each sum, a weight and an amount per row. `node` is the total weight, the mean amount per
unit of it, and the least weight of a child.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from bocage.engine.cart.state import NO_GAIN, WIDTH
from bocage.engine.runtime.intrinsics import Pointer, as_vector, replaces, splat

_INT32 = ir.IntType(32)
_INTEGERS, _DOUBLES = ir.VectorType(_INT32, WIDTH), ir.VectorType(ir.DoubleType(), WIDTH)


def _gains(keys: NDArray, pairs: Pointer, n_sums: int, node: tuple) -> NDArray[np.float64]:
    total, mean, least = node
    sums = (keys[:, None] >= keys[None, :]) @ pairs[: 2 * len(keys) * n_sums].reshape(n_sums, len(keys), 2)
    weight = sums[0, :, 0]
    squares, product = np.square(sums[:, :, 1] - weight * mean).sum(axis=0), weight * (total - weight)
    allowed = (keys < keys.max()) & (np.minimum(weight, total - weight) >= least)
    return np.where(allowed, squares * total / np.where(product > 0, product, np.inf), NO_GAIN)


def score_each_key(
    keys: Pointer, size: int, high: int, pairs: Pointer, n_sums: int, node: tuple, gains: Pointer
) -> float:
    """Write the gain of sending left the rows up to each row's key, and return the greatest.

    `high` is the greatest key. `keys` and `gains` need a vector's room to spare.
    """
    gains[:size] = _gains(keys[:size], pairs, n_sums, node)
    return gains[:size].max()


def score_each_column(
    keys: Pointer,
    places: Pointer,
    size: int,
    extremes: Pointer,
    pairs: Pointer,
    n_sums: int,
    node: tuple,
    gains: Pointer,
) -> None:
    """Write the best gains of `WIDTH` columns, and their least and greatest keys.

    A row's keys in those columns are side by side, from its entry in `places`.
    """
    columns = keys[places[:size] + np.arange(WIDTH)[:, None]]
    gains[:WIDTH] = [_gains(column, pairs, n_sums, node).max() for column in columns]
    extremes[: 2 * WIDTH] = [*columns.min(axis=1), *columns.max(axis=1)]


def _filled(value: float) -> Any:
    return ir.Constant(_DOUBLES, [value] * WIDTH)


def _repeated(builder: Any, pointer: Pointer, position: Any) -> Any:
    return splat(builder, builder.load(builder.gep(pointer, [position])), WIDTH)


def _greater(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), one, other)


def _emit_gains(builder: Any, arguments: Any, own: Any, high: Any, keys_of: Callable[[Any], Any]) -> Any:
    """The gains of the thresholds `own`. `keys_of(position)` are a row's keys, lane by lane."""
    *_, size, _, pairs, n_sums, node, _ = arguments
    total, mean, least = (splat(builder, value, WIDTH) for value in cgutils.unpack_tuple(builder, node))
    weight, amount, squares = (cgutils.alloca_once(builder, _DOUBLES) for _ in range(3))
    builder.store(_filled(0.0), squares)
    with cgutils.for_range(builder, n_sums) as which:
        table = builder.gep(pairs, [builder.mul(builder.add(size, size), which.index)])
        builder.store(_filled(0.0), weight)
        builder.store(_filled(0.0), amount)
        with cgutils.for_range(builder, size) as other:
            left = builder.icmp_signed("<=", keys_of(other.index), own)
            for offset, running in enumerate((weight, amount)):
                cell = builder.add(builder.add(other.index, other.index), size.type(offset))
                added = builder.select(left, _repeated(builder, table, cell), _filled(0.0))
                builder.store(builder.fadd(builder.load(running), added), running)
        excess = builder.fsub(builder.load(amount), builder.fmul(builder.load(weight), mean))
        builder.store(builder.fadd(builder.load(squares), builder.fmul(excess, excess)), squares)
    sides = builder.load(weight), builder.fsub(total, builder.load(weight))
    product = builder.fmul(*sides)
    product = builder.select(builder.fcmp_ordered(">", product, _filled(0.0)), product, _filled(np.inf))
    gain = builder.fdiv(builder.fmul(builder.load(squares), total), product)
    for allowed in (
        builder.icmp_signed("<", own, high),
        *(builder.fcmp_ordered(">=", s, least) for s in sides),
    ):
        gain = builder.select(allowed, gain, _filled(NO_GAIN))
    return gain


@replaces(score_each_key, lambda keys, size, high, pairs, n_sums, node, gains: types.float64)
def _score_each_key(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    keys, size, high, *_, gains = arguments
    high, best = splat(builder, builder.trunc(high, _INT32), WIDTH), cgutils.alloca_once(builder, _DOUBLES)
    builder.store(_filled(NO_GAIN), best)
    with cgutils.for_range_slice(builder, size.type(0), size, size.type(WIDTH)) as (first, _):
        n_left = splat(builder, builder.trunc(builder.sub(size, first), _INT32), WIDTH)
        inside = builder.icmp_signed("<", ir.Constant(_INTEGERS, list(range(WIDTH))), n_left)
        own = builder.select(inside, builder.load(as_vector(builder, keys, first, _INTEGERS), align=4), high)
        gain = _emit_gains(builder, arguments, own, high, lambda row: _repeated(builder, keys, row))
        builder.store(gain, as_vector(builder, gains, first, _DOUBLES), align=8)
        builder.store(_greater(builder, gain, builder.load(best)), best)
    found = builder.load(best)
    for distance in (4, 2, 1):
        partners = ir.Constant(_INTEGERS, [lane ^ distance for lane in range(WIDTH)])
        found = _greater(builder, found, builder.shuffle_vector(found, found, partners))
    return builder.extract_element(found, _INT32(0))


@replaces(score_each_column, lambda keys, places, size, extremes, pairs, n_sums, node, gains: types.none)
def _score_each_column(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    keys, places, size, extremes, *_, gains = arguments
    index = size.type

    def keys_of(row: Any) -> Any:
        place = builder.zext(builder.load(builder.gep(places, [row])), index)
        return builder.load(as_vector(builder, keys, place, _INTEGERS), align=4)

    bounds = {sign: cgutils.alloca_once_value(builder, keys_of(index(0))) for sign in "<>"}
    with cgutils.for_range(builder, size) as row:
        for sign, bound in bounds.items():
            own, known = keys_of(row.index), builder.load(bound)
            builder.store(builder.select(builder.icmp_signed(sign, own, known), own, known), bound)
    low, high = map(builder.load, bounds.values())
    builder.store(low, as_vector(builder, extremes, index(0), _INTEGERS), align=4)
    builder.store(high, as_vector(builder, extremes, index(WIDTH), _INTEGERS), align=4)
    best = cgutils.alloca_once_value(builder, _filled(NO_GAIN))
    with cgutils.for_range(builder, size) as row:
        gain = _emit_gains(builder, arguments, keys_of(row.index), high, keys_of)
        builder.store(_greater(builder, gain, builder.load(best)), best)
    builder.store(builder.load(best), as_vector(builder, gains, index(0), _DOUBLES), align=8)
    return context.get_dummy_value()
