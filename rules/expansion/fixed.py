"""Converts each region that a `fixed` hint, or TAFFO's attributes, ask for."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from annotator.analysis.plan.planner import Analysis
from annotator.edits.findings import Edit, Finding, Fix, Severity
from annotator.edits.lines import one_level
from annotator.ir.directives import Dialect
from annotator.ir.fixed import Problem, Region, regions_of
from annotator.ir.source import Source, Span, decode
from annotator.ir.walk import directives
from annotator.spelling import counted
from annotator.suffixes import HEADERS

from .purpose import Purpose

if TYPE_CHECKING:
    from annotator.analysis.fixed.instances import Scene
    from annotator.analysis.fixed.results import Study

_DECLINED = "this stays floating point: "
_TOKENS = re.compile(
    rb"""/\*.*?\*/|//[^\n]*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[{};]"""
    rb"|^[ \t]*\#[ \t]*(?P<keyword>\w*)(?:/\*.*?\*/|[^\n\\]|\\.)*\n",
    re.S | re.M,
)


def run(purpose: Purpose, analysis: Analysis) -> list[Finding]:
    program, findings = analysis.program, list[Finding]()
    regions: dict[Source, list[Region]] = {}
    for function in program.unit_of if purpose is not Purpose.EXACT else ():
        if function is program.twins(function)[0] and function.span.source in program.editable:
            regions.setdefault(function.span.source, []).extend(regions_of(function))
    for source, own in regions.items():
        findings += _for_file(analysis, source, own) if own else ()
    return findings


def _for_file(analysis: Analysis, source: Source, regions: Sequence[Region]) -> Iterator[Finding]:
    from annotator.analysis.fixed.study import plan

    program, plans = analysis.program, []
    for region in regions:
        function = region.function
        kinds = {
            (*tuple(x.name for x in twin.template_arguments), twin.key)
            for twin in program.twins(function)
        }
        if region.request.problems:
            yield from (_finding(Severity.ERROR, x) for x in region.request.problems)
        elif function.uneditable or (len(kinds) > 1 and function.template_arguments):
            why = function.uneditable or "the instances of its template would need different code"
            yield _finding(Severity.WARNING, Problem(region.request.span, why), _DECLINED)
        else:
            found = plan(region, program)
            yield from (_finding(Severity.WARNING, x) for x in found.study.warnings)
            if found.study.declined:
                yield _finding(Severity.WARNING, found.study.declined, _DECLINED)
            else:
                plans.append(found)
    scenes = [scene for _, scene in plans if scene]
    fix = Fix(tuple(_edits(analysis, source, scenes))) if scenes else None
    for study, _ in plans:
        yield Finding(Severity.NOTE, study.region.request.span, _summary(study), fix=fix)
        yield from (_finding(Severity.NOTE, x) for x in study.fallbacks)


def _finding(severity: Severity, problem: Problem, opening: str = "") -> Finding:
    return Finding(severity, problem.span, (opening + problem.message,), problem.advice)


def _summary(study: Study) -> tuple[str | Span, ...]:
    def worded(bound: float | None) -> str:
        return (
            "its error has no bound"
            if bound is None
            else f"its error is at most {rounded_up(bound)}"
        )

    parts: tuple[str | Span, ...] = (f"converted to fixed point; {worded(study.bound)}",)
    if (
        study.flips
        and study.stable_bound is not None
        and (study.bound is None or study.bound > 2 * study.stable_bound)
    ):
        tests = (
            "the test" if len(study.flips) == 1 else f"{counted(len(study.flips), 'test')}, first"
        )
        parts += (
            f", as rounding can flip {tests} on ",
            study.flips[0],
            f"; if none flips, {rounded_up(study.stable_bound)}",
        )
    elif study.bound is not None and (
        lost := [
            x.name
            for x in study.values
            if x.is_output and x.bound and x.bound >= max(-x.low, x.high) / 2
        ]
    ):
        parts += (f", which is no better than the range of `{lost[0]}`",)
    return parts


def rounded_up(bound: float) -> str:
    from decimal import ROUND_CEILING, Context

    return f"{float(Context(2, ROUND_CEILING).create_decimal(repr(bound))):g}"


