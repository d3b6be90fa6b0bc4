"""A nest of parallel loops with fixed bounds, which becomes one CUDA kernel."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from ..analysis.loops.forms import Counted, assigned, counted, escapes, without_implicit_casts
from ..analysis.loops.reductions import Reduction
from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.arithmetic import fold
from ..ir.source import Span
from ..ir.walk import declared_variables, is_pure, mentioned_variables, statements_of, walk
from .arguments import changed_variables
from .device.library import is_arithmetic
from .subscripts import FAR, accesses, meaning, slope, stride

_SAME_SEGMENT = 32
_WEIGHT_OF_A_LOOP = 32


class Segment(NamedTuple):
    """A statement of the body, and the tests round it that the counters alone decide."""

    conditions: tuple[e.Expr, ...]
    statement: s.Stmt


@dataclass(frozen=True)
class Grid:
    span: Span
    dimensions: tuple[Counted, ...]
    """Outermost first; none for code that one thread runs."""
    body: tuple[s.Stmt, ...]
    fixed: frozenset[e.Variable]
    """The numbers and pointers that the launcher knows, and that the body leaves alone."""
    private: tuple[e.Variable, ...] = ()
    reductions: tuple[Reduction, ...] = ()
    summed: frozenset[e.Variable] = frozenset()
    """The arrays of a reduction."""
    last: tuple[e.Variable, ...] = ()
    hints: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    exact: Grid | None = None
    """For a perforated one: what it was before."""
    in_order: frozenset[e.Variable] = frozenset()
    """The counters of the loops that predict their loads, which threads must not share."""

    @cached_property
    def block(self) -> s.Block:
        return s.Block(self.body)

    @property
    def counters(self) -> list[e.Variable]:
        return [form.counter for form in self.dimensions]

    @cached_property
    def jumps(self) -> bool:
        """Whether an iteration may end early, by `continue`."""
        return any(escapes(self.block))

    def is_known(self, expr: e.Expr, also: Iterable[e.Variable] = ()) -> bool:
        """Whether it can be worked out anywhere, from fixed values and from `also`."""
        loads = any(accesses(expr)) or not is_pure(expr)
        return not loads and self.fixed.union(also).issuperset(mentioned_variables(expr))

    @property
    def is_sized(self) -> bool:
        """Whether the launcher can count its iterations."""
        parts = (part for form in self.dimensions for part in (form.first, form.limit, form.step))
        return all(map(self.is_known, parts))

    @cached_property
    def segments(self) -> list[Segment]:
        def flattened(
            statements: Sequence[s.Stmt], around: tuple[e.Expr, ...]
        ) -> Iterator[Segment]:
            for statement in statements:
                if isinstance(statement, s.Block):
                    yield from flattened(statement.statements, around)
                elif (
                    isinstance(statement, s.If)
                    and statement.otherwise is None
                    and self.is_known(statement.test, self.counters)
                    and (len(statements) == 1 or has_loop(statement))
                ):
                    yield from flattened([statement.then], (*around, *conjuncts(statement.test)))
                else:
                    yield Segment(around, statement)

        return list(flattened(self.body, ()))

    @cached_property
    def guards(self) -> list[e.Expr]:
        """The linear tests of the last two counters on which all of the body depends."""
        first, *others = [segment.conditions for segment in self.segments] or [()]
        shared = (test for test in first if all(test in conditions for conditions in others))
        return [test for test in shared if self._is_linear(test)]

    def _is_linear(self, test: e.Expr) -> bool:
        counters = self.counters[-2:]
        if not isinstance(test, e.Binary) or test.operator not in ("<", "<=", ">", ">="):
            return False
        sides = (test.left, test.right)
        moving = (side for side in sides if not self.is_known(side))
        if not t.is_integer(test.left.type) or any(
            self._may_wrap(n) for x in moving for n in walk(x)
        ):
            return False
        linear = all(
            slope(side, counter, counters) is not None for side in sides for counter in counters
        )
        return linear and self.is_known(test, counters) and not self.is_known(test)

    def _may_wrap(self, node: e.Node) -> bool:
        """As in `(unsigned)(i - 1) < n`, which is false at both ends."""
        if not isinstance(node, e.Expr) or not t.is_unsigned(node.type):
            return False
        if isinstance(node, e.Cast) and not t.is_unsigned(node.operand.type):
            value = without_implicit_casts(node.operand)
            rising = {form.counter: form.first for form in self.dimensions if form.rising}
            least = fold(rising.get(value.variable, value) if isinstance(value, e.Ref) else value)
            return least is None or least < 0
        return isinstance(node, e.Binary | e.Unary) and node.operator == "-"

    def crosses(self, test: e.Expr) -> bool:
        """Whether it depends on both of the last two counters, as the edge of a triangle does."""
        return len(self.dimensions) > 1 and set(self.counters[-2:]) <= set(
            mentioned_variables(test)
        )

    def coalesced(self) -> Grid:
        """With the loop along which the fewest accesses jump innermost."""
        written = set(assigned(self.block))

        def jumps(form: Counted) -> int:
            far = ((x, depth) for x, depth in accesses(self.block) if _is_far(x, form.counter))
            return sum((1 + (place in written)) * _WEIGHT_OF_A_LOOP**depth for place, depth in far)

        if not self.dimensions or self.last:
            return self
        best = min(reversed(self.dimensions), key=jumps)
        return replace(self, dimensions=(*(x for x in self.dimensions if x is not best), best))


def _is_far(place: e.Expr, counter: e.Variable) -> bool:
    distance = stride(place, counter)
    return distance == FAR or abs(distance) > _SAME_SEGMENT


def conjuncts(test: e.Expr) -> list[e.Expr]:
    test = without_implicit_casts(test)
    if isinstance(test, e.Binary) and test.operator == "&&":
        return conjuncts(test.left) + conjuncts(test.right)
    return [test]


def has_loop(node: e.Node) -> bool:
    return any(isinstance(inner, s.Loop) for inner in walk(node))


def writes_memory(node: e.Node, own: Iterable[e.Variable] = ()) -> bool:
    """Whether it may change anything but its own variables, and those in `own`."""
    local = {*declared_variables(node), *own}
    for inner in walk(node):
        if isinstance(inner, e.Opaque | e.Construct) or (
            isinstance(inner, s.Directed) and "atomic" in inner.directive.name
        ):
            return True
        if isinstance(inner, e.Call) and not is_arithmetic(inner):
            takes_numbers = all(isinstance(x.type, t.ScalarType) for x in inner.arguments)
            if not takes_numbers:
                return True
    for target in assigned(node):
        while isinstance(target, e.Index | e.Member) and not isinstance(
            target.base.type, t.PointerType
        ):
            target = target.base
        if not isinstance(target, e.Ref) or target.variable not in local:
            return True
    return False


def writes_first(variable: e.Variable, statements: Iterable[s.Stmt]) -> bool:
    """Whether no statement reads the value that the variable has before them."""
    for statement in (x for x in statements if variable in {*_named(x), *declared_variables(x)}):
        if variable in declared_variables(statement):
            return True
        if isinstance(statement, s.Directed | s.Block):
            inner = [statement.body] if isinstance(statement, s.Directed) else statement.statements
            if not writes_first(variable, filter(None, inner)):
                return False
        elif sets(statement.start if isinstance(statement, s.Loop) else statement, variable):
            return True
        elif not isinstance(statement, s.Loop | s.If) or not _hides(statement, variable):
            return False
    return True


def _named(node: e.Node) -> set[e.Variable]:
    return {inner.variable for inner in walk(node) if isinstance(inner, e.Ref)}


def sets(statement: s.Stmt | None, variable: e.Variable) -> bool:
    assign = statement.expr if isinstance(statement, s.Evaluate) else None
    if (
        not isinstance(assign, e.Assign)
        or assign.operator != "="
        or variable in _named(assign.value)
    ):
        return False
    return isinstance(assign.target, e.Ref) and assign.target.variable is variable


def _hides(statement: s.Loop | s.If, variable: e.Variable) -> bool:
    if isinstance(statement, s.Loop):
        heads, bodies = [statement.start, statement.test, statement.step], [statement.body]
    else:
        heads, bodies = [statement.test], [statement.then, *filter(None, [statement.otherwise])]
    unread = not any(variable in _named(head) for head in heads if head)
    return unread and all(writes_first(variable, statements_of(body)) for body in bodies)


def accumulates(loop: s.Loop, exempt: Collection[e.Variable] = ()) -> bool:
    """Whether its iterations all update one element, whatever a directive may say of it."""
    varying = {*changed_variables(loop), *declared_variables(loop), *exempt}
    updates = (x.expr for x in statements_of(loop.body) if isinstance(x, s.Evaluate))
    return any(
        isinstance(update, e.Assign)
        and isinstance(update.target, e.Index)
        and varying.isdisjoint(mentioned_variables(update.target))
        and (update.operator != "=" or meaning(update.target) in map(meaning, _loads(update.value)))
        for update in updates
    )


def _loads(value: e.Expr) -> Iterator[e.Expr]:
    return (place for place, _ in accesses(value))


def serial_form(statement: s.Stmt) -> tuple[Counted, s.Loop] | None:
    """Of a counted loop that runs to its end, with or without a directive."""
    loop = statement.body if isinstance(statement, s.Directed) else statement
    form = counted(loop)
    if form is None or not isinstance(loop, s.Loop) or any(escapes(loop.body, ("break",))):
        return None
    steady = changed_variables(loop.body).isdisjoint([form.counter, *form.inputs])
    return (form, loop) if steady else None
