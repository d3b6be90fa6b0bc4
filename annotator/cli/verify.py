"""`annotate verify`: build and run a program before and after rewriting."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from annotator import api
from annotator.cuda.results import CudaOptions
from annotator.cuda.tuning import default_tuning_path, read_tuning
from annotator.errors import AnnotateError
from annotator.report.cuda_runs import cuda_verification_json, print_cuda_verification
from annotator.report.verification import print_verification, verification_json
from annotator.run.compare import Tolerance
from annotator.run.sanitizer import TOOLS

from .arguments import analysing_parser, parse
from .running import (
    add_comparing_options,
    add_running_options,
    database_flags,
    generate,
    program_files,
    split,
)

_DESCRIPTION = "Builds and runs a program before and after rewriting; compares output and copies."


def make_parser() -> argparse.ArgumentParser:
    parser = analysing_parser("verify", _DESCRIPTION)
    building = parser.add_argument_group("building")
    building.add_argument(
        "--original",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="compare the files as they are with this program; repeat for each of its sources",
    )
    building.add_argument(
        "--link",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a source, object or library that goes unchanged into both programs; may be repeated",
    )
    building.add_argument(
        "--build",
        metavar="COMMAND",
        help="a shell command, run in a copy of the current folder, that leaves the program at "
        "{output}; {cc}, {flags} and {sources} are filled in too",
    )
    building.add_argument("--compiler", metavar="CC", help="the Clang or GCC to use")

    running = add_running_options(parser)
    running.add_argument(
        "--device",
        choices=["auto", "cpu", "gpu", "host"],
        default="auto",
        help="where kernels run (default: a GPU, else Clang's CPU offload device, else the host)",
    )
    add_comparing_options(parser)

    cuda = parser.add_argument_group("CUDA")
    cuda.add_argument(
        "--backend",
        choices=["directives", "cuda"],
        default="directives",
        help="check the rewritten directives (the default), or what `annotate cuda` generates; "
        "--device and --compiler then concern the original",
    )
    cuda.add_argument(
        "--sanitize",
        action="append",
        default=[],
        choices=TOOLS,
        help="also run under this tool of compute-sanitizer; may be repeated",
    )
    cuda.add_argument(
        "--keep-order", action="store_true", help="add floating-point numbers in the source's order"
    )
    cuda.add_argument(
        "--tuning",
        type=Path,
        metavar="FILE",
        help="what `annotate tune` wrote (default: <first stem>.tuning.json, if it exists)",
    )
    return parser


def run(arguments: list[str]) -> int:
    args, options = parse(make_parser(), arguments)
    verify_options = api.VerifyOptions(
        arguments=split(args.args),
        originals=tuple(args.original),
        link=tuple(args.link),
        build_command=args.build,
        device=args.device,
        compiler=args.compiler,
        timeout=args.timeout,
        tolerance=Tolerance(args.tolerance, args.abs_tolerance),
        ignore_lines=tuple(args.ignore_lines),
        stdin=args.stdin,
    )
    if args.backend == "cuda":
        return _run_cuda(args, options, verify_options)
    if args.sanitize or args.keep_order or args.tuning:
        raise AnnotateError("--sanitize, --keep-order and --tuning need --backend cuda")
    files = [Path(path) for path in args.paths]
    if not files or "-" in args.paths:
        raise AnnotateError("name the source files of one program")
    rewritten: dict[Path, bytes] = {}
    if not args.original:
        files, rewritten = _rewrite(files, options)
    flags = (*database_flags(files, options), *options.compiler_flags)
    verification = api.verify(files, rewritten, replace(verify_options, compiler_flags=flags))
    if args.format == "json":
        print(verification_json(verification))
    else:
        print_verification(verification, sys.stdout)
    return 0 if verification.agrees else 1


def _run_cuda(
    args: argparse.Namespace, options: api.Options, verify_options: api.VerifyOptions
) -> int:
    from annotator.run.verify_cuda import check_cuda_options

    files = program_files(args.paths)
    tuning = args.tuning or default_tuning_path(files)
    tuned = read_tuning(tuning) if args.tuning or tuning.exists() else {}
    check_cuda_options(files, verify_options, args.sanitize)
    program = generate(files, options, CudaOptions(keep_order=args.keep_order, tuned=tuned))
    flags = (*database_flags(files, options), *options.compiler_flags)
    verification = api.verify_cuda(
        files,
        program.files,
        program.program,
        replace(verify_options, compiler_flags=flags),
        args.sanitize,
    )
    if args.format == "json":
        print(cuda_verification_json(verification))
    else:
        print_cuda_verification(verification, sys.stdout)
    return 0 if verification.passed else 1


def _rewrite(paths: Sequence[Path], options: api.Options) -> tuple[list[Path], dict[Path, bytes]]:
    """The files that `paths` name, and the new contents of those that change."""
    results = api.rewrite(paths, options).files
    for result in results:
        for finding in result.findings:
            if finding.severity == "error":
                print(finding, file=sys.stderr)
    if failed := [str(result.path) for result in results if result.failed]:
        raise AnnotateError(f"nothing to verify: {', '.join(failed)} could not be rewritten")
    changed = {result.path: result.after for result in results if result.changed}
    return [result.path for result in results], changed
