"""Plans the data of a whole program, callers before the functions that they call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...ir.directives import Direction, Role
from ...ir.printer import to_c
from ...ir.source import Span
from ...ir.statements import Function
from ..execution.executor import Execution
from ..execution.loops import Intractable
from ..holds import Presence
from ..memory import NULL_BUFFER, Buffer, Origin, may_overlap
from ..naming import Namer
from ..program import Program, Wishes, lasting_name
from ..trace import Transfer, Visit, is_array_storage
from .context import Agreements, Planning, use_keys
from .layout import arrange
from .model import Family, Refusal, Residency, Side, Step, Use, touches_family, typical_bytes
from .search import SMALLEST_GAIN, Search
from .twins import twins_agree


@dataclass
class DataPlan:
    residencies: dict[Execution, list[Residency]] = field(default_factory=dict)
    refusals: list[Refusal] = field(default_factory=list)
    disputed: set[Function] = field(default_factory=set)
    """Those whose text is shared with others that would need other lines."""


class Analysis:
    """The traces of a program, made on demand, and the plan that rests on them."""

    def __init__(self, program: Program, wishes: Wishes | None = None) -> None:
        self.program = program
        self.wishes = wishes or Wishes()
        self.where: Callable[[Span], str] = lambda span: f"{span.source.path.name}:{span.line}"
        """The file and line as the author has them."""
        self.unfollowed: dict[Function, str] = {}
        """The functions that have no trace, with the reason; known once the traces are made."""
        self._namers: dict[tuple[Visit, Side], Namer] = {}

    @cached_property
    def _traces(self) -> tuple[list[Execution], frozenset[Function]]:
        program = self.program
        sites = Counter(callee for caller in program.unit_of for callee in program.callees(caller))
        single = (f for f, count in sites.items() if count == 1 and len(program.twins(f)) == 1)
        private = {f for f in single if not (f.implicit or program.has_unseen_callers(f))}
        executions: list[Execution] = []
        for function in program.offloading_functions():
            if function.unmodelled:
                self.unfollowed[function] = function.unmodelled
            elif function not in private:
                try:
                    executions.append(Execution(program, function))
                    private -= executions[-1].calls.unexpanded
                except Intractable as reason:
                    self.unfollowed[function] = str(reason)
            if function in self.unfollowed:
                private -= set(program.callees(function))
        return executions, frozenset(private)

    @property
    def executions(self) -> list[Execution]:
        """One for each function that has several callers, unseen ones, or none."""
        return self._traces[0]

    @cached_property
    def real_executions(self) -> list[Execution]:
        """Those whose roots may be called from outside the run; the rest repeat parts of these."""
        program, executions = self.program, self.executions
        called = {
            callee
            for caller in program.unit_of
            for callee in program.callees(caller)
            if caller not in self.unfollowed and not caller.unmodelled
        }
        called -= {function for entry in executions for function in entry.calls.unexpanded}
        return [
            e for e in self.executions if e.root not in called or program.has_unseen_callers(e.root)
        ]

    @cached_property
    def plan(self) -> DataPlan:
        agreements = Agreements(self.program, self._traces[1], self._frozen())
        # An update in a function would also run in the calls of it that no trace shows.
        agreements.sealed.update(*(entry.calls.unexpanded for entry in self.executions))
        agreements.sealed.update(*map(self.program.closure, self.unfollowed))
        while True:
            plan = DataPlan(disputed=agreements.disputed)
            agreements.taken = set()
            agreements.alias_names = {}
            for execution in self.executions:
                self._plan_trace(execution, agreements, plan)
            if _reconcile(plan, agreements) and twins_agree(plan.residencies, agreements):
                return plan

    def _frozen(self) -> frozenset[Function]:
        """Generated directives that were not taken out first have to stay as they are."""
        units = self.program.units
        marked = {span.source for unit in units for span in unit.generated}
        shared = any(unit.shared_memory for unit in units)
        return frozenset(f for f in self.program.unit_of if shared or f.span.source in marked)

    def _plan_trace(self, execution: Execution, agreements: Agreements, plan: DataPlan) -> None:
        uses = [
            Use(event, position)
            for event in execution.events
            if isinstance(event, Transfer)
            for position in range(len(event.maps))
        ]
        root = [event for event in execution.items if isinstance(event, Visit)]
        if not execution.machine.whole_program:
            entered = self.program.entered_by_author
            elsewhere = (use for use in uses if lasting_name(use.mapped.item.base) in entered)
            agreements.taken.update(use_keys(use)[-1] for use in elsewhere)
        found: list[tuple[Planning, Residency]] = []
        for family in _families(uses):
            planning = Planning(execution, family, agreements, self._namers)
            search = Search(planning)
            kept = search.best(root)
            found += [(planning, residency) for residency in kept]
            plan.refusals += _refusal(search, planning, uses, bool(kept))
        plan.residencies[execution] = residencies = arrange(found)
        busy = [use for residency in residencies for use in residency.uses]
        busy += [use for use in uses if _is_off_limits(use)]
        agreements.taken.update(key for use in busy for key in use_keys(use)[:-1])


def _is_off_limits(use: Use) -> bool:
    """Whether this caller's situation rules out a region in the functions on the way."""
    pinned = any(buffer.pinned for buffer in use.mapped.base.targets)
    outside = (
        visit
        for visit in use.event.visit.ancestors()
        if visit.statement is visit.frame.function.body
    )
    held = any(v.before.holds.presence(use.mapped.base) is not Presence.ABSENT for v in outside)
    return pinned or held or use.event.obstacle is not None


