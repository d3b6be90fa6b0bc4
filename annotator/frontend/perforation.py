"""Checks `perforation`, `fixup` and `level`, which mean the same on a directive and in a hint."""

from __future__ import annotations

import re

from ..ir.directives import Directive, Role
from ..ir.perforation import FIXUPS, WORDS, rate_of, shares_loop
from ..ir.source import Span
from ..spelling import nearest
from .errors import ParseError
from .pragmas import Pragma, locate


def check_perforation(directive: Directive, pragma: Pragma) -> None:
    given = [clause for clause in directive.clauses if clause.name in WORDS]
    names = [clause.name for clause in given]
    for clause in given:
        name, span = clause.name, place_of(clause.name, pragma)
        word = ",".join(clause.words).replace(" ", "")
        if names.count(name) > 1:
            raise ParseError(span, f"`{name}` is given twice")
        if "perforation" not in names:
            raise ParseError(span, f"`{name}` needs `perforation(RATE)` on the same line")
        if name == "fixup" and word not in FIXUPS:
            advice = f"did you mean `{nearest(word, FIXUPS)}`?"
            raise ParseError(span, f"unknown fixup `{word}`", advice)
        if name == "level" and not re.fullmatch("[1-9][0-9]?", word):
            advice = "count the loops of the `collapse` from 1, the outermost"
            raise ParseError(span, f"`{word}` is not the level of a loop", advice)
        if name == "perforation":
            _check_rate(word, span)
            if not re.search(r"\bperforation\s*\(", directive.text):
                raise ParseError(span, "a macro may give the rate, but not the word `perforation`")
            if directive.role is not Role.HINT and not shares_loop(directive):
                advice = "put it on the directive of a parallel loop"
                raise ParseError(
                    span, "`perforation` needs a parallel loop, and this is serial", advice
                )


def _check_rate(word: str, span: Span) -> None:
    try:
        rate_of(word)
    except ValueError as error:
        advice = "`perforation(0.3)` skips three of every ten iterations"
        raise ParseError(span, str(error), advice) from None


def place_of(name: str, pragma: Pragma) -> Span:
    depth = 0
    for token in pragma.tokens:
        if token.text == name and not depth:
            return locate(token, pragma)
        depth += (token.text == "(") - (token.text == ")")
    return pragma.span
