"""The value that each fix-up gives a skipped output."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from ...analysis.paths import number
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import fold
from .sieve import BITS, WORD, Fresh, combined, compared, declare, new_variable

_MOST_PARTS = 16
_NARROW, _WORD_SIZE = 2, 4
_LONGEST_IN_A_WORD = 1 << 14
"""Twice such an offset, times a narrow difference, fits in 32 bits."""


class Known(NamedTuple):
    """The values of three kept iterations, and where the skipped one lies after the middle one."""

    before: e.Expr
    own: e.Expr
    after: e.Expr
    offset: e.Expr
    distance: e.Expr
    longest: int
    """That the offset can be."""


def is_number(type_: t.Type) -> bool:
    return isinstance(type_, t.ScalarType) and not type_.enumerated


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
    before, own, after, offset, distance, _ = known
    if fixup in ("min", "max"):
        best = new_variable(fresh("least" if fixup == "min" else "most"), own.type)
        return [declare(best, _extreme(fixup, before, own))], _extreme(fixup, best, after)
    if t.is_floating(own.type):
        if fixup == "avg":
            return [], combined(combined(combined(before, "+", own), "+", after), "/", 3)
        rise = combined(combined(combined(after, "-", own), "*", offset), "/", distance)
        return [], combined(own, "+", rise)
    if fixup == "avg":
        return _whole_mean(known, fresh)
    return _whole_interpolation(known, fresh)


def _whole_mean(known: Known, fresh: Fresh) -> tuple[list[s.Stmt], e.Expr]:
    """To the nearest, with no sum that could overflow."""
    three = known.before, known.own, known.after
    is_narrow = (known.own.type.size or 0) <= _NARROW
    parts = three if is_narrow else (e.Cast(t.INT, combined(x, "%", 3)) for x in three)
    total = new_variable(fresh("total"), t.INT)
    away = e.Choice(t.INT, compared(total, "<", number(0)), number(-1), number(1))
    mean = combined(combined(total, "+", away), "/", 3)
    thirds = [] if is_narrow else [combined(x, "/", 3) for x in three]
    return [declare(total, _sum(parts))], _sum([*thirds, mean])


def _whole_interpolation(known: Known, fresh: Fresh) -> tuple[list[s.Stmt], e.Expr]:
    """The size of the change is rounded. Unsigned numbers hold any difference, and wrap back."""
    size = known.own.type.size or 0
    bits = WORD if size <= _WORD_SIZE and known.longest <= _LONGEST_IN_A_WORD else BITS
    own, after, offset, distance = (
        e.Cast(bits, x) for x in (known.own, known.after, known.offset, known.distance)
    )
    falls = compared(known.after, "<", known.own)
    whole, change = (new_variable(fresh(name), bits) for name in ("difference", "change"))
    rest = whole if size <= _NARROW else combined(whole, "%", distance)
    doubled = combined(combined(combined(rest, "*", offset), "*", 2), "+", distance)
    share = combined(doubled, "/", combined(distance, "*", 2))
    if rest is not whole:
        share = combined(combined(combined(whole, "/", distance), "*", offset), "+", share)
    difference = e.Choice(bits, falls, combined(own, "-", after), combined(after, "-", own))
    value = e.Choice(bits, falls, combined(own, "-", change), combined(own, "+", change))
    return [declare(whole, difference), declare(change, share)], value


def _sum(terms: Iterable[e.Expr]) -> e.Expr:
    return reduce(lambda total, term: combined(total, "+", term), terms)


def _extreme(fixup: str, one: e.Expr, other: e.Expr) -> e.Expr:
    return e.Choice(one.type, compared(other, "<" if fixup == "min" else ">", one), other, one)
