"""Powers and logarithms whose last bits are the same everywhere: IEEE fixes only + - * / and sqrt."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bkmref.kernels.layered_data import Integers


def exp2(exponent: float) -> float:
    whole, fraction = divmod(round(exponent * 4096), 4096)
    result, root = 1.0, 2.0
    for bit in reversed(range(12)):
        root = math.sqrt(root)
        result *= root if fraction >> bit & 1 else 1
    return math.ldexp(result, whole)


def log2(value: float) -> float:
    """Rounded down to 1/65536."""
    mantissa, whole = math.frexp(value)
    fraction, mantissa = 0, 2 * mantissa
    for _ in range(16):
        mantissa *= mantissa
        fraction = 2 * fraction + (mantissa >= 2)
        mantissa /= 2 if mantissa >= 2 else 1
    return whole - 1 + fraction / 65536


def power(base: NDArray[Any], sixteenths: int) -> NDArray[Any]:
    """`base` to a power below 1."""
    result = np.ones_like(base)
    while sixteenths:
        base = np.sqrt(base)
        if sixteenths & 8:
            result *= base
        sixteenths = 2 * sixteenths & 15
    return result


def price(frequencies: Integers, precision: int) -> Integers:
    """What symbols cost, in eighths of a bit."""
    return 8 * precision - _rounding_points().searchsorted(frequencies)


@cache
def _rounding_points() -> NDArray[np.float64]:
    return np.array([exp2((eighth + 0.5) / 8) for eighth in range(8 * 16)])
