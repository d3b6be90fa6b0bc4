"""The loads that a piece of code makes, and the array that each reads."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.printer import to_c
from ...ir.walk import (
    children,
    compiled_children,
    declared_variables,
    is_step,
    picks_argument,
    walk,
)
from ..approximation.discrete import is_load
from ..approximation.strides import holding_variable
from ..loops.forms import assigned
from ..program import Program


def called(program: Program, call: e.Call, caller: s.Function) -> s.Function | None:
    callee = call.callee
    if not isinstance(callee, e.FunctionRef) or callee.virtual:
        return None
    return program.body_of(callee, caller)


class Arrays:
    """`code` is what one thread runs: a kernel's statement, or else the function's body."""

    def __init__(self, program: Program, function: s.Function, code: s.Stmt) -> None:
        self.program, self.function, self.code = program, function, code
        inner = (node.directive for node in walk(code) if isinstance(node, s.Directed))
        self._own = {v for directive in inner for v in directive.private}
        self._own.update(v for v in declared_variables(code) if not v.key)
        self._pointers: dict[e.Variable, e.Expr] = {}
        for variable, value in _definitions(code):
            if variable in self._own and isinstance(variable.type, t.PointerType):
                self._pointers.setdefault(variable, value)

    def loads(self, node: e.Node) -> Iterator[e.Expr]:
        """Of numbers and structs, other than the thread's own. Inner ones come first."""
        if isinstance(node, e.Assign):
            yield from (*self._in_address(node.target), *self.loads(node.value))
        elif isinstance(node, e.Unary) and (is_step(node) or node.operator == "&"):
            yield from self._in_address(node.operand)
        elif isinstance(node, e.Expr) and self._reads_memory(node):
            yield from self._in_address(node)
            is_value = isinstance(node.type, t.ScalarType | t.RecordType)
            yield from [node] if is_value and not self.is_own(node) else ()
        else:
            for child in compiled_children(node):
                yield from self.loads(bound_value(child) if isinstance(node, e.Call) else child)

    def _in_address(self, place: e.Expr) -> Iterator[e.Expr]:
        if isinstance(place, e.Call) and not self._is_getter(place):  # as `sum += in[k]` in C++
            yield from self.loads(place)
            return
        for child in children(place):
            is_whole = isinstance(child, e.Expr) and isinstance(child.type, t.RecordType)
            is_getter = isinstance(child, e.Call) and isinstance(place, e.Unary)
            if isinstance(child, e.Expr) and (is_whole or is_getter):
                yield from self._in_address(child)
            else:
                yield from self.loads(child)

    def _reads_memory(self, expr: e.Expr) -> bool:
        if isinstance(expr, e.Unary) and picks_argument(expr.operand):
            return False
        return is_load(expr) or (isinstance(expr, e.Call) and self._is_getter(expr))

    def _body(self, call: e.Call) -> s.Function | None:
        return called(self.program, call, self.function)

    def callees(self, node: e.Node) -> Iterator[tuple[e.Call, s.Function]]:
        calls = (inner for inner in walk(node) if isinstance(inner, e.Call))
        return ((call, body) for call in calls if (body := self._body(call)))

    def _is_getter(self, call: e.Call) -> bool:
        """It only fetches an element, or gives a constant for one beyond the border."""
        body = self._body(call)
        if body is None or not self.is_harmless(call) or self.program.summary(body).recursive:
            return False
        inner = Arrays(self.program, body, body.body)
        jumps = (node for node in walk(body.body) if isinstance(node, s.Jump))
        results = [x for jump in jumps if jump.value for x in _alternatives(jump.value)]
        elements = [x for x in results if not isinstance(x, e.Literal | e.Constant)]
        return bool(elements) and all(
            isinstance(x, e.Index | e.Unary | e.Call | e.Member)
            and inner._reads_memory(x)
            and not inner.is_own(x)
            for x in elements
        )

    def is_harmless(self, call: e.Call) -> bool:
        """Whether it writes nothing that its caller can see."""
        body = self._body(call)
        if body is None:
            targets = filter(None, (t.pointee(argument.type) for argument in call.arguments))
            return all(target.const for target in targets)
        summary = self.program.summary(body)
        places = (x for member in self.program.closure(body) for x in assigned(member.body))
        holders = map(holding_variable, places)
        return not summary.calls_unseen and all(x is not None and not x.key for x in holders)

    def array(self, expr: e.Expr, seen: frozenset[e.Variable] = frozenset()) -> e.Expr | None:
        """The variable or member that it leads into, through the thread's own pointers."""
        expr = e.without_casts(expr)
        if isinstance(expr, e.Ref):
            value = None if expr.variable in seen else self._pointers.get(expr.variable)
            return expr if value is None else self.array(value, seen | {expr.variable})
        if isinstance(expr, e.Member) and self._is_named_array(expr):
            return expr
        if isinstance(expr, e.Unary) and expr.operator == "&":
            return self.array(expr.operand, seen)
        parts = [child for child in children(expr) if isinstance(child, e.Expr)]
        wholes = (x for x in parts if t.pointee(x.type) or isinstance(x.type, t.RecordType))
        found = (self.array(whole, seen) for whole in wholes)
        return next(filter(None, found), None) or self._read_by(expr)

    def _read_by(self, expr: e.Expr) -> e.Expr | None:
        """The global array of a getter that is given none."""
        body = self._body(expr) if isinstance(expr, e.Call) else None
        named = self.program.summary(body).globals.values() if body else ()
        return next((e.Ref(v.type, v) for v in named if t.pointee(v.type)), None)

    def _is_named_array(self, member: e.Member) -> bool:
        owner = t.pointee(member.base.type) if member.arrow else member.base.type
        is_plain = not any(isinstance(node, e.Index | e.Binary | e.Call) for node in walk(member))
        return (
            is_plain
            and e.root_variable(member) not in self._pointers
            and not _is_container(owner)
            and (t.pointee(member.type) is not None or _is_container(member.type))
        )

    def name(self, load: e.Expr) -> str:
        """A lambda's capture is a member of an object with no name."""
        array = self.array(load)
        return to_c(array).lstrip(".").removeprefix(f"{e.THIS}->") if array else ""

    def names(self, load: e.Expr) -> set[str]:
        """All by which a hint may call its array."""
        array = self.array(load)
        roots = filter(None, (e.root_variable(load), e.root_variable(array) if array else None))
        return {self.name(load), *(root.name for root in roots), *([to_c(array)] if array else ())}

    def is_own(self, place: e.Expr) -> bool:
        array = self.array(place)
        variable = holding_variable(array) if array else None
        if array is None or variable is None:
            return array is None
        if variable.reference and isinstance(t.pointee(variable.type), t.ScalarType):
            return True
        goes_beyond = t.holds_pointers(array.type) and not (
            isinstance(place, e.Index | e.Member) and holding_variable(place)
        )
        is_copy = variable.storage is e.Storage.PARAMETER and self.code is self.function.body
        is_copy &= not isinstance(variable.type, t.ArrayType)
        return not goes_beyond and (variable in self._own or is_copy)

    def stores(self, node: e.Node) -> Iterator[e.Expr]:
        """The places that it assigns to, and the pointers that it gives to functions that write."""
        places = (place for place in assigned(node) if not isinstance(place, e.Ref))
        calls = (x for x in walk(node) if isinstance(x, e.Call) and not self.is_harmless(x))
        given = ((x, t.pointee(x.type)) for call in calls for x in call.arguments)
        pointers = (x for x, target in given if target and not target.const)
        return (x for x in (*places, *pointers) if not self.is_own(x))

    @cached_property
    def constants(self) -> dict[e.Variable, e.Expr]:
        """The function's own `const` integers."""
        found = _definitions(self.function.body)
        return {v: value for v, value in found if v.type.const and t.is_integer(v.type)}

    @cached_property
    def written(self) -> dict[str, e.Expr]:
        """By the array's name."""
        return {self.name(place): place for place in reversed(list(self.stores(self.code)))}


