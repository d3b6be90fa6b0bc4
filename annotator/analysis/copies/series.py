"""Sums a polynomial over the values of a loop's counter, in closed form."""

from __future__ import annotations

from functools import cache, reduce
from math import gcd, lcm
from typing import NamedTuple

from ...ir.polynomial import ONE, ZERO, Poly, Symbol


class Ratio(NamedTuple):
    """Its value is an integer, though its coefficients need not be."""

    top: Poly
    bottom: int = 1

    def plus(self, other: Ratio) -> Ratio:
        bottom = lcm(self.bottom, other.bottom)
        top = self.top * (bottom // self.bottom) + other.top * (bottom // other.bottom)
        common = reduce(gcd, top.terms.values(), bottom)
        return Ratio(Poly({key: f // common for key, f in top.terms.items()}), bottom // common)

    def times(self, factor: Poly) -> Ratio:
        return Ratio(self.top * factor, self.bottom)


def summed(value: Ratio, counter: Symbol, low: Poly, high: Poly) -> Ratio:
    """Over `low` to `high` inclusive, given that `high` is at least `low - 1`."""
    result, rest, power = Ratio(ZERO), value.top, 0
    while rest.terms:
        rest, coefficient = rest.split(counter)
        for parts in range(power + 1):
            span = _falling(high + 1, parts + 1) - _falling(low, parts + 1)
            term = coefficient * span * _stirling(power, parts)
            result = result.plus(Ratio(term, value.bottom * (parts + 1)))
        power += 1
    return result


def _falling(value: Poly, factors: int) -> Poly:
    return reduce(lambda product, index: product * (value - index), range(factors), ONE)


@cache
def _stirling(power: int, parts: int) -> int:
    """How much of each falling power makes up an ordinary one."""
    if not power or not parts:
        return int(power == parts)
    return parts * _stirling(power - 1, parts) + _stirling(power - 1, parts - 1)
