"""The value that each fix-up gives a skipped output."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...analysis.paths import number
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import fold
from .sieve import BITS, LONG, Fresh, combined, compared, declare, new_variable

_MOST_PARTS = 16
_HALF = e.Literal(t.DOUBLE, 0.5, "0.5")


class Known(NamedTuple):
    """The values of three kept iterations, and where the skipped one lies after the middle one."""

    before: e.Expr
    own: e.Expr
    after: e.Expr
    offset: e.Expr
    distance: e.Expr


def is_number(type_: t.Type) -> bool:
    kinds = (t.Arithmetic.SIGNED, t.Arithmetic.UNSIGNED, t.Arithmetic.FLOATING)
    return isinstance(type_, t.ScalarType) and type_.kind in kinds and not type_.enumerated


def parts_of(place: e.Expr) -> list[e.Expr]:
    """The members of a small struct, which are mended one by one; or else the place itself."""
    parts = list(_parts(place))
    is_whole = len(parts) > _MOST_PARTS or any(isinstance(x.type, t.ArrayType) for x in parts)
    return [place] if is_whole else parts


def _parts(place: e.Expr) -> Iterator[e.Expr]:
    type_ = place.type
    if isinstance(type_, t.ArrayType) and isinstance(type_.length, e.Literal):
        for index in range(min(fold(type_.length) or 0, _MOST_PARTS + 1)):
            yield from _parts(e.Index(type_.element, place, number(index)))
    elif isinstance(type_, t.RecordType) and _is_open(type_.record):
        for member in type_.record.fields:
            yield from _parts(e.member_of(place, member))
    else:
        yield place


def _is_open(record: t.Record) -> bool:
    closed = any(x.private_to or x.reference or x.getter or not x.name for x in record.fields)
    return bool(record.fields) and not (closed or record.irregular or record.hidden)


def estimate(fixup: str, known: Known, fresh: Fresh) -> tuple[list[s.Stmt], e.Expr]:
    """The statements that it needs first, and the value."""
    before, own, after, offset, distance = known
    if fixup in ("min", "max"):
        best = new_variable(fresh("least" if fixup == "min" else "most"), own.type)
        return [declare(best, _extreme(fixup, before, own))], _extreme(fixup, best, after)
    if t.is_floating(own.type):
        if fixup == "avg":
            return [], combined(combined(combined(before, "+", own), "+", after), "/", 3)
        rise = combined(combined(combined(after, "-", own), "*", offset), "/", distance)
        return [], combined(own, "+", rise)
    # Only the change is rounded, so that equal neighbours give the same number at any size.
    exact = combined(combined(_difference(after, own), "*", offset), "/", distance)
    if fixup == "avg":
        exact = combined(combined(_difference(before, own), "+", _difference(after, own)), "/", 3)
    change = new_variable(fresh("change"), t.DOUBLE)
    away = e.Choice(
        t.DOUBLE,
        compared(change, "<", number(0)),
        combined(change, "-", _HALF),
        combined(change, "+", _HALF),
    )
    return [declare(change, exact)], e.Binary(LONG, "+", own, e.Cast(LONG, away))


def _extreme(fixup: str, one: e.Expr, other: e.Expr) -> e.Expr:
    return e.Choice(one.type, compared(other, "<" if fixup == "min" else ">", one), other, one)


def _difference(one: e.Expr, other: e.Expr) -> e.Expr:
    if (one.type.size or 0) < 8:
        return combined(e.Cast(t.DOUBLE, one), "-", other)
    size = combined(e.Cast(BITS, one), "-", other), combined(e.Cast(BITS, other), "-", one)
    up, down = (e.Cast(t.DOUBLE, part) for part in size)
    return e.Choice(t.DOUBLE, compared(one, "<", other), e.Unary(t.DOUBLE, "-", down), up)
