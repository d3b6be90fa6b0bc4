"""Inner loops whose range moves with the iteration, and variables that move with such a loop."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import reduce

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.printer import to_c
from ...ir.walk import is_step, mentioned_variables, walk
from ..paths import number
from .forms import Counted, counted, escapes, without_implicit_casts
from .iterations import changed_by, depends

Terms = Counter[tuple[str, ...]]
"""The coefficient of each product, whose factors are given by their text."""
_MOST_NODES = 60
"""Multiplying out takes time that is exponential in this."""


def from_zero(form: Counted, counter: e.Variable) -> Counted | None:
    """The same number of turns, if the loop's start depends on `counter` but its length not."""
    difference = e.Binary(form.limit.type, "-", form.limit, form.first)
    if not form.rising or not depends(form.first, counter):
        return None
    if sum(1 for _ in walk(difference)) > _MOST_NODES:
        return None
    factors: dict[str, e.Expr] = {}
    length: e.Expr = number(0)
    for names, count in _terms(difference, factors).items():
        if count:
            parts = [number(abs(count))] * (abs(count) > 1 or not names)
            term = reduce(_product, [*parts, *(factors[name] for name in names)])
            length = plus(length, term, "+" if count > 0 else "-")
    return None if depends(length, counter) else form._replace(first=number(0), limit=length)


def _product(left: e.Expr, right: e.Expr) -> e.Expr:
    return e.Binary(right.type, "*", left, right)


def plus(left: e.Expr, right: e.Expr, sign: str = "+") -> e.Expr:
    if _is_zero(right):
        return left
    return right if _is_zero(left) and sign == "+" else e.Binary(left.type, sign, left, right)


def _is_zero(expr: e.Expr) -> bool:
    bare = without_implicit_casts(expr)
    return isinstance(bare, e.Literal) and bare.value == 0


def _terms(expr: e.Expr, factors: dict[str, e.Expr]) -> Terms:
    if isinstance(expr, e.Cast) and t.is_integer(expr.operand.type):
        widens = t.is_integer(expr.type) and (expr.type.size or 0) >= (expr.operand.type.size or 0)
        if widens:
            return _terms(expr.operand, factors)
    if isinstance(expr, e.Literal) and isinstance(expr.value, int):
        return Counter({(): expr.value})
    if not isinstance(expr, e.Binary) or expr.operator not in ("+", "-", "*"):
        factors[to_c(expr)] = expr
        return Counter({(to_c(expr),): 1})
    left, right = _terms(expr.left, factors), _terms(expr.right, factors)
    if expr.operator != "*":
        (left.update if expr.operator == "+" else left.subtract)(right)
        return left
    product: Terms = Counter()
    for one, count in left.items():
        for other, times in right.items():
            product[tuple(sorted((*one, *other)))] += count * times
    return product


def steps_in(node: e.Node) -> dict[e.Variable, e.Unary]:
    """The `++` and `--` that always run with it, of variables that it mentions nowhere else."""
    doubtful = {part for lazy in filter(is_lazy, walk(node)) for part in walk(lazy)}
    nodes = (x for x in walk(node) if x not in doubtful)
    uses = Counter(x.variable for x in walk(node) if isinstance(x, e.Ref))
    steps = ((x.operand, x) for x in nodes if isinstance(x, e.Unary) and is_step(x))
    return {
        name.variable: step
        for name, step in steps
        if isinstance(name, e.Ref) and uses[name.variable] == 1
    }


def is_lazy(node: e.Node) -> bool:
    """Whether a part of it may not be evaluated."""
    is_logical = isinstance(node, e.Binary) and node.operator in ("&&", "||")
    return is_logical or isinstance(node, e.Choice | e.BlockExpr)


def stride_of(variable: e.Variable, body: s.Stmt) -> e.Expr | None:
    """What each run of a loop's body adds to it, if that is always the same."""
    changed = changed_by(body)
    stride: e.Expr = number(0)
    if any(escapes(body)) or (variable.type.size or 0) < (t.INT.size or 0):
        return None
    for statement in (x for x in _in_order(body) if variable in changed_by(x)):
        update = statement.expr if isinstance(statement, s.Evaluate) else None
        if update is not None and (step := steps_in(update).get(variable)):
            stride = plus(stride, number(1), step.operator[0])
        elif isinstance(update, e.Assign) and update.operator in ("+=", "-="):
            is_own = isinstance(update.target, e.Ref) and update.target.variable is variable
            is_steady = changed.isdisjoint(mentioned_variables(update.value))
            if not (is_own and is_steady and t.is_integer(update.value.type)):
                return None
            stride = plus(stride, update.value, update.operator[0])
        elif isinstance(statement, s.Loop) and (whole := _stride_over(variable, statement)):
            stride = plus(stride, whole)
        else:
            return None
    return stride


def _stride_over(variable: e.Variable, loop: s.Loop) -> e.Expr | None:
    """For a loop of fixed length, as over a pixel's channels."""
    form = counted(loop)
    if not (form and form.operator == "<" and form.unit_step and _is_zero(form.first)):
        return None
    if (fold(form.limit) or 0) < 1 or form.counter in {variable, *changed_by(loop.body)}:
        return None
    each = stride_of(variable, loop.body)
    return None if each is None or depends(each, form.counter) else _product(form.limit, each)


def _in_order(statement: s.Stmt) -> Iterator[s.Stmt]:
    if isinstance(statement, s.Block):
        for inner in statement.statements:
            yield from _in_order(inner)
    elif (
        isinstance(statement, s.Loop) and runs_once(statement) and not any(escapes(statement.body))
    ):
        yield from _in_order(statement.body)
    else:
        yield statement


def runs_once(loop: s.Loop) -> bool:
    """As in a macro's `do { ... } while (0)`."""
    return loop.keyword == "do" and loop.test is not None and _is_zero(loop.test)
