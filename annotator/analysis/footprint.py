"""What a stretch of the trace reads and writes, as seen from just before it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..ir.expressions import Expr
from ..ir.polynomial import Poly
from ..ir.source import NOWHERE, Span
from .memory import NULL_BUFFER, Base, may_alias, resolve
from .prover import Facts, nonnegative
from .sections import Induction, Section, sweep
from .trace import Access, Branch, Event, Label, Landing, Launch, Leap, Repeat, Visit, digest


class Touch(NamedTuple):
    base: Base
    section: Section | None = None
    """None for anywhere in the buffer."""
    element: Section | None = None
    """The same, widened to whole array elements."""
    facts: Facts = ()
    """These hold if anything is touched at all."""
    exact: bool = False
    """Every byte of the section is touched, unless a loop runs zero times."""
    tight: bool = False
    """Its last byte is touched, unless a loop runs zero times."""
    trips: Facts = ()
    """For each loop round the access, a polynomial that is negative if it runs zero times."""
    via: Expr | None = None
    span: Span = NOWHERE

    @property
    def uncertain(self) -> Touch:
        return self._replace(exact=False, tight=False)

    @property
    def anywhere(self) -> Touch:
        return Touch(self.base, via=self.via, span=self.span)

    def covers(self, other: Touch) -> bool:
        """If all of its section is touched, is all of the other's?"""
        if self.base is not other.base or self.section is None or other.section is None:
            return False
        return self.section.covers(other.section, other.facts)

    def may_meet(self, other: Touch) -> bool:
        if self.base is other.base and self.section is not None and other.section is not None:
            return not self.section.disjoint(other.section, self.facts + other.facts)
        return may_alias(self.base, other.base)

    def rebased(self, base: Base, offset: Poly | None) -> Touch:
        if offset is None:
            return self.anywhere._replace(base=base)
        section, element = (part and part.shifted(offset) for part in (self.section, self.element))
        return self._replace(base=base, section=section, element=element)

    def seen_from(self, time: int) -> list[Touch]:
        """In terms of the pointers that existed before `time`; sections are left as they are."""
        if self.base.born < time:
            return [self]
        choices = [found for found in resolve(self.base, time) if found.base is not NULL_BUFFER]
        touches = [self.rebased(base, offset) for base, offset, _ in choices]
        return touches if len(touches) == 1 else [touch.uncertain for touch in touches]

    def settled(self, time: int) -> Touch:
        """Without anything whose value arises at `time` or later."""
        section, element = (
            part.as_of(time) if part and part.born < time else None
            for part in (self.section, self.element)
        )
        facts = tuple(fact for fact in self.facts if fact.born < time)
        known = section is not None and all(trip.born < time for trip in self.trips)
        touch = self._replace(section=section or element, element=element, facts=facts)
        return touch if known else touch.uncertain._replace(trips=())


def distinct(touches: Iterable[Touch]) -> list[Touch]:
    found: dict[object, Touch] = {}
    for touch in touches:
        found.setdefault(touch[:7], touch)
    return list(found.values())


@dataclass
class Footprint:
    reads: list[Touch] = field(default_factory=list)
    """Those that may see a value from before the stretch."""
    writes: list[Touch] = field(default_factory=list)

    @property
    def overwritten(self) -> list[Touch]:
        return [touch for touch in self.writes if touch.exact]


def of_access(access: Access) -> Touch:
    certain = access.certain
    return Touch(
        access.base,
        access.section,
        access.element,
        access.facts,
        certain,
        certain,
        (),
        access.via,
        access.span,
    )


