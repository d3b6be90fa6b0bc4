"""`annotate cuda`: generate host code, CUDA kernels and a Makefile."""

from __future__ import annotations

import argparse
import sys
from dataclasses import asdict
from pathlib import Path

from annotator import api
from annotator.cuda.tuning import default_tuning_path, read_tuning
from annotator.errors import AnnotateError
from annotator.report.findings import print_findings, to_json
from annotator.spelling import counted

from .arguments import analysing_parser, parse
from .depfile import add_depfile_option, configuration_files, write_depfile

_DESCRIPTION = "Generates host code, CUDA kernels and a Makefile; `make -C DIR` builds the program."


def make_parser() -> argparse.ArgumentParser:
    parser = analysing_parser("cuda", _DESCRIPTION)
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="DIR", help="the folder to write"
    )
    parser.add_argument(
        "--keep-order", action="store_true", help="add floating-point numbers in the source's order"
    )
    parser.add_argument(
        "--tuning",
        type=Path,
        metavar="FILE",
        help="sizes from `annotate tune` (default: FIRST.tuning.json, if there)",
    )
    add_depfile_option(parser, "DIR/Makefile")
    return parser


def run(arguments: list[str]) -> int:
    args, options = parse(make_parser(), arguments)
    paths = [Path(path) for path in args.paths]
    tuning = args.tuning or default_tuning_path(paths)
    if args.tuning and not tuning.is_file():
        raise AnnotateError(f"{tuning}: no such file")
    tuned = read_tuning(tuning) if tuning.is_file() else {}
    program = api.cuda(paths, options, api.CudaOptions(keep_order=args.keep_order, tuned=tuned))
    if not program.failed:
        api.write_cuda(program, args.output)
        if args.depfile:
            inputs = [*program.inputs, *configuration_files(program.inputs, options)]
            inputs += [tuning] if tuning.is_file() else []
            write_depfile(args.depfile, args.output / "Makefile", inputs)
    _print(program, args)
    return 2 if program.failed else int(any(x.severity == "error" for x in program.findings))


def _print(program: api.CudaProgram, args: argparse.Namespace) -> None:
    if args.format == "json":
        kernels, findings = (list(map(asdict, x)) for x in (program.kernels, program.findings))
        files = sorted(program.files)
        print(
            to_json(
                {
                    "program": program.program,
                    "files": files,
                    "kernels": kernels,
                    "findings": findings,
                }
            )
        )
        return
    print_findings(program.findings, sys.stderr)
    for kernel in program.kernels:
        sizes = ", ".join(f"{name} {value}" for name, value in kernel.sizes.items())
        print(f"{kernel.path}:{kernel.line}: {kernel.name}{f' ({sizes})' if sizes else ''}")
    sys.stdout.flush()
    if not program.failed:
        made = f"`make -C {args.output}` builds {args.output / program.program}"
        print(f"Wrote {counted(len(program.kernels), 'kernel')}; {made}.", file=sys.stderr)
