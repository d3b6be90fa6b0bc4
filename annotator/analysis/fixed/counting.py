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
from ...ir.walk import is_step, mentioned_variables, walk
from .intervals import Interval
from .overlap import is_older
from .surroundings import addressed_in


class Outline(NamedTuple):
    stepped: frozenset[e.Variable]
    """The integers and pointers that it only adds to."""
    scales: bool
    """It shifts or multiplies an integer, as the stages of a transform do."""
    nests: bool
    mentioned: frozenset[e.Variable]

    @property
    def wraps(self) -> bool:
        whole = (x.type for x in self.stepped if t.is_integer(x.type))
        return any(t.is_unsigned(x) or (x.size or 0) < 4 for x in whole)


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
    wraps: bool,
) -> Trips:
    """If a counter `wraps`, it may start beyond the value that `!=` waits for."""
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
            if span_of(start).low < -1 and (wraps or span_of(start).high < 0):
                continue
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
