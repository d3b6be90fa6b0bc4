"""Translates one kernel directive into `__global__` functions, and a C function to start them."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from typing import NamedTuple

from ..analysis.loops.contexts import Traces
from ..analysis.loops.obstacle import Obstacle
from ..ir import statements as s
from ..ir import types as t
from ..ir.directives import Dialect, Directive
from ..ir.walk import directives, statements_of
from .aliasing import Aliasing
from .arguments import Argument, Interface, Passing
from .device.library import NeedsThreads
from .device.module import Module
from .device.regions import words_of
from .device.statements import DevicePrinter, indented
from .device.types import scalar_name
from .far import bindings
from .grids import Grid, has_loop
from .perforation import Perforations, Thinned
from .registers import with_accumulators, with_indices_inlined
from .rendering import render
from .results import CudaOptions, Launched
from .schedules.blocks import Blocks
from .schedules.kernel import Kernel, Setting, Single, address_name, passed_type
from .schedules.mended import Mended, with_rows_along
from .schedules.overlapped import overlapped
from .schedules.points import Points
from .schedules.teams import in_teams
from .schedules.tiles import in_tiles
from .sequences import Control, Parallel, Step, has_threads
from .sites import Site
from .steps import Steps


class Launcher(NamedTuple):
    name: str
    arguments: list[Argument]
    prototype: str
    code: list[str]
    kernels: list[Launched]
    serial: bool
    """Some loop of it runs in one thread."""
    sizes: list[str]
    """The host's expressions for the numbers of teams and threads, which follow the arguments."""
    left_exact: list[Directive]
    """The requests for perforation that it does not meet."""
    textures: list[str]
    """The names of the tables of deltas that it uses."""


def host_type(argument: Argument) -> str:
    """The same in C and C++."""
    type_ = argument.use.type
    if argument.passing is not Passing.VALUE or not isinstance(type_, t.ScalarType):
        return "void *"
    return f"{scalar_name(type_).replace('bool', 'int')} "


