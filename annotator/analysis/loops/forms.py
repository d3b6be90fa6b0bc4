"""Loops whose number of iterations is known when they start."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.walk import children, is_pure, is_step, mentioned_variables, walk
from ..paths import number

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "!=": "!="}


class Counted(NamedTuple):
    """`for (counter = first; counter OPERATOR limit; counter += step)`, or with `-=`."""

    counter: e.Variable
    first: e.Expr
    operator: str
    limit: e.Expr
    step: e.Expr
    declares: bool
    canonical: bool
    """Its header is written as both OpenMP and OpenACC demand."""

    @property
    def rising(self) -> bool:
        return "<" in self.operator

    @property
    def unit_step(self) -> bool:
        return isinstance(self.step, e.Literal) and self.step.value == 1

    @property
    def inputs(self) -> list[e.Variable]:
        parts = (self.first, self.limit, self.step)
        return [variable for part in parts for variable in mentioned_variables(part)]


def counted(loop: s.Stmt | None) -> Counted | None:
    if not isinstance(loop, s.Loop) or loop.keyword != "for" or not loop.test or not loop.step:
        return None
    start = _start(loop.start)
    if start is None:
        return None
    counter, first = start
    step, test = _step(loop.step, counter), _test(loop.test, counter)
    if not (step and test and counter.name and t.is_integer(counter.type)):
        return None
    (rising, size), (operator, limit, canonical) = step, test
    declares = isinstance(loop.start, s.Declare)
    form = Counted(counter, first, operator, limit, size, declares, canonical and loop.plain)
    if operator == "!=" and form.unit_step:
        form = form._replace(operator="<" if rising else ">", canonical=False)
    pure = all(map(is_pure, (first, limit, size))) and counter not in form.inputs
    fits = form.operator != "!=" and form.rising == rising and t.is_integer(limit.type)
    return form if pure and fits else None


def entry_test(form: Counted) -> e.Expr:
    """Whether the loop runs at all."""
    first = without_implicit_casts(form.first)
    if isinstance(first, e.Literal):
        return e.Binary(t.INT, _MIRRORED[form.operator], form.limit, first)
    same = first.type.name == form.counter.type.name or not t.is_unsigned(form.counter.type)
    return e.Binary(
        t.INT, form.operator, first if same else e.Cast(form.counter.type, first), form.limit
    )


def _start(start: s.Stmt | None) -> tuple[e.Variable, e.Expr] | None:
    if isinstance(start, s.Declare) and len(start.declarators) == 1:
        variable, value = start.declarators[0]
        return None if value is None else (variable, value)
    assign = start.expr if isinstance(start, s.Evaluate) else None
    if isinstance(assign, e.Assign) and assign.operator == "=" and isinstance(assign.target, e.Ref):
        return assign.target.variable, assign.value
    return None


def _is(expr: e.Expr, counter: e.Variable) -> bool:
    expr = without_implicit_casts(expr)
    return isinstance(expr, e.Ref) and expr.variable is counter


def _step(step: e.Expr, counter: e.Variable) -> tuple[bool, e.Expr] | None:
    if isinstance(step, e.Unary) and step.operator in ("++", "--") and _is(step.operand, counter):
        return step.operator == "++", number(1)
    if not isinstance(step, e.Assign) or not _is(step.target, counter):
        return None
    operator, size = step.operator[:-1], without_implicit_casts(step.value)
    if not operator and isinstance(size, e.Binary):
        if _is(size.left, counter):
            operator, size = size.operator, without_implicit_casts(size.right)
        elif size.operator == "+" and _is(size.right, counter):
            operator, size = "+", without_implicit_casts(size.left)
    if operator not in ("+", "-") or not t.is_integer(size.type):
        return None
    if isinstance(size, e.Unary) and size.operator == "-" and not t.is_unsigned(size.type):
        return (operator == "-", size.operand) if isinstance(size.operand, e.Literal) else None
    negative = isinstance(size, e.Unary | e.Literal) and size.span.text.startswith("-")
    return None if negative else (operator == "+", size)


def _test(test: e.Expr, counter: e.Variable) -> tuple[str, e.Expr, bool] | None:
    test = without_implicit_casts(test)
    if not isinstance(test, e.Binary) or test.operator not in _MIRRORED:
        return None
    if _is(test.left, counter):
        return test.operator, test.right, True
    if _is(test.right, counter):
        return _MIRRORED[test.operator], test.left, True
    ahead, limit = without_implicit_casts(test.left), test.right
    if not isinstance(ahead, e.Binary) or ahead.operator != "+" or not _is(ahead.left, counter):
        return None
    room: e.Expr = e.Binary(limit.type, "-", limit, ahead.right)
    if t.is_unsigned(limit.type):
        room = e.Choice(limit.type, e.Binary(t.INT, ">", limit, ahead.right), room, number(0))
    fits = test.operator == "<" or (test.operator == "<=" and not t.is_unsigned(limit.type))
    return (test.operator, room, False) if fits else None


def without_implicit_casts(expr: e.Expr) -> e.Expr:
    while isinstance(expr, e.Cast) and expr.implicit:
        expr = expr.operand
    return expr


def assigned(node: e.Node) -> Iterator[e.Expr]:
    """The targets of its assignments, `++` and `--`."""
    for inner in walk(node):
        if isinstance(inner, e.Assign):
            yield inner.target
        elif isinstance(inner, e.Unary) and is_step(inner):
            yield inner.operand


def escapes(node: e.Node, keywords: tuple[str, ...] = ("break", "continue")) -> Iterator[s.Jump]:
    """The jumps that leave a statement: those in `keywords` that it does not catch, and others."""
    if isinstance(node, s.Jump) and (
        node.keyword in keywords or node.keyword not in ("break", "continue")
    ):
        yield node
    if isinstance(node, s.Loop | s.Switch):
        keywords = tuple(k for k in keywords if k == "continue" and isinstance(node, s.Switch))
    for child in children(node):
        yield from escapes(child, keywords)
