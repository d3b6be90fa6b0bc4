"""The arrays through which one iteration of a loop may affect a later one."""

from __future__ import annotations

from functools import reduce
from math import inf

from ...ir import types as t
from ...ir.polynomial import Poly
from .envelopes import Envelope
from .histories import (
    ANY_COUNT,
    Write,
)
from .intervals import Interval
from .machine import Machine
from .overlap import apart, in_earlier_round, is_older
from .summaries import Summary, Trial
from .values import Cell, Pointer, Unknown, joined, type_span

_MOST_READS, _LONGEST_LAG = 8, 4


def knows_array(
    machine: Machine, summary: Summary, trial: Trial, cell: Cell, writes: list[Write]
) -> bool:
    if cell not in summary.written:
        summary.written.add(cell)
        return False
    reads, known = trial.round.reads.get(cell, []), cell in summary.arrays
    if not known:
        if not reads or _is_independent(machine, trial, [index for index, _ in reads], writes):
            return True
        summary.arrays[cell] = _envelope_for(machine, summary, cell)
    if not known or summary.lags[cell]:
        lags, used = _lags(machine, trial, {at for at, _ in reads}, writes), summary.lags.get(cell)
        summary.lags[cell] = lags if used is None else dict(used.items() & lags.items())
        if summary.lags[cell] != (used or {}):
            return False
    before = [value for _, value in reads if value is not None]
    return (not before or summary.arrays[cell].begin_with(reduce(joined, before))) and known


def _lags(machine: Machine, trial: Trial, reads: set[Poly], writes: list[Write]) -> dict[Poly, int]:
    """As `Round` has them, for the reads that step with the counter alone."""
    counter, found = trial.counter, {}
    sure = {x.at for x in writes if x.certain and x.length is None}
    for at in reads if len(reads) <= _MOST_READS and not any(x.slips for x in writes) else ():
        parts = at.linear_in(counter)
        if parts and parts[0].terms and all(is_older(x, counter) for x in parts):
            lags = [lag for lag in range(1, _LONGEST_LAG + 1) if at + parts[0] * lag in sure]
            if lags or _is_independent(machine, trial, [at], writes):
                found[at.substitute({counter: ANY_COUNT})] = min(lags, default=0)
    return found


def _envelope_for(machine: Machine, summary: Summary, cell: Cell) -> Envelope:
    """Arrays that take turns share one, so that a step from one to the other is followed."""
    type_ = machine.types.get(cell, t.DOUBLE)
    pointers = (x.value for x in summary.scalars.values() if isinstance(x.value, Pointer))
    partners = {
        x
        for own in pointers
        if any(y.object is cell.object for y, _ in own.targets)
        for x, _ in own.targets
    }
    same = (
        own
        for x, own in summary.arrays.items()
        if x.path == cell.path and any(y.object is x.object for y in partners)
    )
    return next(same, None) or Envelope(None, type_span(type_), is_array=True)


def _is_independent(machine: Machine, trial: Trial, reads: list[Poly], writes: list[Write]) -> bool:
    if any(x.slips for x in writes) or len(set(reads)) * len({x.at for x in writes}) > 400:
        return False
    indices = set()
    for write in writes:
        offset = Unknown(Interval(0.0, inf))
        offset.facts += (write.length - 1 - Poly.of(offset),) if write.length else ()
        indices.add(write.at + Poly.of(offset) if write.length else write.at)
    earlier, facts = (
        in_earlier_round(indices, trial.counter),
        (*machine.assumed, *trial.head.positives()),
    )
    machine.work += 10 * len(earlier) * len(set(reads))
    return all(apart(read, write, facts) for read in set(reads) for write in earlier)
