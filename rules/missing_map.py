"""The missing-map rule."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from annotator.analysis.copies.clauses import copied_by
from annotator.analysis.missing import RULE as NAME
from annotator.analysis.missing import Enclosure, MissingMaps, find_missing
from annotator.analysis.plan.planner import Analysis
from annotator.analysis.unsized import Completion, find_unsized
from annotator.edits.findings import Edit, Finding, Fix, Message, Severity
from annotator.edits.lines import Surroundings, continued, insertions, line_breaks, wrapped
from annotator.formulas import amount, if_possible, legend
from annotator.ir import statements as s
from annotator.ir.dialects import Target
from annotator.ir.directives import Dialect, Direction, Directive, Item, Mapping, Role
from annotator.ir.printer import to_c
from annotator.ir.source import Source, Span, decode
from annotator.spelling import listing, quoted

from .rule import Rule
from .spelling import directive_line, directive_lines, kernel_clause_words, surroundings

_EXPLANATION = """\
A pointer that a kernel follows is not mapped unless a clause, or a data region round the kernel,
names a section of it. Such a program runs on the host and crashes on a GPU.

The rule adds the clause. It takes the length from an `extent` hint, from another clause for the
same buffer, from the kernel's subscripts and loop bounds, or from the allocation. Where the length
has no name at the kernel but has one in the caller, a data region goes round the call instead.

A caller that is not part of the run may hold some of the data on the device, and mapping more than
it holds would abort. In such a function the rule maps only what the kernel certainly touches.
In OpenACC it also gives `copy(a)` its section where `a` is an array parameter, of which GCC would
map only the pointer.
Where nothing gives the length it asks for a hint, on the line above the kernel or its function:

    #pragma annotate extent(p[0:n])
"""

_EXAMPLE = """\
void scale(int n, double factor, const double *in, double *out) {
  #pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    out[i] += factor * in[i];
}
"""


def _run(analysis: Analysis) -> list[Finding]:
    found = find_missing(analysis.real_executions)
    enclosures = [entry for missing in found for entry in missing.enclosures]
    unsized: dict[Span, list[Completion]] = {}
    for completion in find_unsized(analysis.real_executions, NAME):
        unsized.setdefault(completion.directive.span, []).append(completion)
    return [
        *(finding for missing in found for finding in _for_kernel(analysis, missing)),
        *_enclose(enclosures),
        *map(_complete, unsized.values()),
    ]


def _complete(completions: list[Completion]) -> Finding:
    span, items = completions[0].directive.span, [entry.item for entry in completions]
    message = (
        f"GCC maps only the pointer of an array parameter; name {quoted(map(to_c, items))} in full"
    )
    edits = (_add_section(span.source, entry.offset, entry.item) for entry in completions)
    return Finding(Severity.WARNING, span, (message,), fix=Fix(tuple(edits)))


def _add_section(source: Source, offset: int, item: Item) -> Edit:
    return Edit(source, offset, offset, to_c(item).removeprefix(to_c(item.base)))


def _for_kernel(analysis: Analysis, missing: MissingMaps) -> Iterator[Finding]:
    span = missing.directive.span
    if missing.clauses:
        items = [f"`{to_c(entry.mapping.item)}` (from {entry.source})" for entry in missing.clauses]
        message = f"this kernel follows pointers that nothing maps; map {listing(items)}"
        edits = [_add_section(span.source, c.at, c.mapping.item) for c in missing.clauses if c.at]
        if added := [entry.mapping for entry in missing.clauses if not entry.at]:
            edits.append(_append_clauses(missing.directive, added))
        saving = _copies(analysis, missing)
        yield Finding(Severity.WARNING, span, (message,), fix=Fix(tuple(edits)), saving=saving)
    for name in missing.unresolved:
        message = f"`{name}` is not mapped, and nothing here tells which section the kernel needs"
        advice = (
            f"write `#pragma annotate extent({name}[0:LENGTH])` above the kernel or its function"
        )
        yield Finding(Severity.WARNING, span, (message,), advice)
    if missing.indirect:
        message = f"this kernel follows {quoted(missing.indirect)} to memory that nothing maps"
        yield Finding(
            Severity.WARNING, span, (message,), "map each of those blocks, or use one flat array"
        )


def _copies(analysis: Analysis, missing: MissingMaps) -> Message:
    executions, mappings = analysis.real_executions, [entry.mapping for entry in missing.clauses]
    formula = if_possible(lambda: copied_by(executions, missing.directive, mappings))
    if formula is None or legend([formula]):
        return ()
    return (f"0 bytes -> {amount(formula)} for each launch outside a data region",)


def _append_clauses(kernel: Directive, mappings: Iterable[Mapping]) -> Edit:
    source, offset = kernel.span.source, kernel.append_at
    assert offset is not None
    row = decode(source.data[source.line_start(offset) : offset])
    words = kernel_clause_words(kernel, mappings)
    rows = wrapped(row, words, source.indentation(kernel.span.start))
    return Edit(source, offset, offset, continued(rows, source.newline(offset))[len(row) :])


def _enclose(enclosures: list[Enclosure]) -> list[Finding]:
    """They share one fix, as a kernel's empty section stands for the regions round all calls."""
    groups: dict[tuple[s.Stmt, Dialect], list[Enclosure]] = {}
    pointers: dict[Directive, list[Mapping]] = {}
    for entry in enclosures:
        groups.setdefault((entry.visit.statement, entry.kernel.dialect), []).append(entry)
        if entry.pointer is not None:
            pointers.setdefault(entry.kernel, []).append(Mapping(entry.pointer, Direction.TO))
    places = [_region_round(group) for group in groups.values()]
    if breaks := line_breaks(places):
        return [Finding(Severity.WARNING, places[0].statement.span, (), fix=Fix(tuple(breaks)))]
    clauses = tuple(_append_clauses(*entry) for entry in pointers.items())
    shared = Fix((*insertions(places), *clauses)) if clauses else None
    findings = []
    for place, group in zip(places, groups.values(), strict=True):
        names = quoted(to_c(entry.mapping.item) for entry in group)
        message = "a kernel that runs here follows pointers that it cannot map itself"
        fix = shared or Fix(tuple(insertions([place])))
        text = (f"{message}; map {names} round it",)
        findings.append(Finding(Severity.WARNING, place.statement.span, text, fix=fix))
    return findings


def _region_round(enclosures: list[Enclosure]) -> Surroundings:
    visit, dialect = enclosures[0].visit, enclosures[0].kernel.dialect
    mappings = [entry.mapping for entry in enclosures]
    place = surroundings(visit)
    if isinstance(visit.statement, s.Declare):
        there = (Mapping(item, Direction.TO) for item, *_ in mappings)
        back = (
            Mapping(item, Direction.FROM if way.copies_out else Direction.RELEASE)
            for item, way, *_ in mappings
        )
        place.before = directive_lines(Role.ENTER, there, (), "", Target(dialect))
        place.after = directive_lines(Role.EXIT, back, (), "", Target(dialect))
    else:
        place.before = [directive_line(Role.REGION, mappings, dialect=dialect)]
    return place


RULE = Rule(
    NAME,
    "Gives unmapped pointers their section",
    _EXPLANATION,
    _EXAMPLE,
    _run,
    stage=40,
    repeats=True,
)
