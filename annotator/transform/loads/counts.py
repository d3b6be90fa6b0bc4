"""A counted loop's number of iterations, and the number of the current one."""

from __future__ import annotations

from dataclasses import replace

from ...analysis.loops.forms import Counted
from ...analysis.paths import number
from ...ir import expressions as e
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.walk import walk
from ..perforation.sieve import LONG, as_stored, combined, trips_of


def plain(value: e.Expr) -> e.Expr:
    """A macro stays, as other flags may give it another value."""
    is_plain = not any(isinstance(x, e.Constant) or x.span.macro for x in walk(value))
    known = fold(value) if is_plain else None
    return value if known is None or abs(known) >= 1 << 31 else number(known)


def wide(value: e.Expr) -> e.Expr:
    return value if value.type is LONG or isinstance(value, e.Literal) else e.Cast(LONG, value)


def count_of(form: Counted) -> e.Expr:
    return plain(trips_of(form))


def turn_of(form: Counted) -> e.Expr:
    """The iterations before the current one."""
    counter = e.Cast(LONG, e.Ref(form.counter.type, form.counter))
    first = plain(wide(as_stored(form.first)))
    if not form.rising:
        return combined(e.Binary(LONG, "-", first, counter), "/", wide(plain(form.step)))
    is_below = isinstance(first, e.Literal) and first.text.startswith("-")
    ahead = (
        combined(counter, "+", -(fold(first) or 0)) if is_below else combined(counter, "-", first)
    )
    return combined(ahead, "/", wide(plain(form.step)))


def value_at(form: Counted, turn: e.Expr) -> e.Expr:
    """Of the counter."""
    first, kind = as_stored(form.first), replace(form.counter.type, const=False)
    distance = combined(turn, "*", wide(plain(form.step)))
    if not (form.rising and isinstance(first, e.Literal) and first.value == 0):
        distance = e.Binary(LONG, "+" if form.rising else "-", first, distance)
    known = plain(distance)
    fits = isinstance(known, e.Literal) and not t.is_unsigned(kind) and (kind.size or 0) >= 4
    return known if fits else e.Cast(kind, known)
