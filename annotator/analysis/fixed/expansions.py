"""Operations spelled by simpler ones, which have integer forms."""

from __future__ import annotations

import math

from ...ir import expressions as e
from ...ir import types as t
from ...ir.walk import children, is_step, walk
from .constants import Constants, Reciprocal, middle
from .functions import mathematical

_MOST_POWER = 16


def is_repeatable(expr: e.Expr) -> bool:
    """Evaluating it twice does no harm."""
    return not any(
        is_step(node)
        or isinstance(node, e.Assign | e.Opaque | e.BlockExpr | e.Construct)
        or (isinstance(node, e.Call) and not mathematical(node))
        or (isinstance(node, e.Expr) and node.type.volatile)
        for node in walk(expr)
    )


def passed(argument: e.Expr) -> e.Expr:
    """What a parameter that is a reference is bound to."""
    return argument.operand if isinstance(argument, e.Binding) else argument


class _Builder:
    def __init__(self, whole: e.Expr) -> None:
        self._type, self._span = whole.type, whole.span

    def real(self, expr: e.Expr | float) -> e.Expr:
        if not isinstance(expr, e.Expr):
            return e.Literal(t.DOUBLE, expr, repr(expr))
        return expr if t.is_floating(expr.type) else e.Cast(self._type, expr, span=expr.span)

    def binary(self, left: e.Expr | float, operator: str, right: e.Expr | float) -> e.Expr:
        left, right = self.real(left), self.real(right)
        type_ = max(self._type, left.type, right.type, key=lambda x: x.size or 0)
        return e.Binary(type_, operator, left, right, span=self._span)

    def negated(self, operand: e.Expr) -> e.Expr:
        return e.Unary(self._type, "-", operand, span=self._span)

    def call(self, name: str, argument: e.Expr | float) -> e.Expr:
        callee = e.FunctionRef(t.Type(), name, name, system=True)
        return e.Call(self._type, callee, (self.real(argument),), span=self._span)

    def power(self, base: e.Expr, count: int) -> e.Expr:
        if count == 1:
            return base
        if count % 2:
            return self.binary(self.power(base, count - 1), "*", base)
        half = self.power(base, count // 2)
        return self.binary(half, "*", half)


def expansion(expr: e.Expr, constants: Constants) -> e.Expr | None:
    """It shares the operands of the expression, and has the same exact value."""
    make = _Builder(expr)
    match expr:
        case e.Assign() if expr.operator != "=" and is_repeatable(expr.target):
            if t.is_floating(expr.target.type) or t.is_floating(expr.value.type):
                return _assignment(expr, expr.target, expr.operator[:-1], expr.value)
        case e.Unary() if is_step(expr) and t.is_floating(expr.type):
            one = e.Literal(expr.type, 1.0, "1")
            return _assignment(expr, expr.operand, expr.operator[0], one)
        case e.Binary(operator="/") if t.is_floating(expr.type):
            divisor = constants.of(expr.right, through_locals=True)
            if divisor and divisor.exact.least and divisor.exact.is_finite:
                return make.binary(
                    expr.left, "*", Reciprocal(expr.type, expr.right, span=expr.right.span)
                )
        case e.Unary(operator="*") if mathematical(expr.operand) in ("min", "max"):
            call = expr.operand
            assert isinstance(call, e.Call)
            values = tuple(map(passed, call.arguments))
            return (
                e.Call(expr.type, call.callee, values, span=expr.span) if len(values) == 2 else None
            )
        case e.Unary(operator="*", operand=e.Call(arguments=(x, low, high))) if (
            mathematical(expr.operand) == "clamp"
        ):
            return _extreme("min", _extreme("max", passed(x), passed(low)), passed(high))
        case e.Call() if t.is_floating(expr.type) and (name := mathematical(expr)):
            if all(isinstance(x.type, t.ScalarType) for x in expr.arguments):
                return _composed(make, name, list(map(make.real, expr.arguments)), constants)
    return None


def _extreme(name: str, first: e.Expr, second: e.Expr) -> e.Expr:
    callee = e.FunctionRef(t.Type(), f"std::{name}", name, system=True)
    return e.Call(first.type, callee, (first, second))


def _assignment(whole: e.Expr, target: e.Expr, operator: str, value: e.Expr) -> e.Expr | None:
    if not is_repeatable(target):
        return None
    real = max(
        (x for x in (target, value) if t.is_floating(x.type)), key=lambda x: x.type.size or 0
    )
    make = _Builder(e.Cast(real.type, whole, span=whole.span))
    result = make.binary(target, operator, value)
    if result.type.size != target.type.size or not t.is_floating(target.type):
        result = e.Cast(target.type, result, implicit=True, span=whole.span)
    return e.Assign(target.type, "=", target, result, span=whole.span)


def _composed(
    make: _Builder, name: str, given: list[e.Expr], constants: Constants
) -> e.Expr | None:
    x, binary, call = given[0], make.binary, make.call
    if name in ("exp2", "expm1", "log2", "log10", "log1p", "ceil", "fma"):
        return {
            "exp2": lambda: call("exp", binary(x, "*", call("log", 2.0))),
            "expm1": lambda: binary(call("exp", x), "-", 1.0),
            "log2": lambda: binary(call("log", x), "/", call("log", 2.0)),
            "log10": lambda: binary(call("log", x), "/", call("log", 10.0)),
            "log1p": lambda: call("log", binary(x, "+", 1.0)),
            "ceil": lambda: make.negated(call("floor", make.negated(x))),
            "fma": lambda: binary(binary(x, "*", given[1]), "+", given[2]),
        }[name]()
    if not all(map(is_repeatable, given)):
        return None
    if name == "tan":
        return binary(call("sin", x), "/", call("cos", x))
    if name in ("sinh", "cosh"):
        both = binary(call("exp", x), "-" if name == "sinh" else "+", call("exp", make.negated(x)))
        return binary(both, "*", 0.5)
    if name == "hypot" and len(given) == 2:
        return call("sqrt", binary(make.power(x, 2), "+", make.power(given[1], 2)))
    return _power(make, x, given[1], constants) if name == "pow" else None


def _power(make: _Builder, base: e.Expr, exponent: e.Expr, constants: Constants) -> e.Expr:
    known = constants.of(exponent)
    value = middle(known.exact) if known and not known.exact.width else math.nan
    if not (0 < abs(value) <= _MOST_POWER and (2 * value).is_integer()):
        return make.call("exp", make.binary(exponent, "*", make.call("log", base)))
    whole, half = divmod(int(2 * abs(value)), 2)
    result = make.power(base, whole) if whole else make.call("sqrt", base)
    result = make.binary(result, "*", make.call("sqrt", base)) if whole and half else result
    return result if value > 0 else make.binary(1.0, "/", result)


def own_nodes(expanded: e.Expr, original: e.Expr) -> list[e.Expr]:
    """Those that the expansion made."""
    shared, found, pending = set(walk(original)), [], [expanded]
    while pending:
        if (node := pending.pop()) not in shared:
            found.append(node)
            pending += (child for child in children(node) if isinstance(child, e.Expr))
    return found
