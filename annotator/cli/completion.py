"""`annotate completion`: a script that completes the command line in a shell."""

from __future__ import annotations

import argparse
import re
import shlex
from importlib import resources

from annotator.suffixes import HEADERS, SOURCES

from .grammar import commands

_EPILOG = """\
to use it, add one line to the shell's start-up file:
  ~/.bashrc                   eval "$(annotate completion bash)"
  ~/.zshrc, after compinit    eval "$(annotate completion zsh)"
  ~/.config/fish/config.fish  annotate completion fish | source
"""


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="annotate completion",
        description="Prints a script that completes commands, options, rules and files.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "shell", choices=["bash", "zsh", "fish"], metavar="SHELL", help="bash, zsh or fish"
    )
    return parser


def run(arguments: list[str]) -> int:
    print(_script(make_parser().parse_args(arguments).shell), end="")
    return 0


def _script(shell: str) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        comment_start_string="{##",  # `${#array[@]}` is the shell's
    )
    environment.filters.update(quoted=shlex.quote, for_fish=_for_fish, for_zsh=_for_zsh)
    template = resources.files("annotator.templates").joinpath(f"completion/{shell}.j2")
    suffixes = sorted(suffix.removeprefix(".") for suffix in SOURCES | HEADERS)
    return environment.from_string(template.read_text("utf-8")).render(
        commands=list(commands()), suffixes=suffixes
    )


def _for_fish(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def _for_zsh(text: str) -> str:
    """As one field of a specification for `_arguments`."""
    return re.sub(r"([\[\]:\\])", r"\\\1", text)
