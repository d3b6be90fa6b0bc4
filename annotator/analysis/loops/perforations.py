"""The loops that directives make parallel, and the perforation that is asked of each."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...ir import expressions as e
from ...ir import statements as s
from ...ir.arithmetic import fold
from ...ir.directives import Directive, Role
from ...ir.perforation import Request, request_in, shares_loop
from ...ir.walk import children, statements_of


@dataclass(frozen=True, eq=False)
class ParallelLoop:
    function: s.Function
    statement: s.Directed
    """Of its directive."""
    loops: tuple[s.Loop, ...]
    """All those of the directive's `collapse`, outermost first."""
    level: int
    kernel: s.Directed | None
    outer: tuple[ParallelLoop, ...]
    holders: tuple[s.Stmt, ...]
    """The statements round `statement`, innermost first."""
    requests: tuple[Request, ...]

    @property
    def loop(self) -> s.Loop:
        return self.loops[self.level - 1]

    @property
    def request(self) -> Request | None:
        return self.requests[0] if self.requests else None

    @property
    def directives(self) -> list[Directive]:
        """Its own, then those round it."""
        around = (self.statement, *self.holders)
        return [holder.directive for holder in around if isinstance(holder, s.Directed)]


def parallel_loops(function: s.Function) -> Iterator[ParallelLoop]:
    """Outer ones first."""
    yield from _within(function.body, function, (), ())


def _within(
    statement: s.Stmt,
    function: s.Function,
    holders: tuple[s.Stmt, ...],
    outer: tuple[ParallelLoop, ...],
) -> Iterator[ParallelLoop]:
    if isinstance(statement, s.Directed) and isinstance(statement.body, s.Loop):
        own = list(_of_directive(statement, statement.body, function, holders, outer))
        yield from own
        outer = (*outer, *own)
    inner = children(statement)
    if isinstance(statement, s.Variants):
        inner = (statement.branches[statement.active],)
    for child in inner:
        if isinstance(child, s.Stmt):
            yield from _within(child, function, (statement, *holders), outer)


def _of_directive(
    statement: s.Directed,
    loop: s.Loop,
    function: s.Function,
    holders: tuple[s.Stmt, ...],
    outer: tuple[ParallelLoop, ...],
) -> Iterator[ParallelLoop]:
    directed = (x for x in (statement, *holders) if isinstance(x, s.Directed))
    kernel = next((x for x in directed if x.directive.role is Role.KERNEL), None)
    directive = statement.directive
    if not (shares_loop(directive) or directive.name == "acc kernels"):
        return
    if kernel is not None and "serial" in kernel.directive.name:
        return
    above = (x.directive for x in wrappers(statement, holders) if isinstance(x, s.Directed))
    hints = (hint for hint in above if hint.role is Role.HINT)
    asked = [(found.level, found) for found in filter(None, map(request_in, (directive, *hints)))]
    loops = [loop]
    while len(loops) < collapse_of(directive):
        inner, between = only_statement(loops[-1].body)
        if not isinstance(inner, s.Loop):
            break
        asked += [(len(loops) + x.level, x) for x in filter(None, map(request_in, between))]
        loops.append(inner)
    for level in range(1, len(loops) + 1):
        requests = tuple(request for wanted, request in asked if wanted == level)
        found = ParallelLoop(
            function, statement, tuple(loops), level, kernel, outer, holders, requests
        )
        yield found
        outer = (*outer, found)


def wrappers(statement: s.Stmt, holders: tuple[s.Stmt, ...]) -> Iterator[s.Stmt]:
    """The directives and braces that hold nothing but the statement, innermost first."""
    for holder in holders[:-1]:  # the last is the function's body
        is_alone = isinstance(holder, s.Directed | s.Block) and children(holder) == (statement,)
        if not (is_alone or _is_tested(holder, statement)):
            return
        yield holder
        statement = holder


def _is_tested(holder: s.Stmt, statement: s.Stmt) -> bool:
    """Whether it is a kernel that a rule has put under a test, with the author's loop beside it."""
    if not isinstance(holder, s.If) or holder.then is not statement or holder.otherwise is None:
        return False
    return any(hint.clauses_named("ignore") for hint in only_statement(holder.otherwise)[1])


def only_statement(body: s.Stmt) -> tuple[s.Stmt, list[Directive]]:
    """Without the braces and hints round it, and those hints."""
    hints = []
    while True:
        if isinstance(body, s.Directed) and body.directive.role is Role.HINT and body.body:
            hints.append(body.directive)
            body = body.body
        elif isinstance(body, s.Block) and len(statements_of(body)) == 1 and body.braced:
            body = body.statements[0]
        else:
            return body, hints


def collapse_of(directive: Directive) -> int:
    """How many loops it applies to."""
    depths = (fold(item.base) for c in directive.clauses_named("collapse") for item in c.items)
    tiled = (len(clause.words) for clause in directive.clauses_named("tile"))
    return max(1, next(filter(None, depths), 1), *tiled)


def reduced_by(directives: list[Directive]) -> frozenset[e.Variable]:
    clauses = (c for directive in directives for c in directive.clauses_named("reduction"))
    return frozenset(filter(None, (e.root_variable(x.base) for c in clauses for x in c.items)))
