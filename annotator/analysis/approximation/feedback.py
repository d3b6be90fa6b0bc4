"""Whether what a loop writes comes back to it as input, in a later pass of a loop round it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from ...ir import statements as s
from ...ir.printer import to_c
from ...ir.source import Span
from ..footprint import Footprint, Touch, footprint
from ..memory import Buffer
from ..trace import (
    Access,
    Birth,
    Branch,
    Event,
    Launch,
    Repeat,
    Visit,
    events,
    is_array_storage,
    parts,
)


class Feedback(NamedTuple):
    name: str
    """Of what it reads."""
    steps: Span
    """The loop that carries it."""


class _Step(NamedTuple):
    """Code in which all that is written is taken to rest on all that is read."""

    event: Event
    footprint: Footprint
    certain: bool


def feedback(visit: Visit, parallel: Collection[s.Loop]) -> Feedback | None:
    """`visit` is of a parallel loop's directive. The `parallel` loops round it carry nothing."""
    for outer in list(visit.ancestors())[1:]:
        for loop in () if outer.statement in parallel else outer.loops:
            steps = list(_steps([*loop.first, *loop.rest], visit, certain=True))
            own = next((at for at, step in enumerate(steps) if step.event is visit), None)
            if own is not None and (read := _returning(steps[own], steps[own + 1 :] + steps[:own])):
                variable = next(iter(read.base.targets)).variable
                name = to_c(read.via) if read.via else variable.name if variable else read.span.text
                return Feedback(name, outer.statement.span)
    return None


def _steps(items: Iterable[Event], own: Visit, certain: bool) -> Iterator[_Step]:
    for is_access, run in groupby(items, lambda event: isinstance(event, Access)):
        found = list(run)
        if is_access:
            yield _Step(found[0], footprint(found), certain)
            continue
        for event in found:
            inside = list(events([event]))
            if event is own or not (
                own in inside or any(isinstance(x, Launch) for x in inside[1:])
            ):
                yield _Step(event, footprint([event]), certain)
                continue
            # Twice, since what a loop does last may reach what it does first.
            rounds = 2 if isinstance(event, Repeat) and own not in inside else 1
            for part in parts(event) * rounds:
                is_sure = certain and (not isinstance(event, Branch) or own in events(part))
                yield from _steps(part, own, is_sure)


def _returning(own: _Step, others: list[_Step]) -> Touch | None:
    """The read of `own` that sees what it wrote, or something made from that."""
    inexact = list(own.footprint.writes)
    scalars = _buffers(touch for touch in inexact if not is_array_storage(touch.base))
    # A sum that only grows from pass to pass is no input.
    reads = [touch for touch in own.footprint.reads if scalars.isdisjoint(touch.base.targets)]
    for _ in range(2):  # a value may take more than one pass to come round
        for step in others:
            inexact = _after(step, inexact)
        reached = _buffers(inexact)
        if read := next((x for x in reads if not reached.isdisjoint(x.base.targets)), None):
            return read
        inexact += own.footprint.writes
    return None


def _after(step: _Step, inexact: list[Touch]) -> list[Touch]:
    if not _buffers(inexact).isdisjoint(_buffers(step.footprint.reads)):
        return [*inexact, *step.footprint.writes]
    if not step.certain:
        return inexact
    fresh = {event.buffer for event in events([step.event]) if isinstance(event, Birth)}
    left = (touch for touch in inexact if not touch.base.targets <= fresh)
    return [x for x in left if not any(new.covers(x) for new in step.footprint.overwritten)]


def _buffers(touches: Iterable[Touch]) -> set[Buffer]:
    return {buffer for touch in touches for buffer in touch.base.targets}
