"""Each thread takes a short run of iterations, next to those of its neighbours.

The run lies along the outermost of three loops, so a stencil finds its neighbours in registers.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import prod

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.walk import children, mentioned_variables, walk
from ..arguments import Passing, changed_variables
from ..device.library import is_arithmetic
from ..device.statements import indented
from ..grids import Grid, has_loop, writes_memory
from ..offsets import anchored
from ..results import Sizes
from ..subscripts import accesses, is_access
from .kernel import Kernel, Setting, regrouped, without

_WARP, _LARGEST_BLOCK, _LONGEST_RUN = 32, 1024, 32
_LARGEST_LIGHT_BODY = 400
"""In IR nodes."""
_CHOICES: dict[int, list[tuple[int, int, int]]] = {
    1: [(256, 0, 4), (256, 0, 1), (256, 0, 8), (128, 0, 4), (512, 0, 2)],
    2: [(256, 128, 8), (256, 256, 4), (128, 128, 8), (256, 64, 8), (256, 256, 16), (128, 128, 4)],
    3: [
        (256, 64, 8),
        (256, 128, 4),
        (256, 32, 8),
        (512, 128, 8),
        (256, 64, 16),
        (512, 64, 4),
        (256, 64, 4),
        (128, 32, 8),
    ],
}
"""Threads, the most of them along x, and points, by the number of loops."""


class Points(Kernel):
    template, schedule = "points.cu.j2", "points"

    def __init__(self, grid: Grid, setting: Setting, *, plain: bool = False) -> None:
        super().__init__(grid, setting)
        depth = len(self.axes)
        light = not plain and depth <= 3 and is_light(grid.exact or grid)
        self.run = self.axes[-min(depth, 3)]
        self.index = ("x_", "y_", "z_", f"z_ % {self.run.count}")[min(depth, 4) - 1]
        self.in_strips, self.lead = False, 0
        self.strides = bool(grid.reductions) or not grid.is_sized
        self.planes = " * ".join(axis.count for axis in self.axes[:-2])
        self.choices = list(self._choices(light, plain))
        self.description = "several points a thread" if light else "one point a thread"
        self.body = self._lines(grid.body) + self._last_values()
        self.full: str | None = None
        self.store = self.result_type = ""
        self.anchors: list[str] = []
        self._is_prefetched = False
        if plain or grid.last:
            return
        self.use_guards()
        self.in_strips &= not self.strides
        first = grid.dimensions[-1]
        if depth > 1 and not (self.in_strips or self.strides) and first.rising and first.unit_step:
            self.lead = (fold(first.first) or 0) % _WARP
        if light or self.guards:
            self._anchor(light)
            self._unguarded(list(regrouped(without(grid.segments, grid.guards))), light)
            self.printer.replaced = {}

    def _choices(self, light: bool, plain: bool) -> Iterator[Sizes]:
        depth = min(len(self.axes), 3)
        shapes = [*([] if plain else self._hinted()), *_CHOICES[depth]]
        found = (
            {"threads": threads}
            | ({"width": width} if depth > 1 else {})
            | ({"points": points} if light else {})
            for threads, width, points in shapes[: 1 if plain else None]
        )
        yield from {tuple(sizes.items()): sizes for sizes in found}.values()

    def _hinted(self) -> Iterator[tuple[int, int, int]]:
        """Mint's tile is a block's share of the iterations, and its chunk a thread's."""
        tile, chunk = (self.grid.hints.get(name, ()) for name in ("tile", "chunksize"))
        if tile or chunk:
            shape = [size // (chunk[k : k + 1] or (1,))[0] for k, size in enumerate(tile)] or [256]
            threads = min(max(_power_of_two(prod(shape[:2])), _WARP), _LARGEST_BLOCK)
            points = min(prod(chunk) * prod(shape[2:]), _LONGEST_RUN)
            yield threads, min(_power_of_two(shape[0]), threads), points

    def _lines(self, statements: Sequence[s.Stmt]) -> str:
        text = self.printer.lines(statements)
        return (
            "\n".join(["do {", *indented(text.split("\n")), "} while (0);"])
            if self.grid.jumps
            else text
        )

    def _last_values(self) -> str:
        kept = [v for v in self.grid.last if self.setting.argument(v).passing is Passing.OBJECT]
        ranges = dict(zip(self.grid.counters, self.axes, strict=True))
        rows = []
        for variable in (v for v in kept if v in self.own or v in ranges):
            name, axis = self.printer.name(variable), ranges.get(variable)
            value = f"{axis.range}.at({axis.count})" if axis else name
            source = f"annotate::temporary({value})" if axis else f"&{name}"
            rows.append(f"  memcpy({name}_at_, {source}, sizeof {name});")
        is_last = " && ".join(f"{x.name} == {x.range}.at({x.count} - 1)" for x in self.axes)
        return "\n".join(["", f"if ({is_last}) {{", *rows, "}"]) if rows else ""

    def _anchor(self, light: bool) -> None:
        grid = self.grid
        run = grid.dimensions[-min(len(self.axes), 3)]
        if light and len(self.axes) > 1 and run.rising and run.unit_step:
            arrays = (grid.fixed | self.printer.shared) - grid.summed
            found = anchored(grid, run.counter, arrays, self.printer)
            self.anchors, self.printer.replaced = found.declarations, found.places
            # So many loads cannot all wait in registers.
            self._is_prefetched = self.setting.restrict and bool(found.prefetches)
            self.anchors += found.prefetches if self._is_prefetched else []

    def _unguarded(self, statements: list[s.Stmt], light: bool) -> None:
        *first, last = statements or [s.Evaluate(None)]
        store = last.expr if isinstance(last, s.Evaluate) else None
        waits = light and not self._is_prefetched
        if not (waits and isinstance(store, e.Assign) and self._can_wait(store, first)):
            self.full = self._lines(statements)
            return
        target, value = store.target, store.value
        if store.operator != "=":
            value = e.Binary(store.type, store.operator[:-1], target, value)
        self.result_type = self.printer.declaration(target.type)
        self.full = f"{self.printer.lines(first)}\nresults_[p_] = {self.printer.expr(value, 1)};"
        self.store = f"{self.printer.expr(target)} = results_[p_];"

    def _can_wait(self, store: e.Assign, before: list[s.Stmt]) -> bool:
        """Whether it is the only write to memory. Other iterations do not depend on it."""
        grid, target = self.grid, store.target
        if grid.jumps or not is_access(target) or not isinstance(target.type, t.ScalarType):
            return False
        steady = grid.fixed.union(grid.counters, self.printer.shared) - changed_variables(
            grid.block
        )
        parts = [part for part in children(target) if isinstance(part, e.Expr)]
        known = steady.issuperset(mentioned_variables(target)) and not any(
            any(accesses(x)) for x in parts
        )
        own = [*self.own, *filter(None, (e.root_variable(r.target) for r in grid.reductions))]
        rest = s.Block((*before, *map(s.Evaluate, (store.value, *parts))))
        return known and e.root_variable(target) not in grid.summed and not writes_memory(rest, own)


def is_light(grid: Grid) -> bool:
    nodes = list(walk(grid.block))
    calls = any(isinstance(node, e.Call) and not is_arithmetic(node) for node in nodes)
    return not (calls or has_loop(grid.block)) and len(nodes) <= _LARGEST_LIGHT_BODY


def _power_of_two(size: int) -> int:
    return 1 << max(size - 1, 0).bit_length()
