"""`annotate tune --max-error`: search approximations, and write the best into the source."""

from __future__ import annotations

import argparse
import os
import sys
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from annotator import api
from annotator.cuda.results import CudaOptions
from annotator.cuda.tuning import default_tuning_path, read_tuning
from annotator.edits.writing import replace_all
from annotator.engine.options import wishes
from annotator.errors import AnnotateError
from annotator.report.accuracy import accuracy_json, accuracy_text
from annotator.report.findings import print_findings
from annotator.run.accuracy.options import BACKENDS, ELEMENTS, METRICS, AccuracyOptions, Input
from annotator.run.compare import Tolerance
from annotator.suffixes import HEADERS, SOURCES

from .running import database_flags, program_files, split

_OWN = (
    *("confirm_args", "confirm_stdin", "metric", "metric_command", "output_file", "element"),
    *("backend", "device", "compiler", "timer", "exhaustive", "no_write", "html"),
    *("rate", "fixup", "as_clause", "fraction", "predictor"),
)


def _budget(text: str) -> float:
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"`{text}` is no number, such as 0.1 or 10%") from None


def add_accuracy_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("approximating")
    add = group.add_argument
    add("--max-error", type=_budget, metavar="E", help="the error budget, as in 0.1 or 10%%")
    add(
        "--confirm-args",
        action="append",
        metavar="ARGS",
        help="the arguments of an input to confirm the winner on; may be repeated",
    )
    add(
        "--confirm-stdin",
        action="append",
        type=Path,
        metavar="FILE",
        help="the standard input of such an input; may be repeated",
    )
    add_output_options(group)
    add(
        "--backend",
        choices=BACKENDS,
        help="time generated CUDA, or the lowered directives (default: CUDA if there is a GPU)",
    )
    add("--device", choices=["auto", "cpu", "gpu", "host"], help="where the directives run")
    add("--compiler", metavar="CC", help="the Clang or GCC that builds the directives")
    add("--timer", metavar="REGEX", help="go by a time that the program prints: this one's group")
    add("--exhaustive", action="store_true", help="measure every loop, rate and fix-up")
    add("--no-write", action="store_true", help="leave the source as it is")
    add("--html", type=Path, metavar="FILE", help="also write a page that plots speed and error")


def add_output_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--output-file", type=Path, metavar="FILE", help="compare this file, not standard output")
    add("--element", choices=list(ELEMENTS), help="the output is raw binary, of this type")
    add("--metric", choices=list(METRICS), help="(default: nrmse for an image, else relative)")
    add(
        "--metric-command",
        metavar="COMMAND",
        help="a shell command that reads the files {exact} and {approximate}, and prints the error",
    )


def check_unused(parser: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    for name in (name for name in _OWN if getattr(args, name) not in (None, False)):
        parser.error(f"--{name.replace('_', '-')} needs --max-error")


def run_accuracy(
    parser: argparse.ArgumentParser, args: argparse.Namespace, options: api.Options
) -> int:
    if args.output is not None:
        parser.error("-o is for sizes; with --max-error, see --output-file and --html")
    wishes(options)
    files, writes = program_files(args.paths), not args.no_write
    settings = _settings(args, files)
    for path in (path for path in files if writes and not os.access(path, os.W_OK)):
        raise AnnotateError(f"{path}: it is read-only; pass --no-write")
    if args.html is not None:
        _check_page(args.html)
    settings = replace(settings, building_flags=tuple(database_flags(files, options)))
    tuning = api.tune_accuracy(files, settings, options, _progress)
    if writes:
        replace_all(tuning.tables)
        tuning = replace(tuning, outcome=api.write(tuning.outcome))
    print_findings((*tuning.findings, *tuning.outcome.findings), sys.stderr)
    print((accuracy_json if args.format == "json" else accuracy_text)(tuning, writes))
    if args.html is not None:
        from annotator.report.html.accuracy import accuracy_page

        replace_all({args.html.resolve(): accuracy_page(tuning, writes).encode()})
    return 2 if tuning.outcome.failed else 0


def _settings(args: argparse.Namespace, files: list[Path]) -> AccuracyOptions:
    tuning = Input(split(args.args), args.stdin)
    held_out = (
        Input(
            tuning.arguments if words is None else split(words, "--confirm-args"),
            stdin or tuning.stdin,
        )
        for words, stdin in zip_longest(args.confirm_args or (), args.confirm_stdin or ())
    )
    sizes = default_tuning_path(files)
    return AccuracyOptions(
        max_error=args.max_error,
        tuning=tuning,
        held_out=tuple(held_out),
        metric=args.metric,
        metric_command=args.metric_command,
        output_file=args.output_file,
        element=args.element,
        tolerance=Tolerance(args.tolerance, args.abs_tolerance),
        ignore_lines=tuple(args.ignore_lines),
        timer=args.timer,
        backend=args.backend or "auto",
        device=args.device or "auto",
        compiler=args.compiler,
        cuda=CudaOptions(args.keep_order, tuned=read_tuning(sizes) if sizes.exists() else {}),
        timeout=args.timeout,
        repeats=args.repeats,
        exhaustive=args.exhaustive,
    )


def _check_page(path: Path) -> None:
    """Before the search, which may take minutes."""
    if path.suffix in HEADERS | SOURCES or (path.exists() and not path.is_file()):
        raise AnnotateError(f"{path}: --html would replace a source file, a folder or a device")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise AnnotateError(f"{path}: cannot write in its folder")


def _progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
