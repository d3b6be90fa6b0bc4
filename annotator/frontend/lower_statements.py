"""libclang statements to IR statements, with the pragmas that libclang does not show."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import replace

from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.directives import MOVES_DATA, STANDS_ALONE, Dialect, Directive, Role
from ..ir.fixed import is_fixed_hint
from ..ir.source import NOWHERE, Span
from ..ir.walk import has_effects, scope_after
from . import libclang as lc
from . import pragmas
from .building import address_of, in_order, unseen
from .classes import is_copy_or_move
from .context import Context
from .directives import parse_directive
from .errors import ParseError
from .for_headers import header_parts, is_plain_header
from .hints import parse_hint
from .kinds import EXPRESSIONS, STATEMENTS, Kind
from .lexer import Token
from .libclang import Cursor, clang
from .lower_containers import elements_of
from .lower_declarations import DeclarationLowering
from .lower_expressions import ExpressionLowering
from .macro_table import Position
from .mint import check_placement, parse_mint
from .pragmas import Pragma
from .sequences import Entry, Sequencer
from .variants import judge_by_tokens

_JUMPS = {Kind.BREAK: "break", Kind.CONTINUE: "continue", Kind.GOTO: "goto", Kind.RETURN: "return"}
_ENDS_IN_STATEMENT = frozenset(
    {
        Kind.IF,
        Kind.SWITCH,
        Kind.WHILE,
        Kind.FOR,
        Kind.LABEL,
        Kind.CASE,
        Kind.DEFAULT,
        Kind.RANGE_FOR,
    }
    | {Kind.UNEXPOSED_STMT}
)
_SELF_ENDING = frozenset({Kind.COMPOUND, Kind.NULL_STMT, Kind.DECL_STMT, Kind.TRY})


class StatementLowering:
    """Lowers one function body at a time."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.expressions = ExpressionLowering(context, lambda cursor: self._own(cursor, False))
        self.view = context.main
        self.declarations = DeclarationLowering(self.expressions)
        self.returns_reference = False
        self._last_statements: dict[object, Cursor] = {}
        """What each statement ends in, so that a long `else if` chain is walked once."""
        self._pending: list[Pragma] = []
        self._sequencer = Sequencer(self, [], NOWHERE)

    def body(self, cursor: Cursor, returns_reference: bool) -> s.Block:
        self.returns_reference = returns_reference
        span = self.context.span(cursor)
        self.view = self.context.view_of(span)
        self._pending, buried = pragmas.between(self.view, self.context.macros, *span[1:3])
        self._sequencer = Sequencer(self, buried, span)
        return self._own(cursor, span.macro is None)

    def _own(self, cursor: Cursor, exact: bool) -> s.Block:
        span, scope, parts = self.context.span(cursor), self.expressions.scope, lc.children(cursor)
        if not parts and len(self.view.code_between(span.start, span.end)) > 2 and not span.macro:
            discarded = self.expressions.surroundings.instantiated  # by `if constexpr`
            if discarded:
                return s.Block((), span=span, scope=scope)
        statements = self._sequencer.sequence(self.entries(parts, span), span, exact)
        self.expressions.scope = scope
        return s.Block(tuple(statements), span=span, scope=scope, exact=exact)

    def entries(self, cursors: list[Cursor], block: Span) -> list[Entry]:
        """Pairs statements with their pragmas. Pragmas inside a statement stay pending."""
        entries: list[Entry] = []
        floor = block.start
        for cursor in cursors:
            span = self.span(cursor)
            attached: list[Pragma] = []
            for pragma in self._take(floor, span.start):
                if pragmas.classify(pragma.tokens)[0] in STANDS_ALONE:
                    entries.append(Entry([*attached, pragma], None, pragma.span))
                    attached = []
                else:
                    attached.append(pragma)
            entries.append(Entry(attached, cursor, span))
            floor = span.end
        for pragma in self._take(floor, block.end - 1):
            role = pragmas.classify(pragma.tokens)[0]
            if role in (Role.KERNEL, Role.REGION, Role.HINT):
                raise ParseError(pragma.span, "this directive has no statement to apply to")
            if role in STANDS_ALONE:
                entries.append(Entry([pragma], None, pragma.span))
        return entries

    def _take(self, start: int, end: int) -> list[Pragma]:
        """Removes and returns the pending pragmas that start in the closed range."""
        first = bisect_left(self._pending, start, key=_offset)
        last = bisect_right(self._pending, end, key=_offset)
        taken, self._pending[first:last] = self._pending[first:last], []
        return taken

    def span(self, cursor: Cursor) -> Span:
        """The statement's text, with its semicolon."""
        while cursor.kind == Kind.UNEXPOSED_STMT and (inner := _statements(cursor)):
            cursor = inner[-1]
        span, last = self.context.span(cursor), cursor
        chain = []
        while last.kind in _ENDS_IN_STATEMENT and (inner := _statements(last)):
            chain.append(last.data[1])
            last = self._last_statements.get(last.data[1], inner[-1])
        self._last_statements.update(dict.fromkeys(chain, last))
        if last.kind in _SELF_ENDING:
            return span
        following = self.view.token_from(span.end)
        return span._replace(end=following.end) if following and following.text == ";" else span

    def entry(self, entry: Entry, exact: bool) -> s.Stmt:
        scope = self.expressions.scope
        directives = [self.directive(pragma) for pragma in entry.pragmas]
        start = entry.span.start
        statement = None
        if entry.cursor is not None:
            inner = exact and all(pragma.span.start < start for pragma in entry.pragmas)
            statement = self._sequencer.settle(self._plain(entry.cursor, entry.span, inner))
        directives = self.with_fixed(directives, entry.pragmas, statement, scope)
        is_for = entry.cursor is not None and entry.cursor.kind in (Kind.FOR, Kind.RANGE_FOR)
        for index, directive in reversed(list(enumerate(directives))):
            check_placement(directive, statement, is_for)
            span = Span(entry.span.source, directive.span.start, entry.span.end)
            alone = exact and (index == 0 or directives[index - 1].span.start < span.start)
            statement = s.Directed(directive, statement, span=span, scope=scope, exact=alone)
        assert statement is not None
        self.expressions.scope = scope_after(statement, scope)
        return statement

    def directive(self, pragma: Pragma) -> Directive:
        view = self.context.view_of(pragma.span)
        names = self.expressions.names(Position(view, pragma.span.start))
        if pragma.tokens[0].text == Dialect.MINT.value:
            return parse_mint(pragma, names)
        if pragmas.classify(pragma.tokens)[0] is Role.HINT:
            return parse_hint(pragma, names, self.context.rules)
        return parse_directive(pragma, names)

    def with_fixed(
        self, directives: list[Directive], lines: list[Pragma], body: s.Stmt | None, scope: s.Scope
    ) -> list[Directive]:
        """A `fixed` hint is read after the code below it, whose variables it may name."""
        if not any(map(is_fixed_hint, directives)):
            return directives
        from .fixed_hints import read_request

        own = [line for line, x in zip(lines, directives, strict=True) if is_fixed_hint(x)]
        outer, self.expressions.scope = self.expressions.scope, scope
        request = read_request(own, body, self.expressions)
        self.expressions.scope = outer
        first = next(filter(is_fixed_hint, directives))
        return [replace(x, fixed=request) if x is first else x for x in directives]

    def _nested(self, cursor: Cursor, parent: Span, exact: bool, after: int) -> s.Stmt:
        """The body of an `if`, loop or label, whose own text ends at `after`."""
        span = self.span(cursor)
        entry = Entry(self._take(after, span.start), cursor, span)
        for pragma in entry.pragmas:
            if pragmas.classify(pragma.tokens)[0] in STANDS_ALONE & MOVES_DATA:
                message = "this directive cannot be the body of an `if`, loop or label"
                raise ParseError(pragma.span, message, "put braces round it")
        same_branch = (
            len({self.view.branch_of(at) for at in (*parent[1:3], *entry.whole[1:3])}) == 1
        )
        scope = self.expressions.scope
        statement = self.entry(
            entry, exact and same_branch and entry.whole.start >= max(after, parent.start + 1)
        )
        self.expressions.scope = scope
        return statement

    def _plain(self, cursor: Cursor, span: Span, exact: bool) -> s.Stmt:
        scope = self.expressions.scope
        with self.context.nesting(span, 3):
            statement = self._by_kind(cursor, span, exact)
        self.expressions.scope = scope
        if statement is None:
            opaque = self.expressions.opaque(cursor, t.VOID, span)
            statement = s.Evaluate(opaque)
        self._take(span.start + 1, span.end - 1)
        return replace(statement, span=span, scope=scope, exact=exact)

    def _by_kind(self, cursor: Cursor, span: Span, exact: bool) -> s.Stmt | None:
        kind, lower = cursor.kind, self.expressions.full
        if thrown := _thrown(cursor):
            values = [self.expressions.lower(part) for part in _statements(thrown)]
            return s.Jump("throw", value=values[0] if values else None)
        if kind in EXPRESSIONS:
            return s.Evaluate(lower(cursor))
        if kind == Kind.COMPOUND:
            return self._own(cursor, exact and span.macro is None)
        parts = lc.children(cursor)
        head = self._head_length(span, parts) if kind in (Kind.IF, Kind.SWITCH) else 0

        def nested(index: int) -> s.Stmt:
            after = self.context.span(parts[index - 1]).end if index else span.start
            if kind == Kind.IF and index == head + 2:
                after = self.span(parts[index - 1]).end
            following = self.span(parts[index + 1]) if index + 1 < len(parts) else None
            alone = following is None or following.start >= self.span(parts[index]).end
            return self._nested(parts[index], span, exact and alone, after)

        plain_head = bool(parts) and parts[0].kind in EXPRESSIONS
        match kind:
            case Kind.SWITCH | Kind.RANGE_FOR if self._hides_initializer(span, parts):
                hidden = judge_by_tokens(self.context, span, self.expressions.scope, launches=True)
                shown = self.expressions.opaque(cursor, t.VOID, span)
                reach = hidden.reach._replace(description=shown.reach.description)
                return s.Evaluate(in_order([replace(hidden, reach=reach), shown], span))
            case Kind.NULL_STMT:
                return s.Evaluate(None)
            case Kind.DECL_STMT:
                return self.declarations.declaration(parts)
            case Kind.UNEXPOSED_STMT if inner := _statements(cursor):
                return self._by_kind(inner[-1], span, exact)
            case Kind.IF | Kind.SWITCH if len(parts) > head + 1 and parts[head].kind in EXPRESSIONS:
                before = [self._head(part) for part in parts[:head]]
                scope, test, body = self.expressions.scope, lower(parts[head]), nested(head + 1)
                otherwise = nested(head + 2) if len(parts) > head + 2 else None
                chosen = s.If(test, body, otherwise) if kind == Kind.IF else s.Switch(test, body)
                return (
                    s.Block((*before, replace(chosen, span=span, scope=scope))) if head else chosen
                )
            case Kind.TRY:
                return self._try(parts, exact and span.macro is None)
            case Kind.WHILE if plain_head:
                return s.Loop("while", None, lower(parts[0]), None, nested(1))
            case Kind.DO:
                body = nested(0)
                return s.Loop("do", None, lower(parts[1]), None, body)
            case Kind.FOR if (header := self._for_header(cursor, parts[:-1])) is not None:
                first = header[0]
                start = self.entry(Entry([], first, self.span(first)), False) if first else None
                going, step = (lower(part) if part else None for part in header[1:])
                plain = is_plain_header(self._header_tokens(cursor))
                return s.Loop("for", start, going, step, nested(len(parts) - 1), plain=plain)
            case Kind.RANGE_FOR if len(parts) == 3 and parts[0].kind == Kind.VARIABLE:
                return self._range_for(
                    parts[0], self.expressions.lower(parts[1]), lambda: nested(2)
                )
            case Kind.LABEL | Kind.CASE | Kind.DEFAULT:
                label = {Kind.CASE: "case", Kind.DEFAULT: "default"}.get(kind) or lc.name(cursor)
                return s.Labelled(label, tuple(map(lower, parts[:-1])), nested(len(parts) - 1))
            case Kind.GOTO:
                return s.Jump("goto", lc.name(parts[0]))
            case _ if kind in _JUMPS:
                return s.Jump(_JUMPS[kind], value=self._result(parts[0]) if parts else None)
        return None

    def _range_for(
        self, name: Cursor, container: e.Expr, body: Callable[[], s.Stmt]
    ) -> s.Stmt | None:
        """Over an array or a vector, as a loop with a counter that has no name."""
        found, variable = elements_of(container), self.expressions.variable(name)
        element = t.pointee(found[0].type) if found else None
        copied = element is not None and not variable.reference and not t.is_plain(element)
        if not found or element is None or copied or has_effects(container):
            return None
        counter = e.Variable("", t.SIZE, e.Storage.AUTOMATIC, NOWHERE)
        index = e.Ref(t.SIZE, counter)
        value: e.Expr = e.Index(element, found[0], index, span=variable.span)
        if variable.reference:
            value = address_of(value)
        elif isinstance(element, t.ScalarType):
            value = e.Cast(variable.type, value, True)
        scope = self.expressions.scope = self.expressions.scope.declare(variable)
        inner = s.Declare((s.Declarator(variable, value),), scope=scope), body()
        return s.Loop(
            "for",
            s.Declare((s.Declarator(counter, e.Literal(t.SIZE, 0, "0")),), scope=scope),
            e.Binary(t.INT, "<", index, found[1]),
            e.Unary(t.SIZE, "++", index),
            s.Block(inner, scope=scope),
        )

    def _head_length(self, span: Span, parts: list[Cursor]) -> int:
        """How many parts come before the test, as in `if (init; test)` and `if (T x = value)`."""
        following = self.view.token_from(self.context.span(parts[0]).end)
        ends = self.context.is_cxx and not span.macro and bool(following and following.text == ";")
        count = int(parts[0].kind in (Kind.DECL_STMT, Kind.NULL_STMT) or ends)
        return count + int(parts[count].kind == Kind.VARIABLE)

    def _hides_initializer(self, span: Span, parts: list[Cursor]) -> bool:
        """libclang leaves out the `init` of `switch (init; value)` and `for (init; x : all)`."""
        head = self.view.code_between(span.start, self.context.span(parts[0]).start)
        return any(token.text == ";" for token in head)

    def _head(self, cursor: Cursor) -> s.Stmt:
        span, scope = self.context.span(cursor), self.expressions.scope
        if cursor.kind != Kind.VARIABLE:
            return self.entry(Entry([], cursor, self.span(cursor)), False)
        return replace(
            self.declarations.declaration([cursor]) or s.Evaluate(None), span=span, scope=scope
        )

    def _try(self, parts: list[Cursor], exact: bool) -> s.Try:
        self.context.catches = True
        body, scope = self._own(parts[0], exact), self.expressions.scope
        handlers, exhaustive = [], False
        for handler in parts[1:]:
            *caught, block = lc.children(handler)
            span, declarators = self.context.span(handler), []
            exhaustive |= not caught
            for variable in map(self.expressions.variable, caught):
                value = unseen("an exception", span, type_=variable.type)
                declarators.append(s.Declarator(variable, value))
                self.expressions.scope = scope.declare(variable)
            first = s.Declare(tuple(declarators), span=span._replace(end=span.start), scope=scope)
            handlers.append(s.Block((first, self._own(block, exact)), span=span, scope=scope))
            self.expressions.scope = scope
        return s.Try(body, tuple(handlers), exhaustive)

    def _result(self, cursor: Cursor) -> e.Expr:
        value = self.expressions.full(cursor, kept=True)
        if self.returns_reference:
            return address_of(value)
        bitwise = isinstance(value, e.Construct) and not isinstance(value.body, e.Call)
        copies = clang.getCursorReferenced(_innermost(cursor))
        if (
            bitwise
            and is_copy_or_move(copies)
            and self.expressions.objects.runs_destructor(value.type)
        ):
            # Such a class works only because compilers build the result in the caller's object.
            return self.expressions.opaque(cursor, value.type, value.span)
        return value

    def _for_header(self, cursor: Cursor, parts: list[Cursor]) -> list[Cursor | None] | None:
        """libclang leaves out the empty parts, so the semicolons must tell which these are."""
        if any(part.kind == Kind.VARIABLE for part in parts):
            return None
        if len(parts) in (0, 3):
            return [*parts, None, None, None][:3]
        present = list(map(bool, header_parts(self._header_tokens(cursor))))
        if not present or sum(present) != len(parts):
            return None
        remaining = iter(parts)
        return [next(remaining) if there else None for there in present]

    def _header_tokens(self, cursor: Cursor) -> list[Token]:
        span = self.context.span(cursor)
        end = self.context.span(lc.children(cursor)[-1]).start
        if not span.macro:
            return self.view.code_between(span.start, end)
        tokens = self.view.code_between(span.start, span.end)
        return self.context.macros.expand(tokens, Position(self.view, span.start))


def _innermost(cursor: Cursor) -> Cursor:
    """Without the nodes that libclang puts round an expression with temporaries."""
    while cursor.kind == Kind.UNEXPOSED_EXPR and len(parts := lc.children(cursor)) == 1:
        cursor = parts[0]
    return cursor


def _thrown(cursor: Cursor) -> Cursor | None:
    inner = _innermost(cursor)
    return inner if inner.kind == Kind.THROW else None


def _statements(cursor: Cursor) -> list[Cursor]:
    return [child for child in lc.children(cursor) if child.kind in STATEMENTS]


def _offset(pragma: Pragma) -> int:
    return pragma.span.start
