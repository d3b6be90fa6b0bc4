"""What the planner decides."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from ...ir.dialects import Target
from ...ir.directives import Direction, Item, Mapping, Role
from ...ir.expressions import Expr
from ...ir.printer import to_c
from ...ir.source import Span
from ...ir.statements import Stmt
from ..footprint import Touch
from ..memory import Base, Buffer
from ..sections import Section
from ..trace import Launch, Mapped, Transfer, Visit

Family = frozenset[Buffer]
"""Buffers that share names, as a swap makes them do, and that are therefore planned together."""


class Blocked(Exception):
    """Why a family cannot stay on the device across a range of statements."""

    def __init__(self, cause: str, span: Span, time: int, advice: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        """Empty if there is nothing to tell the user."""
        self.span = span
        self.time = time
        self.advice = advice


class Side(Enum):
    BEFORE = "before"
    AFTER = "after"


class StepKey(NamedTuple):
    statement: Stmt
    side: Side
    role: Role
    direction: Direction
    text: str


@dataclass(eq=False)
class Step:
    """A stand-alone directive for one section, which is written only if it turns out `needed`."""

    visit: Visit
    side: Side
    role: Role
    to_device: bool
    item: Item
    touch: Touch
    """The bytes that it copies."""
    guard: Expr | None = None
    needed: bool = False
    target: Target | None = None
    """None where the device has no name."""
    unaliased: Item | None = None
    """What `item` was at first; each attempt at the plan declares its own aliases."""

    @property
    def direction(self) -> Direction:
        if self.needed or self.role is Role.UPDATE:
            return Direction.TO if self.to_device else Direction.FROM
        return Direction.ALLOC if self.to_device else Direction.RELEASE

    @property
    def key(self) -> StepKey:
        text = to_c(self.item) + (f" if {to_c(self.guard)}" if self.guard else "")
        if self.target is not None:
            dialect, device = self.target
            text += f" {dialect.value} {to_c(device) if device else ''}"
        return StepKey(self.visit.statement, self.side, self.role, self.direction, text)

    @property
    def cost(self) -> float:
        return typical_bytes(self.touch.section) * self.visit.weight


def typical_bytes(section: Section | None) -> float:
    return max(abs(section.hull.width.typical()), 1.0) if section else 8000.0


def touches_family(launch: Launch, family: Family) -> bool:
    return any(not family.isdisjoint(base.targets) for base in launch.visit.digest.mapped)


class Use(NamedTuple):
    """A buffer of the family in one of the author's directives."""

    event: Transfer
    position: int

    @property
    def mapped(self) -> Mapped:
        return self.event.maps[self.position]


class Alias(NamedTuple):
    """A new pointer variable that keeps a buffer's address for the end of its region."""

    name: str
    value: Expr


@dataclass
class Boundary:
    """The clauses of the directive that starts a residency, or of one that ends it."""

    visit: Visit
    side: Side
    mappings: list[Mapping] = field(default_factory=list)
    conditions: list[Expr] = field(default_factory=list)
    overlap_tests: list[Expr] = field(default_factory=list)
    target: Target = field(default_factory=Target)


class Resident(NamedTuple):
    base: Base
    extent: Section
    item: Item
    """As the author would name it, even where the directives use an alias."""
    direction: Direction


@dataclass(eq=False)
class Residency:
    """One family's stay on the device, across consecutive statements of one block."""

    family: Family
    visits: tuple[Visit, ...]
    structured: bool
    residents: list[Resident]
    start: Boundary
    ends: list[Boundary]
    """Empty for a structured region, whose directions are all in `start`."""
    aliases: list[Alias]
    steps: list[Step]
    final_steps: list[Step]
    """Copies back of less than the whole, just before an end."""
    uses: list[Use]
    kernels: list[Launch]
    cost_before: float
    cost_after: float
    suspended_for: Blocked | None
    """The unseen call during which it leaves the device, if there is one."""

    @property
    def gain(self) -> float:
        return self.cost_before - self.cost_after

    @property
    def tests_overlap(self) -> bool:
        return bool(self.start.overlap_tests)

    @property
    def written_steps(self) -> list[Step]:
        return [step for step in self.steps if step.needed or step.role is not Role.UPDATE]

    def spans(self, time: int) -> bool:
        return self.visits[0].time <= time <= self.visits[-1].end


class Refusal(NamedTuple):
    """Data that is still copied more often than its kernels need."""

    name: str
    kernels: list[Launch]
    repeated: bool
    reason: Blocked
    family: Family
