"""The loop perforation tables: speed-up and quality loss on a GPU.

    python -m benchmarks.perforation prepare FOLDER     generate every setting; needs no GPU
    python -m benchmarks.perforation check FOLDER       the property tests' loops, with sanitizers
    python -m benchmarks.perforation run FOLDER JSON    time each setting, and measure its loss
    python -m benchmarks.perforation tune JSON          `annotate tune --max-error 0.1` on the eight
    python -m benchmarks.perforation chart JSON SVG     draw the results, and print their tables

`check`, `run` and `tune` need the GPU, nvcc, GCC, make and NumPy; `prepare` and `tune` need
libclang. `run` and `tune` add to the JSON file, and replace only what they measure again.
"""

from __future__ import annotations

import argparse
import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from annotator.errors import AnnotateError
from annotator.run.cuda import CudaBuilder
from annotator.run.sanitizer import TOOLS
from benchmarks.perforation_steps import measure, tuning
from benchmarks.perforation_steps.archives import CHECKS
from benchmarks.perforation_steps.chart import chart
from benchmarks.perforation_steps.check import check
from benchmarks.perforation_steps.tables import tables
from benchmarks.perforation_steps.workloads import EIGHT, WORKLOADS
from benchmarks.steps import exit_status, on_gpu


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = parser.add_subparsers(dest="step", required=True)
    preparing, checking, running, searching, charting = map(
        steps.add_parser, ("prepare", "check", "run", "tune", "chart")
    )
    for step in (preparing, checking, running):
        step.add_argument("folder", type=Path)
    for step in (running, searching, charting):
        step.add_argument("json", type=Path)
    for step, names in (
        (preparing, [*WORKLOADS, CHECKS]),
        (running, WORKLOADS),
        (searching, EIGHT),
    ):
        step.add_argument("--only", nargs="+", choices=names, default=list(names), metavar="NAME")
    checking.add_argument("--sanitize", nargs="*", choices=TOOLS, default=TOOLS[:2])
    running.add_argument("--repeats", type=int, choices=range(1, 100), default=3, metavar="N")
    preparing.add_argument(
        "--matching",
        default=["*"],
        nargs="+",
        metavar="PATTERN",
        help="only such settings, as in 'outer 0.5 *' or '* * copy'",
    )
    charting.add_argument("svg", type=Path)
    return parser.parse_args()


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text()))
    except (ValueError, TypeError) as error:
        raise AnnotateError(f"{path} holds no results of `run` or `tune`") from error


def _record(path: Path, step: str, name: str, result: dict[str, Any]) -> None:
    """After each program, so that a run that is cut short keeps what it has."""
    document = _read(path) if path.exists() else {}
    document.setdefault(step, {})[name] = result
    path.write_text(json.dumps(document, indent=1) + "\n")


def _chart(results: Path, output: Path) -> None:
    document = _read(results)
    print(*tables(document), sep="\n")
    if EIGHT.keys().isdisjoint(document.get("run", ())):
        raise AnnotateError(f"{results} holds no times from `run` to draw")
    output.write_text("\n".join(chart(document["run"])) + "\n", encoding="utf-8")


def _on_gpu(args: argparse.Namespace, builder: CudaBuilder, scratch: Path) -> list[str]:
    if args.step == "check":
        return check(args.folder, builder, args.sanitize)
    problems = []
    if args.step == "tune":
        for name in args.only:
            try:
                result = tuning.tune(name, scratch)
            except AnnotateError as error:
                problems.append(str(error))
                continue
            _record(args.json, "tune", name, result)
            problems += [f"{name}: {problem}" for problem in tuning.broken_promises(result)]
    else:
        results = measure.run(args.folder, builder, scratch, args.only, args.repeats)
        for name, result in results:
            _record(args.json, "run", name, result)
            problems += [f"{name}: {problem}" for problem in result["problems"]]
    if args.json.exists():
        print(*tables(_read(args.json)), sep="\n")
    return problems


def _dispatch(args: argparse.Namespace) -> None:
    if args.step == "chart":
        _chart(args.json, args.svg)
    elif args.step == "prepare":
        from benchmarks.perforation_steps.prepare import prepare  # `run` does without libclang

        prepare(args.folder, args.only, args.matching)
    else:
        on_gpu(partial(_on_gpu, args))


if __name__ == "__main__":
    sys.exit(exit_status(lambda: _dispatch(parse_arguments())))
