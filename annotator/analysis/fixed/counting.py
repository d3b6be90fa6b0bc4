"""What the text of a loop says of its counters, and how often it can run."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.polynomial import Poly, Symbol
from ...ir.walk import is_step, mentioned_variables, statements_of, walk
from .intervals import Interval
from .overlap import is_older
from .surroundings import addressed_in, assigned_in


class Outline(NamedTuple):
    stepped: frozenset[e.Variable]
    """The integers and pointers that it only adds to."""
    scales: bool
    """It shifts or multiplies an integer, as the stages of a transform do."""
    nests: bool
    mentioned: frozenset[e.Variable]


def outline(loop: s.Loop) -> Outline:
    nodes = [x for part in (loop.test, loop.step, loop.body) if part for x in walk(part)]
    stepped, others, scales = set[e.Variable](), set[e.Variable](), False
    for node in nodes:
        target = (
            node.target
            if isinstance(node, e.Assign)
            else node.operand
            if isinstance(node, e.Unary) and is_step(node)
            else None
        )
        if isinstance(target, e.Ref) and not t.is_floating(target.type):
            (stepped if _adds(node, target.variable) else others).add(target.variable)
            scales |= isinstance(node, e.Assign) and t.is_integer(target.type) and _scales(node)
        scales |= isinstance(node, e.Binary) and node.operator in ("<<", ">>")
    nests = any(isinstance(node, s.Loop | e.Call) for node in nodes)
    kept = stepped - others - addressed_in(loop)
    return Outline(frozenset(kept), scales, nests, frozenset(mentioned_variables(loop)))


def _adds(node: e.Node, variable: e.Variable) -> bool:
    if not isinstance(node, e.Assign) or node.operator in ("+=", "-="):
        return True
    value = e.without_casts(node.value)
    if node.operator != "=" or not isinstance(value, e.Binary) or value.operator not in "+-":
        return False
    left = e.without_casts(value.left)
    return isinstance(left, e.Ref) and left.variable is variable


def _scales(assign: e.Assign) -> bool:
    value = e.without_casts(assign.value)
    operator = (
        value.operator
        if assign.operator == "=" and isinstance(value, e.Binary)
        else assign.operator[:-1]
    )
    return operator in ("*", "/", "<<", ">>")


def recurrence(
    loop: s.Loop, variables: set[e.Variable], counters: set[e.Variable]
) -> tuple[s.Block, set[e.Variable]] | None:
    """The statements of its body that settle those variables, if they need no memory or jump."""
    statements = [*statements_of(loop.body), s.Evaluate(loop.step)]
    if any(isinstance(x, s.Jump) and x.keyword == "continue" for x in walk(loop.body)):
        return None
    needed, taken = set(variables), list[s.Stmt]()
    while True:
        found = [x for x in statements if not needed.isdisjoint(_changed_by(x))]
        if found == taken:
            break
        taken = found
        needed |= {x for own in taken for x in mentioned_variables(own)} - counters
    nodes = [node for own in taken for node in walk(own)]
    read = {x for own in taken for x in mentioned_variables(own)}
    moves = (
        any(not counters.isdisjoint(_changed_by(x)) for x in statements[:-1]) and read & counters
    )
    plain = not any(isinstance(x, s.Loop | s.Jump | e.Opaque) for x in nodes) and not moves
    plain &= not any(x.key or t.pointee(x.type) or t.holds_pointers(x.type) for x in read)
    plain &= needed.isdisjoint(addressed_in(loop) | assigned_in(loop.test or s.Block(())))
    return (s.Block(tuple(taken)), needed) if plain and taken else None


def _changed_by(statement: s.Stmt) -> set[e.Variable]:
    targets = (
        x.target if isinstance(x, e.Assign) else x.operand
        for x in walk(statement)
        if isinstance(x, e.Assign) or (isinstance(x, e.Unary) and is_step(x))
    )
    own = [x.variable for x in statement.declarators] if isinstance(statement, s.Declare) else []
    return {*own, *filter(None, map(e.root_variable, targets))}


class Trips(NamedTuple):
    most: float = inf
    limits: tuple[tuple[Poly, Poly], ...] = ()
    """Each `start + slope * count` that is not negative in any iteration."""
    exact: Poly | None = None
    """Their number, unless a jump cuts it short; there is none if this is below 1."""


def trips(
    margins: Iterable[tuple[str, Poly]],
    counter: Symbol,
    span_of: Callable[[Poly], Interval],
    is_simple: bool,
) -> Trips:
    most, limits, exact = inf, [], None
    for how, margin in margins:
        parts = margin.linear_in(counter)
        if parts is None or not all(is_older(part, counter) for part in parts):
            continue
        slope, start = parts
        if how == "!=":
            if slope.literal not in (1, -1):
                continue
            slope, start = Poly.of(-1), (start if slope.literal == -1 else -start) - 1
        pace = -span_of(slope).high
        if pace >= 1:
            limits.append((start, slope))
            room = span_of(start).high
            most = min(most, math.floor(max(room, -1.0) / pace) + 1 if room < inf else inf)
            if is_simple and slope.literal:
                exact = (start - slope.literal).exact_quotient(-slope) or (
                    start + 1
                ).exact_quotient(-slope)
    return Trips(max(most, 0), tuple(limits), exact)
