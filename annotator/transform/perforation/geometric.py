"""Makes a counted loop of one whose counter is multiplied or divided, which OpenMP forbids."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from ...analysis.loops.forms import assigned, without_implicit_casts
from ...analysis.paths import number
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.walk import is_pure, mentioned_variables, walk
from .sieve import BITS, Fresh, as_stored, combined, counting, declare, loop_of, new_variable

_OPERATORS = ("*", "/", "<<", ">>")
_TURN_BITS = 6
"""A counter of 64 bits has at most 64 values."""


class Geometric(NamedTuple):
    counter: e.Variable
    first: e.Expr
    operator: str
    factor: e.Expr


class Recounted(NamedTuple):
    before: list[s.Stmt]
    """Counts the iterations."""
    header: s.Loop
    """Its body is empty."""
    definition: s.Stmt


def geometric(loop: s.Loop) -> Geometric | None:
    step, start = loop.step, loop.start
    if not isinstance(step, e.Assign) or not isinstance(step.target, e.Ref) or not loop.test:
        return None
    counter, operator, factor = (
        step.target.variable,
        step.operator[:-1],
        without_implicit_casts(step.value),
    )
    if not operator and isinstance(factor, e.Binary):
        sides = [without_implicit_casts(side) for side in (factor.left, factor.right)]
        sides = sides[::-1] if factor.operator == "*" and _is(sides[1], counter) else sides
        operator, factor = factor.operator if _is(sides[0], counter) else "", sides[1]
    first = None
    if isinstance(start, s.Declare) and [v for v, _ in start.declarators] == [counter]:
        first = start.declarators[0].value
    elif isinstance(start, s.Evaluate) and isinstance(start.expr, e.Assign):
        first = start.expr.value if _is(start.expr.target, counter) else None
    if first is None or operator not in _OPERATORS:
        return None
    parts = (first, factor, loop.test)
    changed = {e.root_variable(place) for place in assigned(loop.body) if isinstance(place, e.Ref)}
    steady = all(is_pure(x) and changed.isdisjoint(mentioned_variables(x)) for x in parts)
    steady &= not any(isinstance(node, e.Index) for part in parts for node in walk(part))
    whole = t.is_integer(counter.type) and t.is_integer(factor.type)
    own = counter not in mentioned_variables(factor)
    return Geometric(counter, first, operator, factor) if steady and whole and own else None


def _is(expr: e.Expr, counter: e.Variable) -> bool:
    return isinstance(expr, e.Ref) and expr.variable is counter


def recounted(loop: s.Loop, form: Geometric, fresh: Fresh) -> Recounted:
    name, type_ = form.counter.name, replace(form.counter.type, const=False)
    trips = new_variable(fresh(f"{name}_trips"), t.INT, const=False)
    turn = new_variable(fresh(f"{name}_number"), t.INT, const=False)
    counter = e.Ref(type_, form.counter)
    tally = s.Evaluate(e.Unary(t.INT, "++", trips, postfix=True))
    before = [
        declare(trips, number(0)),
        replace(loop, start=declare(counter, form.first), body=tally),
    ]
    first = e.Cast(type_, as_stored(form.first))
    if form.operator in ("<<", ">>"):
        value = combined(first, form.operator, combined(turn, "*", form.factor))
    else:
        power = e.Cast(type_, _power(form.factor, turn, fresh, before))
        value = combined(first, form.operator, power)
    header = loop_of(counting(turn, number(0), trips), s.Block(()))
    return Recounted(before, header, declare(counter, value))


def _power(base: e.Expr, exponent: e.Expr, fresh: Fresh, before: list[s.Stmt]) -> e.Expr:
    """One expression, so that the place of any iteration's output can be written down."""
    bits = (
        base.value.bit_length() - 1
        if isinstance(base, e.Literal) and isinstance(base.value, int)
        else 0
    )
    if bits > 0 and isinstance(base, e.Literal) and base.value == 1 << bits:
        return e.Binary(BITS, "<<", e.Cast(BITS, number(1)), combined(exponent, "*", bits))
    square: e.Expr = e.Cast(BITS, base)
    factors: list[e.Expr] = []
    for bit in range(_TURN_BITS):
        named = new_variable(fresh(f"power_{1 << bit}"), BITS)
        before.append(declare(named, square))
        square = combined(named, "*", named)
        factors.append(
            e.Choice(BITS, e.Binary(t.INT, "&", exponent, number(1 << bit)), named, number(1))
        )
    return reduce(lambda product, factor: combined(product, "*", factor), factors)
