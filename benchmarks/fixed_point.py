"""The fixed-point tables: the samples' errors, and their speed against float.

    python -m benchmarks.fixed_point errors            each bound, beside the measured error
    python -m benchmarks.fixed_point cpu               times on this processor
    python -m benchmarks.fixed_point arm               instructions on an ARM with no FPU
    python -m benchmarks.fixed_point prepare FOLDER    generate the CUDA; needs no GPU
    python -m benchmarks.fixed_point run FOLDER        time it

`arm` needs Debian's gcc-arm-linux-gnueabi and qemu-user. `run` needs the GPU, nvcc, GCC, make and
NumPy, but no libclang.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.fixed_point_steps import gpu
from benchmarks.fixed_point_steps.workloads import WORKLOADS
from benchmarks.steps import exit_status, on_gpu


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    subparsers = parser.add_subparsers(dest="step", required=True)
    steps = {x: subparsers.add_parser(x) for x in ("errors", "cpu", "arm", "prepare", "run")}
    for name in ("prepare", "run"):
        steps[name].add_argument("folder", type=Path)
    for step in steps.values():
        step.add_argument(
            "--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), metavar="NAME"
        )
    steps["arm"].add_argument("--by-function", action="store_true", help="show where they go")
    return parser.parse_args()


def _with_libclang(args: argparse.Namespace, scratch: Path) -> Iterator[str]:
    from benchmarks.fixed_point_steps import building, errors, host

    if args.step == "errors":
        yield from errors.table(args.only, scratch)
    elif args.step == "cpu":
        yield from host.times(args.only, scratch)
    elif args.step == "arm":
        yield from host.instructions(args.only, scratch, args.by_function)
    else:
        for name in args.only:
            building.prepare(args.folder, name, scratch)
            yield f"prepared {name}"


def _dispatch(args: argparse.Namespace) -> None:
    if args.step == "run":
        on_gpu(partial(gpu.run, args.folder, args.only))
        return
    with tempfile.TemporaryDirectory() as scratch:
        for line in _with_libclang(args, Path(scratch)):
            print(line, flush=True)


if __name__ == "__main__":
    sys.exit(exit_status(lambda: _dispatch(parse_arguments())))
