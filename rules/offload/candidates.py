"""The loops that could become kernels, as a tree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.loops.variables import Promise
from annotator.analysis.plan.anchors import ignores
from annotator.analysis.program import Program
from annotator.edits.lines import Line
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir.directives import MOVES_DATA, Directive, Role
from annotator.ir.perforation import WORDS as PERFORATION
from annotator.ir.source import Span
from annotator.ir.walk import children, directives, walk

from ..nests import collapse_depth, promise_of
from . import mint, regions

RULE = "offload"
_PARALLEL_LOOPS = ("omp parallel for", "omp parallel for simd", "omp parallel loop")
_CLAUSES_OF_THE_HOST = ("schedule", "num_threads", "proc_bind", "default", "shared", "if", "order")
_CLAUSES_THAT_CARRY_OVER = ("private", "firstprivate", "lastprivate", "reduction", "collapse")
_CLAUSES_FOR_VECTORS = ("simdlen", "safelen", "aligned", "nontemporal")
_IF_OPENMP = re.compile(
    rb"[ \t]*(#[ \t]*if(?:def[ \t]+|[ \t]+(?:defined[ \t(]+)?)_OPENMP[ \t)]*)[\r\n]"
)
_END_IF = re.compile(rb"[ \t]*(#[ \t]*endif\b(?:[ \t]*(?://.*?|/\*.*?\*/))?)[ \t]*[\r\n]")


@dataclass(eq=False)
class Candidate:
    function: s.Function
    statement: s.Stmt
    """What the kernels replace: the loop, with the directive that it has now."""
    loop: s.Loop
    holder: s.Stmt
    promise: Promise = field(default_factory=Promise)
    forced: bool = False
    """It needs no profit test."""
    hints: tuple[Line, ...] = ()
    """For above each kernel."""
    region: s.Directed | None = None
    """The `omp parallel` that must be dissolved first."""
    conditional: tuple[Span, ...] = ()
    """The `#ifdef _OPENMP` and `#endif` round its directive, which must go first."""
    obstacle: Obstacle | None = None
    inner: list[Candidate] = field(default_factory=list)

    @property
    def span(self) -> Span:
        return self.loop.span

    def all(self) -> Iterator[Candidate]:
        yield self
        for candidate in self.inner:
            yield from candidate.all()


def candidates(program: Program, function: s.Function) -> list[Candidate]:
    """The outermost ones."""
    head = function.span._replace(end=function.body.span.start).text
    on_device = function.name.rpartition("::")[2] in program.unit_of[function].device_resident
    if on_device or not program.is_editable(function) or re.search(r"\bconst(expr|eval)\b", head):
        return []
    if any(ignores(hint, RULE) for hint in function.hints):
        return []
    return list(_below(function.body, function))


def _below(holder: e.Node, function: s.Function) -> Iterator[Candidate]:
    for child in children(holder) if isinstance(holder, s.Stmt) else ():
        if isinstance(child, s.Stmt):
            assert isinstance(holder, s.Stmt)
            yield from _within(child, holder, function)


def _within(statement: s.Stmt, holder: s.Stmt, function: s.Function) -> Iterator[Candidate]:
    directive = statement.directive if isinstance(statement, s.Directed) else None
    loop = statement.body if isinstance(statement, s.Directed) else statement
    if directive and (ignores(directive, RULE) or directive.role in MOVES_DATA - {Role.REGION}):
        return
    if directive and mint.is_loop(statement):
        yield from _of_mint(statement, directive, holder, function)
        return
    if isinstance(statement, s.Directed) and (shared := regions.loops_of(statement)):
        yield from (_of_region(statement, each, function) for each in shared)
        return
    # Mint's author has said which loops are kernels, and the host runs those round them.
    is_loop = isinstance(loop, s.Loop) and loop.keyword == "for" and not mint.holds_mint(loop)
    if (
        not is_loop
        or not isinstance(loop, s.Loop)
        or (directive and directive.role in (Role.HINT, Role.REGION))
    ):
        yield from _below(statement, function)
        return
    candidate = Candidate(function, statement, loop, holder, inner=list(_below(loop, function)))
    try:
        candidate.promise = _promise(directive) if directive else Promise()
        if isinstance(holder, s.Directed) and holder.directive.role not in (Role.HINT, Role.REGION):
            raise Obstacle(f"it belongs to `#pragma {holder.directive.name}`")
        if directive and directive.append_at is None:
            raise Obstacle("a macro makes its directive")
        candidate.conditional = _conditional_lines(directive.span) if directive else ()
        if not statement.exact and not (candidate.conditional and holder.exact):
            raise Obstacle(
                "a macro makes it" if loop.span.macro else "a macro or an `#if` may change it"
            )
    except Obstacle as obstacle:
        candidate.obstacle = obstacle
    if directive is not None and directive.name.startswith("omp"):
        candidate.inner = []
    yield candidate


def _conditional_lines(directive: Span) -> tuple[Span, ...]:
    source = directive.source
    start, end = source.line_start(directive.start), source.next_line_start(directive.end)
    opening = _IF_OPENMP.match(source.data, source.line_start(max(start - 1, 0)))
    closing = _END_IF.match(source.data, end)
    found = (opening, closing) if opening and closing else ()
    return tuple(Span(source, *line.span(1)) for line in found)


def _of_region(region: s.Directed, statement: s.Directed, function: s.Function) -> Candidate:
    loop, own = statement.body, statement.directive
    assert isinstance(loop, s.Loop)
    candidate = Candidate(function, statement, loop, region, region=region)
    clauses = [
        *(c for c in own.clauses if c.name != "nowait"),
        *region.directive.clauses_named("reduction"),
    ]
    try:
        candidate.promise = _promise(replace(own, name=_PARALLEL_LOOPS[0], clauses=tuple(clauses)))
    except Obstacle as obstacle:
        candidate.obstacle = obstacle
    return candidate


def _of_mint(
    statement: s.Stmt, directive: Directive, holder: s.Stmt, function: s.Function
) -> Iterator[Candidate]:
    loop = next((node for node in walk(statement) if isinstance(node, s.Loop)), None)
    if loop is None or any(ignores(inner, RULE) for inner in directives(statement)):
        return
    hints = mint.size_hints(directive)
    candidate = Candidate(function, statement, loop, holder, forced=True, hints=hints)
    try:
        if loop not in children(statement):
            raise Obstacle("another directive stands between it and its `mint for`")
        candidate.promise = mint.loop_promise(directive, loop)
        if not statement.exact or directive.append_at is None:
            raise Obstacle("a macro makes it")
    except Obstacle as obstacle:
        candidate.obstacle = obstacle
    yield candidate


def _promise(directive: Directive) -> Promise:
    if directive.name == "omp simd" or not directive.name.startswith(("omp", "acc", "mint")):
        return Promise(0, frozenset(directive.private))  # the advice is for a CPU's compiler
    if directive.name not in _PARALLEL_LOOPS:
        raise Obstacle(f"it belongs to `#pragma {directive.name}`")
    known = (*_CLAUSES_OF_THE_HOST, *_CLAUSES_THAT_CARRY_OVER, *_CLAUSES_FOR_VECTORS)
    for clause in (clause for clause in directive.clauses if clause.name not in known):
        if clause.name in PERFORATION:
            advice = "write it as `#pragma annotate perforation(RATE)` above the directive"
            raise Obstacle(f"its `{clause.name}` clause would be lost", advice=advice)
        raise Obstacle(f"its `{clause.name}` clause has no meaning for a kernel")
    if directive.obstacle is not None:
        raise Obstacle(f"its directive {directive.obstacle}")
    return promise_of(directive, collapse_depth(directive))
