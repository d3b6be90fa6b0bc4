"""Runs all the probes, each as soon as what it needs is known."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from annotator.run.discovery import headline
from annotator.run.toolchain import Compiler, compiler_paths

from .bounded import Failure, Probe, Result, start_probe
from .checks import Check, check, in_order
from .parser import try_c_headers, try_cxx_headers, try_islpy, try_libclang
from .runtimes import RUNTIMES, try_runtime
from .tools import identify_compiler, list_gpus, try_make, try_nvcc, try_sanitizer

_INDEPENDENT = {
    "libclang": try_libclang,
    "c-headers": try_c_headers,
    "c++-headers": try_cxx_headers,
    "islpy": try_islpy,
    "make": try_make,
}


def survey(seconds: float) -> list[Check]:
    """`seconds` is the limit for each probe."""
    with ExitStack() as stack:
        program = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="annotate-")), "cuda")

        def start(work: Callable[[], Result]) -> Probe[Result]:
            return start_probe(stack, work, seconds)

        identities = {path: start(partial(identify_compiler, path)) for path in compiler_paths()}
        listing = start(list_gpus)
        probes = {name: start(work) for name, work in _INDEPENDENT.items()}
        cards = listing.result()
        gpu, gpus = (None, [_checked("gpu", cards)]) if isinstance(cards, Failure) else cards
        building = start(partial(try_nvcc, gpu, program))
        found = {path: probe.result() for path, probe in identities.items()}
        compilers = [each for each in found.values() if isinstance(each, Compiler)]
        for runtime in RUNTIMES:
            probes[runtime.name] = start(partial(try_runtime, runtime, compilers, gpu))
        nvcc = _checked("nvcc", building.result())
        watched = program if nvcc.status == "ok" else None
        probes["compute-sanitizer"] = start(partial(try_sanitizer, watched))
        rest = [_checked(name, probe.result()) for name, probe in probes.items()]
    return in_order([*_compiler_checks(found), *gpus, nvcc, *rest])


def _checked(name: str, result: Check | Failure) -> Check:
    return check(name, "broken", headline(result.reason)) if isinstance(result, Failure) else result


def _compiler_checks(found: Mapping[Path, Compiler | Failure]) -> Iterator[Check]:
    lacking = {"clang", "gcc"}
    for path, result in found.items():
        if isinstance(result, Compiler):
            each = check(result.family, "ok", f"{result.version}, {path}")
        else:
            each = check(path.name.partition("-")[0], "broken", f"{path}: {result.reason}")
        lacking.discard(each.name)
        yield each
    yield from (check(family, "missing", "not on PATH") for family in lacking)
