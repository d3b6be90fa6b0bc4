"""C's operations on integers. An overflow that C leaves undefined is taken not to happen."""

from __future__ import annotations

import math
from math import inf

from ...ir import types as t
from ...ir.arithmetic import apply
from ...ir.polynomial import Poly
from .intervals import EVERYTHING, Interval
from .machine import Machine
from .noise import EXACT, Error
from .propagation import negated, product, summed
from .values import Number, Unknown, integer, literal, type_span

_MOST_TERMS = 12


def _lost(*given: Number) -> Error:
    return next((x.error.lumped(inf) for x in given if x.error.size), EXACT)


class Integers:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._known: dict[tuple[str, Poly, Poly, bool], Number] = {}

    def in_type(self, value: Number, type_: t.Type, *, wraps: bool = True) -> Number:
        limits = type_span(type_)
        if limits.low <= value.span.low and value.span.high <= limits.high:
            return value
        too_big = value.span.low >= 0 and (type_.size or 0) >= 8
        if (not wraps or too_big) and (span := value.span.meet(limits)):
            return value._replace(span=span)
        known = value.poly.literal
        if known is not None and limits.is_finite:
            bits = 8 * (type_.size or 8)
            return literal((known - int(limits.low)) % (1 << bits) + int(limits.low))
        return integer(limits, _lost(value))

    def binary(self, operator: str, a: Number, b: Number, type_: t.Type) -> Number:
        left, right = a.poly.literal, b.poly.literal
        plain = left is not None and right is not None and not (a.drifts or b.drifts)
        if plain and left is not None and right is not None:
            known = apply(operator, left, right)
            result = integer(type_span(type_)) if known is None else literal(known)
        elif operator == "<<" and right is not None and 0 <= right < 63:
            return self.binary("*", a, literal(1 << right), type_)
        elif operator in ("+", "-", "*"):
            result = _polynomial(operator, a, b)
        else:
            result = self._other(operator, a, b, type_)
        wraps = t.is_unsigned(type_) or (type_.size or 0) < 4
        return self._machine.state.number(self.in_type(result, type_, wraps=wraps))

    def _other(self, operator: str, a: Number, b: Number, type_: t.Type) -> Number:
        shift = b.poly.literal if operator == ">>" and a.span.low >= 0 else None
        if shift is not None and 0 <= shift < 63:
            operator, b = "/", literal(1 << shift)
        divisor = b.poly.literal if operator == "/" else None
        span = _span(operator, a.span, b.span).meet(type_span(type_)) or type_span(type_)
        error = _lost(a, b)
        if divisor and a.error.size < inf:
            error = a.error.lumped(math.ceil(a.error.size / abs(divisor)))
        if divisor and (exact := a.poly.exact_quotient(b.poly)) is not None:
            return Number(span, error, exact)
        key = operator, a.poly, b.poly, a.span.low >= 0 and b.span.low > 0
        known = self._known.get(key)
        if known is not None and known.span.covers(span):
            return known._replace(span=span, error=error).capped()
        result = self._known[key] = integer(span, error)
        symbol, own = result.poly.symbol, result.poly
        if isinstance(symbol, Unknown) and a.span.low >= 0 and b.span.low > 0:
            if divisor:
                symbol.facts += (a.poly - own * divisor, own * divisor + divisor - 1 - a.poly)
            elif operator == "%":
                symbol.facts += (b.poly - 1 - own,)
        return result

    def span_of(self, poly: Poly) -> Interval:
        facts, total = self._machine.state.facts, Interval(0.0, 0.0)
        for monomial, factor in poly.terms.items():
            term = literal(factor).span
            for symbol in monomial:
                own = symbol.span if isinstance(symbol, Unknown) else EVERYTHING
                term = term.times(own.meet(facts.get(Poly.of(symbol), own)) or own)
            total = total.plus(term)
        return total.meet(facts.get(poly, total)) or total


def _polynomial(operator: str, a: Number, b: Number) -> Number:
    if operator == "*":
        result, poly = product(a, b), a.poly * b.poly
    else:
        result = summed(a, b if operator == "+" else negated(b))
        poly = a.poly + b.poly if operator == "+" else a.poly - b.poly
    if (known := poly.literal) is not None:
        return literal(known)._replace(drifts=result.drifts)
    if len(poly.terms) > _MOST_TERMS or max(map(len, poly.terms)) > 4:
        poly = integer(result.span).poly
    return result._replace(token=poly).capped()


def _span(operator: str, a: Interval, b: Interval) -> Interval:
    if not (a.is_finite and b.is_finite):
        return EVERYTHING
    if operator == "/":
        divisor = b.meet(Interval(-inf, inf, 1.0))
        if divisor is None:
            return EVERYTHING
        if divisor.low > 0:
            ends = [apply("/", int(x), int(y)) or 0 for x in a[:2] for y in divisor[:2]]
            return (
                literal(min(ends)).span.hull(literal(max(ends)).span).on_grid(0)._replace(gap=0.0)
            )
        return Interval(-a.magnitude, a.magnitude)
    if operator == "%":
        most = min(a.magnitude, max(b.magnitude - 1, 0.0))
        return Interval(-most if a.low < 0 else 0.0, most if a.high > 0 else 0.0)
    if operator == "&" and (a.low >= 0 or b.low >= 0):
        return Interval(0.0, min(x.high for x in (a, b) if x.low >= 0))
    if operator in ("|", "^") and a.low >= 0 and b.low >= 0:
        return Interval(0.0, 2.0 ** int(max(a.high, b.high)).bit_length() - 1)
    if operator in ("<<", ">>") and (count := b.meet(Interval(0.0, 63.0))):
        sign = 1 if operator == "<<" else -1
        scale = Interval(*sorted(2.0 ** (sign * end) for end in count[:2]))
        shifted = a.times(scale).on_grid(0, upward=False)
        return Interval(shifted.low, float(math.floor(shifted.high)))
    return EVERYTHING
