"""Real numbers that are known before the program runs."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.walk import children
from .formats import MOST_FRACTION, Format, fitting
from .functions import CURVES, library_name, mathematical
from .intervals import Interval, enclosing
from .values import type_span

_INFINITE = ("inf", "inff", "huge_val", "huge_valf", "numeric_limits::infinity")
LIBRARY_ROUNDINGS = 16
"""The most that a function of the C library is taken to be off by: 8 in the last place."""


class Known(NamedTuple):
    exact: Interval
    computed: Interval
    """What floating point makes of it."""


class Reciprocal(e.Cast):
    """One over its operand, which is a constant."""


def roundoff(type_: t.Type) -> float:
    return 2.0 ** -{2: 8, 4: 24}.get(type_.size or 8, 53)


def greatest(type_: t.Type) -> float:
    return {2: 65504.0, 4: 3.4028234663852886e38}.get(type_.size or 8, 1.7976931348623157e308)


def in_type(span: Interval, type_: t.Type) -> Interval:
    """With what its members become in that floating-point type."""
    if type_.size == 4 and span.magnitude < greatest(type_):
        low, high = struct.unpack("ff", struct.pack("ff", span.low, span.high))
        return (
            span.hull(Interval(low, high))
            if span.least
            else Interval(min(low, span.low), max(high, span.high))
        )
    return span if (type_.size or 8) >= 8 else span.blurred(2 * roundoff(type_))


def middle(span: Interval) -> float:
    return span.low if span.low == span.high else span.low / 2 + span.high / 2


def fraction_needed(value: float) -> int:
    """Negative for an even number."""
    if not value or not math.isfinite(value):
        return 0
    top, bottom = value.as_integer_ratio()
    return bottom.bit_length() - (top & -top).bit_length()


def format_of(exact: Interval, bits: int) -> Format:
    """The coarsest in which it loses no more than it must."""
    return fitting(bits, exact, min(fraction_needed(middle(exact)), MOST_FRACTION))


def raw(exact: Interval, format_: Format) -> int:
    return round(math.ldexp(middle(exact), format_.fraction))


class Constants:
    def __init__(self, initializer: Callable[[e.Variable], e.Expr | None]) -> None:
        self._initializer = initializer
        self.locals: dict[e.Variable, e.Expr] = {}
        """The variables that keep their first value."""
        self._known: dict[tuple[e.Expr, bool], Known | None] = {}

    def of(self, expr: e.Expr, *, through_locals: bool = False) -> Known | None:
        key = expr, through_locals
        if key not in self._known:
            self._known[key] = None  # a variable may be named in its own initializer
            self._known[key] = self._find(expr, self.locals if through_locals else {})
        return self._known[key]

    def _find(self, expr: e.Expr, names: Mapping[e.Variable, e.Expr]) -> Known | None:
        def of(part: e.Expr | None) -> Known | None:
            return self.of(part, through_locals=bool(names)) if part else None

        if t.is_integer(expr.type):
            whole = fold(expr)
            if whole is not None:
                span = enclosing(whole)
                parts = (x for x in children(expr) if isinstance(x, e.Expr) and fold(x) is not None)
                wraps = not type_span(expr.type).covers(span) or not all(map(of, parts))
                return None if wraps else Known(span, span)
        elif not t.is_floating(expr.type) or (expr.type.size or 0) > 8:
            return None
        match expr:
            case Reciprocal() if found := self.of(expr.operand, through_locals=True):
                return Known(found.exact.reciprocal(), found.computed.reciprocal())
            case e.Ref(variable=variable) if not variable.type.volatile:
                if variable.key and (found := of(self._initializer(variable))):
                    return Known(found.computed, found.computed)
                return of(names.get(variable))
            case _ if t.is_integer(expr.type):
                return None
            case e.Literal(value=value) if value is not None and not math.isnan(value):
                return Known(Interval(value, value), Interval(value, value))
            case e.Cast() | e.Unary(operator="+") if found := of(expr.operand):
                return Known(found.exact, in_type(found.computed, expr.type))
            case e.Unary(operator="-") if found := of(expr.operand):
                return Known(found.exact.negated(), found.computed.negated())
            case e.Binary() if (left := of(expr.left)) and (right := of(expr.right)):
                return _combined(expr, left, right)
            case e.Call(arguments=()):
                return _limit(expr)
            case e.Call(arguments=(x,)) if mathematical(expr) in CURVES and (found := of(x)):
                curve = CURVES[mathematical(expr)]
                if curve.domain.covers(found.computed):
                    exact, computed = map(curve.values, found)
                    return Known(exact, computed.blurred(LIBRARY_ROUNDINGS * roundoff(expr.type)))
        return None


def _combined(expr: e.Binary, left: Known, right: Known) -> Known | None:
    def result(a: Interval, b: Interval) -> Interval:
        if expr.operator in "+-":
            return a.plus(b if expr.operator == "+" else b.negated())
        return a.times(b if expr.operator == "*" else b.reciprocal())

    if expr.operator not in ("+", "-", "*", "/"):
        return None
    exact, computed = map(result, left, right)
    return Known(exact, in_type(computed, expr.type)) if computed.is_finite else None


def _limit(call: e.Call) -> Known | None:
    name, most = library_name(call), greatest(call.type)
    sizes = {"numeric_limits::max": most, "numeric_limits::lowest": -most}
    value = math.inf if name in _INFINITE else sizes.get(name)
    return None if value is None else Known(Interval(value, value), Interval(value, value))
