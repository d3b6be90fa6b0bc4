"""`annotate tune`: search each CUDA kernel's sizes, or with `--max-error` approximations."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from annotator import api
from annotator.cuda.results import CudaOptions
from annotator.cuda.tuning import default_tuning_path, read_tuning, write_tuning
from annotator.errors import AnnotateError
from annotator.report.cuda_runs import print_tuning, tuning_json
from annotator.run.compare import Tolerance
from annotator.run.search import winners
from annotator.run.tune import check_tune_options

from .accuracy import add_accuracy_options, check_unused, run_accuracy
from .arguments import analysing_parser, parse
from .running import add_comparing_options, add_running_options, generate, program_files, split

_DESCRIPTION = """\
Times each CUDA kernel with several block and tile sizes, and stores the best
for `annotate cuda`. With --max-error it finds the fastest approximation within
that budget instead, and writes its hints into the source."""


def make_parser() -> argparse.ArgumentParser:
    parser = analysing_parser("tune", _DESCRIPTION)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="(default: <first stem>.tuning.json, beside the first source)",
    )
    parser.add_argument(
        "--keep-order", action="store_true", help="tune the kernels that `cuda --keep-order` makes"
    )
    add_running_options(parser).add_argument(
        "--repeats",
        type=int,
        default=api.TuneOptions().repeats,
        metavar="N",
        help="runs of each build (default: %(default)s)",
    )
    add_comparing_options(parser)
    add_accuracy_options(parser)
    return parser


def run(arguments: list[str]) -> int:
    parser = make_parser()
    args, options = parse(parser, arguments)
    if args.max_error is not None:
        return run_accuracy(parser, args, options)
    check_unused(parser, args)
    tune_options = api.TuneOptions(
        arguments=split(args.args),
        stdin=args.stdin,
        timeout=args.timeout,
        repeats=args.repeats,
        tolerance=Tolerance(args.tolerance, args.abs_tolerance),
        ignore_lines=tuple(args.ignore_lines),
    )
    files = program_files(args.paths)
    output: Path = args.output or default_tuning_path(files)
    _check_output(output)
    check_tune_options(tune_options)
    program = generate(files, options, CudaOptions(keep_order=args.keep_order))
    if not program.kernels:
        raise AnnotateError("the program has no CUDA kernel, so there is nothing to tune")
    tuning = api.tune(program.files, program.program, program.kernels, tune_options, _progress)
    if found := winners(tuning.kernels, tuning.card):
        write_tuning(output, found)
    written = output if found else None
    if args.format == "json":
        print(tuning_json(tuning, written))
    else:
        print_tuning(tuning, written, sys.stdout)
    return 0


def _check_output(path: Path) -> None:
    """Before the search, which may take minutes."""
    if path.exists():
        read_tuning(path)
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise AnnotateError(f"{path}: cannot write in its folder")


def _progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"{text} ...", file=sys.stderr)
