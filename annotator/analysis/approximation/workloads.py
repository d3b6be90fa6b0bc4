"""What a parallel nest spends its time on, and how much of that skipping iterations would save.

A roofline: the time is that of the instructions or of the memory traffic, whichever is longer.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from math import prod
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.printer import to_c
from ...ir.walk import children, declared_variables, extreme_called, is_step, walk
from ..loops.forms import assigned, counted
from ..program import Program
from .strides import SCATTERED, Strides, carried_by, holding_variable

_BALANCE = 8.0
"""Instructions that a card executes in the time that it moves a byte."""
_SECTOR = 32
"""The fewest bytes that it fetches."""
_CACHED = 1 << 15
_LAUNCH = 5e6
"""In bytes that it could have moved."""
_FIXUP = 4.0
_PARALLEL_SPACE, _SERIAL_TRIPS, _SHORT = float(1 << 24), 100.0, 8
_DIVISION, _LIBRARY_CALL = 8.0, 20.0
_LARGEST_FOLLOWED = 5_000
"""In IR nodes, with all calls expanded. A larger function counts as a quarter as many steps."""
_CHEAP_CALLS = ("abs", "min", "max", "floor", "ceil", "trunc", "rint", "fma", "copysign")


class Bound(Enum):
    COMPUTE = "compute-bound"
    REGULAR = "regular memory-bound"
    IRREGULAR = "irregular memory-bound"


Loops = tuple[s.Loop, ...]


class _Access(NamedTuple):
    array: object
    size: int
    write: bool
    strides: Mapping[s.Loop, float]
    """For each loop round it, outermost first."""
    terms: Mapping[s.Loop, frozenset[str]]
    """The parts of its subscripts that move with each."""


class _Stream(NamedTuple):
    """The traffic of one array."""

    size: float
    irregular: bool
    separable: frozenset[s.Loop]
    """The loops in which each iteration has sectors of it that no other needs."""


class _Frame(NamedTuple):
    function: s.Function
    local: frozenset[e.Variable]
    strides: dict[s.Loop, Strides]
    arrays: Mapping[e.Variable, object]
    """What the caller calls the memory that each parameter points to; None if it is local."""


def known_trips(loop: s.Loop) -> int | None:
    form = counted(loop)
    first, limit, step = map(fold, (form.first, form.limit, form.step)) if form else [None] * 3
    if form is None or first is None or limit is None or not step:
        return None
    distance = (limit - first if form.rising else first - limit) + ("=" in form.operator)
    return max(-(-distance // abs(step)), 0)


class Workload:
    def __init__(
        self, program: Program, function: s.Function, nest: s.Directed, parallel: Sequence[s.Loop]
    ) -> None:
        self._program, self._parallel = program, parallel
        self._trips: dict[s.Loop, float] = {}
        self._operations: dict[Loops, float] = {}
        self._subscripting: set[e.Node] = set()
        self._accesses: list[_Access] = []
        directive = nest.directive
        local = frozenset((*declared_variables(nest), *directive.private, *directive.firstprivate))
        self._visit(nest, (), _Frame(function, local, {}, {}), 1.0)
        self._streams = list(self._traffic())
        self._instructions = sum(self._operations.values()) / _BALANCE
        self._bytes = sum(stream.size for stream in self._streams)

    @property
    def bound(self) -> Bound:
        if self._instructions >= self._bytes:
            return Bound.COMPUTE
        irregular = sum(stream.size for stream in self._streams if stream.irregular)
        return Bound.IRREGULAR if 2 * irregular >= self._bytes else Bound.REGULAR

    @property
    def is_slight(self) -> bool:
        """Its launch takes longer than its work. Only sizes that are constants can show that."""
        return max(self._instructions, self._bytes) < _LAUNCH and all(
            known_trips(loop) is not None for loop in self._trips
        )

    def speedup(self, loop: s.Loop, rate: float) -> float:
        """The outputs are all written in any case, by the fix-up."""
        inside = sum(count for loops, count in self._operations.items() if loop in loops)
        writes = (x for x in self._accesses if x.write and x.strides.get(loop))
        filling = sum(_FIXUP * self._count(x) for x in writes)
        instructions = self._instructions - rate * (inside - filling) / _BALANCE
        traffic = self._bytes - rate * sum(x.size for x in self._streams if loop in x.separable)
        return max(self._instructions, self._bytes, 1) / max(instructions, traffic, 1)

    def is_contiguous(self, loop: s.Loop) -> bool:
        """Whether its iterations share lines of the largest array, so that skipping leaves gaps."""
        largest = max(self._accesses, key=lambda x: (self._count(x), x.write), default=None)
        return largest is not None and 0 < largest.strides.get(loop, 0) < _SECTOR

    def _writes_along(self, loop: s.Loop) -> bool:
        return any(x.write and 0 < x.strides.get(loop, 0) < _SECTOR for x in self._accesses)

    def _traffic(self) -> Iterator[_Stream]:
        """Regular accesses of one array share their lines, so the widest stands for all."""
        regular: dict[tuple[object, bool], list[_Access]] = {}
        for access in self._accesses:
            moving = frozenset(loop for loop, stride in access.strides.items() if stride)
            if self._is_irregular(access):
                size = max(access.size, _SECTOR) * self._count(access)
                yield _Stream(size, True, frozenset() if access.write else moving)
            else:
                regular.setdefault((access.array, access.write), []).append(access)
        for (_, write), accesses in regular.items():
            size = max(x.size * self._count(x) for x in accesses)
            separable = (
                loop
                for loop, terms in accesses[0].terms.items()
                if all(x.strides.get(loop, 0) >= _SECTOR for x in accesses)
                and all(x.terms[loop] == terms for x in accesses)
            )
            yield _Stream(size, False, frozenset(() if write else separable))

    def _count(self, access: _Access) -> float:
        return prod(self._trips[x] for x, stride in access.strides.items() if stride)

    def _is_irregular(self, access: _Access) -> bool:
        """Unless a long loop, which a back end can give to a warp's lanes, walks along it."""
        long = [x for x in access.strides if self._trips[x] >= _SHORT]
        if SCATTERED not in access.strides.values():
            # Where an output is walked by another loop, the two cannot both be coalesced.
            parallel = [x for x in long if x in self._parallel]
            lanes = [x for x in parallel if self._writes_along(x)] or parallel[-1:]
            if any(access.strides[x] < _SECTOR for x in lanes):
                return False
        walks = (x for x in long if x not in self._parallel or x is long[-1])
        is_walked = any(0 < access.strides[x] < _SECTOR for x in walks)
        return not is_walked and any(access.strides.values())

    def _visit(self, node: e.Node, loops: Loops, frame: _Frame, weight: float) -> None:
        """`weight` is how often the node runs."""
        if isinstance(node, s.Loop):
            self._loop(node, loops, frame, weight)
            return
        self._operations[loops] = self._operations.get(loops, 0) + weight * self._cost(node)
        if isinstance(node, e.Index):
            self._subscripting.update(walk(node.index))
        inner = children(node)
        if isinstance(node, s.Variants):
            inner = (node.branches[node.active],)
        elif isinstance(node, e.Call):
            self._call(node, loops, frame, weight)
        elif isinstance(node, e.Unary) and node.operator == "&":
            inner = children(node.operand)
        elif isinstance(node, e.Assign) or is_step(node):
            target = next(assigned(node))
            self._access(target, frame, write=True)
            if isinstance(node, e.Assign) and node.operator == "=":
                inner = (*children(target), node.value)
        elif isinstance(node, e.Expr):
            self._access(node, frame, write=False)
        for child in inner:
            self._visit(child, loops, frame, weight)

    def _cost(self, node: e.Node) -> float:
        """Compilers fold a subscript's sums and products into the load."""
        if not isinstance(node, e.Binary | e.Assign):
            is_load = isinstance(node, e.Index) and t.is_scalar(node.type)
            return float(is_load or isinstance(node, e.Choice | e.Unary))
        divisor = node.right if isinstance(node, e.Binary) else node.value
        if node.operator[0] in "/%" and not isinstance(e.without_casts(divisor), e.Literal):
            return _DIVISION
        is_folded = node in self._subscripting and node.operator in ("+", "-", "*")
        return float(node.operator not in ("=", ",") and not is_folded)

    def _loop(self, loop: s.Loop, loops: Loops, frame: _Frame, weight: float) -> None:
        trips: float | None = known_trips(loop)
        if trips is None and loop in self._parallel:
            trips = _PARALLEL_SPACE ** (1 / min(len(self._parallel), 3))
        self._trips[loop] = trips = _SERIAL_TRIPS if trips is None else trips
        seeds = carried_by(loop)
        if loop.start is not None:
            self._visit(loop.start, loops, frame, weight)
        frame = frame._replace(strides={**frame.strides, loop: Strides(loop.body, seeds)})
        for part in filter(None, (loop.test, loop.step, loop.body)):
            self._visit(part, (*loops, loop), frame, weight * trips)

    def _call(self, call: e.Call, loops: Loops, frame: _Frame, weight: float) -> None:
        callee = call.callee
        named = callee if isinstance(callee, e.FunctionRef) else None
        body = named and self._program.body_of(named, frame.function)
        if not body or self._program.summary(body).recursive:
            is_cheap = named and any(word in named.name for word in _CHEAP_CALLS)
            self._operations[loops] += weight * (1 if is_cheap else _LIBRARY_CALL)
            return
        if (size := self._program.summary(body).size) > _LARGEST_FOLLOWED:
            self._operations[loops] += weight * size / 4
            return
        pairs = list(zip(body.parameters, call.arguments, strict=False))
        strides = {
            loop: Strides(body.body, {name: outer.of(value) for name, value in pairs})
            for loop, outer in frame.strides.items()
        }
        arrays = {name: _array(value, frame) for name, value in pairs if t.pointee(name.type)}
        local = frozenset((*declared_variables(body.body), *body.parameters))
        self._visit(body.body, loops, _Frame(body, local, strides, arrays), weight)

    def _access(self, place: e.Expr, frame: _Frame, write: bool) -> None:
        is_load = isinstance(place, e.Unary) and place.operator == "*"
        if not (is_load or isinstance(place, e.Index | e.Member)):
            return
        if isinstance(place.type, t.ArrayType) or any(map(extreme_called, children(place))):
            return
        holder, array = holding_variable(place), _array(place, frame)
        if (
            holder in frame.local
            or array is None
            or (holder and (holder.type.size or SCATTERED) <= _CACHED)
        ):
            return
        strides = {loop: each.address(place) for loop, each in frame.strides.items()}
        terms = {
            loop: frozenset(to_c(term) for term in _terms(place) if each.of(term))
            for loop, each in frame.strides.items()
        }
        self._accesses.append(_Access(array, place.type.size or 4, write, strides, terms))


