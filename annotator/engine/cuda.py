"""Runs the rules over one program, and generates its CUDA from their result."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ..analysis.program import Program
from ..cuda.folder import Build, lay_out
from ..cuda.generation import LEFT_EXACT, Generation
from ..cuda.predictions import Untrained
from ..cuda.results import CudaOptions, Launched
from ..edits.findings import Finding, Severity
from ..edits.writing import replace_all
from ..errors import AnnotateError
from ..frontend.flags import language, reading_flags, toolchain_folders
from ..ir.directives import Dialect, Role
from ..ir.source import Source, Span
from ..ir.walk import directives
from ..suffixes import HEADERS
from .files import read_files
from .memo import Memo
from .options import Options
from .pipeline import Pipeline, Setting, confined
from .project.members import Project
from .registry import APPROXIMATIONS
from .results import Diagnostic

_RULE = "cuda"
_LIST, _LIST_HEAD = ".annotate-files", "# Written by annotate cuda. Format version 1."
_FOR_THE_LINKER = re.compile(r"-[lL].+")


@dataclass(frozen=True)
class CudaProgram:
    files: Mapping[str, bytes] = field(default_factory=dict)
    """By their names within the folder."""
    program: str = ""
    """What `make` builds there."""
    kernels: tuple[Launched, ...] = ()
    findings: tuple[Diagnostic, ...] = ()
    failed: bool = False
    inputs: tuple[Path, ...] = ()


def cuda(
    paths: Iterable[Path | str], options: Options | None = None, settings: CudaOptions | None = None
) -> CudaProgram:
    """The sources of one program as host code, .cu files and a Makefile. Writes nothing.

    `offload` runs too, if the program has no kernel yet.
    """
    options = options or Options()
    given = list(map(Path, paths))
    contents, failures = read_files(given, options)
    contents = {x: data for x, data in contents.items() if not _is_output(x, given)}
    if failures:
        return CudaProgram(
            findings=tuple(x for file in failures for x in file.findings), failed=True
        )
    if not contents:
        raise AnnotateError("name the source files of one program")
    return cuda_sources(contents, options, settings or CudaOptions())


def cuda_sources(
    contents: Mapping[Path, bytes], options: Options, settings: CudaOptions
) -> CudaProgram:
    """Like `cuda`, for text that need not be on disk."""
    options = replace(options, locate_in_result=False)
    return confined(partial(_translate, contents, options, settings), options)


class Prepared(NamedTuple):
    """A program after the rules, with its hints as the CUDA back end needs them."""

    pipeline: Pipeline
    paths: list[Path]
    findings: tuple[Diagnostic, ...]
    failed: bool


def prepared(given: Mapping[Path, bytes], options: Options, setting: Setting) -> Prepared:
    reading = Pipeline(given, replace(options, select=(), extend_select=()), setting)
    if reading.failed:
        return Prepared(reading, list(given), reading.outcome().findings, failed=True)
    program = reading.analysis().program
    _check_mains(program)
    contents = {**given, **_own_headers(program, given)}
    rules = (*options.extend_select, *([] if _has_kernels(program) else ["offload"]))
    pipeline = Pipeline(
        contents,
        replace(options, extend_select=rules),
        replace(setting, memo=Memo(), expands_for="cuda"),
    )
    outcome = pipeline.outcome()
    kept = (x for x in outcome.findings if not x.fixable or x.rule in APPROXIMATIONS)
    unsolved = tuple(replace(x, fixable=False) for x in kept)
    refused = any(x.rule in APPROXIMATIONS and x.severity == "error" for x in unsolved)
    return Prepared(pipeline, list(contents), unsolved, outcome.failed or refused)


def _translate(
    given: Mapping[Path, bytes], options: Options, settings: CudaOptions, setting: Setting
) -> CudaProgram:
    pipeline, paths, unsolved, failed = prepared(given, options, setting)
    if failed:
        return CudaProgram(findings=unsolved, failed=True)
    setting.watch(given)
    try:
        return _generate(pipeline, paths, options, settings, unsolved)
    except Untrained as error:
        missing = pipeline.diagnostic("approx-loads", error.finding)
        return CudaProgram(findings=(*unsolved, missing), failed=True)


def _is_generated(folder: Path) -> bool:
    try:
        return b"annotate cuda" in (folder / "Makefile").read_bytes().partition(b"\n")[0]
    except OSError:
        return False


def _is_output(path: Path, given: Sequence[Path]) -> bool:
    """Whether a search found it in the folder that an earlier run wrote."""
    folders = takewhile(lambda folder: folder not in given, path.parents)
    return path not in given and any(map(_is_generated, folders))


def _check_mains(program: Program) -> None:
    files = list(dict.fromkeys(str(f.span.source.path) for f in program.defines("main")))
    if len(files) > 1:
        raise AnnotateError(
            f"{files[0]} and {files[1]} both have a `main`; name the source files of one program"
        )


def _has_kernels(program: Program) -> bool:
    found = (directive for function in program.unit_of for directive in directives(function.body))
    return any(directive.role is Role.KERNEL for directive in found)


def _own_headers(program: Program, given: Mapping[Path, bytes]) -> dict[Path, bytes]:
    """They are copied, since they may hold kernels, and so that the folder builds elsewhere."""
    known, system = {os.path.realpath(path) for path in given}, toolchain_folders()
    names = {os.path.realpath(name): name for unit in program.units for name in unit.includes}
    own = (
        name for real, name in names.items() if real not in known and not real.startswith(system)
    )
    return {Path(os.path.relpath(name)): Path(name).read_bytes() for name in own}


def _generate(
    pipeline: Pipeline,
    paths: Sequence[Path],
    options: Options,
    settings: CudaOptions,
    unsolved: Sequence[Diagnostic],
) -> CudaProgram:
    program = pipeline.analysis().program
    current = list(map(pipeline.current, paths))
    generation = Generation(program, current, pipeline.locate, settings)
    units = {unit.source for unit in program.units if unit.source.path.suffix not in HEADERS}
    if not units:
        raise AnnotateError("name the source files of one program")
    sources = {x: _build(x, options) if x in units else None for x in current}
    every = (directive for function in program.unit_of for directive in directives(function.body))
    name, files = lay_out(
        sources,
        generation.files,
        [flag for flag in options.compiler_flags if _FOR_THE_LINKER.fullmatch(flag)],
        openacc=any(directive.dialect is Dialect.OPENACC for directive in every),
    )
    launchers = (launcher for file in generation.files.values() for launcher in file.launchers)
    if not program.defines("main"):
        advice = "give the program's other files too, or name them in make's LDLIBS"
        start = Span(program.units[0].source, 0, 0)
        generation.findings.append(Finding(Severity.NOTE, start, ("no file has a `main`",), advice))
    findings = (
        *unsolved,
        *(
            pipeline.diagnostic("perforation" if LEFT_EXACT in finding.message else _RULE, finding)
            for finding in generation.findings
        ),
    )
    kernels = tuple(kernel for launcher in launchers for kernel in launcher.kernels)
    return CudaProgram(
        files, name, kernels, findings, inputs=(*paths, *generation.predictions.files)
    )


def _build(source: Source, options: Options) -> Build:
    project = Project(options)
    project.give_texts({source.path: source.data})
    flags = next(project.builds(file)[0] for file in project.files.values())
    return Build(language(source.path, flags) != "c", list(reading_flags(flags, os.getcwd())))


def _listed(folder: Path) -> set[Path]:
    """The files that the last run wrote there."""
    if not (folder / _LIST).is_file():
        return set()
    head, *names = os.fsdecode((folder / _LIST).read_bytes()).split("\n")
    paths = {folder / name for name in names if name and head == _LIST_HEAD}
    return {path for path in paths if path.resolve().is_relative_to(folder.resolve())}


def write_cuda(program: CudaProgram, folder: Path | str) -> None:
    """Files whose content is the same stay untouched, so that `make` does not build them again."""
    targets = {Path(folder, name): data for name, data in program.files.items()}
    inputs = {os.path.realpath(path) for path in program.inputs}
    for path in (path for path in targets if os.path.realpath(path) in inputs):
        raise AnnotateError(
            f"{path}: this would overwrite the program's own file; name another folder"
        )
    try:
        foreign = () if _is_generated(Path(folder)) else (*targets, Path(folder, program.program))
        for path in filter(Path.exists, foreign):
            raise AnnotateError(f"{path}: this is not a generated file; name another folder")
        former = _listed(Path(folder))
        listing = "".join(f"{name}\n" for name in (_LIST_HEAD, *sorted(program.files)))
        replace_all({**targets, Path(folder, _LIST): os.fsencode(listing)})
        for path in (x for x in former - targets.keys() if os.path.realpath(x) not in inputs):
            path.unlink(missing_ok=True)  # a stale header would win an `#include`
    except OSError as error:
        raise AnnotateError(
            f"{error.filename or folder}: cannot write it: {error.strerror}"
        ) from error
