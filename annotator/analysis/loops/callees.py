"""The outputs that a call writes, as its caller can name them."""

from __future__ import annotations

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.source import NOWHERE
from ...ir.walk import mentioned_variables, walk
from ..paths import number
from ..program import Program
from .forms import Counted, without_implicit_casts
from .obstacle import Obstacle, shown
from .places import Inner, Output

_BLOCK_WRITERS = ("memcpy", "memmove", "memset")


def block_written(call: e.Call) -> Output | None:
    """The elements that `memcpy` or the like sets, in terms of its arguments."""
    name = call.callee.name.removeprefix("std::") if isinstance(call.callee, e.FunctionRef) else ""
    if name not in _BLOCK_WRITERS or len(call.arguments) != 3:
        return None
    start, size = without_implicit_casts(call.arguments[0]), call.arguments[2]
    element = t.pointee(start.type)
    if not isinstance(element, t.ScalarType | t.RecordType):
        return None
    counter = e.Variable("element", t.SIZE, e.Storage.AUTOMATIC, NOWHERE)
    count = e.Binary(t.SIZE, "/", size, e.SizeOf(t.SIZE, element))
    form = Counted(counter, number(0), "<", count, number(1), True, True)
    place = e.Index(element, start, e.Ref(t.SIZE, counter))
    return Output(place, (Inner(form, None),), call.arguments[0])


def for_caller(
    program: Program, caller: s.Function, callee: s.Function, call: e.Call, output: Output
) -> Output:
    """Raises an `Obstacle` if it rests on a name that may mean nothing, or another thing, there."""

    def fixed(node: e.Node) -> e.Node | None:
        is_parameter = isinstance(node, e.Constant) and node.template not in ("", *caller.templates)
        return number(node.value) if is_parameter and isinstance(node, e.Constant) else None

    output = output.changed(fixed)
    unit, source = program.unit_of[caller], caller.span.source
    is_earlier = callee.span.source is not source or callee.span.start < caller.span.start
    shares_names = program.unit_of[callee] is unit and is_earlier and "::" not in callee.name
    variables = (*caller.parameters, *mentioned_variables(caller.body))
    hiding = {variable.name for variable in variables if not variable.key}

    def is_visible(node: e.Node) -> bool:
        if not node.span.overlaps(callee.span) or node.span.overlaps(call.span):
            return True
        match node:
            case e.Member():
                return node.field.private_to in ("", caller.owner)
            case e.Ref(variable=variable) if variable.key:
                is_local = variable.span.overlaps(callee.span)
                return shares_names and not is_local and variable.name not in hiding
            case e.Constant():
                return unit.constants.get(node.name, call.span.start) < call.span.start
            case e.FunctionRef():
                return shares_names and "::" not in node.name and node.name not in hiding
        return True

    if not all(is_visible(node) for expr in output.expressions for node in walk(expr)):
        raise Obstacle(
            f"only `{callee.name}` can name {shown(output.origin.span)}, which it writes on ",
            output.origin.span,
            advice="return the value, and store it in the loop",
        )
    return output
