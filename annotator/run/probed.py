"""Building a program for the host together with a recorder, and checking how its run ended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.frontend.directives import uses_openacc

from .dialects import buildable
from .discovery import choose_device
from .program import BuildError, Program, Run, build
from .workspace import Allowance, Workspace


def build_probed(
    contents: Mapping[Path, bytes],
    sources: Sequence[Path],
    flags: Sequence[str],
    compiler: str | None,
    scratch: Path,
    declarations: str,
    recorder: str,
) -> Program:
    """`recorder` is C, and each source starts with its `declarations`."""
    code, header = scratch / "annotate_recorder.c", scratch / "annotate_recorder.h"
    code.write_text(recorder)
    header.write_text(declarations)
    device, _ = choose_device("host", compiler, openacc=any(map(uses_openacc, contents.values())))
    device = replace(device, flags=(*device.flags, "-O2", "-w"))
    files, flags = buildable(device, contents, flags)
    view = Workspace(scratch / "build", files, Allowance(0, 0))
    try:
        compiled = build(device, [code], code.with_suffix(".o"), ["-c"]).executable
        inputs = [*map(view.path, sources), compiled]
        flags = (*view.flags(flags), "-include", str(header))
        return build(device, inputs, scratch / "program", flags, folder=view.folder)
    except BuildError as error:
        raise BuildError(f"the program does not build with {device.compiler}:\n{error}") from error


def check_ending(run: Run, arguments: Sequence[str]) -> None:
    if run.failure or run.status:
        lines = [f"the program {run.failure or f'exited with status {run.status}'}"]
        lines += run.stderr.splitlines()[-3:]
        if run.timed_out:
            lines.append("help: raise --timeout, or ask for less work; probes slow it down")
        elif not arguments:
            lines.append("help: if it needs arguments, pass --args")
        raise AnnotateError("\n".join(lines))
