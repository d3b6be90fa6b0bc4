"""`annotate` with no command: rewrite files, or show what would change."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from annotator import __version__, api
from annotator.report.findings import outcome_json, print_diff, print_findings
from annotator.report.progress import progress_bar
from annotator.report.summary import summarise, summary_lines

from .arguments import COMMANDS, analysing_parser, parse

_DESCRIPTION = "Rewrites C and C++ in place, so that its kernels keep their data on the GPU."
_EXIT_STATUS = """\
exit status: 0 done; 1 --diff or --check has a change to make, or an error
remains; 2 bad usage or input
"""
_FOR_REVIEW = ("sarif", "github")
_MOST_ATTEMPTS = 20


def make_parser() -> argparse.ArgumentParser:
    rows = (f"  annotate {f'{name} {rest}':17} {text}" for name, (rest, text) in COMMANDS.items())
    epilog = "\n".join(["other commands:", *rows, "", _EXIT_STATUS])
    parser = analysing_parser("", _DESCRIPTION, epilog, ("text", "json", *_FOR_REVIEW))
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--diff", action="store_true", help="print a unified diff instead of writing")
    mode.add_argument("--check", action="store_true", help="print the findings instead of writing")
    parser.add_argument(
        "--changed-since",
        metavar="REV",
        help="only the functions that this branch has touched since it left REV",
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="print no notes, and no summary")
    parser.add_argument(
        "--hook",
        action="store_true",
        help="for a commit hook: quiet, and treat named files as a search would have",
    )
    parser.add_argument(
        "--exit-zero", action="store_true", help="exit with 0 where the status would be 1"
    )
    parser.add_argument(
        "--stdin-filename", metavar="FILE", help="the name of the file that `-` reads"
    )
    parser.add_argument("--version", action="version", version=f"annotate {__version__}")
    return parser


def run(arguments: list[str]) -> int:
    parser = make_parser()
    args, options = parse(parser, arguments)
    _check_usage(parser, args)
    writes = not (args.diff or args.check)
    options = replace(
        options,
        locate_in_result=writes,
        itemize=args.format == "sarif" or (args.format == "json" and not writes),
        as_searched=args.hook,
        changed_since=args.changed_since,
    )
    if "-" in args.paths:
        outcome = _from_stdin(Path(args.stdin_filename or "stdin.c"), options, writes)
    else:
        outcome = _from_files(args.paths or ["."], options, writes)
    _print(outcome, args, written=writes and "-" not in args.paths)
    if outcome.failed:
        return 2
    remaining = any(f.severity == "error" and not (writes and f.fixable) for f in outcome.findings)
    return int(not args.exit_zero and (remaining or (outcome.changed and not writes)))


def _check_usage(parser: argparse.ArgumentParser, args: argparse.Namespace) -> None:
    for word in set(args.paths) & COMMANDS.keys():
        if not Path(word).exists():
            parser.error(f"the command comes first: annotate {word} ...")
    if args.format in _FOR_REVIEW:
        if args.diff:
            parser.error(f"--format {args.format} has no place for a diff; leave out --diff")
        args.check = True
    writes = not (args.diff or args.check)
    if "-" in args.paths and (len(args.paths) > 1 or (writes and args.format == "json")):
        parser.error("`-` takes no other paths, and needs --check or --diff for --format json")


def _from_stdin(name: Path, options: api.Options, writes: bool) -> api.Outcome:
    data = sys.stdin.buffer.read()
    try:
        outcome = api.rewrite_sources({name: data}, options)
    except api.AnnotateError:
        sys.stdout.buffer.write(data if writes else b"")  # an editor may take it for the new text
        raise
    if writes:
        sys.stdout.buffer.write(outcome.files[0].after if outcome.files else data)
    return outcome


def _from_files(paths: list[str], options: api.Options, writes: bool) -> api.Outcome:
    """If another run, or an editor, changes the program meanwhile, it is analysed again."""
    written: dict[Path, api.FileResult] = {}
    for _ in range(_MOST_ATTEMPTS):
        with progress_bar(sys.stderr) as progress:
            outcome = api.rewrite(paths, options, progress)
        outcome = api.write(outcome) if writes else outcome
        files = (file if file.changed else written.get(file.path, file) for file in outcome.files)
        outcome = replace(outcome, files=tuple(files))
        if not outcome.overtaken:
            break
        written = {file.path: file for file in outcome.files if file.changed}
    return outcome


def _print(outcome: api.Outcome, args: argparse.Namespace, written: bool) -> None:
    quiet = args.quiet or args.hook
    if quiet:
        outcome = replace(outcome, files=tuple(map(_without_notes, outcome.files)))
    if args.format == "json":
        print(outcome_json(outcome, with_diff=args.diff))
    elif args.format == "sarif":
        from annotator.report.sarif import sarif

        print(sarif(outcome))
    elif args.format == "github":
        from annotator.report.github import workflow_commands

        sys.stdout.writelines(f"{line}\n" for line in workflow_commands(outcome.findings))
    else:
        print_findings(outcome.findings, sys.stdout if args.check else sys.stderr)
        if args.diff:
            print_diff(b"".join(file.diff() for file in outcome.files if file.changed), sys.stdout)
        sys.stdout.flush()
        sys.stderr.writelines(f"{line}\n" for line in ([] if quiet else _closing(outcome, written)))


def _without_notes(file: api.FileResult) -> api.FileResult:
    kept = (finding for finding in file.findings if finding.severity != "note" or finding.fixable)
    return replace(file, findings=tuple(kept))


def _closing(outcome: api.Outcome, written: bool) -> list[str]:
    if not outcome.files:
        return ["annotate: no C or C++ files found"]
    if len(outcome.files) > 1 and (outcome.findings or sys.stderr.isatty()):
        return summary_lines(summarise(outcome), written)
    return ["Rewrote 1 file."] if written and outcome.changed else []
