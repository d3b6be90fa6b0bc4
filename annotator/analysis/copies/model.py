"""Copies, and the places in a trace at which they happen."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from ...ir.directives import Item, Role
from ...ir.polynomial import Poly
from ...ir.source import Span
from ..memory import Base
from ..plan.model import Residency
from ..trace import Repeat, Visit


class Looped(NamedTuple):
    """A loop round a copy."""

    visit: Visit
    repeat: Repeat
    body: Visit | None
    """None where the copy does not run once a pass, as in the loop's test."""
    left_early: bool


class Guarded(NamedTuple):
    """A condition that a copy depends on."""

    visit: Visit
    condition: Poly | None
    holds: bool = True
    body: Visit | None = None
    """The statement that runs exactly when it is met."""
    final: bool = False
    """That statement always leaves the innermost loop."""


class Setting(NamedTuple):
    """All that decides how often a statement runs."""

    visit: Visit
    levels: tuple[Looped | Guarded, ...] = ()
    """Outermost first."""
    skipped_since: int = 0
    """The time of the latest jump that may pass over it."""
    erratic_since: int = 0
    """The time of the innermost construct in which the levels do not tell how often it runs."""

    def within(self, level: Looped | Guarded) -> Setting:
        return self._replace(levels=(*self.levels, level))


@dataclass(eq=False)
class Copy:
    base: Base
    item: Item
    to_device: bool
    size: Poly | None
    """In bytes."""
    setting: Setting
    certain: bool = True
    """False if the data may be on the device already, or not at all."""
    planned: bool = False
    """The plan adds it; otherwise one of the author's directives makes it."""
    residency: Residency | None = None
    """The stay on the device that adds it, or that spares it."""
    instead: bool = False
    """It is on an early way out of a region, where it replaces the one at the end."""

    @property
    def before(self) -> bool:
        return not self.planned

    @property
    def after(self) -> bool:
        return self.planned or self.residency is None


class Use(Enum):
    READS = "reads"
    WRITES = "writes"
    UNKNOWN = "unknown"


@dataclass(eq=False)
class Moment:
    """A kernel, a data directive, or a statement of the host."""

    role: Role | None
    """None for the host."""
    span: Span
    setting: Setting
    planned: bool = False
    early: bool = False
    """It ends a region before a jump out of it."""
    copies: list[Copy] = field(default_factory=list)
    uses: dict[Base, Use | None] = field(default_factory=dict)
    """None for what a directive only names."""
