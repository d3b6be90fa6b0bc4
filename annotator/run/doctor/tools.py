"""Probes that ask compilers, the driver and the CUDA toolkit what they are."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.run.cuda import find_cuda_tool
from annotator.run.discovery import headline, template_path
from annotator.run.process import execute
from annotator.run.program import BUILD_TIMEOUT
from annotator.run.sanitizer import sanitize
from annotator.run.toolchain import Compiler, Gpu, find_compilers, find_gpu

from .checks import Check, check

_CARD = re.compile(r"(?m)^(.+?), (\d+)\.(\d), (.+), (.+)$")


def identify_compiler(path: Path) -> Compiler:
    _output(path, "--version")  # says why, where `find_compilers` would only pass it over
    return next(find_compilers(str(path)))


def list_gpus() -> tuple[Gpu | None, list[Check]]:
    """The card that programs get, and a check for each one."""
    if shutil.which("nvidia-smi") is None:
        return None, [check("gpu", "missing", "`nvidia-smi` is not on PATH")]
    fields = "--query-gpu=name,compute_cap,memory.total,driver_version"
    cards = _CARD.findall(_output("nvidia-smi", fields, "--format=csv,noheader"))
    if not cards:
        return None, [check("gpu", "missing", "`nvidia-smi` lists no card")]
    gpu = find_gpu()
    if gpu is None:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        if visible is None:
            raise AnnotateError("`nvidia-smi` lists cards, but cannot describe the first")
        return None, [check("gpu", "missing", f"CUDA_VISIBLE_DEVICES={visible} names no card")]
    return gpu, [
        check("gpu", "ok", f"{name}, sm_{major}{minor}, {memory}, driver {driver}")
        for name, major, minor, memory, driver in cards
    ]


def try_make() -> Check:
    path = shutil.which("make")
    if path is None:
        return check("make", "missing", "not on PATH")
    release = re.match(r"GNU Make (\S+)", _output(path, "--version"))
    if release is None:
        return check("make", "broken", f"{path} is not GNU make")
    return check("make", "ok", f"{release[1]}, {path}")


def try_nvcc(gpu: Gpu | None, program: Path) -> Check:
    """Builds `program`, and runs it if there is a card."""
    wanted = os.environ.get("NVCC")
    path = shutil.which(wanted) if wanted else find_cuda_tool("nvcc")
    if path is None:
        absence = f"NVCC={wanted} was not found" if wanted else "not on PATH or in CUDA_PATH"
        return check("nvcc", "missing", absence)
    found = _named(path, r"\bV(\d[\d.]*)")
    architecture = [f"-arch=sm_{gpu.capability}"] if gpu else []
    try:
        _output(path, *architecture, template_path("probe.cu"), "-o", program)
        if gpu is not None:
            _output(program)
    except AnnotateError as error:
        return check("nvcc", "broken", f"{found}: {error}")
    return check("nvcc", "ok" if gpu else "builds", found)


def try_sanitizer(program: Path | None) -> Check:
    """Watches `program`, if one has run on the card."""
    path = find_cuda_tool("compute-sanitizer")
    if path is None:
        return check("compute-sanitizer", "missing", "not on PATH or in CUDA_PATH")
    found = _named(path, r"Version (\d[\d.]*)")
    if program is not None:
        verdict = sanitize("memcheck", program, (), timeout=BUILD_TIMEOUT, folder=program.parent)
        if verdict.problems:
            return check("compute-sanitizer", "broken", f"{found}: {headline(verdict.log)}")
    return check("compute-sanitizer", "ok", found)


def _named(path: Path | str, version: str) -> str:
    release = re.search(version, _output(path, "--version"))
    return f"{release[1]}, {path}" if release else str(path)


def _output(*command: Path | str) -> str:
    done = execute(command, timeout=BUILD_TIMEOUT)  # the probe's own limit comes sooner
    if done.status:
        ending = f"killed by signal {-done.status}" if done.status < 0 else f"status {done.status}"
        said = headline(done.stderr) or headline(done.stdout)
        raise AnnotateError(said or f"`{Path(command[0]).name}` failed ({ending})")
    return done.stdout
