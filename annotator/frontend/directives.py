"""Parses OpenMP directives and their clauses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..ir.directives import MOVES_DATA, Clause, Direction, Directive, Item, Mapping, Role
from ..ir.expressions import Expr, Variable, root_variable
from .clause_expressions import ExpressionParser, Names
from .errors import Unreadable
from .lexer import Token, closing, spell, split, word_set
from .pragmas import Pragma, classify

_LISTS = word_set(
    "map to from private firstprivate lastprivate shared reduction in_reduction linear if "
    "is_device_ptr has_device_addr use_device_ptr use_device_addr collapse num_teams "
    "num_threads thread_limit"
)
_MOTION = frozenset({"map", "to", "from"})
_PLAIN_MODIFIERS = frozenset(direction.value for direction in Direction) | {"close"}
_HARMLESS = _LISTS | word_set(
    "schedule dist_schedule default proc_bind order ordered simdlen safelen aligned "
    "nontemporal bind allocate uses_allocators defaultmap"
)
_OBSTACLES = {
    "nowait": "runs asynchronously",
    "depend": "is ordered by `depend`",
    "device": "chooses its own device",
    "use_device_ptr": "hands out device addresses",
    "use_device_addr": "hands out device addresses",
}


class RawClause(NamedTuple):
    name: Token
    arguments: list[Token]


def raw_clauses(tokens: Sequence[Token]) -> Iterator[RawClause]:
    tokens, index = list(tokens), 0
    while index < len(tokens):
        name, end = tokens[index], index
        if name.text != ",":
            if name.kind != "name":
                raise Unreadable(f"unexpected `{name.text}`")
            if index + 1 < len(tokens) and tokens[index + 1].text == "(":
                found = closing(tokens, index + 1)
                if found is None:
                    raise Unreadable(f"`{name.text}(` is not closed")
                end = found
            yield RawClause(name, tokens[index + 2 : end])
        index = end + 1


def read_items(tokens: list[Token], names: Names) -> tuple[Item, ...]:
    return tuple(ExpressionParser(part, names).item() for part in split(tokens, ","))


def _read_clause(raw: RawClause, names: Names) -> Clause:
    name, arguments = raw.name.text, raw.arguments
    words = tuple(spell(part) for part in split(arguments, ",") if part)
    if name not in _LISTS:
        return Clause(name, words=words)
    modifiers: tuple[str, ...] = ()
    head, *rest = split(arguments, ":")
    if rest and not any(token.text == "?" for token in head):
        if name == "linear":
            arguments = head
        else:
            modifiers = tuple(token.text for token in head if token.text != ",")
            arguments = arguments[len(head) + 1 :]
    return Clause(name, modifiers, read_items(arguments, names), words)


def parse_directive(pragma: Pragma, names: Names) -> Directive:
    role, length = classify(pragma.tokens)
    assert role is not None
    name = " ".join(token.text for token in pragma.tokens[:length])
    clauses: list[Clause] = []
    problems = ["has clauses that depend on `#if` settings"] if pragma.varies else []
    try:
        for raw in raw_clauses(pragma.tokens[length:]):
            try:
                clauses.append(_read_clause(raw, names))
            except Unreadable as error:
                clauses.append(Clause(raw.name.text))
                if raw.name.text not in ("collapse", "num_teams", "num_threads", "thread_limit"):
                    problems.append(
                        f"has a `{raw.name.text}` clause that is not understood ({error})"
                    )
    except Unreadable as error:
        problems.append(f"is not understood ({error})")
    if name.startswith("acc"):
        role_problem = ["is OpenACC"]
    else:
        role_problem = list(_obstacles(clauses)) if role in MOVES_DATA else []
    mentioned = (names.value(token.text) for token in pragma.tokens[1:] if token.kind == "name")
    mentions = (root_variable(expr) for expr in mentioned if expr is not None)
    results = _items(clauses, "reduction", "in_reduction", "lastprivate", "linear")
    return Directive(
        role,
        name,
        pragma.span,
        pragma.text,
        tuple(clauses),
        mappings=tuple(_mappings(role, clauses, results)),
        condition=_condition(clauses) if role in MOVES_DATA else None,
        private=_variables(clauses, "private"),
        firstprivate=_variables(clauses, "firstprivate"),
        results=results,
        device_pointers=_variables(clauses, "is_device_ptr", "has_device_addr"),
        obstacle=next(iter(role_problem + problems), None),
        mentions=tuple(dict.fromkeys(filter(None, mentions))),
        append_at=pragma.append_at,
        generated=pragma.generated,
    )


def _items(clauses: list[Clause], *wanted: str) -> tuple[Item, ...]:
    return tuple(item for clause in clauses if clause.name in wanted for item in clause.items)


def _variables(clauses: list[Clause], *wanted: str) -> tuple[Variable, ...]:
    return tuple(filter(None, (root_variable(item.base) for item in _items(clauses, *wanted))))


def _mappings(role: Role, clauses: list[Clause], results: tuple[Item, ...]) -> Iterator[Mapping]:
    if role not in MOVES_DATA:
        return
    default = {Role.ENTER: "to", Role.EXIT: "from"}.get(role, "tofrom")
    mapped = set()
    for clause in clauses:
        if clause.name in _MOTION:
            named = (word for word in clause.modifiers if word in _PLAIN_MODIFIERS - {"close"})
            direction = Direction(next(named, default) if clause.name == "map" else clause.name)
            for item in clause.items:
                mapped.add(root_variable(item.base))
                yield Mapping(item, direction)
    # On a combined construct, a reduction implies `map(tofrom:)`.
    for item in results:
        if root_variable(item.base) not in mapped:
            yield Mapping(item, Direction.TOFROM)


def _condition(clauses: list[Clause]) -> Expr | None:
    for clause in clauses:
        if clause.name == "if" and clause.items and clause.modifiers[:1] in ((), ("target",)):
            return clause.items[0].base
    return None


def _obstacles(clauses: list[Clause]) -> Iterator[str]:
    for clause in clauses:
        if clause.name in _OBSTACLES:
            yield _OBSTACLES[clause.name]
        elif clause.name not in _HARMLESS:
            yield f"has a `{clause.name}` clause, which is not modelled"
        elif clause.name == "defaultmap" and "scalar" not in "".join(clause.words):
            yield "changes the default mapping of arrays or pointers"
        elif clause.name in _MOTION:
            for modifier in clause.modifiers:
                if modifier not in _PLAIN_MODIFIERS:
                    yield f"maps with `{modifier}`"
