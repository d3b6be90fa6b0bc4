"""The changes to the statements of one instance."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.fixed import is_fixed_hint
from ...ir.printer import ASSIGNMENT
from ...ir.source import NOWHERE, Span
from ...ir.walk import children, walk
from .expressions import ExpressionWriter
from .texts import Change, wrapped

_COMMENTS = re.compile(r"/\*.*?\*/|//[^\n]*|\"(?:[^\"\\]|\\.)*\"", re.S)


def line_of(span: Span) -> Span:
    """A directive with the line that it has to itself."""
    source = span.source
    start, end = source.line_start(span.start), source.next_line_start(span.end)
    alone = not source.data[start : span.start].strip() and not source.data[span.end : end].strip()
    return Span(source, start, end) if alone else span


def uses(name: str, text: str) -> int:
    return len(re.findall(rf"(?<![\w.])(?<!->){re.escape(name)}\b", _COMMENTS.sub(" ", text)))


class StatementWriter(ExpressionWriter):
    unread: frozenset[e.Variable] = frozenset()
    """Those that were only divided by, so that nothing reads them now."""

    def variable(self, variable: e.Variable, name: str | None = None) -> str:
        """Its declarator, with its type."""
        shape, name = self.scene.shape_of(self.instance, variable), name or variable.name
        type_ = self.declarations.type_for(variable.declared or variable.type, shape)
        if variable.reference and (target := t.pointee(type_)) is not None:
            return self.declaration(
                target, f"(&{name})" if isinstance(target, t.ArrayType) else f"&{name}"
            )
        return self.declaration(type_, name)

    def is_retyped(self, variable: e.Variable) -> bool:
        shape = self.scene.shape_of(self.instance, variable)
        return self.declarations.type_for(variable.type, shape) is not variable.type

    def _first_value(self, declarator: s.Declarator) -> str:
        variable, value = declarator
        assert value is not None
        return self.given(variable.type, self.scene.shape_of(self.instance, variable), value).at(
            ASSIGNMENT
        )

    def _declarator(self, declarator: s.Declarator) -> str:
        variable = declarator.variable
        text = "static " * (variable.storage is e.Storage.STATIC) + self.variable(
            variable, variable.name.rpartition("::")[2]
        )
        return text if declarator.value is None else f"{text} = {self._first_value(declarator)}"

    def _declaration(self, declare: s.Declare, margin: str) -> str:
        """Neighbours of one type stay together."""
        rows: list[tuple[str, str]] = []
        for declarator in declare.declarators:
            text = self._declarator(declarator)
            head = re.match(r"(?:\w+ )+(?=[\w*&(])", text.partition(" = ")[0] + "\0")
            kind = head[0] if head else text
            if rows and rows[-1][0] == kind:
                rows[-1] = kind, f"{rows[-1][1]}, {text.removeprefix(kind)}"
            else:
                rows.append((kind, text))
        unread = [
            f"(void){x.variable.name}" for x in declare.declarators if x.variable in self.unread
        ]
        column = len(margin.expandtabs(4))
        return f"\n{margin}".join(
            wrapped(f"{row};", margin, column) for row in (*(x for _, x in rows), *unread)
        )

    def _simple(self, statement: s.Stmt, margin: str = "") -> str | None:
        """A statement with none inside it, if it changes."""
        match statement:
            case s.Declare() if any(
                self.is_retyped(x.variable) or x.variable in self.unread
                for x in statement.declarators
            ):
                return self._declaration(statement, margin)
            case s.Declare():
                values = (x for x in statement.declarators if x.value is not None)
                same = all(
                    x.value and self._first_value(x) == self.original.expr(x.value, ASSIGNMENT)
                    for x in values
                )
                return None if same else self._declaration(statement, margin)
            case s.Evaluate(expr=e.Expr() as expr) if not isinstance(expr, e.Opaque):
                text = self.effect(expr).text
            case s.Jump(keyword="return", value=e.Expr() as expr):
                text = self.given(expr.type, self.instance.result, expr).text
            case _:
                return None
        if text == self.original.expr(expr):
            return None
        text = "return " * isinstance(statement, s.Jump) + text + ";"
        return wrapped(text, margin, statement.span.source.column(statement.span.start) - 1)

    def statement(self, statement: s.Stmt, depth: int = 0) -> str:
        """From the IR alone, for what a macro made."""
        if (text := self._simple(statement)) is not None:
            return text
        for part in children(statement):
            if isinstance(part, e.Expr) and not isinstance(
                statement, s.Evaluate | s.Jump | s.Declare
            ):
                self._listed[part] = self._part(statement, part)
        return super().statement(replace(statement), depth)

    def _part(self, statement: s.Stmt, part: e.Expr) -> str:
        return (
            self.effect(part)
            if isinstance(statement, s.Loop) and part is statement.step
            else self.test(part)
        ).text

    def changes(self, statement: s.Stmt) -> Iterator[Change]:
        span = statement.span
        margin = span.source.indentation(span.start) if span is not NOWHERE else ""
        if isinstance(statement, s.Evaluate | s.Jump | s.Declare):
            if span is not NOWHERE and (text := self._simple(statement, margin)) is not None:
                yield span, text
            return
        if isinstance(statement, s.Directed):
            yield from self._directive(statement)
        if not _has_own_text(statement):
            if self._differs([statement]):
                yield span, self._reprinted([statement], margin)
            return
        for group in _groups(statement):
            part = group[0]
            if len(group) > 1:
                statements = [x for x in group if isinstance(x, s.Stmt)]
                if self._differs(statements):
                    yield (
                        part.span._replace(end=max(x.span.end for x in group)),
                        self._reprinted(statements, margin + "  "),
                    )
            elif isinstance(part, s.Stmt):
                yield from self.changes(part)
            elif isinstance(part, e.Expr) and part.span is not NOWHERE:
                text = self._part(statement, part)
                if text != self.original.expr(part):
                    yield part.span, wrapped(text, margin, span.source.column(part.span.start) + 2)

    def _differs(self, statements: list[s.Stmt]) -> bool:
        inner = (x for statement in statements for x in walk(statement) if isinstance(x, s.Stmt))
        return any(
            self._simple(x) is not None
            if isinstance(x, s.Evaluate | s.Jump | s.Declare)
            else any(
                self._part(x, y) != self.original.expr(y)
                for y in children(x)
                if isinstance(y, e.Expr)
            )
            for x in inner
        )

    def _reprinted(self, statements: list[s.Stmt], margin: str) -> str:
        return "\n".join(map(self.statement, statements)).replace("\n", "\n" + margin)

    def _directive(self, directed: s.Directed) -> Iterator[Change]:
        directive = directed.directive
        if is_fixed_hint(directive):
            start = directive.span.start
            following = directed.body.span.start if directed.body else directive.span.end
            between = directive.span.source.data[directive.span.end : following]
            yield (
                directive.span._replace(
                    start=start, end=directive.span.end if between.strip() else following
                ),
                "",
            )
            return
        text = directive.span.text
        for variable in directive.mentions:
            if name := self.names.get(variable.key or variable):
                text = re.sub(rf"(?<![\w.>]){re.escape(variable.name)}\b(?!\s*[(:])", name, text)
        if text != directive.span.text:
            yield directive.span, text


def _groups(statement: s.Stmt) -> list[list[e.Node]]:
    """Its parts; those that one macro made are together."""
    groups: list[list[e.Node]] = []
    for part in children(statement):
        shares = (
            isinstance(statement, s.Block) and groups and groups[-1][-1].span.overlaps(part.span)
        )
        groups[-1:] = [[*groups[-1], part]] if shares else [*groups[-1:], [part]]
    return groups


def _has_own_text(statement: s.Stmt) -> bool:
    if statement.span is NOWHERE or isinstance(statement, s.Variants | s.Directed):
        return True
    if isinstance(statement, s.Block):
        # C++ has a block round `if (first; test)`, which the text does not show.
        return not statement.braced or statement.span.text.startswith(("{", "<%"))
    spans = sorted(
        (x.span for x in children(statement) if x.span is not NOWHERE), key=lambda x: x.start
    )
    inside = not statement.span.macro or all(x.start > statement.span.start for x in spans)
    return inside and not any(a.overlaps(b) for a, b in pairwise(spans))
