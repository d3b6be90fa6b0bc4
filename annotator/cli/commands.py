"""Picks the command; with none, files are rewritten."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from annotator import api
from annotator.report.findings import outcome_json, print_diff, print_findings
from annotator.report.progress import progress_bar
from annotator.report.summary import summarise, summary_lines

from .arguments import COMMANDS, parse, rewriting_parser


def dispatch(arguments: list[str]) -> int:
    if arguments and arguments[0] in COMMANDS:
        return int(import_module(f"annotator.cli.{arguments[0]}").run(arguments[1:]))
    return _rewrite(arguments)


def _rewrite(arguments: list[str]) -> int:
    parser = rewriting_parser()
    args, options = parse(parser, arguments)
    for word in set(args.paths) & COMMANDS.keys():
        if not Path(word).exists():
            parser.error(f"the command comes first: annotate {word} ...")
    writes, piped = not (args.diff or args.check), "-" in args.paths
    options = replace(options, locate_in_result=writes)
    if piped and (len(args.paths) > 1 or (writes and args.format == "json")):
        parser.error("`-` takes no other paths, and needs --check or --diff for --format json")
    if piped:
        outcome = api.rewrite_sources(
            {Path(args.stdin_filename or "stdin.c"): sys.stdin.buffer.read()}, options
        )
    else:
        with progress_bar(sys.stderr) as progress:
            outcome = api.rewrite(args.paths or ["."], options, progress)
    if writes and piped:
        sys.stdout.buffer.write(outcome.files[0].after)
    elif writes:
        outcome = api.write(outcome)
    if args.format == "json":
        print(outcome_json(outcome, with_diff=args.diff))
    else:
        _print_outcome(outcome, args, written=writes and not piped)
    if outcome.failed:
        return 2
    remaining = any(f.severity == "error" and not (writes and f.fixable) for f in outcome.findings)
    return int(remaining or (outcome.changed and not writes))


def _print_outcome(outcome: api.Outcome, args: argparse.Namespace, written: bool) -> None:
    print_findings(outcome.findings, sys.stdout if args.check else sys.stderr)
    if args.diff:
        print_diff(b"".join(file.diff() for file in outcome.files if file.changed), sys.stdout)
    sys.stdout.flush()
    if not outcome.files:
        print("annotate: no C or C++ files found", file=sys.stderr)
    elif len(outcome.files) > 1 and (outcome.findings or sys.stderr.isatty()):
        print(*summary_lines(summarise(outcome), written), sep="\n", file=sys.stderr)
    elif written and outcome.changed:
        print("Rewrote 1 file.", file=sys.stderr)
