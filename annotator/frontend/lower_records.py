"""The layout of structs and classes, and the stand-ins for the library's containers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..ir import types as t
from ..ir.expressions import Literal
from ..ir.source import NOWHERE
from . import libclang as lc
from .classes import PRIVATE, PUBLIC, ClassFacts, default_value, is_copy_or_move
from .context import Context
from .kinds import REFERENCES, Kind
from .libclang import ClangType, Cursor, clang

if TYPE_CHECKING:
    from .lower_types import TypeLowering

DATA, SIZE, POINTER = "data()", "size()", "get()"
_LIBRARY = ("std::", "__gnu_cxx::")
_VALUES = re.compile(
    r"std::(complex|pair|tuple|optional|atomic|bitset|chrono::\w+|\w+_engine|\w+_distribution|_Set\w+)\b"
)
_CALLED_OPERATORS = tuple(f"operator{name}" for name in ("()", "<", ">", "==", "!=", "+", "*", " "))
_TEXT = re.compile(r"basic_string|basic_\w*stream|basic_ios|ios_base|random_device")
_ALLOCATORS = ("operator new", "operator delete")
_NOT_VALUES = ("discrete_distribution", "piecewise_")


def is_closure(record: t.Record) -> bool:
    return record.key.startswith("(lambda at ")


def is_library(record: t.Record) -> bool:
    return record.key.startswith(_LIBRARY)


def parts_of(type_: t.Type) -> Iterator[t.Record]:
    """The structs that an object of the type consists of, itself included."""
    inner = t.innermost(type_)
    if isinstance(inner, t.RecordType):
        yield inner.record
        for field in inner.record.fields:
            yield from parts_of(field.type)


class RecordLowering:
    def __init__(self, types: TypeLowering, context: Context) -> None:
        self._context = context
        self._operators = context.free_operators
        self._types = types
        self._records: dict[int | None, t.Record] = {}
        self.facts: dict[t.Record, ClassFacts] = {}
        """For the program's own classes."""
        self.base_of: dict[t.Record, t.RecordType] = {}
        """The base class, where an object starts with it."""
        self._arguments: dict[str, list[t.Type]] = {}

    def lower(self, canonical: ClangType) -> t.Record:
        canonical = clang.getUnqualifiedType(canonical)
        if canonical.data[0] not in self._records:
            record = self._records[canonical.data[0]] = t.Record(lc.type_name(canonical))
            if is_library(record):
                self._library(record, canonical)
            elif not is_closure(record):  # its fields are added with the lambda
                self._own(record, ClassFacts(canonical))
        return self._records[canonical.data[0]]

    def starts_with(self, derived: t.Record, base: t.Record) -> bool:
        while derived.key != base.key and derived in self.base_of:
            derived = self.base_of[derived].record
        return derived.key == base.key

    def has_code(self, type_: t.Type, seen: frozenset[str] = frozenset()) -> bool:
        """Whether a library template that is given the type could run the program's code."""
        if (target := t.pointee(type_)) is not None:
            return self.has_code(target, seen)
        if not isinstance(type_, t.RecordType):
            return "(" in type_.name and not isinstance(type_, t.ScalarType)
        record = type_.record
        if record.key in seen:
            return False
        if is_library(record):
            inner = (self.has_code(a, seen | {record.key}) for a in self._arguments[record.key])
            return any(inner) or record.key.startswith(("std::function", "std::thread"))
        facts = self.facts.get(record)
        if facts is None or facts.is_polymorphic or record.hidden or record.key in self._operators:
            return facts is None or bool(facts.members)
        if any(lc.name(member).startswith(_CALLED_OPERATORS) for member in facts.members):
            return True
        if not record.plain and (facts.special or facts.default_values):
            return True
        parts = [
            field.type
            for field in record.fields
            if isinstance(t.innermost(field.type), t.RecordType)
        ]
        parts += [self.base_of[record]] if record in self.base_of else []
        return any(self.has_code(part, seen | {record.key}) for part in parts)

    def moves_by_code(self, reference: t.Type) -> bool:
        """Whether moving what it refers to runs the program's code."""
        return not all(
            self._moves_bitwise(part) for part in parts_of(t.pointee(reference) or reference)
        )

    def _moves_bitwise(self, record: t.Record) -> bool:
        facts = self.facts.get(record)
        if facts is None or record.plain:
            return True
        unknown_base = bool(facts.bases) and record not in self.base_of
        base = self.base_of.get(record)
        written = facts.destructor is not None or any(map(is_copy_or_move, facts.special))
        return not (written or unknown_base) and (base is None or self._moves_bitwise(base.record))

    def allocates_itself(self, type_: t.Type) -> bool:
        record = type_.record if isinstance(type_, t.RecordType) else None
        if record is None or record not in self.facts:
            return False
        own = any(lc.name(method).startswith(_ALLOCATORS) for method in self.facts[record].methods)
        return own or (record in self.base_of and self.allocates_itself(self.base_of[record]))

    def has_constructors(self, type_: t.Type) -> bool:
        """Whether a part of it is built by a constructor of the program's own."""
        return any(
            part in self.facts and bool(self.facts[part].special) for part in parts_of(type_)
        )

    def _library(self, record: t.Record, canonical: ClangType) -> None:
        self._arguments[record.key] = arguments = []
        for index in range(clang.Type_getNumTemplateArguments(canonical)):
            argument = clang.Type_getTemplateArgumentAsType(canonical, index)
            arguments += [self._types.lower(argument)] if argument.kind else []
        name = record.key.removeprefix("std::").partition("<")[0]
        first = arguments[0] if arguments else t.VOID
        usual = all(a.name.startswith(("std::allocator", "std::default_d")) for a in arguments[1:])
        whole = record.key.endswith(">") and usual
        record.plain, record.hidden = False, True
        if whole and name == "vector" and first.name != "bool":
            record.fields += [t.Field(DATA, t.pointer_to(first), 0), t.Field(SIZE, t.SIZE, 8)]
        elif whole and name in ("unique_ptr", "shared_ptr"):
            target = first.element if isinstance(first, t.ArrayType) else first
            record.fields.append(t.Field(POINTER, t.pointer_to(target), 0))
        elif whole and name == "array" and first.size:
            size = max(clang.Type_getSizeOf(canonical), 0)
            length = Literal(t.INT, size // first.size, str(size // first.size))
            record.fields.append(t.Field(DATA, t.ArrayType(first, length, size=size), 0))
            record.plain = t.is_plain(first)
        elif _VALUES.match(record.key) and not name.startswith(_NOT_VALUES):
            record.hidden = any(
                t.holds_pointers(a) and "clock" not in a.name and "ratio" not in a.name
                for a in arguments
            ) or (name == "tuple" and not arguments)
            record.plain, record.irregular = not record.hidden, True
        elif _TEXT.fullmatch(name):  # its storage is its own, and counts as part of it
            record.hidden, record.irregular = False, True
        if record.fields:
            record.container, record.hidden = name, False

    def _own(self, record: t.Record, facts: ClassFacts) -> None:
        self.facts[record] = facts
        record.span = NOWHERE if facts.instantiated else self._context.span(facts.declaration)
        record.irregular = facts.declaration.kind == Kind.UNION
        parts = self._inherit(record, facts)
        for field in lc.fields(facts.type):
            self._add_field(record, field, facts)
        parts += [field.type for field in record.fields]
        record.hidden |= facts.is_polymorphic and not record.fields
        builders = (method for method in facts.methods if method.kind == Kind.CONSTRUCTOR)
        record.constructors = tuple(
            bool(clang.CXXConstructor_isDefaultConstructor(x)) for x in builders
        )
        runs_code = bool(facts.special) or facts.default_values
        record.plain = (
            all(map(t.is_plain, parts))
            and not (facts.is_polymorphic or record.hidden)
            and not any(lc.name(method).startswith(_ALLOCATORS) for method in facts.methods)
            and not any(field.reference for field in record.fields)
            and not (runs_code and (any(map(t.holds_pointers, parts)) or not facts.is_inert))
        )

    def _inherit(self, record: t.Record, facts: ClassFacts) -> list[t.Type]:
        base = self._types.lower(facts.base) if facts.base else None
        known = self.facts.get(base.record) if isinstance(base, t.RecordType) else None
        # A class that brings the first virtual method starts with its table, not with its base.
        first = known and (
            known.is_polymorphic or not facts.is_polymorphic or not lc.fields(known.type)
        )
        if not isinstance(base, t.RecordType) or not first:
            record.hidden = bool(facts.bases)
            return []
        self.base_of[record], record.hidden = base, base.record.hidden and bool(base.record.fields)
        record.hidden |= bool(known and known.bases and base.record not in self.base_of)
        access = clang.getCXXAccessSpecifier(facts.bases[0])
        own = {lc.name(member) for member in facts.members}
        protected = {
            lc.name(field)
            for field in lc.fields(facts.base or facts.type)
            if clang.getCXXAccessSpecifier(field) not in (PUBLIC, PRIVATE)
        }
        for field in base.record.fields:
            if field.name in own:
                field = field._replace(name=f"{base.name}::{field.name}", stands_for=field.name)
                field = field._replace(private_to=t.NOBODY)
            elif field.name in protected or (access != PUBLIC and not field.private_to):
                field = field._replace(private_to=record.key)
            hidden = access != PUBLIC or field.getter[:-2] in own
            record.fields.append(field._replace(getter="") if hidden else field)
        return [base]

    def field(self, cursor: Cursor) -> t.Field:
        bits = clang.getFieldDeclBitWidth(cursor)
        return t.Field(
            lc.name(cursor),
            self._types.declared(cursor, unless=default_value(cursor)),
            max(clang.Cursor_getOffsetOfField(cursor), 0) // 8,
            bits if bits >= 0 else None,
            reference=clang.getCanonicalType(clang.getCursorType(cursor)).kind in REFERENCES,
        )

    def _add_field(self, record: t.Record, cursor: Cursor, facts: ClassFacts) -> None:
        field = self.field(cursor)
        name, type_, offset = field[:3]
        if name.isidentifier() and clang.getCXXAccessSpecifier(cursor) > PUBLIC:
            record.fields.append(
                field._replace(private_to=record.key, getter=facts.getters.get(name, ""))
            )
        elif name.isidentifier():
            record.fields.append(field)
        else:
            record.irregular = True
            inner = type_.record.fields if isinstance(type_, t.RecordType) else []
            record.fields += [member._replace(offset=offset + member.offset) for member in inner]
