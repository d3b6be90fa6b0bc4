"""The pointers that a region is given, and that the program shows to lead into one array."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.fixed import Region, place_of
from ...ir.printer import to_c
from ...ir.walk import walk
from ..program import Program
from .surroundings import assigned_in

Overlaps = dict[e.Variable, dict[e.Variable, bool]]
"""For each: the others, and whether they start at the same element."""


def overlaps(region: Region, program: Program) -> Overlaps:
    found: Overlaps = {}
    for pairs in (*_calls(region.function, program), _copies(region)):
        arrays = [(x, value) for x, value in pairs if t.pointee(x.type) and place_of(value)]
        for (first, a), (second, b) in permutations(arrays, 2):
            if first is not second and place_of(a) == place_of(b) and not _is_call(a):
                own = found.setdefault(first, {})
                own[second] = own.get(second, True) and to_c(a) == to_c(b)
    return found


def _is_call(value: e.Expr) -> bool:
    place = place_of(value)
    return place is not None and isinstance(place.root, str)


def _calls(function: s.Function, program: Program) -> Iterator[list[tuple[e.Variable, e.Expr]]]:
    for caller in (x for x in program.unit_of if function in program.callees(x)):
        for call in (x for x in walk(caller.body) if isinstance(x, e.Call)):
            if getattr(e.without_casts(call.callee), "key", "") == function.key:
                yield list(zip(function.parameters, call.arguments, strict=False))


def _copies(region: Region) -> list[tuple[e.Variable, e.Expr]]:
    """The pointers that keep their first value, and what they were made from."""
    body, pairs = region.function.body, list[tuple[e.Variable, e.Expr]]()
    changed = assigned_in(body)
    for node in () if region.is_function else walk(body):
        for variable, value in node.declarators if isinstance(node, s.Declare) else ():
            place = place_of(value) if value and variable not in changed else None
            if value and place and isinstance(place.root, e.Variable):
                pairs += [(variable, value), (place.root, e.Ref(place.root.type, place.root))]
    return pairs
