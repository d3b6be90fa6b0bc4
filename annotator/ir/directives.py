"""Directives, in terms that do not depend on the dialect that spelled them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from .expressions import Expr, Variable
from .source import Span

MARKER = "/* annotate: data-reuse */"
RELIES_ON = "/* relies on: "
"""Starts a comment before the marker that lists the other files' functions a line depends on."""


class Role(Enum):
    KERNEL = "kernel"
    REGION = "region"
    ENTER = "enter"
    EXIT = "exit"
    UPDATE = "update"
    THREADS = "threads"
    """Starts threads or tasks."""
    CONSTRUCT = "construct"
    """Any other directive that belongs to the statement below it."""
    STANDALONE = "standalone"
    HINT = "hint"
    FOREIGN = "foreign"
    """Offloading in a dialect that is not modelled."""


STANDS_ALONE = frozenset({Role.ENTER, Role.EXIT, Role.UPDATE, Role.STANDALONE})
MOVES_DATA = frozenset({Role.KERNEL, Role.REGION, Role.ENTER, Role.EXIT, Role.UPDATE, Role.FOREIGN})


class Direction(Enum):
    ALLOC = "alloc"
    TO = "to"
    FROM = "from"
    TOFROM = "tofrom"
    RELEASE = "release"
    DELETE = "delete"

    @property
    def copies_in(self) -> bool:
        return self in (Direction.TO, Direction.TOFROM)

    @property
    def copies_out(self) -> bool:
        return self in (Direction.FROM, Direction.TOFROM)

    @staticmethod
    def of(copy_in: bool, copy_out: bool) -> Direction:
        if copy_in:
            return Direction.TOFROM if copy_out else Direction.TO
        return Direction.FROM if copy_out else Direction.ALLOC


class Bounds(NamedTuple):
    """`[lower:length]`; either may be left out."""

    lower: Expr | None
    length: Expr | None


class Item(NamedTuple):
    """One entry of a clause's list: an lvalue, or a section of an array or pointer."""

    base: Expr
    bounds: tuple[Bounds, ...] = ()


class Mapping(NamedTuple):
    item: Item
    direction: Direction


class Clause(NamedTuple):
    name: str
    modifiers: tuple[str, ...] = ()
    items: tuple[Item, ...] = ()
    """Its arguments, for the clauses that take variables or expressions."""
    words: tuple[str, ...] = ()
    """Its arguments as spelled, after macro expansion."""


@dataclass(frozen=True, eq=False, repr=False)
class Directive:
    role: Role
    name: str
    """Such as `omp target teams`."""
    span: Span
    text: str
    """What follows `#pragma`, on one line."""
    clauses: tuple[Clause, ...] = ()
    mappings: tuple[Mapping, ...] = ()
    condition: Expr | None = None
    """When false, the construct does not use the device."""
    private: tuple[Variable, ...] = ()
    firstprivate: tuple[Variable, ...] = ()
    results: tuple[Item, ...] = ()
    """Reduction and last-value variables, which the construct writes at its end."""
    device_pointers: tuple[Variable, ...] = ()
    obstacle: str | None = None
    """Why its data cannot be planned, such as `nowait`."""
    mentions: tuple[Variable, ...] = ()
    """Every variable in its clauses, including the clauses that could not be read."""
    append_at: int | None = None
    """Where a clause can be added; None if a macro or `_Pragma` made the directive."""
    generated: bool = False

    def clauses_named(self, name: str) -> list[Clause]:
        return [clause for clause in self.clauses if clause.name == name]
