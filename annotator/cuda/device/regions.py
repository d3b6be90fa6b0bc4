"""OpenMP's regions as they are written: a team is a block, and its threads are the block's.

Outside `parallel` the block's first thread, the leader, runs alone, and variables are `__shared__`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from itertools import groupby

from ...analysis.loops.forms import escapes
from ...analysis.loops.obstacle import Obstacle
from ...analysis.loops.perforations import collapse_of
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Directive, Role
from ...ir.printer import POSTFIX, PRECEDENCE
from ...ir.walk import directives, statements_of, walk
from ..arguments import changed_variables
from ..subscripts import is_access
from .library import QUERIES, REDUCERS
from .sharing import Share, loose_counters, shared_loop
from .statements import DevicePrinter, braced, indented

BARRIER = "__syncthreads();"
LEADS = "threadIdx.x == 0"
_SPREADS = frozenset({"teams", "distribute", "parallel"})
_BY_ONE_THREAD = frozenset({"single", "sections", "master", "masked"})
_BY_EACH_THREAD = frozenset(
    {"atomic", "simd", "task", "taskloop", "taskgroup", "taskwait", "unroll"}
)
_NOT_FOLLOWED = ("lastprivate", "linear", "ordered", "copyprivate", "copyin")


class Level(Enum):
    LEADER = "leader"
    THREADS = "threads"
    NESTED = "nested"
    """In a `parallel` inside another, which has one thread."""


def words_of(directive: Directive) -> set[str]:
    family, *words = directive.name.split()
    return set(words) if family == "omp" else set()


def _spreads(node: e.Node) -> bool:
    """Whether it holds a directive that gives work to other teams or threads."""
    return any(words_of(directive) & _SPREADS for directive in directives(node))


class RegionPrinter(DevicePrinter):
    level = Level.LEADER
    shared_bytes = 0

    def for_callee(self, callee: s.Function) -> DevicePrinter:
        nodes = (node for f in self.module.program.closure(callee) for node in walk(f.body))
        if not any(map(_depends_on_threads, nodes)):
            return DevicePrinter(self.module, callee)
        printer = RegionPrinter(self.module, callee)
        printer.level, printer.variant = self.level, self.level.value
        return printer

    def _spell(self, expr: e.Expr) -> tuple[str, int]:
        """Types lose `volatile`, but here a thread may be waiting for another's store."""
        text, level = super()._spell(expr)
        if is_access(expr) and expr.type.volatile and expr not in self.replaced:
            return f"annotate::unsteady({text})", POSTFIX
        return text, level

    def _address(self, place: e.Expr) -> tuple[str, int]:
        text, level = super()._address(place)
        is_unsteady = is_access(place) and place.type.volatile
        return (
            f"({self.declaration(t.pointer_to(place.type))}){text}" if is_unsteady else text
        ), level

    def _call(self, call: e.Call) -> str:
        if isinstance(call.callee, e.FunctionRef) and call.callee.name in QUERIES:
            return QUERIES[call.callee.name][self.level is Level.THREADS]
        return super()._call(call)

    @contextmanager
    def _at(self, level: Level) -> Iterator[None]:
        outer, self.level = self.level, level
        yield
        self.level = outer

    def in_shared_memory(self, variable: e.Variable) -> str:
        if variable.reference or not t.is_plain(variable.type):
            raise Obstacle(
                f"the threads of a team cannot share `{variable.name}`, on ", variable.span
            )
        self.shared |= {variable}
        self.shared_bytes += variable.type.size or 0
        return f"__shared__ {self.declare(variable)};"

    def team(self, statements: Sequence[s.Stmt]) -> list[str]:
        """Code outside `parallel`. All the threads pass through it, to meet at its barriers."""
        rows: list[str] = []
        for is_spread, group in groupby(_opened(statements), _spreads):
            members = list(group)
            if is_spread:
                rows += [row for member in members for row in self._spread(member)]
                continue
            for jump in (jump for member in members for jump in escapes(member)):
                raise Obstacle("the leader of a team jumps past a `parallel`, on ", jump.span)
            own = [row for member in members for row in self._led(member, rows)]
            rows += braced(own, f"if ({LEADS}) ") if own else []
        return rows

    def _led(self, statement: s.Stmt, declarations: list[str]) -> Iterator[str]:
        if not isinstance(statement, s.Declare):
            yield from self.rows(statement)
            return
        for variable, value in (x for x in statement.declarators if not x.variable.key):
            name = self.names.claim(variable, variable.name)  # it moves up, and must hide nothing
            declarations.append(self.in_shared_memory(variable))
            if value is not None and not isinstance(variable.type, t.ArrayType):
                yield f"{name} = {self.initial(value, variable.type)};"
            elif value is not None:
                first = (
                    f"{self.declare(variable, 'first_')} = {self.initial(value, variable.type)};"
                )
                yield from braced([first, f"memcpy({name}, first_, sizeof first_);"])

    def _agreed(self, test: e.Expr | None) -> str:
        text = self.expr(test, PRECEDENCE["&&"] + 1) if test else "true"
        # The barrier is for the compiler, which may load the test's operands in every thread.
        return f"(__syncthreads(), annotate::agreed({LEADS} && {text}))"

    def _team_body(self, body: s.Stmt) -> list[str]:
        return self.team(statements_of(body))

    def _spread(self, statement: s.Stmt) -> list[str]:
        match statement:
            case s.Block():
                return braced(self.team(statement.statements))
            case s.If():
                rows = braced(
                    self._team_body(statement.then), f"if ({self._agreed(statement.test)}) "
                )
                rest = braced(self._team_body(statement.otherwise)) if statement.otherwise else []
                return [*rows[:-1], "} else {", *rest[1:]] if rest else rows
            case s.Loop():
                start = self.team([statement.start] if statement.start else [])
                step = self.team([s.Evaluate(statement.step)])
                body = [*braced(self._team_body(statement.body)), *step]
                test = f"while ({self._agreed(statement.test)})"
                if statement.keyword == "do":
                    return ["do {", *indented(body), f"}} {test};"]
                return braced([*start, *braced(body, f"{test} ")])
            case s.Directed(body=s.Stmt() as body):
                return self.construct(statement.directive, body)
        raise Obstacle("it has a `parallel` inside the statement on ", statement.span)

    def construct(self, directive: Directive, body: s.Stmt) -> list[str]:
        """A directive that the leader comes to."""
        words = words_of(directive)
        if not words:
            return self.team([body])
        _check(directive, words <= _SPREADS | {"target", "for", "loop", "simd"})
        over_teams = "distribute" in words or {"teams", "loop"} <= words
        if "parallel" not in words:
            _check(directive, "teams" in words or not words & {"for", "loop"})

            def inside() -> list[str]:
                if not over_teams:
                    return self._team_body(body)
                loop = shared_loop(self, directive, body, Share.TEAMS, self._team_body)
                return [BARRIER, *loop]

            return self._with_copies(directive, body, inside)
        with self._at(Level.THREADS):
            share = Share.BOTH if over_teams else Share.THREADS
            rows = self._with_copies(
                directive,
                body,
                lambda: (
                    shared_loop(self, directive, body, share, self._thread_body)
                    if words & {"for", "loop"}
                    else self._thread_body(body)
                ),
            )
        return [BARRIER, *rows, BARRIER]

    def _thread_body(self, body: s.Stmt) -> list[str]:
        return [row for statement in statements_of(body) for row in self.rows(statement)]

    def _with_copies(
        self, directive: Directive, body: s.Stmt, inside: Callable[[], list[str]]
    ) -> list[str]:
        """The private variables of its teams or threads, and their reductions at the end."""
        changed = changed_variables(body)
        sums = {v: operator for v, operator in _reductions(directive) if v in changed}
        given = [v for v in directive.firstprivate if v in changed]
        copies = dict.fromkeys([*directive.private, *given, *sums])
        outer, is_team = self.shared, self.level is Level.LEADER
        kept = [f"auto &{self.name(v)}_outer_ = {self.name(v)};" for v in (*given, *sums)]
        if any(v.reference for v in copies) or not all(t.is_scalar(v.type) for v in given):
            raise Obstacle(
                "it has a `firstprivate` array or a private reference, on ", directive.span
            )
        self.shared -= set(copies)
        rows = [self.in_shared_memory(v) if is_team else f"{self.declare(v)};" for v in copies]
        starts = [f"{self.name(v)} = {self.name(v)}_outer_;" for v in given]
        ends = []
        for variable, operator in sums.items():
            name, type_ = self.name(variable), self.declaration(variable.type)
            starts.append(f"{name} = annotate::{operator}::identity<{type_}>();")
            total = name if is_team else f"annotate::over_block<annotate::{operator}>({name})"
            ends.append(f"annotate::contribute<annotate::{operator}>({name}_outer_, {total});")
        rows += braced(starts, f"if ({LEADS}) ") if is_team and starts else starts
        rows += [*inside(), *ends]
        self.shared = outer | (self.shared - set(copies))
        return braced([*kept, *braced(rows)] if kept else rows)

    def _by_one_thread(self, statement: s.Directed) -> list[str]:
        directive, body, rows = statement.directive, statement.body, super()._directed(statement)
        is_loop = (
            isinstance(body, s.Loop) and words_of(directive) and self.level is not Level.LEADER
        )
        counters = loose_counters(body, collapse_of(directive)) if body and is_loop else []
        own = [f"{self.declare(counter)};" for counter in counters if counter in self.shared]
        return braced([*own, *rows]) if own else rows

    def _directed(self, statement: s.Directed) -> list[str]:
        directive, body = statement.directive, statement.body
        words = words_of(directive)
        if "flush" in words:
            return ["__threadfence();"]
        if "parallel" in words:
            # The author may count on more threads than the one that it would get.
            _check(directive, self.level is not Level.LEADER or bool(words & {"for", "loop"}))
            with self._at(Level.NESTED):
                return self._by_one_thread(statement)
        _check(directive, not words & _SPREADS)
        if self.level is not Level.THREADS or words <= _BY_EACH_THREAD | {"section"}:
            return self._by_one_thread(statement)
        if body is None:
            return [BARRIER] if "barrier" in words else super()._directed(statement)
        waits = not (directive.clauses_named("nowait") or words & {"master", "masked"})
        if words & _BY_ONE_THREAD:
            _check(directive, True)
            return braced(super()._directed(statement), f"if ({LEADS}) ") + [BARRIER] * waits
        _check(directive, bool(words & {"for", "loop"}) and not directive.clauses_named("bind"))
        rows = self._with_copies(
            directive,
            body,
            lambda: shared_loop(self, directive, body, Share.THREADS, self._thread_body),
        )
        return rows + [BARRIER] * waits


