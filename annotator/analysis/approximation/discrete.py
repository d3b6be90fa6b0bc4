"""Values for which a neighbour's is no approximation: indices, loop bounds and flags."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import COMPARISONS, fold
from ...ir.directives import Directive
from ...ir.printer import to_c
from ...ir.source import Span
from ...ir.walk import children, declared_variables, extreme_called, mentioned_variables, walk
from ..execution.executor import Execution
from ..loops.callees import block_written
from ..loops.forms import assigned, counted
from ..loops.obstacle import Obstacle, shown
from ..memory import NULL_BUFFER
from ..program import Program
from ..trace import Access
from .strides import holding_variable

_LOGICAL = frozenset({*COMPARISONS, "&&", "||", "!"})
_Holder = object
"""A variable, a function's result, or one member of the elements of an array."""


def check_reductions(directives: Iterable[Directive]) -> None:
    """One skipped iteration may decide a logical or bitwise reduction."""
    for clause in (x for directive in directives for x in directive.clauses_named("reduction")):
        if not {"&", "|", "^", "&&", "||"}.isdisjoint(clause.modifiers):
            name = f"`{to_c(clause.items[0].base)}`" if clause.items else "its reduction"
            raise Obstacle(f"{name} is a flag")


def is_load(node: e.Node) -> bool:
    is_star = isinstance(node, e.Unary) and node.operator == "*"
    return isinstance(node, e.Index | e.Member) or (
        is_star and not any(map(extreme_called, children(node)))
    )


def loads_integers(function: s.Function) -> bool:
    nodes = (node for node in walk(function.body) if isinstance(node, e.Expr))
    return any(is_load(node) and t.is_integer(node.type) for node in nodes)


