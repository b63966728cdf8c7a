"""Elementary functions without branches or calls, so that loops over them vectorise.

numba would call the C library once for each number. These agree with it to a few units in the
last place, and give NaN for an argument that is not finite or whose result would not be.
"""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic
from numba.types import float64

from edacore.kernels import Word, inline

# Beyond this, a sine depends more on how its argument was rounded than on the argument.
LARGEST_ANGLE = 2.0**30

# Adding this rounds a float to a whole number, which then stands in the lowest bits.
_ROUNDER = 1.5 * 2.0**52
_PI_REST = 1.2246467991473532e-16
_LN2, _LN2_REST = math.log(2), 2.3190468138462996e-17
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LEAST_NORMAL = float(np.finfo(float).tiny)

# Taylor series, highest term first.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(10, 0, -1))
_EXPM1 = tuple(1 / math.factorial(k) for k in range(13, 0, -1))
_ATANH = tuple(2 / (2 * k + 1) for k in range(9, -1, -1))


def _horner(_: Any, coefficients: Any, x: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        value = builder.extract_value(args[0], 0)
        for term in range(1, len(coefficients)):
            value = builder.fma(value, args[1], builder.extract_value(args[0], term))
        return value

    return float64(coefficients, float64), generate


# Spelt out term by term: LLVM does not unroll a long loop, and then cannot vectorise around it.
_polynomial = intrinsic(_horner)


@inline
def fma(a: float, b: float, c: float) -> Word:
    """a * b + c with one rounding."""
    return _polynomial((a, c), b)


@inline
def _bits(x: float) -> Word:
    return np.float64(x).view(np.int64)


@inline
def _from_bits(bits: int) -> Word:
    return np.int64(bits).view(np.float64)


@inline
def sine(x: float, shift: float) -> Word:
    """sin(x + shift * pi), so that a shift of 0.5 gives the cosine."""
    rounded = fma(x, 1 / math.pi, shift) + _ROUNDER
    turns = (rounded - _ROUNDER) - shift
    rest = fma(turns, -_PI_REST, fma(turns, -math.pi, x))
    square = rest * rest
    value = fma(rest * square, _polynomial(_SINE, square), rest)
    value = _from_bits(_bits(value) ^ (_bits(rounded) << 63))
    return value if abs(x) <= LARGEST_ANGLE else np.nan


@inline
def _exp_parts(x: float) -> tuple[Word, Word]:
    """`power` and `excess` such that exp(x) = power * (1 + excess)."""
    rounded = fma(x, 1 / _LN2, _ROUNDER)
    doublings = rounded - _ROUNDER
    rest = fma(doublings, -_LN2_REST, fma(doublings, -_LN2, x))
    return _from_bits((_bits(rounded) + 1023) << 52), rest * _polynomial(_EXPM1, rest)


@inline
def exp(x: float) -> Word:
    """e to the power of x; 0 below -708, and NaN from 709 on."""
    power, excess = _exp_parts(x)
    value = fma(power, excess, power) if x > -708.0 else x - x
    return value if x < 709.0 else np.nan


@inline
def tanh(x: float) -> Word:
    """The hyperbolic tangent."""
    power, excess = _exp_parts(2 * abs(x) if abs(x) < 20.0 else 40.0)
    grown = fma(power, excess, power - 1)
    return math.copysign(grown / (grown + 2), x) + (x - x)


@inline
def log(x: float) -> Word:
    """The natural logarithm; NaN below the least normal number."""
    doublings = (_bits(x) - _SQRT_HALF_BITS) >> 52
    near_one = _from_bits(_bits(x) - (doublings << 52))
    ratio = (near_one - 1) / (near_one + 1)
    value = fma(float(np.int32(doublings)), _LN2, ratio * _polynomial(_ATANH, ratio * ratio))
    return value if (x >= _LEAST_NORMAL) & (x < np.inf) else np.nan
