"""Divides a kernel's region into the grids that its launcher starts, one after another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..analysis.loops.contexts import Traces
from ..analysis.loops.forms import Counted, escapes
from ..analysis.loops.obstacle import Obstacle
from ..analysis.loops.perforations import collapse_of
from ..analysis.loops.reductions import Reduction, reductions
from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.arithmetic import fold
from ..ir.directives import Directive, Role
from ..ir.walk import declared_variables, directives, mentioned_variables, statements_of, walk
from .arguments import Argument, Passing, changed_variables
from .device.library import REDUCERS, NeedsThreads, is_on_host_too
from .grids import Grid, accumulates, has_loop, serial_form
from .results import CudaOptions
from .sequences import Control, Parallel, Step, has_threads, lost_value
from .subscripts import accesses
from .temporaries import dies_with, is_always_set, scratch_variables
from .widening import Widened, widen

_SHARES_A_LOOP = frozenset({"for", "loop", "distribute", "taskloop"})
_WRAPS = frozenset({"target", "teams", "parallel", "kernels", "serial"})


@dataclass(frozen=True)
class _Clauses:
    """Those of the directives round a statement."""

    private: tuple[e.Variable, ...] = ()
    reductions: tuple[Reduction, ...] = ()
    summed: frozenset[e.Variable] = frozenset()
    last: tuple[e.Variable, ...] = ()
    hints: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    def inside(self, directive: Directive) -> _Clauses:
        if (
            directive.obstacle
            or directive.clauses_named("linear")
            or directive.clauses_named("ordered")
        ):
            raise Obstacle(
                f"its directive {directive.obstacle or 'has a `linear` or `ordered` clause'}"
            )
        for clause in directive.clauses_named("lastprivate"):
            named = (e.root_variable(item.base) for item in clause.items)
            if clause.modifiers or not set(directive.firstprivate).isdisjoint(named):
                raise Obstacle("its `lastprivate` is conditional, or also `firstprivate`")
        found, summed = [], set(self.summed)
        for clause in directive.clauses_named("reduction"):
            operator = "".join(clause.modifiers).replace("-", "+")
            for item in clause.items:
                if operator not in REDUCERS or not isinstance(
                    t.innermost(t.pointee(item.base.type) or item.base.type), t.ScalarType
                ):
                    raise Obstacle("it has a reduction other than a built-in one on numbers")
                if isinstance(item.base.type, t.ScalarType) and isinstance(
                    e.referent(item.base) or item.base, e.Ref
                ):
                    found.append(Reduction(item.base, operator))
                else:
                    summed.update(filter(None, [e.root_variable(item.base)]))
        last = (
            e.root_variable(x.base) for c in directive.clauses_named("lastprivate") for x in c.items
        )
        return replace(
            self,
            private=(*self.private, *directive.private),
            reductions=tuple(
                {e.root_variable(r.target): r for r in (*self.reductions, *found)}.values()
            ),
            summed=frozenset(summed),
            last=(*self.last, *filter(None, last)),
        )


def size_hints(directive: Directive) -> dict[str, tuple[int, ...]]:
    sizes = (
        c
        for c in directive.clauses
        if c.name in ("tile", "chunksize") and directive.role is Role.HINT
    )
    return {c.name: tuple(fold(item.base) or 1 for item in c.items) for c in sizes}


class Steps:
    def __init__(
        self,
        function: s.Function,
        kernel: s.Directed,
        arguments: Sequence[Argument],
        traces: Traces,
        options: CudaOptions,
    ) -> None:
        self._function = function
        self._kernel = kernel
        self._traces = traces
        self._options = options
        self._is_automatic = "kernels" in kernel.directive.name
        self._mapped = {a.variable for a in arguments if a.passing is Passing.OBJECT}
        self._known = {v for v in mentioned_variables(kernel) if v.key and t.is_scalar(v.type)}
        self._known = (self._known | {a.variable for a in arguments}) - self._mapped
        self._known -= {a.variable for a in arguments if a.passing is Passing.NOTHING}
        """The variables whose values the launcher has."""

    def divide(self, hints: Mapping[str, tuple[int, ...]]) -> list[Step]:
        clauses = _Clauses(hints=hints)
        if "serial" in self._kernel.directive.name and self._options.plain:
            return [self._single([self._kernel.body or s.Block(())], clauses)]
        steps = self._of([self._kernel], clauses)
        lost = lost_value(steps, self._mapped)
        if lost is None:
            return steps
        if any(self._shares_loop(directive) for directive in directives(self._kernel)):
            raise NeedsThreads(
                f"`{lost.name}` carries a value from one part of its region to another"
            )
        return [self._single([self._kernel.body or s.Block(())], clauses)]

    def _shares_loop(self, directive: Directive) -> bool:
        words = directive.name.split()
        serial = directive.clauses_named("seq") or "serial" in self._kernel.directive.name
        doubted = directive.clauses_named("auto") or (
            self._is_automatic and not directive.clauses_named("independent")
        )
        return words[0] in ("omp", "acc") and not (
            serial or doubted or _SHARES_A_LOOP.isdisjoint(words)
        )

    def _of(self, statements: Sequence[s.Stmt], clauses: _Clauses) -> list[Step]:
        steps: list[Step] = []
        serial: list[s.Stmt] = []
        for statement in statements:
            found = self._parallel(statement, clauses)
            if found is None and not serial and self._is_for_launcher(statement):
                self._known.update(declared_variables(statement))
                found = [Control(statement)]
            if found is None:
                serial.append(statement)
            else:
                steps += [self._single(serial, clauses)] * bool(serial) + found
                serial = []
        return steps + ([self._single(serial, clauses)] if serial else [])

    def _is_for_launcher(self, node: e.Node) -> bool:
        declared = declared_variables(node)
        if any(not t.is_scalar(v.type) or v.reference or v.key for v in declared) or any(
            accesses(node)
        ):
            return False
        calls = (
            n for n in walk(node) if isinstance(n, e.Call | e.Opaque | s.Directed | s.Loop | s.Jump)
        )
        plain = all(
            isinstance(n, e.Call) and is_on_host_too(n.callee) and not t.is_floating(n.type)
            for n in calls
        )
        return plain and self._known.union(declared).issuperset(mentioned_variables(node))

    def _parallel(self, statement: s.Stmt, clauses: _Clauses) -> list[Step] | None:
        """None if there is nothing parallel in it."""
        if isinstance(statement, s.Directed):
            return self._directed(statement, clauses)
        if isinstance(statement, s.Variants):
            return self._parallel(statement.branches[statement.active], clauses)
        if not has_loop(statement):
            return None
        if isinstance(statement, s.Block):
            steps = self._of(statement.statements, clauses)
            return steps if has_threads(steps) else None
        if isinstance(statement, s.Loop) and (widened := self._widened(statement, 0, clauses)):
            return [Parallel(self._single([statement], clauses).plain, widened)]
        return self._control(statement, clauses)

    def _control(self, statement: s.Stmt, clauses: _Clauses) -> list[Step] | None:
        if isinstance(statement, s.Loop) and not any(escapes(statement.body)):
            heads = s.Block(
                tuple(
                    filter(
                        None, (statement.start, *map(s.Evaluate, (statement.test, statement.step)))
                    )
                )
            )
            bodies = [statement.body]
            if not changed_variables(statement.body).isdisjoint(mentioned_variables(heads)):
                return None
        elif isinstance(statement, s.If):
            heads, bodies = (
                s.Block((s.Evaluate(statement.test),)),
                [statement.then, statement.otherwise or s.Block(())],
            )
        else:
            return None
        if not self._is_for_launcher(heads):
            return None
        self._known.update(declared_variables(heads))
        parts = tuple(self._of(statements_of(body), clauses) for body in bodies)
        return [Control(statement, parts)] if any(map(has_threads, parts)) else None

    def _directed(self, statement: s.Directed, clauses: _Clauses) -> list[Step] | None:
        directive, body = statement.directive, statement.body
        words = directive.name.split()
        if body is None:
            return [] if words[1:2] in (["barrier"], ["flush"]) else None
        if directive.clauses_named("approx_loads"):
            return None
        if directive.role is Role.HINT:
            return self._parallel(
                body, replace(clauses, hints={**clauses.hints, **size_hints(directive)})
            )
        if self._shares_loop(directive) and serial_form(body) is not None:
            return [self._grid(statement, clauses)]
        if statement is self._kernel or (_WRAPS | _SHARES_A_LOOP | {"simd"}).issuperset(words[1:]):
            steps = self._of(statements_of(body), clauses.inside(directive))
            return steps if statement is self._kernel or has_threads(steps) else None
        return None

    def _single(self, statements: Sequence[s.Stmt], clauses: _Clauses) -> Parallel:
        block = s.Block(tuple(statements))
        span = next((x.span for x in statements if x.span.end), self._kernel.span)
        fixed = frozenset(self._known - changed_variables(block))
        return Parallel(Grid(span, (), block.statements, fixed, clauses.private))

    def _grid(self, statement: s.Directed, clauses: _Clauses) -> Step:
        assert isinstance(statement.body, s.Loop)
        forms: list[Counted] = []
        body: tuple[s.Stmt, ...] = (statement,)
        left, outer, changed = 0, clauses, changed_variables(statement)
        while len(body) == 1 and (found := serial_form(body[0])):
            form, loop = found
            directive = body[0].directive if isinstance(body[0], s.Directed) else None
            promised = self._shares_loop(directive) if directive else left > 0
            if (
                not promised
                or (forms and not changed.isdisjoint(form.inputs))
                or (forms and _reads_by(form, forms))
            ):
                break
            if directive is not None:
                if forms and (
                    self._keeps_values(directive, clauses) or accumulates(loop, clauses.summed)
                ):
                    break
                clauses, left = clauses.inside(directive), collapse_of(directive)
            forms.append(form)
            body, left = _below_perforation(statements_of(loop.body)), left - 1
        own = [r for r in clauses.reductions if e.root_variable(r.target) in changed]
        sums = [r for r in reductions(s.Block(body)) if e.root_variable(r.target) in clauses.summed]
        _check_updates(s.Block(body), clauses.summed, sums)
        floating = any(r.reorders for r in (*own, *sums))
        floating |= any(
            t.is_floating(t.innermost(t.pointee(v.type) or v.type)) for v in clauses.summed
        )
        if self._options.keep_order and floating:
            return self._single([statement.body], outer.inside(statement.directive))
        clauses = self._with_scratch(statement.body, forms, clauses)
        fixed = frozenset(self._known - changed)
        plain = Grid(
            statement.span,
            tuple(forms),
            body,
            fixed,
            clauses.private,
            tuple(own),
            clauses.summed,
            clauses.last,
            clauses.hints,
        )
        is_bare = not (clauses.summed or clauses.last) and has_loop(plain.block)
        widened = (
            self._widened(statement.body, collapse_of(statement.directive), clauses)
            if is_bare
            else None
        )
        gains = widened and any(len(grid.dimensions) > len(forms) for grid in widened.grids)
        return Parallel(plain, widened if gains else None)

    def _with_scratch(self, loop: s.Loop, forms: Sequence[Counted], clauses: _Clauses) -> _Clauses:
        """A mapped number that every iteration overwrites cannot be meant to be shared."""
        listed = {*clauses.private, *clauses.last, *(form.counter for form in forms)}
        found = [v for v in scratch_variables(loop, self._mapped) if v not in listed]
        dead = [variable for variable in found if dies_with(variable, loop, self._function)]
        last = [v for v in found if v not in dead and is_always_set(v, loop, len(forms))]
        return replace(clauses, private=(*clauses.private, *dead), last=(*clauses.last, *last))

    @staticmethod
    def _keeps_values(inner: Directive, outer: _Clauses) -> bool:
        """Whether its results belong to one iteration of the loop round it."""
        known = {e.root_variable(reduction.target) for reduction in outer.reductions} | outer.summed
        return not known.issuperset(e.root_variable(item.base) for item in inner.results)

    def _widened(self, loop: s.Loop, depth: int, clauses: _Clauses) -> Widened | None:
        if self._options.plain:
            return None
        fixed = frozenset(self._known - changed_variables(loop))
        promised = clauses.reductions if depth else ()
        model = Grid(loop.span, (), (), fixed, clauses.private, promised, hints=clauses.hints)
        scratch = scratch_variables(loop, self._mapped)
        shared = self._mapped - {v for v in scratch if dies_with(v, loop, self._function)}
        found = widen(self._function, loop, self._traces.of(loop), depth, model, shared)
        reorders = found and any(r.reorders for grid in found.grids for r in grid.reductions)
        return None if reorders and self._options.keep_order else found


def _below_perforation(body: tuple[s.Stmt, ...]) -> tuple[s.Stmt, ...]:
    """That hint is read elsewhere, and must not keep its loop from being a dimension."""
    hint = body[0] if len(body) == 1 else None
    if isinstance(hint, s.Directed) and hint.directive.role is Role.HINT and hint.body:
        return (hint.body,) if hint.directive.clauses_named("perforation") else body
    return body


def _check_updates(body: s.Stmt, summed: frozenset[e.Variable], sums: Sequence[Reduction]) -> None:
    """All threads update the one array, so each update has to be seen as a whole."""
    seen = {node for found in sums for mention in found.mentions for node in walk(mention)}
    for node in walk(body):
        if isinstance(node, e.Ref) and node.variable in summed and node not in seen:
            cause = f"`{node.variable.name}` of its reduction is used other than in a plain update"
            raise Obstacle(cause, ", on ", node.span)


def _reads_by(form: Counted, outer: Sequence[Counted]) -> bool:
    """Whether its bounds depend on the outer counters, or would be read before those loops run."""
    parts = (form.first, form.limit, form.step)
    loads = any(isinstance(place, e.Index) for part in parts for place, _ in accesses(part))
    return loads or any(other.counter in form.inputs for other in outer)
