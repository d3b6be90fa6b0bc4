"""The options of each command."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from annotator import api
from annotator.engine.options import wishes
from annotator.engine.project.configuration import Configuration, Configurations
from annotator.engine.project.database import located
from annotator.ir.load_hints import PREDICTORS
from annotator.ir.perforation import FIXUPS

_OF_ONE_PROGRAM = ("verify", "cuda", "train", "tune")
_OF_OTHER_TOOLS = {
    "--fix": "files are rewritten unless --diff or --check is given",
    "--output-format": "use --format",
}
_OF_A_RULE = {
    "perforation": "--rate, --fixup and --as-clause",
    "approx-loads": "--fraction and --predictor",
}
COMMANDS = {
    "report": ("PATH...", "kernels, data classes and the data-reuse table"),
    "verify": ("FILE...", "build and run before and after; compare the two"),
    "cuda": ("FILE...", "generate CUDA kernels, host code and a Makefile"),
    "train": ("FILE...", "record what approximations need, in a run"),
    "lower": ("FILE", "expand hints; spell OpenACC directives as OpenMP"),
    "tune": ("FILE...", "search kernel sizes, or approximations within a budget"),
    "rules": ("[NAME]", "list the rules, or explain one"),
    "lsp": ("", "serve an editor over standard input and output"),
    "doctor": ("", "show the compilers and GPUs that are found"),
    "completion": ("SHELL", "print a completion script for a shell"),
}
"""Each is a module of this package, with `make_parser` and `run`."""


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def analysing_parser(
    command: str,
    description: str,
    epilog: str | None = None,
    formats: Sequence[str] = ("text", "json"),
) -> argparse.ArgumentParser:
    """With the options that all the commands which read source files share."""
    program = f"annotate {command}".strip()
    paths = "FILE..." if command in _OF_ONE_PROGRAM else "[PATH...]"
    parser = argparse.ArgumentParser(
        prog=program,
        usage=f"{program} [OPTIONS] {paths} [-- COMPILER FLAGS]",
        description=description,
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    if command in _OF_ONE_PROGRAM:
        parser.add_argument("paths", nargs="+", metavar="FILE", help="the sources of one program")
    else:
        parser.add_argument(
            "paths",
            nargs="*",
            metavar="PATH",
            help="files and folders (default: the current folder)",
        )
    for flag, text in (
        ("--select", "run only these rules"),
        ("--extend-select", "run these rules too"),
        ("--ignore", "do not run these rules"),
    ):
        parser.add_argument(flag, action="extend", type=_names, metavar="RULE,...", help=text)
    parser.add_argument(
        "--exclude", action="append", metavar="GLOB", help="pass over these when searching folders"
    )
    parser.add_argument(
        "--effects",
        action="append",
        metavar="LINE",
        help="describe a function with no visible body, as in 'save_field : read -'",
    )
    parser.add_argument(
        "--unsafe-fixes",
        action="store_true",
        help="also apply the fixes that change what the program does",
    )
    parser.add_argument("--format", choices=formats, default="text", help="(default: text)")
    _add_offload_options(parser)
    _add_perforation_options(parser, tunes=command == "tune")
    _add_load_options(parser, tunes=command == "tune")
    _add_project_options(parser)
    add_configuration_options(parser)
    return parser


def _add_offload_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("with --extend-select offload")
    group.add_argument(
        "--dialect",
        choices=["openmp", "openacc"],
        help="of the new kernels (default: what the program uses already, or else openmp)",
    )
    group.add_argument(
        "--force-offload",
        action=argparse.BooleanOptionalAction,
        help="also take the loops that have too little work for their copies",
    )


def _add_perforation_options(parser: argparse.ArgumentParser, tunes: bool) -> None:
    group = parser.add_argument_group(
        "perforation, with --max-error" if tunes else "with --extend-select perforation"
    )
    rate = (
        "the highest rate to try (default: 0.95)"
        if tunes
        else "the share of iterations to skip (default: 0.5)"
    )
    fixup = (
        "the only one to try (default: all but none)"
        if tunes
        else "how to fill in their outputs (default: copy)"
    )
    group.add_argument("--rate", metavar="R", help=rate)
    group.add_argument("--fixup", choices=FIXUPS, help=fixup)
    group.add_argument(
        "--as-clause",
        action="store_true",
        help="write a clause on the loop's directive, not a hint; stock compilers refuse it",
    )


def _add_load_options(parser: argparse.ArgumentParser, tunes: bool) -> None:
    group = parser.add_argument_group(
        "load approximation, with --max-error" if tunes else "with --extend-select approx-loads"
    )
    fraction = (
        "the highest fraction to try (default: 0.9)"
        if tunes
        else "the share of a loop's iterations that predict (default: 0.4)"
    )
    predictor = "the only one to try (default: all)" if tunes else "how they do (default: last)"
    group.add_argument("--fraction", metavar="F", help=fraction)
    group.add_argument("--predictor", choices=PREDICTORS, help=predictor)


def _add_project_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("projects")
    group.add_argument(
        "-p",
        dest="build_folder",
        type=Path,
        metavar="BUILD_DIR",
        help="the folder with compile_commands.json (default: look in parent and build folders)",
    )
    group.add_argument(
        "--isolated", action="store_true", help="read only the given files and their headers"
    )
    group.add_argument(
        "-j", "--jobs", type=int, metavar="N", help="worker processes (default: one a processor)"
    )
    group.add_argument(
        "--time-limit",
        type=float,
        default=api.Options().time_limit,
        metavar="SECONDS",
        help="give up on a file whose parse or analysis takes longer (default: %(default)g)",
    )
    group.add_argument("--no-cache", action="store_true", help="neither read nor write the cache")
    group.add_argument("--cache-dir", type=Path, metavar="DIR", help="(default: ~/.cache/annotate)")


def add_configuration_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("configuration").add_mutually_exclusive_group()
    group.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="(default: the nearest annotate.toml, or pyproject.toml with [tool.annotate])",
    )
    group.add_argument("--no-config", action="store_true", help="read no configuration")


def configured(options: api.Options, args: argparse.Namespace) -> api.Options:
    """For a parser with `add_configuration_options`."""
    return replace(options, configure=not args.no_config, configuration_file=args.config)


def _governing(options: api.Options, first: Path) -> Configuration:
    folder = first.resolve() if first.is_dir() else located(first).parent
    return Configurations(options).governing(folder)


def _check_wishes(parser: argparse.ArgumentParser, options: api.Options, first: Path) -> None:
    asked = {
        "perforation": options.rate is not None or options.fixup or options.as_clause,
        "approx-loads": options.fraction is not None or options.predictor,
    }
    for rule in filter(asked.get, asked):
        wishes(options)
        settled = _governing(options, first).under(options)
        if rule not in (*(settled.select or ()), *settled.extend_select):
            parser.error(f"{_OF_A_RULE[rule]} need --extend-select {rule}")


def _with_building_flags(options: api.Options, first: Path) -> api.Options:
    flags = _governing(options, first).building_flags
    return replace(options, compiler_flags=(*flags, *options.compiler_flags))


def parse(
    parser: argparse.ArgumentParser, arguments: list[str]
) -> tuple[argparse.Namespace, api.Options]:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    own, flags = arguments[:split], arguments[split + 1 :]
    if misplaced := [
        word for word in own if word.startswith(("-I", "-D", "-std=")) and " " not in word
    ]:
        parser.error(f"compiler flags go after `--`: {parser.prog} FILE -- {' '.join(misplaced)}")
    for word in {word.partition("=")[0] for word in own} & _OF_OTHER_TOOLS.keys():
        parser.error(f"there is no {word}; {_OF_OTHER_TOOLS[word]}")
    args = parser.parse_intermixed_args(own)
    options = api.Options(
        compiler_flags=tuple(flags),
        select=None if args.select is None else tuple(args.select),
        extend_select=tuple(args.extend_select or ()),
        ignore=tuple(args.ignore or ()),
        exclude=tuple(args.exclude or ()),
        function_effects=tuple(args.effects or ()),
        unsafe_fixes=args.unsafe_fixes,
        build_folder=args.build_folder,
        isolated=args.isolated,
        jobs=args.jobs,
        time_limit=args.time_limit,
        cache=not args.no_cache,
        cache_folder=args.cache_dir,
        dialect=args.dialect,
        force_offload=args.force_offload,
        rate=args.rate,
        fixup=args.fixup,
        as_clause=args.as_clause,
        fraction=args.fraction,
        predictor=args.predictor,
    )
    options = configured(options, args)
    if not parser.prog.endswith(("train", "tune")):
        _check_wishes(parser, options, Path(next(iter(args.paths), ".")))
    if parser.prog.endswith(_OF_ONE_PROGRAM):
        options = _with_building_flags(options, Path(args.paths[0]))
    return args, options
