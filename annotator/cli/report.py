"""`annotate report`: kernels, data classes, the data-reuse table and every copy."""

from __future__ import annotations

import argparse
import io
import os
import sys
from pathlib import Path

from annotator import api
from annotator.edits.writing import replace_all
from annotator.ir.source import encode
from annotator.report.findings import print_findings
from annotator.report.progress import progress_bar
from annotator.report.tables import print_report, report_json
from annotator.suffixes import HEADERS, SOURCES

from .arguments import analysing_parser, parse

_DESCRIPTION = """\
Shows each kernel and the class of its variables, the data-reuse table, every
copy before and after, and what blocks reuse; for code with a `fixed` hint, each
value's range, format and error bound. No source file is changed."""


def make_parser() -> argparse.ArgumentParser:
    parser = analysing_parser("report", _DESCRIPTION, formats=("text", "json", "html"))
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="write the report there, not to stdout"
    )
    return parser


def run(arguments: list[str]) -> int:
    parser = make_parser()
    args, options = parse(parser, arguments)
    output = None if args.output == Path("-") else args.output
    if output is not None and (output.is_dir() or output.suffix in HEADERS | SOURCES):
        parser.error(f"-o names {'a folder' if output.is_dir() else 'a source file'}: {output}")
    with progress_bar(sys.stderr) as progress:
        report = api.report(args.paths or ["."], options, progress)
    if output is not None:
        _write(output, _document(report, args.format))
    elif args.format == "text":
        print_report(report, sys.stdout)
    else:
        sys.stdout.buffer.write(_document(report, args.format))
    if args.format == "html" or output is not None:
        failed = (file for file in report.outcome.files if file.failed)
        print_findings((finding for file in failed for finding in file.findings), sys.stderr)
    return 2 if report.failed else 0


def _document(report: api.Report, form: str) -> bytes:
    if form == "html":
        from annotator.report.html.page import report_page

        return report_page(report).encode()
    if form == "json":
        return f"{report_json(report)}\n".encode()
    text = io.StringIO()
    print_report(report, text)
    return encode(text.getvalue())


def _write(path: Path, data: bytes) -> None:
    try:
        if path.exists() and not path.is_file():  # a device or a pipe must stay what it is
            path.write_bytes(data)
        else:
            replace_all({Path(os.path.realpath(path)): data})
    except OSError as error:
        raise api.AnnotateError(f"cannot write {path}: {error.strerror or error}") from error
