"""A value as a linear function of what a loop carries, and where repeating that leads."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from functools import reduce
from math import inf
from typing import NamedTuple

from .intervals import NOUGHT, Interval
from .noise import EXACT, Error, greater, linear

ONE = Interval(1.0, 1.0)
_OWN, _MARGIN = "own", 1 + 2.0**-30


class Drift(NamedTuple):
    """The sum of `rest`, and of each weight times a value at the head of the loop.

    The error is the same sum over those values' errors, plus `error`.
    """

    weights: Mapping[Hashable, Interval]
    rest: Interval = NOUGHT
    error: Error = EXACT

    def plus(self, span: Interval, error: Error) -> Drift:
        return Drift(self.weights, self.rest.plus(span), self.error.plus(error))

    def added(self, other: Drift) -> Drift:
        weights = dict(self.weights)
        for key, weight in other.weights.items():
            weights[key] = weights[key].plus(weight) if key in weights else weight
        return Drift(weights, self.rest.plus(other.rest), self.error.plus(other.error))

    def times(self, factor: Interval, error: Error = EXACT) -> Drift:
        weights = {key: weight.times(factor) for key, weight in self.weights.items()}
        return Drift(weights, self.rest.times(factor), linear([(self.error, factor)]).plus(error))

    def totals(self) -> tuple[Interval, Interval]:
        """Of the positive weights, and of the others."""
        weights = self.weights.values()
        above = (Interval(max(x.low, 0.0), max(x.high, 0.0)) for x in weights)
        below = (Interval(min(x.low, 0.0), min(x.high, 0.0)) for x in weights)
        return reduce(Interval.plus, above, NOUGHT), reduce(Interval.plus, below, NOUGHT)

    def renewed(self) -> Drift:
        """For other elements of the same array."""
        if _OWN in self.weights:
            return self._replace(error=self.error.lumped())
        weights = {object(): total for total in self.totals() if total.magnitude}
        return Drift(weights, self.rest, self.error.lumped())

    def hull(self, other: Drift) -> Drift:
        if self.weights.keys() == other.weights.keys():
            weights = {key: x.hull(other.weights[key]) for key, x in self.weights.items()}
        else:
            totals = map(Interval.hull, self.totals(), other.totals())
            weights = {object(): total for total in totals if total.magnitude}
        return Drift(weights, self.rest.hull(other.rest), greater(self.error, other.error))

    def covers(self, other: Drift) -> bool:
        pairs = zip((*self.totals(), self.rest), (*other.totals(), other.rest), strict=True)
        ends = all(a.low <= b.low and b.high <= a.high for a, b in pairs)
        return ends and other.error.size <= self.error.size

    @property
    def only_adds(self) -> bool:
        return self.totals() == (ONE, NOUGHT)

    def after(self, first: Drift, steps: float) -> Drift:
        """For values that were `first`, and have then been through up to so many steps."""
        made = self.reach(NOUGHT, EXACT, steps)
        if self.only_adds:
            return first.plus(*made)
        above, below = self.totals()
        gain = _repeated(1.0, above.plus(below.negated()).high, 0.0, steps)
        scaled = first.times(Interval(-gain if below.magnitude else 0.0, gain))
        apart = {object(): weight for weight in scaled.weights.values()}
        return Drift(apart, scaled.rest, scaled.error.lumped()).plus(*made)

    def reach(self, span: Interval, error: Error, steps: float) -> tuple[Interval, Error]:
        """All that up to so many steps can make of a value."""
        above, below = self.totals()
        gain = above.plus(below.negated()).high
        if self.only_adds:
            reached = span.plus(self.rest.times(Interval(0.0, steps)))
        elif below.magnitude:
            most = _repeated(span.magnitude, gain, self.rest.magnitude, steps)
            reached = Interval(-most, most)
        else:
            low = -_repeated(max(-span.low, 0.0), gain, max(-self.rest.low, 0.0), steps)
            reached = Interval(
                low, _repeated(max(span.high, 0.0), gain, max(self.rest.high, 0.0), steps)
            )
        kept = _repeated(error.size, gain, 0.0, steps)
        made = _repeated(0.0, gain, self.error.size, steps)
        return reached, error.lumped(kept).plus(self.error.lumped(made))


Drifts = Mapping[object, Drift]
NO_DRIFTS: Drifts = {}
UNMOVED = Drift({_OWN: ONE})
"""A variable at the head of its loop."""


def _repeated(start: float, gain: float, added: float, steps: float) -> float:
    """The most that up to so many steps of `x = gain * x + added` give; none is negative."""
    if not (start or added) or not steps or (gain <= 1 and not added):
        return start
    if gain <= 1:
        settled = max(start, added / (1 - gain)) if gain < 1 else inf
        return min(settled, start + added * steps) * _MARGIN
    exponent = steps * math.log1p(gain - 1)
    if not exponent < 600:
        return inf
    return (math.exp(exponent) * start + added * math.expm1(exponent) / (gain - 1)) * _MARGIN
