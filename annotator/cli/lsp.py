"""`annotate lsp`: serve an editor."""

from __future__ import annotations

import argparse
import os
import sys

from annotator.errors import AnnotateError


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="annotate lsp",
        description="Serves an editor by the Language Server Protocol. The editor starts it.",
    )
    parser.add_argument(
        "--stdio", action="store_true", help="use standard input and output, as it always does"
    )
    return parser


def run(arguments: list[str]) -> int:
    make_parser().parse_args(arguments)
    if os.name != "posix":
        raise AnnotateError("the language server needs Linux, macOS or WSL")
    if sys.stdin is None:
        raise AnnotateError("standard input is closed")
    if sys.stdin.isatty():
        print("annotate lsp is for an editor to start; Ctrl-D ends it", file=sys.stderr)
    from annotator.lsp.server import serve

    # The server closes its output when it ends, and the caller flushes ours.
    with open(sys.stdout.fileno(), "wb", closefd=False) as output:
        return serve(sys.stdin.buffer, output)
