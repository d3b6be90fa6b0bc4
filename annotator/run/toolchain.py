"""Finding compilers and GPUs, and the flags that join them."""

from __future__ import annotations

import os
import platform
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from annotator.errors import AnnotateError
from annotator.run.process import execute

_QUERY_SECONDS = 30
_TITLES = {"clang": "Clang", "gcc": "GCC", "nvcc": "nvcc"}
_COMPILER_NAME = re.compile(r"(clang|gcc)(?:-(\d+))?")


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: int
    """90 for `sm_90`."""


@dataclass(frozen=True)
class Compiler:
    path: Path
    family: Literal["clang", "gcc", "nvcc"]
    version: str
    libraries: Path | None = None
    """Where Clang keeps its OpenMP runtime, which is often off the loader's path."""

    def __str__(self) -> str:
        return f"{_TITLES[self.family]} {self.version}"

    def host_flags(self) -> tuple[str, ...]:
        if self.family == "gcc":
            return ("-O0", "-fopenmp", "-foffload=disable")
        return ("-O0", *self._clang_openmp())

    def cpu_device_flags(self) -> tuple[str, ...]:
        # Optimising would keep a wrongly shared variable in a register, and hide the race.
        triple = _ask(self.path, "-dumpmachine") or f"{platform.machine()}-pc-linux-gnu"
        # The runtime for GPUs is of no use here, and the linker would search all of it.
        return ("-O0", *self._clang_openmp(), f"-fopenmp-targets={triple}", "-nogpulib")

    def gpu_flags(self, capability: int) -> tuple[str, ...]:
        if self.family == "gcc":
            # The driver compiles PTX for newer cards; sm_80 is the newest that GCC 12 names.
            isa = ["-foffload-options=nvptx-none=-misa=sm_80"] if capability >= 80 else []
            return (
                *("-O2", "-fopenmp", "-foffload=nvptx-none", "-foffload-options=-lm", *isa),
                *("-fcf-protection=none", "-fno-stack-protector", "-no-pie"),
            )
        cuda = _cuda_path()
        return (
            *("-O2", *self._clang_openmp(), f"--offload-arch=sm_{capability}", "-foffload-lto"),
            *([f"--cuda-path={cuda}"] if cuda else []),
        )

    def gpu_build_environment(self) -> dict[str, str]:
        """Clang's link step looks for `ptxas` and the device runtime by these variables."""
        if self.family == "gcc":
            return {}
        environment = {"LIBRARY_PATH": prepend_path("LIBRARY_PATH", self.libraries)}
        if cuda := _cuda_path():
            environment["PATH"] = prepend_path("PATH", cuda / "bin")
        return environment

    def _clang_openmp(self) -> tuple[str, ...]:
        # To check the runtime's own symbols, GNU ld would read all of LLVM: half a second a link.
        return ("-fopenmp", f"-Wl,-rpath,{self.libraries}", "-Wl,--allow-shlib-undefined")


def prepend_path(variable: str, entry: Path | None) -> str:
    """The value of a search-path variable with `entry` first."""
    return os.pathsep.join(str(part) for part in (entry, os.environ.get(variable)) if part)


def find_compilers(wanted: str | None = None) -> Iterator[Compiler]:
    """Yield `wanted`, or else each Clang and then each GCC on PATH, newest first."""
    if wanted is not None:
        path = shutil.which(wanted)
        compiler = _identify(Path(path).absolute()) if path else None
        if compiler is None:
            problem = "is neither Clang nor GCC" if path else "was not found"
            raise AnnotateError(f"the compiler `{wanted}` {problem}")
        yield compiler
        return
    yield from filter(None, map(_identify, compiler_paths()))


def compiler_paths() -> Iterator[Path]:
    """The programs on PATH that are named like a Clang or a GCC. None of them is run."""
    seen: set[Path] = set()
    for name in _compiler_names():
        path = shutil.which(name)
        if path and (real := Path(path).resolve()) not in seen:
            seen.add(real)
            yield Path(path).absolute()


def find_gpu() -> Gpu | None:
    """The NVIDIA card that programs get by default, if there is one."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    if not visible or not shutil.which("nvidia-smi"):
        return None
    answer = _ask(
        "nvidia-smi", f"--id={visible}", "--query-gpu=name,compute_cap", "--format=csv,noheader"
    )
    match = re.match(r"(.+), (\d+)\.(\d)", answer)
    return Gpu(match[1], int(match[2] + match[3])) if match else None


def _compiler_names() -> list[str]:
    matches = {
        match.groups()
        for folder in os.get_exec_path()
        for pattern in ("clang*", "gcc*")
        for path in Path(folder).glob(pattern)
        if (match := _COMPILER_NAME.fullmatch(path.name))
    }
    ranked = sorted(matches, key=lambda match: (match[0], -int(match[1] or 1000)))
    return [f"{family}-{version}" if version else family for family, version in ranked]


def _identify(path: Path) -> Compiler | None:
    banner = _ask(path, "--version")
    if match := re.search(r"clang version ([\d.]+)", banner):
        resources = Path(_ask(path, "-print-resource-dir"))
        return Compiler(path, "clang", match[1], resources.parent.parent)
    if "Free Software Foundation" in banner and (version := _ask(path, "-dumpfullversion")):
        return Compiler(path, "gcc", version)
    return None


def _cuda_path() -> Path | None:
    folder = os.environ.get("CUDA_PATH") or os.environ.get("CUDA_HOME")
    return Path(folder).absolute() if folder else None


def _ask(*command: str | Path) -> str:
    """What a tool prints, or nothing if it fails."""
    try:
        done = execute(command, timeout=_QUERY_SECONDS)
    except AnnotateError:
        return ""
    return "" if done.status else done.stdout.strip()
