"""Recognises the edits that no trace can notice, so that the traces need not be made again."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

from ..analysis.program import Program
from ..frontend.lexer import lex
from ..ir.expressions import Binary, Cast, Constant, Expr, FunctionRef, Literal, Node, Unary
from ..ir.source import Source, decode
from ..ir.statements import Function
from ..ir.types import is_floating
from ..ir.walk import children, walk

_CHUNK = 1024
_LOOKS_AT_LAYOUT = re.compile(rb"\\|annotate|\r(?!\n)")


class Hunk(NamedTuple):
    """Bytes of the old text that no finding may rest on, and what takes their place."""

    start: int
    end: int
    text: bytes


def inert_hunk(
    old: Source, new: Source, before: Program, after: Callable[[], Program]
) -> Hunk | None:
    """None unless only layout, floating-point arithmetic, or an untraced function differs."""
    head = _common_length(old.data, new.data)
    tail = _common_length(old.data[head:][::-1], new.data[head:][::-1])
    first, last = head, len(old.data) - tail

    def hunk(start: int, end: int) -> Hunk:
        return Hunk(start, end, new.data[start : end + len(new.data) - len(old.data)])

    if (gap := _gap(old, first, last)) and _is_only_layout(old, new, hunk(*gap), before):
        return hunk(*gap)
    for function in _untraced(before):
        source, start, end, macro = function.body.span
        if source is old and not macro and start < first and last < end and start + 2 < end:
            inside = hunk(start + 1, end - 1)
            if re.search(rb"#|_Pragma", old.data[start:end] + inside.text):
                return None
            program = after()
            is_alike = _keeps_its_braces(program, new, inside)
            return inside if is_alike and _outward(before) == _outward(program) else None
    if formulas := _formulas(before, old, first, last):
        inside = hunk(*formulas[0].span[1:3])
        found = _formulas(after(), new, inside.start, inside.start + len(inside.text))
        is_plain = not re.search(
            rb"#|//|/\*|_Pragma", old.data[inside.start : inside.end] + inside.text
        )
        is_whole = all(
            x.span[1:3] == (inside.start, inside.start + len(inside.text)) for x in found
        )
        if is_plain and is_whole and list(map(_inputs, formulas)) == list(map(_inputs, found)):
            return inside
    return None


def _is_arithmetic(node: Node) -> bool:
    """Traces do not follow the values of floating-point operations."""
    return isinstance(node, Binary) and node.operator in "+-*/" and is_floating(node.type)


def _formulas(program: Program, source: Source, first: int, last: int) -> list[Expr]:
    """The largest one that holds the range, in each function that shares the text."""

    def holds(node: Node) -> bool:
        span = node.span
        return span.source is source and not span.macro and span.start <= first and last <= span.end

    bodies = (function.body for function in program.unit_of if holds(function.body))
    found = (next((n for n in walk(x) if holds(n) and _is_arithmetic(n)), None) for x in bodies)
    return [node for node in found if isinstance(node, Expr)]


def _inputs(formula: Expr) -> list[str]:
    """Its type, and what it evaluates other than literals, in order."""

    def within(node: Node) -> Iterator[str]:
        is_sign = isinstance(node, Unary) and node.operator in ("+", "-")
        converts = isinstance(node, Cast) and is_floating(node.type)
        if _is_arithmetic(node) or is_sign or converts:
            yield from (text for child in children(node) for text in within(child))
        elif not isinstance(node, Literal):
            yield node.span.text

    return [formula.type.name, *within(formula)]


def _common_length(one: bytes, other: bytes) -> int:
    length, most = 0, min(len(one), len(other))
    for step in (_CHUNK, 1):
        while (
            length + step <= most and one[length : length + step] == other[length : length + step]
        ):
            length += step
    return length


def _pieces(source: Source) -> list[tuple[int, int]]:
    """Its tokens and preprocessor lines."""
    code, lines, _ = lex(source.data)
    return sorted([*(token[2:] for token in code), *(line[2:] for line in lines)])


def _gap(source: Source, first: int, last: int) -> tuple[int, int] | None:
    """What lies between two statements, if it holds the range. An expression may be copied."""
    pieces = _pieces(source)
    if any(start < last and first < end for start, end in pieces):
        return None
    previous = next((piece for piece in reversed(pieces) if piece[1] <= first), (0, 0))
    end = next((start for start, _ in pieces if start >= last), len(source.data))
    text = source.data[slice(*previous)]
    following = (source.data[a:b] for a, b in pieces if a >= last)
    if next((word for word in following if word != b"}"), b"") == b"else":
        return None  # whether generated braces may go depends on the text up to an `else`
    return (previous[1], end) if text in (b"", b";", b"{", b"}") or text[:1] == b"#" else None


def _is_only_layout(old: Source, new: Source, hunk: Hunk, program: Program) -> bool:
    """Whether the tokens, their indentation, and which of them share a line, all stay the same."""
    gaps = old.data[hunk.start : hunk.end], hunk.text
    if not all(b"\n" in gap for gap in gaps) or any(map(_LOOKS_AT_LAYOUT.search, gaps)):
        return False
    ends_text = hunk.end == len(old.data)
    if not ends_text and len({gap.rpartition(b"\n")[2] for gap in gaps}) > 1:
        return False
    shift = len(new.data) - len(old.data)
    moved = [(a + shift, b + shift) if a >= hunk.end else (a, b) for a, b in _pieces(old)]
    if moved != _pieces(new):
        return False
    # A function's whole text is searched for the names of constants and of new variables.
    one, other = (set(re.findall(r"\w+", decode(gap))) for gap in gaps)
    return not any(word in _constants(program) or "_mapped" in word for word in one ^ other)


@lru_cache(1)
def _constants(program: Program) -> frozenset[str]:
    nodes = (node for function in program.unit_of for node in walk(function.body))
    arguments = (entry for function in program.unit_of for entry in function.template_arguments)
    found = (node.name for node in (*nodes, *arguments) if isinstance(node, Constant))
    return frozenset(found).union(*(unit.constants for unit in program.units))


def _untraced(program: Program) -> Iterator[Function]:
    """Those that neither reach a directive, nor share their text with what such a one calls."""
    traced = {f for root in program.offloading_functions() for f in program.closure(root)}
    for function in program.unit_of:
        span = function.body.span
        if not any(f.span.source is span.source and f.span.overlaps(span) for f in traced):
            yield function


def _keeps_its_braces(program: Program, source: Source, hunk: Hunk) -> bool:
    extent = source, hunk.start - 1, hunk.start + len(hunk.text) + 1
    return any(function.body.span[:3] == extent for function in _untraced(program))


def _outward(program: Program) -> list[object]:
    """All that the analyses take from the functions that they do not trace."""
    facts: list[object] = [program.exposed_statics, program.registers_exit_handler]
    nodes = (node for function in program.unit_of for node in walk(function.body))
    facts.append({node.name for node in nodes if isinstance(node, FunctionRef)})
    for unit in program.units:
        overriders = {key: [f and f.key for f in found] for key, found in unit.overriders.items()}
        facts += [unit.exposed, unit.has_hooks, unit.catches, unit.device_resident, overriders]
        facts += [len(unit.unseen_kernels), len(unit.unseen_transfers), list(unit.constants)]
    for function in program.unit_of:
        summary, callees = program.summary(function), program.callees(function)
        facts += [function.key, function.unmodelled, [callee.key for callee in callees]]
        facts += [summary.offloads, summary.calls_unseen, summary.throws, list(summary.globals)]
    return facts
