"""The numbers inside arrays and structs, and the initializers that fill them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import types as t
from ...ir.arithmetic import fold

Path = tuple[str, ...]
_BESIDE_FIELDS = re.compile(
    r"/\*.*?\*/|//[^\n]*|\)[\w\s]*\{(?:[^{}]|\{[^{}]*\})*\}|::|operator\W+|\bpublic:", re.S
)
_MORE_THAN_FIELDS = re.compile(r"[=:]|\w\{[^;]*\}\s*[;,]")
"""In a struct's text: a base class or a member's default, which a twin would lack."""
_PLACED = "placed"


class Irregular(Exception):
    """An initializer whose values cannot be matched to their places."""


class Part(NamedTuple):
    """A number, a pointer or a whole struct, inside a larger object."""

    path: Path
    type: t.Type
    position: int
    """Among the like parts of that object."""
    total: int
    """How many like parts it has."""


def length_of(type_: t.Type) -> int | None:
    """Of all the dimensions together; 1 for what is no array."""
    total = 1
    while isinstance(type_, t.ArrayType):
        length = fold(type_.length) if type_.length else None
        if length is None:
            return None
        total, type_ = total * length, type_.element
    return total


def leaves(type_: t.Type) -> Iterator[tuple[Path, t.Type, int | None, bool]]:
    """Each field that is no struct: its path, type, count, and whether it is in an array."""
    inner, count = t.innermost(type_), length_of(type_)
    if not isinstance(inner, t.RecordType):
        yield (), inner, count, inner is not type_
        return
    for field in inner.record.fields:
        for path, leaf, below, indexed in leaves(field.type):
            both = None if count is None or below is None else count * below
            yield (field.name, *path), leaf, both, indexed or inner is not type_


def is_convertible(type_: t.Type) -> bool:
    """Whether a type with integers for its real numbers could take its place."""
    if (inner := t.pointee(type_)) is not None:
        return not t.is_iterator(type_) and is_convertible(inner)
    if not isinstance(type_, t.RecordType):
        return isinstance(type_, t.ScalarType) and (type_.size or 0) <= 8 and not type_.volatile
    record = type_.record
    if record.irregular or record.hidden or record.container or not record.plain:
        return False
    if _has_more_than_fields(type_):
        return False
    return not t.holds_pointers(type_) and all(
        x.bits is None and x.name.isidentifier() and length_of(x.type) and is_convertible(x.type)
        for x in record.fields
    )


def _has_more_than_fields(type_: t.Type) -> bool:
    if not isinstance(inner := t.innermost(type_), t.RecordType):
        return False
    text = _BESIDE_FIELDS.sub("", inner.record.span.text).replace("{", "", 1)
    own = _MORE_THAN_FIELDS.search(text) and not any(x.bits for x in inner.record.fields)
    return bool(own) or any(_has_more_than_fields(x.type) for x in inner.record.fields)


def holds_reals(type_: t.Type) -> bool:
    """Not counting what a pointer in a struct leads to."""
    while (inner := t.pointee(type_)) is not None:
        type_ = inner
    return any(t.is_floating(leaf) for _, leaf, _, _ in leaves(type_))


def placed(type_: t.Type, listed: e.Initializer) -> list[tuple[Part, e.Expr]]:
    """Each value of the list with its place, and with the conversion that the IR leaves out."""
    if _PLACED not in listed.__dict__:
        found: list[tuple[Part, e.Expr]] = []
        _braced(Part((), type_, 0, 1), listed, found)
        given = sum(count or 0 for part, _ in found for _, _, count, _ in leaves(part.type))
        if _has_more_than_fields(type_) and given != sum(x[2] or 0 for x in leaves(type_)):
            raise Irregular  # what is left out need not be zero
        listed.__dict__[_PLACED] = [(part, _converted(value, part.type)) for part, value in found]
    known: list[tuple[Part, e.Expr]] = listed.__dict__[_PLACED]
    return known


class Listed(e.Cast):
    """The conversion of a value in a list to the type of its place."""


def _converted(value: e.Expr, type_: t.Type) -> e.Expr:
    source = value.type
    if (
        isinstance(source, t.ScalarType)
        and isinstance(type_, t.ScalarType)
        and (source.kind, source.size) != (type_.kind, type_.size)
    ):
        return Listed(type_, value, implicit=True, span=value.span)
    return value


def _members(part: Part) -> list[tuple[str, Part]]:
    path, type_, position, count = part
    if isinstance(type_, t.ArrayType):
        length = fold(type_.length) if type_.length else None
        if length is None or length > 1 << 16:
            raise Irregular
        return [
            (f"[{at}]", Part(path, type_.element, position * length + at, count * length))
            for at in range(length)
        ]
    if not isinstance(type_, t.RecordType):
        return [("", part)]
    if type_.record.irregular or type_.record.container or not type_.record.plain:
        raise Irregular
    return [
        (f".{x.name}", Part((*path, x.name), x.type, position, count)) for x in type_.record.fields
    ]


def _braced(part: Part, listed: e.Initializer, found: list[tuple[Part, e.Expr]]) -> None:
    pending = list(zip(listed.designators, listed.values, strict=True))[::-1]
    members, at = _members(part), 0
    names = {name: index for index, (name, _) in enumerate(members)}
    while pending:
        designator, value = pending.pop()
        if designator and not (re.fullmatch(r"\.\w+|\[\d+\]", designator) and designator in names):
            raise Irregular
        at = names[designator] if designator else at
        if at >= len(members):
            raise Irregular
        pending.append(("", value))
        _fill(members[at][1], pending, found)
        at += 1


def _fill(part: Part, pending: list[tuple[str, e.Expr]], found: list[tuple[Part, e.Expr]]) -> None:
    """Takes as many values as the part needs, where its braces are left out."""
    value = pending[-1][1]
    whole = isinstance(part.type, t.RecordType) and isinstance(value.type, t.RecordType)
    if isinstance(value, e.Initializer) and not value.literal:
        _braced(part, value, found)
    elif isinstance(value.type, t.ArrayType) and isinstance(part.type, t.ArrayType):
        raise Irregular
    elif t.is_scalar(part.type) or (whole and _same_record(part.type, value.type)):
        found.append((part, value))
    else:
        for _, member in _members(part):
            if pending and not pending[-1][0]:
                _fill(member, pending, found)
        return
    pending.pop()


def _same_record(first: t.Type, second: t.Type) -> bool:
    assert isinstance(first, t.RecordType) and isinstance(second, t.RecordType)
    return first.record.key == second.record.key
