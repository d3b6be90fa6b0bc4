"""Choosing a device, and proving with a probe that kernels run on it."""

from __future__ import annotations

import atexit
import functools
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Literal

from annotator.errors import AnnotateError
from annotator.run.device import Device, DeviceKind
from annotator.run.process import execute
from annotator.run.program import BUILD_TIMEOUT, Program, build, check_build
from annotator.run.toolchain import Compiler, Gpu, find_compilers, find_gpu

DeviceChoice = Literal["auto", "cpu", "gpu", "host"]

_ADVICE: dict[DeviceKind, str] = {
    "gpu": "it needs an NVIDIA driver, and Clang with a CUDA toolkit that it supports (set "
    "CUDA_PATH) or GCC with nvptx offloading (Debian: gcc-12-offload-nvptx)",
    "cpu": "it needs Clang with its offload runtime "
    "(Debian: clang-19 clang-tools-19 libomp-19-dev llvm-19-dev)",
    "host": "it needs GCC, or Clang with its OpenMP runtime",
}
_TITLES: dict[DeviceKind, str] = {
    "gpu": "the GPU",
    "cpu": "Clang's CPU offload device",
    "host": "the host",
}


def choose_device(
    choice: DeviceChoice, compiler: str | None = None, *, openacc: bool = False
) -> tuple[Device, tuple[str, ...]]:
    """The device asked for; for "auto" the best that works, and why better ones did not."""
    if openacc and compiler is None and choice != "cpu":
        with suppress(AnnotateError):  # GCC needs no translation
            return find_device("host" if choice == "host" else "gpu", "gcc"), ()
    if choice != "auto":
        return find_device(choice, compiler), ()
    if compiler is not None:
        next(find_compilers(compiler))  # A wrong name is bad usage, not a reason to fall back.
    reasons: list[str] = []
    preferred: tuple[DeviceKind, ...] = ("gpu", "cpu") if find_gpu() else ("cpu",)
    for kind in preferred:
        try:
            return find_device(kind, compiler), tuple(reasons)
        except AnnotateError as error:
            reasons.append(str(error))
    return find_device("host", compiler), tuple(reasons)


@functools.cache
def find_device(kind: DeviceKind, compiler: str | None = None) -> Device:
    """A device of that kind on which the probe has run. It stays usable until Python exits."""
    describe = _describer(kind)
    problems = []
    for candidate in find_compilers(compiler):
        if kind == "cpu" and candidate.family != "clang":
            continue
        folder = Path(tempfile.mkdtemp(prefix="annotate-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        try:
            device = describe(candidate, folder)
            check_probe(device, build_probe(device, folder))
        except AnnotateError as error:
            problems.append(f"\n  {candidate}: {headline(str(error))}")
        else:
            return device
    raise AnnotateError(f"cannot use {_TITLES[kind]}: {_ADVICE[kind]}{''.join(problems)}")


def gpu_device(gpu: Gpu, compiler: Compiler, folder: Path) -> Device:
    """Describe a GPU, which may be in another machine, and build its monitor in `folder`."""
    return Device(
        "gpu",
        gpu.name,
        compiler,
        compiler.gpu_flags(gpu.capability),
        _build_monitor(compiler, folder, "driver_calls.c"),
        build_environment=compiler.gpu_build_environment(),
    )


def build_probe(device: Device, folder: Path) -> Path:
    return build(device, [template_path("probe.c")], folder / "probe").executable


def check_probe(device: Device, probe: Path) -> None:
    """Raise unless the probe's kernel runs on `device`, and the monitor sees it there."""
    run = Program(probe, device).run()
    if run.failure or run.status:
        said = f": {headline(run.stderr)}" if run.stderr.strip() else ""
        raise AnnotateError(f"a test program {run.failure or 'failed'}{said}")
    if device.kind == "host":
        return
    if (place := run.stdout.strip()) != "separate memory":
        raise AnnotateError(f"a test kernel ran on {'the host' if place == 'host' else place}")
    if not (run.counts and run.counts.kernels and run.counts.bytes_to_host):
        raise AnnotateError("a test kernel ran, but its copies could not be counted")


def _describer(kind: DeviceKind) -> Callable[[Compiler, Path], Device]:
    if kind != "gpu":
        return cpu_device if kind == "cpu" else host_device
    gpu = find_gpu()
    if gpu is None:
        raise AnnotateError("cannot use the GPU: `nvidia-smi` is missing or lists no card")
    return functools.partial(gpu_device, gpu)


def cpu_device(compiler: Compiler, folder: Path) -> Device:
    monitor = _build_monitor(compiler, folder, "guard.c", "heap.c", "pointers.c")
    return Device("cpu", _TITLES["cpu"], compiler, compiler.cpu_device_flags(), monitor)


def host_device(compiler: Compiler, folder: Path) -> Device:
    return Device("host", _TITLES["host"], compiler, compiler.host_flags(), shares_memory=True)


def _build_monitor(compiler: Compiler, folder: Path, *names: str) -> Path:
    output = folder.absolute() / "monitor.so"
    flags = ["-O1", "-shared", "-fPIC", "-fno-builtin", "-pthread"]
    command: list[str | Path] = [
        compiler.path,
        *flags,
        *map(template_path, names),
        "-ldl",
        "-o",
        output,
    ]
    check_build(execute(command, timeout=BUILD_TIMEOUT), output)
    return output


def template_path(name: str) -> Path:
    return Path(str(resources.files("annotator.templates")), "verify", name)


def headline(log: str) -> str:
    """The line of a tool's output that best says why it failed."""
    lines = log.strip().splitlines() or [""]
    return next((line for line in lines if "error" in line.lower()), lines[0])
