"""Completes a region's ranges from what `annotate train` saw."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from annotator.analysis.approximation.observations import (
    Record,
    Seen,
    digest_of,
    name_of,
    read_records,
)
from annotator.analysis.fixed.results import Study
from annotator.analysis.fixed.study import study
from annotator.analysis.program import Program
from annotator.edits.findings import Finding, Severity
from annotator.errors import AnnotateError
from annotator.ir.fixed import Place, Range, Region
from annotator.ir.source import Source, Span
from annotator.suffixes import ranges_path

AGAIN = "run `annotate train` again"


class Proposal(NamedTuple):
    study: Study
    """With the new ranges."""
    ranges: dict[Place, tuple[str, str]]
    """The ends of those that are new, or wider than the hint has them."""


class Proposals:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._records: dict[Source, dict[str, Record]] = {}
        self.notes: list[Finding] = []
        """On the stored ranges that could not be used."""

    def seen(self, region: Region) -> dict[str, Seen]:
        source, span = region.function.span.source, place_to_report(region)
        if source not in self._records:
            try:
                self._records[source] = read_records(source.path)
            except AnnotateError as error:
                self._records[source] = {}
                self.notes.append(Finding(Severity.WARNING, span, (str(error),), AGAIN))
        records, code = self._records[source], digest_of(region)
        own = records.get(name_of(region))
        if own is not None and own.code == code:
            return dict(own.ranges)
        if own is not None:
            message = f"the ranges in {ranges_path(source.path).name} were observed for other code"
            note = Finding(Severity.NOTE, span, (f"{message}, and are not used",), AGAIN)
            self.notes += [note] * (note not in self.notes)
        return {}

    def of(self, region: Region) -> Proposal:
        seen, request = self.seen(region), region.request
        ranges: dict[Place, tuple[str, str]] = {}
        for stated in (x for x in request.ranges if x.observed and str(x.place) in seen):
            own = seen[str(stated.place)]
            if own.low < stated.low or stated.high < own.high:
                ranges[stated.place] = own.joined(
                    Seen(float(stated.low), float(stated.high))
                ).ends()
        while True:
            new = [
                Range(place, Fraction(low), Fraction(high), request.span, observed=True)
                for place, (low, high) in ranges.items()
            ]
            kept = (x for x in request.ranges if x.place not in ranges)
            result = study(
                region._replace(request=request._replace(ranges=(*kept, *new))), self._program
            )
            found = [x for x in result.lacking if str(x) in seen and x not in ranges]
            if not found:
                return Proposal(result, ranges)
            ranges |= {place: seen[str(place)].ends() for place in found}


def place_to_report(region: Region) -> Span:
    if region.hints:
        return region.hints[0].span
    return region.function.span if region.is_function else region.statement.span
