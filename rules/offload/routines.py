"""Declares for the device the functions that a kernel calls, and their constants."""

from __future__ import annotations

import re
from collections.abc import Iterable

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.program import Program
from annotator.edits.findings import Edit
from annotator.edits.lines import starts_line
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir.directives import Dialect
from annotator.ir.source import Span

from .plans import Plan

_BEGIN, _END = "#pragma omp declare target", "#pragma omp end declare target"
_ROUTINE = "#pragma acc routine seq"
_REST_OF_DECLARATION = re.compile(
    rb"[^;\r\n]*;[ \t]*(//[^\r\n]*|/\*[^\r\n]*\*/)?[ \t]*(\r\n|\n|\r)"
)
_REST_OF_LINE = re.compile(rb"[ \t]*(//[^\r\n]*|/\*[^\r\n]*\*/)?[ \t]*(\r\n|\n|\r|$)")


def declarations(program: Program, plan: Plan) -> list[Edit]:
    """Raises an `Obstacle` where one is needed and cannot be written."""
    edits = []
    for function in plan.needs.functions:
        unit = program.unit_of[function]
        if function.name.rpartition("::")[2] in unit.device_resident:
            continue
        own = _for_function(program, function, plan.dialect)
        is_local = function not in plan.needs.exported
        # OpenMP compiles for the device whatever device code calls in its own file. OpenACC would
        # need the prototype in the caller's file marked too.
        fits = (own and is_local) if plan.dialect is Dialect.OPENACC else (own or is_local)
        if not fits:
            raise Obstacle(
                f"it calls `{function.name}`, which cannot be declared for the device here"
            )
        edits += own
    residents = frozenset().union(
        *(program.unit_of[f].device_resident for f in plan.needs.functions)
    )
    for constant in plan.needs.constants:
        if constant.value is None and constant.name not in residents:
            edits += _for_constant(program, constant, plan.dialect)
    return edits


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    """Each once. Between two definitions, the line for the second comes last."""
    return sorted(dict.fromkeys(edits), key=lambda edit: edit.text.strip() in (_BEGIN, _ROUTINE))


def _line(span: Span, offset: int, text: str) -> Edit:
    source = span.source
    newline = source.newline(span.start)
    lead = "" if offset == source.line_start(offset) else newline
    return Edit(source, offset, offset, f"{lead}{source.indentation(span.start)}{text}{newline}")


def _for_function(program: Program, function: s.Function, dialect: Dialect) -> list[Edit]:
    span, source = function.span, function.span.source
    rest = _REST_OF_LINE.match(source.data, span.end)
    special = function.owner or function.templates or function.is_lambda or span.macro
    if special or not rest or not starts_line(span) or not program.is_editable(function):
        return []
    start = source.line_start(span.start)
    if dialect is Dialect.OPENACC:
        return [_line(span, start, _ROUTINE)]
    return [_line(span, start, _BEGIN), _line(span, rest.end(), _END)]


def _for_constant(program: Program, constant: e.Variable, dialect: Dialect) -> list[Edit]:
    defined = (
        d for unit in program.units for d in unit.definitions if d.variable.key == constant.key
    )
    span = next((d.value.span for d in defined if d.value is not None), None)
    rest = span and _REST_OF_DECLARATION.match(span.source.data, span.end)
    if (
        not span
        or not rest
        or span.source not in program.editable
        or not constant.name.isidentifier()
    ):
        raise Obstacle(f"it needs `{constant.name}`, which cannot be declared for the device here")
    text = f"{_BEGIN}({constant.name})"
    if dialect is Dialect.OPENACC:
        text = f"#pragma acc declare copyin({constant.name})"
    return [_line(span, rest.end(), text)]
