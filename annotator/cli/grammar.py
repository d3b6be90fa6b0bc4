"""What may stand where on the command line, read from the parsers."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from annotator import api

from .arguments import COMMANDS
from .rewrite import make_parser as rewriting_parser

Kind = Literal["text", "words", "list", "sources", "files", "folders", "programs", "revisions"]
"""`list` is words with commas between them; for `text` nothing can be offered."""

_KINDS: dict[str, Kind] = {
    "FILE": "files",
    "OUT": "files",
    "PATH": "files",
    "DIR": "folders",
    "BUILD_DIR": "folders",
    "CC": "programs",
    "REV": "revisions",
}


@dataclass(frozen=True)
class Value:
    name: str
    kind: Kind
    words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Option:
    flags: tuple[str, ...]
    help: str
    value: Value | None


@dataclass(frozen=True)
class Command:
    name: str
    """Empty for rewriting, which has no command word."""
    summary: str
    options: tuple[Option, ...]
    operand: Value | None
    repeats_operand: bool


def commands() -> Iterator[Command]:
    for name, (_, summary) in COMMANDS.items():
        yield _command(name, summary, import_module(f"annotator.cli.{name}").make_parser())
    yield _command("", "", rewriting_parser())


def _command(name: str, summary: str, parser: argparse.ArgumentParser) -> Command:
    # argparse has no public way to list a parser's arguments.
    actions = [action for action in parser._actions if action.help != argparse.SUPPRESS]
    options = tuple(_option(action) for action in actions if action.option_strings)
    operand = next((action for action in actions if not action.option_strings), None)
    if operand is None:
        return Command(name, summary, options, None, False)
    return Command(name, summary, options, _operand(name, operand), operand.nargs in ("*", "+"))


def _option(action: argparse.Action) -> Option:
    text = " ".join(((action.help or "") % vars(action)).split())
    return Option(tuple(action.option_strings), text, None if action.nargs == 0 else _value(action))


def _operand(command: str, action: argparse.Action) -> Value:
    if command == "rules":
        return Value("rule", "words", _rule_names())
    value = _value(action)
    return Value(value.name, "sources") if value.kind == "files" else value


def _value(action: argparse.Action) -> Value:
    metavar = str(action.metavar or action.dest)
    if action.choices:
        return Value(metavar.lower(), "words", tuple(map(str, action.choices)))
    if metavar == "RULE,...":
        return Value("rule", "list", _rule_names())
    return Value(metavar.lower(), _KINDS.get(metavar, "text"))


def _rule_names() -> tuple[str, ...]:
    return tuple(sorted(rule.name for rule in api.rules()))
