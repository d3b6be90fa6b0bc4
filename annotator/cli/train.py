"""`annotate train`: run a program on the user's input, and store what approximations need."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from annotator.report.findings import print_findings, to_json
from annotator.run.accuracy.options import Input
from annotator.run.program import check_files, check_timeout

from . import deltas, ranges
from .accuracy import add_output_options
from .arguments import analysing_parser, parse
from .running import Part, add_ignored_lines, add_running_options, program_files, split

_DESCRIPTION = """\
Builds one program for the host, runs it on your input, and stores beside its
sources the tables that predict its loads, or the ranges of the values that
could be converted to fixed point. It needs no GPU."""


def make_parser() -> argparse.ArgumentParser:
    parser = analysing_parser("train", _DESCRIPTION)
    running = add_running_options(parser)
    running.add_argument("--compiler", metavar="CC", help="the Clang or GCC that builds it")
    judging = parser.add_argument_group("the output, whose error load approximation reports")
    add_output_options(judging)
    add_ignored_lines(judging)
    ranges.add_range_options(parser)
    return parser


def run(arguments: list[str]) -> int:
    args, options = parse(make_parser(), arguments)
    files, given = program_files(args.paths), Input(split(args.args), args.stdin)
    check_files([given.stdin])
    check_timeout(args.timeout)
    named = {*(options.select or ()), *options.extend_select, *[ranges.RULE] * args.write}
    wanted = named & {deltas.RULE, ranges.RULE}
    parts: list[Part] = []
    if deltas.RULE in wanted or not wanted:
        parts += filter(None, [deltas.train_deltas(files, given, args, options)])
    if ranges.RULE in wanted or not (wanted or parts):
        parts.append(ranges.train_ranges(files, given, args, options))
    _print(parts, args.format)
    return 2 if any(part.failed for part in parts) else 0


def _print(parts: Sequence[Part], form: str) -> None:
    findings = [finding for part in parts for finding in part.findings]
    if form != "json":
        print_findings(findings, sys.stderr)
        lines = [line for part in parts for line in part.lines]
        print("\n".join(lines or ["No loop here has loads that could be predicted."]))
        return
    document: dict[str, Any] = {"loops": [], "metric": None, "error": None, "ranges": []}
    document |= {"stored": [], "written": [], "notes": []}
    for name, value in (entry for part in parts for entry in part.document.items()):
        document[name] = document[name] + value if isinstance(value, list) else value
    print(to_json({**document, "findings": list(map(asdict, findings))}))
