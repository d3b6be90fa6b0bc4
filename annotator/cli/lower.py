"""`annotate lower`: expand a file's hints, or spell its directives in another dialect."""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import suppress
from pathlib import Path

from annotator import api
from annotator.edits.writing import Change, WriteError, write_together
from annotator.errors import AnnotateError
from annotator.report.findings import print_findings

from .arguments import add_configuration_options, configured
from .depfile import add_depfile_option, configuration_files, write_depfile


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="annotate lower",
        usage="annotate lower FILE [--to openmp] [-o OUT] [OPTIONS] [-- COMPILER FLAGS]",
        description="Expands approximation hints into plain code, and keeps every other byte.",
        allow_abbrev=False,
    )
    parser.add_argument("path", type=Path, metavar="FILE")
    parser.add_argument("--to", choices=["openmp"], help="also spell OpenACC directives as OpenMP")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="(default: standard output)"
    )
    parser.add_argument(
        "-p", type=Path, metavar="BUILD_DIR", help="the folder with compile_commands.json"
    )
    parser.add_argument(
        "--isolated", action="store_true", help="do not look for compile_commands.json"
    )
    add_depfile_option(parser, "OUT")
    add_configuration_options(parser)
    return parser


def run(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    args = make_parser().parse_args(arguments[:split])
    if args.path.is_dir():
        raise AnnotateError(f"{args.path}: lower takes one file, not a folder")
    to_stdout = args.output is None or str(args.output) == "-"
    if args.depfile and to_stdout:
        raise AnnotateError("--depfile needs -o OUT")
    options = api.Options(
        compiler_flags=tuple(arguments[split + 1 :]), build_folder=args.p, isolated=args.isolated
    )
    options = configured(options, args)
    outcome = api.lower([args.path], options, to=args.to)
    print_findings(outcome.findings, sys.stderr)
    if outcome.failed:
        return 2
    (result,) = outcome.files
    if to_stdout:
        sys.stdout.buffer.write(result.after)
    else:
        _write(args.output, result.after)
    if args.depfile:
        from annotator.lowering.inputs import own_headers

        inputs = [args.path, *own_headers(args.path, options)]
        write_depfile(args.depfile, args.output, inputs + configuration_files([args.path], options))
    return 0


def _write(path: Path, data: bytes) -> None:
    is_new = not os.path.lexists(path)
    try:
        if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
            path.write_bytes(data)
            return
        if is_new:
            path.touch()
        write_together([Change(path, path.read_bytes(), data)])
    except (OSError, WriteError) as error:
        if is_new:
            with suppress(OSError):
                path.unlink()
        cause = error.strerror if isinstance(error, OSError) else error
        raise AnnotateError(f"{path}: cannot write it: {cause}") from error
