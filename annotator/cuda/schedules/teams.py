"""A team of threads takes each iteration, and shares its inner loops.

The team's first lane runs everything else. Where rows are contiguous a team is a warp or a block;
where columns are, neighbouring threads belong to different teams.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from ...analysis.loops.forms import Counted, escapes
from ...analysis.loops.reductions import Reduction, reductions
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.printer import PREFIX
from ...ir.walk import declared_variables, mentioned_variables, statements_of, walk
from ...transform.perforation.iterations import Kept
from ..arguments import changed_variables
from ..device.library import REDUCERS
from ..device.statements import indented
from ..grids import Grid, Segment, accumulates, serial_form, writes_first, writes_memory
from ..subscripts import accesses, certain_accesses, meaning, stride
from .kernel import CONJUNCT, Axis, Kernel, Result, Setting, hoisted, is_simple, regrouped

_WIDE = 16
_SHORTEST = 32
_ENOUGH_ITERATIONS = 1 << 17
"""With this many, one thread for each fills the card."""
_ROWS = [(32, 8, 4), (128, 2, 4), (256, 1, 2), (32, 4, 8), (64, 4, 2), (256, 1, 4)]
_COLUMNS = [(32, 32, 8), (16, 32, 8), (8, 32, 16), (16, 64, 8), (32, 32, 4), (8, 128, 8)]
"""Lanes, teams, and how far the loop is unrolled."""


@dataclass
class _Shared:
    conditions: tuple[e.Expr, ...]
    form: Counted
    loop: s.Loop
    reductions: list[Reduction]
    private: list[e.Variable]
    is_promised: bool


@dataclass
class SharedLoop:
    axis: Axis
    conditions: list[str]
    inputs: list[str]
    results: list[Result]
    body: str
    wide: list[str] = field(default_factory=list)
    wide_body: str = ""
    width: int = 0


def in_teams(grid: Grid, setting: Setting) -> Teams | None:
    found = hoisted(grid.segments)
    if found is None or not grid.dimensions or not grid.is_sized or grid.jumps or grid.last:
        return None
    declared, segments = found
    outside = changed_variables(grid.block) - set(declared_variables(grid.block))
    if _takes_addresses(grid) or not all(map(is_simple, (*grid.private, *outside))):
        return None
    parts = [_shared(segment, segments, grid, setting) or segment for segment in segments]
    if not any(isinstance(part, _Shared) for part in parts):
        return None
    return Teams(grid, setting, declared, parts)


def _takes_addresses(grid: Grid) -> bool:
    """A lane cannot follow a pointer to its leader's variable."""
    taken = (n.operand for n in walk(grid.block) if type(n) is e.Unary and n.operator == "&")
    return any(isinstance(operand, e.Ref) for operand in taken)


def _shared(
    segment: Segment, segments: Sequence[Segment], grid: Grid, setting: Setting
) -> _Shared | None:
    found = serial_form(segment.statement)
    if found is None or found[0].counter in grid.in_order:
        return None
    (form, loop), statement = found, segment.statement
    directive = statement.directive if isinstance(statement, s.Directed) else None
    words = set(directive.name.split()) if directive else set()
    clauses = {clause.name for clause in directive.clauses} if directive else set()
    if clauses & {"linear", "ordered", "firstprivate", "lastprivate"}:
        return None
    is_promised = bool(words & {"for", "loop"}) and not clauses & {"seq", "auto"}
    is_promised &= not accumulates(loop, grid.summed)
    is_promised &= not setting.doubts_loops or "independent" in clauses
    changed = changed_variables(loop.body) - set(declared_variables(loop.body))
    sums = {
        r.target.variable: r
        for r in reductions(loop.body)
        if isinstance(r.target, e.Ref) and r.flag is None
    }
    for clause in directive.clauses_named("reduction") if directive else ():
        operator = "".join(clause.modifiers).replace("-", "+")
        for item in clause.items:
            if (
                not isinstance(item.base, e.Ref)
                or not is_simple(item.base.variable)
                or operator not in REDUCERS
            ):
                return None
            sums[item.base.variable] = Reduction(item.base, operator)
    sums = {variable: reduction for variable, reduction in sums.items() if variable in changed}
    private = [v for v in mentioned_variables(loop.body) if v in changed and v not in sums]
    listed = set(directive.private) if directive else set()
    later = [other.statement for other in segments[segments.index(segment) + 1 :]]
    loose = [v for v in (form.counter, *private) if v not in listed]
    if not all(writes_first(v, statements_of(loop.body)) for v in private if v not in listed):
        return None
    if not all(writes_first(v, later) and not setting.is_mapped(v, grid) for v in loose):
        return None
    if any(setting.is_mapped(v, grid) for v in sums):
        return None
    if not is_promised and (not sums or writes_memory(loop.body, changed)):
        return None
    if setting.keep_order and any(reduction.reorders for reduction in sums.values()):
        return None
    if not is_promised and any(any(accesses(part)) for part in (form.first, form.limit)):
        return None  # the rows of a sparse matrix are usually short
    private += [
        v
        for v in mentioned_variables(loop.body)
        if v in listed and v not in (*private, form.counter)
    ]
    return _Shared(segment.conditions, form, loop, list(sums.values()), private, is_promised)


