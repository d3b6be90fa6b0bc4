"""Lowers the files of a program: hints to plain code, and OpenACC to OpenMP."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ..analysis.plan.planner import Analysis
from ..analysis.trace import Transfer
from ..edits.findings import Edit
from ..edits.history import History
from ..engine.files import read_files
from ..engine.options import Options
from ..engine.pipeline import Pipeline, Setting, confined
from ..engine.results import Diagnostic, FileResult, Outcome
from ..errors import AnnotateError
from ..frontend.directives import uses_openacc
from ..ir.directives import Dialect, Directive, Modifier, Role
from ..ir.expressions import Storage, root_variable
from ..ir.source import Source, Span
from ..ir.statements import Function
from ..ir.walk import directives
from .constructs import Constructs
from .hints import expanded, followed_by, has_hints
from .refusal import Refusal
from .sharing import named
from .text import LEFT_OUT, FileLowering

TARGETS = ("openmp",)
_RULE = "lower"
_HEADER = "openacc.h"
OWN_HEADER = re.compile(rb'#\s*include\s*"')


def lower(
    paths: Iterable[Path | str], options: Options | None = None, *, to: str | None = None
) -> Outcome:
    """The files of one program with their hints expanded, and their directives in dialect `to`.

    Writes nothing. A file that cannot be spelled faithfully gives a failed `FileResult`.
    """
    options = options or Options()
    contents, failures = read_files(map(Path, paths), options)
    outcome = lower_sources(contents, options, to=to)
    return replace(outcome, files=(*failures, *outcome.files))


def lower_sources(
    contents: Mapping[Path, bytes], options: Options | None = None, *, to: str | None = None
) -> Outcome:
    """Like `lower`, for text that need not be on disk."""
    if to is not None and to not in TARGETS:
        raise AnnotateError(f"cannot lower to `{to}`; use one of: {', '.join(TARGETS)}")
    options = options or Options()
    # A macro of the program's own headers may make an attribute.
    may_ask = any(has_hints(data) or OWN_HEADER.search(data) for data in contents.values())
    if to is not None and not may_ask:
        return in_openmp(contents, options)
    first = expanded(contents, options, "directives")
    if to is None or first.failed:
        return first
    second = in_openmp({file.path: file.after for file in first.files}, options)
    return Outcome(tuple(map(followed_by, first.files, second.files)))


def in_openmp(contents: Mapping[Path, bytes], options: Options) -> Outcome:
    reading = _reading(options)

    def work(setting: Setting) -> Outcome:
        lowering = _Lowering(contents, reading, setting)
        return Outcome(tuple(map(lowering.of, lowering.originals)))

    return confined(work, reading)


def openacc_headers(contents: Mapping[Path, bytes], options: Options) -> dict[Path, bytes]:
    """The other files with OpenACC that these include, which have to be lowered with them."""
    units = Pipeline(contents, _reading(options)).analysis().program.units
    paths = {Path(name).resolve() for unit in units for name in unit.includes}
    paths -= {path.resolve() for path in contents}
    found = {path: path.read_bytes() for path in sorted(paths) if path.name != _HEADER}
    return {path: data for path, data in found.items() if uses_openacc(data)}


def _reading(options: Options) -> Options:
    flags = (*options.compiler_flags, "-fopenacc")
    return replace(
        options, compiler_flags=flags, select=(), extend_select=(), locate_in_result=False
    )


class _Lowering:
    def __init__(self, contents: Mapping[Path, bytes], options: Options, setting: Setting) -> None:
        self._contents = contents
        self._options = options
        self._pipeline = Pipeline(contents, options, setting)
        self._analysis = self._pipeline.analysis()
        self.originals = self._pipeline.outcome().files
        self._functions: dict[Source, list[Function]] = {}
        for function in self._analysis.program.unit_of:
            self._functions.setdefault(function.span.source, []).append(function)
        self._all = [
            directive
            for function in self._analysis.program.unit_of
            for directive in directives(function.body)
            if directive.dialect is Dialect.OPENACC
        ]
        has_exit = any(directive.role is Role.EXIT for directive in self._all)
        self._early_exits = list(_early_exits(self._analysis)) if has_exit else []

    def of(self, file: FileResult) -> FileResult:
        if file.failed:
            return file
        known = (source for source in self._functions if source.path == file.path)
        source = next(known, None) or Source(file.path, file.before)
        held = (
            named(m.item.base) for d in self._all if d.role is not Role.KERNEL for m in d.mappings
        )
        constructs = Constructs(frozenset(filter(None, held)), hold=bool(self._early_exits))
        try:
            self._refuse_lost_copy(source)
            for function in self._functions.get(source, ()):
                constructs.add(function)
            lowering = FileLowering(source, constructs.spelled, self._sees_header(source))
            edits = lowering.edits()
            self._refuse_active(source, lowering.left_out)
        except Refusal as refusal:
            message = f"cannot spell this as OpenMP: {refusal}"
            error = self._diagnostic(refusal.span, "error", message, refusal.advice)
            return FileResult(file.path, file.before, file.before, (error,), failed=True)
        history = History(source)
        history.apply(edits)
        return FileResult(file.path, file.before, history.current.data, tuple(self._notes(source)))

    def _diagnostic(
        self, span: Span, severity: str, message: str, advice: str | None
    ) -> Diagnostic:
        return Diagnostic(*self._pipeline.locate(span), severity, message, _RULE, advice)

    def _sees_header(self, source: Source) -> bool:
        units = self._analysis.program.units
        own = [unit for unit in units if unit.source.path == source.path] or units
        return any(Path(name).name == _HEADER for unit in own for name in unit.includes)

    def _refuse_active(self, source: Source, left_out: list[int]) -> None:
        """A directive with no IR matters only if these flags reach it, which the compiler tells."""
        if not left_out:
            return
        probe = History(source)
        probe.apply([Edit(source, start, start, f"#error {LEFT_OUT} ") for start in left_out])
        contents = {**self._contents, source.path: probe.current.data}
        for finding in Pipeline(contents, self._options).outcome().findings:
            if LEFT_OUT in finding.message:
                start = next(
                    (at for at in left_out if source.line(at) == finding.line), left_out[0]
                )
                cause = "this directive is unknown, or stands in code that is not modelled"
                raise Refusal(Span(source, start, start), cause)

    def _refuse_lost_copy(self, source: Source) -> None:
        for directive in self._early_exits:
            final = (m for m in directive.mappings if Modifier.FINALIZE in m.modifiers)
            if directive.span.source is source and any(m.direction.copies_out for m in final):
                cause = "a data region still holds what this `finalize` would copy out"
                raise Refusal(directive.span, cause)

    def _notes(self, source: Source) -> Iterator[Diagnostic]:
        for directive in self._early_exits[:1]:
            message = (
                "this `exit data` relies on OpenACC's two reference counts, so the data regions "
                "use `ompx_hold`, which only Clang knows"
            )
            if directive.span.source is source:
                yield self._diagnostic(directive.span, "warning", message, None)
        yield from self._static_updates(source)
        program = self._analysis.program
        included = {f.span.source for f, unit in program.unit_of.items() if unit.source is source}
        for directive in {d.span.source: d for d in reversed(self._all)}.values():
            header = directive.span.source
            if header in included and header.path not in self._contents:
                message = f"{source.path} includes this file, whose OpenACC is not lowered with it"
                yield self._diagnostic(directive.span, "warning", message, "lower it too")

    def _static_updates(self, source: Source) -> Iterator[Diagnostic]:
        resident = {name for unit in self._analysis.program.units for name in unit.device_resident}
        for directive in (
            d for d in self._all if d.role is Role.UPDATE and d.span.source is source
        ):
            for variable in filter(None, (root_variable(m.item.base) for m in directive.mappings)):
                if variable.storage is Storage.STATIC and variable.name in resident:
                    message = f"Clang cannot update `{variable.name}`, a static on the device"
                    yield self._diagnostic(directive.span, "warning", message, "drop its `static`")


def _early_exits(analysis: Analysis) -> Iterator[Directive]:
    """Those that would take a data region's count, if there were only one count."""
    events = (event for execution in analysis.executions for event in execution.events)
    for event in events:
        if isinstance(event, Transfer) and event.directive.role is Role.EXIT:
            holds = event.visit.before.holds
            for entry in event.maps:
                scoped = holds.scoped.count(entry.base)
                spare = holds.certain.count(entry.base) > scoped
                if scoped and (not spare or Modifier.FINALIZE in entry.modifiers):
                    yield event.directive
