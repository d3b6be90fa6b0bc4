"""Conditions, down to the comparisons that they are made of."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING

from ...ir import expressions as e
from ...ir import types as t
from ...ir.arithmetic import COMPARISONS
from .branches import Split
from .intervals import EVERYTHING, Interval
from .machine import Sight
from .roundings import fraction_of
from .sites import Site
from .values import Number, Pointer, Value, integer, literal

if TYPE_CHECKING:
    from .evaluator import Evaluator


class Conditions:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._machine = evaluator, evaluator.machine
        self._scene = evaluator.machine.scene

    def split(self, expr: e.Expr) -> Split:
        match expr:
            case e.Unary(operator="!"):
                return self.split(expr.operand).negated()
            case e.Cast(type=t.ScalarType(kind=t.Arithmetic.BOOL)):
                return self.split(expr.operand)
            case e.Binary(operator="&&"):
                return self._both(self.split(expr.left), lambda: self.split(expr.right))
            case e.Binary(operator="||"):
                return self._both(
                    self.split(expr.left).negated(), lambda: self.split(expr.right).negated()
                ).negated()
            case e.Binary() if expr.operator in COMPARISONS:
                return self._compared(expr, expr.operator, expr.left, expr.right)
        return self._compared(expr, "!=", expr, None)

    def _both(self, first: Split, rest: Callable[[], Split]) -> Split:
        if not first.true.alive:
            return first._replace(is_simple=False)
        self._machine.state = first.true
        second = rest()
        false = self._machine.join([first.false, second.false])
        return Split(
            second.true, false, first.doubts + second.doubts, first.margins + second.margins
        )

    def _compared(self, whole: e.Expr, operator: str, left: e.Expr, right: e.Expr | None) -> Split:
        if t.is_floating(left.type):
            a, b = self._real_sides(whole, left, right)
        else:
            first, second = (
                self._evaluator.value(left),
                self._evaluator.value(right) if right else literal(0),
            )
            a, b = _as_integers(first, second)
        return self._evaluator.branches.compared(operator, a, b, whole.span)

    def _real_sides(self, whole: e.Expr, left: e.Expr, right: e.Expr | None) -> list[Number]:
        site = self.comparison(whole)
        if right is None or self._scene.constants.of(left) or self._scene.constants.of(right):
            given = [
                self._evaluator.number(left),
                self._evaluator.number(right) if right else self._evaluator.round.zero(),
            ]
            if site.floating is None and all(
                x.exact or self._evaluator.round.can_fix(x) for x in given
            ):
                given = list(map(self._evaluator.round.fixed, given))
                site.format = given[0].format or given[1].format
                return [
                    x._replace(span=x.exact, error=x.error.lumped(x.exact.width))
                    if x.exact and site.format
                    else x
                    for x in given
                ]
            self._machine.events += [Sight(site, EVERYTHING)]
        else:
            given, held = self.comparands(left, right)
            if aligned := self._evaluator.reals.common(site, given[0], given[1], held):
                return aligned
        return [self._evaluator.round.floating(x, left.type) for x in given]

    def comparison(self, whole: e.Expr) -> Site:
        return self._machine.instance.comparison(whole)

    def comparands(self, left: e.Expr, right: e.Expr) -> tuple[list[Number], list[Interval]]:
        """With the range of the integer, for one that may be a sentinel."""
        values, slots = [], []
        for expr in (left, right):
            inner = without_real_casts(expr)
            plain = isinstance(inner, e.Ref | e.Index | e.Member) and not self._scene.constants.of(
                inner
            )
            slot = self._evaluator.shape(inner).site if plain else None
            slot = slot if slot and slot.sentinel < inf and slot.floating is None else None
            value = (
                self._evaluator.places.read(inner, compared=True)
                if slot
                else self._evaluator.number(expr)
            )
            assert isinstance(value, Number)
            values.append(value)
            slots.append(slot)
        held = [EVERYTHING, EVERYTHING]
        for side, slot in enumerate(slots):
            own, other = values[side], values[1 - side]
            if slot and own.format and own.span.magnitude >= slot.sentinel:
                most = own.format.step * 2 ** (own.format.bits - 1)
                held[side] = Interval(-most, most)
                if self._evaluator.round.can_fix(other):
                    other = self._evaluator.round.fixed(other)
                    self._machine.see(slot, other, fraction_of(other))
                else:
                    self._machine.see(slot, own)
        return values, held


def without_real_casts(expr: e.Expr) -> e.Expr:
    while (
        isinstance(expr, e.Cast) and t.is_floating(expr.type) and t.is_floating(expr.operand.type)
    ):
        expr = expr.operand
    return expr


def _as_integers(first: Value, second: Value) -> tuple[Number, Number]:
    """Pointers into one array compare as their positions do."""
    if isinstance(first, Number) and isinstance(second, Number):
        return first, second
    pointers = [x for x in (first, second) if isinstance(x, Pointer)]
    cells = {cell for x in pointers for cell, _ in x.targets}
    known = len(pointers) == 2 and len(cells) == 1 and all(x.targets for x in pointers)
    a, b = integer(EVERYTHING), integer(EVERYTHING)
    if known:
        a, b = (
            x._replace(token=own.targets[0][1]) for x, own in zip((a, b), pointers, strict=True)
        )
    if any(x.slips for x in pointers):
        a = a._replace(error=a.error.lumped(inf))
    return a, b
