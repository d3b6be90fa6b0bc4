"""`annotate doctor`: the compilers, runtimes and GPUs that are found, and what they enable."""

from __future__ import annotations

import argparse
import sys

from annotator.report.doctor import doctor_json, print_doctor
from annotator.run.doctor.checks import abilities

_LONGEST_LIMIT = 600


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="annotate doctor",
        description="Tries the parser, compilers, offload runtimes and GPUs; says which commands "
        "they enable, and how to get what is missing.",
        epilog="exit status: 0 annotate can rewrite files; 1 it cannot; 2 bad usage",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--format", choices=["text", "json"], default="text", help="(default: text)"
    )
    parser.add_argument(
        "--time-limit",
        type=float,
        default=20,
        metavar="SECONDS",
        help="count a tool as broken if its test takes longer (default: %(default)g)",
    )
    return parser


def run(arguments: list[str]) -> int:
    from annotator.run.doctor.survey import survey

    parser = make_parser()
    args = parser.parse_args(arguments)
    if not 0 < args.time_limit <= _LONGEST_LIMIT:
        parser.error(f"--time-limit must be more than 0, and at most {_LONGEST_LIMIT}")
    checks = survey(args.time_limit)
    possible = abilities(checks)
    if args.format == "json":
        print(doctor_json(checks, possible))
    else:
        print_doctor(checks, possible, sys.stdout)
    return 0 if possible[0].available else 1
