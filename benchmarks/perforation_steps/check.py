"""Runs the loops of the property tests on the GPU, against their NumPy model."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.run.cuda import CudaBuilder
from annotator.run.sanitizer import sanitize
from benchmarks.cuda_steps.prepared import Prepared
from benchmarks.perforation_steps.archives import CHECKS, load
from benchmarks.perforation_steps.workloads import ROOT

sys.path.append(str(ROOT / "tests"))
from perforation.calls import Sizes, calls, differences
from perforation.loops import DIALECTS, Loop, covering, program

_PARTS = 8
"""For each dialect, so that nvcc has work for many cores."""
_SEEDS = (0, 1)
_SECONDS = 120
_WATCHED = (
    Sizes(0, 0, 3, 2, 0, 1, 0),
    Sizes(1, 1, 1, 1, 1, 3, 0),
    Sizes(1291, 67, 133, 19, 3, 2, 1),
)
_SIZES = (
    *_WATCHED,
    *(Sizes(n, n % 131, n % 149, 16, n % 5, 1 + n % 4, n) for n in (31, 32, 33, 64, 65, 257, 2048)),
    Sizes(4299, 271, 37, 9, 3, 2, 1),
    Sizes(100003, 300, 532, 40, 0, 1, 2),
)


def _parts() -> dict[str, tuple[str, list[Loop]]]:
    return {
        f"{dialect} {part}": (
            dialect,
            [x for s in _SEEDS for x in covering(dialect, s)][part::_PARTS],
        )
        for dialect in DIALECTS
        for part in range(_PARTS)
    }


def check_sources() -> dict[str, str]:
    return {title: program(loops, dialect) for title, (dialect, loops) in _parts().items()}


def check(folder: Path, builder: CudaBuilder, tools: Sequence[str]) -> list[str]:
    """Returns what went wrong."""
    parts, programs = _parts(), load(folder, CHECKS)
    devices: set[str] = set()

    def attempt(title: str) -> list[str]:
        try:
            return _check_one(builder, programs[title], parts[title][1], tools, devices)
        except AnnotateError as error:
            return [f"{title}: {error}"]

    with ThreadPoolExecutor(len(parts)) as pool:
        problems = [problem for found in pool.map(attempt, parts) for problem in found]
    if not problems:
        count = sum(len(loops) for _, loops in parts.values())
        clean = "".join(f"; {tool} is clean at {len(_WATCHED)}" for tool in tools)
        print(f"On {', '.join(devices)}, {count} loops agree at {len(_SIZES)} sizes{clean}.")
    return problems


def _check_one(
    builder: CudaBuilder,
    prepared: Prepared,
    loops: Sequence[Loop],
    tools: Sequence[str],
    devices: set[str],
) -> list[str]:
    built = builder.build(prepared.files, prepared.program)
    home, files = built.executable.parent, ["calls", "results"]
    made = [call for sizes in _SIZES for call in calls(loops, sizes)]
    (home / "calls").write_bytes(b"".join(map(bytes, made)))
    run = built.run(files, timeout=_SECONDS)
    if run.status or not (run.statistics and run.statistics.launches):
        raise AnnotateError(f"{run.failure or 'failed'}: {run.stderr}")
    devices.add(run.statistics.device)
    problems = list(differences(made, (home / "results").read_bytes()))
    (home / "calls").write_bytes(b"".join(map(bytes, made[: len(_WATCHED) * len(loops)])))
    for tool in tools:
        seen = sanitize(tool, built.executable, files, timeout=_SECONDS, folder=home)
        problems += [f"{tool} found {seen.problems}:\n{seen.log}"] if seen.problems else []
    return problems
