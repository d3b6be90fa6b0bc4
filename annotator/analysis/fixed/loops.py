"""Loops: unrolled where that is short, and otherwise run once for all their iterations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import inf

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.polynomial import Poly, Symbol
from .branches import Split
from .carrying import knows_array
from .counting import Outline, Trips, outline, trips
from .couplings import Coupling
from .envelopes import Envelope
from .evaluator import Evaluator
from .exits import leave
from .histories import (
    History,
    Round,
    slipped,
    writes_since,
)
from .intervals import Interval
from .machine import State, Target, dead
from .memory import start_of
from .overlap import is_older
from .summaries import BREAK, CONTINUE, Summary, Trial
from .values import Cell, Number, Pointer, Unknown, Value, joined, type_span

_FEW, _FEW_IN_STAGE, _STAGES, _TRIALS_BEFORE_STEPPING, _MOST_TRIALS = 16, 4, 64, 4, 40
_UNROLLING_WORK, _STAGE_WORK, _STEPPING_WORK = 2500, 150_000, 4000
_TRIALS_BEFORE_COUPLING, _MOST_COUPLED = 2, 16


class Intractable(Exception):
    pass


class Loops:
    def __init__(
        self,
        evaluator: Evaluator,
        run: Callable[[s.Stmt | None], None],
        run_to: Callable[[Target, Sequence[s.Stmt]], None],
    ) -> None:
        self._run_to = run_to
        self._evaluator, self._machine, self._run = evaluator, evaluator.machine, run
        self.shared: set[s.Loop] = set()
        self.reduced: frozenset[e.Variable] = frozenset()
        """Threads may take the iterations of such loops in any order."""
        self._in_stage = False
        self._outlines: dict[s.Loop, Outline] = {}
        self._repeats: dict[s.Stmt, s.Loop] = {}

    def repeat(self, body: s.Stmt) -> None:
        """Any number of times."""
        unknown = e.Opaque(t.INT, e.Reach("the number of threads"))
        self.run(self._repeats.setdefault(body, s.Loop("while", None, unknown, None, body)))

    def run(self, loop: s.Loop) -> None:
        machine = self._machine
        if loop not in self._outlines:
            self._outlines[loop] = outline(loop)
        outer, astray, before = machine.pending, machine.astray, machine.state.copy()
        machine.pending, machine.astray = {}, set()
        if loop.keyword == "do":
            self._body(loop)
        entry, pending, mark = machine.state.copy(), dict(machine.pending), len(machine.events)
        if entry.alive and (summary := self._unrolled(loop)) is not None:
            del machine.events[mark:]
            machine.pending, summary.entry = pending, entry
            self._summarise(summary)
        machine.state = dead()
        self._evaluator.branches.rejoin(BREAK, before)
        jumps, machine.pending = machine.pending, outer
        machine.astray |= astray
        for target, state in jumps.items():
            machine.jump(target, state)

    def _test(self, loop: s.Loop) -> Split:
        machine = self._machine
        split = (
            self._evaluator.tests.split(loop.test) if loop.test else Split(machine.state, dead())
        )
        machine.astray.update([BREAK] * (bool(split.doubts) and machine.covers_flips))
        machine.state = split.true
        return split

    def _body(self, loop: s.Loop) -> None:
        machine = self._machine
        self._run_to(CONTINUE, (loop.body,))
        if loop.step is not None and machine.state.alive:
            self._evaluator.value(loop.step)

    def _unrolled(self, loop: s.Loop) -> Summary | None:
        """Gives what the first iteration showed, if the loop is too long for this."""
        machine, plan = self._machine, self._outlines[loop]
        entry, time, start, count = machine.state.copy(), Unknown(), machine.work, 0
        few = _FEW if not self._in_stage else 1 if plan.nests else _FEW_IN_STAGE
        summary, most, allowed = Summary(loop, entry, {}), 0.0, 0
        while True:
            split = self._test(loop)
            machine.jump(BREAK, split.false)
            if not split.true.alive:
                return None
            if count and (count >= most or machine.work - start > allowed):
                return summary
            outer, self._in_stage = self._in_stage, self._in_stage or (plan.scales and plan.nests)
            self._body(loop)
            self._in_stage = outer
            if not machine.state.alive:
                return None
            if not count:
                self._learn(summary, machine.state, time)
                cost, most = machine.work - start, summary.trips.most
                counted = bool(summary.trips.limits)
                staged = plan.scales and (plan.nests or not counted)
                allowed = _STAGE_WORK if staged else _UNROLLING_WORK
                allowed //= 10 if machine.is_hurried else 1
                if not counted and (staged or not split.false.alive) and loop.test is not None:
                    most = _STAGES if staged else inf
                elif most * cost > allowed or (
                    most > (_STAGES if staged or (most * cost < 1500 and few == _FEW) else few)
                ):
                    return summary
                if loop in self.shared or not self.reduced.isdisjoint(plan.mentioned):
                    return summary
            count += 1

    def _learn(self, summary: Summary, back: State, time: Symbol) -> None:
        machine, entry = self._machine, summary.entry
        for variable in self._outlines[summary.loop].stepped:
            cell = start_of(machine.object_of(variable)).targets[0][0]
            step = _step(entry.values.get(cell) or machine.initial(cell), back.values.get(cell))
            if step is not None and step.terms and is_older(step, time):
                summary.steps[cell] = step
        self._count(summary)
        for cell, value in back.values.items():
            if value is not entry.values.get(cell) and cell not in summary.steps:
                self._carry(summary, cell).holds(back.narrowed(value), 0)
        summary.written = {
            x for x, own in back.arrays.items() if any(writes_since(own, entry.arrays.get(x)))
        }
        machine.state = back

    def _carry(self, summary: Summary, cell: Cell) -> Envelope:
        start = summary.entry.values.get(cell) or self._machine.initial(cell)
        limits = type_span(self._machine.types.get(cell, t.DOUBLE))
        summary.scalars[cell] = Envelope(start and summary.entry.narrowed(start), limits)
        return summary.scalars[cell]

    def _count(self, summary: Summary) -> None:
        machine, summary.trips = self._machine, Trips()
        if summary.loop.test is not None and summary.steps:
            mark, counter = len(machine.events), Unknown(Interval(0.0, inf))
            machine.state = self._head(summary, counter)
            changing = (x for x in self._outlines[summary.loop].mentioned if t.is_integer(x.type))
            for cell in {
                start_of(machine.object_of(x)).targets[0][0] for x in changing
            } & summary.scalars.keys():
                machine.state.values[cell] = machine.unknown(machine.types[cell])
            split = self._evaluator.tests.split(summary.loop.test)
            machine.state = summary.entry
            summary.trips = trips(
                split.margins,
                counter,
                self._evaluator.integers.span_of,
                split.is_simple,
                self._outlines[summary.loop].wraps,
            )
            del machine.events[mark:]

    def _head(self, summary: Summary, counter: Unknown) -> State:
        machine, state = self._machine, summary.entry.copy()
        machine.state = state
        for cell, step in summary.steps.items():
            start, moved = state.values.get(cell) or machine.initial(cell), step * Poly.of(counter)
            if isinstance(start, Pointer):
                state.values[cell] = start._replace(
                    targets=tuple((x, at + moved) for x, at in start.targets)
                )
            elif start is not None:
                start, total = state.number(start), self._evaluator.integers.span_of(moved)
                span = start.span.plus(total).meet(type_span(machine.types[cell])) or start.span
                drifts = {
                    head: x.plus(total, start.error.lumped(0)) for head, x in start.drifts.items()
                }
                state.values[cell] = Number(span, start.error, start.poly + moved, drifts=drifts)
        return state

    def _try(self, summary: Summary, flowing: dict[Cell, Value] | None = None) -> Trial:
        """`flowing` has the values that one iteration passes to the next, in place of envelopes."""
        machine, counted = self._machine, summary.trips
        counter = Unknown(Interval(0.0, max(counted.most - 1, 0.0)))
        limits = tuple(start + slope * Poly.of(counter) for start, slope in counted.limits)
        counter.facts = (*limits, *counter.facts)
        head, outer = self._head(summary, counter), machine.assumed
        starts = (start for start, _ in counted.limits if start.literal is None)
        machine.assumed = tuple(dict.fromkeys((*outer, *starts, *head.positives())))
        for cell, envelope in summary.scalars.items():
            if (
                value := flowing.get(cell) if flowing is not None else envelope.at_head()
            ) is not None:
                head.values[cell] = (
                    summary.coupling.marked(envelope, value) if summary.coupling else value
                )
        found = {x: value for x, own in summary.arrays.items() if (value := own.for_elements())}
        round_ = Round(counter, found, dict(summary.lags))
        for cell in summary.written:
            head.arrays[cell] = History(round_, head.arrays.get(cell))
        pending, machine.pending, machine.state = machine.pending, {}, head.copy()
        if self._test(summary.loop).true.alive:
            self._body(summary.loop)
        back = machine.state.copy()
        leaving = self._test(summary.loop).false if back.alive else back
        jumps, machine.pending, machine.assumed = machine.pending, pending, outer
        return Trial(counter, head, round_, back, leaving, jumps)

    def _summarise(self, summary: Summary) -> None:
        machine = self._machine
        machine.state = summary.entry.copy()
        never = self._test(summary.loop).false
        mark, stepped = len(machine.events), False
        for trial_count in range(1, _MOST_TRIALS):
            del machine.events[mark:]
            work, trial = machine.work, self._try(summary)
            cost = machine.work - work
            if self._is_complete(summary, trial) & self._confirms(summary, trial):
                if any(x.was_widened for x in summary.envelopes()):
                    del machine.events[mark:]
                    trial = self._narrowed(summary, trial)
                return leave(machine, summary, trial, never)
            for envelope in summary.envelopes() if machine.is_hurried else ():
                envelope.hurry()
            affordable = summary.trips.most * cost <= _STEPPING_WORK and not machine.is_hurried
            if trial_count == _TRIALS_BEFORE_COUPLING + bool(summary.arrays):
                self._couple(summary)
            if (
                trial_count >= _TRIALS_BEFORE_STEPPING
                and affordable
                and not stepped
                and not summary.coupling
            ):
                stepped = True
                self._step_through(summary)
                del machine.events[mark:]
                trial = self._try(summary)
                if self._is_complete(summary, trial):
                    return leave(machine, summary, trial, never)
        raise Intractable

    def _ends(self, summary: Summary, trial: Trial) -> dict[Envelope, Value]:
        """What the iteration passes on."""
        back, ends = trial.back, dict[Envelope, Value]()
        for cell, envelope in summary.scalars.items() if back.alive else ():
            if (value := back.values.get(cell)) is not None:
                ends[envelope] = back.narrowed(value)
        for cell, envelope in summary.arrays.items() if back.alive else ():
            for write in writes_since(back.arrays.get(cell), trial.head.arrays.get(cell)):
                value = back.narrowed(write.value)
                if write.slips:
                    value = slipped(joined(value, trial.round.carried.get(cell, value)))
                ends[envelope] = joined(ends[envelope], value) if envelope in ends else value
        return ends

    def _confirms(self, summary: Summary, trial: Trial) -> bool:
        steps = max(summary.trips.most - 1, 0)
        ends, coupling, verdict = self._ends(summary, trial), summary.coupling, None
        if coupling is not None:
            summary.coupled_trials += 1
            verdict = coupling.holds(ends, steps) if summary.coupled_trials < 6 else None
            if verdict is None:
                summary.coupling = None
                for envelope in summary.envelopes():
                    envelope.restart()
                return False
            ends = {x: end for x, end in ends.items() if x not in coupling.members}
        summary.growing = {x for x, end in ends.items() if not x.holds(end, steps)}
        return not summary.growing and verdict is not False

    def _is_complete(self, summary: Summary, trial: Trial) -> bool:
        """Whether it knew of all that the iteration changes and depends on. If not, it learns."""
        head, back, complete = trial.head, trial.back, True
        for cell, step in list(summary.steps.items()) if back.alive else ():
            if _step(head.values[cell], back.values.get(cell)) != step:
                del summary.steps[cell]
                complete = False
        for cell, value in back.values.items() if back.alive else ():
            if (
                value is not head.values.get(cell)
                and cell not in summary.steps
                and cell not in summary.scalars
            ):
                self._carry(summary, cell)
                complete = False
        if not complete or not all(self._obeys(summary, trial)):
            self._count(summary) if not complete else setattr(summary, "trips", Trips())
            complete = False
        for cell, history in back.arrays.items() if back.alive else ():
            if writes := list(writes_since(history, head.arrays.get(cell))):
                complete &= knows_array(self._machine, summary, trial, cell, writes)
        return complete

    def _obeys(self, summary: Summary, trial: Trial) -> list[bool]:
        """Whether the test is the one that the trips were counted from."""
        if not summary.trips.limits:
            return []
        machine, mark = self._machine, len(self._machine.events)
        machine.state = trial.head.copy()
        assert summary.loop.test is not None
        split = self._evaluator.tests.split(summary.loop.test)
        del machine.events[mark:]
        machine.state = summary.entry
        found = trips(
            split.margins,
            trial.counter,
            self._evaluator.integers.span_of,
            split.is_simple,
            self._outlines[summary.loop].wraps,
        )
        once = summary.trips.most <= 1
        return [once or limit in found.limits for limit in summary.trips.limits]

    def _narrowed(self, summary: Summary, trial: Trial) -> Trial:
        for envelope, end in self._ends(summary, trial).items():
            envelope.narrow(end)
        return self._try(summary)

    def _couple(self, summary: Summary) -> None:
        """What still grows may do so only by being passed from one variable or array to another."""
        arrays = {
            cell: x for cell, x in summary.arrays.items() if x in summary.growing and x.is_coupled
        }
        arrays = {cell: x for cell, x in arrays.items() if t.is_floating(self._machine.types[cell])}
        if len(set(arrays.values())) > 1:
            summary.arrays.update(dict.fromkeys(arrays, Envelope(None)))
        starts = ((x, x.start) for x in summary.scalars.values())
        reals = [
            x
            for x, own in starts
            if isinstance(own, Number)
            and not isinstance(own.token, Poly)
            and own.is_bounded
            and own.error.size < inf
        ]
        members = [x for x in reals if x in summary.growing or x.is_coupled]
        if (
            1 < len(members) <= _MOST_COUPLED
            and summary.growing.intersection(members)
            and summary.loop not in self.shared
        ):
            summary.coupling = Coupling(members)
            for envelope in summary.envelopes():
                envelope.restart()

    def _step_through(self, summary: Summary) -> None:
        """Finds the envelopes by following each iteration, as a rotation needs."""
        flowing = {cell: x.start for cell, x in summary.scalars.items() if x.start is not None}
        reached = {x: x.start for x in summary.envelopes()}
        mark = len(self._machine.events)
        for _ in range(int(summary.trips.most)):
            for envelope, value in reached.items():
                envelope.settle(value)
            trial = self._try(summary, flowing)
            del self._machine.events[mark:]
            if _ + 1 == summary.trips.most or not trial.back.alive:
                break
            ends = self._ends(summary, trial)
            for cell, envelope in summary.scalars.items():
                if (end := ends.get(envelope)) is not None:
                    flowing[cell] = end._replace(drifts={}) if isinstance(end, Number) else end
            for envelope, end in ends.items():
                old = reached[envelope]
                reached[envelope] = joined(old, end) if old else end


def _step(before: Value | None, after: Value | None) -> Poly | None:
    if isinstance(before, Number) and isinstance(after, Number) and isinstance(before.token, Poly):
        return after.poly - before.poly if after.error.size <= before.error.size else None
    if isinstance(before, Pointer) and isinstance(after, Pointer) and before.slips >= after.slips:
        cells = [[cell for cell, _ in x.targets] for x in (before, after)]
        steps = {
            new - old for (_, old), (_, new) in zip(before.targets, after.targets, strict=False)
        }
        return steps.pop() if cells[0] == cells[1] and len(steps) == 1 else None
    return None
