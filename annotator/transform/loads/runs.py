"""Gives each thread a run of a parallel loop's iterations, for a kernel with no loop of its own."""

from __future__ import annotations

from dataclasses import replace

from ...analysis.loads.windows import check_divisible
from ...analysis.loops.forms import counted, escapes
from ...analysis.loops.obstacle import Obstacle
from ...analysis.loops.perforations import only_statement
from ...analysis.paths import number
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Directive
from ...ir.substitution import substituted
from ...ir.walk import children, mentioned_variables, statements_of
from ..perforation.sieve import (
    LONG,
    Fresh,
    combined,
    compared,
    counting,
    declare,
    loop_of,
    new_variable,
)
from .counts import count_of, value_at

RUN = 10


def in_runs(
    statement: s.Directed, function: s.Function, hint: Directive, fresh: Fresh
) -> s.Directed:
    """The run goes below the loops that its loop holds, so that threads stay side by side."""
    loop, form = statement.body, counted(statement.body)
    clauses = {clause.name for clause in statement.directive.clauses}
    if form is None or not isinstance(loop, s.Loop):
        raise Obstacle("the number of its iterations is not known when it starts")
    for name in sorted(clauses & {"lastprivate", "linear", "ordered", "tile"}):
        raise Obstacle(f"its `{name}` clause relies on its iterations")
    if not form.declares and (form.counter.key or _is_read_outside(function.body, form.counter)):
        raise Obstacle(f"its counter `{form.counter.name}` is also used outside its loops")
    innermost = loop
    while inner := _only_loop(innermost, form.counter):
        innermost = inner
    check_divisible(replace(loop, body=innermost.body))
    run, turn = (
        new_variable(fresh(f"{form.counter.name}_{role}"), kind, const=False)
        for role, kind in (("run", LONG), ("turn", t.INT))
    )
    length = new_variable(fresh(f"{form.counter.name}_turns"), t.INT)
    trips, start = e.Cast(LONG, count_of(form)), combined(run, "*", RUN)
    left = combined(trips, "-", start)
    turns = e.Choice(t.INT, compared(left, "<", number(RUN)), e.Cast(t.INT, left), number(RUN))
    counter = e.Ref(form.counter.type, form.counter)
    body = s.Block(
        (
            declare(counter, value_at(form, combined(start, "+", turn))),
            *statements_of(innermost.body),
        )
    )
    serial = s.Directed(hint, loop_of(counting(turn, number(0), length), body))
    new = s.Block((declare(length, turns), serial))
    nest = substituted(loop.body, lambda node: new if node is innermost.body else None)
    runs = counting(run, number(0), combined(combined(trips, "+", RUN - 1), "/", RUN))
    return replace(statement, body=loop_of(runs, nest))


def _is_read_outside(node: e.Node, counter: e.Variable) -> bool:
    """Of the loops that set it."""
    form = counted(node) if isinstance(node, s.Loop) else None
    if form is not None and form.counter is counter:
        return False
    if isinstance(node, e.Expr):
        return counter in mentioned_variables(node)
    return any(_is_read_outside(child, counter) for child in children(node))


def _only_loop(outer: s.Loop, counter: e.Variable) -> s.Loop | None:
    inner = only_statement(outer.body)[0]
    directive = inner.directive if isinstance(inner, s.Directed) else None
    loop = inner.body if isinstance(inner, s.Directed) else inner
    form = counted(loop)
    if form is None or not isinstance(loop, s.Loop) or any(escapes(loop.body, ("break",))):
        return None
    if counter in form.inputs or (
        directive and counter in mentioned_variables(s.Directed(directive, None))
    ):
        raise Obstacle("the loop on ", loop.span, f" depends on `{counter.name}`")
    return loop
