"""A directive's text, clause by clause."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from .directives import Directive

_NAME = re.compile(r"[\s,]*(\w+)\s*")


def clause_texts(text: str) -> Iterator[tuple[str, str]]:
    """Each word with its whole text; those that name the directive come first."""
    at = 0
    while found := _NAME.match(text, at):
        at, depth = found.end(), 0
        while at < len(text) and (depth or text[at] == "("):
            depth += (text[at] == "(") - (text[at] == ")")
            at += 1
        yield found[1], text[found.start(1) : at].rstrip()


def respelled(directive: Directive, spell: Callable[[str, str], str]) -> Directive:
    """Only its text changes. `spell` is given each word and its text."""
    words = (spell(name, text) for name, text in clause_texts(directive.text))
    return replace(directive, text=" ".join(filter(None, words)))


def without_clauses(directive: Directive, names: Collection[str]) -> Directive:
    if not any(clause.name in names for clause in directive.clauses):
        return directive
    kept = tuple(clause for clause in directive.clauses if clause.name not in names)
    results = () if "reduction" in names else directive.results
    shorter = respelled(directive, lambda name, text: "" if name in names else text)
    return replace(shorter, clauses=kept, results=results)
