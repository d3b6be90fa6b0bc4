"""The exact values of the constant expressions in a `fixed` hint."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Callable
from fractions import Fraction

from ..ir import expressions as e
from ..ir import types as t
from ..ir.arithmetic import COMPARISONS, apply
from ..ir.printer import to_c
from .errors import Unreadable

_DECIMAL = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?")
Constants = Callable[[e.Variable], int | float | None]


def number_of(text: str) -> Fraction:
    """A C literal with no suffix, as the real number that it spells."""
    word = text.lower().lstrip("+-")
    try:
        if re.fullmatch("0[0-7]+", word):
            value = Fraction(int(word, 8))
        elif word.startswith("0x"):
            value = Fraction(float.fromhex(word))
        elif _DECIMAL.fullmatch(word) and math.isfinite(float(word)):
            value = Fraction(word)
        else:
            raise ValueError
    except (ValueError, OverflowError):
        raise Unreadable(f"`{text}` is not a finite number") from None
    return -value if text.startswith("-") else value


def exact_value(expr: e.Expr, constants: Constants) -> Fraction:
    """Division is that of real numbers, so `1/2` is a half."""
    match expr:
        case e.Literal(value=int(whole)) | e.Constant(value=whole):
            return Fraction(whole)
        case e.Literal():
            word = expr.text.replace("'", "").lower()
            value = number_of(word.rstrip("fl"))
            return _as_float(value) if word.endswith("f") else value
        case e.Ref() if (known := constants(expr.variable)) is not None and math.isfinite(known):
            return Fraction(known)
        case e.Cast() if isinstance(expr.type, t.ScalarType):
            value = exact_value(expr.operand, constants)
            if t.is_integer(expr.type):
                return Fraction(int(value))
            return _as_float(value) if expr.type.size == 4 else value
        case e.Unary(operator="-" | "+"):
            value = exact_value(expr.operand, constants)
            return -value if expr.operator == "-" else value
        case e.Binary():
            left, right = (exact_value(side, constants) for side in (expr.left, expr.right))
            return _combined(expr.operator, left, right)
        case e.Choice():
            chosen = expr.then if exact_value(expr.test, constants) else expr.otherwise
            return exact_value(chosen, constants)
    raise Unreadable(f"`{to_c(expr)}` is not a constant")


def _combined(operator: str, left: Fraction, right: Fraction) -> Fraction:
    if operator in ("/", "%") and not right:
        raise Unreadable("it divides by zero")
    if operator in ("+", "-"):
        return left + right if operator == "+" else left - right
    if operator in ("*", "/"):
        return left * right if operator == "*" else left / right
    if operator in COMPARISONS:
        return Fraction(COMPARISONS[operator]((left > right) - (left < right), 0))
    whole = left.denominator == right.denominator == 1
    result = apply(operator, int(left), int(right)) if whole else None
    if result is None:
        raise Unreadable(f"`{operator}` does not apply to {shown(left)} and {shown(right)}")
    return Fraction(result)


def _as_float(value: Fraction) -> Fraction:
    try:
        return Fraction(struct.unpack("<f", struct.pack("<f", float(value)))[0])
    except OverflowError:
        raise Unreadable("it is too large for a `float`") from None


def shown(value: Fraction) -> str:
    return f"{float(value):.9g}" if abs(value) < 2**1023 else "infinity"
