"""Through which variables a call may write memory."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.walk import (
    compiled_children,
    declared_variables,
    extreme_called,
    mentioned_variables,
    walk,
)
from ..program import Program
from .forms import assigned
from .obstacle import Obstacle


def is_within(place: e.Expr, variables: Collection[e.Variable]) -> bool:
    """Whether it is one of these variables, or a part of one."""
    while isinstance(place, e.Index | e.Member | e.Cast):
        inner = place.operand if isinstance(place, e.Cast) else place.base
        is_part = isinstance(inner, e.Cast) or _is_storage(inner)
        if isinstance(inner.type, t.PointerType) and not is_part:
            return False
        place = inner
    return isinstance(place, e.Ref) and place.variable in variables


def _is_storage(pointer: e.Expr) -> bool:
    """Whether it is a vector's pointer to its elements, which no other vector shares."""
    owner = pointer.base.type if isinstance(pointer, e.Member) else None
    return isinstance(owner, t.RecordType) and owner.record.container == "vector"


def points_within(pointer: e.Expr, variables: Collection[e.Variable]) -> bool:
    pointer = e.without_casts(pointer)
    if isinstance(pointer, e.Binary) and pointer.operator in ("+", "-"):
        return points_within(pointer.left, variables)
    if _is_storage(pointer):
        element = t.pointee(pointer.type) or t.VOID
        return is_within(pointer, variables) and not t.holds_pointers(element)
    if isinstance(pointer, e.Unary) and pointer.operator == "&":
        pointer = pointer.operand
    elif not isinstance(pointer.type, t.ArrayType):
        return False
    return is_within(pointer, variables) and not t.holds_pointers(pointer.type)


def is_harmless(node: e.Node) -> bool:
    """Whether it is unmodelled code that can only throw or give a value, as the check in `at`."""
    if not isinstance(node, e.Opaque):
        return False
    return node.reach._replace(throws=False) == e.Reach(node.reach.description)


def unmodelled(node: e.Node) -> Iterator[e.Node]:
    """Its code that may write anything, in the `#if` branches that are compiled."""
    if isinstance(node, e.Opaque) and not is_harmless(node):
        yield node
    for child in compiled_children(node):
        yield from unmodelled(child)


class Stores:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._known: dict[s.Function, set[e.Variable]] = {}

    def written_arguments(self, call: e.Call, caller: s.Function) -> Iterator[e.Expr]:
        """Raises an `Obstacle` if it may write anything else."""
        callee = call.callee
        if not isinstance(callee, e.FunctionRef) or callee.virtual:
            raise Obstacle("it makes an indirect call, on ", call.span)
        body = self._program.body_of(callee, caller)
        if body is None and not (callee.system or callee.name.startswith("__builtin_")):
            raise Obstacle(f"`{callee.name}` has no visible body, on ", call.span)
        if body is None:
            yield from () if extreme_called(call) else filter(_is_writable, call.arguments)
            return
        written = self._of(body)
        for variable in written - set(body.parameters):
            raise Obstacle(f"`{callee.name}` writes `{variable.name}`, on ", call.span)
        pairs = zip(body.parameters, call.arguments, strict=False)
        yield from (argument for parameter, argument in pairs if parameter in written)

    def _of(self, function: s.Function) -> set[e.Variable]:
        """Its parameters and the globals through which it writes."""
        if function not in self._known:
            self._known[function] = set(function.parameters)  # for a recursive call
            try:
                self._known[function] = self._find(function)
            except Obstacle:
                del self._known[function]
                raise
        return self._known[function]

    def _find(self, function: s.Function) -> set[e.Variable]:
        body = function.body
        inner = {variable for variable in declared_variables(body) if not variable.key}
        own = inner.union(function.parameters)
        through = [place for place in assigned(body) if not is_within(place, own)]
        for node in unmodelled(body):
            raise Obstacle(f"`{function.name}` has code that is not modelled, on ", node.span)
        for node in walk(body):
            if isinstance(node, e.Call):
                given = self.written_arguments(node, function)
                through += [pointer for pointer in given if not points_within(pointer, own)]
        found = {variable for place in through for variable in _origins(place)}
        if any(t.holds_pointers(variable.type) for variable in found & inner):
            found |= {v for value in _pointer_values(body) for v in _origins(value)}
        return found - inner


def _is_writable(argument: e.Expr) -> bool:
    target = t.pointee(argument.type)
    is_text = isinstance(e.without_casts(argument), e.Literal)
    return target is not None and not (target.const or is_text)


def _origins(place: e.Expr) -> list[e.Variable]:
    root = e.root_variable(place)
    return [root] if root else [v for v in mentioned_variables(place) if t.pointee(v.type)]


def _pointer_values(body: s.Stmt) -> Iterator[e.Expr]:
    """All that its own pointers to writable memory are set to."""
    for node in walk(body):
        pairs: list[tuple[t.Type, e.Expr | None]] = []
        if isinstance(node, s.Declare):
            pairs = [(variable.type, value) for variable, value in node.declarators]
        elif isinstance(node, e.Assign):
            pairs = [(node.target.type, node.value)]
        for type_, value in pairs:
            if value and t.holds_pointers(type_) and not (t.pointee(type_) or type_).const:
                yield value
