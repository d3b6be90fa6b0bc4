"""Values for which a neighbour's is no approximation: indices, loop bounds and flags."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import COMPARISONS, fold
from ...ir.source import Span
from ...ir.walk import children, declared_variables, extreme_called, mentioned_variables, walk
from ..execution.executor import Execution
from ..loops.forms import assigned, counted
from ..loops.obstacle import Obstacle, shown
from ..memory import NULL_BUFFER
from ..program import Program
from ..trace import Access
from .strides import holding_variable

_LOGICAL = frozenset({*COMPARISONS, "&&", "||", "!"})
_SUBSCRIPT, _BOUND = "a subscript", "a loop's bound"
_Holder = object
"""A variable, a function's result, or one member of the elements of an array."""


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
        self._uses: list[tuple[e.Expr, str]] = []
        for function in program.unit_of:
            for node in walk(function.body):
                self._note_values(node, function)
                self._uses += _uses(node)

    def check(self, place: e.Expr, nest: s.Stmt) -> None:
        """Raises an `Obstacle` if what the nest writes there must not be guessed."""
        for part, holders in self._parts(place):
            name = shown(place.span)
            if isinstance(part, t.PointerType):
                raise Obstacle(f"{name} holds an address")
            if isinstance(part, t.ScalarType) and (
                part.kind is t.Arithmetic.BOOL or part.enumerated
            ):
                raise Obstacle(f"{name} is a flag")
            if not t.is_integer(part):
                continue
            for use, role in (self._addressing[x] for x in holders if x in self._addressing):
                raise Obstacle(f"{name} is an index: it is part of {role} on ", use.span)
            values = list(self._stored(holders, nest))
            if (
                values
                and all(self._is_flag(x, set()) for x in values)
                and not _is_one_number(values)
            ):
                raise Obstacle(f"{name} is a flag")
            varying = {*map(holding_variable, assigned(nest)), *declared_variables(nest)}
            for value in values:
                if origin := self._index_in(value, varying, set()):
                    raise Obstacle(f"{name} is an index: it is made from {shown(origin.span)}")

    def _parts(self, place: e.Expr) -> Iterator[tuple[t.Type, list[_Holder]]]:
        """A whole struct is judged by its members."""
        if not isinstance(place.type, t.RecordType):
            yield place.type, self._holders(place)
            return
        for member in place.type.record.fields:
            arrays = self._arrays(place)
            yield t.innermost(member.type), [(array, member.name) for array in arrays]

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
    def _addressing(self) -> dict[_Holder, tuple[e.Expr, str]]:
        """All that reaches a subscript or a loop's bound as a whole number, with one such use."""
        found: dict[_Holder, tuple[e.Expr, str]] = {}
        pending = [(use, (use, role)) for use, role in self._uses]
        pending.sort(key=lambda entry: entry[1][1] == _SUBSCRIPT)  # these are taken first
        while pending:
            expr, use = pending.pop()
            holders = self._read(expr)
            if t.is_floating(expr.type) or _is_logical(expr):
                continue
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
        if isinstance(value, e.Choice) or (isinstance(value, e.Binary) and value.operator in "&|^"):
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
        if not t.is_integer(value.type) or _is_logical(value):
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

    @cached_property
    def _subscripts(self) -> set[_Holder]:
        return {holder for holder, (_, role) in self._addressing.items() if role == _SUBSCRIPT}


def _uses(node: e.Node) -> Iterator[tuple[e.Expr, str]]:
    if isinstance(node, e.Index):
        yield node.index, _SUBSCRIPT
    elif (
        isinstance(node, e.Binary | e.Assign) and t.pointee(node.type) and node.operator[0] in "+-"
    ):
        yield from ((x, _SUBSCRIPT) for x in _operands(node) if t.is_integer(x.type))
    elif isinstance(node, s.Loop) and (form := counted(node)):
        yield from ((part, _BOUND) for part in (form.first, form.limit))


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
