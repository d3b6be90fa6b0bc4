"""The load approximation tables: time and error on a GPU.

    python -m benchmarks.loads prepare FOLDER    train, and generate every setting; needs no GPU
    python -m benchmarks.loads check FOLDER      the tests' kernels against their NumPy model
    python -m benchmarks.loads run FOLDER        time each setting, and measure its error
    python -m benchmarks.loads profile FOLDER    the counters of Nsight Compute, at 40%

All but `prepare` need the GPU, nvcc, GCC, make and NumPy, and no libclang. They print Markdown.
"""

from __future__ import annotations

import argparse
import sys
from functools import partial
from pathlib import Path

from benchmarks.load_steps.check import check
from benchmarks.load_steps.measure import profile, run
from benchmarks.steps import exit_status, on_gpu

_ON_GPU = {"check": check, "run": run, "profile": profile}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["prepare", *_ON_GPU])
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    if args.step == "prepare":
        from benchmarks.load_steps.prepare import prepare  # the others do without libclang

        prepare(args.folder)
    else:
        on_gpu(partial(_ON_GPU[args.step], args.folder))


if __name__ == "__main__":
    sys.exit(exit_status(main))
