"""Finds where the plan's directives lie in one trace, those of its callees' own plans included."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...ir.directives import Direction, Directive, Item, Role
from ...ir.polynomial import Poly
from ...ir.statements import Function, Stmt
from ..execution.executor import Execution
from ..memory import Base
from ..plan.model import Boundary, Residency, Side, Step
from ..sections import Section
from ..trace import Frame, Transfer, Visit


class Planned(NamedTuple):
    """One item of a directive that the plan adds."""

    residency: Residency
    first: Visit
    """Where its residency starts in this trace."""
    role: Role
    item: Item
    base: Base
    size: Poly | None
    direction: Direction
    certain: bool = True
    closes: bool = False
    """It runs at most once in a stay, however many ways out have one like it."""
    instead: bool = False


class Placing:
    def __init__(
        self, execution: Execution, residencies: Mapping[Execution, Sequence[Residency]]
    ) -> None:
        self._execution = execution
        self._visits: dict[tuple[Frame, Stmt], Visit] = {}
        self._held: dict[tuple[Frame, Directive, int], Residency] = {}
        self._structs: list[tuple[Base, int, int, Residency]] = []
        self._updates: set[object] = set()
        self.at: dict[tuple[Visit, Side], list[Planned]] = {}
        frames: dict[Function, dict[Frame, None]] = {}
        for visit in (event for event in execution.events if isinstance(event, Visit)):
            self._visits.setdefault((visit.frame, visit.statement), visit)
            frames.setdefault(visit.frame.function, {})[visit.frame] = None
        for other, found in residencies.items():
            for root in frames.get(other.root, ()):
                for residency in sorted(found, key=lambda entry: entry.visits[0].time):
                    self._place(residency, root)

    def holder(self, transfer: Transfer, position: int) -> Residency | None:
        """The stay on the device that makes this item of the author's copy nothing."""
        own = self._held.get((transfer.visit.frame, transfer.directive, position))
        return own or self._struct_holder(transfer.maps[position].base, transfer.time)

    def _struct_holder(self, base: Base, time: int) -> Residency | None:
        found = (r for held, start, end, r in self._structs if held is base and start <= time < end)
        return next(found, None)

    def _twin(self, visit: Visit, root: Frame) -> Visit | None:
        """The same statement, where the root of its trace is called as `root`."""
        frame: Frame | None = root
        for outer in reversed(list(visit.frame.chain())[:-1]):
            frame = frame.callees.get(outer.call) if frame and outer.call else None
        if frame is visit.frame:
            return visit
        return self._visits.get((frame, visit.statement)) if frame else None

    def _place(self, residency: Residency, root: Frame) -> None:
        first, last = (self._twin(residency.visits[at], root) for at in (0, -1))
        if first is None or last is None:
            return
        for use in residency.uses:
            if visit := self._twin(use.event.visit, root):
                self._held[visit.frame, use.event.directive, use.position] = residency
        opening = list(self._boundary(residency, first, residency.start, Role.ENTER))
        structs = opening[: len(opening) - len(residency.residents)]
        for entry in structs:
            if self._struct_holder(entry.base, first.time):
                opening.remove(entry)
            self._structs.append((entry.base, first.time, last.end, residency))
        self.at.setdefault((first, Side.BEFORE), [])[:0] = opening
        for step in residency.written_steps:
            visit = self._twin(step.visit, root)
            if visit and (visit, step.key) not in self._updates:
                self._updates.add((visit, step.key))
                planned = self._step(residency, first, step, visit)
                self.at.setdefault((visit, step.side), []).append(planned)
        self._close(residency, first, root)

    def _close(self, residency: Residency, first: Visit, root: Frame) -> None:
        whole = Boundary(residency.visits[-1], Side.AFTER, residency.start.mappings)
        ends = sorted(residency.ends or [whole], key=lambda end: end.side is Side.BEFORE)
        alike: dict[object, list[tuple[Visit, Side, Planned]]] = {}
        for end in ends:
            if visit := self._twin(end.visit, root):
                seen: Counter[object] = Counter()
                steps = (step for step in residency.final_steps if step.visit is end.visit)
                for entry in (
                    *(self._step(residency, first, step, visit) for step in steps),
                    *self._boundary(residency, first, end, Role.EXIT),
                ):
                    key = entry.base, entry.size, entry.direction
                    alike.setdefault((key, seen[key]), []).append((visit, end.side, entry))
                    seen[key] += 1
        for group in alike.values():
            everywhere = len(group) == len(ends) and all(entry.certain for *_, entry in group)
            for index, (visit, side, entry) in enumerate(group):
                closing = entry._replace(closes=True, instead=index > 0, certain=everywhere)
                self.at.setdefault((visit, side), []).append(closing)

    def _boundary(
        self, residency: Residency, first: Visit, boundary: Boundary, role: Role
    ) -> Iterator[Planned]:
        """Its clauses name the structs that hold the pointers, then the residents."""
        structs = boundary.mappings[: len(boundary.mappings) - len(residency.residents)]
        named: Iterable[tuple[Item, tuple[Base, Section | None] | None]] = (
            *((mapping.item, None) for mapping in structs),
            *((entry.item, (entry.base, entry.extent)) for entry in residency.residents),
        )
        for (item, known), mapping in zip(named, boundary.mappings, strict=True):
            if known is None or first is not residency.visits[0]:
                known = self._execution.locate_at(item, first.before, first.frame)
            base, section = known
            size = section and section.width
            yield Planned(residency, first, role, item, base, size, mapping.direction)

    def _step(self, residency: Residency, first: Visit, step: Step, visit: Visit) -> Planned:
        item, base, section = step.unaliased or step.item, step.touch.base, step.touch.section
        if visit is not step.visit:
            state = (visit.after if step.side is Side.AFTER else None) or visit.before
            base, section = self._execution.locate_at(item, state, visit.frame)
        size, certain = section and section.width, step.guard is None
        return Planned(residency, first, step.role, item, base, size, step.direction, certain)
