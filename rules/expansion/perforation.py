"""Turns each request for perforation into code, or into the hint that the CUDA back end reads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.loops.perforations import ParallelLoop, parallel_loops, wrappers
from annotator.analysis.plan.planner import Analysis
from annotator.edits.findings import Edit, Finding, Fix, Severity
from annotator.ir import statements as s
from annotator.ir.clause_text import without_clauses
from annotator.ir.directives import Directive, Role
from annotator.ir.perforation import WORDS, Request, request_in, shares_loop
from annotator.ir.source import Span
from annotator.ir.substitution import substituted
from annotator.ir.walk import mentioned_variables, walk
from annotator.spelling import fresh_name
from annotator.transform.perforation.geometric import Geometric, geometric, recounted
from annotator.transform.perforation.iterations import Style
from annotator.transform.perforation.nests import PerforatedNest, for_inner_mending
from annotator.transform.perforation.sieve import Fresh

from ..nests import used_names
from .conditions import compiled_directives, moved_to_loop, unseen_requests
from .mappings import keeping_old_values
from .purpose import Purpose
from .sequels import with_sequel
from .writing import directive_edit, hint_line, replacement

_DECLINED = "this loop is not perforated: "
_UNSEEN = "it is in an inactive `#if` branch, or in a template that nothing uses"


def run(purpose: Purpose, analysis: Analysis) -> list[Finding]:
    program, found = analysis.program, list[Finding]()
    seen: list[Span] = []
    for function in program.unit_of:
        asked = list(filter(None, map(request_in, compiled_directives(function.body))))
        seen += [x.span for x in (*function.hints, *(request.directive for request in asked))]
        if purpose is Purpose.EXACT:
            clauses = (x.directive for x in asked if x.directive.role is not Role.HINT)
            found += [_silent(directive, _withdrawn(directive)) for directive in clauses]
        elif function is program.twins(function)[0]:
            found += _for_function(purpose, analysis, function, asked)
    for span, edit in (x for source in program.editable for x in unseen_requests(source, seen)):
        message = () if purpose is Purpose.EXACT else (_DECLINED, _UNSEEN)
        found.append(Finding(Severity.WARNING, span, message, fix=Fix((edit,))))
    return found


def _for_function(
    purpose: Purpose, analysis: Analysis, function: s.Function, asked: Sequence[Request]
) -> Iterator[Finding]:
    loops = [loop for loop in parallel_loops(function) if loop.requests] if asked else []
    above = filter(None, map(request_in, function.hints))
    if errors := list(_errors(function, loops, [*above, *asked])):
        yield from errors
        return
    for rank, loop in enumerate(loops):
        request = loop.requests[0]
        if not analysis.program.is_editable(function):
            why = function.uneditable or "its file was not given"
            advice = None if function.uneditable else "run the command on that file too"
            yield _declined(request, Obstacle(why, advice=advice))
            continue
        try:
            twins = (
                [x for x in parallel_loops(twin) if x.requests][rank : rank + 1]
                for twin in analysis.program.twins(function)
            )
            own, *others = (_edits(purpose, analysis, x) for found in twins for x in found)
            if any([e[1:] for e in other] != [e[1:] for e in own] for other in others):
                advice = "use `fixup(copy)`, which is the same for every type"
                cause = "the instances of its text would need different code"
                raise Obstacle(cause, advice=advice if request.reads_neighbours else None)
            yield from [_silent(request.directive, own)] if own else ()
        except Obstacle as obstacle:
            yield replace(
                _declined(request, obstacle), fix=Fix(tuple(_withdrawn(request.directive)))
            )


def _errors(
    function: s.Function, loops: Sequence[ParallelLoop], asked: Sequence[Request]
) -> Iterator[Finding]:
    claimed = {request.directive for loop in loops for request in loop.requests}
    for request in (request for request in asked if request.directive not in claimed):
        message = "`perforation` needs a parallel loop, and this is serial"
        advice = "put it on, or just above, the directive of a parallel loop"
        if _parts_a_loop(request.directive, function):
            message = "this hint stands between a directive and its loop"
            advice = "put it above the directive"
        elif request.level > 1:
            message = f"there is no parallel loop at level {request.level} here"
            advice = "`level` counts the loops of one directive's `collapse`"
        yield Finding(Severity.ERROR, request.directive.span, (message,), advice)
    for loop in loops:
        nest = [request for each in (*loop.outer, loop) for request in each.requests]
        if len(nest) > 1:
            first, request = nest[0], nest[-1]
            message = "a nest takes one `perforation`, and this has another on "
            yield Finding(Severity.ERROR, request.directive.span, (message, first.directive.span))


def _parts_a_loop(hint: Directive, function: s.Function) -> bool:
    sharing = (x for x in walk(function.body) if isinstance(x, s.Directed))
    bodies = (x.body for x in sharing if shares_loop(x.directive))
    return any(isinstance(body, s.Directed) and body.directive is hint for body in bodies)


def _declined(request: Request, obstacle: Obstacle) -> Finding:
    message = (_DECLINED, *obstacle.cause)
    return Finding(Severity.WARNING, request.directive.span, message, obstacle.advice)


def _silent(directive: Directive, edits: Sequence[Edit]) -> Finding:
    return Finding(Severity.WARNING, directive.span, (), fix=Fix(tuple(edits)))


def _withdrawn(directive: Directive) -> list[Edit]:
    return [directive_edit(directive, without_clauses(directive, WORDS))]


def _edits(purpose: Purpose, analysis: Analysis, loop: ParallelLoop) -> list[Edit]:
    """The next step for this loop; none once it is as the back end needs it."""
    program, request = analysis.program, loop.requests[0]
    if not request.rate:
        return _withdrawn(request.directive)
    fresh = partial(fresh_name, used_names(program, loop.function))
    is_cxx = program.unit_of[loop.function].is_cxx
    if form := geometric(loop.loop):
        return moved_to_loop(loop) or [_counted(loop, form, fresh, is_cxx)]
    nest = PerforatedNest(program, loop, request, fresh, Style(share=for_inner_mending))
    if request.fixup == "none":
        if widened := keeping_old_values(analysis, loop):
            return widened
    elif purpose is Purpose.CUDA and loop.kernel is not None:
        return _as_hint(loop, request)
    old, new = with_sequel(program, loop, nest.computing, nest.mending, fresh)
    if moved := moved_to_loop(loop):
        return moved
    edit = replacement(old, new, is_cxx)
    is_inside = edit.start <= request.directive.span.start < edit.end
    return [edit] if is_inside else [*_withdrawn(request.directive), edit]


def _as_hint(loop: ParallelLoop, request: Request) -> list[Edit]:
    """The program's own directives stay in the host code, where a compiler must take them."""
    own = loop.statement.directive
    if request.directive.role is Role.HINT and request.directive.span.start < own.span.start:
        return []
    hint = hint_line(own.span, request.hint(loop.level))
    return [hint, *_withdrawn(request.directive)]


def _counted(loop: ParallelLoop, form: Geometric, fresh: Fresh, is_cxx: bool) -> Edit:
    heads = (x for other in loop.loops[loop.level :] for x in (other.start, other.test) if x)
    if any(form.counter in mentioned_variables(head) for head in heads):
        raise Obstacle(f"the bounds of a collapsed loop depend on `{form.counter.name}`")
    before, header, definition = recounted(loop.loop, form, fresh)
    innermost = loop.loops[-1]
    body: s.Stmt = s.Block((definition, innermost.body))
    for each in reversed(loop.loops):
        body = replace(header if each is loop.loop else each, body=body)
    request = loop.requests[0]
    between = request.directive.span.start > loop.statement.directive.span.start
    new: s.Stmt = replace(loop.statement, body=body)
    if between:
        new = s.Directed(replace(request.directive, text=request.hint(loop.level)), new)
    around = [x for x in wrappers(loop.statement, loop.holders) if isinstance(x, s.Directed)]
    old = around[-1] if around else loop.statement
    whole = substituted(old, lambda node: new if node is loop.statement else None)
    return replacement(old, s.Block((*before, whole)), is_cxx)
