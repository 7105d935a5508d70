"""exp, log and their kin, written with no calls and no branches, so that a loop over them is vectorised.

The C library's take one number at a time, and are several times slower. These are right to a few units
in the last place.

numba copies them into `machine.run`, and renews its cache only when machine.py changes: touch that too.
"""

import math
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

_inlined = numba.njit(fastmath={"contract"}, error_model="numpy", forceinline=True, no_cpython_wrapper=True)

_LOG_TWO = math.log(2)
_LOG_TWO_HIGH = float.fromhex("0x1.62e42feep-1")
_LOG_TWO_LOW = float.fromhex("0x1.a39ef35793c76p-33")
"""log 2 in two parts. A whole multiple of the first is exact."""
_ROUNDER = 1.5 * 2.0**52
"""Adding this rounds a number to a whole one, which is then in the sum's last bits."""
_ROUNDER_BITS = int(np.float64(_ROUNDER).view(np.int64))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LEAST_NORMAL = 2.0**-1022

# Coefficients, from the highest power down.
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(13, 1, -1))
_ARCTANH_SERIES = tuple(2 / k for k in range(21, 0, -2))
_STIRLING_SERIES = (-3617 / 122400, 1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_STIRLING_SLOPES = tuple((2 * k - 15) * each for k, each in enumerate(_STIRLING_SERIES))
_STIRLING_FROM = 8
_ERFCX_CENTRE = 3.75


def _erfcx_series() -> tuple[float, ...]:
    """(1 + 2x) erfcx(x) is nearly a polynomial in (x − c) / (x + c) (Shepherd and Laframboise, 1981)."""

    def smooth(t: Any) -> Any:
        x = _ERFCX_CENTRE * (1 + t) / (1 - t)
        return (1 + 2 * x) * erfcx(x)

    return tuple(map(float, Chebyshev.interpolate(smooth, 22).convert(kind=Polynomial).coef[::-1]))


_ERFCX_SERIES = _erfcx_series()


@intrinsic
def _polynomial(typing_context: Any, coefficients: Any, x: Any) -> Any:
    """By Estrin's scheme, written out in full. Its steps do not wait for each other, as Horner's do."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        fused = ("contract",)
        terms = cgutils.unpack_tuple(builder, arguments[0])[::-1]
        power = arguments[1]
        while len(terms) > 1:
            higher = [builder.fmul(term, power, flags=fused) for term in terms[1::2]]
            pairs = [builder.fadd(*pair, flags=fused) for pair in zip(terms[::2], higher, strict=False)]
            terms = pairs + terms[2 * len(pairs) :]
            power = builder.fmul(power, power)
        return terms[0]

    return numba.float64(coefficients, x), generate


@_inlined
def _clipped(x: float, low: float, high: float) -> float:
    """NaN stays NaN."""
    x = low if x < low else x
    return high if x > high else x


@_inlined
def _power_of_two(k: int) -> float:
    return np.int64((k + 1023) << 52).view(np.float64)  # type: ignore[return-value]


@_inlined
def _split_exp(x: float) -> tuple[Any, float]:
    """k and f, with exp(x) = 2ᵏ (1 + f)."""
    rounded = x * (1 / _LOG_TWO) + _ROUNDER
    k = rounded - _ROUNDER
    r = x - k * _LOG_TWO_HIGH - k * _LOG_TWO_LOW
    return np.float64(rounded).view(np.int64) - _ROUNDER_BITS, r + r * r * _polynomial(_EXP_SERIES, r)


@_inlined
def exp(x: float) -> float:
    k, f = _split_exp(_clipped(x, -746.0, 710.0))
    # In two steps, so that it overflows and underflows where it should.
    return (1 + f) * _power_of_two(k >> 1) * _power_of_two(k - (k >> 1))


@_inlined
def expm1(x: float) -> float:
    k, f = _split_exp(_clipped(x, -40.0, 710.0))
    half = _power_of_two(k - 1)
    return 2 * (half * f + (half - 0.5))


@_inlined
def _log_of_ratio(s: float) -> float:
    """log((1 + s) / (1 − s)), for a ratio between √½ and √2."""
    return s * _polynomial(_ARCTANH_SERIES, s * s)


@_inlined
def log(x: float) -> float:
    tiny = x < _LEAST_NORMAL
    bits = np.float64(x * 2.0**54 if tiny else x).view(np.int64)
    k = (bits - _ROOT_HALF_BITS) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    power = np.int64(k + _ROUNDER_BITS).view(np.float64) - (_ROUNDER + 54 if tiny else _ROUNDER)
    result = power * _LOG_TWO + _log_of_ratio((m - 1) / (m + 1))
    result = result if x < np.inf else x
    result = -np.inf if x == 0 else result
    return np.nan if x < 0 else result


@_inlined
def log1p(x: float) -> float:
    rounded = 1 + x
    lost = (x - (rounded - 1)) / rounded
    return log(rounded) + (lost if abs(lost) < 1 else 0.0)


@_inlined
def log_sigmoid(x: float) -> tuple[float, float]:
    """log σ(x) = min(x, 0) − log(1 + exp(−|x|)), and its derivative."""
    k, f = _split_exp(_clipped(-abs(x), -708.0, 0.0))
    small = (1 + f) * _power_of_two(k)
    halved = small > math.sqrt(2) - 1
    above = small - 1 if halved else small
    below = small + (3.0 if halved else 2.0)
    # One division serves both results.
    inverse = 1 / (below * (1 + small))
    rest = _log_of_ratio(above * (1 + small) * inverse) + (_LOG_TWO if halved else 0.0)
    return (0.0 if x > 0 else x) - rest, (small if x > 0 else 1.0) * below * inverse


@_inlined
def log_ndtr(z: float) -> tuple[float, float]:
    """log Φ(z), and its derivative."""
    x = _clipped(abs(z), 0.0, 1e300) * math.sqrt(0.5)
    scaled_tail = _polynomial(_ERFCX_SERIES, (x - _ERFCX_CENTRE) / (x + _ERFCX_CENTRE)) / (2 + 4 * x)
    bell = exp(-z * z / 2)
    tail = scaled_tail * bell
    mass = scaled_tail if z < 0 else 1 - tail
    inverse = 1 / mass
    value = log(mass) + (-z * z / 2 if z < 0 else (1 - mass - tail) * inverse)
    return value, (1.0 if z < 0 else bell) * inverse * (1 / math.sqrt(2 * math.pi))


@_inlined
def stirling_remainder(x: float) -> tuple[float, float]:
    """log Γ(x) − (x − ½) log x + x − ½ log 2π, and its derivative. Γ(x + 1) = x Γ(x) moves a small x up."""
    small = x < _STIRLING_FROM
    moved = x + _STIRLING_FROM if small else x
    inverse = 1 / moved
    square = inverse * inverse
    value = inverse * _polynomial(_STIRLING_SERIES, square)
    slope = square * _polynomial(_STIRLING_SLOPES, square)
    product = 1.0
    product_slope = 0.0
    for k in range(1, _STIRLING_FROM):
        product_slope = product_slope * (x + k) + product
        product *= x + k
    log_ratio = -log(x * inverse)
    # (moved − ½) log moved − (x + ½) log x − log product, with its powers of `moved` gathered.
    steps = (x + 0.5) * log_ratio - log(product * square * square * square * inverse) - _STIRLING_FROM
    steps_slope = log_ratio - inverse / 2 - (product / 2 + x * product_slope) / (x * product)
    return value + (steps if small else 0.0), slope + (steps_slope if small else 0.0)
