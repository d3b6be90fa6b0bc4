"""Parses and checks `#pragma annotate` lines."""

from __future__ import annotations

from collections.abc import Collection
from itertools import takewhile

from ..ir.directives import Clause, Directive, Item, Role
from ..ir.fixed import WORDS as FIXED_WORDS
from ..ir.load_hints import PREDICTORS
from ..ir.perforation import FIXUPS
from ..ir.source import Span
from ..ir.types import pointee
from ..spelling import nearest
from .clause_expressions import Names
from .clauses import RawClause, raw_clauses, read_items
from .errors import ParseError, Unreadable
from .files import FileView
from .lexer import split
from .load_hints import check_load_hint
from .perforation import check_perforation
from .pragmas import Pragma, locate
from .tiling import TILING, check_chunks, read_sizes

_CHOICES = {
    "fixup": FIXUPS,
    "predictor": PREDICTORS,
}
_WORDS = (
    *(
        "extent",
        "noalias",
        "ignore",
        "file",
        "perforation",
        "level",
        "approx_loads",
        "fraction",
        "retrain",
    ),
    *(*FIXED_WORDS, *TILING, *_CHOICES),
)


def parse_hint(pragma: Pragma, names: Names, rules: Collection[str]) -> Directive:
    try:
        raw = list(raw_clauses(pragma.tokens[1:]))
    except Unreadable as error:
        raise ParseError(pragma.span, f"this hint is not understood: {error}") from None
    if not raw:
        raise ParseError(pragma.span, "this hint is empty", f"use one of: {', '.join(_WORDS)}")
    clauses = tuple(_read_clause(clause, pragma, names, rules) for clause in raw)
    check_chunks(clauses, pragma.span)
    given = {clause.name for clause in clauses}
    if "file" in given and given != {"file", "ignore"}:
        raise ParseError(
            pragma.span, "`file` goes with `ignore` alone", "write `ignore(RULE) file`"
        )
    hint = Directive(Role.HINT, "annotate", pragma.span, pragma.text, clauses)
    check_perforation(hint, pragma)
    check_load_hint(hint, pragma)
    return hint


def covers_file(pragma: Pragma, view: FileView) -> bool:
    """It says `file`, or it is an `ignore` before all code, with no function right below it."""
    words = [token.text for token in pragma.tokens]
    if words[:1] != ["annotate"] or "ignore" not in words:
        return False
    if "file" in (words[1], words[-1]):
        return True
    if words[1] != "ignore" or view.token_before(pragma.span.start) or not view.code:
        return False
    lines = view.lines_between(pragma.span.end, view.code[0].start)
    if any(line.keyword in ("include", "define") for line in lines):
        return True
    head = list(takewhile(lambda token: token.text not in ("{", ";", "="), view.code))
    opens = len(head) < len(view.code) and view.code[len(head)].text == "{"
    return not (opens and any(token.text == "(" for token in head))


def _read_clause(raw: RawClause, pragma: Pragma, names: Names, rules: Collection[str]) -> Clause:
    name = raw.name.text
    _require(name, _WORDS, "hint", locate(raw.name, pragma))
    if name in TILING:
        return read_sizes(raw, names, locate(raw.name, pragma))
    parts = [part for part in split(raw.arguments, ",") if part]
    words = tuple("".join(token.text for token in part) for part in parts)
    choices = rules if name == "ignore" else _CHOICES.get(name)
    if choices is not None:
        for word, part in zip(words, parts, strict=True):
            _require(word, choices, "rule" if name == "ignore" else name, locate(part[0], pragma))
    items: tuple[Item, ...] = ()
    if name in ("extent", "noalias"):
        form = "extent(p[0:n])" if name == "extent" else "noalias(a, b)"
        try:
            items = read_items(raw.arguments, names)
            for item in items:
                sized = len(item.bounds) > 0 and item.bounds[0].length is not None
                if pointee(item.base.type) is None or sized != (name == "extent"):
                    raise Unreadable("it takes " + ("sections" if name == "extent" else "pointers"))
        except Unreadable as error:
            message = f"`{name}` is not understood: {error}"
            raise ParseError(locate(raw.name, pragma), message, f"write `{form}`") from None
    return Clause(name, items=items, words=words)


def _require(word: str, valid: Collection[str], kind: str, span: Span) -> None:
    if word not in valid:
        raise ParseError(
            span, f"unknown {kind} `{word}`", f"did you mean `{nearest(word, valid)}`?"
        )
