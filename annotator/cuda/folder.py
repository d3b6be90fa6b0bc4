"""Lays out the generated folder: the program's files, the kernels, the runtime and a Makefile."""

from __future__ import annotations

import os
import re
import shlex
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..edits.findings import Edit
from ..edits.history import History
from ..errors import AnnotateError
from ..ir.source import Source, encode
from .device.names import identifier
from .generation import Translated
from .rendering import render, template_text

HEADER, RUNTIME = "annotate_cuda.h", "annotate_cuda.cu"
_DELTAS = "annotate_deltas.h"
_OWN_TARGETS = ("clean", "Makefile", "makefile", "GNUmakefile")
_WITH_A_PATH = ("-I", "-iquote", "-isystem", "-idirafter", "-include", "-imacros")


class Build(NamedTuple):
    """How one of the program's sources is compiled."""

    is_cxx: bool
    flags: Sequence[tuple[str, str]]
    """Options with their values; paths are absolute."""


class _Object(NamedTuple):
    name: str
    source: str
    compiler: str
    flags: Sequence[str] = ()


def lay_out(
    sources: Mapping[Source, Build | None],
    translated: Mapping[Source, Translated],
    libraries: Sequence[str],
    *,
    openacc: bool,
) -> tuple[str, dict[str, bytes]]:
    """The program's name, and the files. Headers have no build; all keep their relative places."""
    paths = {source: os.path.abspath(source.path) for source in sources}
    root = os.path.commonpath([os.path.dirname(path) for path in paths.values()])
    files = {
        HEADER: encode(template_text("host.h") + template_text("device.h")),
        RUNTIME: encode(template_text("runtime.cu")),
    }
    # Its `omp_target_alloc` would give device memory to a program that stays on the CPU.
    objects = [_Object("annotate_cuda.o", RUNTIME, "NVCC")] if translated else []
    own = {source: os.path.relpath(path, root) for source, path in paths.items()}
    program = next(source.path.stem for source, build in sources.items() if build)
    for source, build in sources.items():
        name, file = own[source], translated.get(source)
        _add(files, name, _host_text(source, file, name))
        if build is not None:
            flags = [_for_make(word) for word in _flags(build, root, list(paths.values()))]
            objects.append(
                _Object(_target(f"{name}.o"), _target(name), "CXX" if build.is_cxx else "CC", flags)
            )
        if file is not None and file.launchers:
            stem = re.sub(r"[^\w-]", "_", source.path.stem, flags=re.ASCII)
            while f"{stem}_kernels.cu" in (*files, *own.values()):
                stem += "_more"
            parts = [
                *file.tables,
                *file.module.declarations,
                *(text for x in file.launchers for text in x.code),
            ]
            text = render(
                "kernels.cu.j2",
                source=source.path.name,
                namespace=identifier(f"{stem}_kernels"),
                parts=parts,
                has_tables=bool(file.tables),
            )
            files[f"{stem}_kernels.cu"] = encode(text)
            objects.append(_Object(f"{stem}_kernels.o", f"{stem}_kernels.cu", "NVCC"))
    if program in (*_OWN_TARGETS, *files) or any(x.startswith(f"{program}/") for x in files):
        program += ".out"
    headers = [HEADER, *(_target(own[source]) for source, build in sources.items() if not build)]
    if any(file.tables for file in translated.values()):
        _add(files, _DELTAS, encode(template_text("deltas.h")))
        headers.append(_DELTAS)
    makefile = render(
        "Makefile.j2",
        program=_target(program),
        objects=objects,
        headers=headers,
        libraries=[*map(_for_make, libraries), "-lm"],
        openacc=openacc,
    )
    _add(files, "Makefile", encode(makefile))
    return program, files


def _add(files: dict[str, bytes], name: str, data: bytes) -> None:
    if name in files:
        raise AnnotateError(f"{name}: the generated folder needs this name for a file of its own")
    files[name] = data


def _host_text(source: Source, file: Translated | None, name: str) -> bytes:
    if file is None:
        return source.data
    start, newline = len(BOM_UTF8) * source.data.startswith(BOM_UTF8), source.newline(0)
    header = os.path.relpath(HEADER, os.path.dirname(name) or ".")
    rows = [f'#include "{header}"', *(launcher.prototype for launcher in file.launchers), ""]
    history = History(source)
    return history.apply([Edit(source, start, start, newline.join(rows)), *file.edits]).data


def _flags(build: Build, root: str, copied: Sequence[str]) -> Iterator[str]:
    yield from ("-x", "c++" if build.is_cxx else "c")
    for option, value in (flag for flag in build.flags if flag[0] not in ("-x", "-fopenacc")):
        if option in _WITH_A_PATH and any(f"{path}/".startswith(f"{value}/") for path in copied):
            if not f"{value}/".startswith(f"{root}/"):
                yield from (option, value)  # it finds the copies' originals, which lie deeper
                continue
            value = os.path.relpath(value, root)
        yield from (
            [option + value] if option in ("-D", "-U", "-I") else filter(None, (option, value))
        )


def _for_make(word: str) -> str:
    return shlex.quote(word).replace("$", "$$").replace("#", "\\#")


def _target(name: str) -> str:
    if re.search(r"^[-~]|[:;=%$&<>'\"`\\\n*?\[|()]", name):
        raise AnnotateError(f"{name}: make cannot handle this name; rename the file")
    return re.sub(r"([ #])", r"\\\1", name)