def _array(place: e.Expr, frame: _Frame) -> object:
    """Equal for the accesses of one array. None for a thread's own."""
    fields = []
    while not isinstance(place, e.Ref):
        if isinstance(place, e.Member) and t.pointee(place.type):
            fields.append(place.field.name)
        inner = [x for x in children(place) if isinstance(x, e.Expr)]
        if not inner:
            return place
        place = inner[0]
    variable = place.variable
    if variable in frame.local and not t.holds_pointers(variable.type):
        return None
    root = frame.arrays.get(variable, variable)
    return (root, *fields) if fields else root


def _terms(expr: e.Expr) -> Iterator[e.Expr]:
    expr = e.without_casts(expr)
    if isinstance(expr, e.Index | e.Member) or (isinstance(expr, e.Unary) and expr.operator == "*"):
        for part in (x for x in children(expr) if isinstance(x, e.Expr)):
            is_sum = isinstance(part, e.Binary) and part.operator in ("+", "-")
            # `a[i + 1][j]` is another row, but `a[i * n + 1]` is the same.
            is_row = isinstance(expr, e.Index) and t.pointee(expr.type) and part is expr.index
            yield from [part] if is_sum and is_row else _terms(part)
    elif isinstance(expr, e.Binary) and expr.operator in ("+", "-"):
        yield from (*_terms(expr.left), *_terms(expr.right))
    else:
        yield expr
