"""Finds the lines above which an `ignore` hint would cover a finding."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..frontend.lexer import lex
from ..ir import statements as s
from ..ir.directives import Role
from ..ir.source import Source, Span
from ..ir.walk import children
from .reviews import HintPlace


def hint_places(units: Iterable[s.Unit], path: Path, line: int) -> tuple[HintPlace, ...]:
    """For the statement at the line, then for its function."""
    functions = (f for unit in units for f in unit.functions if f.span.source.path == path)
    around = [f for f in functions if _holds(f.span, line) and not f.is_lambda]
    if not around:
        return ()
    function = max(around, key=lambda f: f.span.start)
    statements = (_above(span, None) for span in reversed(list(_nest(function.body, line))))
    innermost = next(filter(None, statements), None)
    return tuple(filter(None, (innermost, _above(function.span, function.name))))


def _holds(span: Span, line: int) -> bool:
    return span.line <= line <= span.source.line(span.end)


def _nest(statement: s.Stmt, line: int) -> Iterator[Span]:
    """Outermost first. A hint may not part a directive from its loops, so kernels stay whole."""
    if isinstance(statement, s.Directed) and statement.directive.role not in (
        Role.REGION,
        Role.HINT,
    ):
        return
    for inner in children(statement):
        if isinstance(inner, s.Stmt) and _holds(inner.span, line):
            is_body = isinstance(statement, s.Loop | s.If) and isinstance(inner, s.Directed)
            if inner.exact and (isinstance(statement, s.Block) or is_body):
                yield inner.span
            yield from _nest(inner, line)
            return


def _above(span: Span, function: str | None) -> HintPlace | None:
    source = span.source
    start = source.line_start(span.start)
    if source.data[start : span.start].strip():
        return None
    return HintPlace(_before_pragmas(source, start), source.indentation(start), function)


def _before_pragmas(source: Source, start: int) -> int:
    """Those such as `GCC unroll` must stay next to their loop."""
    for line in reversed(lex(source.data).lines):
        words = [token.text for token in line.tokens[:1]]
        is_adjacent = source.next_line_start(line.end) == start
        if is_adjacent and line.keyword == "pragma" and words not in (["omp"], ["acc"]):
            start = source.line_start(line.start)
    return start
