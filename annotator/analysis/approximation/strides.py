"""How far each value and address of a loop nest moves when one of its counters takes a step."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.walk import (
    children,
    declared_variables,
    is_step,
    mentioned_variables,
    picks_argument,
    walk,
)
from ..loops.forms import assigned

FAR = 1e12
"""A multiple that is known only at run time, such as the length of a row."""
SCATTERED = math.inf
"""Neighbouring iterations have nothing in common."""
_ROUNDS = 6

Seeds = Mapping[e.Variable, float]


class Strides:
    """In units for a number, and in bytes for a pointer. The order of statements is ignored."""

    def __init__(self, body: e.Node, seeds: Seeds) -> None:
        self._values = dict(seeds)
        definitions = list(_definitions(body))
        for round_ in range(2 * _ROUNDS):
            before = dict(self._values)
            for variable, value in definitions:
                if (found := self.of(value)) > self._values.get(variable, 0):
                    self._values[variable] = found if round_ < _ROUNDS else max(found, FAR)
            if before == self._values:
                break

    def of(self, expr: e.Expr) -> float:
        match expr:
            case e.Ref():
                is_array = isinstance(expr.type, t.ArrayType)
                return 0 if is_array else self._values.get(expr.variable, 0)
            case e.Unary(operator="&"):
                return self.address(expr.operand)
            case e.Unary(operator="*", operand=e.Call() as call) if picks_argument(call):
                return self._greatest(_referent(argument) for argument in call.arguments)
            case e.Index() | e.Member() | e.Unary(operator="*"):
                return self._loaded(expr)
            case e.Binary():
                return self._binary(expr)
            case e.Choice():
                return self._greatest((expr.then, expr.otherwise))
            case e.Assign():
                return self.of(expr.value)
        # A call is taken to clamp or combine its arguments, as those in subscripts mostly do.
        return self._greatest(x for x in children(expr) if isinstance(x, e.Expr))

    def address(self, place: e.Expr) -> float:
        match place:
            case e.Index():
                return _limited(
                    self.of(place.base) + _scaled(self.of(place.index), place.type.size)
                )
            case e.Member():
                return self.of(place.base) if place.arrow else self.address(place.base)
            case e.Unary(operator="*"):
                return self.of(place.operand)
        return 0

    def _greatest(self, values: Iterable[e.Expr]) -> float:
        return max(map(self.of, values), default=0)

    def _loaded(self, place: e.Expr) -> float:
        moves = self.address(place)
        if isinstance(place.type, t.ArrayType):
            return moves
        if (holder := holding_variable(place)) in self._values:
            return self._values[holder]
        if isinstance(place.type, t.PointerType):  # a row of its own for each index
            return moves if moves == SCATTERED else FAR * bool(moves)
        return SCATTERED if moves else 0

    def _binary(self, expr: e.Binary) -> float:
        left, right = self.of(expr.left), self.of(expr.right)
        if expr.operator in ("+", "-"):
            if (element := t.pointee(expr.type)) is not None:
                pointer, count = (left, right) if t.pointee(expr.left.type) else (right, left)
                return _limited(pointer + _scaled(count, element.size))
            return _limited(left + right)
        if expr.operator == ",":
            return right
        if left and right:
            return SCATTERED
        number = fold(expr.left if right else expr.right)
        if expr.operator == "*":
            return _scaled(left or right, number)
        if expr.operator == "<<":
            return SCATTERED if right else _scaled(left, number and 1 << min(abs(number), 63))
        if expr.operator in ("/", "%", ">>") and right:
            return SCATTERED
        return left or right


def carried_by(loop: s.Loop) -> Seeds:
    """What each pass changes from its own last value: counters, walking pointers, hashes."""
    updates: dict[e.Variable, list[float | None]] = {}
    for node in (x for part in (loop.test, loop.step, loop.body) if part for x in walk(part)):
        target = next(assigned(node)) if isinstance(node, e.Assign) or is_step(node) else None
        if isinstance(target, e.Ref):
            updates.setdefault(target.variable, []).append(_advance(node, target.variable))
    inner = declared_variables(loop.body)
    return {
        variable: _scaled(max(filter(None, steps), default=0), _unit(variable.type))
        for variable, steps in updates.items()
        if None not in steps and variable not in inner
    }


def _advance(update: e.Node, variable: e.Variable) -> float | None:
    """None if the new value does not rest on the old."""
    if not isinstance(update, e.Assign):
        return 1
    operator, amount = update.operator[:-1], e.without_casts(update.value)
    if not operator:
        if variable not in mentioned_variables(amount):
            return None
        if not isinstance(amount, e.Binary) or not isinstance(e.without_casts(amount.left), e.Ref):
            return SCATTERED
        operator, amount = amount.operator, amount.right
    return _scaled(1, fold(amount)) if operator in ("+", "-") else SCATTERED


def _unit(type_: t.Type) -> int | None:
    element = t.pointee(type_)
    return element.size if element else 1


def holding_variable(place: e.Expr) -> e.Variable | None:
    """The variable that the place is, or is part of, with no pointer on the way."""
    while isinstance(place, e.Index | e.Member):
        if isinstance(e.without_casts(place.base).type, t.PointerType):
            return None
        place = e.without_casts(place.base)
    return place.variable if isinstance(place, e.Ref) else None


def _referent(argument: e.Expr) -> e.Expr:
    return argument.operand if isinstance(argument, e.Binding) else argument


def _limited(stride: float) -> float:
    return stride if stride == SCATTERED else min(stride, FAR)


def _scaled(stride: float, factor: int | None) -> float:
    return 0 if not stride or factor == 0 else _limited(stride * abs(factor or FAR))


def _definitions(body: e.Node) -> Iterator[tuple[e.Variable, e.Expr]]:
    """A local array or struct counts as one variable."""
    local: set[e.Variable] = set()
    for node in walk(body):
        if isinstance(node, s.Declare):
            local.update(variable for variable, _ in node.declarators)
            yield from ((variable, value) for variable, value in node.declarators if value)
        elif isinstance(node, e.Assign) and (variable := holding_variable(node.target)):
            value = node.value
            if node.operator != "=":
                value = e.Binary(node.target.type, node.operator[:-1], node.target, value)
            if variable in local or isinstance(node.target, e.Ref):
                yield variable, value
