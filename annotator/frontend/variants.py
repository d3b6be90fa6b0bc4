"""Code that other preprocessor settings would compile differently.

Where every branch of an `#if` is a run of whole statements, the file is parsed a second time with
those branches opened up, so that they get real IR. Anything else is judged by its tokens.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..ir import expressions as e
from ..ir.directives import MOVES_DATA, STANDS_ALONE
from ..ir.source import Span
from ..ir.statements import Scope
from ..ir.types import VOID, Type
from .context import Context
from .files import FileView, Group
from .kinds import Kind
from .lexer import Token, word_set
from .libclang import in_system_header
from .macro_table import Position
from .macros import Macro
from .pragmas import classify

_ASSIGNING = word_set("= += -= *= /= %= &= |= ^= <<= >>= ++ --")
_JUMPS = frozenset({"return", "goto", "break", "continue", "throw"})
_NOT_CALLS = word_set(
    "if while for switch sizeof return void int long double float char __attribute__ _Pragma"
)
_INERT = frozenset({"do", "while", "void"})


class Doubt(NamedTuple):
    """A macro use whose effect the active definition does not tell."""

    span: Span
    covers_next: bool = False
    """It may stand for a directive on the statement after it."""
    optional: bool = False
    """Its other meanings do nothing at all."""
    launches: bool = False


def _pragma_roles(view: FileView, start: int, end: int) -> list[tuple[int, object]]:
    lines = (line for line in view.lines_between(start, end) if line.keyword == "pragma")
    return [(line.start, role) for line in lines if (role := classify(line.tokens)[0])]


def is_whole(view: FileView, branch: tuple[int, int]) -> bool:
    """Whether the branch reads as complete statements."""
    tokens = view.code_between(*branch)
    last = tokens[-1].start if tokens else branch[0]
    if any(at > last and role not in STANDS_ALONE for at, role in _pragma_roles(view, *branch)):
        return False
    depth = 0
    for token in tokens:
        if token.kind == "mark":
            depth += (token.text in "([{") - (token.text in ")]}")
        if depth < 0:
            return False
    return not tokens or (depth == 0 and tokens[-1].text in (";", "}") and tokens[0].text != "else")


def is_inert(view: FileView, start: int, end: int) -> bool:
    """Whether the range has neither code nor a directive that moves data."""
    roles = _pragma_roles(view, start, end)
    return not view.code_between(start, end) and not any(role in MOVES_DATA for _, role in roles)


def groups_to_open(view: FileView, bodies: Sequence[Span]) -> list[Group]:
    def can_open(group: Group) -> bool:
        before = view.token_before(group.start)
        lines = [line for branch in group.inactive for line in view.lines_between(*branch)]
        return (
            not group.settled
            and any(body.start < group.start and group.end < body.end for body in bodies)
            and not any(
                start <= group.start < end
                for outer in view.enclosing_groups(group.start)
                for start, end in outer.inactive
            )
            and before is not None
            and before.text in (";", "{", "}")
            and not all(is_inert(view, *branch) for branch in group.inactive)
            and all(is_whole(view, branch) for branch in group.branches)
            and not any(line.keyword in ("define", "undef", "include", "error") for line in lines)
        )

    return list(filter(can_open, view.groups))


def opened_text(data: bytes, groups: Sequence[Group]) -> bytes:
    """The same offsets, with the groups' lines blanked and each inactive branch in braces."""
    text = bytearray(data)
    for group in groups:
        for index, line in enumerate(group.lines):
            blank = bytes(byte if byte in b"\r\n" else 32 for byte in data[line.start : line.end])
            closes = index > 0 and index - 1 != group.active
            opens = index < len(group.lines) - 1 and index != group.active
            braces = (b"}" if closes else b" ") + (b"{" if opens else b" ")
            text[line.start : line.end] = braces + blank[2:]
    return bytes(text)


