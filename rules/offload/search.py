"""Goes through a program's loops from the outside in, and takes those that make good kernels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from annotator.analysis.loops.contexts import Traces
from annotator.analysis.loops.device import Needs, device_needs
from annotator.analysis.loops.estimates import is_narrow
from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.loops.paths import check_flat
from annotator.analysis.loops.profit import judge
from annotator.analysis.plan.anchors import is_ignored
from annotator.analysis.plan.planner import Analysis
from annotator.edits.findings import Edit, Finding, Fix, Severity
from annotator.edits.lines import removal
from annotator.ir import statements as s
from annotator.ir.directives import Dialect, Role
from annotator.ir.walk import directives, walk

from . import mint, mint_rows, regions
from .candidates import RULE, Candidate, candidates
from .notes import TOO_LITTLE, notes
from .plans import Plan, make_plan
from .routines import declarations, in_order
from .writing import describe, replacement


def find_kernels(analysis: Analysis, *, guards: bool) -> list[Finding]:
    if prepared := mint_rows.views(analysis.program, RULE):
        return prepared  # the rule runs again on the result
    return _Search(analysis, guards).findings() + mint.leftovers(analysis.program, RULE)


class _Search:
    def __init__(self, analysis: Analysis, guards: bool) -> None:
        self._program = program = analysis.program
        self._wishes = analysis.wishes
        self._guards = guards
        self._outermost = {f: found for f in program.unit_of if (found := candidates(program, f))}
        self._needs: dict[Candidate, Needs] = {}
        for found in self._outermost.values():
            for candidate in (each for top in found for each in top.all()):
                self._check_code(candidate)
        self._traces = Traces(program, {c.function for c in self._needs}) if self._needs else None
        self._plans: dict[Candidate, Plan] = {}
        self._unreached: set[Candidate] = set()

    @cached_property
    def _dialect(self) -> Dialect:
        used = {
            d.dialect
            for f in self._program.unit_of
            for d in directives(f.body)
            if d.role is Role.KERNEL
        }
        return self._wishes.dialect or (
            Dialect.OPENACC if used == {Dialect.OPENACC} else Dialect.OPENMP
        )

    def _check_code(self, candidate: Candidate) -> None:
        try:
            if candidate.obstacle is None:
                needs = device_needs(
                    self._program, candidate.function, candidate.loop, self._dialect
                )
                check_flat(candidate.loop)
                self._needs[candidate] = needs
        except Obstacle as obstacle:
            candidate.obstacle = obstacle

    def _plan(self, candidate: Candidate) -> bool:
        """Tells whether it or a loop inside it can be a kernel."""
        plan = self._attempt(candidate)
        if plan is None or any(is_narrow(plan.nest, kernel) for kernel in plan.offer.kernels):
            inner = [self._plan(each) for each in candidate.inner]
            if any(inner) or plan is None:
                return any(inner)
        self._plans[candidate] = plan
        return True

    def _attempt(self, candidate: Candidate) -> Plan | None:
        if candidate not in self._needs or self._traces is None:
            return None
        contexts = self._traces.of(candidate.loop)
        try:
            if reason := self._traces.unfollowed.get(candidate.function):
                raise Obstacle(f"`{candidate.function.name}` is not analysed, as {reason}")
            if not contexts or any(
                c.visit.on_device or is_ignored(c.visit, RULE) for c in contexts
            ):
                self._unreached.add(candidate)
                return None
            plan = make_plan(
                candidate, contexts, self._needs[candidate], self._dialect, self._guards
            )
            declarations(self._program, plan)
        except Obstacle as obstacle:
            candidate.obstacle = obstacle
            return None
        plan.offer.forced |= self._wishes.force_offload
        return plan

    def _choose(self) -> list[Plan]:
        """The loops in a function that a kernel calls stay serial, so callers are judged first."""
        for found in self._outermost.values():
            for candidate in found:
                self._plan(candidate)
        open_ = list(self._plans.values())
        while True:
            called = {function for plan in open_ for function in plan.needs.functions}
            outer = [plan for plan in open_ if plan.candidate.function not in called]
            worthwhile, in_order = judge([plan.offer for plan in outer])
            poor = [plan for plan in outer if plan.offer not in worthwhile]
            for plan in poor:
                plan.candidate.obstacle = TOO_LITTLE
            hiding = [
                p for p in poor if any(x.candidate.function in p.needs.functions for x in open_)
            ]
            if not hiding:
                for plan in outer:
                    plan.keep_order(in_order)
                return [plan for plan in outer if plan not in poor]
            open_ = [plan for plan in open_ if plan not in hiding]

    def findings(self) -> list[Finding]:
        places: dict[object, list[tuple[Plan, Edit]]] = {}
        chosen = self._choose()
        if preparations := [*self._dissolved(chosen), *_unconditional(chosen)]:
            return preparations
        for plan in (plan for plan in chosen if plan.candidate.region is None):
            edit = replacement(self._program, plan)
            places.setdefault(plan.candidate.span[:3], []).append((plan, edit))
        taken = [twins for twins in places.values() if self._agree(twins)]
        shared = in_order(
            x for twins in taken for p, _ in twins for x in declarations(self._program, p)
        )
        calling = (edit for (plan, edit), *_ in taken if plan.needs.functions)
        callers = Fix((*shared, *calling), separable=True)
        found = []
        for (plan, edit), *_ in taken:
            fix = callers if plan.needs.functions else Fix((edit,))
            found.append(Finding(Severity.WARNING, plan.candidate.span, *describe(plan), fix=fix))
        done = [plan for twins in taken for plan, _ in twins]
        tops = [top for found in self._outermost.values() for top in found]
        return found + notes(self._program, tops, done, self._unreached)

    def _dissolved(self, chosen: Sequence[Plan]) -> Iterator[Finding]:
        """Only if each loop has a plan, which shows that no thread carries a value into it."""
        wanted = {p.candidate.region.span[:3]: p.candidate for p in chosen if p.candidate.region}
        for candidate in wanted.values():
            region = candidate.region
            every = (each for top in self._outermost[candidate.function] for each in top.all())
            members = [each for each in every if each.region is region]
            if region is not None and all(each in self._plans for each in members):
                yield Finding(
                    Severity.WARNING, region.span, (), fix=Fix(tuple(regions.dissolve(region)))
                )
            for each in (each for each in members if each in self._plans):
                each.obstacle = Obstacle("another loop of its `omp parallel` region has to stay")

    def _agree(self, twins: Sequence[tuple[Plan, Edit]]) -> bool:
        """A template's instances and a header's copies share one text."""
        expected = self._program.twins(twins[0][0].candidate.function)
        loops = (n for f in expected for n in walk(f.body) if isinstance(n, s.Loop))
        same = (x for x in loops if x.span[:3] == twins[0][0].candidate.span[:3])
        running = [x for x in same if self._traces and self._traces.of(x)]
        if len(twins) == len(running) and len({edit for _, edit in twins}) == 1:
            return True
        for plan, _ in twins:
            plan.candidate.obstacle = Obstacle(
                "the instances of its text would need different kernels"
            )
        return False


def _unconditional(chosen: Sequence[Plan]) -> Iterator[Finding]:
    """Takes away the `#ifdef _OPENMP` round a directive, so that the next round can replace it."""
    for lines in dict.fromkeys(plan.candidate.conditional for plan in chosen):
        if lines:
            yield Finding(Severity.WARNING, lines[0], (), fix=Fix(tuple(map(removal, lines))))
