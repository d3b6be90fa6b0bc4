"""libclang types to IR types."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from ..ir import types as t
from ..ir.expressions import Expr, Literal
from . import libclang as lc
from .context import Context
from .kinds import ARRAYS, EXPRESSIONS, PLACEHOLDERS, REFERENCES, Kind, TypeKind
from .libclang import ClangType, Cursor, clang
from .lower_records import RecordLowering, is_closure

_ITERATOR = re.compile(r"(__gnu_cxx::__normal_iterator|std::__wrap_iter)<.*>")


class TypeLowering:
    def __init__(self, lower_expr: Callable[[Cursor], Expr], context: Context) -> None:
        self._lower_expr = lower_expr
        self._known: dict[int | None, t.Type] = {}
        self.records = RecordLowering(self, context)

    def of(self, cursor: Cursor) -> t.Type:
        return self.lower(clang.getCursorType(cursor))

    def lower(self, type_: ClangType) -> t.Type:
        key = type_.data[0]
        if key not in self._known:
            self._known[key] = self._lower(type_, [])
        return self._known[key]

    def declared(self, cursor: Cursor, *, unless: Cursor | None = None) -> t.Type:
        """The type of a declaration or cast, with its array lengths as they were written."""
        type_ = clang.getCursorType(cursor)
        if cursor.kind in (Kind.TYPEDEF, Kind.TYPE_ALIAS):
            type_ = clang.getTypedefDeclUnderlyingType(cursor)
        dimensions = _written_dimensions(type_)
        if not dimensions:
            return self._with_written_length(self.lower(type_), cursor)
        lengths = [child for child in lc.children(cursor) if child.kind in EXPRESSIONS]
        if unless is not None:
            lengths = lengths[:-1]
        return self._lower(type_, lengths if len(lengths) == dimensions else [])

    def _with_written_length(self, type_: t.Type, cursor: Cursor) -> t.Type:
        """The length of a `std::array` as declared, where its type has only today's number."""
        if isinstance(type_, t.PointerType) and isinstance(type_.target, t.RecordType):
            target = self._with_written_length(type_.target, cursor)
            return type_ if target is type_.target else replace(type_, target=target)
        if not isinstance(type_, t.RecordType) or type_.record.container != "array":
            return type_
        parts, storage = lc.children(cursor), type_.record.fields[0]
        assert isinstance(storage.type, t.ArrayType) and isinstance(storage.type.length, Literal)
        for part in parts:
            if part.kind in EXPRESSIONS and lc.evaluate(part) == storage.type.length.value:
                array = replace(storage.type, length=self._lower_expr(part))
                record = replace(type_.record, fields=[storage._replace(type=array)])
                return replace(type_, record=record)
            alias = clang.getCursorReferenced(part) if part.kind == Kind.TYPE_REF else part
            if alias.kind in (Kind.TYPEDEF, Kind.TYPE_ALIAS) and not lc.in_system_header(alias):
                named = self.declared(alias)
                if isinstance(named, t.RecordType) and named.record.key == type_.record.key:
                    return replace(type_, record=named.record)
        return type_

    def _lower(self, type_: ClangType, lengths: list[Cursor]) -> t.Type:
        """`lengths` come innermost first, as libclang lists them."""
        canonical = clang.getCanonicalType(type_)
        size = clang.Type_getSizeOf(canonical) if canonical.kind not in PLACEHOLDERS else -1
        name = ""
        if type_.kind == TypeKind.POINTER or type_.kind in REFERENCES:
            target = clang.getPointeeType(type_)
            inner = self._lower(target, lengths) if lengths else self.lower(target)
            restrict = bool(clang.isRestrictQualifiedType(type_))
            found: t.Type = t.PointerType(inner, restrict)
            size = size if type_.kind == TypeKind.POINTER else 8
            if clang.getCanonicalType(target).kind in TypeKind.FUNCTIONS:
                name = f"__typeof__({lc.type_name(type_)})"
        elif type_.kind in ARRAYS:
            length = self._length(type_, lengths)
            found = t.ArrayType(self._lower(clang.getArrayElementType(type_), lengths), length)
        else:
            found, name = self._named(type_, canonical, lengths), lc.type_name(type_)
            if (
                isinstance(found, t.ArrayType | t.PointerType)
                and lengths == []
                and _is_sugar(type_)
            ):
                name = ""
        is_array = isinstance(found, t.ArrayType)
        if isinstance(found, t.RecordType) and is_closure(found.record):
            size = -1  # its fields are ours, and count what only directives capture
        return replace(
            found,
            name=name,
            size=size if size >= 0 else found.size,
            const=not is_array and bool(clang.isConstQualifiedType(canonical)),
            volatile=not is_array and bool(clang.isVolatileQualifiedType(canonical)),
        )

    def _length(self, array: ClangType, lengths: list[Cursor]) -> Expr | None:
        if array.kind == TypeKind.INCOMPLETE_ARRAY:
            return None
        if lengths:
            return self._lower_expr(lengths.pop())
        count = clang.getArraySize(array)
        return Literal(t.INT, count, str(count)) if count >= 0 else None

    def _named(self, type_: ClangType, canonical: ClangType, lengths: list[Cursor]) -> t.Type:
        kind = canonical.kind
        if kind == TypeKind.POINTER or kind in ARRAYS or kind in REFERENCES:
            declaration = clang.getTypeDeclaration(type_)
            if declaration.kind in (Kind.TYPEDEF, Kind.TYPE_ALIAS) and not _is_sugar(type_):
                return self.declared(declaration)
            return self._lower(canonical, lengths)
        if kind == TypeKind.RECORD and _ITERATOR.fullmatch(lc.type_name(canonical)):
            pointer = self.lower(clang.Type_getTemplateArgumentAsType(canonical, 0))
            if isinstance(pointer, t.PointerType):
                return replace(pointer, iterator=True)
        if kind == TypeKind.RECORD:
            return t.RecordType(self.records.lower(canonical))
        if kind == TypeKind.VOID:
            return t.VOID
        for kinds, arithmetic in (
            ((TypeKind.BOOL,), t.Arithmetic.BOOL),
            (TypeKind.UNSIGNED, t.Arithmetic.UNSIGNED),
            ((*TypeKind.SIGNED, TypeKind.ENUM), t.Arithmetic.SIGNED),
            (TypeKind.FLOATING, t.Arithmetic.FLOATING),
        ):
            if kind in kinds:
                return t.ScalarType(arithmetic, kind == TypeKind.ENUM, lc.type_name(canonical))
        return t.Type()


def _is_sugar(type_: ClangType) -> bool:
    """Whether it is neither a pointer or array itself nor a name for one, as `auto` is."""
    return type_.kind not in (TypeKind.TYPEDEF, TypeKind.ELABORATED)


def _written_dimensions(type_: ClangType) -> int:
    if type_.kind in ARRAYS:
        own = int(type_.kind != TypeKind.INCOMPLETE_ARRAY)
        return own + _written_dimensions(clang.getArrayElementType(type_))
    if type_.kind == TypeKind.POINTER or type_.kind in REFERENCES:
        return _written_dimensions(clang.getPointeeType(type_))
    if type_.kind and _is_sugar(type_):
        canonical = clang.getCanonicalType(type_)
        return _written_dimensions(canonical) if canonical.kind in ARRAYS else 0
    return 0
