"""What the rest of a function does with the variables that a region shares with it."""

from __future__ import annotations

import itertools

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Role
from ...ir.fixed import Region
from ...ir.walk import children, exposes, is_step, mentioned_variables, walk
from ..program import Program


def assigned_in(node: e.Node) -> set[e.Variable]:
    """The variables that it may change by their names, or whose address it takes."""
    found = addressed_in(node)
    for inner in walk(node):
        if isinstance(inner, e.Assign | e.Unary) and (
            isinstance(inner, e.Assign) or is_step(inner)
        ):
            found.update(_named(inner.target if isinstance(inner, e.Assign) else inner.operand))
        elif isinstance(inner, e.Opaque):
            found.update(inner.reach.assigned)
    return found


def _named(target: e.Expr) -> list[e.Variable]:
    if isinstance(target, e.Index | e.Member) or (
        isinstance(target, e.Unary) and target.operator == "*"
    ):
        return []
    return mentioned_variables(target)


def addressed_in(node: e.Node, but: e.Node | None = None) -> set[e.Variable]:
    skipped = set(walk(but)) if but else set()
    found: set[e.Variable] = set()
    for inner in (x for x in walk(node) if x not in skipped):
        if isinstance(inner, e.Unary) and exposes(inner):
            found.update(_named(inner.operand))
        elif isinstance(inner, e.Opaque):
            found.update(inner.reach.assigned)
    return found


def is_only_read(
    variable: e.Variable, function: s.Function, program: Program, depth: int = 3
) -> bool:
    """Whether the function does no more with the array, or number, than take its values."""

    def is_it(expr: e.Node) -> bool:
        return isinstance(expr, e.Ref) and (
            expr.variable is variable or (bool(variable.key) and expr.variable.key == variable.key)
        )

    def leads_to_it(expr: e.Node) -> bool:
        return is_it(expr) or (isinstance(expr, e.Index) and leads_to_it(expr.base))

    def harmless(node: e.Node, part: e.Expr) -> bool:
        if isinstance(node, e.Index | e.SizeOf):
            return True
        if isinstance(part.type, t.ScalarType):
            written = isinstance(node, e.Assign) and part is node.target
            return not (written or is_step(node) or (isinstance(node, e.Unary) and exposes(node)))
        callee = e.without_casts(node.callee) if isinstance(node, e.Call) else None
        body = program.body_of(callee, function) if isinstance(callee, e.FunctionRef) else None
        if not (
            depth
            and body
            and isinstance(node, e.Call)
            and len(body.parameters) == len(node.arguments)
        ):
            return False
        return is_only_read(body.parameters[node.arguments.index(part)], body, program, depth - 1)

    for node in walk(function.body):
        if isinstance(node, e.Opaque) and any(
            is_it(e.Ref(x.type, x)) for x in node.reach.variables
        ):
            return False
        if not all(
            harmless(node, x) for x in children(node) if isinstance(x, e.Expr) and leads_to_it(x)
        ):
            return False
    return True


def _way_to(target: s.Stmt, node: e.Node) -> list[e.Node]:
    if node is target:
        return [node]
    ways = (_way_to(target, child) for child in children(node) if isinstance(child, s.Stmt))
    return next(([node, *way] for way in ways if way), [])


class Surroundings:
    def __init__(self, region: Region) -> None:
        body = region.function.body
        way = _way_to(region.statement, body)
        self._steps = list(itertools.pairwise(way))[::-1]
        """From the region outward: a statement, and its part that holds the region."""
        self._has_labels = any(isinstance(x, s.Jump) and x.keyword == "goto" for x in walk(body))
        self.addressed = addressed_in(body, region.statement)
        inside = set(walk(region.statement))
        outer = (x.directive for x in walk(body) if isinstance(x, s.Directed) and x not in inside)
        self.mapped = {
            variable
            for directive in outer
            if directive.role not in (Role.HINT, Role.KERNEL, Role.THREADS, Role.CONSTRUCT)
            for item in (mapping.item for mapping in directive.mappings)
            for variable in mentioned_variables(item.base)
        }
        """Those that may have a copy on the device when the region starts."""

    def first_value(self, variable: e.Variable) -> e.Expr | None:
        """What was last assigned to it, if the text before the region settles that."""
        if self._has_labels or variable in self.addressed:
            return None
        for holder, part in self._steps:
            if isinstance(holder, s.Block):
                for earlier in holder.statements[: holder.statements.index(part)][::-1]:
                    if (value := _value_given(earlier, variable)) is not None:
                        return value
                    if variable in assigned_in(earlier) or isinstance(earlier, s.Labelled):
                        return None
            elif isinstance(holder, s.Directed | s.If):
                test = holder.test if isinstance(holder, s.If) else None
                if test and variable in assigned_in(test):
                    return None
            elif variable in assigned_in(holder):
                return None
        return None

    def is_read_later(self, variable: e.Variable) -> bool:
        """Not counting the region's own next run."""
        for holder, part in self._steps:
            if isinstance(holder, s.Block):
                for later in holder.statements[holder.statements.index(part) + 1 :]:
                    if (reads := _reads_first(later, variable)) is not None and (
                        reads or not self._may_jump(holder)
                    ):
                        return reads
            elif isinstance(holder, s.Loop):
                parts = [x for x in (holder.test, holder.step, holder.body) if x]
                if any(_reads_first(x, variable) for x in parts):
                    return True
        return self._has_labels

    @staticmethod
    def _may_jump(block: s.Block) -> bool:
        return any(isinstance(x, s.Jump) and x.keyword != "return" for x in walk(block))


def _value_given(statement: s.Stmt, variable: e.Variable) -> e.Expr | None:
    match statement:
        case s.Declare():
            return next((x.value for x in statement.declarators if x.variable is variable), None)
        case s.Evaluate(expr=e.Assign(operator="=", target=e.Ref(variable=target), value=value)):
            return value if target is variable else None
    return None


def _reads_first(node: e.Node, variable: e.Variable) -> bool | None:
    """False if it surely overwrites the variable unread; None if it may leave it as it is."""
    if isinstance(node, s.Stmt) and (value := _value_given(node, variable)) is not None:
        return variable in mentioned_variables(value)
    if not isinstance(node, s.Block | s.Loop | s.If | s.Directed):
        return variable in mentioned_variables(node) or None
    if isinstance(node, s.Directed) and variable in node.directive.mentions:
        return None if variable in node.directive.private else True
    for child in children(node):
        reads = _reads_first(child, variable)
        if reads or (reads is False and isinstance(node, s.Block)):
            return reads
    return None
