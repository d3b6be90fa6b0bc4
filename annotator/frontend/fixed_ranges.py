"""The checks that a range gets, whether a hint or an attribute gave it."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from fractions import Fraction

from ..ir import types as t
from ..ir.fixed import Place, Problem, Range, element_of, fields_of
from .fixed_numbers import shown


def numbers_in(
    place: Place, type_: t.Type, within: tuple[t.Record, ...] = ()
) -> Iterator[tuple[Place, t.Type]]:
    """The place itself, or for a struct its floating-point fields at any depth."""
    element = element_of(type_)
    if t.is_floating(element) or (t.is_integer(element) and not within):
        yield place, element
    elif isinstance(element, t.RecordType) and element.record not in within:
        for field in fields_of(element):
            inner = Place(place.root, (*place.fields, field.name))
            yield from numbers_in(inner, field.type, (*within, element.record))


def fault_of(stated: Range, type_: t.Type, *, may_be_point: bool = False) -> Problem | None:
    low, high, name = stated.low, stated.high, stated.place
    if max(abs(low), abs(high)) > Fraction(sys.float_info.max):
        return Problem(stated.span, f"the range of `{name}` is not finite")
    if low > high:
        message = f"the range of `{name}` is reversed: {shown(low)} is above {shown(high)}"
        return Problem(
            stated.span, message, f"write the lower end first: {shown(high)}, {shown(low)}"
        )
    if t.is_integer(type_):
        if math.ceil(low) > high:
            message = f"the range of `{name}` is empty: no integer lies between its ends"
            return Problem(stated.span, message)
    elif low == high and not may_be_point:
        message = f"the range of `{name}` is empty: both ends are {shown(low)}"
        return Problem(
            stated.span, message, "give its least and its greatest value, or make it a constant"
        )
    return None
