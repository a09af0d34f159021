"""The one number that is stored, printed, exported and applied for a cut between two values.

It is the shortest decimal within 5% of the gap of the midpoint. That window is a tenth of the gap wide.
It always holds a multiple of the power of ten just below its width, and at most one multiple of the next
power, which is then the shortest. So two candidates are enough.
"""

import math
from decimal import ROUND_HALF_EVEN, Context, Decimal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bocage.engine.runtime.intrinsics import signed_bits
from bocage.engine.runtime.jit import inner, kernel

_WINDOW = 0.05 * (1 + 1e-9)
#: The powers of ten that a double holds exactly.
_POWERS = np.array([float(10**exponent) for exponent in range(23)])
_SIGNED_POWERS = np.array([float(f"1e{exponent}") for exponent in range(-23, 23)])
_DIGITS_PER_BIT = math.log10(2)
_CLOCK_STEPS = np.array([86_400.0, 3_600.0, 600.0, 60.0])
_EXACT = Context(prec=1_500, rounding=ROUND_HALF_EVEN)


def thresholds_between(lows: ArrayLike, highs: ArrayLike, in_seconds: bool) -> NDArray[np.float64]:
    """The thresholds that a tree would store for these cuts."""
    lows, highs = np.array(lows, np.float64), np.array(highs, np.float64)
    found = np.empty(len(lows))
    _round_each(lows, highs, in_seconds, found)
    for cut in np.flatnonzero(np.isnan(found)):
        found[cut] = round_threshold_slowly(float(lows[cut]), float(highs[cut]))
    return found


@kernel
def _round_each(lows: NDArray, highs: NDArray, in_seconds: bool, found: NDArray) -> None:
    for cut in range(len(lows)):
        found[cut] = round_threshold(lows[cut], highs[cut], in_seconds)


@inner
def round_threshold(low: float, high: float, in_seconds: bool) -> float:
    """Return NaN where doubles are too coarse for this arithmetic, and `round_threshold_slowly` is needed."""
    gap = high - low
    if not 1e-20 < gap < 1e20 or gap < 1e-11 * abs(low):
        return np.nan
    middle, reach = low + gap / 2, gap * _WINDOW
    for index in range(len(_CLOCK_STEPS) if in_seconds else 0):
        candidate = np.rint(middle / _CLOCK_STEPS[index]) * _CLOCK_STEPS[index]
        if abs(candidate - middle) <= reach:
            return candidate + 0.0
    exponent = _decimal_digits(2 * reach)
    for _ in range(2):
        # Rounding twice keeps a midpoint such as 5.5 from falling either way on a rounding error.
        power = _POWERS[abs(exponent)]
        multiple = np.rint(np.rint((middle / power if exponent >= 0 else middle * power) * 1024) / 1024)
        candidate = multiple * power if exponent >= 0 else multiple / power
        if abs(candidate - middle) <= reach:
            return candidate + 0.0
        exponent -= 1
    return np.nan


@inner
def _decimal_digits(value: float) -> int:
    """The exponent of the least power of ten above `value`, from that of two. A logarithm is slower."""
    exponent = math.floor(((signed_bits(value) >> 52) - 1023) * _DIGITS_PER_BIT) + 1
    return exponent + (value >= _SIGNED_POWERS[exponent + len(_POWERS)])


def round_threshold_slowly(low: float, high: float) -> float:
    if math.isinf(low) or math.isinf(high):
        # Any finite number is as far from the midpoint as any other, and exports need one.
        return low if math.isfinite(low) else min(math.nextafter(high, -math.inf), 0.0)
    gap = _EXACT.subtract(Decimal(high), Decimal(low))
    middle, reach = _EXACT.fma(gap, Decimal("0.5"), Decimal(low)), _EXACT.multiply(gap, Decimal(_WINDOW))
    widest = (2 * reach).adjusted() + 1
    for exponent in (widest, widest - 1):
        candidate = float(middle.quantize(Decimal(1).scaleb(exponent), context=_EXACT))
        if low <= candidate < high and abs(_EXACT.subtract(Decimal(candidate), middle)) <= reach:
            return candidate + 0.0
    return low
