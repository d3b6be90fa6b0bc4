"""Each characteristic loop that the author leaves to the tool, and where its hint goes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from math import inf
from typing import NamedTuple

from annotator.analysis.approximation.feedback import Feedback, feedback
from annotator.analysis.loads.streams import Series
from annotator.analysis.loads.survey import Survey
from annotator.analysis.loads.windows import Window, can_be_dropped, is_under_if
from annotator.analysis.loops.contexts import Traces
from annotator.analysis.loops.obstacle import Obstacle, shown
from annotator.analysis.plan.anchors import ignores
from annotator.analysis.program import Program
from annotator.edits.findings import Edit, Finding
from annotator.edits.lines import starts_line
from annotator.ir import statements as s
from annotator.ir.directives import Directive
from annotator.ir.load_hints import Request, request_in
from annotator.ir.perforation import shares_loop
from annotator.ir.source import Span
from annotator.ir.walk import directives
from annotator.spelling import counted

from ..nests import declined

RULE = "approx-loads"
_FEWEST_ITERATIONS, _MOST_FOR_ONE_THREAD = 3, 128
_ANYWAY = "to predict its loads all the same, write `#pragma annotate approx_loads` above it"
_IN_RUNS = "`#pragma annotate approx_loads(ARRAY)` above it gives each thread a run of iterations"


class Candidate(NamedTuple):
    series: Series
    place: Span
    """Of the loop, with its own directives."""
    kernel: Span
    feedback: Feedback | None
    is_hinted: bool

    def hint(self, request: Request) -> Edit:
        source, start = self.place[:2]
        newline = source.newline(start)
        line = f"{source.indentation(start)}#pragma annotate {request.words}{newline}"
        if starts_line(self.place):
            return Edit(source, source.line_start(start), source.line_start(start), line)
        end = len(source.data[:start].rstrip(b" \t"))
        return Edit(source, end, start, newline + line + source.indentation(start))


class Candidates:
    def __init__(self, program: Program) -> None:
        self._program, self.survey = program, Survey(program)
        self.notes: dict[Span, list[Finding]] = {}
        """By the kernel, or the function, that they are about."""
        self._hinted: set[Span] = set()
        found: dict[Span, list[Candidate]] = {}
        for function in program.unit_of:
            codes = self.survey.threaded(function)
            for code in codes or [function.body] * (function in self.survey.callers):
                for candidate in self._within(code, function):
                    found.setdefault(candidate.place, []).append(candidate)
        self.found = list(filter(None, map(self._for_all_instances, found.values())))

    @property
    def unhinted_notes(self) -> list[Finding]:
        notes = (x for span, own in self.notes.items() if span not in self._hinted for x in own)
        return list(dict.fromkeys(notes))

    def is_open(self, statement: s.Stmt, function: s.Function) -> bool:
        return self._program.is_editable(function) and not any(
            ignores(hint, RULE) for hint in self._around(statement, function)
        )

    def _around(self, statement: s.Stmt, function: s.Function) -> Iterator[Directive]:
        hints = (hint for unit in self._program.units for hint in unit.file_hints)
        yield from (hint for hint in hints if hint.span.source is function.span.source)
        yield from function.hints
        holders = (statement, *self.survey.holders(function)[statement])
        yield from (holder.directive for holder in holders if isinstance(holder, s.Directed))

    def _within(self, code: s.Stmt, function: s.Function) -> Iterator[Candidate]:
        if not self.is_open(code, function):
            return
        if any(map(request_in, (*self._around(code, function), *directives(code)))):
            self._hinted.add(code.span)
        search, notes = self.survey.search(code, function), self.notes.setdefault(code.span, [])
        windows = list(search.windows(code))
        for loop, obstacle in search.passed_over:
            notes.append(declined(loop.span, "the loads of this loop stay exact", obstacle))
        called = (x for _, body in search.arrays.callees(code) for x in self._program.closure(body))
        has_more = [x for x in called if any(self.survey.search(x.body, x).windows(x.body))]
        for closed in (x for x in has_more if not self._program.is_editable(x)):
            why = Obstacle(closed.uneditable or f"{closed.span.source.path.name} was not given")
            stays = f"the loads in `{closed.name}` stay exact"
            notes += [declined(code.span, stays, why)] * (code is not function.body)
        if not (windows or notes or has_more or code is function.body):
            cause = Obstacle("no thread combines a series of loads in a loop", advice=_IN_RUNS)
            notes += [declined(code.span, "this kernel stays exact", cause)] * any(
                search.arrays.loads(code)
            )
        for window in (x for x in windows if self.is_open(x.loop, function)):
            try:
                yield from self._candidate(window, code, notes)
            except Obstacle as obstacle:
                notes.append(declined(window.loop.span, f"{window.subject} stays exact", obstacle))

    def _candidate(self, window: Window, code: s.Stmt, notes: list[Finding]) -> Iterator[Candidate]:
        function = window.arrays.function
        if window.trips is not None and window.trips < _FEWEST_ITERATIONS:
            raise Obstacle(f"it has only {counted(window.trips, 'iteration')}")
        holders = takewhile(_is_loop_directive, self.survey.holders(function)[window.loop])
        whole = [window.loop, *holders][-1]
        shared = (x for x in directives(whole) if shares_loop(x) and x.name != "omp simd")
        if (window.trips or inf) > _MOST_FOR_ONE_THREAD and any(shared):
            raise Obstacle("threads share it now, and one would have to run it all", advice=_ANYWAY)
        place = whole.span
        if not (window.loop.exact or is_under_if(window.loop)):
            raise Obstacle("it comes from a macro")
        series, passed_over = self.survey.choose(window)
        firsts = {shown(x.span): (x.span, why) for x, why in reversed(passed_over)}
        notes += [declined(span, f"{x} stays exact", why) for x, (span, why) in firsts.items()]
        if series.streams:
            kernels = [kernel for kernel, _ in self.survey.callers.get(function, ())]
            kernel = kernels[0] if code is function.body else code
            is_hinted = any(map(request_in, self._around(window.loop, function)))
            yield Candidate(series, place, kernel.span, self._feedback(kernel), is_hinted)

    @cached_property
    def _traces(self) -> Traces:
        return Traces(self._program, list(filter(self.survey.threaded, self._program.unit_of)))

    def _feedback(self, kernel: s.Stmt) -> Feedback | None:
        contexts = self._traces.at(kernel) if isinstance(kernel, s.Directed) else []
        return next(filter(None, (feedback(context.visit, ()) for context in contexts)), None)

    def _for_all_instances(self, found: list[Candidate]) -> Candidate | None:
        """The instances of a template share their text, and so their hint."""
        first = found[0]
        every = len(found) >= len(self._program.twins(first.series.window.arrays.function))
        if every and all(x.series.arrays == first.series.arrays for x in found):
            return max(found, key=lambda x: x.feedback is not None)
        return None


def _is_loop_directive(holder: s.Stmt) -> bool:
    return isinstance(holder, s.Directed) and can_be_dropped(holder.directive)