class Translation:
    """Raises an `Obstacle` for what cannot be translated."""

    def __init__(
        self,
        name: str,
        site: Site,
        interface: Interface,
        module: Module,
        traces: Traces,
        options: CudaOptions,
    ) -> None:
        self._name = name
        self._site = site
        self._options = options
        self._arguments = [a for a in interface.arguments if a.passing is not Passing.NOTHING]
        self._printer = printer = DevicePrinter(module, site.function)
        printer.given = {argument.variable for argument in interface.arguments}
        for argument in self._arguments:
            printer.names.claim(argument.variable, argument.variable.name)
        callees = site.callees(module.program)
        code = (site.statement, *(callee.body for callee in callees))
        self._textures = module.predictions.textures_in(code)
        self._aliasing = Aliasing(
            site.statement, interface.arguments, callees, traces.at(site.statement)
        )
        self._setting = Setting(
            module,
            printer,
            {argument.variable: argument.passing for argument in interface.arguments},
            self._aliasing.read_only,
            self._aliasing.is_proved and not options.plain,
            options.keep_order,
            "kernels" in site.statement.directive.name,
        )
        self._steps = Steps(site.function, site.statement, interface.arguments, traces, options)
        self._perforations = Perforations(module.program, site)
        self._sizes: dict[str, str] = {}
        self._kernels: list[tuple[str, Launched]] = []
        self._serial = False

    def launcher(self) -> Launcher:
        printer, body = self._printer, "\n".join(self._body())
        parameters, casts = [], []
        for argument in self._arguments:
            name, type_ = address_name(printer, argument), passed_type(argument)
            is_pointer = isinstance(type_, t.PointerType)
            parameters.append(
                host_type(argument) + (f"{name.rstrip('_')}_void_" if is_pointer else name)
            )
            if is_pointer:
                casts.append(
                    f"auto {name} = ({printer.declaration(type_)}){name.rstrip('_')}_void_;"
                )
        parameters += [f"long long {name}" for name in self._sizes]
        far = bindings(self._site, self._arguments, self._setting.module)
        code = render(
            "launcher.cu.j2",
            name=self._name,
            parameters=parameters,
            place=json.dumps(self._site.place),
            casts="\n".join(casts),
            body=body,
            textures=self._textures,
            far={
                name: (
                    printer.declaration(passed_type(x), f"{name}_value_"),
                    address_name(printer, x),
                )
                for name, x in far.items()
            },
        )
        own = [host_type(argument).strip() for argument in self._arguments]
        types = ", ".join(own + ["long long"] * len(self._sizes)) or "void"
        return Launcher(
            self._name,
            self._arguments,
            f"ANNOTATE_C void {self._name}({types});",
            [*(text for text, _ in self._kernels), code],
            [launched for _, launched in self._kernels],
            self._serial,
            list(self._sizes.values()),
            self._perforations.left_exact(),
            self._textures,
        )

    def _body(self) -> list[str]:
        """An OpenMP region that does not divide into plain loops keeps its teams and threads."""
        kernel, module = self._site.statement, self._setting.module
        is_openmp = kernel.directive.dialect is Dialect.OPENMP
        try:
            with module.attempt():
                steps = self._steps.divide(self._site.hints)
                if is_openmp and not has_threads(steps) and self._shares_a_loop():
                    with suppress(Obstacle), module.attempt():
                        return self._in_blocks()
                return list(self._rows(steps))
        except NeedsThreads:
            if not is_openmp:
                raise
        return self._in_blocks()

    def _shares_a_loop(self) -> bool:
        callees = self._site.callees(self._setting.module.program)
        code = (self._site.statement, *(callee.body for callee in callees))
        every = (directive for part in code for directive in directives(part))
        return any(words_of(directive) & {"for", "distribute"} for directive in every)

    def _in_blocks(self) -> list[str]:
        self._perforations.forget()
        blocks = Blocks(self._site.statement, self._setting)
        self._kernels, self._serial, self._sizes = [], False, blocks.from_host
        return self._register(blocks)

    def _rows(self, steps: Sequence[Step]) -> Iterator[str]:
        for step in steps:
            yield from self._control(step) if isinstance(step, Control) else self._parallel(step)

    def _control(self, step: Control) -> list[str]:
        statement, parts = step.statement, [indented(self._rows(part)) for part in step.parts]
        if isinstance(statement, s.Loop) and parts:
            return self._printer.loop(statement, parts[0])
        if isinstance(statement, s.If) and parts:
            return _choice(self._printer.expr(statement.test), *parts)
        return [row for inner in statements_of(statement) for row in self._printer.rows(inner)]

    def _parallel(self, step: Parallel) -> list[str]:
        """Code that is fast only for distinct arrays gets a test, unless the callers show that."""
        setting, aliasing, widened = self._setting, self._aliasing, step.widened
        perforations = self._perforations
        plain = self._approximated(step.plain)
        if self._options.plain:
            return self._simply(perforations.thinned(plain), setting, plain=True)
        if widened and widened.needs_distinct and not aliasing.can_be_tested:
            widened = None
        if widened and not perforations.suit(widened.grids, step.plain):
            widened = None
        pieces = map(self._approximated, widened.grids) if widened else [plain]
        grids = [with_indices_inlined(grid).coalesced() for grid in pieces]
        held = [with_accumulators(grid) for grid in grids] if aliasing.can_be_tested else grids
        relies = any(a is not b for a, b in zip(grids, held, strict=True))
        relies |= aliasing.can_be_tested and any(map(perforations.reads_neighbours, grids))
        if aliasing.is_proved or not (relies or (widened and widened.needs_distinct)):
            return [row for grid in held for row in self._best(grid, setting)]
        fast = [row for grid in held for row in self._best(grid, replace(setting, restrict=True))]
        arrays = sorted(aliasing.arrays, key=lambda a: a.variable in aliasing.read_only)
        written = sum(a.variable not in aliasing.read_only for a in arrays)
        names = ", ".join(address_name(self._printer, argument) for argument in arrays)
        safe = self._simply(perforations.thinned(plain.coalesced()), setting)
        return _choice(
            f"annotate::distinct({written}, {{{names}}})", indented(fast), indented(safe)
        )

    def _approximated(self, grid: Grid) -> Grid:
        """In the loops that are no dimension of the grid."""
        return self._setting.module.predictions.applied(self._perforations.with_inner_loops(grid))

    def _simply(self, thinned: Thinned, setting: Setting, *, plain: bool = False) -> list[str]:
        steps = (thinned, *([Thinned(thinned.sequel)] if thinned.sequel else []))
        return [row for x in steps for row in self._launch(self._simple(x, setting, plain=plain))]

    @staticmethod
    def _simple(thinned: Thinned, setting: Setting, *, plain: bool = False) -> Kernel:
        grid, mender, _ = thinned
        if mender is not None:
            grid = with_rows_along(grid, mender.sieve.header)
            return overlapped(grid, setting, mender) or Mended(grid, setting, mender)
        return Points(grid, setting, plain=plain) if grid.dimensions else Single(grid, setting)

    def _best(self, exact: Grid, setting: Setting) -> list[str]:
        grid, mender, sequel = thinned = self._perforations.thinned(exact)
        if sequel is not None:
            return self._simply(thinned, setting)
        kernel = in_tiles(grid, setting) or in_teams(grid, setting)
        kernel = kernel.mending(mender) if kernel and mender else kernel
        if kernel is None or not kernel.worthwhile:
            self._serial |= not grid.dimensions and has_loop(grid.block)
            return self._launch(kernel or self._simple(thinned, setting))
        return self._launch(kernel, self._simple(thinned, setting))

    def _launch(self, kernel: Kernel, otherwise: Kernel | None = None) -> list[str]:
        rows = self._register(kernel)
        if otherwise is not None:
            test = " &&\n    ".join(kernel.worthwhile)
            rows = _choice(test, indented(rows), indented(self._register(otherwise)))
        ranges = kernel.launcher_ranges()
        if ranges:
            rows = _choice(
                " && ".join(f"{axis.count} > 0" for axis in kernel.axes), indented(rows), []
            )
        return ["{", *indented([*ranges, *rows]), "}"]

    def _register(self, kernel: Kernel) -> list[str]:
        kernel.name, kernel.origin, kernel.sizes = "kernel", "", kernel.choices[0]
        key = sha256(kernel.code().encode()).hexdigest()[:16]
        same = sum(launched.schedule == kernel.schedule for _, launched in self._kernels)
        kernel.name = (
            f"{self._name.removeprefix('cuda_')}_{kernel.schedule}{same + 1 if same else ''}"
        )
        kernel.origin = self._site.place
        tuned = dict(self._options.tuned.get(key, {}))
        kernel.sizes = tuned if tuned in kernel.choices else kernel.choices[0]
        site = self._site
        launched = Launched(
            kernel.name,
            key,
            site.path,
            site.line,
            kernel.schedule,
            kernel.sizes,
            tuple(kernel.choices),
        )
        self._kernels.append((kernel.code(), launched))
        return [row for row in kernel.launch().split("\n") if row.strip()]


def _choice(test: str, then: list[str], otherwise: list[str]) -> list[str]:
    return [
        *f"if ({test}) {{".split("\n"),
        *then,
        *(["} else {", *otherwise] if otherwise else []),
        "}",
    ]
