"""Finds the rules, built in and installed, and picks those that a run uses."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from ..errors import AnnotateError
from ..spelling import nearest
from .options import Options

if TYPE_CHECKING:
    from rules.rule import Rule

_BUILT_IN = (
    "map_check",
    "offload",
    "triangular",
    "perforation",
    "fixed_point",
    "approx_loads",
    "missing_map",
    "data_reuse",
)
_GROUP = "annotator.rules"
APPROXIMATIONS = ("perforation", "approx-loads", "fixed-point")
"""The rules whose hints `lower` and `cuda` expand."""


@cache
def all_rules() -> dict[str, Rule]:
    rules = [import_module(f"annotator.rules.{name}").RULE for name in _BUILT_IN]
    return {rule.name: rule for rule in sorted([*rules, *_installed()], key=lambda r: r.stage)}


def _installed() -> Iterator[Rule]:
    if not _any_plugin_declared():
        return
    from importlib.metadata import entry_points

    for entry in entry_points(group=_GROUP):
        try:
            yield entry.load()
        except Exception as error:
            raise AnnotateError(f"the rule `{entry.name}` could not be loaded: {error}") from error


def _any_plugin_declared() -> bool:
    """A quick look that spares most runs the import of `importlib.metadata`."""
    for folder in filter(os.path.isdir, sys.path):
        try:
            for name in os.listdir(folder):
                path = os.path.join(folder, name, "entry_points.txt")
                if name.endswith("-info") and os.path.exists(path):
                    with open(path, "rb") as file:
                        if f"[{_GROUP}]".encode() in file.read():
                            return True
        except OSError:
            continue
    return False


def find_rule(name: str) -> Rule:
    rules = all_rules()
    if name.lower() == "all":
        raise AnnotateError(f"some rules change results, so name each: {', '.join(rules)}")
    if name not in rules:
        raise AnnotateError(f"unknown rule `{name}`; did you mean `{nearest(name, rules)}`?")
    return rules[name]


def selected_rules(options: Options) -> list[Rule]:
    defaults = [name for name, rule in all_rules().items() if rule.default]
    names = [*(defaults if options.select is None else options.select), *options.extend_select]
    chosen = set(map(find_rule, names)) - set(map(find_rule, options.ignore))
    selected = {rule.name for rule in chosen}
    return [_among(rule, selected) for rule in all_rules().values() if rule in chosen]


def _among(rule: Rule, selected: set[str]) -> Rule:
    if rule.without is None or rule.without[0] in selected:
        return rule
    return replace(rule, run=rule.without[1])


def reads_all_files(options: Options) -> bool:
    """A rule from another package is not known to need a directive."""
    return any(
        rule.all_files or not getattr(rule.run, "__module__", "").startswith("annotator.")
        for rule in selected_rules(options)
    )
