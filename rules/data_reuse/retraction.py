"""Takes out the lines that earlier runs added, so that planning starts from the author's code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from annotator.analysis.holds import Presence
from annotator.analysis.memory import may_alias
from annotator.analysis.plan.planner import Analysis
from annotator.analysis.program import Program
from annotator.analysis.trace import Transfer
from annotator.edits.findings import Finding, Fix, Severity
from annotator.edits.lines import removal
from annotator.ir import statements as s
from annotator.ir.directives import MARKER, RELIES_ON, Directive, Role
from annotator.ir.expressions import Call, FunctionRef, Ref
from annotator.ir.source import Source, Span, encode
from annotator.ir.walk import children, directives, names_left_by, walk
from annotator.spelling import quoted

_MARKED = re.compile(rb"[ \t]*" + re.escape(encode(MARKER)))
_ELSE = re.compile(rb"(?:[\s}]|/\*(?:[^*]|\*(?!/))*\*/|(?://|#)[^\r\n]*[\r\n])*else\b")
_KEPT = "this file's generated lines are left as they are"
_RELIANCE = re.compile(re.escape(RELIES_ON) + r"(.*?) \*/")


def retract(analysis: Analysis) -> list[Finding]:
    program = analysis.program
    marked: dict[Source, list[s.Function]] = {}
    for function in filter(program.is_editable, program.unit_of):
        marked.setdefault(function.span.source, []).append(function)
    marked = {source: found for source, found in marked.items() if encode(MARKER) in source.data}
    if not marked:
        return []
    generated = {
        source: [d for f in functions for d in directives(f.body) if d.generated]
        for source, functions in marked.items()
    }
    kept = _kept_files(analysis, generated)
    findings = list(kept.values())
    for source, functions in marked.items():
        spans = list(dict.fromkeys(span for f in functions for span in _generated(f.body, None)))
        if spans and source not in kept:
            linked = (frozenset({source, *_sources_relied_on(program, generated[source])}),)
            fix = Fix(tuple(map(removal, spans)), linked)
            findings.append(Finding(Severity.WARNING, spans[0], (), fix=fix))
    return findings


def _relied_on(directive: Directive) -> list[str]:
    found = _RELIANCE.search(directive.span.text)
    return found[1].split(", ") if found else []


def _sources_relied_on(program: Program, generated: list[Directive]) -> set[Source]:
    names = {name for directive in generated for name in _relied_on(directive)}
    return {function.span.source for name in names for function in program.defines(name)}


def _kept_files(
    analysis: Analysis, generated: dict[Source, list[Directive]]
) -> dict[Source, Finding]:
    """The files whose generated lines must stay, each with the reason."""
    program = analysis.program
    kept: dict[Source, Finding] = {}
    for directive, advice in _shared_with_author(analysis):
        message = f"{_KEPT}: this one serves a mapping that is yours"
        kept.setdefault(
            directive.span.source, Finding(Severity.NOTE, directive.span, (message,), advice)
        )
    marked = (function for function in program.unit_of if function.span.source in generated)
    for span in chain.from_iterable(map(_used_aliases, marked)):
        message = f"{_KEPT}: your code uses the variable that this one declares"
        advice = "use the expression that it is set to, or delete the comment from this line"
        kept.setdefault(span.source, Finding(Severity.NOTE, span, (message,), advice))
    known = {directive.span for found in generated.values() for directive in found}
    for span in (span for unit in program.units for span in unit.generated):
        if span not in known and span.source in program.editable:
            message = f"{_KEPT}: this one is in code that these compiler flags leave out"
            advice = "pass the flags of the build that offloads, after `--`"
            kept.setdefault(span.source, Finding(Severity.NOTE, span, (message,), advice))
    while True:
        count = len(kept)
        for source, found in generated.items():
            for directive in found if source not in kept else ():
                if unseen := [
                    name
                    for name in _relied_on(directive)
                    if _is_out_of_reach(name, directive, program, set(kept))
                ]:
                    message = f"{_KEPT}: they rely on {quoted(unseen)}, which this run cannot plan"
                    advice = "pass the files of the whole program to bring them up to date"
                    kept[source] = Finding(Severity.NOTE, directive.span, (message,), advice)
                    break
        if len(kept) == count:
            return kept


def _used_aliases(function: s.Function) -> Iterator[Span]:
    nodes = list(walk(function.body))
    used = {node.variable for node in nodes if isinstance(node, Ref)}
    used.update(*(d.mentions for d in directives(function.body) if not d.generated))
    for node in nodes:
        if isinstance(node, s.Declare) and _marker_after(*node.span[:3]):
            yield from (node.span for variable, _ in node.declarators if variable in used)


def _is_out_of_reach(name: str, directive: Directive, program: Program, kept: set[Source]) -> bool:
    others = [f for f in program.defines(name) if f.span.source is not directive.span.source]
    if others:
        return all(f.span.source in kept or _keeps_its_lines(f, program) for f in others)
    calls = (
        node
        for function in program.unit_of
        for node in walk(function.body)
        if isinstance(node, Call)
    )
    still_called = any(
        isinstance(c.callee, FunctionRef) and c.callee.name == name and not program.defines(name)
        for c in calls
    )
    return still_called or directive.role is Role.UPDATE


def _keeps_its_lines(function: s.Function, program: Program) -> bool:
    return not program.is_editable(function) and encode(MARKER) in function.span.source.data


def _shared_with_author(analysis: Analysis) -> Iterator[tuple[Directive, str]]:
    """Generated lines that depend on a line whose comment was deleted, or the other way round."""
    advice = "delete the comment from all the lines of a region, or from none"
    for execution in analysis.executions:
        opened: list[tuple[Transfer, int]] = []
        for event in execution.events:
            if not isinstance(event, Transfer) or event.role is Role.KERNEL:
                continue
            for index, entry in enumerate(event.maps):
                holders = [
                    (start, at)
                    for start, at in opened
                    if may_alias(start.maps[at].base, entry.base)
                ]
                fresh = entry.presence is Presence.ABSENT
                if event.role is Role.ENTER:
                    opened = [pair for pair in opened if not (fresh and pair in holders)]
                    opened.append((event, index))
                elif event.directive.role is Role.REGION:
                    opened = [pair for pair in opened if pair[0].directive is not event.directive]
                elif holders and not entry.partial:
                    start = holders[-1 if event.role is Role.EXIT else 0][0].directive
                    if event.directive.generated and not start.generated:
                        yield event.directive, advice
                    elif (
                        event.role is Role.EXIT
                        and start.generated
                        and not event.directive.generated
                    ):
                        yield start, advice
                    if event.role is Role.EXIT and not start.generated and not fresh:
                        opened.remove(holders[-1])


def _marker_after(source: Source, start: int, end: int) -> Span | None:
    found = _MARKED.match(source.data, end)
    return Span(source, start, found.end()) if found else None


def _generated(statement: s.Stmt, holder: s.Stmt | None) -> Iterator[Span]:
    """`holder` is the statement that will hold this one once the generated lines are gone."""
    source, start, end, _ = statement.span
    inner_holder: s.Stmt | None = statement
    if isinstance(statement, s.Directed) and statement.directive.generated:
        yield statement.directive.span
        inner_holder = holder
    elif isinstance(statement, s.Declare | s.Evaluate) and (
        line := _marker_after(source, start, end)
    ):
        yield line
    elif (
        isinstance(statement, s.Block)
        and (braces := _braces(statement))
        and _can_unwrap(statement, holder)
    ):
        yield from braces
        inner_holder = holder
    for child in children(statement):
        if isinstance(child, s.Stmt):
            yield from _generated(child, inner_holder)


def _braces(block: s.Block) -> list[Span]:
    source, start, end, _ = block.span
    found = [_marker_after(source, start, start + 1), _marker_after(source, end - 1, end)]
    return [span for span in found if span] if block.braced and all(found) else []


def _authors(statement: s.Stmt) -> list[s.Stmt]:
    """What is left of it without generated lines."""
    if isinstance(statement, s.Directed) and statement.directive.generated:
        return _authors(statement.body) if statement.body else []
    if isinstance(statement, s.Declare | s.Evaluate) and _marker_after(*statement.span[:3]):
        return []
    if isinstance(statement, s.Block) and _braces(statement):
        return [kept for inner in statement.statements for kept in _authors(inner)]
    return [statement]


def _can_unwrap(block: s.Block, holder: s.Stmt | None) -> bool:
    """The author may have put more inside the braces since, and then needs them."""
    inside = _authors(block)
    if holder is None or any(map(names_left_by, inside)):
        return False
    if isinstance(holder, s.Block):
        return True
    alone = len(inside) == 1 and not isinstance(inside[0], s.Variants)
    if alone and isinstance(inside[0], s.Directed) and inside[0].body is None:
        return False
    precedes_else = _ELSE.match(block.span.source.data, block.span.end)
    return alone and not (precedes_else and _ends_in_open_if(inside[0]))


def _ends_in_open_if(statement: s.Stmt | None) -> bool:
    """Whether an `else` after it would attach to an `if` inside it."""
    if isinstance(statement, s.If):
        return statement.otherwise is None or _ends_in_open_if(statement.otherwise)
    if isinstance(statement, s.Loop | s.Labelled | s.Directed | s.Switch):
        return _ends_in_open_if(statement.body)
    return False
