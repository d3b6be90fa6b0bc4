"""The ranges and slopes of the mathematical functions."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from math import inf
from typing import NamedTuple

from ...ir import expressions as e
from .intervals import EVERYTHING, Interval

_LIBRARY_ERROR = 2.0**-48
_ONE, _UNIT, _POSITIVE = Interval(1.0, 1.0), Interval(-1.0, 1.0), Interval(0.0, inf)
PI = Interval(math.pi, math.nextafter(math.pi, inf))
STEPS: dict[str, Callable[[float], float]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "round": lambda x: math.trunc(x) + math.trunc(2 * (x - math.trunc(x))),
    **dict.fromkeys(("rint", "nearbyint", "lrint", "llrint"), round),
}
STEPS["lround"] = STEPS["llround"] = STEPS["round"]
Enclosure = Callable[[Interval], Interval]


class Curve(NamedTuple):
    values: Enclosure
    slopes: Enclosure
    domain: Interval = EVERYTHING
    steepness: float = inf
    """It changes by at most this times the root of a change in its argument."""


def _monotone(function: Callable[[float], float]) -> Enclosure:
    def at(x: float) -> float:
        try:
            return function(x)
        except OverflowError:
            return math.copysign(inf, x)
        except ValueError:
            return -inf

    def enclosure(span: Interval) -> Interval:
        return Interval(*sorted((at(span.low), at(span.high)))).blurred(_LIBRARY_ERROR)

    return enclosure


def _wave(function: Callable[[float], float], peak: float) -> Enclosure:
    def reaches(span: Interval, phase: float) -> bool:
        turns = [(end - phase) / math.tau for end in span[:2]]
        return math.floor(turns[1] + 1e-9) >= math.ceil(turns[0] - 1e-9)

    def enclosure(span: Interval) -> Interval:
        if not span.magnitude < 1e5:
            return _UNIT
        ends = Interval(*sorted(map(function, span[:2]))).blurred(_LIBRARY_ERROR)
        low = -1.0 if reaches(span, peak + math.pi) else max(ends.low, -1.0)
        return Interval(low, 1.0 if reaches(span, peak) else min(ends.high, 1.0))

    return enclosure


_sin, _cos = _wave(math.sin, math.pi / 2), _wave(math.cos, 0.0)
_root, _tanh = _monotone(math.sqrt), _monotone(math.tanh)


def _exp(span: Interval) -> Interval:
    found = _monotone(math.exp)(span)
    return Interval(found.low if found.low > 1e-300 else 0.0, max(found.high, 1e-300))


def _arc_slopes(span: Interval) -> Interval:
    rest = _ONE.plus(span.squared().negated()).meet(_POSITIVE)
    return _root(rest).reciprocal() if rest else EVERYTHING


CURVES = {
    "sqrt": Curve(_root, lambda x: _root(x).plus(_root(x)).reciprocal(), _POSITIVE, 1.0),
    "exp": Curve(_exp, _exp),
    "log": Curve(_monotone(math.log), Interval.reciprocal, _POSITIVE),
    "sin": Curve(_sin, _cos),
    "cos": Curve(_cos, lambda x: _sin(x).negated()),
    "atan": Curve(_monotone(math.atan), lambda x: _ONE.plus(x.squared()).reciprocal()),
    "asin": Curve(_monotone(math.asin), _arc_slopes, _UNIT, 2.23),
    "acos": Curve(_monotone(math.acos), lambda x: _arc_slopes(x).negated(), _UNIT, 2.23),
    "tanh": Curve(_tanh, lambda x: _ONE.plus(_tanh(x).squared().negated())),
    "erf": Curve(_monotone(math.erf), lambda _: Interval(0.0, 1.13)),
    "erfc": Curve(_monotone(math.erfc), lambda _: Interval(-1.13, 0.0)),
    "asinh": Curve(_monotone(math.asinh), lambda _: Interval(0.0, 1.0)),
}
COMPOSED = ("tan", "sinh", "cosh", "exp2", "expm1", "log2", "log10", "log1p", "hypot", "pow", "fma")
_KNOWN = {*CURVES, *STEPS, *COMPOSED, "atan2", "fabs", "abs", "fmin", "fmax", "min", "max", "clamp"}
_ALIASES = {"fabs": "abs", "fmin": "min", "fmax": "max", "labs": "abs", "llabs": "abs"}


def library_name(expr: e.Expr) -> str:
    """The name of the library's function that it calls, without `std::`; otherwise empty."""
    callee = e.without_casts(expr.callee) if isinstance(expr, e.Call) else None
    if isinstance(callee, e.FunctionRef) and (
        callee.system or callee.name.startswith("__builtin_")
    ):
        return re.sub(r"^(std::|__builtin_|__tg_)", "", callee.name)
    return ""


def mathematical(expr: e.Expr) -> str:
    """The known function that it calls, by one name for all types; otherwise empty."""
    name = library_name(expr)
    name = name if name in _KNOWN or name in _ALIASES else name.removesuffix("f")
    return _ALIASES.get(name, name if name in _KNOWN else "")


def stepped(name: str, span: Interval) -> Interval:
    low, high = (float(STEPS[name](end)) if abs(end) < 2**52 else end for end in span[:2])
    return Interval(low, high)


def angles(y: Interval, x: Interval) -> Interval:
    """Of `atan2`."""
    if x.low > 0:
        return CURVES["atan"].values(y.times(x.reciprocal()))
    most = PI.high / 2 if x.low >= 0 else PI.high
    return Interval(0.0 if y.low >= 0 else -most, 0.0 if y.high < 0 else most)


def angle_slopes(y: Interval, x: Interval) -> tuple[Interval, Interval]:
    """By y and by x. They have no bound round the origin, or across the jump at pi."""
    if x.low <= 0 and y.low <= 0 <= y.high and not (x.high < 0 and y.low == 0):
        return EVERYTHING, EVERYTHING
    y, x = Interval(*y[:2]), Interval(*x[:2])
    inverse = x.squared().plus(y.squared()).reciprocal()
    most = _root(inverse).high
    by_y, by_x = x.times(inverse), y.negated().times(inverse)
    limit = Interval(-most, most)
    return by_y.meet(limit) or limit, by_x.meet(limit) or limit
