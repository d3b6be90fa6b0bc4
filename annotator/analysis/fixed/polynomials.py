"""The constants and polynomials of the integer runtime, derived in exact arithmetic.

Each polynomial starts as a power series on [0, 1] with a known tail. Chebyshev economization
lowers its degree, and adds a known amount to its error at each step. No coefficient is stored.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from math import comb, factorial, isqrt

_BITS = 100
SLACK = Fraction(1, 1 << 76)
"""More than the tail of any series here, and the effect on it of the constants' own errors."""
_SPARE_BITS = 4
"""Rounding costs about this many bits anyway, so a higher degree would be wasted."""


def _shortened(value: Fraction) -> Fraction:
    return Fraction(round(value * (1 << _BITS)), 1 << _BITS)


def _root(value: Fraction) -> Fraction:
    return Fraction(isqrt(int(value * (1 << 2 * _BITS))), 1 << _BITS)


def _odd_series(n: int, sign: int) -> Fraction:
    """atan(1/n) for a negative sign, and atanh(1/n) for a positive one."""
    terms = (Fraction(sign**k, (2 * k + 1) * n ** (2 * k + 1)) for k in range(36))
    return sum(terms, Fraction())


PI = _shortened(16 * _odd_series(5, -1) - 4 * _odd_series(239, -1))
LN2 = _shortened(2 * _odd_series(3, 1))
ROOT_HALF = _root(Fraction(1, 2))


def _substituted(terms: Sequence[Fraction], constant: int, slope: int) -> list[Fraction]:
    """The same polynomial in z, where its variable is constant + slope z."""
    whole = [round(term * (1 << 3 * _BITS)) for term in terms]
    sums = (
        sum(whole[k] * comb(k, power) * constant ** (k - power) for k in range(power, len(terms)))
        for power in range(len(terms))
    )
    return [Fraction(total * slope**power, 1 << 3 * _BITS) for power, total in enumerate(sums)]


def _binomial(exponent: Fraction, middle: Fraction) -> list[Fraction]:
    """(1 + z)^exponent, from its value at z = 1/2, where each term is a third of the last."""
    terms = [middle]
    for k in range(51):
        terms.append(terms[-1] * (exponent - k) / (3 * (k + 1)))
    return _substituted(terms, -1, 2)


def _mean(series: Sequence[Fraction], power: int) -> list[Fraction]:
    """The mean of f(z s^power) for s in [0, 1], which errs by no more than f does."""
    return [term / (power * k + 1) for k, term in enumerate(series)]


def _reciprocal() -> list[Fraction]:
    return _binomial(Fraction(-1), Fraction(2, 3))


SERIES: dict[str, Callable[[], list[Fraction]]] = {
    # (sqrt(1 + z) - 1) / z
    "sqrt": lambda: _mean(_binomial(Fraction(-1, 2), _root(Fraction(1, 6))), 1),
    # (2^z - 1) / z
    "exp": lambda: [LN2**k / factorial(k) for k in range(1, 26)],
    # log(1 + z) / z
    "log": lambda: _mean(_reciprocal(), 1),
    # sin(t pi / 2) / t, for z = t^2
    "sin": lambda: [(-1) ** (k // 2) * (PI / 2) ** k / factorial(k) for k in range(1, 33, 2)],
    # atan(t) / t, for z = t^2
    "atan": lambda: _mean(_reciprocal(), 2),
    # acos(z) / sqrt(2 - 2 z)
    "acos": lambda: _substituted(
        [Fraction(comb(2 * k, k), (2 * k + 1) * 8**k) for k in range(72)], 1, -1
    ),
}


@dataclass(frozen=True)
class Polynomial:
    coefficients: tuple[int, ...]
    """From the constant term up, with one bit less of fraction than the width."""
    error: Fraction
    """Of Horner's rule in integers against the function, for any z in [0, 1)."""


def _chebyshev(degree: int) -> list[int]:
    """The polynomial that swings between -1 and 1 on [0, 1]."""
    return [
        (-1) ** (degree - k) * 4**k * degree * comb(degree + k, 2 * k) // (degree + k)
        for k in range(degree + 1)
    ]


def _economized(series: list[Fraction], allowed: Fraction) -> tuple[list[Fraction], Fraction]:
    error = SLACK
    while True:
        swing = _chebyshev(len(series) - 1)
        weight = series[-1] / swing[-1]
        if error + abs(weight) > allowed:
            return series, error
        series = [term - weight * c for term, c in zip(series[:-1], swing, strict=False)]
        error += abs(weight)


def _horner_error(exact: Sequence[Fraction], rounded: Sequence[int]) -> Fraction:
    """In units. Each step cuts the magnitude of its product, whose sign is the next term's."""
    above = below = Fraction()
    for value, whole, following in zip(exact, rounded, [*rounded[1:], 0], strict=True):
        above += max(Fraction(), whole - value + (following < 0))
        below += max(Fraction(), value - whole + (following > 0))
    return max(above, below)


@cache
def polynomial(name: str, width: int) -> Polynomial:
    one = 1 << width - 1
    series = [_shortened(term) for term in SERIES[name]()]
    series, error = _economized(series, Fraction(1 << _SPARE_BITS, 1 << width))
    exact = [term * one for term in series]
    rounded = tuple(map(round, exact))
    return Polynomial(rounded, error + _horner_error(exact, rounded) / one)


@dataclass(frozen=True)
class Constant:
    value: Fraction
    bits: int
    """Of its fraction."""

    @property
    def raw(self) -> int:
        return round(self.value * (1 << self.bits))

    @property
    def error(self) -> Fraction:
        return abs(Fraction(self.raw, 1 << self.bits) - self.value) + SLACK


def constants(width: int) -> dict[str, Constant]:
    return {
        "root_half": Constant(ROOT_HALF, width),
        "log2_e": Constant(1 / LN2, width - 1),
        "ln_2": Constant(LN2, width - 1),
        "turns": Constant(1 / (2 * PI), width + 2),
        "pi": Constant(PI, width - 2),
        "half_pi": Constant(PI / 2, width - 2),
        # The line that is nearest to 1 / d on [1/2, 1], within a 17th.
        "intercept": Constant(Fraction(48, 17) - 2, width - 1),
        "slope": Constant(Fraction(32, 17), width - 1),
    }
