"""Perforates a kernel's grids: fewer threads for a dimension, fewer turns for an inner loop."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ..analysis.loops.forms import Counted, counted
from ..analysis.loops.iterations import Iteration
from ..analysis.loops.obstacle import Obstacle
from ..analysis.loops.perforations import ParallelLoop, parallel_loops
from ..analysis.program import Program
from ..ir import expressions as e
from ..ir import statements as s
from ..ir.directives import Directive
from ..ir.substitution import substituted
from ..ir.walk import declared_variables, mentioned_variables, statements_of, walk
from ..spelling import fresh_name
from ..transform.perforation.iterations import Kept, Style
from ..transform.perforation.nests import PerforatedNest, effects_for, for_inner_mending
from .grids import Grid
from .sites import Site


class Thinned(NamedTuple):
    grid: Grid
    mender: Kept | None = None
    """Set if the skipped outputs are still to be filled, from those of other threads."""
    sequel: Grid | None = None
    """Fills them instead, where the launcher cannot count the blocks that would wait."""


class Perforations:
    def __init__(self, program: Program, site: Site) -> None:
        self._program = program
        self._function = function = site.function
        every = parallel_loops(function)
        self._loops = [x for x in every if x.kernel is site.statement and x.requests]
        self._done: set[ParallelLoop] = set()
        variables = (*mentioned_variables(function.body), *declared_variables(function.body))
        self._taken = {variable.name for variable in variables}

    def left_exact(self) -> list[Directive]:
        return [loop.requests[0].directive for loop in self._loops if loop not in self._done]

    def forget(self) -> None:
        """For a translation that starts again."""
        self._done.clear()

    def _fresh(self, wanted: str) -> str:
        return fresh_name(self._taken, wanted.lstrip("_"))

    def _dimension(self, grid: Grid) -> tuple[ParallelLoop, Counted] | None:
        for loop in (x for x in self._loops if x.loop.span.overlaps(grid.span)):
            own = counted(loop.loop)
            for form in (x for x in grid.dimensions if own and x.counter is own.counter):
                return loop, form
        return None

    def reads_neighbours(self, grid: Grid) -> bool:
        found = self._dimension(grid)
        return found is not None and found[0].requests[0].reads_neighbours

    def suit(self, grids: list[Grid], whole: Grid) -> bool:
        """Whether these parts of a nest can be perforated as the whole of it is asked to be."""
        for loop in (x for x in self._loops if x.loop.span.overlaps(whole.span)):
            if not any(node is loop.statement for grid in grids for node in walk(grid.block)):
                done = set(self._done)
                try:
                    return all(self.thinned(grid).grid is not grid for grid in grids)
                finally:
                    self._done = done
        return True

    def with_inner_loops(self, grid: Grid) -> Grid:
        """Those that are no dimension of the grid. Their fix-up follows them in the kernel."""
        by_statement = {loop.statement: loop for loop in self._loops}
        hints = {loop.requests[0].directive for loop in self._loops}

        def perforate(node: e.Node) -> e.Node | None:
            if isinstance(node, s.Directed) and node.directive in hints and node.body:
                return substituted(node.body, perforate)
            loop = by_statement.get(node) if isinstance(node, s.Directed) else None
            if isinstance(node, s.Loop):  # one thread runs it, without its directive
                loop = next((x for x in self._loops if x.loops[0] is node), None)
            if loop is None:
                return None
            style = Style(inline=True, share=for_inner_mending)
            nest = PerforatedNest(self._program, loop, loop.requests[0], self._fresh, style)
            self._done.add(loop)
            parts = (nest.computing, *filter(None, [nest.mending]))
            bare = (part.body if isinstance(node, s.Loop) else part for part in parts)
            return s.Block(tuple(filter(None, bare)))

        body = tuple(substituted(statement, perforate) for statement in grid.body)
        return grid if body == grid.body else replace(grid, body=body)

    def thinned(self, grid: Grid) -> Thinned:
        """The same grid if there is nothing to do, or if it cannot be done."""
        found = self._dimension(grid)
        if found is None:
            return Thinned(grid)
        loop, form = found
        request = loop.requests[0]
        sums = filter(None, (e.root_variable(reduction.target) for reduction in grid.reductions))
        inner = (node.directive for node in walk(grid.block) if isinstance(node, s.Directed))
        private = {*grid.private, *(v for directive in inner for v in directive.private)}
        iteration = Iteration(
            self._function, form.counter, grid.block, private, {*sums, *grid.summed}
        )
        try:
            effects = effects_for(self._program, iteration, request)
            share = Style().share if request.reads_neighbours else for_inner_mending
            kept = Kept(
                form, grid.block, request, effects, self._fresh, Style(inline=True, share=share)
            )
        except Obstacle:
            return Thinned(grid)
        self._done.add(loop)
        body = (x for statement in kept.body() for x in statements_of(statement))
        dimensions = tuple(kept.sieve.header if x is form else x for x in grid.dimensions)
        thin = replace(grid, dimensions=dimensions, body=tuple(body), exact=grid)
        if kept.has_neighbours and not grid.is_sized:
            sequel = Grid(grid.span, dimensions, tuple(kept.fill()), grid.fixed, hints=grid.hints)
            return Thinned(thin, sequel=sequel)
        return Thinned(thin, kept if kept.has_neighbours else None)
