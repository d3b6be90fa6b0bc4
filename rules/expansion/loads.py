"""Brings each `approx_loads` hint to its characteristic loop, and there turns it into code.

In a kernel that becomes CUDA the hint stays, for that back end to read.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import takewhile

from annotator.analysis.loads.survey import Survey, unknown_array
from annotator.analysis.loads.windows import Window, can_be_dropped, is_under_if
from annotator.analysis.loops.obstacle import Obstacle, shown
from annotator.analysis.loops.perforations import parallel_loops
from annotator.analysis.plan.planner import Analysis
from annotator.edits.findings import Edit, Finding, Fix, Severity
from annotator.ir import statements as s
from annotator.ir.clause_text import without_clauses
from annotator.ir.directives import Directive, Role
from annotator.ir.load_hints import WORDS, Request, request_in
from annotator.ir.perforation import shares_loop
from annotator.ir.walk import directives, walk
from annotator.spelling import fresh_name
from annotator.transform.loads.histories import Means
from annotator.transform.loads.peeling import peeled
from annotator.transform.loads.runs import in_runs

from ..nests import used_names
from .purpose import Purpose
from .writing import directive_edit, hint_line, replacement

_DECLINED = "these loads stay exact: "
_BRANCH_STARTS = re.compile(r"^[ \t]*#[ \t]*(if|el|endif)", re.M)


def run(purpose: Purpose, analysis: Analysis) -> list[Finding]:
    program = analysis.program
    if purpose is Purpose.EXACT:
        return []
    survey = Survey(program)
    functions = (x for x in program.unit_of if x is program.twins(x)[0])
    asking = (x for x in functions if b"approx_loads" in x.span.source.data)
    return [found for x in asking for found in _for_function(purpose, survey, x)]


def _hints(survey: Survey, function: s.Function) -> list[tuple[Directive, s.Stmt]]:
    """Each with the code below it."""
    above = [(hint, function.body) for hint in function.hints if request_in(hint)]
    return [*above, *((x.directive, x) for x, _ in survey.hints(function))]


def _for_function(purpose: Purpose, survey: Survey, function: s.Function) -> Iterator[Finding]:
    program = survey.program
    for rank, (hint, code) in enumerate(_hints(survey, function)):
        request = request_in(hint)
        assert request is not None
        arrays = survey.search(code, function).arrays
        if unknown := unknown_array(request.arrays, arrays, code):
            yield Finding(Severity.ERROR, hint.span, unknown.cause, unknown.advice)
            continue
        if not program.is_editable(function):
            why = function.uneditable or "its file was not given"
            yield Finding(Severity.WARNING, hint.span, (_DECLINED, why))
            continue
        try:
            twins = ((x, _hints(survey, x)[rank : rank + 1]) for x in program.twins(function))
            steps = [_Hint(purpose, survey, x, *own) for x, found in twins for own in found]
            edits, *others = (step.edits() for step in steps)
            if any([x[1:] for x in other] != [x[1:] for x in edits] for other in others):
                raise Obstacle("the instances of its text would need different code")
            yield from steps[0].findings
            yield from [Finding(Severity.WARNING, hint.span, (), fix=Fix(tuple(edits)))] * bool(
                edits
            )
        except Obstacle as obstacle:
            message, fix = (_DECLINED, *obstacle.cause), Fix((_withdrawn(hint),))
            yield Finding(Severity.WARNING, hint.span, message, obstacle.advice, fix)


def _withdrawn(hint: Directive) -> Edit:
    return directive_edit(hint, without_clauses(hint, WORDS))


class _Hint:
    def __init__(
        self, purpose: Purpose, survey: Survey, function: s.Function, hint: Directive, code: s.Stmt
    ) -> None:
        self._purpose, self._survey, self._function = purpose, survey, function
        self._hint, self._code = hint, code
        self._request = request_in(hint) or Request(())
        self._words = f"annotate {self._request.words}"
        self._holders = survey.holders(function)
        self._fresh = partial(fresh_name, used_names(survey.program, function))
        self._is_cxx = survey.program.unit_of[function].is_cxx
        self.findings: list[Finding] = []

    def edits(self) -> list[Edit]:
        """The next step; none once it is as the back end needs it."""
        if not self._request.fraction:
            return [_withdrawn(self._hint)]
        if directive := self._directive_cut_off():
            return [_withdrawn(self._hint), hint_line(directive.span, self._words)]
        self._check_alone()
        every = self._survey.windows_below(self._code, self._function)
        windows = [window for window in every if self._concerns(window)]
        if not windows:
            return self._in_runs()
        (window, *others), code = windows, self._code
        is_placed = isinstance(code, s.Directed) and code.body is window.loop and not others
        dropped = [x for each in windows for x in self._directives_of(each)]
        if dropped or not is_placed:
            removals = (directive_edit(x, replace(x, text="annotate")) for x in dropped)
            lines = (hint_line(each.loop.span, self._words) for each in windows)
            return [*removals, *(() if is_placed else (_withdrawn(self._hint), *lines))]
        return self._expanded(window)

    def _directive_cut_off(self) -> Directive | None:
        """The parallel directive that the hint parts from its loop. The hint means both."""
        below = self._code
        while isinstance(below, s.Directed) and below.directive.role is Role.HINT and below.body:
            below = below.body
        around = takewhile(lambda x: isinstance(x, s.Directed), self._holders[self._code])
        above = (x.directive for x in around if isinstance(x, s.Directed))
        found = (x for x in above if shares_loop(x) or x.name == "acc kernels")
        return next(found, None) if isinstance(below, s.Loop) else None

    def _check_alone(self) -> None:
        others = (x for x in directives(self._code) if request_in(x) and x is not self._hint)
        for other in others:
            raise Obstacle("the hint on ", other.span, " lies within this one's code")

    def _concerns(self, window: Window) -> bool:
        choice = self._survey.choose(window, self._request.arrays)
        return bool(choice.series.streams or choice.passed_over)

    def _directives_of(self, window: Window) -> list[Directive]:
        """Those that would share out iterations which now depend on each other."""
        around = takewhile(lambda x: isinstance(x, s.Directed), self._holders[window.loop])
        above = (x.directive for x in around if isinstance(x, s.Directed))
        inner = (x for x in walk(window.loop) if isinstance(x, s.Directed))
        rows = (x.directive for x in inner if window.loops[-1] in walk(x))
        return list(filter(can_be_dropped, (*above, *rows)))

    def _in_runs(self) -> list[Edit]:
        below = (x for x in parallel_loops(self._function) if self._code in x.holders)
        loops = list(
            dict.fromkeys(x.statement for x in below if not x.outer or self._is_at(x.statement))
        )
        if not loops:
            raise Obstacle("no loop below this hint loads a series of their values")
        hint = replace(self._hint, text=self._words)
        survey, function = self._survey, self._function
        for loop in loops:
            arrays = survey.search(loop, function).arrays
            survey.check_predictable(loop, arrays, self._request.arrays)
        new = (replacement(x, in_runs(x, function, hint, self._fresh), self._is_cxx) for x in loops)
        return [_withdrawn(self._hint), *new]

    def _is_at(self, statement: s.Stmt) -> bool:
        around = takewhile(lambda x: isinstance(x, s.Directed), self._holders[statement])
        return self._code in around

    def _expanded(self, window: Window) -> list[Edit]:
        survey, request = self._survey, self._request
        series, passed_over = survey.choose(window, request.arrays)
        is_cuda = self._purpose is Purpose.CUDA and (
            survey.kernel_round(window.loop, self._function) or self._function in survey.callers
        )
        if not series.streams:
            load, obstacle = passed_over[0]
            raise Obstacle(f"{shown(load.span)}, since ", *obstacle.cause, advice=obstacle.advice)
        if window.trips is not None and not request.predicted(window.trips):
            raise Obstacle(f"this fraction of {window.trips} iterations leaves none to predict")
        if request.predictor == "texture" and not is_cuda:
            advice = "use `predictor(last)` or `predictor(linear)` here"
            raise Obstacle("the texture predictor needs a kernel of `annotate cuda`", advice=advice)
        varies = _BRANCH_STARTS.search(window.loop.span.text) or is_under_if(window.loop)
        if varies and not is_cuda:
            raise Obstacle("its loop has `#if` lines, of which a copy would keep one branch")
        for load, obstacle in passed_over if request.arrays else ():
            message = (f"{shown(load.span)} stays exact: ", *obstacle.cause)
            self.findings.append(Finding(Severity.WARNING, load.span, message, obstacle.advice))
        if is_cuda:
            return []
        new = peeled(series, request, Means(self._fresh))
        edits = (_withdrawn(self._hint), replacement(window.loop, new, self._is_cxx))
        self.findings = [replace(x, fix=Fix(edits)) for x in self.findings]
        return list(edits)
