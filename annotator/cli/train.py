"""`annotate train`: run a program on the user's input, and store what approximations need."""

from __future__ import annotations

import argparse
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.run.accuracy.options import Input

from .arguments import analysing_parser, parse
from .ranges import add_range_options, train_ranges
from .running import add_running_options, program_files, split

_DESCRIPTION = """\
Builds one program for the host, runs it on your input, and stores beside its
sources the ranges of the values that could be converted to fixed point."""


def make_parser() -> argparse.ArgumentParser:
    parser = analysing_parser("train", _DESCRIPTION)
    running = add_running_options(parser)
    running.add_argument("--compiler", metavar="CC", help="the Clang or GCC that builds it")
    add_range_options(parser)
    return parser


def run(arguments: list[str]) -> int:
    args, options = parse(make_parser(), arguments)
    files, given = program_files(args.paths), Input(split(args.args), args.stdin)
    _check_running(given.stdin, args.timeout)
    return train_ranges(files, given, args, options)


def _check_running(stdin: Path | None, timeout: float) -> None:
    if stdin is not None and not stdin.is_file():
        raise AnnotateError(f"{stdin}: {'not a file' if stdin.exists() else 'no such file'}")
    if not 0 < timeout < float("inf"):
        raise AnnotateError("the time limit must be a positive number of seconds")
