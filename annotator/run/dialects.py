"""What a program's directives are, and making OpenACC fit the compiler that will build it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from annotator.engine.options import Options
from annotator.errors import AnnotateError
from annotator.frontend.directives import uses_openacc
from annotator.lowering.files import OWN_HEADER, in_openmp, openacc_headers
from annotator.lowering.hints import without_clauses
from annotator.run.device import Device

_KERNEL = re.compile(
    rb'(?:pragma[\s\\]+|Pragma\s*\(\s*")'
    rb"(?:omp[\s\\]+target\b(?![\s\\]+(?:data|enter|exit|update)\b)"
    rb"|acc[\s\\]+(?:parallel|kernels|serial)\b)"
)
_OPENMP_KERNEL = re.compile(rb"\bomp\s+target\b")


class Buildable(NamedTuple):
    contents: Mapping[Path, bytes]
    flags: tuple[str, ...]


def count_kernels(data: bytes) -> int:
    """The kernel directives in a file's text, in either dialect."""
    return len(_KERNEL.findall(data))


def with_openacc_headers(contents: Mapping[Path, bytes], flags: Sequence[str]) -> dict[Path, bytes]:
    has_own_headers = any(flag.startswith(("-I", "-i")) for flag in flags) or any(
        map(OWN_HEADER.search, contents.values())
    )
    options = Options(compiler_flags=tuple(flags))
    return {**(openacc_headers(contents, options) if has_own_headers else {}), **contents}


def buildable(device: Device, contents: Mapping[Path, bytes], flags: Sequence[str]) -> Buildable:
    """GCC reads OpenACC, but offloads one dialect at a time. Otherwise it is spelled as OpenMP."""
    contents = without_clauses(contents, Options(compiler_flags=tuple(flags)))
    if "-fopenacc" not in flags and not any(map(uses_openacc, contents.values())):
        return Buildable(contents, tuple(flags))
    if device.compiler.family == "gcc":
        if device.kind != "gpu":
            return Buildable(contents, (*flags, "-fopenacc"))
        if not any(map(_OPENMP_KERNEL.search, contents.values())):
            return Buildable(contents, (*flags, "-fopenacc", "-fno-openmp"))
    outcome = in_openmp(contents, Options(compiler_flags=tuple(flags)))
    if outcome.failed:
        lines = [f"{device.compiler} needs this program's OpenACC spelled as OpenMP:"]
        lines += [str(finding) for finding in outcome.findings if finding.severity == "error"]
        if device.compiler.family != "gcc":
            lines.append("help: GCC builds OpenACC as it is; pass --compiler gcc")
        raise AnnotateError("\n".join(lines))
    lowered = {file.path: file.after for file in outcome.files}
    return Buildable(lowered, tuple(flag for flag in flags if flag != "-fopenacc"))
