"""Follows each array through an itinerary."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...ir import expressions as e
from ..memory import NULL_BUFFER, Base, Buffer, resolve
from .itinerary import stronger
from .model import Copy, Looped, Moment, Use
from .names import Names


@dataclass(frozen=True)
class Stop:
    """What one moment means for one array."""

    moment: Moment
    copies: tuple[Copy, ...]
    use: Use | None
    loops: tuple[Looped, ...]


@dataclass(frozen=True)
class Journey:
    """One array, or those that swap their names."""

    buffers: frozenset[Buffer]
    names: tuple[e.Expr, ...]
    stops: tuple[Stop, ...]

    @property
    def copies(self) -> list[Copy]:
        return [copy for stop in self.stops for copy in stop.copies]


def journeys(moments: Sequence[Moment], names: Names) -> Iterator[Journey]:
    """Of all that is copied, before or after the plan."""
    family_of = _families([copy.base for moment in moments for copy in moment.copies])
    stops: dict[frozenset[Buffer], list[Stop]] = {family: [] for family in family_of.values()}
    for moment in moments:
        uses: dict[frozenset[Buffer], Use | None] = {}
        for base, use in moment.uses.items():
            for family in {family_of[buffer] for buffer in base.targets if buffer in family_of}:
                uses[family] = stronger(uses.get(family), use)
        loops = tuple(level for level in moment.setting.levels if isinstance(level, Looped))
        for family, use in uses.items():
            copies = tuple(copy for copy in moment.copies if copy.base.targets & family)
            stops[family].append(Stop(moment, copies, use, loops))
    for family, found in stops.items():
        yield Journey(family, _names(found, names), tuple(_with_host_joined(found)))


def _families(bases: Sequence[Base]) -> dict[Buffer, frozenset[Buffer]]:
    family_of: dict[Buffer, frozenset[Buffer]] = {}
    for base in dict.fromkeys(bases):
        own = sorted(base.targets - {NULL_BUFFER}, key=lambda buffer: buffer.born)
        family = frozenset(own).union(*(family_of.get(buffer, ()) for buffer in own))
        family_of.update(dict.fromkeys((*own, *family), family))
    return family_of


def _names(stops: Sequence[Stop], names: Names) -> tuple[e.Expr, ...]:
    found: dict[Base, e.Expr | None] = {}
    copies = [copy for stop in stops for copy in stop.copies]
    for copy in sorted(copies, key=lambda copy: not copy.planned):
        for base in (pointer.base for pointer in resolve(copy.base, 0)):
            if found.get(base) is None and base is not NULL_BUFFER:
                variable = base.variable if isinstance(base, Buffer) else None
                is_named = variable is not None and variable.name.isidentifier()
                own = e.Ref(variable.type, variable) if variable and is_named else None
                found[base] = own or names.array(base, copy.setting.visit)
    return tuple(filter(None, found.values())) or (copies[0].item.base,)


def _with_host_joined(stops: Sequence[Stop]) -> list[Stop]:
    """Host statements in a row become one, and loops that only the host uses it in disappear."""
    busy = {loop.repeat for stop in stops if stop.moment.role for loop in stop.loops}
    joined: list[Stop] = []
    for stop in stops:
        stop = replace(stop, loops=tuple(loop for loop in stop.loops if loop.repeat in busy))
        last = joined[-1] if joined and not (stop.moment.role or joined[-1].moment.role) else None
        if last is None or [x.repeat for x in last.loops] != [x.repeat for x in stop.loops]:
            joined.append(stop)
        elif stronger(last.use, stop.use) is not last.use:
            joined[-1] = stop
    return joined