def doubts(view: FileView, context: Context, start: int, end: int) -> list[Doubt]:
    found, macros = [], context.macros
    for use in view.uses_between(start, end):
        at = Position(view, use.start)
        active = macros.lookup(use.name, at)
        span = Span(view.source, use.start, use.end, use.name)
        names = {use.name, *(token.text for token in macros.closure([use.name], at))}
        others = [macro for name in sorted(names) for macro in macros.other_meanings(name)]
        if active is None or not others:
            continue
        if macros.makes_pragma(use.name, at):
            tokens = [*macros.closure([use.name], at), *view.code_between(use.start, use.end)]
            if any("target" in token.text for token in tokens):
                found.append(Doubt(span, covers_next=True, launches=True))
            continue
        before, after = view.token_before(use.start), view.token_from(use.end)
        at_start = before is not None and before.text in (";", "{", "}", ")", "else")
        is_statement = at_start and (not active.body or (after is not None and after.text == ";"))
        direct = macros.other_meanings(use.name)
        drops = any(_used(other) - _used(active) for other in direct)
        drops |= any(_names_own_code(macro, context, at) for macro in others)
        if use.name == "assert" and not drops:
            found.append(Doubt(span, optional=True))
        elif drops or (is_statement and (direct or any(m.parameters is not None for m in others))):
            inert = all(t.kind != "name" or t.text in _INERT for m in others for t in m.body)
            found.append(Doubt(span, optional=inert))
    return found


def _names_own_code(macro: Macro, context: Context, at: Position) -> bool:
    """As in `#define DUMP dump_all`, or `#define OUT b`."""
    if macro.parameters is not None or len(macro.body) != 1 or macro.body[0].kind != "name":
        return False
    name = macro.body[0].text
    if name in _NOT_CALLS or name in ("restrict", "const") or name.startswith("_"):
        return False
    cursor = context.named(name)
    if cursor is None:
        return context.macros.lookup(name, at) is None
    return cursor.kind in (Kind.FUNCTION, Kind.VARIABLE) and not in_system_header(cursor)


def _used(macro: Macro) -> set[int]:
    words = {token.text for token in macro.body}
    return {index for index, name in enumerate(macro.parameters or ()) if name in words}


def judge_by_tokens(context: Context, span: Span, scope: Scope, launches: bool = False) -> e.Opaque:
    """What the text could do under any settings, inactive parts included."""
    view, macros = context.view_of(span), context.macros
    at = Position(view, span.start)
    lines = view.lines_between(span.start, span.end)
    written = view.code_between(span.start, span.end)
    written += [
        token
        for line in lines
        if line.keyword == "pragma"
        for token in line.tokens
        if classify(line.tokens)[0] in MOVES_DATA
    ]
    names = [token.text for token in written if token.kind == "name"]
    varying = [name for name in names if macros.other_meanings(name)]
    hidden = macros.closure(varying, at)
    tokens = [*macros.expand(written, at), *written, *macros.closure(names, at)]
    texts = ["", *(token.text for token in tokens), ""]
    variables: dict[e.Variable, bool] = {}
    callees = []
    for index, token in enumerate(tokens):
        before, after = texts[index], texts[index + 2]
        if token.kind != "name" or before in (".", "->"):
            continue
        entry = scope.find(token.text)
        if entry is not None and entry.variable is not None:
            changes = after in _ASSIGNING or before in ("++", "--") or after == "."
            changes |= before == "&" and after != "["
            changes |= _assigns_parameter(hidden) and token in written
            variables[entry.variable] = variables.get(entry.variable, False) or changes
            launches |= after == "("
        elif _is_call(context, token, after, at):
            cursor = context.named(token.text)
            declared = cursor is not None and cursor.kind == Kind.FUNCTION
            unknown = e.FunctionRef(Type(), token.text, token.text)
            callees.append(context.function(cursor, Type()) if cursor and declared else unknown)
    context.exposed.update(callee.key for callee in callees)
    roles = _pragma_roles(view, span.start, span.end)
    reach = e.Reach(
        "code that depends on `#if` settings",
        tuple(variables),
        tuple(variable for variable, changes in variables.items() if changes),
        tuple(callees),
        throws="throw" in texts,
        jumps=not _JUMPS.isdisjoint(texts),
        unbounded=launches
        or any(role in MOVES_DATA for _, role in roles)
        or any(line.keyword == "include" for line in lines),
    )
    return e.Opaque(VOID, reach, span=span)


def _assigns_parameter(body: list[Token]) -> bool:
    return any(token.text in _ASSIGNING for token in body)


def _is_call(context: Context, token: Token, after: str, at: Position) -> bool:
    is_macro = context.macros.lookup(token.text, at) or context.macros.other_meanings(token.text)
    cursor = None if is_macro else context.named(token.text)
    if cursor is not None and cursor.kind == Kind.FUNCTION:
        return True
    return after == "(" and token.text not in _NOT_CALLS and not is_macro
