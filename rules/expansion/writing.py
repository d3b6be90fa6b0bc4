"""Writes an expanded nest. What has not changed keeps its author's text."""

from __future__ import annotations

import re

from annotator.analysis.loops.obstacle import Obstacle
from annotator.edits.findings import Edit
from annotator.edits.lines import Line, removal, starts_line
from annotator.edits.nests import COMMENT, NestWriter
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir.clause_text import clause_texts
from annotator.ir.directives import Directive
from annotator.ir.printer import ASSIGNMENT, POSTFIX, to_c
from annotator.ir.source import NOWHERE, Span
from annotator.ir.walk import walk


def replacement(old: s.Stmt, new: s.Stmt, is_cxx: bool) -> Edit:
    if not old.exact:
        raise Obstacle("a macro makes a part of it")
    writer = _Writer(old, is_cxx)
    return writer.replacement(writer.rows(new, writer.margin))


def directive_edit(old: Directive, new: Directive) -> Edit:
    span, newline = old.span, old.span.source.newline(old.span.start)
    if new.text == "annotate":
        return removal(span)
    is_operator = not span.text.lstrip().startswith(("#", "%:"))
    return Edit(*span[:3], f"{newline * is_operator}#pragma {new.text}{newline * is_operator}")


def hint_line(below: Span, text: str) -> Edit:
    source, start = below[:2]
    newline = source.newline(start)
    line = f"#pragma {text}{newline}{source.indentation(start)}"
    return Edit(source, start, start, line if starts_line(below) else newline + line)


class _Writer(NestWriter):
    def __init__(self, original: s.Stmt, is_cxx: bool) -> None:
        super().__init__(original)
        self._is_cxx = is_cxx
        calls = (node for node in walk(original) if isinstance(node, e.Call))
        self._calls = {call.callee: call for call in calls if is_cxx}
        self._declarations = {x.span: x for x in walk(original) if isinstance(x, s.Declare)}

    def _spell(self, expr: e.Expr) -> tuple[str, int]:
        if isinstance(expr, e.Unary) and expr.operator == "*" and expr.span is not NOWHERE:
            is_implied = expr.span == expr.operand.span and isinstance(expr.operand, e.Call)
            if is_implied and self._is_cxx and not expr.span.macro:  # it returns a reference
                return self._spell(expr.operand)
        if isinstance(expr, e.Call) and expr not in self._verbatim:
            old = self._calls.get(expr.callee)
            if old is not None and (text := self._call(old, expr)):
                return text, POSTFIX
        return super()._spell(expr)

    def _call(self, old: e.Call, new: e.Call) -> str | None:
        """In the author's words, since the IR has no spelling for methods and operators."""
        span, pieces = old.span, []
        at = span.start
        for was, argument in zip(old.arguments, new.arguments, strict=True):
            if argument is was:
                continue
            if span.macro or not at <= was.span.start < was.span.end <= span.end:
                if "::" in to_c(old.callee):
                    raise Obstacle("a macro makes the call that finds its output, on ", span)
                return None
            is_listed = span.start < was.span.start and was.span.end < span.end
            before = self.text_of(span._replace(start=at, end=was.span.start))
            after = self.text_of(span._replace(start=was.span.end))
            is_pointer = isinstance(was, e.Binding) and re.match(r"[\s)]*->", after)
            value = e.Unary(was.type, "&", argument) if is_pointer else argument
            pieces += [before, self.expr(value, ASSIGNMENT if is_listed else POSTFIX)]
            at = was.span.end
        text = "".join(pieces) + self.text_of(span._replace(start=at))
        return text if span.text.endswith((")", "]")) else f"({text})"

    def rows(self, statement: s.Stmt, margin: str) -> list[str]:
        if statement in self._verbatim:
            return self.copy(statement.span, margin)
        match statement:
            case s.Directed(body=s.Stmt() as body):
                first, *others = (text for _, text in clause_texts(statement.directive.text))
                line = Line((f"#pragma {first}", *others))
                return [*self.directive(line, margin), *self.rows(body, margin)]
            case s.Declare() if text := self._declaration_text(statement):
                return [margin + text]
            case s.Block():
                return self._braced("", statement, margin)
            case s.Loop(keyword="for") if not _declares_several(statement.start):
                start = self.statement(statement.start) if statement.start else ";"
                test, step = (self.expr(x) if x else "" for x in (statement.test, statement.step))
                return self._braced(f"for ({start} {test}; {step}) ", statement.body, margin)
            case s.Loop(keyword="do") if statement.test:
                *rows, last = self._braced("do ", statement.body, margin)
                return [*rows, f"{last} while ({self.expr(statement.test)});"]
            case s.If():
                rows = self._braced(f"if ({self.expr(statement.test)}) ", statement.then, margin)
                rest = statement.otherwise
                return rows[:-1] + self._braced("} else ", rest, margin) if rest else rows
        return [margin + row for row in self.statement(statement).split("\n")]

    def _declaration_text(self, new: s.Declare) -> str | None:
        """With the author's words for its type, which may be `auto` or a reference."""
        old = self._declarations.get(new.span)
        if old is None or not old.exact or len(old.declarators) != len(new.declarators):
            return None
        text, span = "", old.span
        for (variable, was), (same, value) in zip(old.declarators, new.declarators, strict=True):
            if variable is not same or (value is not was and not (was and value)):
                return None
            if was and value and value is not was:
                before = self.text_of(span._replace(end=was.span.start))
                span = span._replace(start=was.span.end)
                if not (
                    before.rstrip().endswith("=") and span.text.lstrip().startswith((",", ";"))
                ):
                    return None
                text += before + self.expr(value, ASSIGNMENT)
        return text + self.text_of(span)

    def _braced(self, head: str, body: s.Stmt, margin: str) -> list[str]:
        is_new_block = isinstance(body, s.Block) and body not in self._verbatim
        members = body.statements if is_new_block and isinstance(body, s.Block) else (body,)
        rows, inner, at = [], margin + self.level, body.span.start
        for member in members:
            if is_new_block and body.span is not NOWHERE and member.span is not NOWHERE:
                rows += self._comments_in(
                    body.span._replace(start=at, end=member.span.start), inner
                )
                at = member.span.end
            rows += self.rows(member, inner)
        return [f"{margin}{head}{{", *rows, margin + "}"]

    def _comments_in(self, gap: Span, margin: str) -> list[str]:
        """Those between two of the author's statements."""
        found = COMMENT.finditer(gap.source.data, gap.start, gap.end)
        return [row for x in found for row in self.copy(Span(gap.source, *x.span()), margin)]

    def _declarator(self, declarator: s.Declarator) -> str:
        """In a template, a type's name would be that of one instance."""
        variable, value = declarator
        if self._is_cxx and value and variable.span is NOWHERE and variable.type.const:
            return f"const auto {variable.name} = {self.expr(value, 1)}"
        return super()._declarator(declarator)


def _declares_several(start: s.Stmt | None) -> bool:
    return isinstance(start, s.Declare) and len(start.declarators) > 1
