"""Which directives and kernels of a trace use one and the same device copy of an array."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir.arithmetic import fold
from ...ir.directives import Role
from ...ir.walk import walk
from ..execution.executor import Execution
from ..holds import Presence
from ..memory import NULL_BUFFER, Base, Buffer, may_alias
from ..trace import Access, Event, Launch, Repeat, Transfer, parts, used_by


class Copy(NamedTuple):
    buffer: Buffer
    owner: Launch | None
    """The kernel that has it to itself; None for the one that data directives hold."""


def buffers_of(base: Base) -> list[Buffer]:
    return sorted(base.targets - {NULL_BUFFER}, key=lambda buffer: buffer.born)


class Copies:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._transfers = [x for x in execution.events if isinstance(x, Transfer)]
        writes = (x for x in execution.events if isinstance(x, Access) and x.on_device and x.write)
        self._written = {buffer for write in writes for buffer in buffers_of(write.base)}

    def of(self, event: Transfer, base: Base) -> list[Copy]:
        owner = event if isinstance(event, Launch) and self._is_own(event, base) else None
        return [Copy(buffer, owner) for buffer in buffers_of(base)]

    def _is_own(self, launch: Launch, base: Base) -> bool:
        """The floating-point twin of a converted kernel may copy what no kernel writes anew."""
        holds = launch.visit.before.holds
        if all(holds.presence(buffer) is Presence.ABSENT for buffer in buffers_of(base)):
            return True
        copied = any(x.base is base and x.direction.copies_in for x in launch.maps)
        return copied and is_twin(launch) and not any(may_alias(base, x) for x in self._written)

    def overlapping(self) -> Iterator[tuple[Copy, Copy]]:
        """Those of which one may have to see what is written to the other."""
        updates = (x for event in self._transfers if event.role is Role.UPDATE for x in event.maps)
        changed = self._written.union(*(buffers_of(mapped.base) for mapped in updates))
        groups: dict[Launch | None, dict[Copy, None]] = {}
        for event in self._transfers:
            for copy in (copy for base in used_by(event) for copy in self.of(event, base)):
                groups.setdefault(copy.owner, {})[copy] = None
        for owner, copies in groups.items():
            for one, other in combinations(copies, 2):
                a, b = one.buffer, other.buffer
                may_matter = not changed.isdisjoint((a, b)) and may_alias(a, b)
                if may_matter and (owner is None or _sees_own_writes(owner, a, b)):
                    yield one, other


def is_twin(launch: Launch) -> bool:
    """Whether it runs in place of a converted kernel, where an integer leaves its range."""
    for inner, outer in pairwise(visit.statement for visit in launch.visit.ancestors()):
        if isinstance(outer, s.If) and inner is outer.otherwise:
            called = (x.name for x in walk(outer.test) if isinstance(x, e.FunctionRef))
            if any(name.startswith("fx") and name.endswith("_within") for name in called):
                return True
    return False


def _sees_own_writes(launch: Launch, a: Buffer, b: Buffer) -> bool:
    """Whether an iteration may use one after it has written the other."""
    counts = (x.items[0].base for x in launch.directive.clauses_named("collapse") if x.items)
    parallel = next((fold(count) or 1 for count in counts), 1)
    accesses = list(_accesses(launch.body, 0))
    for one, other in ((a, b), (b, a)):
        later = [x.time for x, _ in accesses if other in x.base.targets]
        for write, depth in accesses if later else ():
            if (
                write.write
                and one in write.base.targets
                and (depth > parallel or write.time < max(later))
            ):
                return True
    return False


def _accesses(items: list[Event], depth: int) -> Iterator[tuple[Access, int]]:
    """Each with the number of loops round it."""
    for event in items:
        if isinstance(event, Access):
            yield event, depth
        for part in parts(event):
            yield from _accesses(part, depth + isinstance(event, Repeat))