def bound_value(argument: e.Node) -> e.Node:
    """A number, or a struct of numbers, that is passed by constant reference is only read."""
    if not isinstance(argument, e.Binding) or not (t.pointee(argument.type) or t.VOID).const:
        return argument
    type_ = argument.operand.type
    is_numbers = isinstance(type_, t.RecordType) and not t.holds_pointers(type_)
    is_value = isinstance(type_, t.ScalarType) or (is_numbers and not _is_container(type_))
    return argument.operand if is_value else argument


def _alternatives(value: e.Expr) -> Iterator[e.Expr]:
    value = e.without_casts(value.operand if isinstance(value, e.Binding) else value)
    if isinstance(value, e.Choice):
        yield from (*_alternatives(value.then), *_alternatives(value.otherwise))
    else:
        yield value


def _is_container(type_: t.Type | None) -> bool:
    return isinstance(type_, t.RecordType) and bool(type_.record.container)


def _definitions(code: s.Stmt) -> Iterator[tuple[e.Variable, e.Expr]]:
    for node in walk(code):
        if isinstance(node, s.Declare):
            yield from ((variable, value) for variable, value in node.declarators if value)
        elif isinstance(node, e.Assign) and node.operator == "=" and isinstance(node.target, e.Ref):
            yield node.target.variable, node.value