def _opened(statements: Sequence[s.Stmt]) -> Iterator[s.Stmt]:
    """Without the `#if` groups, whose declarations last beyond them."""
    for statement in statements:
        if isinstance(statement, s.Variants):
            yield from _opened([statement.branches[statement.active]])
        elif isinstance(statement, s.Block) and not statement.braced:
            yield from _opened(statement.statements)
        else:
            yield statement


def _depends_on_threads(node: e.Node) -> bool:
    if isinstance(node, s.Directed):
        return not words_of(node.directive) <= _BY_EACH_THREAD
    return isinstance(node, e.FunctionRef) and node.name in QUERIES


def _check(directive: Directive, is_known: bool) -> None:
    if not is_known:
        raise Obstacle(f"it holds `#pragma {directive.name}`, on ", directive.span)
    if directive.obstacle:
        raise Obstacle("its directive on ", directive.span, f" {directive.obstacle}")
    inner = ("if",) if directive.role is not Role.KERNEL and "parallel" in directive.name else ()
    for name in filter(directive.clauses_named, (*_NOT_FOLLOWED, *inner)):
        raise Obstacle(f"it has the clause `{name}`, on ", directive.span)


def _reductions(directive: Directive) -> Iterator[tuple[e.Variable, str]]:
    for clause in directive.clauses_named("reduction"):
        operator = REDUCERS.get("".join(clause.modifiers).replace("-", "+"))
        for base, _ in clause.items:
            if not (operator and isinstance(base, e.Ref) and isinstance(base.type, t.ScalarType)):
                raise Obstacle("it has a reduction other than a built-in one on a number")
            yield base.variable, operator
