"""`std::vector`, `std::array` and smart pointers, as the memory operations that they stand for.

A vector is a pointer and a length, and a smart pointer is a pointer. Every function here gives
None for a use that is not modelled, which then counts as a call into the library.
"""

from __future__ import annotations

from dataclasses import replace

from ..ir import expressions as e
from ..ir import types as t
from ..ir.arithmetic import COMPARISONS
from ..ir.source import Span
from ..ir.walk import has_effects
from .building import ZERO, address_of, any_value, assign, in_order, is_temporary, runtime_call

REGROW = "std::regrow"
"""(storage, old length, new length, element size): the same storage, or a copy that replaces it."""
_ONE = e.Literal(t.INT, 1, "1")


def kind_of(type_: t.Type) -> str:
    return type_.record.container if isinstance(type_, t.RecordType) else ""


def _member(owner: e.Expr, index: int, span: Span) -> e.Expr:
    assert isinstance(owner.type, t.RecordType)
    pointer = owner.operand if isinstance(owner, e.Unary) and not e.referent(owner) else None
    field = owner.type.record.fields[index]
    return e.Member(field.type, pointer or owner, field, pointer is not None, span=span)


def elements_of(container: e.Expr) -> tuple[e.Expr, e.Expr] | None:
    """The storage and the length of an array, a `std::array` or a `std::vector`."""
    type_, span = container.type, container.span
    if isinstance(type_, t.ArrayType):
        return (container, type_.length) if type_.length else None
    if kind_of(type_) == "array":
        return elements_of(_member(container, 0, span))
    if kind_of(type_) == "vector":
        return _member(container, 0, span), _member(container, 1, span)
    return None


def _element_type(storage: e.Expr) -> t.Type:
    return t.pointee(storage.type) or t.VOID


def _is_simple(storage: e.Expr) -> bool:
    element = _element_type(storage)
    return t.is_plain(element) and not t.holds_pointers(element)


def _bytes(storage: e.Expr, count: e.Expr) -> e.Expr:
    return e.Binary(t.SIZE, "*", count, e.SizeOf(t.SIZE, _element_type(storage)))


def _fill(storage: e.Expr, count: e.Expr, value: e.Expr, span: Span) -> e.Expr:
    """A `memset` has the same extent, but gives the same numbers only for 0."""
    plain = e.without_casts(value)
    is_zero = isinstance(plain, e.Literal) and plain.value == 0
    byte = ZERO if is_zero else e.Opaque(t.INT, e.Reach("a `fill` with other than 0"), span=span)
    return runtime_call("memset", t.VOID, span, storage, byte, _bytes(storage, count))


def access(owner: e.Expr, name: str, given: list[e.Expr], span: Span) -> e.Expr | None:
    """The methods that change neither the storage nor the length."""
    if kind_of(owner.type).endswith("_ptr"):
        pointer = _member(owner, 0, span)
        if name in ("operator[]", "operator*"):
            return e.Index(_element_type(pointer), pointer, (given or [ZERO])[0], span=span)
        return pointer if name in ("get", "operator->", "operator bool") else None
    found = elements_of(owner)
    if found is None:
        return None
    data, size = found
    if name in ("data", "size"):
        return replace(found[name == "size"], span=span)
    if name == "empty":
        return e.Binary(t.INT, "==", size, ZERO, span=span)
    if name == "fill" and _is_simple(data) and not has_effects(owner):
        return in_order([*given, _fill(data, size, given[0], span)], span)
    index: e.Expr | None = {"front": ZERO, "operator[]": given[0] if given else None}.get(name)
    if name == "at":
        check = e.Opaque(t.VOID, e.Reach("`at`", throws=True), span=span)
        index = in_order([check, given[0]], span)
    elif name == "back" and not has_effects(owner):
        index = e.Binary(size.type, "-", size, _ONE)
    return index and e.Index(_element_type(data), data, index, span=span)


def end_of(owner: e.Expr, name: str, type_: t.Type) -> e.Expr | None:
    """`begin()` or `end()`."""
    found = elements_of(owner)
    if found is None or name not in ("begin", "cbegin", "end", "cend") or has_effects(owner):
        return None
    if not isinstance(type_, t.PointerType):
        return None
    start = e.Cast(type_, found[0], span=owner.span)
    return start if "begin" in name else e.Binary(type_, "+", start, found[1], span=owner.span)


def on_iterator(name: str, operands: list[e.Expr], type_: t.Type, span: Span) -> e.Expr | None:
    """An operator of a vector's iterator is that of a pointer."""
    operator, (first, *rest) = name.rpartition("operator")[2], operands
    if operator in ("->", "base") and not rest:
        return e.Cast(type_, first, span=span)
    if operator in ("*", "[]"):
        return e.Index(_element_type(first), first, (rest or [ZERO])[0], span=span)
    if operator in ("++", "--"):
        return e.Unary(first.type, operator, first, postfix=bool(rest), span=span)
    if operator in ("=", "+=", "-=") and rest:
        return e.Assign(first.type, operator, first, rest[0], span=span)
    binary = operator in ("+", "-", *COMPARISONS) and len(rest) == 1
    return e.Binary(type_, operator, first, rest[0], span=span) if binary else None


