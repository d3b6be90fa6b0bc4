"""What is looked for, how to get each thing, and the commands that it enables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from annotator.spelling import listing

Status = Literal["ok", "builds", "missing", "broken"]
"""`builds`: a test program was built for a GPU, and there is none to run it on."""


class _Subject(NamedTuple):
    section: str
    title: str
    advice: str


_REINSTALL = "install annotate again with pip, which brings it"
_NVPTX = "install GCC's nvptx offloading (Debian: gcc-12-offload-nvptx)"
_SUBJECTS = {
    "libclang": _Subject("Parser", "libclang", _REINSTALL),
    "c-headers": _Subject(
        "Parser",
        "C headers",
        "install GCC and the C library's headers (Debian: gcc libc6-dev), or name the folder "
        "with Clang's stddef.h in ANNOTATE_BUILTIN_HEADERS",
    ),
    "c++-headers": _Subject("Parser", "C++ headers", "install a C++ compiler (Debian: g++)"),
    "islpy": _Subject("Parser", "islpy", _REINSTALL),
    "clang": _Subject("Compilers", "Clang", "install Clang (Debian: clang-19)"),
    "gcc": _Subject("Compilers", "GCC", "install GCC (Debian: gcc g++)"),
    "gpu": _Subject("GPUs", "NVIDIA GPU", "it takes an NVIDIA card and its driver"),
    "openmp-host": _Subject(
        "Offloading", "OpenMP, host", "install GCC, or Clang's runtime (Debian: libomp-19-dev)"
    ),
    "openmp-cpu": _Subject(
        "Offloading",
        "OpenMP, CPU device",
        "install Clang's offload runtime "
        "(Debian: clang-19 clang-tools-19 libomp-19-dev llvm-19-dev)",
    ),
    "openmp-gpu-clang": _Subject(
        "Offloading",
        "OpenMP, GPU, Clang",
        "install Clang's offload runtime, and name a CUDA toolkit that it supports in CUDA_PATH "
        "(CUDA 12 for Clang 19)",
    ),
    "openmp-gpu-gcc": _Subject("Offloading", "OpenMP, GPU, GCC", _NVPTX),
    "openacc-host": _Subject("Offloading", "OpenACC, host", "install GCC (Debian: gcc)"),
    "openacc-gpu": _Subject("Offloading", "OpenACC, GPU", _NVPTX),
    "nvcc": _Subject(
        "CUDA",
        "nvcc",
        "install a CUDA toolkit that suits the driver and the C++ compiler, and put its `bin` on "
        "PATH or name it in CUDA_PATH",
    ),
    "make": _Subject("CUDA", "make", "install GNU make (Debian: make)"),
    "compute-sanitizer": _Subject("CUDA", "compute-sanitizer", "it comes with the CUDA toolkit"),
}


@dataclass(frozen=True)
class Check:
    name: str
    """Several checks share one if there are several compilers or cards."""
    section: str
    title: str
    status: Status
    detail: str
    help: str | None


@dataclass(frozen=True)
class Ability:
    commands: str
    available: bool
    detail: str


def check(name: str, status: Status, detail: str) -> Check:
    section, title, advice = _SUBJECTS[name]
    lacking = status in ("missing", "broken")
    return Check(name, section, title, status, detail, advice if lacking else None)


def in_order(checks: Sequence[Check]) -> list[Check]:
    return sorted(checks, key=lambda found: list(_SUBJECTS).index(found.name))


def abilities(checks: Sequence[Check]) -> list[Ability]:
    """The first is the tool's main use, which all the others need."""
    working = {found.name for found in checks if found.status in ("ok", "builds")}
    running = {found.name for found in checks if found.status == "ok"}

    def needing(commands: str, names: Sequence[str], among: set[str], detail: str = "") -> Ability:
        lacking = [_wanted(name) for name in names if name not in among]
        return Ability(commands, not lacking, f"needs {listing(lacking)}" if lacking else detail)

    parser = ["libclang", "c-headers"]
    loops = [*parser, "islpy"]
    # With no card nvcc cannot be seen to run, but is not what has to be obtained.
    proved = running if "gpu" in running else working
    cuda = [*loops, "gpu", "nvcc", "make"]
    place = _where_verify_runs(running)
    return [
        needing("annotate, report, lower, lsp", parser, running),
        needing("cuda; rules offload, triangular", loops, running),
        needing("verify", parser, running, place)
        if place
        else Ability("verify", False, "needs a compiler with OpenMP"),
        needing("make, in a folder from cuda", ["nvcc", "make"], working),
        needing("verify --backend cuda, tune", cuda, proved),
        needing("verify --sanitize", [*cuda, "compute-sanitizer"], proved),
    ]


def _wanted(name: str) -> str:
    return "a GPU" if name == "gpu" else _SUBJECTS[name].title


def _where_verify_runs(running: set[str]) -> str:
    if running & {"openmp-gpu-clang", "openmp-gpu-gcc"}:
        return "on the GPU"
    if "openmp-cpu" in running:
        return "on Clang's CPU offload device"
    return "on the host, which tests no mapping" if "openmp-host" in running else ""
