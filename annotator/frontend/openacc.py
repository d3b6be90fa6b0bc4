"""What the clauses of OpenACC directives mean, as of version 2.5 and later."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..ir import expressions as e
from ..ir import types as t
from ..ir.directives import (
    MOVES_DATA,
    Default,
    Direction,
    Directive,
    Item,
    Mapping,
    Modifier,
    Ordering,
    Role,
)
from .clauses import Clauses, Grammar
from .lexer import word_set

_COPIES = {
    "copy": Direction.TOFROM,
    "copyin": Direction.TO,
    "copyout": Direction.FROM,
    "create": Direction.ALLOC,
}
DATA_CLAUSES = {
    **{
        prefix + name: Default(direction)
        for name, direction in _COPIES.items()
        for prefix in ("", "p", "present_or_")
    },
    "present": Default(Direction.ALLOC, Modifier.PRESENT),
    "no_create": Default(Direction.ALLOC, Modifier.NO_CREATE),
    "delete": Default(Direction.RELEASE),
}
UPDATE_CLAUSES = {
    "self": Default(Direction.FROM, Modifier.PRESENT),
    "host": Default(Direction.FROM, Modifier.PRESENT),
    "device": Default(Direction.TO, Modifier.PRESENT),
}
_MODIFIERS = {"zero": Modifier.ZERO, "always": Modifier.ALWAYS, "readonly": Modifier.NONE}
_OPTIONAL = word_set("num_gangs num_workers vector_length collapse async wait")
GRAMMAR = Grammar(
    lists=_OPTIONAL.union(
        DATA_CLAUSES,
        UPDATE_CLAUSES,
        word_set("private firstprivate reduction if deviceptr use_device attach detach"),
    ),
    optional=_OPTIONAL,
)
_SCHEDULING = word_set(
    "gang worker vector seq auto independent tile collapse num_gangs num_workers vector_length"
)
_DEVICE_TYPE = ("device_type", "dtype")
_KNOWN = (GRAMMAR.lists - {"attach", "detach"}).union(
    _SCHEDULING, _DEVICE_TYPE, word_set("default finalize if_present perforation fixup level")
)
_DEFAULT_QUEUE = e.Literal(t.INT, -1, "-1")


def interpret(directive: Directive, clauses: Clauses) -> Directive:
    role = directive.role
    if role not in MOVES_DATA and role is not Role.WAIT:
        return directive
    demands = any(clause.words == ("present",) for clause in clauses.named("default"))
    return replace(
        directive,
        mappings=tuple(_mappings(role, clauses)),
        condition=clauses.value("if"),
        device_pointers=clauses.variables("deviceptr"),
        device_addresses=clauses.items("use_device"),
        scalars=Default(Direction.TOFROM) if "kernels" in directive.name else None,
        aggregates=DATA_CLAUSES["present" if demands else "copy"],
        ordering=_ordering(clauses),
        # No data clause may follow `device_type`.
        append_at=None if clauses.named(*_DEVICE_TYPE) else directive.append_at,
        obstacle=next(_obstacles(role, clauses), None),
    )


def _mappings(role: Role, clauses: Clauses) -> Iterator[Mapping]:
    table = UPDATE_CLAUSES if role is Role.UPDATE else DATA_CLAUSES
    for clause in clauses.named(*table):
        direction, modifiers = table[clause.name]
        for word in clause.modifiers:
            modifiers |= _MODIFIERS.get(word, Modifier.NONE)
        if clauses.named("if_present"):
            modifiers &= ~Modifier.PRESENT
        if clauses.named("finalize"):
            modifiers |= Modifier.FINALIZE
            direction = Direction.DELETE if direction is Direction.RELEASE else direction
        for item, end in zip(clause.items, clause.ends, strict=True):
            unsized = _stands_for_target(item, clause.name)
            yield Mapping(
                item, direction, modifiers | Modifier.UNSIZED if unsized else modifiers, end
            )


def _stands_for_target(item: Item, clause: str) -> bool:
    """As NVIDIA's compilers read it, and its author meant; GCC maps the pointer's own bytes."""
    if item.bounds or not isinstance(item.base.type, t.PointerType):
        return False
    declared = item.base.variable.declared if isinstance(item.base, e.Ref) else None
    sized = isinstance(declared, t.ArrayType) and declared.length is not None
    return sized or clause in ("present", "no_create", "delete")


def _ordering(clauses: Clauses) -> Ordering:
    queued, waits = clauses.named("async"), clauses.named("wait")
    plain = (clause for clause in waits if clause.modifiers in ((), ("queues",)))
    return Ordering(
        deferred=bool(queued),
        queue=_DEFAULT_QUEUE if queued and not queued[0].words else clauses.value("async"),
        waits=tuple(item.base for clause in plain for item in clause.items),
        waits_for_all=any(not clause.words for clause in waits),
        follows=bool(queued or waits),
    )


def _obstacles(role: Role, clauses: Clauses) -> Iterator[str]:
    specific = False
    for clause in clauses:
        misplaced = clause.name in UPDATE_CLAUSES and role is not Role.UPDATE
        if clause.name not in _KNOWN or misplaced:
            yield f"has a `{clause.name}` clause, which is not modelled"
        specific |= clause.name in _DEVICE_TYPE
        if specific and clause.name not in (*_SCHEDULING, *_DEVICE_TYPE):
            yield f"has a `{clause.name}` clause for one type of device"
        if clause.name in DATA_CLAUSES or clause.name in UPDATE_CLAUSES:
            yield from (
                f"maps with `{word}`" for word in clause.modifiers if word not in _MODIFIERS
            )
            if any(map(_has_rows, clause.items)):
                yield "maps rows through an array of pointers"
        if clause.name == "default" and role is Role.REGION and clause.words != ("none",):
            yield "sets the default for the kernels inside it"


def _has_rows(item: Item) -> bool:
    level = t.pointee(item.base.type)
    for _ in item.bounds[1:]:
        if not isinstance(level, t.ArrayType):
            return True
        level = level.element
    return False
