"""`annotate report`: kernels, data classes and the data-reuse table."""

from __future__ import annotations

import argparse
import sys

from annotator import api
from annotator.report.progress import progress_bar
from annotator.report.tables import print_report, report_json

from .arguments import analysing_parser, parse

_DESCRIPTION = "Shows each kernel, the class of each of its variables, and the data-reuse table."


def make_parser() -> argparse.ArgumentParser:
    return analysing_parser("report", _DESCRIPTION)


def run(arguments: list[str]) -> int:
    args, options = parse(make_parser(), arguments)
    with progress_bar(sys.stderr) as progress:
        report = api.report(args.paths or ["."], options, progress)
    if args.format == "json":
        print(report_json(report))
    else:
        print_report(report, sys.stdout)
    return 2 if report.failed else 0
