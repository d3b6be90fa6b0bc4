"""The characteristic loops of a program's kernels, and the loads that are worth predicting."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir.directives import Role
from ...ir.load_hints import Request, request_in
from ...ir.walk import compiled_children, walk
from ...spelling import nearest, quoted
from ..approximation.strides import SCATTERED, Seeds, Strides, carried_by
from ..loops.obstacle import Obstacle, shown
from ..loops.perforations import parallel_loops
from ..program import Program
from .arrays import Arrays
from .influence import Influence
from .streams import Series, Stream, hazard, study
from .windows import Search, Window, moves

_MOST_CALLS = 8
Holders = tuple[s.Stmt, ...]


class Choice(NamedTuple):
    series: Series
    """It may have no stream."""
    passed_over: tuple[tuple[e.Expr, Obstacle], ...]


class Survey:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._holders: dict[s.Function, dict[s.Stmt, Holders]] = {}

    @cached_property
    def _influence(self) -> Influence:
        return Influence(self.program)

    def holders(self, function: s.Function) -> dict[s.Stmt, Holders]:
        """For each statement that is compiled, those round it, innermost first."""

        def within(statement: s.Stmt, around: Holders) -> Iterator[tuple[s.Stmt, Holders]]:
            yield statement, around
            for child in (x for x in compiled_children(statement) if isinstance(x, s.Stmt)):
                yield from within(child, (statement, *around))

        if function not in self._holders:
            self._holders[function] = dict(within(function.body, ()))
        return self._holders[function]

    def kernel_round(self, statement: s.Stmt, function: s.Function) -> s.Directed | None:
        around = (statement, *self.holders(function)[statement])
        return next((x for x in around if isinstance(x, s.Directed) and _is_kernel(x)), None)

    def search(self, statement: s.Stmt, function: s.Function) -> Search:
        """For the thread that runs the statement."""
        code = self.kernel_round(statement, function) or function.body
        return Search(Arrays(self.program, function, code))

    def threaded(self, function: s.Function) -> list[s.Stmt]:
        """Its kernels; in a program with none, its outermost parallel loops."""
        if not self._has_kernels:
            loops = parallel_loops(function)
            return list(dict.fromkeys(loop.statement for loop in loops if not loop.outer))
        return [x for x in self.holders(function) if isinstance(x, s.Directed) and _is_kernel(x)]

    @cached_property
    def _has_kernels(self) -> bool:
        nodes = (node for function in self.program.unit_of for node in walk(function.body))
        return any(isinstance(node, s.Directed) and _is_kernel(node) for node in nodes)

    @cached_property
    def callers(self) -> dict[s.Function, list[tuple[s.Stmt, list[Seeds]]]]:
        """For a function that threads call: each kernel, and how its parameters vary with it."""
        found: dict[s.Function, list[tuple[s.Stmt, list[Seeds]]]] = {}

        def follow(
            kernel: s.Stmt, code: s.Stmt, function: s.Function, given: list[Seeds], way: Holders
        ) -> None:
            for call, body in Arrays(self.program, function, code).callees(code):
                if body.body not in way and len(found.get(body, ())) < _MOST_CALLS:
                    around = [*given, *map(carried_by, _loops_round(call, code))]
                    strides = [Strides(code, seeds) for seeds in around]
                    pairs = list(zip(body.parameters, call.arguments, strict=False))
                    seeds: list[Seeds] = [{v: each.of(x) for v, x in pairs} for each in strides]
                    found.setdefault(body, []).append((kernel, seeds))
                    follow(kernel, body.body, body, seeds, (*way, body.body))

        for function in self.program.unit_of:
            for kernel in self.threaded(function):
                follow(kernel, kernel, function, [], ())
        return found

    def choose(self, window: Window, names: Sequence[str] = ()) -> Choice:
        """The loads of the named arrays, or else those that suit."""
        streams, passed_over = [], []
        for load, result in study(window, self._influence):
            if names and window.arrays.names(load).isdisjoint(names):
                continue
            if isinstance(result, Stream) and not names:
                result = self._doubt(load, window) or result
            if isinstance(result, Stream):
                streams.append(result)
            else:
                passed_over.append((load, result))
        return Choice(Series(window, tuple(streams)), tuple(passed_over))

    def check_predictable(self, code: s.Stmt, arrays: Arrays, names: Sequence[str]) -> None:
        """Raises an `Obstacle` if no loop could predict any load of the code from these arrays."""
        loads = [x for x in arrays.loads(code) if not names or arrays.names(x) & set(names)]
        obstacles = [hazard([load], arrays, self._influence) for load in loads]
        if all(obstacles):
            for load, obstacle in zip(loads, filter(None, obstacles), strict=True):
                raise Obstacle(f"{shown(load.span)}, since ", *obstacle.cause)

    def _doubt(self, load: e.Expr, window: Window) -> Obstacle | None:
        """What speaks against a load, though a hint that names its array gets its way."""
        arrays = window.arrays
        holders = self.holders(arrays.function)[window.loop]
        top = next((x for x in self.threaded(arrays.function) if x in holders), None)
        code = top or arrays.function.body
        seeds = [carried_by(loop) for loop in _loops_round(window.loop, code)]
        if top is None:
            seeds += next((given for _, given in self.callers.get(arrays.function, ())), [])
        steps = [moves(load, Strides(code, each)) for each in seeds]
        advice = f"to predict it all the same, write `approx_loads({arrays.name(load)})`"
        if not all(steps):
            cause = "many threads share it, as they do a coefficient, so it is cheap to load"
            return Obstacle(cause, advice=advice)
        if SCATTERED in steps:
            cause = "its address comes from other data, so its values need not be alike"
            return Obstacle(cause, advice=advice)
        return None

    def hints(self, function: s.Function) -> Iterator[tuple[s.Directed, Request]]:
        """Those on statements."""
        for statement in self.holders(function):
            if isinstance(statement, s.Directed) and (request := request_in(statement.directive)):
                yield statement, request

    def windows_below(self, statement: s.Stmt, function: s.Function) -> Iterator[Window]:
        """Raises an `Obstacle` if there is none but for a loop that cannot be divided."""
        kernels = [x for x in self.threaded(function) if statement in self.holders(function)[x]]
        found: list[Window] = []
        for part in kernels or [statement]:
            search = self.search(part, function)
            found += search.windows(part)
        loop = statement
        while isinstance(loop, s.Directed) and loop.body is not None:
            loop = loop.body
        if not (found or kernels) and isinstance(loop, s.Loop) and search.is_serial(loop):
            found += filter(None, [search.at(loop)])
        for loop, obstacle in () if found else search.passed_over[:1]:
            raise Obstacle("the loop on ", loop.span, " cannot be divided: ", *obstacle.cause)
        return iter(found)


def unknown_array(names: Sequence[str], arrays: Arrays, code: s.Stmt) -> Obstacle | None:
    known = {name for load in arrays.loads(code) for name in arrays.names(load)}
    for name in (name for name in names if name not in known):
        advice = f"did you mean {quoted([nearest(name, known)])}?" if known else None
        return Obstacle(f"the code below this hint loads nothing from `{name}`", advice=advice)
    return None


def _is_kernel(statement: s.Directed) -> bool:
    return statement.directive.role is Role.KERNEL


def _loops_round(node: e.Node, code: s.Stmt) -> list[s.Loop]:
    return [x for x in walk(code) if isinstance(x, s.Loop) and node in walk(x.body)]
