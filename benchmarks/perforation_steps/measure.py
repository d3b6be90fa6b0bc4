"""Times every setting of a workload on the GPU, and compares its result with the exact one."""

from __future__ import annotations

import multiprocessing
import shutil
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from annotator.errors import AnnotateError
from annotator.run.accuracy.metrics import measure
from annotator.run.accuracy.outputs import read_values
from annotator.run.compare import Tolerance
from annotator.run.cuda import CudaBuilder
from annotator.run.search import first_trials
from benchmarks.cuda_steps.turns import Job, Timing, build_for_turns, time_in_turns
from benchmarks.perforation_steps.archives import EXACT, load
from benchmarks.perforation_steps.workloads import FOLDER, PHOTOGRAPHS, WORKLOADS, Workload

_ROUNDING = 1e-3
"""The most by which the exact program's result may differ between two choices of sizes."""


def run(
    folder: Path,
    builder: CudaBuilder,
    scratch: Path,
    names: Sequence[str],
    repeats: int,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Nothing is built while a program is timed, since a late launch would count as kernel time."""
    for photograph in PHOTOGRAPHS:
        shutil.copy(FOLDER / photograph, scratch)
    started = time.monotonic()
    built = _build(folder, builder, names)
    print(f"[{time.monotonic() - started:.0f} s] built", file=sys.stderr, flush=True)
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        for name in names:
            yield name, _measure(WORKLOADS[name], built[name], scratch, repeats, pool)
            print(f"[{time.monotonic() - started:.0f} s] {name}", file=sys.stderr, flush=True)


def _build(folder: Path, builder: CudaBuilder, names: Sequence[str]) -> dict[str, dict[str, Path]]:
    """The exact program comes first, with its default sizes and then with each other choice."""
    builds = {}
    with ThreadPoolExecutor(64) as pool:
        for name in names:
            programs = load(folder, name)
            exact = programs.pop(EXACT)
            trials = enumerate([(), *first_trials(exact.kernels)])
            asked = {f"{EXACT} {rank}": (exact, defines) for rank, defines in trials}
            asked |= {title: (program, ()) for title, program in programs.items()}
            builds[name] = {t: pool.submit(build_for_turns, builder, *x) for t, x in asked.items()}
    return {name: {t: each.result() for t, each in builds[name].items()} for name in names}


def _measure(
    workload: Workload, built: dict[str, Path], scratch: Path, repeats: int, pool: Executor
) -> dict[str, Any]:
    outputs = {title: path.with_name("result") for title, path in built.items()}
    jobs = [Job(built[t], workload.arguments(scratch, outputs[t]), None) for t in built]
    results = dict(zip(built, time_in_turns(jobs, repeats), strict=True))
    reference = f"{EXACT} 0"
    if isinstance(results[reference], str):
        raise AnnotateError(f"{built[reference].name} {results[reference]}")
    timings = {title: each for title, each in results.items() if isinstance(each, Timing)}
    asked = {t: pool.submit(_loss, workload, outputs[reference], outputs[t]) for t in timings}
    losses = {title: each.result() for title, each in asked.items()}
    for output in outputs.values():
        output.unlink(missing_ok=True)
    choices = [t for t in timings if t.startswith(EXACT)]
    problems = [f"{title}: {each}" for title, each in results.items() if isinstance(each, str)]
    problems += [f"{t} is off by {losses[t]:.2g}" for t in choices if losses[t] > _ROUNDING]
    kernels = timings[reference].kernels
    return {
        "device": timings[reference].device,
        "default": timings[reference].seconds,
        "best": sum(min(timings[t].kernels[k][1] for t in choices) for k in kernels),
        "settings": {
            title: {"seconds": each.seconds, "loss": losses[title], "kernels": each.kernels}
            for title, each in timings.items()
        },
        "problems": problems,
    }


def _loss(workload: Workload, exact: Path, actual: Path) -> float:
    values = [read_values(path.read_bytes(), workload.element) for path in (exact, actual)]
    return measure(workload.metric, values[0], values[1], Tolerance())
