"""A perforated grid whose fix-up needs the values of neighbouring threads.

Along x they come by shuffles. Across warps they come from memory after a barrier, and the gaps
between two blocks are filled by the one that ends later.
"""

from __future__ import annotations

from dataclasses import replace

from ...analysis.loops.forms import Counted
from ...ir import expressions as e
from ...ir import types as t
from ...transform.perforation.iterations import Kept, Lanes
from ..device.statements import indented
from ..grids import Grid, has_loop
from .kernel import Kernel, Setting


def with_rows_along(grid: Grid, form: Counted) -> Grid:
    """The perforated loop is made the last but one, unless it is the last."""
    *outer, last = grid.dimensions
    if form is last:
        return grid
    return replace(grid, dimensions=(*(x for x in outer if x is not form), form, last))


class Mended(Kernel):
    template, schedule = "mended.cu.j2", "mended"

    def __init__(self, grid: Grid, setting: Setting, kept: Kept) -> None:
        super().__init__(grid, setting)
        printer = self.printer
        self.along_x = grid.dimensions[-1] is kept.sieve.header
        self.description = "perforated, and mended " + (
            "by shuffles" if self.along_x else "by rows"
        )
        rows = (2,) if has_loop(grid.block) else (4, 8, 2)
        sizes = [{"threads": 256, "points": points} for points in rows]
        self.choices = (
            [{"threads": 256}, {"threads": 128}, {"threads": 512}] if self.along_x else [*sizes]
        )
        self.body = printer.lines(grid.body)
        if grid.jumps:
            self.body = "\n".join(["do {", *indented(self.body.split("\n")), "} while (0);"])
        self.fill = printer.lines(kept.fill())
        self.fill_by_shuffles = self._shuffled(kept) if self.along_x else ""

    def _shuffled(self, kept: Kept) -> str:
        is_own = e.Literal(t.INT, None, "")
        passed: dict[e.Expr, tuple[e.Expr, int]] = {}

        def neighbour(own: e.Expr, side: int) -> e.Expr:
            placeholder = e.Literal(own.type, None, "")
            passed[placeholder] = own, side
            return placeholder

        statements, printer = kept.fill(Lanes(is_own, neighbour)), self.printer
        printer.replaced = {is_own: "inside_"} | {
            x: f"annotate::beside({printer.expr(own)}, {side})" for x, (own, side) in passed.items()
        }
        text = printer.lines(statements)
        printer.replaced = {}
        return text
