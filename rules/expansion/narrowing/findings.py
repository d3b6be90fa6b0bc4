"""One change for all the arrays that can be narrow, and a note for each group."""

from __future__ import annotations

import re
from collections.abc import Iterator

from annotator.analysis.narrowing.families import Family, Narrowing
from annotator.analysis.narrowing.uses import floating_element
from annotator.analysis.plan.planner import Analysis
from annotator.analysis.program import Program
from annotator.edits.findings import Edit, Finding, Fix, Severity
from annotator.ir.directives import MARKER, RELIES_ON, Dialect
from annotator.ir.source import Source, Span, encode
from annotator.spelling import quoted

from .directives import Directives
from .kernels import device_edits
from .runtime import Formats

_MARK = re.compile(
    rb"[ \t]*(?:%b(?:(?!\*/).)*\*/[ \t]*)?%b"
    % (re.escape(encode(RELIES_ON)), re.escape(encode(MARKER)))
)


def findings(analysis: Analysis, *, hints: bool) -> list[Finding]:
    program = analysis.program
    narrowing = Narrowing(analysis)
    for family in narrowing.families:
        _refuse_closed_files(family, program)
    narrow = [family for family in narrowing.families if family.code]
    fix = Fix(tuple(_edits(narrowing, narrow, hints))) if narrow else None
    notes = (_note(narrowing, family, fix) for family in narrowing.families)
    return [note for note in notes if note]


def _refuse_closed_files(family: Family, program: Program) -> None:
    spans = [move.event.directive.span for move in family.moves]
    for span in (*spans, *(conversion.node.span for conversion in family.conversions)):
        if span.source not in program.editable:
            family.refuse(f"is used in {span.source.path.name}", span, "give that file too")
            family.code = None


def _edits(narrowing: Narrowing, families: list[Family], hints: bool) -> Iterator[Edit]:
    formats = Formats({family: _names(narrowing, family) for family in families})
    directives = Directives(narrowing, formats, hints)
    sources = list(dict.fromkeys(statement.span.source for statement in directives.statements))
    dialects = {statement.directive.dialect for statement in directives.statements}
    dialect = Dialect.OPENACC if Dialect.OPENACC in dialects else Dialect.OPENMP
    yield from formats.runtime_edits(sources, dialect)
    inner = list(device_edits(families, directives.shadow_names))
    edits = [*directives.edits(inner), *inner]
    yield from edits
    for source in sources:
        yield from _unmarked(source, edits)


def _unmarked(source: Source, edits: list[Edit]) -> Iterator[Edit]:
    """`data-reuse` must not take these lines out again: it would leave the packing behind."""
    own = [Span(*x[:3]) for x in edits if x.source is source and x.start < x.end]
    for found in _MARK.finditer(source.data):
        if not any(map(Span(source, *found.span()).overlaps, own)):
            yield Edit(source, *found.span(), "")


def _names(narrowing: Narrowing, family: Family) -> list[str]:
    named = (site.name for site in family.uses if site in narrowing.device.kernels)
    return sorted(set(named))


def _note(narrowing: Narrowing, family: Family, fix: Fix | None) -> Finding | None:
    names = _names(narrowing, family)
    if not names or not family.launches:
        return None
    span, subject = family.launches[0].directive.span, quoted(names)
    element = floating_element(next(iter(family.uses.values())).root.type)
    wide, s = 8 * ((element and element.size) or 0), "" if len(names) > 1 else "s"
    if family.code:
        message = (
            f"{subject} cross{'es' * bool(s)} to the device in {family.code.bits} bits, not {wide}"
        )
        return Finding(Severity.NOTE, span, (message,), fix=fix)
    if family.refusal is None or all(2 * x.raw.bits > wide for x in family.conversions):
        return None
    cause, where, advice = family.refusal
    message = (
        f"{subject} stay{s} in floating point on the device: {'it' if s else 'one'} {cause}, on "
    )
    return Finding(Severity.NOTE, span, (message, where), advice)
