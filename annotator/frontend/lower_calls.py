"""Calls, including the C++ forms that stand for plain memory operations."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ..ir import expressions as e
from ..ir import types as t
from ..ir.source import Span
from ..ir.walk import has_effects
from . import libclang as lc
from .kinds import EXPRESSIONS, REFERENCES, Kind
from .libclang import Cursor, clang
from .lower_types import VECTOR_DATA, VECTOR_SIZE

if TYPE_CHECKING:
    from .lower_expressions import ExpressionLowering

_OVER_A_RANGE = ("std::accumulate", "std::fill", "std::fill_n", "std::iota")
_VECTOR_ENDS = tuple(f"std::vector::{name}" for name in ("begin", "end", "cbegin", "cend"))
_MEMBER_FUNCTIONS = (Kind.METHOD, Kind.CONVERSION, Kind.DESTRUCTOR)


def address_of(expr: e.Expr) -> e.Expr:
    return e.Unary(t.pointer_to(expr.type), "&", expr, span=expr.span)


def _runtime_call(name: str, type_: t.Type, span: Span, *arguments: e.Expr) -> e.Call:
    return e.Call(type_, e.FunctionRef(t.Type(), name, name, system=True), arguments, span=span)


class CallLowering:
    """Its `lower` gives None for a form that is not modelled."""

    def __init__(self, expressions: ExpressionLowering) -> None:
        self._expressions = expressions

    def lower(
        self, cursor: Cursor, parts: list[Cursor], type_: t.Type, span: Span
    ) -> e.Expr | None:
        if cursor.kind == Kind.NEW:
            return self._new(parts, type_, span)
        if cursor.kind == Kind.DELETE:
            pointer = self._expressions.lower(parts[0])
            plain = not _runs_code(t.pointee(pointer.type) or t.VOID)
            return _runtime_call("free", t.VOID, span, pointer) if plain else None
        declaration = clang.getCursorReferenced(cursor)
        count = clang.Cursor_getNumArguments(cursor)
        given = [clang.Cursor_getArgument(cursor, index) for index in range(count)]
        if declaration.kind == Kind.CONSTRUCTOR:
            return self._construct(declaration, given, type_, span)
        if declaration.kind in _MEMBER_FUNCTIONS and not clang.CXXMethod_isStatic(declaration):
            return self._method(declaration, parts, given, type_, span)
        if declaration.kind in (Kind.FUNCTION, Kind.METHOD) and lc.name(cursor):
            return self._call(declaration, [], given, type_, span)
        if not parts:
            return None
        callee, *arguments = map(self._expressions.lower, [parts[0], *given])
        if self._expressions.context.is_cxx:  # any of them may be passed by reference
            arguments = list(map(address_of, arguments))
        return e.Call(type_, callee, tuple(arguments), span=span)

    def _call(
        self,
        declaration: Cursor,
        receiver: list[e.Expr],
        given: list[Cursor],
        type_: t.Type,
        span: Span,
    ) -> e.Expr:
        signature = clang.getCursorType(declaration)
        arguments = list(receiver)
        for index, cursor in enumerate(given):
            argument = self._argument(cursor, declaration, index)
            parameter = clang.getArgType(signature, index)
            if parameter.kind and clang.getCanonicalType(parameter).kind in REFERENCES:
                target = self._expressions.types.lower(parameter)
                argument = e.Unary(target, "&", argument, span=argument.span)
            arguments.append(argument)
        callee = self._expressions.context.function(declaration, t.Type())
        if callee.name in _OVER_A_RANGE:
            arguments = list(map(_as_pointer, arguments))
        if callee.name in ("setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp"):
            self._expressions.context.catches = True
        result = clang.getResultType(signature)
        if result.kind and clang.getCanonicalType(result).kind in REFERENCES:
            call = e.Call(t.pointer_to(type_), callee, tuple(arguments), span=span)
            return e.Unary(type_, "*", call, span=span)
        return e.Call(type_, callee, tuple(arguments), span=span)

    def _argument(self, cursor: Cursor, declaration: Cursor, index: int) -> e.Expr:
        if not _is_default(cursor):
            return self._expressions.lower(cursor)
        type_ = self._expressions.types.of(cursor)
        parameter = lc.optional(clang.Cursor_getArgument(declaration, index))
        if parameter is None or lc.in_system_header(declaration):
            return e.Literal(t.INT, 0, "0")
        defaults = [child for child in lc.children(parameter) if child.kind in EXPRESSIONS]
        if defaults:
            return self._expressions.lower(defaults[-1])
        return e.Opaque(type_, e.Reach("a default argument", unbounded=True))

    def _new(self, parts: list[Cursor], type_: t.Type, span: Span) -> e.Expr | None:
        element = t.pointee(type_)
        words = [
            token.text for token in self._expressions.context.view_of(span).code_between(*span[1:3])
        ]
        if element is None or t.holds_pointers(element) or span.macro or words[1:2] == ["("]:
            return None
        if words[-1:] != ["]"] and words[-3:] not in (["]", "(", ")"], ["]", "{", "}"]):
            return None
        counts = [self._expressions.lower(part) for part in parts[:1]]
        if not counts or not t.is_integer(counts[0].type) or isinstance(element, t.ArrayType):
            return None
        name = "operator new[]" if words[-1] == "]" else "calloc"
        return _runtime_call(name, type_, span, counts[0], e.SizeOf(t.SIZE, element))

    def _construct(
        self, declaration: Cursor, given: list[Cursor], type_: t.Type, span: Span
    ) -> e.Expr | None:
        written = [cursor for cursor in given if not _is_default(cursor)]
        if not _runs_code(type_):
            return self._expressions.lower(written[0]) if written else e.Initializer(type_, (), ())
        data = type_.record.find(VECTOR_DATA) if isinstance(type_, t.RecordType) else None
        element = t.pointee(data.type) if data else None
        if data and element and not t.holds_pointers(element) and written:
            count, *fill = map(self._expressions.lower, written)
            if t.is_integer(count.type) and not any(map(has_effects, (count, *fill))):
                sizes = count, e.SizeOf(t.SIZE, element)
                storage: e.Expr = _runtime_call("calloc", data.type, span, *sizes)
                for value in fill:
                    storage = e.Binary(data.type, ",", value, storage, span=span)
                return e.Initializer(type_, (storage, count), ("", ""), span=span)
        return self._call(declaration, [], given, type_, span)

    def _method(
        self,
        declaration: Cursor,
        parts: list[Cursor],
        given: list[Cursor],
        type_: t.Type,
        span: Span,
    ) -> e.Expr | None:
        name = lc.name(declaration)
        if parts and parts[0].kind == Kind.MEMBER and lc.name(parts[0]) == name:
            owners = [child for child in lc.children(parts[0]) if child.kind in EXPRESSIONS]
        else:  # an operator, whose first operand is the object
            owners, given = given[:1], given[1:]
        if not owners:
            return None
        owner = self._expressions.lower(owners[0])
        if isinstance(owner.type, t.PointerType):
            owner = e.Unary(owner.type.target, "*", owner, span=owner.span)
        if name == "operator=" and not _runs_code(owner.type) and len(given) == 1:
            value = self._expressions.lower(given[0])
            if isinstance(value.type, t.RecordType):
                return e.Assign(owner.type, "=", owner, value, span=span)
        return self._vector_access(owner, name, given, span) or self._call(
            declaration, [address_of(owner)], given, type_, span
        )

    def _vector_access(
        self, owner: e.Expr, name: str, given: list[Cursor], span: Span
    ) -> e.Expr | None:
        """A `std::vector` is a pointer and a length, so its accessors are plain member reads."""
        found = elements_of(owner)
        if found is None or (element := t.pointee(found[0].type)) is None:
            return None
        if name in ("data", "size"):
            return replace(found[name == "size"], span=span)
        if name in ("operator[]", "at") and given:
            return e.Index(element, found[0], self._expressions.lower(given[0]), span=span)
        return None


def elements_of(container: e.Expr) -> tuple[e.Expr, e.Expr] | None:
    """The storage and the length of an array or a `std::vector`."""
    type_ = container.type
    if isinstance(type_, t.ArrayType):
        return (container, type_.length) if type_.length else None
    fields = type_.record.fields if isinstance(type_, t.RecordType) else []
    if [field.name for field in fields] != [VECTOR_DATA, VECTOR_SIZE]:
        return None
    data, size = (e.Member(field.type, container, field, False) for field in fields)
    return data, size


def _as_pointer(argument: e.Expr) -> e.Expr:
    """A vector's `begin()` or `end()`, as the pointer that it stands for."""
    is_end = (
        isinstance(argument, e.Call)
        and isinstance(argument.callee, e.FunctionRef)
        and argument.callee.name in _VECTOR_ENDS
    )
    receiver = argument.arguments[0] if isinstance(argument, e.Call) and is_end else None
    owner = receiver.operand if isinstance(receiver, e.Unary) else None
    if isinstance(owner, e.Cast) and owner.implicit:
        owner = owner.operand
    found = elements_of(owner) if owner else None
    return found[0] if found else argument


def _is_default(argument: Cursor) -> bool:
    return not lc.ends(argument)[0].raw


def _runs_code(type_: t.Type) -> bool:
    inner = t.innermost(type_)
    return isinstance(inner, t.RecordType) and not inner.record.plain
