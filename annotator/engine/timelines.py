"""Each array's way across kernels and host code, with its copies before and after."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..analysis.copies.counting import Counting, Formula
from ..analysis.copies.itinerary import Itinerary
from ..analysis.copies.journeys import Journey, Stop, journeys
from ..analysis.copies.model import Copy, Guarded, Looped, Setting
from ..analysis.copies.savings import whole_counting
from ..analysis.execution.executor import Execution
from ..analysis.plan.model import Refusal
from ..analysis.plan.planner import Analysis
from ..analysis.trace import Repeat, Visit
from ..formulas import compact
from ..ir.printer import to_c
from .amounts import Amount, Copies, Place, Speller, Term


@dataclass(frozen=True)
class Movement:
    direction: str
    """`to` or `from` the device."""
    section: str
    bytes: Amount
    """Of one copy."""
    times: Amount
    before: bool
    after: bool
    """Whether it happens without, and with, the generated data directives."""


@dataclass(frozen=True)
class Step:
    place: Place
    kind: str
    """`kernel`, `enter`, `exit`, `update` or `host`. A data region is an `enter` and an `exit`."""
    generated: bool
    use: str | None
    """`reads`, `writes`, or `unknown` for code that is out of sight."""
    conditional: bool
    early: bool
    """It ends a region before a jump out of it, in place of the region's last step."""
    copies: tuple[Movement, ...]


@dataclass(frozen=True)
class Loop:
    place: Place
    passes: Amount | None
    """In all; None for a loop's test, and for a recursion."""
    first: int
    last: int
    """The indices of the steps at its ends."""
    depth: int


@dataclass(frozen=True)
class Timeline:
    """For one call of a function that nothing else in sight calls."""

    function: str
    place: Place
    """Where the names in its formulas have their values."""
    path: Path
    """The file of its first generated directive, or else of its first copy."""
    arrays: tuple[str, ...]
    """Several if they swap their names."""
    copies: Copies
    steps: tuple[Step, ...]
    loops: tuple[Loop, ...]

    def home(self, paths: Container[Path]) -> Path | None:
        """The file among `paths` that it belongs with."""
        copying = (step.place.path for step in self.steps if step.copies)
        return next((p for p in (self.path, *copying, self.place.path) if p in paths), None)


class Stake(NamedTuple):
    amount: Amount
    function: str
    terms: tuple[Term, ...]
    conditions: tuple[str, ...]


class _Trace:
    def __init__(self, execution: Execution, analysis: Analysis, counting: Counting) -> None:
        moments = Itinerary(execution, analysis.plan.residencies, with_uses=True).moments
        self.counting = counting
        self.journeys = list(journeys(moments, counting.names))


class Timelines:
    def __init__(self, analysis: Analysis, speller: Speller) -> None:
        self._analysis = analysis
        self._speller = speller
        self._traces: dict[Execution, _Trace | None] = {}

    def _trace(self, execution: Execution) -> _Trace | None:
        if execution not in self._traces:
            counting = whole_counting(execution)
            trace = _Trace(execution, self._analysis, counting) if counting else None
            self._traces[execution] = trace
        return self._traces[execution]

    @cached_property
    def _outermost(self) -> list[Execution]:
        executions = self._analysis.executions
        called = {
            event.frame.function
            for execution in executions
            for event in execution.events
            if isinstance(event, Visit) and event.frame.function is not execution.root
        }
        return [x for x in executions if x.root not in called] or executions[:1]

    def all(self) -> Iterator[Timeline]:
        """For each function and file, the array that is copied most comes first."""
        for execution in self._outermost:
            if trace := self._trace(execution):
                found = (self._timeline(execution, trace.counting, x) for x in trace.journeys)
                yield from sorted(found, key=lambda x: (x.path, -x.copies.before.estimate))

    def at_stake(self, refusal: Refusal, home: Path) -> Stake:
        """What is still copied of its array, in one call of the function that its trace is of."""
        first = refusal.kernels[0]
        execution = next(x for x in self._analysis.executions if first in x.launches)
        trace = self._trace(execution)
        assert trace is not None
        own = (journey for journey in trace.journeys if journey.buffers & refusal.family)
        copies = [copy for journey in own for copy in journey.copies if copy.after]
        formula, speller = trace.counting.bytes(copies), self._speller
        terms = speller.terms([formula], home)
        amount = speller.amount(formula, trace.counting.typical(copies))
        needs = tuple(map(compact, formula.needs if formula else ()))
        return Stake(amount, execution.root.name, terms, needs)

    def _timeline(self, execution: Execution, counting: Counting, journey: Journey) -> Timeline:
        speller, place = self._speller, self._speller.place(counting.home.statement.span)
        used: list[Formula | None] = []

        def amount(formula: Formula | None, copies: Sequence[Copy] = ()) -> Amount:
            used.append(formula)
            return speller.amount(formula, 0 if formula else counting.typical(copies))

        def movement(copy: Copy) -> Movement:
            size, times = counting.size(copy), counting.times(copy.setting, copy.certain)
            way = "to" if copy.to_device else "from"
            return Movement(
                way, to_c(copy.item), amount(size), amount(times), copy.before, copy.after
            )

        sides = [[c for c in journey.copies if c.before], [c for c in journey.copies if c.after]]
        before, after = (amount(counting.bytes(copies), copies) for copies in sides)
        steps = tuple(self._step(stop, tuple(map(movement, stop.copies))) for stop in journey.stops)
        loops = tuple(
            Loop(
                speller.place(level.visit.statement.span),
                amount(counting.times(setting)) if level.body else None,
                *extent,
            )
            for level, setting, extent in _loops(journey.stops)
        )
        path = min(steps, key=lambda step: (not step.generated, not step.copies)).place.path
        copies = Copies(before, after, _conditions(journey, used), speller.terms(used, path))
        names = tuple(dict.fromkeys(map(to_c, journey.names)))
        return Timeline(execution.root.name, place, path, names, copies, steps, loops)

    def _step(self, stop: Stop, copies: tuple[Movement, ...]) -> Step:
        moment = stop.moment
        return Step(
            self._speller.place(moment.span),
            moment.role.value if moment.role else "host",
            moment.planned,
            stop.use.value if stop.use else None,
            any(isinstance(level, Guarded) for level in moment.setting.levels),
            moment.early,
            copies,
        )


def _conditions(journey: Journey, formulas: Sequence[Formula | None]) -> tuple[str, ...]:
    stays = list(dict.fromkeys(copy.residency for copy in journey.copies if copy.residency))
    tests = [test for stay in stays for test in stay.start.conditions]
    tests += [need for formula in formulas if formula for need in formula.needs]
    apart = ["the arrays do not overlap"] * any(stay.tests_overlap for stay in stays)
    return *dict.fromkeys(map(compact, tests)), *apart


def _loops(stops: Sequence[Stop]) -> Iterator[tuple[Looped, Setting, tuple[int, int, int]]]:
    """Each with the setting of its body, and its first step, last step and depth."""
    inside: dict[Repeat, list[tuple[int, Looped]]] = {}
    for index, stop in enumerate(stops):
        for level in stop.loops:
            inside.setdefault(level.repeat, []).append((index, level))
    for members in inside.values():
        index, level = next((entry for entry in members if entry[1].body), members[0])
        levels = stops[index].moment.setting.levels
        setting = Setting(level.body or level.visit, levels[: levels.index(level) + 1])
        skipped = stops[index].moment.setting.skipped_since
        setting = setting._replace(skipped_since=skipped if skipped < level.repeat.time else 0)
        yield level, setting, (members[0][0], members[-1][0], stops[index].loops.index(level))
