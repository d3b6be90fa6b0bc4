"""The values of an iteration's own variables, in terms of the counters and of what is steady."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.substitution import substituted
from ...ir.walk import declared_variables, exposes, mentioned_variables, walk
from ..paths import number
from ..program import Program
from .forms import Counted, assigned, without_implicit_casts
from .iterations import Iteration, changed_by, depends, loads
from .progressions import plus, steps_in
from .stores import is_harmless, is_within, points_within

Values = dict[e.Variable, e.Expr]
_SCRATCH = e.Literal(t.VOID, None, "")
"""The value of a pointer into the iteration's own variables."""


class Resolver:
    def __init__(self, program: Program, iteration: Iteration) -> None:
        self._program = program
        self._function, self._counter = iteration.function, iteration.counter
        self._own, self._varying = set(iteration.own), set(iteration.varying)
        self._exposed = set(_exposed(iteration.body))

    def enter(self, callee: s.Function, call: e.Call, values: Values) -> Values:
        """What holds at the start of the callee, whose variables are now the iteration's own."""
        inner = (x for x in declared_variables(callee.body) if not x.key)
        variables = {*callee.parameters, *inner}
        self._own |= variables
        self._varying |= variables
        self._exposed.update(_exposed(callee.body))
        bound, changed = dict(values), changed_by(callee.body)
        for parameter, argument in zip(callee.parameters, call.arguments, strict=False):
            self._define(parameter, argument, bound)
            is_steady = isinstance(parameter.type, t.RecordType) and parameter not in changed
            if is_steady and (whole := self.resolved(argument, values)):
                bound[parameter] = whole
        return bound

    def is_own(self, place: e.Expr, values: Values) -> bool:
        root = e.root_variable(place)
        return is_within(place, self._own) or (root is not None and values.get(root) is _SCRATCH)

    def points_to_own(self, pointer: e.Expr, values: Values) -> bool:
        start = e.without_casts(pointer)
        while isinstance(start, e.Binary) and start.operator in ("+", "-"):
            start = e.without_casts(start.left)
        root = e.root_variable(start) if t.pointee(pointer.type) else None
        return points_within(pointer, self._own) or (
            root is not None and values.get(root) is _SCRATCH
        )

    def value_for(self, variable: e.Variable, value: e.Expr, values: Values) -> e.Expr | None:
        """What it holds once it is given this value."""
        if not t.is_scalar(variable.type) or variable in self._exposed:
            return None
        if t.pointee(variable.type) and self.points_to_own(value, values):
            return _SCRATCH
        if isinstance(value, e.Initializer):
            if len(value.values) != 1:
                return None
            value = value.values[0]
        known = self.resolved(value, values)
        converts = isinstance(known, e.Cast) and isinstance(known.type, t.ScalarType)
        return replace(known, implicit=False) if converts and isinstance(known, e.Cast) else known

    def _define(self, variable: e.Variable, value: e.Expr, values: Values) -> None:
        known = self.value_for(variable, value, values)
        values.pop(variable, None)
        if known is not None:
            values[variable] = known

    def update(self, name: e.Ref, operator: str, value: e.Expr, values: Values) -> None:
        """For `name OPERATOR= value`."""
        new: e.Expr = e.Binary(name.type, operator, name, value)
        size, other = name.type.size or 0, without_implicit_casts(value).type
        narrows = size < max(other.size or 0, t.INT.size or 0) or t.is_floating(other)
        if narrows and isinstance(name.type, t.ScalarType):
            new = e.Cast(name.type, new)
        self._define(name.variable, new, values)

    def advance(
        self,
        variable: e.Variable,
        stride: e.Expr | None,
        form: Counted,
        before: Values,
        now: Values,
    ) -> None:
        """Gives its value at the start of a loop's turn, where each turn adds `stride`."""
        start, stride = before[variable], stride and self.resolved(stride, now)
        if stride is None or not (form.rising and form.unit_step) or t.is_floating(variable.type):
            return
        if depends(stride, form.counter):
            return
        turns = plus(e.Ref(form.counter.type, form.counter), form.first, "-")
        if not (isinstance(stride, e.Literal) and stride.value == 1):
            turns = e.Binary(turns.type, "*", turns, stride)
        now[variable] = start if start is _SCRATCH else plus(start, turns)

    def add_scratch(self, pointers: Iterable[e.Variable], values: Values) -> None:
        values.update(dict.fromkeys(pointers, _SCRATCH))

    def during(self, node: e.Node, values: Values) -> Values:
        """What holds while it is evaluated. Updates `values` to what holds afterwards."""
        steps = steps_in(node)
        for variable in changed_by(node) - steps.keys():
            values.pop(variable, None)
        before = dict(values)
        for variable, step in steps.items():
            self.update(e.Ref(variable.type, variable), step.operator[0], number(1), values)
        return before

    def resolved(self, expr: e.Expr, values: Values) -> e.Expr | None:
        """None if it rests on something that the iteration computes in other ways."""
        steps = set(steps_in(expr).values())

        def plain(node: e.Node) -> e.Node | None:
            if isinstance(node, e.Unary) and node in steps:
                return plus(node.operand, number(int(not node.postfix)), node.operator[0])
            if isinstance(node, e.Binary) and node.operator == "," and is_harmless(node.left):
                return substituted(node.right, plain)
            if isinstance(node, e.SizeOf) and node.operand and node.of.size is not None:
                is_local = not self._own.isdisjoint(mentioned_variables(node.operand))
                return replace(node, operand=None) if is_local else None
            return None

        expr = substituted(expr, plain)
        unknown = e.BlockExpr | e.Construct | e.Opaque
        if any(assigned(expr)) or any(isinstance(node, unknown) for node in walk(expr)):
            return None
        used = self._varying.intersection(mentioned_variables(expr))
        if any(values.get(variable, _SCRATCH) is _SCRATCH for variable in used):
            return None
        found = _with_values(expr, values)
        calls = (node for node in walk(found) if isinstance(node, e.Call))
        return found if all(map(self._is_repeatable, calls)) else None

    def _is_repeatable(self, call: e.Call) -> bool:
        """Whether it would give the same again after the iteration, for any iteration."""
        callee = call.callee
        if not isinstance(callee, e.FunctionRef):
            return False
        body = self._program.body_of(callee, self._function)
        if body is None:
            return bool(call.arguments)  # unlike `rand()`, or a thread's number
        if isinstance(call.type, t.PointerType) or not depends(call, self._counter):
            return True
        reads = (
            node
            for function in self._program.closure(body)
            for node in walk(function.body)
            if isinstance(node, e.Index) or (isinstance(node, e.Unary) and node.operator == "*")
        )
        return not any(isinstance(x.type, t.ScalarType) and not e.referent(x) for x in reads)

    def reads_memory(self, test: e.Expr) -> bool:
        return any(loads(e.Unary(t.INT, "!", test), self._counter))


