"""Finds the characteristic loops: the outermost in which one thread combines a series of loads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from math import prod

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.directives import Directive, Role
from ...ir.substitution import substituted
from ...ir.walk import compiled_children, declared_variables, walk
from ..approximation.strides import Strides, carried_by
from ..approximation.workloads import known_trips
from ..loops.forms import Counted, assigned, counted, escapes
from ..loops.obstacle import Obstacle
from ..loops.perforations import ParallelLoop, parallel_loops
from .arrays import Arrays

MOST_LANES = 16
_HARMLESS_CLAUSES = frozenset(
    {"seq", "auto", "independent", "vector", "worker", "reduction", "collapse", "simdlen"}
    | {"safelen", "aligned", "schedule", "partial", "full", "num_threads"}
)
_INNER_DIRECTIVES = frozenset(
    {"acc loop", "omp simd", "omp unroll", "omp parallel for", "omp parallel for simd"}
)


@dataclass(frozen=True, eq=False)
class Window:
    loops: tuple[s.Loop, ...]
    """One, or two whose iterations count as one series, row by row."""
    arrays: Arrays

    @property
    def loop(self) -> s.Loop:
        return self.loops[0]

    @property
    def forms(self) -> list[Counted]:
        return list(filter(None, map(counted, self.loops)))

    @property
    def trips(self) -> int | None:
        each = [fixed_trips(loop, self.arrays) for loop in self.loops]
        return None if None in each else prod(filter(None, each)) * (0 not in each)

    @property
    def subject(self) -> str:
        names = [f"`{form.counter.name}`" for form in self.forms]
        return f"the {'window' if len(names) > 1 else 'loop'} over {' and '.join(names)}"


def fixed_trips(loop: s.Loop, arrays: Arrays) -> int | None:
    """Its header may name constants, as in `constexpr int RADIUS = 2`."""

    def resolved(seen: frozenset[e.Variable], node: e.Node) -> e.Node | None:
        if isinstance(node, e.Ref) and (variable := node.variable) not in seen:
            value = variable.value or arrays.constants.get(variable)
            if value is not None:
                known = substituted(value, partial(resolved, seen | {variable}))
                return node if fold(known) is None else known
        return node if node is loop.body else None

    return known_trips(substituted(loop, partial(resolved, frozenset())))


def moves(place: e.Expr, strides: Strides) -> float:
    """By how many bytes; for a getter or a pointer, by how much its operands do."""
    is_call_or_pointer = isinstance(place, e.Call) or t.pointee(place.type) is not None
    return strides.of(place) if is_call_or_pointer else strides.address(place)


def along(loop: s.Loop) -> Strides:
    return Strides(loop.body, carried_by(loop))


def lanes_round(load: e.Expr, loop: s.Loop, arrays: Arrays) -> list[s.Loop] | None:
    """The loops within it that hold the load; None unless they are short, as over colours."""
    inner = [x for x in walk(loop.body) if isinstance(x, s.Loop) and load in walk(x)]
    trips = [
        fixed_trips(x, arrays) if load in walk(x.body) and is_regular(x) else None for x in inner
    ]
    return inner if all(trips) and prod(filter(None, trips)) <= MOST_LANES else None


def is_regular(loop: s.Loop) -> bool:
    try:
        check_regular(loop)
    except Obstacle:
        return False
    return True


def check_regular(loop: s.Loop) -> None:
    form = counted(loop)
    changed = {x.variable for x in assigned(loop.body) if isinstance(x, e.Ref)}
    if form is None and loop.keyword == "for":
        raise Obstacle("its header is not of the form `for (k = FIRST; k < LIMIT; k += STEP)`")
    if form is None or not changed.isdisjoint([form.counter, *form.inputs]):
        raise Obstacle("the number of its iterations is not known when it starts")
    for jump in (x for x in escapes(loop.body, ("break",)) if x.keyword != "return"):
        raise Obstacle("it may stop early, on ", jump.span)


def is_under_if(loop: s.Loop) -> bool:
    """Whether `#if` lines stand among its own, as round a `#pragma unroll`."""
    return not loop.exact and not loop.span.macro and loop.span.text.startswith("for")


def can_be_dropped(directive: Directive) -> bool:
    """For the directive of an inner loop: whether the code means the same without it."""
    if directive.name.split()[0] not in ("omp", "acc"):
        return directive.role is not Role.HINT
    is_own = directive.name in _INNER_DIRECTIVES
    return is_own and _HARMLESS_CLAUSES.issuperset(clause.name for clause in directive.clauses)


class Search:
    """Within the code of one thread."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self._parallel = {x.loop for x in parallel_loops(arrays.function) if _makes_threads(x)}
        self.passed_over: list[tuple[s.Loop, Obstacle]] = []

    def windows(self, node: e.Node) -> Iterator[Window]:
        if isinstance(node, s.Loop) and self._has_series(node) and self._combines(node):
            try:
                if window := self.at(node):
                    yield window
                    return
            except Obstacle as obstacle:
                self.passed_over.append((node, obstacle))
        inner = compiled_children(node)
        for child in (child for child in inner if isinstance(child, s.Stmt)):
            for window in self.windows(child):
                if isinstance(node, s.Loop) and self._gathers_channels(node, window.loop):
                    cause = f"its channels are not known to be at most {MOST_LANES}, on "
                    if all(loop is not node for loop, _ in self.passed_over):
                        self.passed_over.append((node, Obstacle(cause, window.loop.span)))
                else:
                    yield window

    def _gathers_channels(self, outer: s.Loop, inner: s.Loop) -> bool:
        """One channel says nothing of the next, so their loop is no series."""
        is_inside = inner in _outermost_loops(outer.body) and self.is_serial(outer)
        results = (x for x in assigned(inner.body) if not isinstance(x, e.Ref))
        own = declared_variables(outer)
        lasts = any(e.root_variable(place) not in own for place in results)
        return (
            is_inside and lasts and self._combines(outer) and self._is_over_channels(inner, outer)
        )

    def at(self, loop: s.Loop) -> Window | None:
        """None if its loads lie in longer loops of their own."""
        check_divisible(loop)
        inner = [x for x in _outermost_loops(loop.body) if self._has_series(x)]
        if len(inner) == 1 and self._is_row(inner[0], loop):
            return Window((loop, inner[0]), self.arrays)
        direct = (x for x in self._series(loop) if lanes_round(x, loop, self.arrays) is not None)
        is_outermost = all(
            lanes_round(x, loop, self.arrays) is not None for y in inner for x in self._series(y)
        )
        return Window((loop,), self.arrays) if any(direct) and is_outermost else None

    def _series(self, loop: s.Loop) -> list[e.Expr]:
        strides = along(loop)
        return [load for load in self.arrays.loads(loop.body) if moves(load, strides)]

    def _has_series(self, loop: s.Loop) -> bool:
        return bool(self._series(loop))

    def _combines(self, loop: s.Loop) -> bool:
        """A loop with an output for each iteration only lines up the items of one thread."""
        strides = along(loop)
        stores = self.arrays.stores(loop.body)
        return self.is_serial(loop) and not any(moves(place, strides) for place in stores)

    def is_serial(self, loop: s.Loop) -> bool:
        return self._parallel.isdisjoint(walk(loop))

    def _is_row(self, inner: s.Loop, outer: s.Loop) -> bool:
        form = counted(inner)
        if form is None or not is_regular(inner) or self._is_over_channels(inner, outer):
            return False
        changed = {x.variable for x in assigned(outer) if isinstance(x, e.Ref)}
        if not changed.union(declared_variables(outer)).isdisjoint(form.inputs):
            return False
        return any(
            lanes_round(load, inner, self.arrays) is not None for load in self._series(inner)
        )

    @staticmethod
    def _is_over_channels(inner: s.Loop, outer: s.Loop) -> bool:
        """Each of its iterations has a result of its own, which the outer loop keeps adding to."""
        own, around = along(inner), along(outer)
        places = (x for x in assigned(inner.body) if not isinstance(x, e.Ref))
        return any(moves(place, own) and not moves(place, around) for place in places)


def _makes_threads(loop: ParallelLoop) -> bool:
    is_inner = any(outer.statement is not loop.statement for outer in loop.outer)
    return not (is_inner and can_be_dropped(loop.statement.directive))


def check_divisible(loop: s.Loop) -> None:
    """Its body is written twice, and runs in order."""
    check_regular(loop)
    for node in walk(loop.body):
        if isinstance(node, s.Labelled) and node.label not in ("case", "default"):
            raise Obstacle("it has a label, on ", node.span)
        declared = node.declarators if isinstance(node, s.Declare) else ()
        if any(variable.key and not variable.type.const for variable, _ in declared):
            raise Obstacle("it has a static variable, on ", node.span)
        if isinstance(node, s.Directed) and not _may_be_inside(node.directive):
            raise Obstacle(f"it holds `#pragma {node.directive.name}`, on ", node.span)


def _may_be_inside(directive: Directive) -> bool:
    return directive.role is Role.HINT or "atomic" in directive.name or can_be_dropped(directive)


def _outermost_loops(node: e.Node) -> Iterator[s.Loop]:
    if isinstance(node, s.Loop):
        yield node
        return
    inner = compiled_children(node)
    for child in inner:
        yield from _outermost_loops(child)
