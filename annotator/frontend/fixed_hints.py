"""Reads and checks the lines of a `fixed` hint, against the code that they stand above."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.fixed import WIDTHS, WORDS, Place, Range, Request, fields_of, place_of
from ..ir.source import Span
from ..ir.walk import declared_variables, walk
from ..spelling import nearest
from . import libclang as lc
from .clause_expressions import ExpressionParser
from .clauses import RawClause, raw_clauses
from .errors import ParseError, Unreadable
from .fixed_numbers import exact_value, shown
from .fixed_ranges import fault_of, numbers_in
from .lexer import Token, closing, spell, split
from .macro_table import Position
from .pragmas import Pragma, locate
from .qualified import with_qualified_names

if TYPE_CHECKING:
    from .lower_expressions import ExpressionLowering

_FORM = "write `range(NAME, LOW, HIGH)`"


def read_request(
    lines: Sequence[Pragma], body: s.Stmt | None, lowering: ExpressionLowering
) -> Request:
    """Raises `ParseError`. Where two ranges cover a field, the one that names it wins."""
    request, asked = Request(lines[0].span), False
    named: dict[Place, list[Range]] = {}
    for pragma in lines:
        reader = _Line(pragma, body, lowering)
        clauses = [raw for raw in raw_clauses(pragma.tokens[1:]) if raw.name.text in WORDS]
        words = [raw.name.text for raw in clauses]
        asked |= "fixed" in words
        for raw in clauses:
            word, span = raw.name.text, locate(raw.name, pragma)
            if not asked:
                advice = f"write `#pragma annotate fixed {word}{'(...)' * bool(raw.arguments)}`"
                raise ParseError(span, f"`{word}` needs `fixed` before it", advice)
            if word == "range":
                for place, ranges in reader.ranges(raw, "observed" in words):
                    if named.setdefault(place, ranges) is not ranges:
                        raise ParseError(span, f"`{place}` is given a range twice")
            elif word in ("max_error", "bits") and getattr(request, word) is not None:
                raise ParseError(span, f"`{word}` is given twice")
            elif word == "max_error":
                request = request._replace(max_error=reader.max_error(raw))
            elif word == "bits":
                request = request._replace(bits=reader.bits(raw))
            elif raw.arguments:
                raise ParseError(span, f"`{word}` takes no arguments")
            elif word == "exact":
                request = request._replace(exact=True)
    if body is None or isinstance(body, s.Declare):
        advice = "put it above a function, a loop, a kernel or a block"
        raise ParseError(request.span, "`fixed` has no code to convert here", advice)
    by_depth = sorted(named.items(), key=lambda entry: len(entry[0].fields))
    merged = {stated.place: stated for _, ranges in by_depth for stated in ranges}
    return request._replace(ranges=tuple(merged.values()))


class _Line:
    def __init__(self, pragma: Pragma, body: s.Stmt | None, lowering: ExpressionLowering) -> None:
        self._pragma = pragma
        self._body = body or s.Block(())
        self._lowering = lowering
        view = lowering.context.view_of(pragma.span)
        self._names = lowering.names(Position(view, pragma.span.start))

    def max_error(self, raw: RawClause) -> Fraction:
        span, advice = locate(raw.name, self._pragma), "write it as in `max_error(1e-3)`"
        value = self._number(raw.arguments, "`max_error`", span, advice)
        if not 0 < value < 2**1023:
            raise ParseError(span, f"`max_error` must be above 0, not {shown(value)}", advice)
        return value

    def bits(self, raw: RawClause) -> int:
        span = locate(raw.name, self._pragma)
        value = self._number(raw.arguments, "`bits`", span, "write it as in `bits(16)`")
        if value not in WIDTHS:
            raise ParseError(span, f"`bits` must be 8, 16, 32 or 64, not {shown(value)}")
        return int(value)

    def ranges(self, raw: RawClause, observed: bool) -> Iterator[tuple[Place, list[Range]]]:
        span, parts = locate(raw.name, self._pragma), split(raw.arguments, ",")
        if len(parts) == 1 and parts[0]:
            raise ParseError(
                span, f"the range of `{spell(parts[0])}` is empty: it has no ends", _FORM
            )
        if len(parts) != 3 or not all(parts):
            raise ParseError(span, "`range` takes a name and two ends", _FORM)
        name = spell(parts[0])
        low, high = (
            self._number(part, f"the {end} end of `{name}`", span, _FORM)
            for end, part in zip(("lower", "upper"), parts[1:], strict=True)
        )
        for place, type_ in self._places(with_qualified_names(parts[0])):
            numbers = list(numbers_in(place, type_))
            if not numbers:
                raise ParseError(span, f"`{name}` holds no numbers, so it cannot have a range")
            stated = Range(place, low, high, span, observed)
            if fault := fault_of(stated, numbers[0][1]):
                raise ParseError(*fault)
            yield place, [stated._replace(place=inner) for inner, _ in numbers]

    def _number(self, tokens: list[Token], what: str, span: Span, advice: str) -> Fraction:
        try:
            return exact_value(ExpressionParser(tokens, self._names).whole(), self._constant)
        except Unreadable as error:
            raise ParseError(span, f"{what} is not understood: {error}", advice) from None

    def _constant(self, variable: e.Variable) -> int | float | None:
        cursor = self._lowering.declarations.get(variable)
        steady = variable.type.const and not variable.type.volatile
        if cursor is None or not steady or variable.storage is e.Storage.PARAMETER:
            return None
        value = self._lowering.initial_value(cursor)
        return lc.evaluate(value) if value else None

    def _places(self, tokens: Sequence[Token]) -> Iterator[tuple[Place, t.Type]]:
        """`p.x`, `p->x`, `p[].x` and `(*p).x` all mean the same."""
        path: list[Token] = []
        index, called, expects_name = 0, False, True
        while index < len(tokens):
            token = tokens[index]
            end = closing(list(tokens), index) if token.text in "[(" else None
            if token.kind == "name" and expects_name:
                path, expects_name = [*path, token], False
            elif token.text in (".", "->") and not expects_name:
                expects_name = True
            elif token.text == "[" and end is not None and not expects_name:
                inside = [part.text for part in tokens[index + 1 : end]]
                if inside and ":" not in inside and inside != ["*"]:
                    message = "a range covers every element of an array, not one of them"
                    raise ParseError(
                        locate(token, self._pragma), message, "leave the brackets empty"
                    )
                index = end
            elif token.text == "(" and end == index + 1 and len(path) == 1:
                index, called = end, True
            elif token.text == "(" and end == index + 1 and path:
                index, path[-1] = end, path[-1]._replace(text=f"{path[-1].text}()")
            elif token.text not in ((")",) if path else ("*", "(")):
                break
            index += 1
        if index < len(tokens) or expects_name:
            message = f"`{spell(list(tokens))}` is not a variable, an array or a field"
            raise ParseError(locate(tokens[0], self._pragma), message, _FORM)
        for place, type_ in self._roots(path[0], called):
            for token in path[1:]:
                fields = {field.name: field.type for field in fields_of(type_)}
                fields |= (
                    {"size()": t.SIZE} if token.text == "size()" and _is_container(type_) else {}
                )
                if token.text not in fields:
                    raise self._unknown(
                        f"`{place}` has no field `{token.text}`", token, list(fields)
                    )
                place, type_ = Place(place.root, (*place.fields, token.text)), fields[token.text]
            yield place, type_

    def _roots(self, token: Token, called: bool) -> list[tuple[Place, t.Type]]:
        """What the name means at the hint, or else every variable that the code declares by it."""
        name = token.text
        calls = {
            place.root: node.type
            for node in walk(self._body)
            if isinstance(node, e.Call) and (place := place_of(node))
        }
        if called:
            if name not in calls:
                raise self._unknown(f"`{name}` is not called here", token, list(map(str, calls)))
            return [(Place(name), calls[name])]
        inner = declared_variables(self._body)
        own = [(Place(variable), variable.type) for variable in inner if variable.name == name]
        value = self._names.value(name)
        if value is not None and (place := place_of(value)):
            used = any(isinstance(n, e.Expr) and place_of(n) == place for n in walk(self._body))
            return [(place, value.type)] if used or not own else own
        if own:
            return own
        if name in calls:
            advice = f"for its results, write `range({name}(), LOW, HIGH)`"
            raise ParseError(locate(token, self._pragma), f"`{name}` is a function", advice)
        visible = [entry.name for entry in self._lowering.scope.entries() if entry.name]
        known = [*visible, *(variable.name for variable in inner)]
        raise self._unknown(f"`{name}` is not a variable here", token, known)

    def _unknown(self, message: str, token: Token, known: list[str]) -> ParseError:
        advice = f"did you mean `{nearest(token.text, known)}`?" if known else None
        return ParseError(locate(token, self._pragma), message, advice)


def _is_container(type_: t.Type) -> bool:
    while inner := t.pointee(type_):
        type_ = inner
    return isinstance(type_, t.RecordType) and bool(type_.record.container)