def _families(uses: Sequence[Use]) -> list[Family]:
    families: list[set[Buffer]] = []
    for base in dict.fromkeys(use.mapped.base for use in uses):
        members = {
            b for b in base.targets if b is not NULL_BUFFER and b.origin is not Origin.DEVICE
        }
        if members and is_array_storage(base):
            related = [family for family in families if family & members]
            if related:
                related[0].update(members, *related[1:])
            families = [f for f in families if not any(f is other for other in related[1:])]
            families += [] if related else [members]
    return [frozenset(family) for family in families]


def _refusal(search: Search, planning: Planning, uses: list[Use], kept: bool) -> Iterator[Refusal]:
    """The outermost range that was given up although its kernels share the data."""
    owns = planning.agreements.owns
    for visits, reason in search.refusals:
        start, end = visits[0].time, visits[-1].end
        own = (use for use in uses if planning.is_own(use.mapped.base) and not use.mapped.partial)
        inside = [use for use in own if start <= use.event.time <= end]
        kernels = [
            launch
            for launch in planning.execution.launches
            if start <= launch.time <= end and touches_family(launch, planning.family)
        ]
        # What happens within one call of a shared function is for that function's own plan.
        places = {next(v for v in k.visit.ancestors() if owns(v.frame)) for k in kernels}
        repeated = any(visit.repeats_since(start) for visit in places)
        copying = [use.event.visit for use in inside if _is_worth_a_note(use)]
        costly = len(copying) > 1 or any(visit.repeats_since(start) for visit in copying)
        # An array that each pass of an outer loop makes anew has nothing more to gain.
        renewed = kept and all(start <= buffer.born <= end for buffer in planning.family)
        if reason.cause and costly and not renewed and (repeated or len(places) > 1):
            outermost = min(inside, key=lambda use: len(list(use.event.visit.frame.chain())))
            name = to_c(outermost.mapped.item.base)
            yield Refusal(name, kernels, repeated, reason, planning.family)
            return


def _is_worth_a_note(use: Use) -> bool:
    entry, role = use.mapped, use.event.role
    if entry.presence is Presence.CERTAIN or role is Role.EXIT:
        return False
    copies = entry.direction is not Direction.ALLOC or role is Role.ENTER
    pinned = any(buffer.pinned for buffer in entry.base.targets)
    return pinned or (copies and typical_bytes(entry.section) > SMALLEST_GAIN)


def _reconcile(plan: DataPlan, agreements: Agreements) -> bool:
    """An update in a shared function runs for every caller, so each must have planned for it."""
    shared = {
        step.key: step
        for residencies in plan.residencies.values()
        for residency in residencies
        for step in residency.written_steps
        if not agreements.owns(step.visit.frame)
    }
    before = len(agreements.sealed), len(agreements.forced)
    for execution, residencies in plan.residencies.items() if shared else ():
        for visit in (event for event in execution.events if isinstance(event, Visit)):
            for key, step in shared.items():
                if key.statement is visit.statement:
                    _check_step(step, visit, execution, residencies, agreements)
    return before == (len(agreements.sealed), len(agreements.forced))


def _check_step(
    step: Step,
    visit: Visit,
    execution: Execution,
    residencies: list[Residency],
    agreements: Agreements,
) -> None:
    state = (visit.after if step.side is Side.AFTER else None) or visit.before
    base, _ = execution.locate_at(step.item, state, visit.frame)
    fits = not visit.on_device and state.holds.presence(base) is Presence.ABSENT
    fits &= not any(buffer.pinned for buffer in base.targets)
    for residency in residencies:
        if residency.spans(visit.time) and any(
            may_overlap(base, r.base) for r in residency.residents
        ):
            if residency.tests_overlap and residency.family.isdisjoint(base.targets):
                continue
            twins = [s for s in residency.steps if s.visit is visit and s.key == step.key]
            fits &= bool(twins)
            if twins and not twins[0].needed:
                agreements.forced.add(step.key)
    if not fits:
        agreements.sealed.add(visit.frame.function)
