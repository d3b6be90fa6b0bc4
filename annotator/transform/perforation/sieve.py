"""The arithmetic of perforation: which iterations of a loop are kept.

Iterations are numbered from 0 in the loop's order; these numbers are *turns*. If p of every q are
kept, the k-th of them has the turn k * q / p, rounded down, and stands for those skipped after it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from ...analysis.loops.forms import Counted, without_implicit_casts
from ...analysis.paths import number
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.source import NOWHERE

LONG = t.ScalarType(t.Arithmetic.SIGNED, name="long long", size=8)
BITS = t.ScalarType(t.Arithmetic.UNSIGNED, name="unsigned long long", size=8)
WORD = t.ScalarType(t.Arithmetic.UNSIGNED, name="unsigned", size=4)
_LONGEST_SHORT_PERIOD = 0xFFFF
KEPT = "_kept"
"""Follows the counter's name in that of the new one."""
Fresh = Callable[[str], str]
"""Gives a name like the wanted one that nothing else has."""


def new_variable(name: str, type_: t.Type, *, const: bool = True) -> e.Ref:
    type_ = replace(type_, const=const and not isinstance(type_, t.RecordType), volatile=False)
    return e.Ref(type_, e.Variable(name, type_, e.Storage.AUTOMATIC, NOWHERE))


def declare(name: e.Ref, value: e.Expr) -> s.Declare:
    return s.Declare((s.Declarator(name.variable, value),))


def combined(left: e.Expr, operator: str, right: e.Expr | int) -> e.Expr:
    """In the type of the left side, without the steps that change nothing."""
    right = number(right) if isinstance(right, int) else right
    if _is(right, 1 if operator in "*/" else 0):
        return left
    return e.Binary(left.type, operator, left, right)


def compared(left: e.Expr, operator: str, right: e.Expr) -> e.Expr:
    return e.Binary(t.INT, operator, left, right)


def _is(expr: e.Expr, value: int) -> bool:
    bare = without_implicit_casts(expr)
    return isinstance(bare, e.Literal) and bare.value == value


def as_stored(value: e.Expr) -> e.Expr:
    """Its conversion to the counter's type is spelled out, where that may change the number."""
    bare = without_implicit_casts(value)
    keeps = t.is_integer(bare.type) and (bare.type.size or 0) <= (value.type.size or 0)
    keeps &= isinstance(bare, e.Literal) or t.is_unsigned(bare.type) == t.is_unsigned(value.type)
    return bare if keeps else e.Cast(replace(value.type, const=False), bare)


def loop_of(form: Counted, body: s.Stmt) -> s.Loop:
    counter = e.Ref(form.counter.type, form.counter)
    sign = "+" if form.rising else "-"
    step: e.Expr = e.Assign(counter.type, f"{sign}=", counter, form.step)
    if form.unit_step:
        step = e.Unary(counter.type, sign * 2, counter, postfix=True)
    return s.Loop(
        "for",
        declare(counter, form.first),
        compared(counter, form.operator, form.limit),
        step,
        body,
    )


def counting(counter: e.Ref, first: e.Expr, limit: e.Expr) -> Counted:
    return Counted(counter.variable, first, "<", limit, number(1), True, True)


def trips_of(form: Counted) -> e.Expr:
    """Not above zero for a loop that does not run."""
    ends = (without_implicit_casts(form.limit), as_stored(form.first))
    high, low = ends if form.rising else reversed(ends)
    span = combined(e.Cast(LONG, high), "-", _signed(low))
    if form.unit_step:
        return combined(span, "+", int("=" in form.operator))
    step = _signed(form.step)
    return combined(
        combined(combined(span, "+", step), "-", int("=" not in form.operator)), "/", step
    )


class Sieve:
    def __init__(self, form: Counted, rate: Fraction, fresh: Fresh) -> None:
        self.form = form
        self._keeps, self._period = (1 - rate).as_integer_ratio()
        self.longest_gap = -(-self._period // self._keeps) - 1
        self.kept = new_variable(fresh(form.counter.name + KEPT), LONG, const=False)
        self.trips = trips_of(form)
        counter = form.counter.type
        is_short = (counter.size or 8) <= 4 and not t.is_unsigned(counter)
        self.type = WORD if is_short and self._period <= _LONGEST_SHORT_PERIOD else LONG
        """Of a turn. A GPU takes several times as long to divide 64 bits."""
        self.length = self._narrowed(self.trips)
        """The same number, inside the loop."""
        count = combined(combined(self.trips, "*", self._keeps), "+", self._period - 1)
        self.header = counting(self.kept, number(0), combined(count, "/", self._period))

    def _narrowed(self, value: e.Expr) -> e.Expr:
        if self.type is LONG:
            return value
        return e.Cast(WORD, value.operand if isinstance(value, e.Cast) else value)

    def turn(self, ahead: int = 0) -> e.Expr:
        """Of the current kept iteration, or of one so many ahead."""
        keeps, period = self._keeps, self._period
        kept = combined(self._narrowed(self.kept), "-" if ahead < 0 else "+", abs(ahead))
        if self.type is LONG or keeps == 1:
            return combined(combined(kept, "*", period), "/", keeps)
        within = combined(combined(combined(kept, "%", keeps), "*", period), "/", keeps)
        return combined(combined(combined(kept, "/", keeps), "*", period), "+", within)

    def end(self) -> e.Expr:
        """The turn after the last that the current kept iteration stands for."""
        following = self.turn(1)
        return e.Choice(self.type, compared(following, "<", self.length), following, self.length)

    def value(self, turn: e.Expr) -> e.Expr:
        """Of the author's counter."""
        form, first = self.form, as_stored(self.form.first)
        distance = combined(turn, "*", _signed(form.step))
        if not (form.rising and _is(first, 0)):
            distance = e.Binary(self.type, "+" if form.rising else "-", first, distance)
        return e.Cast(replace(form.counter.type, const=False), distance)


def _signed(value: e.Expr) -> e.Expr:
    """A `size_t` would make the arithmetic round it unsigned."""
    return e.Cast(LONG, value) if t.is_unsigned(value.type) and value.type.size == 8 else value
