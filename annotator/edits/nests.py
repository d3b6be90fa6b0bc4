"""Writes a rebuilt loop nest in its author's text and layout, with all its comments."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..ir import expressions as e
from ..ir import statements as s
from ..ir.printer import Printer
from ..ir.source import NOWHERE, Span, decode
from ..ir.walk import statements_of, walk
from .findings import Edit
from .lines import Line, one_level, starts_line, wrapped

COMMENT = re.compile(rb"/\*.*?\*/|//(?:[^\r\n\\]|\\.)*", re.S)
_ELSE = re.compile(rb"(?:\s|/\*(?:[^*]|\*(?!/))*\*/|(?://|#)[^\r\n]*[\r\n])*else\b")
_LAST_COMMENT = re.compile(rb"[ \t]*(?://[^\r\n\\]*|/\*(?:(?!\*/).)*\*/)(?=[ \t]*[\r\n])")
_ROWS = re.compile(r"\r\n|\n|\r")
_TAB = 8


class NestWriter(Printer):
    """Makes rows of text, each with its indentation."""

    def __init__(self, original: s.Stmt, leaves: Iterable[s.Stmt] = ()) -> None:
        """Comments between the `leaves` are written once, before the next one."""
        super().__init__(original)
        self._original = original
        self._source = source = original.span.source
        self._statements = {node for node in walk(original) if isinstance(node, s.Stmt)}
        self._loops = {node.step: node for node in self._statements if isinstance(node, s.Loop)}
        outermost = next(node for node in walk(original) if isinstance(node, s.Loop))
        self.margin = source.indentation(outermost.span.start)
        first = (statements_of(outermost.body) or (outermost.body,))[0]
        deeper = source.indentation(first.span.start).removeprefix(self.margin)
        usual = deeper in ("  ", "   ", "    ", "\t") and starts_line(outermost.span)
        self.level = deeper if usual else one_level(source, self.margin)
        self.names: Mapping[e.Expr, str] = {}
        """What to write in place of these."""
        self._precedes_else = _ELSE.match(source.data, original.span.end) is not None
        self._leaves = [leaf.span for leaf in leaves]
        self._span = self._with_last_comment(original.span)
        comments = list(self._find_comments())
        headers = [self._header_span(loop) for loop in self._loops.values()]
        self._leading = [c for c in comments if c.end <= outermost.span.start]
        self._in_headers = [c for c in comments if any(map(c.overlaps, headers))]
        self._comments = [c for c in comments if c not in (*self._leading, *self._in_headers)]

    def _with_last_comment(self, span: Span) -> Span:
        """One beside the last statement belongs to it, though it lies beyond the loop's end."""
        is_bare = any(leaf.end == span.end for leaf in self._leaves)
        comment = _LAST_COMMENT.match(self._source.data, span.end) if is_bare else None
        return span._replace(end=comment.end()) if comment else span

    def _find_comments(self) -> Iterator[Span]:
        whole, start = self._span, self._span.start
        for leaf in (*self._leaves, whole._replace(start=whole.end)) if self._leaves else ():
            for match in COMMENT.finditer(self._source.data, start, leaf.start):
                yield Span(self._source, *match.span())
            start = leaf.end

    def text_of(self, span: Span) -> str:
        inside = {x.span[1:3]: name for x, name in self.names.items() if x.span.overlaps(span)}
        data, at, pieces = self._source.data, span.start, []
        for (start, end), name in sorted(inside.items(), key=lambda x: (x[0][0], -x[0][1])):
            if at <= start and end <= span.end:
                pieces += [decode(data[at:start]), name]
                at = end
        return "".join(pieces) + decode(data[at : span.end])

    def expr(self, expr: e.Expr, context: int = 0) -> str:
        return self.names.get(expr) or super().expr(expr, context)

    def directive(self, line: Line, margin: str) -> list[str]:
        *rows, last = wrapped(margin + line.words[0], line.words[1:], margin, len(line.comment) + 1)
        return [*(f"{row} \\" for row in rows), f"{last} {line.comment}".rstrip()]

    def copy(self, span: Span, margin: str) -> list[str]:
        """The author's text, moved sideways."""
        first, *others = _ROWS.split(self.text_of(span))
        old = self._source.indentation(span.start)
        rows = [margin + first]
        for row in others:
            code = row.lstrip(" \t")
            own = row[: len(row) - len(code)]
            if not code or old == margin or rows[-1].endswith("\\"):
                rows.append(row)
            elif own.startswith(old):
                rows.append(margin + row[len(old) :])
            else:
                extra = len(own.expandtabs(_TAB)) - len(old.expandtabs(_TAB))
                rows.append(row if code.startswith("#") else margin + " " * max(extra, 0) + code)
        return rows

    def rows(self, statement: s.Stmt, margin: str) -> list[str]:
        if statement in self._statements:
            return self._commented(statement.span, margin)
        match statement:
            case s.Loop():
                return self._compound(self._header(statement), statement.body, margin)
            case s.If():
                return self._compound(f"if ({self.expr(statement.test)})", statement.then, margin)
            case s.Block():
                return self._compound("", statement, margin)
        return [margin + self.statement(statement)]

    def _compound(self, head: str, body: s.Stmt, margin: str) -> list[str]:
        inner, heads = margin + self.level, _ROWS.split(margin + head)
        if self._precedes_else and isinstance(body, s.If) and body not in self._statements:
            body = s.Block((body,))
        if not isinstance(body, s.Block):
            is_old = body in self._statements
            dangles = head.startswith("if") and isinstance(body, s.If) and body.otherwise
            braced = is_old and (dangles or self._before(body.span) or self._after(body.span))
            rows = self.rows(body, inner)
            return [
                *heads[:-1],
                heads[-1] + " {" * bool(braced),
                *rows,
                *[margin + "}"] * bool(braced),
            ]
        opening = heads[-1] + " " * bool(head)
        if body in self._statements and not self._before(body.span):
            first, *others = self._commented(body.span, margin)
            return [*heads[:-1], opening + first.lstrip(), *others]
        is_old = body in self._statements
        members = (
            self.rows(body, inner)
            if is_old
            else [r for x in body.statements for r in self.rows(x, inner)]
        )
        if not members:
            return [*heads[:-1], opening + "{}"]
        return [*heads[:-1], opening + "{", *members, margin + "}"]

    def _header_span(self, loop: s.Loop) -> Span:
        data, end = self._source.data, loop.step.span.end if loop.step else loop.span.start
        gap = COMMENT.sub(lambda found: b" " * len(found[0]), data[end : loop.body.span.start])
        return loop.span._replace(end=end + len(gap.rstrip()))

    def _header(self, loop: s.Loop) -> str:
        if loop.span is not NOWHERE:
            return self.text_of(self._header_span(self._loops[loop.step]))
        assert loop.start and loop.test and loop.step
        return f"for ({self.statement(loop.start)} {self.expr(loop.test)}; {self.expr(loop.step)})"

    def _before(self, span: Span) -> list[Span]:
        start = max((leaf.end for leaf in self._leaves if leaf.end <= span.start), default=0)
        earlier = (c for c in self._comments if start <= c.start and c.end <= span.start)
        return [c for c in earlier if not start or c.line != self._source.line(start)]

    def _beside(self, span: Span) -> list[Span]:
        line = self._source.line(span.end)
        return [c for c in self._comments if c.start >= span.end and c.line == line][:1]

    def _after(self, span: Span) -> list[Span]:
        is_last = all(leaf.end <= span.end for leaf in self._leaves)
        later = (c for c in self._comments if is_last and c.start >= span.end)
        return [c for c in later if c not in self._beside(span)]

    def _commented(self, span: Span, margin: str) -> list[str]:
        before, beside, after = self._before(span), self._beside(span), self._after(span)
        done = {*before, *beside, *after}
        self._comments = [c for c in self._comments if c not in done and not c.overlaps(span)]
        rows = [*(r for c in before for r in self.copy(c, margin)), *self.copy(span, margin)]
        rows[-1] += "".join(f" {comment.text}" for comment in beside)
        return rows + [row for comment in after for row in self.copy(comment, margin)]

    def replacement(self, rows: Sequence[str]) -> Edit:
        """Puts the rows where the original is. Comments that found no statement go first."""
        span, source = self._span, self._source
        newline = source.newline(span.start)
        words = "".join("".join(rows).split())
        lost = [c for c in self._in_headers if "".join(c.text.split()) not in words]
        homeless = (*self._leading, *lost, *self._comments)
        left = [row for comment in homeless for row in self.copy(comment, self.margin)]
        text = newline.join([*left, *rows])
        rest = source.data[span.end : source.next_line_start(span.end)]
        text += newline + self.margin if "//" in rows[-1] and rest.strip() else ""
        if starts_line(span):
            return Edit(source, source.line_start(span.start), span.end, text)
        start = len(source.data[: span.start].rstrip(b" \t"))
        return Edit(source, start, span.end, newline + text)