def change(owner: e.Expr, name: str, given: list[e.Expr], span: Span) -> e.Expr | None:
    """The methods that may replace the storage."""
    kind = kind_of(owner.type)
    if has_effects(owner) or not kind:
        return None
    if name == "swap" and kind != "array":
        return runtime_call("std::swap", t.VOID, span, address_of(owner), address_of(given[0]))
    pointer = _member(owner, 0, span)
    if kind == "unique_ptr" and name == "reset" and t.is_plain(_element_type(pointer)):
        return in_order([destroy(owner, span), assign(pointer, (given or [ZERO])[0], span)], span)
    if kind != "vector" or not _is_simple(pointer):
        return None
    size = _member(owner, 1, span)
    if any(t.pointee(value.type) for value in given):  # iterators, or a constructor's arguments
        return None
    if name == "emplace_back" and not t.is_scalar(_element_type(pointer)):
        return None
    if name in ("resize", "assign") and given and t.is_integer(given[0].type):
        kept = _fill(pointer, size, given[-1], span) if name == "assign" else None
        return in_order([*given[1:], _regrow(owner, given[0], span), kept], span)
    if name in ("push_back", "emplace_back", "reserve", "shrink_to_fit", "pop_back", "clear"):
        length = any_value(t.SIZE, span)
        same = name in ("reserve", "shrink_to_fit")
        return in_order([*given, _regrow(owner, length, span, resizes=not same)], span)
    return None


def _regrow(owner: e.Expr, length: e.Expr, span: Span, resizes: bool = True) -> e.Expr:
    data, size = _member(owner, 0, span), _member(owner, 1, span)
    new = assign(size, length, span) if resizes else length
    element = e.SizeOf(t.SIZE, _element_type(data))
    return assign(data, runtime_call(REGROW, data.type, span, data, size, new, element), span)


def create(target: e.Expr, given: list[e.Expr], span: Span) -> e.Expr | None:
    """The constructors other than copy and move."""
    kind = kind_of(target.type)
    if kind in ("", "array"):
        return None
    pointer = _member(target, 0, span)
    if kind != "vector":
        plain = len(given) <= 1 and not any(isinstance(g.type, t.RecordType) for g in given)
        return assign(pointer, (given or [ZERO])[0], span) if plain else None
    size = _member(target, 1, span)
    if not given:
        return in_order([assign(pointer, ZERO, span), assign(size, ZERO, span)], span)
    if len(given) == 2 and all(t.pointee(end.type) and not has_effects(end) for end in given):
        room = create(target, [e.Binary(t.SIZE, "-", given[1], given[0], span=span)], span)
        copy = runtime_call("std::copy", t.VOID, span, *given, pointer)
        return room and in_order([room, copy], span)
    values = given[0].values if isinstance(given[0], e.Initializer) else None
    count = given[0] if values is None else e.Literal(t.SIZE, len(values), str(len(values)))
    if not _is_simple(pointer) or not t.is_integer(count.type):
        return None
    storage = allocate(_element_type(pointer), assign(size, count, span), span)
    return in_order([*(values or ()), *given[1:], assign(pointer, storage, span)], span)


def allocate(element: t.Type, count: e.Expr, span: Span, blank: bool = False) -> e.Expr:
    name = "operator new[]" if blank else "calloc"
    return runtime_call(name, t.pointer_to(element), span, count, e.SizeOf(t.SIZE, element))


def transfer(
    target: e.Expr, source: e.Expr, span: Span, *, moves: bool, fresh: bool
) -> e.Expr | None:
    """Copies or moves one container into another of its type, which is `fresh` or in use."""
    kind, temporary = kind_of(target.type), is_temporary(source)
    if kind in ("", "array") or has_effects(target) or (has_effects(source) and not temporary):
        return None
    data = _member(target, 0, span)
    if not fresh and (kind == "shared_ptr" or not t.is_plain(_element_type(data))):
        return None
    if temporary and not fresh:  # it may be computed from the storage that it replaces
        return runtime_call("std::replace_storage", t.VOID, span, address_of(target), source)
    if moves or temporary or kind == "shared_ptr":
        assert isinstance(source.type, t.RecordType)
        count = len(source.type.record.fields) * (moves and not temporary)
        emptied = [assign(_member(source, index, span), ZERO, span) for index in range(count)]
        old = None if fresh else runtime_call("free", t.VOID, span, data)
        return in_order([old, assign(target, source, span), *emptied], span)
    if not _is_simple(data):
        return None
    other, size = _member(source, 0, span), _member(source, 1, span)
    room = create(target, [size], span) if fresh else _regrow(target, size, span)
    copy = runtime_call("memcpy", t.VOID, span, data, other, _bytes(data, size))
    return in_order([room, copy], span)


def destroy(owner: e.Expr, span: Span) -> e.Expr | None:
    """Releases what it owns alone. The elements' own destructors are not part of this."""
    owns = kind_of(owner.type) in ("vector", "unique_ptr")
    return runtime_call("free", t.VOID, span, _member(owner, 0, span)) if owns else None
