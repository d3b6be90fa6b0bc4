"""Probes of the offload runtimes, which build and run a kernel as `verify` would."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from annotator.errors import AnnotateError
from annotator.run.device import Device, DeviceKind
from annotator.run.discovery import (
    build_probe,
    check_probe,
    cpu_device,
    gpu_device,
    headline,
    host_device,
    template_path,
)
from annotator.run.program import build
from annotator.run.toolchain import Compiler, Gpu

from .checks import Check, Status, check

# A login node has no card, and still builds for the nodes that do.
_ABSENT_GPU = Gpu("a card elsewhere", 80)
_TITLES = {"clang": "Clang", "gcc": "GCC"}


class Runtime(NamedTuple):
    name: str
    kind: DeviceKind
    families: tuple[str, ...]
    openacc: bool = False


RUNTIMES = (
    Runtime("openmp-host", "host", ("clang", "gcc")),
    Runtime("openmp-cpu", "cpu", ("clang",)),
    Runtime("openmp-gpu-clang", "gpu", ("clang",)),
    Runtime("openmp-gpu-gcc", "gpu", ("gcc",)),
    Runtime("openacc-host", "host", ("gcc",), openacc=True),
    Runtime("openacc-gpu", "gpu", ("gcc",), openacc=True),
)


def try_runtime(runtime: Runtime, compilers: Sequence[Compiler], gpu: Gpu | None) -> Check:
    """With the first compiler that works, or else with the problem of the first."""
    failures = []
    for compiler in (each for each in compilers if each.family in runtime.families):
        with tempfile.TemporaryDirectory(prefix="annotate-") as folder:
            status, detail = _try(runtime, compiler, gpu, Path(folder))
        if status in ("ok", "builds"):
            return check(runtime.name, status, detail)
        failures.append(check(runtime.name, status, detail))
    wanted = " or ".join(_TITLES[family] for family in runtime.families)
    return failures[0] if failures else check(runtime.name, "missing", f"needs {wanted}")


def _try(runtime: Runtime, compiler: Compiler, gpu: Gpu | None, folder: Path) -> tuple[Status, str]:
    try:
        device = _device(runtime.kind, compiler, gpu, folder)
        probe = (_build_openacc_probe if runtime.openacc else build_probe)(device, folder)
    except AnnotateError as error:
        return "missing", f"{compiler}: {_cause(error)}"
    if runtime.kind == "gpu" and gpu is None:
        return "builds", str(compiler)
    try:
        check_probe(device, probe)
    except AnnotateError as error:
        return "broken", f"{compiler}: {headline(str(error))}"
    return "ok", str(compiler)


def _device(kind: DeviceKind, compiler: Compiler, gpu: Gpu | None, folder: Path) -> Device:
    if kind == "gpu":
        return gpu_device(gpu or _ABSENT_GPU, compiler, folder)
    return (cpu_device if kind == "cpu" else host_device)(compiler, folder)


def _build_openacc_probe(device: Device, folder: Path) -> Path:
    sources, flags = [template_path("probe_openacc.c")], ["-fopenacc", "-fno-openmp"]
    return build(device, sources, folder / "probe", flags).executable


def _cause(error: AnnotateError) -> str:
    """Without the name of the program that said it."""
    return headline(str(error)).rpartition("error: ")[2]
