"""The states in which a summarised loop is left."""

from __future__ import annotations

from collections.abc import Hashable
from functools import reduce

from ...ir.polynomial import ONE, Poly, Symbol
from .envelopes import Envelope
from .histories import (
    History,
    Write,
    last_value,
    with_possible,
    writes_since,
    written,
)
from .machine import Machine, State
from .overlap import is_older
from .relations import Total
from .summaries import BREAK, CONTINUE, Summary, Trial
from .values import Cell, Number, Pointer, Value, joined, renewed


def leave(machine: Machine, summary: Summary, trial: Trial, never: State) -> None:
    entry = summary.entry
    earlier = {
        cell: [
            x._replace(value=_detached(trial.back.narrowed(x.value), summary))
            for x in writes_since(trial.back.arrays.get(cell), trial.head.arrays.get(cell))
        ]
        for cell in (summary.written if trial.back.alive else ())
    }
    ends = {**trial.jumps, CONTINUE: trial.leaving}
    for state in (x for x in ends.values() if x.alive):
        _detach(summary, trial, state, earlier, state is trial.leaving)
    finished = machine.join([never, ends.pop(CONTINUE)])
    if summary.trips.exact is not None and finished.alive:
        for cell, writes in earlier.items():
            for run in _runs(writes, trial.counter, summary.trips.exact):
                finished.arrays[cell] = History(run, finished.arrays.get(cell))
        for cell, envelope in summary.scalars.items():
            _note_total(machine, envelope, finished.values.get(cell), summary.trips.exact)
    for target, state in (*ends.items(), (BREAK, finished)):
        machine.jump(target, state)
    machine.state = entry


def _note_total(machine: Machine, envelope: Envelope, value: Value | None, count: Poly) -> None:
    start, drift = envelope.start, envelope.drift
    is_sum = drift and drift.only_adds and isinstance(start, Number) and not start.span.magnitude
    if drift and is_sum and isinstance(value, Number) and value.format:
        machine.relations.totals[value.token] = Total(count, drift.rest, drift.error, value.error)


def _detach(
    summary: Summary,
    trial: Trial,
    state: State,
    earlier: dict[Cell, list[Write]],
    is_last: bool,
) -> None:
    """Makes the state of an iteration that leaves into one after the loop."""
    for cell, value in state.values.items():
        if cell in summary.scalars or cell in summary.steps:
            value = _detached(state.narrowed(value), summary)
            state.values[cell] = renewed(value) if cell in summary.steps else value
    for cell in summary.written:
        history, start = state.arrays.get(cell), trial.head.arrays[cell]
        own = list(writes_since(history, start))
        new = summary.entry.arrays.get(cell)
        kept = [x._replace(value=_detached(state.narrowed(x.value), summary)) for x in own]
        new = with_possible(new, kept if is_last else [*earlier.get(cell, ()), *kept])
        for index in {
            x.at: None
            for x in own
            if x.certain and x.length is None and is_older(x.at, trial.counter)
        }:
            value = state.narrowed(last_value(cell, history, start, index))
            new = written(
                new, Write(index, _detached(value, summary), slips=any(x.slips for x in own))
            )
        state.arrays[cell] = new


def _detached(value: Value, summary: Summary) -> Value:
    if isinstance(value, Pointer) or not value.drifts:
        return value
    own: set[Hashable] = {*summary.envelopes(), summary.coupling}
    return value._replace(drifts={head: x for head, x in value.drifts.items() if head not in own})


def _runs(writes: list[Write], counter: Symbol, count: Poly) -> list[Write]:
    """The stretches of an array that the loop is sure to fill."""
    found, starts = [], dict[Poly, dict[Poly, Poly]]()
    for write in (x for x in writes if x.certain and not x.slips):
        parts = write.at.linear_in(counter)
        if (
            parts
            and parts[0].terms
            and all(is_older(x, counter) for x in (*parts, write.length or ONE))
        ):
            starts.setdefault(parts[0], {})[parts[1]] = write.length or ONE
    if starts and not any(x.slips for x in writes):
        value = reduce(joined, (x.value for x in writes))
        for stride, pieces in starts.items():
            for start in pieces:
                end = start
                for _ in pieces:
                    end = end + pieces[end] if end in pieces and end - start != stride else end
                if end - start == stride:
                    found.append(Write(start, value, True, stride * count))
    return found
