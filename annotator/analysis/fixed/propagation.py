"""What each operation makes of spans and errors, before its own rounding."""

from __future__ import annotations

import math
from math import inf

from .drifts import ONE, Drift
from .functions import CURVES
from .intervals import EVERYTHING, Interval
from .noise import EXACT, linear
from .values import Number

_MINUS = Interval(-1.0, -1.0)


def negated(a: Number) -> Number:
    drifts = {head: drift.times(_MINUS) for head, drift in a.drifts.items()}
    return Number(
        a.span.negated(), EXACT.plus(a.error, -1.0), None, None, a.usual, drifts, a.maybe_nan
    )


def absolute(a: Number) -> Number:
    slope = ONE if a.span.low >= 0 else _MINUS if a.span.high <= 0 else Interval(-1.0, 1.0)
    return Number(
        a.span.absolute(), linear([(a.error, slope)]), None, None, a.usual, maybe_nan=a.maybe_nan
    )


def summed(a: Number, b: Number) -> Number:
    drifts: dict[object, Drift] = {
        head: own.added(b.drifts[head]) if head in b.drifts else own.plus(b.span, b.error)
        for head, own in a.drifts.items()
    }
    drifts |= {head: x.plus(a.span, a.error) for head, x in b.drifts.items() if head not in drifts}
    usual = math.hypot(a.usual, b.usual)
    return Number(a.span.plus(b.span), a.error.plus(b.error), None, None, usual, drifts)


def product(a: Number, b: Number) -> Number:
    span = a.span.squared() if a.token == b.token else a.span.times(b.span)
    drifts = {
        head: drift.times(other.span, linear([(other.error, own.span)]))
        for own, other in ((b, a), (a, b))
        for head, drift in own.drifts.items()
    }
    error = linear([(a.error, b.span), (b.error, a.span)])
    return Number(span, error, None, None, a.usual * b.usual, drifts)


def signed_product(a: Number, b: Number) -> Number:
    """`k * x * x` has the sign of `k`."""
    result = product(a, b)
    for first, second in ((a, b), (b, a)):
        if (positive := dict(first.lineage.signs).get(second.token)) is not None:
            side = Interval(0.0, inf) if positive else Interval(-inf, 0.0)
            return result._replace(span=result.span.meet(side) or result.span)
    return result


def quotient(a: Number, b: Number) -> Number:
    if not b.span.least:
        error = a.error.plus(b.error).lumped(inf)
        return Number(EVERYTHING, error, None, maybe_nan=True)
    inverse = b.span.reciprocal()
    span = a.span.times(inverse)
    by_divisor = linear([(b.error, span.times(inverse).negated())])
    drifts = {head: drift.times(inverse, by_divisor) for head, drift in a.drifts.items()}
    counts = b.format is not None and b.format.fraction == 0
    usual = a.usual / (b.span.least if counts else max(b.usual, b.span.least))
    return Number(span, linear([(a.error, inverse)]).plus(by_divisor), None, None, usual, drifts)


def along(name: str, a: Number) -> Number:
    """Beyond its domain a function has the value of the nearest end."""
    curve = CURVES[name]
    domain = curve.domain
    inside = Interval(*a.span.held_to(domain)[:2])
    span, slopes = curve.values(inside), curve.slopes(inside)
    if inside[:2] != a.span[:2]:
        slopes = slopes.hull(Interval(0.0, 0.0))
    error = linear([(a.error, slopes)])
    if a.error.size and error.size > (steep := curve.steepness * math.sqrt(a.error.size)):
        error = a.error.lumped(steep)
    usual = span.magnitude
    if name in ("exp", "sqrt"):
        usual = math.sqrt(a.usual) if name == "sqrt" else min(max(1.0, span.low), span.high)
    return Number(span, error, None, None, usual).capped()


def unexplained(value: Number, given: list[Number]) -> Number:
    """The result of unknown code, which has no bound if it is given inexact numbers."""
    inexact = [x.error for x in given if x.error.size]
    return value._replace(error=inexact[0].lumped(inf)).capped() if inexact else value