def footprint(items: Iterable[Event]) -> Footprint:
    """Host and device accesses alike; the directives' own copies are not part of it."""
    result = Footprint()
    pending: set[Label | None] = set()
    certain: dict[Base, list[Touch]] = {}
    tentative: list[Touch] = []  # written for sure, unless one of the pending jumps was taken
    for event in items:
        if isinstance(event, Landing):
            if event.label not in pending:  # from outside the stretch, past all that came before
                certain = {}
            pending.discard(event.label)
            tentative = []
            continue
        inner, leaves = _of_event(event)
        arrivals = {} if isinstance(event, Access) else digest([event]).arrivals
        if arrivals:  # control may come in half way through it
            certain = certain if arrivals.keys() <= pending else {}
            tentative, inner = (
                [],
                Footprint(inner.reads, [write.uncertain for write in inner.writes]),
            )
        for read in inner.reads:
            if not any(write.covers(read) for write in (*certain.get(read.base, ()), *tentative)):
                result.reads.append(read.uncertain if pending else read)
        jumped = bool(pending - {None})
        for write in inner.writes:
            result.writes.append(
                write.uncertain if jumped else write._replace(tight=write.tight and not pending)
            )
            if write.exact:
                (tentative if jumped else certain.setdefault(write.base, [])).append(write)
        pending = (pending - arrivals.keys()) | leaves
    return Footprint(distinct(result.reads), distinct(result.writes))


def _of_event(event: Event) -> tuple[Footprint, frozenset[Label | None]]:
    if isinstance(event, Access):
        touches = [of_access(event)]
        return Footprint(writes=touches) if event.write else Footprint(touches), frozenset()
    if isinstance(event, Visit):
        if event.footprint is None:
            event.footprint = footprint(event.items)
        return event.footprint, event.digest.leaves
    if isinstance(event, Leap):
        return Footprint(), frozenset({event.label})
    if isinstance(event, Launch):
        return footprint(event.body), frozenset()
    if isinstance(event, Branch):
        return _of_branch(event), digest([event]).leaves
    if isinstance(event, Repeat):
        leaves = digest([event]).leaves
        return _of_loop(event, complete=not leaves), leaves
    return Footprint(), frozenset()


def _of_branch(branch: Branch) -> Footprint:
    first, *others = paths = [footprint(items) for items in branch.alternatives]
    candidates = (write._replace(facts=write.trips) for write in first.overwritten)
    always = [
        write
        for write in candidates
        if all(any(entry.covers(write) for entry in other.overwritten) for other in others)
    ]
    reads = [touch.uncertain for path in paths for touch in path.reads]
    covered = {(write.base, write.section) for write in always}
    writes = [
        t.uncertain for path in paths for t in path.writes if (t.base, t.section) not in covered
    ]
    return Footprint(reads, always + writes)


def _of_loop(loop: Repeat, complete: bool) -> Footprint:
    body = footprint([*loop.first, *loop.rest])

    def over_all_iterations(touches: list[Touch]) -> Iterator[Touch]:
        for touch in touches:
            for older in touch.seen_from(loop.time):
                if older.base.born >= loop.time:  # each iteration has a buffer of its own
                    yield older.anywhere
                else:
                    yield across(older if complete else older.uncertain, loop)

    return Footprint(list(over_all_iterations(body.reads)), list(over_all_iterations(body.writes)))


def across(touch: Touch, loop: Repeat) -> Touch:
    """What a touch in one iteration amounts to over the whole loop."""
    counter, time = loop.induction, loop.time
    if counter is None:
        return touch.uncertain.settled(time)
    runs = counter.high - counter.low
    facts = (*touch.facts, runs)
    element = touch.element and sweep(touch.element.as_of(time), counter, facts)
    section = touch.section and touch.section.as_of(time)
    swept = (
        element if touch.section == touch.element else section and sweep(section, counter, facts)
    )
    if section is None or swept is None:
        return touch.anywhere._replace(element=element and element.section).settled(time)
    inner = [trip.as_of(time) for trip in touch.trips]
    ragged = any(counter.symbol in trip.symbols for trip in inner)
    idle = swept.section == section and not loop.entered  # the same bytes each time, if any time
    reached = counter.complete and (swept.exact or counter.step == 1)
    return touch._replace(
        section=swept.section,
        element=element and element.section,
        facts=(
            *(fact for fact in facts if fact.born < time),
            *_at(inner, counter, swept.last) * (not ragged),
        ),
        exact=touch.exact and swept.exact and counter.complete and not ragged and not idle,
        tight=touch.tight and reached,
        trips=(*_at(inner, counter, swept.last), runs),
    ).settled(time)


def _at(values: list[Poly], counter: Induction, position: Poly) -> Facts:
    placed = (value.substitute({counter.symbol: position}) for value in values)
    return tuple(value for value in placed if not nonnegative(value, [counter.high - counter.low]))
