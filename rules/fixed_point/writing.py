"""Putting the lines of a `fixed` hint into the source, and changing its words."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from annotator.analysis.loops.obstacle import Obstacle
from annotator.edits.findings import Edit
from annotator.edits.lines import WIDTH, removal, starts_line
from annotator.ir.clause_text import clause_texts
from annotator.ir.fixed import Place, Region
from annotator.ir.source import Span

_HEAD = "#pragma annotate"
_LAST_COMMENT = re.compile(rb"[ \t]*(?://.*|/\*(?:(?!\*/).)*\*/[ \t]*)\Z")
_TEMPLATE_OR_ATTRIBUTE = re.compile(
    rb"(?:^[ \t]*(?:template\b|\[\[|extern \"C\"[ \t]*$)[^;{}\n]*\n)+\Z", re.M
)


def observed_lines(ranges: Mapping[Place, tuple[str, str]], room: int) -> list[str]:
    lines: list[str] = []
    for word in (f"range({place}, {low}, {high})" for place, (low, high) in ranges.items()):
        if not lines or len(f"{_HEAD} fixed {lines[-1]} {word}") > room:
            lines.append("observed")
        lines[-1] += f" {word}"
    return lines


def addition(region: Region, ranges: Mapping[Place, tuple[str, str]], words: str = "") -> Edit:
    """Below the hint's lines if it has some, else as a new hint. Raises `Obstacle`."""
    span = region.hints[-1].span if region.hints else _head(region)
    source, newline = span.source, span.source.newline(span.start)
    margin = source.indentation(span.start)
    if not starts_line(span) or (region.hints and not span.text.startswith("#")):
        raise Obstacle("it does not start a line, or a macro makes its hint")
    at = source.next_line_start(span.end) if region.hints else source.line_start(span.start)
    if region.is_function and (
        above := _TEMPLATE_OR_ATTRIBUTE.search(source.data, max(at - 400, 0), at)
    ):
        at = above.start()
    lines = [*observed_lines(ranges, WIDTH - len(margin)), *filter(None, [words])]
    if not region.hints:
        lines[:1] = [" ".join(["fixed", *lines[:1]])]
    return Edit(source, at, at, "".join(f"{margin}{_HEAD} {line}{newline}" for line in lines))


def _head(region: Region) -> Span:
    return region.function.span if region.is_function else region.statement.span


def without(region: Region, words: Collection[str], places: Sequence[Place] = ()) -> Iterator[Edit]:
    """Takes those words out of its hint, and the observed ranges of those places."""
    spans = [x.span for x in region.request.ranges if x.observed and x.place in places]
    for hint in region.hints:
        span = hint.span
        own = [x.start for x in spans if x.overlaps(span)]
        if not own and not any(clause.name in words for clause in hint.clauses):
            continue
        if not span.text.startswith("#"):
            raise Obstacle("a macro makes its hint")
        starts = iter(
            x.start() for x in re.compile(rb"\brange\s*\(").finditer(span.source.data, *span[1:3])
        )
        kept = [
            text
            for name, text in clause_texts(hint.text)
            if name not in words and not (name == "range" and next(starts, None) in own)
        ]
        if kept[1:] in ([], ["observed"]):
            yield removal(span)
        else:
            comment = _LAST_COMMENT.search(span.source.data, span.start, span.end)
            end = comment.start() if comment else span.end
            yield Edit(span.source, span.start, end, f"#pragma {' '.join(kept)}")