class IntegerFlow:
    """Where the whole numbers of a program come from, whatever the order of its statements."""

    def __init__(self, program: Program, executions: Iterable[Execution]) -> None:
        self._program = program
        self._buffers: dict[Span, set[object]] = {}
        for event in (x for execution in executions for x in execution.events):
            if isinstance(event, Access):
                self._buffers.setdefault(event.span, set()).update(
                    event.base.targets - {NULL_BUFFER}
                )
        self._values: dict[_Holder, list[e.Expr]] = {}
        self._bodies: dict[e.Call, s.Function] = {}
        self._nodes: list[e.Node] = []
        for function in program.unit_of:
            for node in walk(function.body):
                self._note_values(node, function)
                self._nodes.append(node)

    def check(self, origin: e.Expr, nest: s.Stmt) -> None:
        """Raises an `Obstacle` if what the nest writes there must not be guessed.

        `origin` is assigned to, or is the destination of `memcpy` or the like, perhaps in a callee.
        """
        name, code = shown(origin.span), self._with_callees(nest)
        place, stored = self._written(origin, code)
        if not isinstance(place.type, t.RecordType):
            self._check_part(name, place.type, self._holders(place), stored, code)
            return
        for member in place.type.record.fields:
            holders: list[_Holder] = [(array, member.name) for array in self._arrays(place)]
            values = [x for whole in stored for x in self._member_values(whole, member, set())]
            kind = t.innermost(member.type)
            self._check_part(f"`{member.name}` in {name}", kind, holders, values, code)

    def _with_callees(self, nest: s.Stmt) -> s.Block:
        called = (self._bodies.get(node) for node in walk(nest) if isinstance(node, e.Call))
        functions = (x for body in filter(None, called) for x in self._program.closure(body))
        return s.Block((nest, *(function.body for function in dict.fromkeys(functions))))

    def _written(self, origin: e.Expr, code: s.Stmt) -> tuple[e.Expr, list[e.Expr]]:
        """One element, and the values that it gets."""
        for call in (node for node in walk(code) if isinstance(node, e.Call)):
            if (block := block_written(call)) and block.origin is origin:
                source = e.root_variable(call.arguments[1])
                values = [*self._values.get((source, ""), ()), *self._values.get(source, ())]
                is_copy = t.pointee(call.arguments[1].type) is not None
                return replace(block.place, span=call.span), values * is_copy
        return origin, list(self._stored(self._holders(origin), code))

    def _check_part(
        self, name: str, kind: t.Type, holders: list[_Holder], values: list[e.Expr], nest: s.Stmt
    ) -> None:
        if isinstance(kind, t.PointerType):
            raise Obstacle(f"{name} holds an address")
        if not (isinstance(kind, t.ScalarType) and t.is_integer(kind)):
            return
        for role, uses in (("a subscript", self._subscripts), ("a loop's bound", self._bounds)):
            for use in (uses[holder] for holder in holders if holder in uses):
                raise Obstacle(f"{name} is an index: it is part of {role} on ", use.span)
        is_choice = bool(values) and all(self._is_flag(value, set()) for value in values)
        is_named = kind.kind is t.Arithmetic.BOOL or kind.enumerated
        if is_named or (is_choice and not _is_one_number(values)):
            raise Obstacle(f"{name} is a flag")
        varying = {*map(holding_variable, assigned(nest)), *declared_variables(nest)}
        for origin in filter(None, (self._index_in(value, varying, set()) for value in values)):
            raise Obstacle(f"{name} is an index: it is made from {shown(origin.span)}")

    def check_sum(self, target: e.Expr, nest: s.Stmt) -> None:
        """A count that is tested for zero says whether something happened, however rarely."""
        self.check(target, nest)
        for use in (self._truths[x] for x in self._holders(target) if x in self._truths):
            raise Obstacle(f"{shown(target.span)} is a flag: it is tested for zero on ", use.span)

    def _member_values(
        self, whole: e.Expr, member: t.Field, seen: set[_Holder]
    ) -> Iterator[e.Expr]:
        """What one member may be, in the value of a struct."""
        whole = e.without_casts(whole)
        if isinstance(whole, e.Initializer) and isinstance(whole.type, t.RecordType):
            own = zip(whole.values, whole.designators, whole.type.record.fields, strict=False)
            yield from (x for x, said, field in own if (said[1:] or field.name) == member.name)
            return
        holders = [] if is_load(whole) else self._read(whole)
        for operand in _operands(whole) if holders is None else ():
            yield from self._member_values(operand, member, seen)
        for holder in (x for x in holders or () if x not in seen):
            seen.add(holder)
            yield from self._values.get((holder, member.name), ())
            for value in self._values.get(holder, ()):
                yield from self._member_values(value, member, seen)

    def _arrays(self, place: e.Expr) -> list[object]:
        return [*self._buffers.get(place.span, ())] or [*filter(None, [e.root_variable(place)])]

    def _holders(self, place: e.Expr) -> list[_Holder]:
        if isinstance(place, e.Ref):
            return [place.variable]
        member = place.field.name if isinstance(place, e.Member) else ""
        own = holding_variable(place)
        return [(array, member) for array in (*self._arrays(place), *filter(None, [own]))]

    def _note_values(self, node: e.Node, function: s.Function) -> None:
        found: list[tuple[_Holder, e.Expr | None]] = []
        if isinstance(node, s.Declare):
            for variable, value in node.declarators:
                found.append(((variable, "") if t.pointee(variable.type) else variable, value))
        elif isinstance(node, e.Assign | e.Unary) and (value := _new_value(node)):
            found += [(holder, value) for holder in self._holders(next(assigned(node)))]
        elif isinstance(node, s.Jump):
            found.append((function, node.value))
        elif isinstance(node, e.Call) and (body := self._callee(node, function)):
            self._bodies[node] = body
            found += zip(body.parameters, node.arguments, strict=False)
        for holder, value in found:
            if value is not None:
                self._values.setdefault(holder, []).append(value)

    def _callee(self, call: e.Call, caller: s.Function) -> s.Function | None:
        callee = call.callee
        return self._program.body_of(callee, caller) if isinstance(callee, e.FunctionRef) else None

    def _stored(self, holders: list[_Holder], nest: s.Stmt) -> Iterator[e.Expr]:
        for node in walk(nest):
            value = _new_value(node)
            if value and not set(holders).isdisjoint(self._holders(next(assigned(node)))):
                yield value

    def _read(self, expr: e.Expr) -> list[_Holder] | None:
        """What it gives the value of; None for an operation."""
        if isinstance(expr, e.Ref) or is_load(expr):
            return self._holders(expr)
        return [self._bodies[expr]] if isinstance(expr, e.Call) and expr in self._bodies else None

    @cached_property
    def _subscripts(self) -> dict[_Holder, e.Expr]:
        return self._reaching(x for node in self._nodes for x in _subscripts_in(node))

    @cached_property
    def _bounds(self) -> dict[_Holder, e.Expr]:
        forms = (counted(node) for node in self._nodes if isinstance(node, s.Loop))
        return self._reaching(x for form in forms if form for x in (form.first, form.limit))

    @cached_property
    def _truths(self) -> dict[_Holder, e.Expr]:
        return self._reaching(x for node in self._nodes for x in _tested_in(node))

    def _reaching(self, uses: Iterable[e.Expr]) -> dict[_Holder, e.Expr]:
        """All that becomes a part of these as a whole number, each with one such use."""
        found: dict[_Holder, e.Expr] = {}
        pending = deque((use, use) for use in uses)
        while pending:
            expr, use = pending.popleft()
            if t.is_floating(expr.type) or _is_logical(expr):
                continue
            holders = self._read(expr)
            if holders is None:
                pending += [(operand, use) for operand in _operands(expr)]
            for holder in (x for x in holders or () if x not in found):
                found[holder] = use
                pending += [(value, use) for value in self._values.get(holder, ())]
        return found

    def _is_flag(self, value: e.Expr, seen: set[_Holder]) -> bool:
        """Whether it can only be a truth value, or one of some constants."""
        value = e.without_casts(value)
        if _is_logical(value) or fold(value) is not None:
            return True
        if isinstance(value, e.Choice | e.Initializer) or (
            isinstance(value, e.Binary) and value.operator in "&|^"
        ):
            return all(self._is_flag(operand, seen) for operand in _operands(value))
        holders = self._read(value)
        if holders is None or is_load(value) or not all(x in self._values for x in holders):
            return False
        new = [holder for holder in holders if holder not in seen]
        seen.update(new)
        return all(self._is_flag(each, seen) for holder in new for each in self._values[holder])

    def _index_in(
        self, value: e.Expr, varying: set[e.Variable | None], seen: set[_Holder]
    ) -> e.Expr | None:
        """A subscript that the value passes on, as the place of a minimum does."""
        value = e.without_casts(value)
        if not t.is_integer(t.innermost(value.type)) or _is_logical(value):
            return None
        holders = self._read(value)
        if holders is None:
            operands = _operands(value)
            mixes = isinstance(value, e.Binary) and any(is_load(n) for n in walk(value))
            inner = (
                ()
                if mixes or (isinstance(value, e.Binary) and value.operator not in "+-*")
                else operands
            )
            return next(filter(None, (self._index_in(x, varying, seen) for x in inner)), None)
        if isinstance(value, e.Call) and isinstance(holders[0], s.Function):
            varying = varying.union(declared_variables(holders[0].body))
        moves = is_load(value) or not varying.isdisjoint(mentioned_variables(value))
        if moves and not isinstance(value, e.Call) and any(x in self._subscripts for x in holders):
            return value
        new = [] if is_load(value) else [holder for holder in holders if holder not in seen]
        seen.update(new)
        values = (each for holder in new for each in self._values.get(holder, ()))
        return next(filter(None, (self._index_in(each, varying, seen) for each in values)), None)


