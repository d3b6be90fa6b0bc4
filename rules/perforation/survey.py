"""Each parallel nest, with what speaks for and against perforating each of its loops."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

from annotator.analysis.approximation.discrete import IntegerFlow, check_reductions, loads_integers
from annotator.analysis.approximation.feedback import Feedback, feedback
from annotator.analysis.approximation.workloads import Bound, Workload, known_trips
from annotator.analysis.loops.contexts import Traces
from annotator.analysis.loops.forms import assigned
from annotator.analysis.loops.obstacle import Obstacle, shown
from annotator.analysis.loops.outputs import effects
from annotator.analysis.loops.perforations import ParallelLoop, parallel_loops
from annotator.analysis.plan.anchors import ignores
from annotator.analysis.program import Program
from annotator.ir import expressions as e
from annotator.ir import types as t
from annotator.ir.perforation import Request
from annotator.ir.printer import to_c
from annotator.ir.source import Span
from annotator.ir.walk import walk
from annotator.spelling import fresh_name
from annotator.transform.perforation.geometric import geometric
from annotator.transform.perforation.iterations import Style
from annotator.transform.perforation.nests import PerforatedNest, for_mending

from ..nests import used_names

RULE = "perforation"
_FEWEST_ITERATIONS = 8
_TYPICAL_RATE, _LEAST_SPEEDUP = 0.5, 1.15


class Level(NamedTuple):
    loop: ParallelLoop
    obstacle: Obstacle | None = None
    """Why it must not be perforated, whatever a measurement says."""
    fills: bool = False
    """It has outputs for a fix-up, and not only sums."""
    feedback: Feedback | None = None
    pays: bool = False
    contiguous: bool = False

    @property
    def subject(self) -> str:
        step = self.loop.loop.step
        names = [x.variable.name for x in (assigned(step) if step else ()) if isinstance(x, e.Ref)]
        return f"the loop over `{names[0]}`" if names else "the loop"


class Nest(NamedTuple):
    span: Span
    bound: Bound
    is_slight: bool
    levels: tuple[Level, ...]
    """The most promising first: those that keep accesses coalesced, and of those the outer."""

    @property
    def is_perforated(self) -> bool:
        return any(level.loop.requests for level in self.levels)

    def doubt(self, level: Level) -> Obstacle | None:
        """Why the rule passes over a loop that may still be worth a measurement."""
        if level.feedback is not None:
            name, steps = level.feedback
            return Obstacle(
                f"its error would feed back through `{name}`, in each pass of the loop on ", steps
            )
        if self.is_slight:
            return Obstacle("it cannot pay, as its launch takes longer than its work")
        if level.pays:
            return None
        if self.bound is Bound.COMPUTE:
            return Obstacle("it cannot pay, as most of the work would remain")
        return Obstacle("it cannot pay, as the iterations that remain would move the same memory")


class Survey:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.loops = [loop for function in program.unit_of for loop in parallel_loops(function)]
        self._has_kernels = any(loop.kernel for loop in self.loops)
        self._hints = [hint for unit in program.units for hint in unit.file_hints]

    def is_open(self, loop: ParallelLoop) -> bool:
        """Whether the author leaves it to the tool."""
        source = loop.function.span.source
        hints = [hint for hint in self._hints if hint.span.source is source]
        hints += [*loop.function.hints, *loop.directives]
        return self._program.is_editable(loop.function) and not any(ignores(x, RULE) for x in hints)

    def nests(self) -> Iterator[Nest]:
        """Loops on the host count only in a program with no kernel."""
        members: dict[ParallelLoop, list[ParallelLoop]] = {}
        for loop in self.loops:
            if loop.kernel or not self._has_kernels:
                members.setdefault((*loop.outer, loop)[0], []).append(loop)
        twins: dict[Span, list[Nest]] = {}
        for top, loops in members.items():
            if self.is_open(top):
                twins.setdefault(top.statement.span, []).append(self._nest(top, loops))
        return map(_most_cautious, twins.values())

    @cached_property
    def _traces(self) -> Traces:
        functions = {loop.function for loop in self.loops}
        return Traces(self._program, functions.union(filter(loads_integers, self._program.unit_of)))

    @cached_property
    def _flow(self) -> IntegerFlow:
        return IntegerFlow(self._program, self._traces.executions)

    def _nest(self, top: ParallelLoop, loops: Sequence[ParallelLoop]) -> Nest:
        workload = Workload(self._program, top.function, top.statement, [x.loop for x in loops])
        levels = [self._level(loop, workload) for loop in loops if self.is_open(loop)]
        levels.sort(key=lambda level: (level.contiguous, len(level.loop.outer)))
        return Nest(top.statement.span, workload.bound, workload.is_slight, tuple(levels))

    def _level(self, loop: ParallelLoop, workload: Workload) -> Level:
        trips = known_trips(loop.loop)
        try:
            if trips is not None and trips < _FEWEST_ITERATIONS:
                raise Obstacle(f"it has only {trips} iterations")
            check_reductions(loop.directives)
            outputs, sums, _ = effects(self._program, loop)
            self._try_expansion(loop)
            if not outputs and not sums:
                raise Obstacle("it has no output to fill in, and no sum to rescale")
            for output in outputs:
                self._flow.check(output.origin, loop.statement)
                _check_independence(loop, output.origin)
            for update in sums:
                self._flow.check_sum(next(assigned(update)), loop.statement)
        except Obstacle as obstacle:
            return Level(loop, obstacle)
        around = [outer.loop for outer in loop.outer if _is_promised(outer)]
        found = (feedback(context.visit, around) for context in self._traces.at(loop.statement))
        return Level(
            loop,
            fills=bool(outputs),
            feedback=next(filter(None, found), None),
            pays=workload.speedup(loop.loop, _TYPICAL_RATE) >= _LEAST_SPEEDUP,
            contiguous=workload.is_contiguous(loop.loop),
        )

    def _try_expansion(self, loop: ParallelLoop) -> None:
        """Raises what `lower` and `cuda` would, so that no hint is written in vain."""
        if geometric(loop.loop) is None:
            request = Request(Fraction(1, 2), "copy", loop.statement.directive)
            fresh = partial(fresh_name, used_names(self._program, loop.function))
            PerforatedNest(self._program, loop, request, fresh, Style(share=for_mending))


def _is_promised(loop: ParallelLoop) -> bool:
    """OpenACC's `kernels` and `auto` leave it to the compiler whether a loop is parallel."""
    own = loop.statement.directive
    is_open = own.clauses_named("auto") or (loop.kernel and "kernels" in loop.kernel.directive.name)
    return not is_open or bool(own.clauses_named("independent"))


def _check_independence(loop: ParallelLoop, output: e.Expr) -> None:
    loads = (x for x in walk(loop.loop.body) if isinstance(x, e.Index) and t.is_scalar(x.type))
    for load in () if _is_promised(loop) else loads:
        if e.root_variable(load) is e.root_variable(output) and to_c(load) != to_c(output):
            cause = f"{shown(load.span)} may be what another iteration writes, on "
            raise Obstacle(cause, load.span, advice="if it is not, add `independent`")


def _most_cautious(twins: Sequence[Nest]) -> Nest:
    """The instances of a template share their text, and so their hint."""

    def concern(level: Level) -> tuple[bool, bool, bool]:
        return level.obstacle is not None, level.feedback is not None, not level.pays

    every = [level for nest in twins for level in nest.levels]
    levels = (
        max((x for x in every if x.loop.loop.span == level.loop.loop.span), key=concern)
        for level in twins[0].levels
    )
    return twins[0]._replace(levels=tuple(levels))
