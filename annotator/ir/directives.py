"""Directives, in terms that do not depend on the dialect that spelled them."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, Flag, auto
from typing import TYPE_CHECKING, NamedTuple

from .expressions import Expr, Variable
from .source import Span

if TYPE_CHECKING:
    from .fixed import Request

MARKER = "/* annotate: data-reuse */"
RELIES_ON = "/* relies on: "
"""Starts a comment before the marker that lists the other files' functions a line depends on."""


class Dialect(Enum):
    OPENMP = "omp"
    OPENACC = "acc"
    MINT = "mint"
    """Read but never written. Its directives are hints, or stand alone and do nothing."""


class Role(Enum):
    KERNEL = "kernel"
    REGION = "region"
    ENTER = "enter"
    EXIT = "exit"
    UPDATE = "update"
    WAIT = "wait"
    """Waits for asynchronous work."""
    THREADS = "threads"
    """Starts threads or tasks."""
    CONSTRUCT = "construct"
    """Any other directive that belongs to the statement below it."""
    STANDALONE = "standalone"
    HINT = "hint"
    FOREIGN = "foreign"
    """Offloading in a dialect that is not modelled."""


STANDS_ALONE = frozenset({Role.ENTER, Role.EXIT, Role.UPDATE, Role.WAIT, Role.STANDALONE})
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


class Modifier(Flag):
    NONE = 0
    ALWAYS = auto()
    """It is copied even if it is present."""
    PRESENT = auto()
    """It is an error if it is absent, as in `present`, and OpenACC's `update` by default."""
    NO_CREATE = auto()
    """If it is absent it stays so, and the kernel gets the host's address."""
    FINALIZE = auto()
    """The reference count drops to zero; in OpenACC, only that of `enter data`."""
    ZERO = auto()
    """A new device copy is filled with zeros."""
    UNSIZED = auto()
    """In OpenACC, a pointer with no section that stands for what it points to.

    For a parameter declared as an array that is the whole array, and otherwise no bytes of it.
    """


class Mapping(NamedTuple):
    item: Item
    direction: Direction
    modifiers: Modifier = Modifier.NONE
    end: int | None = None
    """Where the item's text ends, unless a macro made it."""


class Default(NamedTuple):
    """How a kernel maps the variables that no clause names."""

    direction: Direction
    modifiers: Modifier = Modifier.NONE


class Dependence(NamedTuple):
    item: Item
    writes: bool


class Ordering(NamedTuple):
    """When a directive's work happens, relative to the host and to other work."""

    deferred: bool = False
    """The host goes on without waiting for it: `nowait` or `async`."""
    queue: Expr | None = None
    """In OpenACC; -1 for the default queue, and None if it cannot be read."""
    waits: tuple[Expr, ...] = ()
    """The queues that it waits for."""
    waits_for_all: bool = False
    depends: tuple[Dependence, ...] = ()
    follows: bool = False
    """It may have to wait for earlier work, including work that the fields above do not name."""


class Clause(NamedTuple):
    name: str
    modifiers: tuple[str, ...] = ()
    items: tuple[Item, ...] = ()
    """Its arguments, for the clauses that take variables or expressions."""
    words: tuple[str, ...] = ()
    """Its arguments as spelled, after macro expansion."""
    ends: tuple[int | None, ...] = ()
    """Where each item's text ends, unless a macro made it."""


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
    """Those that hold a device address already."""
    device_addresses: tuple[Item, ...] = ()
    """Those that stand for their device copies in the statement below."""
    scalars: Default | None = None
    """None where a kernel gets its own copy of each scalar."""
    aggregates: Default = Default(Direction.TOFROM)  # noqa: RUF009
    ordering: Ordering = Ordering()  # noqa: RUF009
    device: Expr | None = None
    """None for the default device."""
    dialect: Dialect = Dialect.OPENMP
    obstacle: str | None = None
    """Why its data cannot be planned, such as a clause that is not understood."""
    mentions: tuple[Variable, ...] = ()
    """Every variable in its clauses, including the clauses that could not be read."""
    append_at: int | None = None
    """Where a clause can be added; None if a macro or `_Pragma` made the directive."""
    generated: bool = False
    fixed: Request | None = None
    """On the first line of a `fixed` hint: what all of its lines ask."""

    def clauses_named(self, name: str) -> list[Clause]:
        return [clause for clause in self.clauses if clause.name == name]
