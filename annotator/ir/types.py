"""C types. Array lengths keep the expression that declared them, so sizes stay symbolic."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from .source import NOWHERE, Span

if TYPE_CHECKING:
    from .expressions import Expr


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Type:
    """A type with no structure of interest, such as a function or a SIMD vector."""

    name: str = ""
    """The specifier that spells it, typedef names included; empty for a bare pointer or array."""
    size: int | None = None
    const: bool = False
    volatile: bool = False


class Arithmetic(Enum):
    VOID = "void"
    BOOL = "bool"
    SIGNED = "signed"
    UNSIGNED = "unsigned"
    FLOATING = "floating"


@dataclass(frozen=True, eq=False, repr=False)
class ScalarType(Type):
    kind: Arithmetic
    enumerated: bool = False
    builtin: str = ""
    """Its name without typedefs, if it is from the source."""


@dataclass(frozen=True, eq=False, repr=False)
class PointerType(Type):
    target: Type
    restrict: bool = False
    iterator: bool = False
    """A library class that acts as a pointer, but that no clause takes for one."""


@dataclass(frozen=True, eq=False, repr=False)
class ArrayType(Type):
    element: Type
    length: Expr | None


class Field(NamedTuple):
    name: str
    type: Type
    offset: int
    bits: int | None = None
    reference: bool = False
    """A C++ reference. Its type is a pointer, and each use is lowered to a dereference."""
    private_to: str = ""
    """The key of the only class whose methods may name it."""
    getter: str = ""
    """A public call such as `data()` that returns it."""
    stands_for: str = ""
    """The member's own name, where `name` is its getter."""


NOBODY = "<nobody>"
"""What a member that no code may name is private to."""


@dataclass(eq=False, repr=False)
class Record:
    """The layout behind a struct type; filled in after creation, as it may refer to itself."""

    key: str
    irregular: bool = False
    """A union, or a struct with unnamed members: `fields` does not follow its initializer lists."""
    plain: bool = True
    """False for a C++ class whose construction, copying or destruction runs code."""
    constructors: tuple[bool, ...] = ()
    """For each one that a C++ class declares: whether it needs no argument."""
    hidden: bool = False
    """It may hold pointers that `fields` does not list, as most library classes do."""
    container: str = ""
    """For the library classes that are modelled by their accessors: a name such as `vector`."""
    span: Span = NOWHERE
    fields: list[Field] = field(default_factory=list)

    def find(self, name: str) -> Field | None:
        return next((member for member in self.fields if member.name == name), None)


@dataclass(frozen=True, eq=False, repr=False)
class RecordType(Type):
    record: Record


VOID = ScalarType(Arithmetic.VOID, name="void", size=1)
INT = ScalarType(Arithmetic.SIGNED, name="int", size=4)
SIZE = ScalarType(Arithmetic.UNSIGNED, name="unsigned long", size=8)
DOUBLE = ScalarType(Arithmetic.FLOATING, name="double", size=8)


def pointer_to(target: Type) -> PointerType:
    return PointerType(target, size=8)


def pointee(type_: Type) -> Type | None:
    """What subscripting or dereferencing a value of this type gives."""
    if isinstance(type_, PointerType):
        return type_.target
    return type_.element if isinstance(type_, ArrayType) else None


def innermost(type_: Type) -> Type:
    while isinstance(type_, ArrayType):
        type_ = type_.element
    return type_


def is_integer(type_: Type) -> bool:
    return isinstance(type_, ScalarType) and type_.kind not in (
        Arithmetic.VOID,
        Arithmetic.FLOATING,
    )


def is_floating(type_: Type) -> bool:
    return isinstance(type_, ScalarType) and type_.kind is Arithmetic.FLOATING


def is_unsigned(type_: Type) -> bool:
    return isinstance(type_, ScalarType) and type_.kind is Arithmetic.UNSIGNED


def limits(integer: Type) -> tuple[int, int]:
    """The least and the greatest value."""
    bits = 8 * (integer.size or 8)
    least = 0 if is_unsigned(integer) else -(1 << bits - 1)
    return least, least + (1 << bits) - 1


def holds_pointers(type_: Type) -> bool:
    type_ = innermost(type_)
    if isinstance(type_, RecordType):
        record = type_.record
        return record.hidden or any(holds_pointers(member.type) for member in record.fields)
    return isinstance(type_, PointerType)


def is_iterator(type_: Type) -> bool:
    return isinstance(type_, PointerType) and type_.iterator


def is_plain(type_: Type) -> bool:
    inner = innermost(type_)
    return not isinstance(inner, RecordType) or inner.record.plain


def is_scalar(type_: Type) -> bool:
    return not isinstance(type_, ArrayType | RecordType)
