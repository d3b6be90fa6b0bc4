"""Parses the directives of every dialect into the same nodes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..ir.directives import Dialect, Direction, Directive, Item, Mapping, Role
from ..ir.expressions import root_variable
from ..ir.printer import to_c
from . import openacc, openmp
from .clause_expressions import Names
from .clauses import read_clauses
from .perforation import check_perforation
from .pragmas import Pragma, classify
from .qualified import with_qualified_names

_USES_OPENACC = re.compile(rb'(?:pragma[\s\\]+|Pragma\s*\(\s*")acc\b|[<"]openacc\.h')


def uses_openacc(data: bytes) -> bool:
    return b"acc" in data and _USES_OPENACC.search(data) is not None


def dialect_flags(data: bytes, flags: Sequence[str]) -> list[str]:
    """`flags`, with `_OPENACC` defined as the compiler of a file that uses OpenACC would."""
    return [*flags, "-fopenacc"] if uses_openacc(data) else list(flags)


def parse_directive(pragma: Pragma, names: Names) -> Directive:
    role, length = classify(pragma.tokens)
    assert role is not None
    words = [token.text for token in pragma.tokens[:length]]
    is_acc = words[0] == Dialect.OPENACC.value
    grammar, interpret = (
        (openacc.GRAMMAR, openacc.interpret) if is_acc else (openmp.GRAMMAR, openmp.interpret)
    )
    # In `acc wait(1)` the directive's name takes the arguments, as a clause does.
    first = 1 if is_acc and words[1:] in (["wait"], ["cache"], ["routine"]) else length
    written = openmp.without_default_device(pragma.tokens[first:])
    clauses, problems = read_clauses(pragma, written, grammar, names)
    if pragma.varies:
        problems.insert(0, "has clauses that depend on `#if` settings")
    tokens = with_qualified_names(pragma.tokens[1:])
    mentioned = (names.value(token.text) for token in tokens if token.kind == "name")
    mentions = (root_variable(expr) for expr in mentioned if expr is not None)
    plain = Directive(
        role,
        " ".join(words),
        pragma.span,
        pragma.text,
        tuple(clauses),
        private=clauses.variables("private"),
        firstprivate=clauses.variables("firstprivate"),
        results=clauses.items("reduction", "in_reduction", "lastprivate", "linear"),
        dialect=Dialect.OPENACC if is_acc else Dialect.OPENMP,
        mentions=tuple(dict.fromkeys(filter(None, mentions))),
        append_at=pragma.append_at,
        generated=pragma.generated,
    )
    if words[0] in ("omp", "acc"):
        check_perforation(plain, pragma)
    directive = _with_results_mapped(interpret(plain, clauses))
    return replace(directive, obstacle=next(iter(problems), directive.obstacle))


def _with_results_mapped(directive: Directive) -> Directive:
    """On a kernel, a reduction implies a copy in and out."""
    if directive.role is not Role.KERNEL:
        return directive
    mapped = {to_c(mapping.item.base) for mapping in directive.mappings}
    unmapped = (item for item in directive.results if to_c(item.base) not in mapped)
    implied = (Mapping(item, Direction.TOFROM) for item in unmapped if not _is_part(item, mapped))
    return replace(directive, mappings=(*directive.mappings, *implied))


def _is_part(item: Item, mapped: set[str]) -> bool:
    variable = root_variable(item.base)
    return variable is not None and variable.name in mapped
