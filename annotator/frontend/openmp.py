"""What the clauses of OpenMP directives mean."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..ir.directives import (
    MOVES_DATA,
    Clause,
    Default,
    Dependence,
    Direction,
    Directive,
    Mapping,
    Modifier,
    Ordering,
    Role,
)
from ..ir.expressions import Expr
from .clauses import Clauses, Grammar
from .lexer import Token, word_set

_OPTIONAL = word_set("collapse num_teams num_threads thread_limit depend")
GRAMMAR = Grammar(
    lists=_OPTIONAL
    | word_set(
        "map to from private firstprivate lastprivate shared reduction in_reduction linear if "
        "is_device_ptr has_device_addr use_device_ptr use_device_addr device"
    ),
    optional=_OPTIONAL,
)
_KNOWN = GRAMMAR.lists | word_set(
    "schedule dist_schedule default proc_bind order ordered simdlen safelen aligned nowait "
    "nontemporal bind allocate uses_allocators defaultmap ompx_bare ompx_attribute "
    "ompx_dyn_cgroup_mem perforation fixup level"
)
_DIRECTIONS = {direction.value: direction for direction in Direction}
_MODIFIERS = {
    "always": Modifier.ALWAYS,
    "present": Modifier.PRESENT,
    "close": Modifier.NONE,
    "delete": Modifier.FINALIZE,
}
_DEFAULTS = {
    **{way: Default(_DIRECTIONS[way]) for way in ("alloc", "to", "from", "tofrom")},
    "present": Default(Direction.ALLOC, Modifier.PRESENT),
}
_DEFAULT_DEVICE = ["device", "(", "omp_get_default_device", "(", ")", ")"]
_DEPENDENCES = {"in": False, "out": True, "inout": True}


def without_default_device(tokens: Sequence[Token]) -> list[Token]:
    """`device(omp_get_default_device())` says nothing."""
    texts, size = [token.text for token in tokens], len(_DEFAULT_DEVICE)
    at = next((i for i in range(len(texts)) if texts[i : i + size] == _DEFAULT_DEVICE), len(texts))
    return [*tokens[:at], *tokens[at + size :]]


def interpret(directive: Directive, clauses: Clauses) -> Directive:
    if directive.role is Role.WAIT:
        return replace(directive, ordering=_ordering(clauses, waits=True))
    if directive.role not in MOVES_DATA:
        return directive
    return replace(
        directive,
        mappings=tuple(_mappings(directive.role, clauses)),
        condition=_condition(clauses),
        device_pointers=clauses.variables("is_device_ptr", "has_device_addr"),
        device_addresses=clauses.items("use_device_ptr", "use_device_addr"),
        scalars=_DEFAULTS.get(_default_for("scalar", clauses)),
        aggregates=_DEFAULTS.get(_default_for("aggregate", clauses), directive.aggregates),
        ordering=_ordering(clauses, waits=False),
        device=clauses.value("device"),
        obstacle=next(_obstacles(clauses), None),
    )


def _mappings(role: Role, clauses: Clauses) -> Iterator[Mapping]:
    default = {Role.ENTER: Direction.TO, Role.EXIT: Direction.FROM}.get(role, Direction.TOFROM)
    for clause in clauses.named("map", "to", "from"):
        words = clause.modifiers if clause.name == "map" else (clause.name,)
        direction = next((_DIRECTIONS[word] for word in words if word in _DIRECTIONS), default)
        modifiers = Modifier.NONE
        for word in clause.modifiers:
            modifiers |= _MODIFIERS.get(word, Modifier.NONE)
        for item, end in zip(clause.items, clause.ends, strict=True):
            yield Mapping(item, direction, modifiers, end)


def _condition(clauses: Clauses) -> Expr | None:
    for clause in clauses.named("if"):
        if clause.items and (not clause.modifiers or clause.modifiers[0].startswith("target")):
            return clause.items[0].base
    return None


def _default_for(category: str, clauses: Clauses) -> str:
    for clause in clauses.named("defaultmap"):
        behaviour, _, scope = "".join(clause.words).replace(" ", "").partition(":")
        if scope in (category, "all", ""):
            return behaviour
    return "default"


def _ordering(clauses: Clauses, waits: bool) -> Ordering:
    named = clauses.named("depend")
    depends = (
        Dependence(item, _DEPENDENCES[clause.modifiers[0]])
        for clause in named
        if len(clause.modifiers) == 1 and clause.modifiers[0] in _DEPENDENCES
        for item in clause.items
    )
    return Ordering(
        deferred=bool(clauses.named("nowait")),
        waits_for_all=waits and not named,
        depends=tuple(depends),
        follows=waits or bool(named),
    )


def _obstacles(clauses: Clauses) -> Iterator[str]:
    for clause in clauses:
        if clause.name not in _KNOWN:
            yield f"has a `{clause.name}` clause, which is not modelled"
        yield from _unknown_modifiers(clause)
    if _default_for("pointer", clauses) in _DEFAULTS:
        yield "maps its pointers themselves, through `defaultmap`"
    if _default_for("aggregate", clauses) not in (*_DEFAULTS, "default", "none"):
        yield "gives its arrays private copies, through `defaultmap`"


def _unknown_modifiers(clause: Clause) -> Iterator[str]:
    if clause.name in ("map", "to", "from"):
        for word in clause.modifiers:
            if word not in _MODIFIERS and word not in _DIRECTIONS:
                yield f"maps with `{word}`"
    elif clause.name == "device" and clause.modifiers not in ((), ("device_num",)):
        yield "offloads back to the host"
