"""What the commands that run a program share."""

from __future__ import annotations

import argparse
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from annotator import api
from annotator.cuda.results import CudaOptions
from annotator.errors import AnnotateError
from annotator.report.findings import print_findings
from annotator.run.compare import OTHER_ROUNDING, SAME_ARITHMETIC, Tolerance
from annotator.run.program import DEFAULT_TIMEOUT, check_files
from annotator.suffixes import SOURCES


class Part(NamedTuple):
    """What one kind of training has to say."""

    document: Mapping[str, Any]
    lines: Sequence[str]
    findings: Sequence[api.Diagnostic]
    failed: bool = False


def add_running_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    running = parser.add_argument_group("running")
    running.add_argument("--args", default="", help="the program's arguments, as one string")
    running.add_argument("--stdin", type=Path, metavar="FILE", help="the program's input")
    running.add_argument(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="the limit for each run (default: %(default)g)",
    )
    return running


def add_comparing_options(parser: argparse.ArgumentParser) -> None:
    comparing = parser.add_argument_group("comparing")
    comparing.add_argument(
        "--tolerance",
        type=float,
        metavar="R",
        help=f"the relative difference allowed between numbers (default: {SAME_ARITHMETIC:g}, or "
        f"{OTHER_ROUNDING:g} with new kernels or CUDA)",
    )
    comparing.add_argument(
        "--abs-tolerance",
        type=float,
        default=Tolerance().absolute,
        metavar="A",
        help="the absolute difference allowed, for numbers near zero (default: %(default)g)",
    )
    add_ignored_lines(comparing)


def add_ignored_lines(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--ignore-lines",
        action="append",
        default=[],
        metavar="REGEX",
        help="do not compare lines that match, such as timings; may be repeated",
    )


def split(arguments: str, option: str = "--args") -> tuple[str, ...]:
    try:
        return tuple(shlex.split(arguments))
    except ValueError as error:
        raise AnnotateError(f"cannot read {option}: {str(error).lower()}") from error


def program_files(paths: Sequence[str]) -> list[Path]:
    """For the CUDA back end, which takes no folders."""
    check_files(map(Path, paths))
    return [Path(path) for path in paths]


def database_flags(files: Sequence[Path], options: api.Options) -> list[str]:
    """One command builds all the sources, so it gets the flags of each, less a disputed `-std`."""
    plain = replace(options, compiler_flags=())
    sources = (path for path in files if path.suffix in SOURCES and path.is_file())
    groups = list(dict.fromkeys(api.compiler_flags(path, plain) for path in sources))
    return [
        flag
        for group in groups
        for flag in (group[2:] if group[:1] == ("-x",) else group)
        if not flag.startswith("-std=") or all(flag in other for other in groups)
    ]


def generate(files: Sequence[Path], options: api.Options, cuda: CudaOptions) -> api.CudaProgram:
    program = api.cuda(files, options, cuda)
    print_findings(program.findings, sys.stderr)
    if program.failed:
        raise AnnotateError("nothing to run: the CUDA could not be generated")
    return program
