"""Prepares a grid's body: subscripts in terms of the counters, and accumulators in variables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..analysis.loops.forms import entry_test
from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.source import NOWHERE
from ..ir.substitution import substituted
from ..ir.walk import declared_variables, is_pure, mentioned_variables, statements_of, walk
from ..transform.perforation.sieve import KEPT
from .arguments import changed_variables
from .device.library import is_arithmetic
from .grids import Grid, serial_form
from .subscripts import accesses, meaning


def with_indices_inlined(grid: Grid) -> Grid:
    """`int at = i * n + j; ... a[at]` becomes `a[i * n + j]`."""
    changed = changed_variables(grid.block)
    loops = (serial_form(node) for node in walk(grid.block) if isinstance(node, s.Loop))
    steady = [(form.counter, declared_variables(loop.body)) for form, loop in filter(None, loops)]
    # Where an inner declaration hides a counter, its name would mean something else.
    steady = [(v, inside) for v, inside in steady if all(x.name != v.name for x in inside)]
    named = {v for n in walk(grid.block) if isinstance(n, s.Directed) for v in n.directive.mentions}
    values: dict[e.Variable, e.Expr] = {}

    def inline(node: e.Node) -> e.Node | None:
        if isinstance(node, e.Ref):
            return values.get(node.variable)
        if not isinstance(node, s.Declare):
            return None
        kept = []
        for variable, value in node.declarators:
            value = value and substituted(value, inline)
            plain = t.is_integer(variable.type) or isinstance(variable.type, t.PointerType)
            free = variable not in changed | named and not (variable.key or variable.reference)
            known = [*grid.counters, *(counter for counter, inside in steady if variable in inside)]
            if value and plain and free and grid.is_known(value, known) and _is_index(value):
                narrows = isinstance(value, e.Cast) and value.implicit
                values[variable] = (
                    replace(value, implicit=False)
                    if narrows and isinstance(value, e.Cast)
                    else value
                )
            else:
                kept.append(s.Declarator(variable, value))
        return replace(node, declarators=tuple(kept))

    body = (substituted(statement, inline) for statement in grid.body)
    return replace(
        grid, body=tuple(x for x in body if not isinstance(x, s.Declare) or x.declarators)
    )


def _is_index(value: e.Expr) -> bool:
    """A division is too slow to repeat, but for those of a perforated counter."""
    divisions = (n for n in walk(value) if isinstance(n, e.Binary) and n.operator in ("/", "%"))
    slow = any(not _is_turn(division) for division in divisions)
    return not slow and not isinstance(value, e.Initializer) and bool(mentioned_variables(value))


def _is_turn(division: e.Binary) -> bool:
    """`fixup(none)` reaches here as source text, in which only the counter's name tells."""
    counters = mentioned_variables(division)
    return len(counters) == 1 and KEPT in counters[0].name


def with_accumulators(grid: Grid) -> Grid:
    """Right only if the kernel's arrays are distinct. Gives the same grid if there are none."""

    def hold(node: e.Node) -> e.Node | None:
        if isinstance(node, s.Directed):
            return node
        found = serial_form(node) if isinstance(node, s.Loop) else None
        targets = {meaning(x): x for x in _steady_targets(found[1], grid)} if found else {}
        if not found or not targets:
            return None
        held = {text: _variable_for(target) for text, target in targets.items()}

        def rename(inner: e.Node) -> e.Node | None:
            variable = held.get(meaning(inner)) if isinstance(inner, e.Index) else None
            return e.Ref(variable.type, variable) if variable else None

        loads = [s.Declare((s.Declarator(held[text], x),)) for text, x in targets.items()]
        stores = [
            s.Evaluate(e.Assign(x.type, "=", x, e.Ref(x.type, held[text])))
            for text, x in targets.items()
        ]
        return s.If(
            entry_test(found[0]), s.Block((*loads, substituted(found[1], rename), *stores)), None
        )

    body = tuple(substituted(statement, hold) for statement in grid.body)
    return grid if body == grid.body else replace(grid, body=body)


def _variable_for(element: e.Expr) -> e.Variable:
    root = e.root_variable(element)
    return e.Variable(
        f"{root.name if root else 'element'}_held", element.type, e.Storage.AUTOMATIC, NOWHERE
    )


def _steady_targets(loop: s.Loop, grid: Grid) -> Iterator[e.Expr]:
    """The elements that each iteration assigns to, and that are its only use of their array."""
    nodes = list(walk(loop))
    calls = (n for n in nodes if isinstance(n, e.Call) and not is_arithmetic(n))
    if any(isinstance(n, s.Jump | s.Directed) for n in nodes) or any(
        not isinstance(x.type, t.ScalarType) for call in calls for x in call.arguments
    ):
        return
    varying = changed_variables(loop) | set(declared_variables(loop))
    roots = {e.root_variable(place) for place, _ in accesses(loop)}
    if any(
        root is None or (isinstance(root.type, t.PointerType) and root not in grid.fixed)
        for root in roots
    ):
        return  # a pointer of the thread's own may lead anywhere
    for statement in statements_of(loop.body):
        update = statement.expr if isinstance(statement, s.Evaluate) else None
        target = update.target if isinstance(update, e.Assign) else None
        root = target and e.root_variable(target)
        if not isinstance(target, e.Index) or not isinstance(target.type, t.ScalarType):
            continue
        same = [n for n in nodes if isinstance(n, e.Index) and meaning(n) == meaning(target)]
        alone = len(same) == sum(isinstance(n, e.Ref) and n.variable is root for n in nodes)
        steady = (
            varying.isdisjoint(mentioned_variables(target)) and len(list(accesses(target))) == 1
        )
        if alone and steady and is_pure(target) and root not in grid.summed:
            yield target
