"""Fixed-point formats."""

from __future__ import annotations

import math
from typing import NamedTuple

from .intervals import Interval

MOST_FRACTION, LEAST_FRACTION = 120, -60


class Format(NamedTuple):
    """A signed integer of `bits` bits that counts steps of 2^-`fraction`."""

    bits: int
    fraction: int

    @property
    def step(self) -> float:
        return math.ldexp(1.0, -self.fraction)

    @property
    def most(self) -> int:
        return (1 << self.bits - 1) - 1

    @property
    def work(self) -> int:
        """The width in which it is computed."""
        return max(self.bits, 32)

    def holds(self, span: Interval) -> bool:
        """With a step to spare at both ends, so that negation and strict tests are safe."""
        return span.magnitude < math.ldexp(1.0, self.bits - 1 - self.fraction) - 2 * self.step

    def __str__(self) -> str:
        return f"Q{self.bits - self.fraction}.{self.fraction}"


def fitting(bits: int, span: Interval, enough: int | None = None) -> Format:
    """The finest that holds the span, but with no more than `enough` fraction bits."""
    size = span.magnitude
    fraction = bits - 1 - math.frexp(size)[1] if size else bits - 2
    fraction = min(fraction, MOST_FRACTION, MOST_FRACTION if enough is None else enough)
    while not Format(bits, fraction).holds(span):
        fraction -= 1
    return Format(bits, fraction)