class Teams(Kernel):
    template, schedule = "teams.cu.j2", "teams"

    def __init__(
        self,
        grid: Grid,
        setting: Setting,
        declared: list[e.Variable],
        parts: list[_Shared | Segment],
    ) -> None:
        super().__init__(grid, setting)
        loops = [part for part in parts if isinstance(part, _Shared)]
        self._state = [*self.own, *declared]
        self.state = "\n".join(
            self.declared(v, f" = {self.own.get(v) or '{}'}") for v in self._state
        )
        along, down = (_contiguous(loops, grid, rows) for rows in (True, False))
        self.across = down > along
        names = ("lanes", "teams", "unroll")
        self.choices = [
            dict(zip(names, x, strict=True)) for x in (_COLUMNS if self.across else _ROWS)
        ]
        self.description = f"a team of threads for each {'column' if self.across else 'row'}"
        self.parts: list[str | SharedLoop] = []
        for is_loop, group in groupby(parts, lambda part: isinstance(part, _Shared)):
            members = list(group)
            serial = [part for part in members if isinstance(part, Segment)]
            self.parts += [self._loop(part) for part in members if isinstance(part, _Shared)]
            self.parts += [] if is_loop else [self.printer.lines(regrouped(serial))]
        self.trips = self.trips_of(loops[0].form)
        self.splits = self._can_split(parts, loops)
        self.fill = ""
        self.splits_into = len(loops[0].reductions)
        self.worthwhile = [f"{self.trips} >= {_SHORTEST}"] if self.trips else []
        if not along or self.across:
            self.worthwhile.append(f"{self.iterations} < {_ENOUGH_ITERATIONS}")

    def mending(self, kept: Kept) -> Teams | None:
        """With the fix-up of its one loop. A block then needs two iterations or more."""
        if len(self.axes) > 1:
            return None
        self.choices = [sizes for sizes in self.choices if sizes["teams"] > 1]
        self.fill = self.printer.lines(kept.fill())
        return self

    def _can_split(self, parts: list[_Shared | Segment], loops: list[_Shared]) -> bool:
        """The pieces are summed before the first lane has run anything."""
        shared = loops[0]
        before = s.Block(
            tuple(x.statement for x in parts[: parts.index(shared)] if isinstance(x, Segment))
        )
        read = {e.root_variable(place) for place, _ in accesses(shared.loop)}
        unseen = not writes_memory(before, self._state) or (
            self.setting.restrict and self.setting.read_only.issuperset(read)
        )
        quiet = not writes_memory(shared.loop.body, changed_variables(shared.loop.body))
        alone = len(loops) == 1 and not self._inputs(shared) and bool(shared.reductions)
        return alone and quiet and unseen and self.trips is not None

    def _inputs(self, shared: _Shared) -> list[e.Variable]:
        own = {
            shared.form.counter,
            *shared.private,
            *(e.root_variable(r.target) for r in shared.reductions),
        }
        return [v for v in mentioned_variables(shared.loop) if v in self._state and v not in own]

    def _body(self, shared: _Shared) -> str:
        rows = self.printer.lines(statements_of(shared.loop.body)).split("\n")
        rows = ["do {", *indented(rows), "} while (0);"] if any(escapes(shared.loop.body)) else rows
        return "\n".join([*map(self.declared, shared.private), *rows])

    def _loop(self, shared: _Shared) -> SharedLoop:
        printer, form = self.printer, shared.form
        loop = SharedLoop(
            self.axis(form),
            [printer.expr(test, CONJUNCT) for test in shared.conditions],
            [printer.name(variable) for variable in self._inputs(shared)],
            [self.result(reduction) for reduction in shared.reductions],
            self._body(shared),
        )
        places = [] if self.across else _runs(shared)
        if places:
            texts = list(dict.fromkeys(map(meaning, places)))
            loop.width = _WIDE // (places[0].type.size or _WIDE)
            loop.wide = list(dict.fromkeys(f"&{printer.expr(place, PREFIX)}" for place in places))
            every = (place for place, _ in accesses(shared.loop.body) if meaning(place) in texts)
            printer.replaced = {x: f"wide{texts.index(meaning(x))}_.at[w_]" for x in every}
            loop.wide_body = self._body(shared)
            printer.replaced = {}
        return loop


def _contiguous(loops: Sequence[_Shared], grid: Grid, along_rows: bool) -> int:
    """How many accesses to a matrix are contiguous along the inner loop, or along the grid."""
    count = 0
    for shared in loops:
        for place, _ in accesses(shared.loop.body):
            named = set(mentioned_variables(place))
            own = not grid.fixed.issuperset(named - {shared.form.counter, e.root_variable(place)})
            counter = shared.form.counter if along_rows else grid.counters[-1]
            size = place.type.size or 0
            count += (
                own and shared.form.counter in named and 0 < abs(stride(place, counter)) <= 4 * size
            )
    return count


def _runs(shared: _Shared) -> list[e.Expr]:
    """The loads that several iterations can make as one."""
    body, form = shared.loop.body, shared.form
    varying = changed_variables(body) | set(declared_variables(body))
    if not (form.rising and form.unit_step) or any(escapes(body)) or writes_memory(body, varying):
        return []
    places = [
        place
        for place in certain_accesses(body)
        if isinstance(place.type, t.ScalarType)
        and place.type.size in (4, 8)
        and stride(place, form.counter) == place.type.size
        and varying.isdisjoint(mentioned_variables(place))
        and len(list(accesses(place))) == 1
    ]
    bound = {n.operand for n in walk(body) if isinstance(n, e.Unary) and n.operator == "&"}
    places = [place for place in places if place not in bound]
    return [place for place in places if place.type.size == places[0].type.size]
