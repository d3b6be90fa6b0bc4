"""Requests that `#if` parts from their loop, or that stand in code which is not compiled."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from itertools import takewhile

from annotator.analysis.loops.perforations import ParallelLoop, wrappers
from annotator.edits.findings import Edit
from annotator.edits.lines import removal, starts_line
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir.directives import Directive
from annotator.ir.perforation import WORDS
from annotator.ir.source import Source, Span
from annotator.ir.walk import compiled_children

_BRANCH_ENDS = re.compile(r"^[ \t]*#[ \t]*(endif|else|elif)", re.M)
_PRAGMAS = re.compile(
    rb"""/\*.*?\*/|//[^\r\n]*|"(?:[^"\\\r\n]|\\.)*"|"""
    rb"(\#[ \t]*pragma[ \t]+(?:annotate|omp|acc)\b(?:\\\r?\n|[^\r\n])*)",
    re.S,
)
_PREPROCESSOR_LINES = re.compile(rb"(?:^[ \t]*(?:\#(?:\\\r?\n|[^\r\n])*)?\r?\n)+", re.M)
_HAS_BODY = re.compile(r"\b(annotate|parallel|kernels|teams|for|loop|distribute|simd)\b")
_WORDS = re.compile(rf"[ \t,]*\b(?:{'|'.join(WORDS)})\s*\([^()]*\)")


def compiled_directives(node: e.Node) -> Iterator[Directive]:
    if isinstance(node, s.Directed):
        yield node.directive
    for child in compiled_children(node):
        yield from compiled_directives(child)


def moved_to_loop(loop: ParallelLoop) -> list[Edit]:
    """Takes its directives out of an `#if` that ends before it, so that they are one statement."""
    around = takewhile(lambda x: isinstance(x, s.Directed), wrappers(loop.statement, loop.holders))
    chain = (*reversed(list(around)), loop.statement)
    spans = [x.directive.span for x in chain if isinstance(x, s.Directed)]
    whole = loop.loops[0].span
    source, start = whole[:2]
    if not _BRANCH_ENDS.search(spans[0]._replace(end=start).text) or not starts_line(whole):
        return []
    line_end = source.newline(start) + source.indentation(start)
    text = "".join(span.text + line_end for span in spans)
    return [*map(removal, (*spans, *_alternatives(loop))), Edit(source, start, start, text)]


def _alternatives(loop: ParallelLoop) -> Iterator[Span]:
    """The directives that other branches give the loop, which would pile up on those that move."""
    source, start = loop.loops[0].span[:2]
    compiled = [directive.span for directive in compiled_directives(loop.function.body)]
    above = _PREPROCESSOR_LINES.finditer(source.data, loop.function.span.start, start)
    for run in (run for run in above if run.end() == source.line_start(start)):
        for found in _PRAGMAS.finditer(source.data, *run.span()):
            span = Span(source, *found.span())
            if found[1] and _HAS_BODY.search(span.text) and not any(map(span.overlaps, compiled)):
                yield span


def unseen_requests(source: Source, seen: Collection[Span]) -> Iterator[tuple[Span, Edit]]:
    """Each with the edit that takes its words away."""
    for found in _PRAGMAS.finditer(source.data) if b"perforation" in source.data else ():
        span = Span(source, *found.span())
        if found[1] and re.search(r"\bperforation\s*\(", span.text):
            rest = _WORDS.sub("", span.text)
            if rest != span.text and not any(map(span.overlaps, seen)):
                is_empty = rest.split()[-1] == "annotate"
                yield span, removal(span) if is_empty else Edit(*span[:3], rest)
