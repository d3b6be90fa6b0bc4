"""The routines that converted programs call: their signatures, domains and errors.

A value is `raw * 2^-fraction`. No routine has undefined behaviour, whatever it is given; its
result is right if the exact one, give or take the error, fits the type. The bounds follow the
steps of `templates/fixed/functions.c.j2`, in `unit`s of 2^-width.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from math import inf, ulp

from .polynomials import constants, polynomial

WIDTHS = (32, 64)
FRACTIONS = range(-64, 121)
"""The bits of fraction that the conversions and functions accept."""
FUNCTIONS = ("sqrt", "exp", "log", "sin", "cos", "atan", "asin", "acos", "atan2", "tanh")
_EXP_LIMIT = Fraction(256)
_HALF = Fraction(1, 2)


@dataclass(frozen=True)
class _Use:
    width: int
    fraction: int
    argument: Fraction
    result: Fraction

    @property
    def unit(self) -> Fraction:
        return Fraction(1, 1 << self.width)

    @property
    def ulp(self) -> Fraction:
        return _HALF**self.fraction

    def fit(self, name: str) -> Fraction:
        return polynomial(name, self.width).error

    def constant(self, name: str) -> Fraction:
        return constants(self.width)[name].error


def _root_share(use: _Use) -> Fraction:
    # The product with the fraction (2), and for an odd exponent another (3) and its constant (1).
    return use.fit("sqrt") + 6 * use.unit


def _sqrt(use: _Use) -> Fraction:
    return use.ulp / 2 + use.result * _root_share(use)


def _exp(use: _Use) -> Fraction:
    # The exponent's last bit (1), the product (2) and its halving (2). 0.7 exceeds log(2).
    drift = min(use.argument, _EXP_LIMIT) * use.constant("log2_e") * Fraction(7, 10)
    return use.ulp / 2 + use.result * (use.fit("exp") + 6 * use.unit + drift)


def _tanh(use: _Use) -> Fraction:
    # (1 - e) / (1 + e) has a slope of at most 2, and y exp(-y) < 1 limits the exponent's drift.
    inner = _Use(use.width, use.width - 2, Fraction(1), Fraction(1))
    return use.ulp / 2 + 2 * _exp(inner) + 2 * use.unit


def _log(use: _Use) -> Fraction:
    # Two terms are brought to the inner format, of which one is cut and one rounded.
    inner = _HALF ** max(use.fraction, use.width - 8)
    rounding = inner * 3 / 2 + (use.ulp / 2 if use.ulp > inner else 0)
    exponent = use.result * 3 / 2 + 1
    return rounding + use.fit("log") + 2 * use.unit + exponent * use.constant("ln_2")


def _sine(use: _Use) -> Fraction:
    # The phase's last bit (2 pi), its reflection (pi), the square (1) and the product (2).
    drift = min(use.argument * use.constant("turns") * Fraction(44, 7), Fraction(2))
    return use.ulp / 2 + use.fit("sin") + 13 * use.unit + drift


def _arctangent(use: _Use) -> Fraction:
    # The ratio (3), its square (1), the product (2), its halving (2) and two constants (4).
    return use.ulp / 2 + use.fit("atan") + 12 * use.unit


def _arccosine(use: _Use) -> Fraction:
    # A root below 1.42 times a polynomial below 1.12. Then the argument's last bits (4), the
    # root's (2), the product (4) and a constant (2).
    factors = Fraction(8, 5) * _root_share(use) + Fraction(3, 2) * use.fit("acos")
    return use.ulp / 2 + factors + 12 * use.unit


def _ulps(count: Fraction | int) -> Callable[[_Use], Fraction]:
    return lambda use: count * use.ulp


def _floating(digits: int) -> Callable[[_Use], Fraction]:
    return lambda use: use.result * _HALF**digits * (digits < use.width)


_SHIFT, _PAIR = ("fixed", "int"), ("fixed", "fixed", "int")
_FUNCTION, _LIMITS = ("fixed", "int", "int"), ("int", "fixed", "fixed")
_OPERATIONS: dict[str, tuple[tuple[str, ...], Callable[[_Use], Fraction]]] = {
    "shl": (_SHIFT, _ulps(0)),
    "shr": (_SHIFT, _ulps(1)),
    "round": (_SHIFT, _ulps(_HALF)),
    "mul": (_PAIR, _ulps(1)),
    "mulr": (_PAIR, _ulps(_HALF)),
    "div": (_PAIR, _ulps(1)),
    "clamp": (("fixed",) * 3, _ulps(0)),
    "from_float": (("float", *_LIMITS), _ulps(_HALF)),
    "from_double": (("double", *_LIMITS), _ulps(_HALF)),
    "to_float": (_SHIFT, _floating(24)),
    "to_double": (_SHIFT, _floating(53)),
    "sqrt": (_FUNCTION, _sqrt),
    "exp": (_FUNCTION, _exp),
    "log": (_FUNCTION, _log),
    "sin": (_FUNCTION, _sine),
    "cos": (_FUNCTION, _sine),
    "atan": (_FUNCTION, _arctangent),
    "asin": (_FUNCTION, _arccosine),
    "acos": (_FUNCTION, _arccosine),
    "atan2": (_PAIR, _arctangent),
    "tanh": (_FUNCTION, _tanh),
}
_DOMAINS = {"sqrt": (0.0, inf), "log": (ulp(0.0), inf), "asin": (-1.0, 1.0), "acos": (-1.0, 1.0)}


@dataclass(frozen=True)
class Routine:
    operation: str
    width: int

    @property
    def name(self) -> str:
        return f"fx{self.width}_{self.operation}"

    @property
    def parameters(self) -> tuple[str, ...]:
        """Their types in C, where `fixed` stands for the signed integer of this width."""
        return _OPERATIONS[self.operation][0]

    @property
    def result(self) -> str:
        return self.operation.removeprefix("to_") if self.operation.startswith("to_") else "fixed"

    @property
    def domain(self) -> tuple[float, float]:
        """Of the first argument, ends included. Beyond it the nearest end is taken."""
        return _DOMAINS.get(self.operation, (-inf, inf))

    def error(
        self, fraction: int, argument: Fraction | float, result: Fraction | float
    ) -> Fraction:
        """How far a result with `fraction` bits can be from the exact one for the same argument.

        `argument` and `result` are the greatest magnitudes that those can have.
        """
        use = _Use(self.width, fraction, Fraction(argument), Fraction(result))
        return _OPERATIONS[self.operation][1](use)


ROUTINES = {(name, width): Routine(name, width) for name in _OPERATIONS for width in WIDTHS}


def routine(operation: str, width: int) -> Routine:
    return ROUTINES[operation, width]
