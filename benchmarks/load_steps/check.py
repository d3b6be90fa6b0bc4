"""Runs the kernels of the tests on the GPU, against their NumPy model."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from annotator.cuda.deltas import read_deltas
from annotator.errors import AnnotateError
from annotator.run.cuda import CudaBuilder
from annotator.run.sanitizer import sanitize
from benchmarks.load_steps.workloads import PREDICTORS, ROOT
from benchmarks.perforation_steps.archives import CHECKS, load

sys.path.append(str(ROOT / "tests"))
from loads.kernels import covering, differences, program, write_input

__all__ = ["PARTS", "TABLES", "check", "program", "write_input"]

TABLES = "kernels.c.deltas.json"
PARTS = {
    **{f"{x} {seed}": covering([x], seed) for x in PREDICTORS[:2] for seed in (0, 4)},
    **{f"texture {seed}": covering(["texture"], seed) for seed in range(8)},
    # Threads check, and the threshold is never passed, so the tables are still those of the model.
    "checking": [replace(x, retrain="0.999999") for x in covering(["texture"], 1)],
}
_SIZES = ((3, 0, 4), (4, 1, 1), (4, 1, 2), (33, 3, 3), (300, 5, 5), (20, 7, 9))


def check(folder: Path, builder: CudaBuilder, scratch: Path) -> list[str]:
    programs, devices = load(folder, CHECKS), set()

    def one(title: str) -> list[str]:
        kernels, prepared, problems = PARTS[title], programs[title], []
        built = builder.build(prepared.files, prepared.program)
        home = scratch / title
        home.mkdir()
        (home / TABLES).write_bytes(prepared.files[TABLES])
        tables = [list(own.values()) for own in read_deltas(home / TABLES).values()]
        for seed, sizes in enumerate(_SIZES):
            arrays, words = write_input(home, kernels, sizes, seed)
            run = built.run(words)
            if run.status or not (run.statistics and run.statistics.launches):
                raise AnnotateError(f"{title}: {run.failure or 'failed'}: {run.stderr}")
            devices.add(run.statistics.device)
            results = (home / "results").read_bytes()
            problems += differences(kernels, arrays, sizes, results, tables)
        seen = sanitize("memcheck", built.executable, words, timeout=120, folder=home)
        return problems + [f"{title}: memcheck found:\n{seen.log}"] * bool(seen.problems)

    with ThreadPoolExecutor(len(PARTS)) as pool:
        problems = [problem for found in pool.map(one, PARTS) for problem in found]
    if not problems:
        every = [kernel for kernels in PARTS.values() for kernel in kernels]
        textures = sum(kernel.predictor == "texture" for kernel in every)
        print(
            f"On {', '.join(devices)}, {len(every)} kernels agree at {len(_SIZES)} sizes, "
            f"{textures} of them through textures; memcheck is clean."
        )
    return problems
