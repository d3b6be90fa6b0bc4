"""The two ways from a hinted source to a program that can be timed."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol

from annotator.cuda.deltas import Tables
from annotator.cuda.results import CudaOptions, Launched
from annotator.engine.cuda import cuda_sources
from annotator.engine.options import Options
from annotator.engine.results import Diagnostic
from annotator.errors import AnnotateError
from annotator.frontend.directives import uses_openacc
from annotator.lowering.files import lower_sources
from annotator.run.cuda import CudaBuilder, find_cuda_device
from annotator.run.device import Device
from annotator.run.dialects import buildable, count_kernels, with_openacc_headers
from annotator.run.discovery import choose_device
from annotator.run.program import Program, build
from annotator.run.toolchain import find_gpu
from annotator.run.workspace import Allowance, Workspace

from .options import AccuracyOptions

Contents = Mapping[Path, bytes]


class Generated(NamedTuple):
    findings: tuple[Diagnostic, ...]
    files: Mapping[str, bytes] | None
    """None if it failed."""
    flags: tuple[str, ...] = ()
    program: str = ""
    kernels: tuple[Launched, ...] = ()


class Backend(Protocol):
    name: str
    device: Device
    deltas: Tables
    """For the settings that predict loads through a texture."""

    def generate(self, contents: Contents, options: Options) -> Generated:
        """Parses, so it is for a process of its own."""

    def build(self, generated: Generated) -> Program:
        """Threads may call it at once. Raises BuildError."""


@contextmanager
def open_backend(
    contents: Contents, settings: AccuracyOptions, scratch: Path, notes: list[str]
) -> Iterator[Backend]:
    card = _card(contents, settings, notes)
    if card is None:
        device = _device(contents, settings, notes)
        yield _Directives(device, list(contents), settings.building_flags, scratch)
    else:
        with CudaBuilder(card, scratch) as builder:
            yield _Cuda(builder, settings.cuda)


def _card(contents: Contents, settings: AccuracyOptions, notes: list[str]) -> Device | None:
    if settings.backend == "cuda":
        return find_cuda_device()
    if settings.backend == "directives" or settings.names_directives or find_gpu() is None:
        return None
    if not any(map(count_kernels, contents.values())):
        notes.append("the program has no kernel, so its loops were timed where they are")
        return None
    try:
        return find_cuda_device()
    except AnnotateError as error:
        notes.append(f"CUDA was passed over: {str(error).splitlines()[0]}")
        return None


def _device(contents: Contents, settings: AccuracyOptions, notes: list[str]) -> Device:
    """By default not Clang's CPU device, whose checks would take much of the time."""
    openacc = any(map(uses_openacc, contents.values()))
    if settings.device == "auto" and find_gpu() and any(map(count_kernels, contents.values())):
        with suppress(AnnotateError):
            return choose_device("gpu", settings.compiler, openacc=openacc)[0]
        notes.append("no compiler here offloads to the GPU; `annotate doctor` says why")
    kind = "host" if settings.device == "auto" else settings.device
    device, _ = choose_device(kind, settings.compiler, openacc=openacc)
    return replace(device, flags=(*device.flags, "-O2"))


class _Cuda:
    name = "cuda"

    def __init__(self, builder: CudaBuilder, settings: CudaOptions) -> None:
        self._builder, self._settings, self.device = builder, settings, builder.device
        self.deltas: Tables = {}

    def generate(self, contents: Contents, options: Options) -> Generated:
        made = cuda_sources(contents, options, replace(self._settings, deltas=self.deltas))
        files = None if made.failed else made.files
        return Generated(made.findings, files, (), made.program, made.kernels)

    def build(self, generated: Generated) -> Program:
        return self._builder.build(generated.files or {}, generated.program)


class _Directives:
    name = "directives"

    def __init__(
        self, device: Device, sources: list[Path], flags: tuple[str, ...], scratch: Path
    ) -> None:
        self.device, self._sources, self._flags, self._scratch = device, sources, flags, scratch
        self.deltas: Tables = {}

    def generate(self, contents: Contents, options: Options) -> Generated:
        outcome = lower_sources(contents, options)
        if outcome.failed:
            return Generated(outcome.findings, None)
        flags = (*self._flags, *options.compiler_flags)
        lowered = with_openacc_headers({file.path: file.after for file in outcome.files}, flags)
        files, flags = buildable(self.device, lowered, flags)
        return Generated(outcome.findings, {str(path): x for path, x in files.items()}, flags)

    def build(self, generated: Generated) -> Program:
        folder = Path(tempfile.mkdtemp(dir=self._scratch, prefix="build-"))
        files = {Path(name): data for name, data in (generated.files or {}).items()}
        view = Workspace(folder / "view", files, Allowance(0, 0))
        sources, flags = list(map(view.path, self._sources)), view.flags(generated.flags)
        return build(self.device, sources, folder / "program", flags, folder=view.folder)
