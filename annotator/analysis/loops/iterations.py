"""One iteration of a parallel loop, and the variables that are its own."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.walk import declared_variables, directives, exposes, mentioned_variables, walk
from .forms import assigned
from .obstacle import Obstacle
from .perforations import ParallelLoop, reduced_by
from .stores import is_within


@dataclass(frozen=True)
class Iteration:
    function: s.Function
    counter: e.Variable
    body: s.Stmt
    private: Collection[e.Variable]
    reduced: Collection[e.Variable]

    @cached_property
    def own(self) -> set[e.Variable]:
        """Writing these gives no output. A plain variable that is no sum can only be scratch."""
        declared = (variable for variable in declared_variables(self.body) if not variable.key)
        plain = (x.variable for x in assigned(self.body) if isinstance(x, e.Ref))
        return {*declared, *self.private, *plain}

    @cached_property
    def varying(self) -> set[e.Variable]:
        arrays = (variable for variable in self.private if not t.is_scalar(variable.type))
        return self.own & {*declared_variables(self.body), *changed_by(self.body), *arrays}


def iteration_of(loop: ParallelLoop) -> Iteration:
    step, own = loop.loop.step, loop.statement.directive
    counters = [x.variable for x in (assigned(step) if step else ()) if isinstance(x, e.Ref)]
    if len(counters) != 1:
        raise Obstacle("its header is not that of a counted loop")
    if own.clauses_named("lastprivate") or own.clauses_named("linear"):
        raise Obstacle("its last iteration, which may be skipped, leaves a value behind")
    if own.clauses_named("ordered"):
        raise Obstacle("its iterations wait for each other")
    # An array that is private to a parallel loop round this one is this one's to fill.
    is_inner = any(outer.statement is not loop.statement for outer in loop.outer)
    around = [*([own] if is_inner else loop.directives), *directives(loop.loop)]
    private = {v for directive in around for v in (*directive.private, *directive.firstprivate)}
    body = loop.loops[-1].body
    return Iteration(loop.function, counters[0], body, private, reduced_by(loop.directives))


def depends(node: e.Node, variable: e.Variable) -> bool:
    return variable in mentioned_variables(node)


def changed_by(node: e.Node) -> set[e.Variable]:
    """The variables that it assigns to, or that it may change through their address."""
    taken = (n.operand for n in walk(node) if isinstance(n, e.Unary) and exposes(n))
    roots = ((place, e.root_variable(place)) for place in (*assigned(node), *taken))
    return {root for place, root in roots if root and is_within(place, [root])}


def loads(expr: e.Expr, counter: e.Variable) -> Iterator[e.Expr]:
    """The numbers that its operands read from places which move with the counter."""
    nodes = list(walk(expr))
    located = {expr, *(x.operand for x in nodes if isinstance(x, e.Unary) and _is_address(x))}
    for node in (x for x in nodes if x not in located):
        follows = isinstance(node, e.Unary) and node.operator == "*"
        if isinstance(node, e.Expr) and (follows or isinstance(node, e.Index | e.Member)):
            yield from [node] * (isinstance(node.type, t.ScalarType) and depends(node, counter))


def _is_address(unary: e.Unary) -> bool:
    """A reference is bound to be read."""
    return unary.operator == "&" and not isinstance(unary, e.Binding)
