"""libclang types to IR types."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..ir import types as t
from ..ir.expressions import Expr, Literal
from . import libclang as lc
from .kinds import ARRAYS, EXPRESSIONS, REFERENCES, Kind, TypeKind
from .libclang import ClangType, Cursor, clang

VECTOR_DATA, VECTOR_SIZE = "data()", "size()"
_CODE_MEMBERS = (Kind.CONSTRUCTOR, Kind.DESTRUCTOR)


class TypeLowering:
    def __init__(self, lower_expr: Callable[[Cursor], Expr]) -> None:
        self._lower_expr = lower_expr
        self._known: dict[int | None, t.Type] = {}
        self._records: dict[int | None, t.Record] = {}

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
            return self.lower(type_)
        lengths = [child for child in lc.children(cursor) if child.kind in EXPRESSIONS]
        if unless is not None:
            lengths = lengths[:-1]
        return self._lower(type_, lengths if len(lengths) == dimensions else [])

    def _lower(self, type_: ClangType, lengths: list[Cursor]) -> t.Type:
        """`lengths` come innermost first, as libclang lists them."""
        canonical = clang.getCanonicalType(type_)
        size = clang.Type_getSizeOf(canonical) if canonical.kind else -1
        name = ""
        if type_.kind == TypeKind.POINTER or type_.kind in REFERENCES:
            target = clang.getPointeeType(type_)
            inner = self._lower(target, lengths) if lengths else self.lower(target)
            restrict = bool(clang.isRestrictQualifiedType(type_))
            found: t.Type = t.PointerType(inner, restrict)
            size = size if type_.kind == TypeKind.POINTER else 8
            if clang.getCanonicalType(target).kind in TypeKind.FUNCTIONS:
                name = f"__typeof__({_spelling(type_)})"
        elif type_.kind in ARRAYS:
            length = self._length(type_, lengths)
            found = t.ArrayType(self._lower(clang.getArrayElementType(type_), lengths), length)
        else:
            found, name = self._named(type_, canonical, lengths), _spelling(type_)
            if (
                isinstance(found, t.ArrayType | t.PointerType)
                and lengths == []
                and _is_sugar(type_)
            ):
                name = ""
        is_array = isinstance(found, t.ArrayType)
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
        if kind == TypeKind.RECORD:
            return t.RecordType(self._record(canonical))
        if kind == TypeKind.VOID:
            return t.VOID
        for kinds, arithmetic in (
            ((TypeKind.BOOL,), t.Arithmetic.BOOL),
            (TypeKind.UNSIGNED, t.Arithmetic.UNSIGNED),
            ((*TypeKind.SIGNED, TypeKind.ENUM), t.Arithmetic.SIGNED),
            (TypeKind.FLOATING, t.Arithmetic.FLOATING),
        ):
            if kind in kinds:
                return t.ScalarType(arithmetic)
        return t.Type()

    def _record(self, canonical: ClangType) -> t.Record:
        canonical = clang.getUnqualifiedType(canonical)
        if canonical.data[0] in self._records:
            return self._records[canonical.data[0]]
        declaration = clang.getTypeDeclaration(canonical)
        record = t.Record(_spelling(canonical), irregular=declaration.kind == Kind.UNION)
        self._records[canonical.data[0]] = record
        if record.key.startswith("std::"):
            record.plain = False
            if record.key.startswith("std::vector<") and record.key != "std::vector<bool>":
                element = self.lower(clang.Type_getTemplateArgumentAsType(canonical, 0))
                record.fields += [
                    t.Field(VECTOR_DATA, t.pointer_to(element), 0),
                    t.Field(VECTOR_SIZE, t.SIZE, 8),
                ]
            return record
        complete = clang.Type_getSizeOf(canonical) >= 0
        has_code = any(member.kind in _CODE_MEMBERS for member in lc.children(declaration))
        record.plain = not has_code and (not complete or bool(clang.isPODType(canonical)))
        for field in lc.fields(canonical):
            self._add_field(record, field)
        return record

    def _add_field(self, record: t.Record, field: Cursor) -> None:
        name, type_ = lc.name(field), self.declared(field)
        offset, bits = clang.Cursor_getOffsetOfField(field) // 8, clang.getFieldDeclBitWidth(field)
        if clang.getCursorType(field).kind in REFERENCES:
            record.irregular = True
        elif name.isidentifier():
            record.fields.append(t.Field(name, type_, offset, bits if bits >= 0 else None))
        else:
            record.irregular = True
            inner = type_.record.fields if isinstance(type_, t.RecordType) else []
            record.fields += [member._replace(offset=offset + member.offset) for member in inner]


def _spelling(type_: ClangType) -> str:
    return lc.text(clang.getTypeSpelling(clang.getUnqualifiedType(type_))) if type_.kind else ""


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
