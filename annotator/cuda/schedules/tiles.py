"""A block takes a tile of two parallel loops, and stages what its rows and columns reuse.

It suits any nest whose serial loop reads some values by row and others by column, and changes only
its own variables. Each point's operations keep their order.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

from ...analysis.loops.forms import Counted, assigned, escapes
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.printer import ASSIGNMENT, PREFIX, to_c
from ...ir.walk import children, declared_variables, mentioned_variables, statements_of, walk
from ...transform.perforation.iterations import Kept
from ..arguments import changed_variables
from ..device.library import is_arithmetic
from ..grids import Grid, Segment, has_loop, serial_form, writes_first, writes_memory
from ..results import Sizes
from ..subscripts import accesses, certain_accesses, is_access, stride
from .kernel import CONJUNCT, Kernel, Setting, hoisted, is_simple, regrouped, without

_THREADS = 256
_SHARED_BYTES = 48 * 1024
_STATE_BYTES = 256
"""For each thread: half of the registers that it may use."""
_SMALL_TILE = 64
_SMALLEST_SIDE, _SHORTEST = 24, 8
_SHAPES = [
    (128, 128, 16, 2),
    (128, 128, 8, 2),
    (128, 128, 8, 1),
    (128, 128, 16, 1),
    (128, 64, 16, 2),
    (128, 64, 8, 2),
    (64, 64, 16, 2),
    (64, 64, 8, 2),
    (64, 64, 4, 1),
]
"""Rows, columns, the depth of a slice, and the blocks that share a multiprocessor."""


class Load(NamedTuple):
    name: str
    type: str
    place: str
    is_contiguous: bool
    """Along the direction in which its operand is fetched."""


class Operand(NamedTuple):
    name: str
    type: str
    side: str
    along_depth: bool
    loads: list[Load]
    value: str
    """In terms of its loads, so that no arithmetic has to wait for memory."""


class _Match(NamedTuple):
    grid: Grid
    declared: list[e.Variable]
    before: list[Segment]
    main: Segment
    after: list[Segment]
    form: Counted
    body: s.Stmt
    operands: dict[e.Expr, str]
    """With the side of the tile that each runs along."""


def in_tiles(grid: Grid, setting: Setting) -> Tiles | None:
    if len(grid.dimensions) < 2 or not grid.is_sized or grid.jumps or grid.last or grid.summed:
        return None
    outside = changed_variables(grid.block) - set(declared_variables(grid.block))
    if grid.in_order or not all(map(is_simple, (*grid.private, *outside))):
        return None
    for x, y in permutations(reversed(grid.dimensions), 2):
        batches = (form for form in grid.dimensions if form is not x and form is not y)
        match = _match(replace(grid, dimensions=(*batches, y, x)), setting)
        tiles = match and Tiles(match, setting)
        if tiles and tiles.choices:
            return tiles
    return None


def _match(grid: Grid, setting: Setting) -> _Match | None:
    found = hoisted(without(grid.segments, grid.guards))
    if found is None or sum(map(grid.crosses, grid.guards)) > 1:
        return None
    declared, segments = found
    for index, segment in enumerate(segments):
        serial = serial_form(segment.statement)
        later = [other.statement for other in segments[index + 1 :]]
        if serial is None or not _is_uniform(grid, segment, serial[0]):
            continue
        form, loop = serial
        changed = changed_variables(loop.body)
        if any(setting.is_mapped(v, grid) or v in _reduced(grid) for v in changed):
            continue
        if writes_first(form.counter, later) and _is_harmless(loop.body, changed, grid):
            operands = _operands(loop.body, form.counter, grid, declared)
            if operands:
                before, after = segments[:index], segments[index + 1 :]
                return _Match(grid, declared, before, segment, after, form, loop.body, operands)
    return None


def _reduced(grid: Grid) -> set[e.Variable | None]:
    return {e.root_variable(reduction.target) for reduction in grid.reductions}


def _is_uniform(grid: Grid, segment: Segment, form: Counted) -> bool:
    """Whether all the points of a tile run the same iterations."""
    parts = (*segment.conditions, form.first, form.limit, form.step)
    return all(grid.is_known(part, grid.counters[:-2]) for part in parts)


def _is_harmless(body: s.Stmt, changed: set[e.Variable], grid: Grid) -> bool:
    """It also runs for the points beyond the edge, on zeros."""
    for node in walk(body):
        if isinstance(node, e.Call) and not is_arithmetic(node):
            return False
        divides = isinstance(node, e.Binary | e.Assign) and node.operator[0] in "/%"
        divisor = children(node)[-1] if divides else None
        if (
            isinstance(divisor, e.Expr)
            and t.is_integer(divisor.type)
            and not _is_floating(node)
            and not grid.is_known(divisor)
        ):
            return False
    simple = all(map(is_simple, declared_variables(body)))
    return simple and not (has_loop(body) or any(escapes(body)) or writes_memory(body, changed))


def _is_floating(node: e.Node) -> bool:
    return isinstance(node, e.Expr) and t.is_floating(node.type)


def _operands(
    body: s.Stmt, depth: e.Variable, grid: Grid, declared: Sequence[e.Variable]
) -> dict[e.Expr, str] | None:
    """The largest expressions that load from memory, and are the same along a row or a column."""
    y, x = grid.counters[-2:]
    varying = {
        *declared,
        *grid.private,
        *changed_variables(grid.block),
        *declared_variables(body),
    } - {depth}
    certain = {to_c(place) for place in certain_accesses(body)}
    found: dict[e.Expr, str] = {}

    def collect(node: e.Node) -> bool:
        places = [place for place, _ in accesses(node)]
        named = set(mentioned_variables(node))
        if not places:
            return True
        if (
            isinstance(node, e.Expr)
            and isinstance(node.type, t.ScalarType)
            and not any(assigned(node))
        ):
            safe = certain.issuperset(map(to_c, places)) and varying.isdisjoint(named)
            safe &= all(isinstance(x.type, t.ScalarType) for x in _outermost_accesses(node))
            if safe and not {x, y} <= named and node.type.kind is not t.Arithmetic.BOOL:
                found[node] = "COLUMNS" if x in named else "ROWS"
                return True
        return not is_access(node) and all(map(collect, children(node)))

    if not collect(body):
        return None
    uses = [set(mentioned_variables(operand)) for operand in found]
    return found if all(any({side, depth} <= used for used in uses) for side in (x, y)) else None


class Tiles(Kernel):
    template, schedule, description = "tiles.cu.j2", "tiles", "tiles in shared memory and registers"

    def __init__(self, match: _Match, setting: Setting) -> None:
        super().__init__(match.grid, setting)
        printer = self.printer
        self.use_guards()
        printer.names.claim(match.form.counter, match.form.counter.name)
        self.depth = self.axis(match.form)
        self.conditions = [printer.expr(test, CONJUNCT) for test in match.main.conditions]
        state = [v for v in (*self.own, *match.declared) if v is not match.form.counter]
        counter = [self.declared(match.form.counter)] * (not match.form.declares)
        self.state = [self.declared(variable) for variable in state]
        self.state_names = [printer.name(v) for v in state]
        given = (f"{printer.name(v)} = {x};" for v, x in self.own.items() if x and v in state)
        before = "\n".join([*given, printer.lines(regrouped(match.before))]).strip()
        after = printer.lines(regrouped(match.after))
        self.before, self.after = (x and "\n".join([*counter, x]) for x in (before, after))
        self.writes_before = writes_memory(s.Block(tuple(regrouped(match.before))), state)
        distinct = {to_c(operand): operand for operand in match.operands}
        self.operands = [
            self._operand(index, x, match) for index, x in enumerate(distinct.values())
        ]
        names = dict(zip(distinct, self.operands, strict=True))
        printer.replaced = {x: _element(names[to_c(x)]) for x in match.operands}
        self.body = printer.lines(statements_of(match.body))
        printer.replaced = {}
        lasting = set(mentioned_variables(s.Block((match.body, *regrouped(match.after)))))
        early = set(mentioned_variables(s.Block((*regrouped(match.before), match.body))))
        held = sum(max(v.type.size or 0, 4) for v in state if v in lasting and v in early)
        self.choices = list(
            _fitting(held, [(x.type.size or 0, match.operands[x]) for x in distinct.values()])
        )
        small = (x["depth"] for x in self.choices if x["rows"] == x["columns"] == _SMALL_TILE)
        self.small_depth = max(small, default=0)
        trips = self.trips_of(match.form)
        self.worthwhile = [f"{axis.count} >= {_SMALLEST_SIDE}" for axis in (self.y, self.x)]
        self.worthwhile += [f"{trips} >= {_SHORTEST}"] if trips else []
        self.fill, self.mends_rows = "", False

    def mending(self, kept: Kept) -> Tiles | None:
        """With the fix-up of a perforated side. Tiles that are not launched would leave seams."""
        if self.in_strips or all(x is not kept.sieve.header for x in self.grid.dimensions[-2:]):
            return None
        self.mends_rows = self.grid.dimensions[-2] is kept.sieve.header
        self.fill = self.printer.lines(kept.fill())
        return self

    def _operand(self, index: int, value: e.Expr, match: _Match) -> Operand:
        printer, side = self.printer, match.operands[value]
        places = {to_c(place): place for place in _outermost_accesses(value)}
        across = self.grid.dimensions[-2 if side == "ROWS" else -1]

        def near(form: Counted) -> int:
            return sum(
                0 < abs(stride(x, form.counter)) <= 4 * (x.type.size or 0) for x in places.values()
            )

        form = match.form if near(match.form) > near(across) else across
        root = e.root_variable(next(iter(places.values())))
        name = f"{printer.name(root) if root else 'operand'}{index}_"
        loads = {
            text: Load(
                f"{name}next{number or ''}_",
                printer.declaration(place.type),
                printer.expr(place, PREFIX),
                form.rising and form.unit_step and stride(place, form.counter) == place.type.size,
            )
            for number, (text, place) in enumerate(places.items())
        }
        printer.replaced = {
            x: f"{loads[to_c(x)].name}[s_].at[w_]" for x in _outermost_accesses(value)
        }
        text = printer.expr(value, ASSIGNMENT)
        printer.replaced = {}
        type_ = printer.declaration(value.type)
        return Operand(name, type_, side, form is match.form, list(loads.values()), text)


def _outermost_accesses(node: e.Node) -> Iterator[e.Expr]:
    if isinstance(node, e.Expr) and is_access(node):
        yield node
    else:
        for child in children(node):
            yield from _outermost_accesses(child)


def _element(operand: Operand) -> str:
    index = "r_" if operand.side == "ROWS" else "c_"
    return f"{operand.name}[{index} / 4].at[{index} % 4]"


def _fitting(held: int, operands: Sequence[tuple[int, str]]) -> Iterator[Sizes]:
    """`held` is the bytes of each point's variables, and `operands` their sizes and sides."""
    for rows, columns, depth, resident in _SHAPES:
        sides = {"ROWS": rows, "COLUMNS": columns}
        shared = sum(2 * depth * (sides[side] + 4) * size for size, side in operands)
        fragments = sum(sides[side] // 16 * size for size, side in operands)
        state = held * rows * columns // _THREADS
        crowded = resident > 1 and state + fragments > _STATE_BYTES + 64
        if shared <= _SHARED_BYTES and state <= 2 * _STATE_BYTES and not crowded:
            yield {"rows": rows, "columns": columns, "depth": depth, "resident": resident}
