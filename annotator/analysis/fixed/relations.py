"""What is known of how values depend on each other, beyond their spans. All is keyed by tokens."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from math import inf
from typing import NamedTuple

from ...ir.polynomial import Poly
from .intervals import Interval
from .noise import Error
from .values import Number

_MARGIN = 1 + 2.0**-30


class Total(NamedTuple):
    """A sum of at most so many terms."""

    terms: Poly
    term: Interval
    error: Error
    """Of a term."""
    whole_error: Error


class Relations:
    def __init__(self) -> None:
        self.integers: dict[Hashable, Hashable] = {}
        """For a real number: the integer that it is."""
        self.totals: dict[Hashable, Total] = {}
        self._shares: dict[Hashable, tuple[Error, float]] = {}

    def share(self, value: Number) -> float:
        """Its error over its exact magnitude."""
        if not value.error.size:
            return 0.0
        error, known = self._shares.get(value.token, (None, inf))
        plain = value.error.size / value.span.least if value.span.least else inf
        return min(plain, known if error is value.error else inf)

    def note_share(self, value: Number, *shares: float) -> Number:
        """For one that has been through those relative errors in turn."""
        if value.span.least and all(share < 0.5 for share in shares):
            total = math.expm1(-sum(math.log1p(-share) for share in shares)) * _MARGIN
            self._shares[value.token] = value.error, total
        return value


def terms(
    x: Number, y: Number, sign: int
) -> tuple[tuple[Number, Callable[[Interval], Interval]], ...]:
    """What a span of their sum, or difference, says of each."""
    if sign > 0:
        return (x, y.span.negated().plus), (y, x.span.negated().plus)
    return (x, y.span.plus), (y, lambda known: x.span.plus(known.negated()))


def either_sign(known: Interval) -> Interval:
    return Interval(-known.high, known.high, max(known.low, 0.0))


def roots(known: Interval) -> Interval:
    ends = (math.sqrt(max(end, 0.0)) for end in known[:2])
    return either_sign(Interval(*ends).blurred(2.0**-50))
