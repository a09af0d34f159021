"""Each row's gradient and hessian, from its scores.

loss        answer           gradient           hessian
squared     score            answer - y         1
quantile    score            1 - q, 0 or -q     1
Poisson     exp(score)       answer - y         answer
Tweedie     exp(score)       a - b              (2 - p) a + (p - 1) b, with a = answer^(2 - p)
                                                and b = y answer^(1 - p)
logistic    sigmoid(score)   answer - y         answer (1 - answer)
softmax     one per class    as logistic, for each class
"""

import math

import numpy as np

from bocage.engine.boosting.intrinsics import ROUNDER, padded, sum_block
from bocage.engine.boosting.state import (
    BLOCK,
    LOGISTIC,
    POISSON,
    QUANTILE,
    SOFTMAX,
    SQUARED,
    TWEEDIE,
    TargetArrays,
)
from bocage.engine.runtime.intrinsics import Pointer, double_of, shift, signed_bits
from bocage.engine.runtime.jit import inner

_LOG_2 = math.log(2)
#: These two keep every gradient and hessian within a float32.
_MOST_EXPONENT = 60.0
_MOST_GRADIENT = 1e30


@inner
def _exp(x: float) -> float:
    """To eight digits, in arithmetic that compiles to vectors."""
    x = min(max(x, -_MOST_EXPONENT), _MOST_EXPONENT)
    rounded = x * (1 / _LOG_2) + ROUNDER
    r = x - (rounded - ROUNDER) * _LOG_2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r / 5040))))))
    return series * double_of(((signed_bits(rounded) + 1023) & 2047) << 52)


@inner
def find_gradients(outcome: TargetArrays, n_rows: int, block: int, scratch: Pointer) -> None:
    first = block * BLOCK
    count, loss, n_scores = min(BLOCK, n_rows - first), outcome.loss, outcome.n_scores
    y, gradient, hessian = shift(outcome.y, first), scratch, shift(scratch, BLOCK)
    top, total = shift(scratch, 2 * BLOCK), shift(scratch, 3 * BLOCK)
    if loss == SOFTMAX:
        _normalise(shift(outcome.scores, first), n_rows, n_scores, count, top, total)
    for index in range(n_scores):
        score = shift(outcome.scores, index * n_rows + first)
        if loss == SQUARED:
            for row in range(count):
                gradient[row] = min(max(score[row] - y[row], -_MOST_GRADIENT), _MOST_GRADIENT)
                hessian[row] = 1.0
        elif loss == QUANTILE:
            for row in range(count):
                gradient[row] = (score[row] > y[row]) - outcome.quantile * (score[row] != y[row])
                hessian[row] = 1.0
        elif loss == POISSON:
            for row in range(count):
                answer = _exp(score[row])
                gradient[row], hessian[row] = answer - y[row], answer
        elif loss == TWEEDIE:
            rising, falling = 2 - outcome.power, outcome.power - 1
            for row in range(count):
                above, below = _exp(rising * score[row]), y[row] * _exp(-falling * score[row])
                gradient[row], hessian[row] = above - below, rising * above + falling * below
        elif loss == LOGISTIC:
            for row in range(count):
                answer = 1 / (1 + _exp(-score[row]))
                gradient[row], hessian[row] = answer - y[row], answer * (1 - answer)
        else:
            for row in range(count):
                answer = _exp(score[row] - top[row]) / total[row]
                gradient[row], hessian[row] = answer - (y[row] == index), answer * (1 - answer)
        _store(outcome, n_rows, index, block, count, gradient, hessian)


@inner
def _normalise(scores: Pointer, n_rows: int, n_scores: int, count: int, top: Pointer, total: Pointer) -> None:
    for row in range(count):
        top[row], total[row] = scores[row], 0.0
    for index in range(1, n_scores):
        for row in range(count):
            top[row] = max(top[row], scores[index * n_rows + row])
    for index in range(n_scores):
        for row in range(count):
            total[row] += _exp(scores[index * n_rows + row] - top[row])


@inner
def _store(
    outcome: TargetArrays,
    n_rows: int,
    index: int,
    block: int,
    count: int,
    gradient: Pointer,
    hessian: Pointer,
) -> None:
    first = block * BLOCK
    for row in range(count if outcome.weighted else 0):
        gradient[row] *= outcome.weight[first + row]
        hessian[row] *= outcome.weight[first + row]
    for row in range(count if outcome.holds_out else 0):
        kept = np.float64(outcome.held_out[first + row] == 0)
        gradient[row] *= kept
        hessian[row] *= kept
    out = shift(outcome.gradients, 2 * (index * n_rows + first))
    for row in range(count):
        out[2 * row], out[2 * row + 1] = gradient[row], hessian[row]
    for row in range(count, padded(count)):
        gradient[row] = hessian[row] = 0.0
    sums = shift(outcome.block_sums, 3 * (block * outcome.n_scores + index))
    sum_block(gradient, hessian, padded(count), sums)


@inner
def _scale_for(total: float, bits: int) -> float:
    """The greatest power of two that keeps `total` below 2 ** bits."""
    exponent = (signed_bits(max(total, 1e-40)) >> 52) - 1022
    return double_of((1023 + bits - exponent) << 52)


@inner
def choose_units(size: float, curvature: float, count_bits: int) -> tuple[float, float]:
    """What to multiply gradients and hessians by, given the sums of their sizes. Rounding has a spare bit."""
    return _scale_for(size, 50), _scale_for(curvature, min(62 - count_bits, 50))
