"""From a program whose data is planned, to its .cu files and the edits of its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from ..analysis.loops.contexts import Traces
from ..analysis.loops.obstacle import Obstacle
from ..analysis.program import Program
from ..edits.findings import Edit, Finding, Severity
from ..ir import types as t
from ..ir.directives import Role
from ..ir.source import Source
from .arguments import Interface, Passing, closures
from .device.module import Module
from .device.names import identifier
from .host import HostWriter, Instance, is_spliceable
from .instances import Meaning, meanings
from .launchers import Launcher, Translation
from .limits import WholeProgram, check_program
from .predictions import Predictions
from .results import CudaOptions
from .sites import Locate, Site, find_sites

LEFT_EXACT = "this loop is not perforated: its threads do not form a grid"


@dataclass
class Translated:
    """What one source file gets."""

    module: Module
    edits: list[Edit] = field(default_factory=list)
    launchers: list[Launcher] = field(default_factory=list)

    @property
    def tables(self) -> list[str]:
        """The definitions of those that its kernels fetch from."""
        names = dict.fromkeys(name for launcher in self.launchers for name in launcher.textures)
        return [self.module.predictions.definitions[name] for name in names]


class Generation:
    def __init__(
        self, program: Program, sources: Sequence[Source], locate: Locate, options: CudaOptions
    ) -> None:
        self._program = program
        self._options = options
        self._names: set[str] = set()
        self.files: dict[Source, Translated] = {}
        self.findings: list[Finding] = []
        places = find_sites(program, locate)
        kernels = {site.function for twins in places for site in twins if site.is_kernel}
        self._keeps_data = not all(twins[0].is_kernel for twins in places)
        self.predictions = Predictions(program, locate, options.deltas)
        self._traces = Traces(program, kernels)
        try:
            check_program(program, sources)
            for twins in places:
                self._take(twins)
        except WholeProgram as refusal:
            self.files, self.findings = {}, [refusal.finding]

    def _take(self, twins: Sequence[Site]) -> None:
        site = twins[0]
        directive = site.statement.directive
        module = Module(self._program, self.predictions)
        file = self.files.setdefault(directive.span.source, Translated(module))
        writer = HostWriter(self._program, site)
        try:
            if directive.role is Role.FOREIGN:
                raise Obstacle("its directive is not modelled")
            if not is_spliceable(site):
                raise Obstacle("a macro makes it together with another directive")
            file.edits += self._kernel(twins, file, writer) if site.is_kernel else writer.data()
        except Obstacle as obstacle:
            raise WholeProgram(directive.span, obstacle) from None

    def _kernel(self, twins: Sequence[Site], file: Translated, writer: HostWriter) -> list[Edit]:
        site = twins[0]
        interface = Interface(self._program, site.function, site.statement, file.module)
        try:
            with file.module.attempt():
                found = meanings(twins, file.module)
                instances = list(self._instances(found, file.module))
                edits = list(writer.kernel(instances, found[0].interface.mappings()))
        except Obstacle as obstacle:
            if site.statement.directive.obstacle or self._hides_data(twins, file.module):
                raise
            message = (
                "this kernel runs on the CPU, with its data copied there and back: ",
                *obstacle.cause,
            )
            self.findings.append(
                Finding(Severity.WARNING, site.statement.directive.span, message, obstacle.advice)
            )
            return list(writer.on_host(interface.mappings(), interface.arguments))
        file.launchers += [instance.launcher for instance in instances]
        for request in dict.fromkeys(d for x in instances for d in x.launcher.left_exact):
            self.findings.append(Finding(Severity.WARNING, request.span, (LEFT_EXACT,)))
        if any(instance.launcher.serial for instance in instances):
            note = "a loop of this kernel runs in one thread of the GPU"
            self.findings.append(Finding(Severity.NOTE, site.statement.directive.span, (note,)))
        return edits

    def _hides_data(self, twins: Sequence[Site], module: Module) -> bool:
        """Whether it may reach data on the device that the host cannot name, and so not fetch."""
        interfaces = (Interface(self._program, x.function, x.statement, module) for x in twins)
        return any(
            a.passing is Passing.DEVICE_POINTER
            or (self._keeps_data and any(map(t.holds_pointers, closures(a.use.type))))
            for interface in interfaces
            for a in interface.arguments
        )

    def _instances(self, found: Sequence[Meaning], module: Module) -> Iterator[Instance]:
        for site, interface, tests in found:
            interface.check()
            name = self._name(site)
            translation = Translation(name, site, interface, module, self._traces, self._options)
            yield Instance(translation.launcher(), site, tests)

    def _name(self, site: Site) -> str:
        function = "lambda" if site.function.is_lambda else identifier(site.function.name)
        stem = f"cuda_{function}_{site.line}"
        names = (stem if n == 1 else f"{stem}_{n}" for n in count(1))
        name = next(name for name in names if name.lower() not in self._names)
        self._names.add(name.lower())
        return name