def _edits(analysis: Analysis, source: Source, scenes: Sequence[Scene]) -> Iterator[Edit]:
    from annotator.transform.fixed.codes import Coder
    from annotator.transform.fixed.declarations import Declarations
    from annotator.transform.fixed.regions import convert
    from annotator.transform.fixed.runtime import render, used_in

    newline = source.newline(0)
    own = {source, *(f.span.source for scene in scenes for f in scene.unit.functions)}
    taken = {decode(word) for x in own for word in re.findall(rb"\w+", x.data)}
    coder = Coder(_prefix(source, taken), analysis.where, taken)
    declarations = Declarations(coder)
    used = [x for scene in scenes for x in (*directives(scene.region.function.body),)]
    openacc = any(x.dialect is Dialect.OPENACC and x.name.startswith("acc") for x in used)
    coder.before_functions = "#pragma acc routine seq\n" * openacc
    changes: list[tuple[Span, str]] = []
    for scene in sorted(scenes, key=lambda x: x.region.statement.span.start):
        function = scene.region.function
        coder.scope = function.name.rpartition("::")[0] + "::" * scene.is_in_class
        conversion = convert(
            scene, declarations, one_level(source, source.indentation(function.body.span.end - 1))
        )
        start = _above(source, min([function.span.start, *(x.span.start for x in function.hints)]))
        if coder.pending:
            changes.append((Span(source, start, start), "\n".join(coder.pending) + "\n"))
        changes += [*conversion.changes, *conversion.later]
        coder.pending = []
    code = "".join(text for _, text in changes)
    on_device = any(scene.has_kernels for scene in scenes)
    runtime = render(
        used_in(code, coder.prefix), prefix=coder.prefix, openacc=openacc, on_device=on_device
    )
    formats = "".join(
        f"typedef int{x.bits}_t {name}; /* {x}: steps of 2^{-x.fraction} */\n"
        for x, name in sorted(coder.formats.items())
        if name in code
    )
    start = _file_scope_before(source, min(span.start for span, _ in changes))
    preamble = (runtime or "#include <stdint.h>\n") + "\n" + formats + "\n" * (not start)
    for span, text in [(Span(source, start, start), "\n" * bool(start) + preamble), *changes]:
        yield Edit(source, span.start, span.end, re.sub(r"\r?\n", newline, text))


def _prefix(source: Source, taken: set[str]) -> str:
    """A header has routines of its own, as the file that includes it may have some too."""
    prefix = (
        "fx_" + re.sub(r"\W", "_", source.path.stem) + "_"
        if source.path.suffix in HEADERS
        else "fx"
    )
    while any(
        re.match(rf"{prefix}(\d+_|_(check_\w+|within|held)$)|{prefix.upper()}_INLINE", x)
        for x in taken
    ):
        prefix += "x"
    return prefix


def _above(source: Source, offset: int) -> int:
    """The end of the declaration or directive before the offset, so that comments stay together."""
    start = 0
    for token in _TOKENS.finditer(source.data, 0, offset):
        is_hint = token["keyword"] == b"pragma" and re.search(
            rb"\b(annotate|routine|simd)\b", token[0]
        )
        if token[0] in b"{};" or (token["keyword"] is not None and not is_hint):
            start = (
                token.end() if token["keyword"] is not None else source.next_line_start(token.end())
            )
    if start > offset:
        return offset
    rest = source.data[start:offset]
    return start + len(rest) - len(rest.lstrip(b"\r\n")) if start else source.line_start(0)


def _file_scope_before(source: Source, offset: int) -> int:
    """After the last `#include` that stands outside all braces, and in no `#if` that has ended."""
    places, depth, wanted = [source.line_start(0)], 0, False
    for token in _TOKENS.finditer(source.data, 0, offset):
        keyword = token["keyword"] or b""
        depth += (token[0] == b"{") - (token[0] == b"}")
        if keyword.startswith(b"if"):
            places.append(places[-1])
        elif keyword in (b"else", b"elif") and len(places) > 1:
            places[-1] = places[-2]
        elif keyword == b"endif" and len(places) > 1:
            wanted = places.pop() != places[-1]
        opens_guard = keyword == b"define" and places[-1] == places[0] and len(places) > 1
        if not depth and (keyword == b"include" or wanted or opens_guard):
            places[-1] = token.end()
        wanted = False
    return places[-1]
