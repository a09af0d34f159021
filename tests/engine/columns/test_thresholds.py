from fractions import Fraction

import numpy as np
import pytest

from bocage import TreeClassifier


def threshold(low, high):
    return float(TreeClassifier(ccp_alpha=0).fit([[low], [high]], [0, 1]).model_.tree.threshold[0])


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(0.3048, 0.6096, 0.46), (2, 3, 2.5), (10, 12, 11), (-1, 1, 0), (1988, 1990, 1989), (-1e308, 1e308, 0)],
)
def test_known_thresholds(low, high, expected):
    assert threshold(low, high) == expected


def test_a_threshold_is_a_shortest_decimal_near_the_midpoint():
    random = np.random.default_rng(0)
    for _ in range(300):
        low = random.normal() * 10.0 ** random.integers(-30, 30)
        high = low + abs(low) * 10 ** random.uniform(-13, 2)
        found = Fraction(repr(threshold(low, high)))
        middle, reach = (Fraction(low) + Fraction(high)) / 2, (Fraction(high) - Fraction(low)) / 20
        step = Fraction(10) ** 40
        while abs(round(middle / step) * step - middle) > reach:
            step /= 10
        assert abs(found - middle) <= reach * Fraction(1.01)
        assert (found / step).denominator == 1


def test_adjacent_doubles_use_the_lower():
    assert threshold(0.1, np.nextafter(0.1, 1)) == 0.1
