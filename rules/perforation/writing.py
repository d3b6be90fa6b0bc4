"""Putting the words of perforation into the source, and taking them out."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from fractions import Fraction

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.loops.perforations import ParallelLoop
from annotator.edits.findings import Edit
from annotator.edits.lines import WIDTH, removal, starts_line
from annotator.ir.directives import Directive, Role
from annotator.ir.perforation import WORDS, Request, shares_loop

_BLANK = rb"(?:[ \t]|\\\r?\n)"
_CLAUSE = rb"(?s:/\*.*?\*/)|//.*|(?P<clause>%s*,?%s*\b(?:%s)\b(?:%s*\((?:[^()]|\([^()]*\))*\))?)"
_MACRO_MADE = "its directive comes from a macro"


def words(loop: ParallelLoop, rate: Fraction, fixup: str) -> str:
    hint = Request(rate, fixup, loop.statement.directive).hint(loop.level)
    return hint.removeprefix("annotate ")


def addition(loop: ParallelLoop, text: str, as_clause: bool) -> Edit:
    """As a hint, too, where the directive cannot take the clause."""
    directive = loop.statement.directive
    span, at = directive.span, directive.append_at
    source, newline = span.source, span.source.newline(span.start)
    margin = source.indentation(span.start)
    if as_clause and at is not None and shares_loop(directive):
        fits = source.column(at) + len(text) < WIDTH
        return Edit(source, at, at, f" {text}" if fits else f" \\{newline}{margin}    {text}")
    if not starts_line(span) or (at is None and not loop.statement.exact):
        raise Obstacle(_MACRO_MADE if at is None else "its directive does not start a line")
    start = source.line_start(span.start)
    return Edit(source, start, start, f"{margin}#pragma annotate {text}{newline}")


def removals(directive: Directive, names: Collection[str] = WORDS) -> Iterator[Edit]:
    span = directive.span
    own = [clause for clause in directive.clauses if clause.name in names]
    is_plain = span.text.startswith("#")
    if is_plain and directive.role is Role.HINT and len(own) == len(directive.clauses):
        yield removal(span)
        return
    clause = re.compile(_CLAUSE % (_BLANK, _BLANK, "|".join(names).encode(), _BLANK))
    found = [x for x in clause.finditer(span.source.data, span.start, span.end) if x["clause"]]
    if not is_plain or len(found) != len(own):
        raise Obstacle(_MACRO_MADE)
    yield from (Edit(span.source, *each.span(), "") for each in found)
