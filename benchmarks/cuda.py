"""The CUDA tables: what `annotate cuda` generates, against the compilers and the card's limit.

    python -m benchmarks.cuda prepare FOLDER     generate, and build the rivals; needs no GPU
    python -m benchmarks.cuda run FOLDER         time every version of every program
    python -m benchmarks.cuda check FOLDER       compare at awkward sizes, under compute-sanitizer
    python -m benchmarks.cuda tune FOLDER        time each choice of each kernel's sizes
    python -m benchmarks.cuda chart JSON SVG     draw what `run --json` wrote, and print its table

`run`, `check` and `tune` need the GPU, nvcc, GCC and make, but neither libclang nor Clang.
"""

from __future__ import annotations

import argparse
import json
import sys
from functools import partial
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.run.cuda import CudaBuilder
from annotator.run.sanitizer import TOOLS
from benchmarks.cuda_steps import measure, presentation
from benchmarks.cuda_steps.prepared import PARTS
from benchmarks.cuda_steps.programs import TIMED, checked_programs
from benchmarks.steps import exit_status, on_gpu


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = parser.add_subparsers(dest="step", required=True)
    preparing, running, checking, tuning = map(
        steps.add_parser, ("prepare", "run", "check", "tune")
    )
    for step in (preparing, running, checking, tuning):
        names = list(TIMED if step in (running, tuning) else checked_programs())
        step.add_argument("folder", type=Path)
        step.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME")
    preparing.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    preparing.add_argument(
        "--capability", type=int, default=90, help="for the rivals; 90 for sm_90, the default"
    )
    for step, repeats in ((running, 3), (tuning, 2)):
        step.add_argument(
            "--repeats", type=int, choices=range(1, 100), default=repeats, metavar="N"
        )
    running.add_argument("--skip", nargs="+", choices=list(presentation.TITLES), default=[])
    running.add_argument("--by-kernel", action="store_true", help="also list each kernel's time")
    running.add_argument("--json", type=Path, metavar="FILE", help="keep the results, for `chart`")
    checking.add_argument("--sanitize", nargs="*", choices=TOOLS, default=TOOLS[:2])
    charting = steps.add_parser("chart")
    charting.add_argument("json", type=Path)
    charting.add_argument("svg", type=Path)
    return parser.parse_args()


def _chart(results: Path, output: Path) -> None:
    try:
        document = json.loads(results.read_text())
        drawing = "\n".join(presentation.chart(document))
    except (ValueError, KeyError, TypeError) as error:
        raise AnnotateError(f"{results} holds no times from `run --json`") from error
    output.write_text(drawing + "\n")
    print(*presentation.table(document), sep="\n")


def _on_gpu(args: argparse.Namespace, builder: CudaBuilder, scratch: Path) -> list[str]:
    folder = args.folder.resolve()
    if args.step == "check":
        return measure.check(folder, builder, args.only, args.sanitize)
    if args.step == "tune":
        results = measure.tune(folder, builder, args.only, args.repeats)
        print(builder.device)
        for name, searched in results.items():
            for line in () if isinstance(searched, str) else presentation.choices(name, searched):
                print(line)
        return [f"{name}: {result}" for name, result in results.items() if isinstance(result, str)]
    versions = [version for version in presentation.TITLES if version not in args.skip]
    document = measure.run(folder, builder, scratch, args.only, versions, args.repeats)
    if args.by_kernel:
        print(*presentation.kernel_table(document), "", sep="\n")
    print(*presentation.table(document), sep="\n")
    if args.json:
        args.json.write_text(json.dumps(document, indent=1) + "\n")
    return list(document["problems"])


def _dispatch(args: argparse.Namespace) -> None:
    if args.step == "chart":
        _chart(args.json, args.svg)
    elif args.step == "prepare":
        from benchmarks.cuda_steps.prepare import prepare  # The GPU's machine may lack libclang.

        prepare(args.folder.resolve(), args.parts, args.only, args.capability)
    else:
        on_gpu(partial(_on_gpu, args))


if __name__ == "__main__":
    sys.exit(exit_status(lambda: _dispatch(parse_arguments())))
