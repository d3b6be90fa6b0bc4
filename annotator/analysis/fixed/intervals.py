"""Intervals of real numbers, rounded outward."""

from __future__ import annotations

import math
from fractions import Fraction
from math import inf, nextafter
from typing import NamedTuple

_SPLITTER = 2.0**27 + 1


class Interval(NamedTuple):
    low: float
    high: float
    gap: float = 0.0
    """Where the ends differ in sign: no member is nearer to 0 than this."""

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    @property
    def least(self) -> float:
        """The smallest magnitude of a member."""
        return self.low if self.low >= 0 else -self.high if self.high <= 0 else self.gap

    @property
    def width(self) -> float:
        return 0.0 if self.low == self.high else _sum(self.high, -self.low, inf)

    @property
    def is_finite(self) -> bool:
        return self.low > -inf and self.high < inf

    def covers(self, other: Interval) -> bool:
        return self.low <= other.low and other.high <= self.high and self.least <= other.least

    def hull(self, other: Interval) -> Interval:
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Interval(low, high, min(self.least, other.least) if low < 0 < high else 0.0)

    def meet(self, other: Interval) -> Interval | None:
        low, high = max(self.low, other.low), min(self.high, other.high)
        gap = max(self.gap, other.gap)
        if gap:
            low, high = (
                max(low, gap) if low > -gap else low,
                min(high, -gap) if high < gap else high,
            )
        return Interval(low, high, gap if low < 0 < high else 0.0) if low <= high else None

    def held_to(self, limits: Interval) -> Interval:
        """With each member moved to the nearest within the limits."""
        held = Interval(*(min(max(end, limits.low), limits.high) for end in self[:2]))
        return (
            held._replace(gap=min(self.gap, -held.low, held.high))
            if held.low < 0 < held.high
            else held
        )

    def negated(self) -> Interval:
        return Interval(-self.high, -self.low, self.gap)

    def absolute(self) -> Interval:
        return Interval(self.least, self.magnitude)

    def plus(self, other: Interval) -> Interval:
        return Interval(_sum(self.low, other.low, -inf), _sum(self.high, other.high, inf))

    def times(self, other: Interval) -> Interval:
        a, b, c, d = self.low, self.high, other.low, other.high
        if a >= 0 and c >= 0:
            return Interval(_product(a, c, -inf), _product(b, d, inf))
        low = min(
            _product(a, d, -inf), _product(b, c, -inf), _product(a, c, -inf), _product(b, d, -inf)
        )
        high = max(
            _product(a, c, inf), _product(b, d, inf), _product(a, d, inf), _product(b, c, inf)
        )
        return Interval(
            low, high, _product(self.least, other.least, 0.0) if low < 0 < high else 0.0
        )

    def squared(self) -> Interval:
        return self.absolute().times(self.absolute())

    def reciprocal(self) -> Interval:
        if not self.least:
            return EVERYTHING
        near, far = _inverse(self.magnitude, 0.0), _inverse(self.least, inf)
        if self.low > 0:
            return Interval(near, far)
        return Interval(-far, -near) if self.high < 0 else Interval(-far, far, near)

    def widened(self, by: float) -> Interval:
        if not by:
            return self
        low, high = _sum(self.low, -by, -inf), _sum(self.high, by, inf)
        return Interval(low, high, max(_sum(self.least, -by, -inf), 0.0) if low < 0 < high else 0.0)

    def blurred(self, share: float) -> Interval:
        """With each member off by that share of itself."""
        return self.times(Interval(1 - share, 1 + share))

    def on_grid(self, fraction: int, *, upward: bool = True) -> Interval:
        """With its members also rounded down, and perhaps up, to that many fraction bits."""
        low = _floor(self.low, fraction)
        high = -_floor(-self.high, fraction) if upward else self.high
        return Interval(low, high, _floor(self.gap, fraction) if self.gap else 0.0)

    def __str__(self) -> str:
        return f"[{self.low + 0.0:.6g}, {self.high + 0.0:.6g}]"


EVERYTHING = Interval(-inf, inf)
NOUGHT = Interval(0.0, 0.0)


def enclosing(low: Fraction | int, high: Fraction | int | None = None) -> Interval:
    high = low if high is None else high
    limit = 1 << 1000
    a = float(low) if -limit < low < limit else -inf
    b = float(high) if -limit < high < limit else inf
    return Interval(a if a <= low else nextafter(a, -inf), b if b >= high else nextafter(b, inf))


def _floor(value: float, fraction: int) -> float:
    if not abs(value) < 2.0**200:
        return value
    return math.ldexp(math.floor(math.ldexp(value, fraction)), -fraction)


def _sum(a: float, b: float, toward: float) -> float:
    total = a + b
    if total - a == b and total - b == a:
        return total
    return toward if math.isnan(total) else nextafter(total, toward)


def _is_short(value: float) -> bool:
    """Whether it has at most 26 significant bits."""
    scaled = value * _SPLITTER
    return scaled - (scaled - value) == value


def _product(a: float, b: float, toward: float) -> float:
    if not a or not b:
        return 0.0
    product = a * b
    if 1e-290 < abs(product) < inf and (
        (_is_short(a) and _is_short(b)) or abs(a) == 1 or abs(b) == 1
    ):
        return product
    if not product and (toward > 0) != ((a > 0) == (b > 0)):
        return 0.0
    return nextafter(product, toward)


def _inverse(value: float, toward: float) -> float:
    exact = value == inf or math.frexp(value)[0] == 0.5
    return 1 / value if exact else nextafter(1 / value, toward)
