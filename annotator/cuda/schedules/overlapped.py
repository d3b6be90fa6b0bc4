"""A perforated grid that keeps its outputs in registers until their fix-up is known.

The iterations just beyond a thread's run of rows, or beyond a warp's lanes, are computed twice. So
nothing waits, but the iterations must not read what they write.
"""

from __future__ import annotations

from collections.abc import Sequence

from ...ir import types as t
from ...transform.perforation.iterations import Kept
from ..grids import Grid
from .kernel import Kernel, Setting
from .points import is_light

_LIGHT = [(256, 8), (128, 8), (256, 4), (128, 16)]
_HEAVY = [(128, 16), (128, 8), (128, 32), (256, 16)]
"""Threads, and the points of each."""
_LONG_GAP = 9


def overlapped(grid: Grid, setting: Setting, kept: Kept) -> Overlapped | None:
    if not setting.restrict or grid.reductions or grid.summed or not kept.can_be_held:
        return None
    return Overlapped(grid, setting, kept)


def _shapes(
    light: bool, along_x: bool, gap: int, looks_back: bool, outputs: Sequence[t.Type]
) -> list[tuple[int, int]]:
    shapes = _LIGHT if light else _HEAVY
    if along_x:
        return [(threads, max(points // (2 if light else 8), 1)) for threads, points in shapes]
    # Where memory is the limit, many short threads beat fewer repeated rows. Bytes are not.
    if not light or all((output.size or 0) < 4 for output in outputs):
        return shapes
    points = 4 if gap < 2 else 2 if gap < _LONG_GAP or looks_back else 1
    return [(256, points), (256, 2 * points), (128, points), *shapes]


class Overlapped(Kernel):
    template, schedule = "overlapped.cu.j2", "overlapped"

    def __init__(self, grid: Grid, setting: Setting, kept: Kept) -> None:
        super().__init__(grid, setting)
        printer, held = self.printer, kept.held()
        self.along_x = grid.dimensions[-1] is kept.sieve.header
        way = "by shuffles" if self.along_x else "along each thread's rows"
        self.description = f"perforated, and mended {way}"
        self.unrolls = is_light(grid.exact or grid)
        gap, outputs = kept.sieve.longest_gap, [own.type for _, own, _ in held.values]
        shapes = _shapes(self.unrolls, self.along_x, gap, held.looks_back, outputs)
        self.choices = [
            {"threads": threads, "points": points} for threads, points in dict.fromkeys(shapes)
        ]
        self.looks_back = held.looks_back
        self.values = [
            [printer.names.claim(x.variable, x.variable.name) for x in three]
            for three in held.values
        ]
        self.types = [printer.declaration(three[0].type) for three in held.values]
        self.body = printer.lines(held.computing)
        self.stores = printer.lines(held.storing)
