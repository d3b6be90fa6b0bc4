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

Inverse = Callable[[Interval], Interval]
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
        self.operands: dict[Hashable, list[tuple[Number, Inverse]]] = {}
        """What a span of the result says of each, so that a test narrows them too."""
        self.signs: dict[Hashable, tuple[Hashable, bool]] = {}
        """For a product: the factor whose sign it has, or has the opposite of."""
        self.floors: dict[Hashable, Hashable] = {}
        """For a whole number: what it is the floor of."""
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

    def is_fraction(self, whole: Number, floor: Number) -> bool:
        return self.floors.get(floor.token) == whole.token


def either_sign(known: Interval) -> Interval:
    return Interval(-known.high, known.high, max(known.low, 0.0))


def roots(known: Interval) -> Interval:
    ends = (math.sqrt(max(end, 0.0)) for end in known[:2])
    return either_sign(Interval(*ends).blurred(2.0**-50))
