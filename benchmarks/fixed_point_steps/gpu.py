"""Times both versions of each sample on the GPU, each at its kernel's best sizes."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from annotator.run.cuda import CudaBuilder
from annotator.run.search import first_trials
from benchmarks.cuda_steps.turns import Job, Timing, build_for_turns, time_in_turns
from benchmarks.fixed_point_steps.workloads import VERSIONS, WORKLOADS
from benchmarks.markdown import header, row
from benchmarks.perforation_steps.archives import load

_REPEATS = 3
_FIGURES = ("Float (ms)", "Fixed (ms)", "Speed-up", "At default sizes", "With copies", "Error")


def _build(folder: Path, names: Sequence[str], builder: CudaBuilder) -> dict[str, list[list[Path]]]:
    """For each version the default sizes, and then every other choice."""
    with ThreadPoolExecutor(64) as pool:
        builds = {
            name: [
                [
                    pool.submit(build_for_turns, builder, program, defines)
                    for defines in [(), *first_trials(program.kernels)]
                ]
                for program in map(load(folder, name).__getitem__, VERSIONS)
            ]
            for name in names
        }
    return {name: [[x.result() for x in each] for each in builds[name]] for name in names}


def run(folder: Path, names: Sequence[str], builder: CudaBuilder, scratch: Path) -> list[str]:
    """Nothing is built while a program is timed, since a late launch would count as kernel time."""
    problems: list[str] = []
    print(builder.device, header(["Program", "Arguments"], _FIGURES))
    for name, versions in _build(folder, names, builder).items():
        workload, outputs = WORKLOADS[name], [scratch / version for version in VERSIONS]
        jobs = [
            Job(path, " ".join(workload.arguments("gpu", None if rank else output)), None)
            for paths, output in zip(versions, outputs, strict=True)
            for rank, path in enumerate(paths)
        ]
        results = time_in_turns(jobs, _REPEATS)
        timings = [each for each in results if isinstance(each, Timing)]
        problems += [f"{name}: {each}" for each in results if isinstance(each, str)]
        if len(timings) == len(jobs):
            sides = timings[: len(versions[0])], timings[len(versions[0]) :]
            loss = workload.loss(*outputs)
            print(row(f"`{name}`", f"`{workload.gpu}`", *_cells(*sides), f"{loss:.1e}"), flush=True)
    return problems


def _cells(floating: Sequence[Timing], fixed: Sequence[Timing]) -> list[str]:
    best = [min(each.seconds for each in side) for side in (floating, fixed)]
    whole = [min(each.whole or 0 for each in side) for side in (floating, fixed)]
    ratios = best[0] / best[1], floating[0].seconds / fixed[0].seconds, whole[0] / whole[1]
    return [*(f"{1e3 * seconds:#.3g}" for seconds in best), *(f"{x:.2f}" for x in ratios)]