def forget(node: e.Node, values: Values) -> None:
    for variable in changed_by(node):
        values.pop(variable, None)


def _exposed(body: s.Stmt) -> Iterable[e.Variable]:
    taken = (n.operand for n in walk(body) if isinstance(n, e.Unary) and exposes(n))
    return (name.variable for name in taken if isinstance(name, e.Ref))


def _with_values(expr: e.Expr, values: Values) -> e.Expr:
    """No `&` is left at the start of a place, which Clang cannot map."""

    def known(node: e.Node) -> e.Node | None:
        match node:
            case e.Ref():
                return values.get(node.variable)
            case e.Unary(operator="*"):
                return _referred(node.operand, values)
            case e.Member(arrow=True) if whole := _referred(node.base, values):
                return e.Member(node.type, whole, node.field, False)
            case e.Index() if isinstance(first := _referred(node.base, values), e.Index):
                index = plus(first.index, _with_values(node.index, values))
                return e.Index(node.type, first.base, index)
            case e.Index(base=base) if t.pointee(base.type):
                name = without_implicit_casts(base)
                start = values.get(name.variable, base) if isinstance(name, e.Ref) else base
                if start is not base and isinstance(without_implicit_casts(start), e.Choice):
                    # GCC subscripts both sides of a `?:`, even a `nullptr`.
                    return e.Unary(node.type, "*", plus(start, _with_values(node.index, values)))
        return None

    return substituted(expr, known)


def _referred(pointer: e.Expr, values: Values) -> e.Expr | None:
    """What it points to, if its value starts from an `&`."""
    return _addressed(_with_values(pointer, values)) if t.pointee(pointer.type) else None


def _addressed(pointer: e.Expr) -> e.Expr | None:
    pointer = without_implicit_casts(pointer)
    if isinstance(pointer, e.Binary) and pointer.operator in ("+", "-"):
        first = _addressed(pointer.left)
        if isinstance(first, e.Index):
            return e.Index(
                first.type, first.base, plus(first.index, pointer.right, pointer.operator)
            )
    return pointer.operand if isinstance(pointer, e.Unary) and pointer.operator == "&" else None