def _subscripts_in(node: e.Node) -> Iterator[e.Expr]:
    if isinstance(node, e.Index):
        yield node.index
    elif isinstance(node, e.Binary | e.Assign) and t.pointee(node.type):
        yield from (x for x in _operands(node) if t.is_integer(x.type))


def _tested_in(node: e.Node) -> Iterator[e.Expr]:
    """What it asks only whether it is zero."""
    if isinstance(node, s.If | s.Loop | e.Choice) and node.test is not None:
        yield node.test
    elif isinstance(node, e.Binary | e.Unary) and node.operator in ("!", "&&", "||"):
        yield from _operands(node)
    elif isinstance(node, e.Binary) and node.operator in COMPARISONS:
        pairs = (node.left, node.right), (node.right, node.left)
        yield from (side for side, other in pairs if fold(other) == 0)


def _operands(expr: e.Expr) -> list[e.Expr]:
    if isinstance(expr, e.Choice):
        return [expr.then, expr.otherwise]
    return [child for child in children(expr) if isinstance(child, e.Expr)]


def _new_value(node: e.Node) -> e.Expr | None:
    if isinstance(node, e.Unary) and node.operator in ("++", "--"):
        return e.Binary(node.type, node.operator[0], node.operand, e.Literal(t.INT, 1, "1"))
    if not isinstance(node, e.Assign):
        return None
    is_plain = node.operator == "="
    return (
        node.value if is_plain else e.Binary(node.type, node.operator[:-1], node.target, node.value)
    )


def _is_logical(expr: e.Expr) -> bool:
    return isinstance(expr, e.Binary | e.Unary) and expr.operator in _LOGICAL


def _is_one_number(values: list[e.Expr]) -> bool:
    """Clearing an array makes no flags."""
    numbers = {fold(e.without_casts(value)) for value in values}
    return len(numbers) == 1 and None not in numbers
