"""Completes a region's ranges from what `annotate train` saw."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from math import inf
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
from annotator.ir import types as t
from annotator.ir.fixed import Place, Range, Region
from annotator.ir.source import Source, Span
from annotator.ir.walk import free_variables
from annotator.suffixes import ranges_path

AGAIN = "run `annotate train` again"
_CLOSE = 0.05
_MOST_TRIED = 6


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
        proposal = self._with(region, ranges)
        while found := [x for x in proposal.study.lacking if str(x) in seen and x not in ranges]:
            ranges |= {place: seen[str(place)].ends() for place in found}
            proposal = self._with(region, ranges)
        proposal = self._with_counts(region, proposal, seen)
        wider = {place: _from_zero(*ends) for place, ends in proposal.ranges.items()}
        other = self._with(region, wider) if wider != proposal.ranges else proposal
        return other if _is_as_good(other.study, proposal.study) else proposal

    def _with_counts(self, region: Region, plain: Proposal, seen: Mapping[str, Seen]) -> Proposal:
        """With the ranges of those integers that matter, such as the length of a sum."""
        integers = (Place(x) for x in free_variables(region.statement) if t.is_integer(x.type))
        counts = [x for x in integers if str(x) in seen and not region.request.range_of(x)]
        if not counts:
            return plain
        best = self._with(region, plain.ranges | {x: seen[str(x)].ends() for x in counts})
        if _is_as_good(plain.study, best.study):
            return plain
        for count in counts[:_MOST_TRIED] if len(counts) > 1 else ():
            fewer = self._with(region, {x: ends for x, ends in best.ranges.items() if x != count})
            best = fewer if _is_as_good(fewer.study, best.study) else best
        return best

    def _with(self, region: Region, ranges: Mapping[Place, tuple[str, str]]) -> Proposal:
        request = region.request
        kept = (stated for stated in request.ranges if stated.place not in ranges)
        new = (
            Range(place, Fraction(low), Fraction(high), request.span, observed=True)
            for place, (low, high) in ranges.items()
        )
        region = region._replace(request=request._replace(ranges=(*kept, *new)))
        return Proposal(study(region, self._program), dict(ranges))


def _from_zero(low: str, high: str) -> tuple[str, str]:
    """An end that came close to 0 is likely to reach it in another run."""
    if 0 < float(low) < _CLOSE * float(high):
        return "0", high
    return (low, "0") if _CLOSE * float(low) < float(high) < 0 else (low, high)


def _is_as_good(one: Study, other: Study) -> bool:
    troubles = [len(x.warnings) + len(x.fallbacks) + bool(x.declined) for x in (one, other)]
    first, second = (inf if x.stable_bound is None else x.stable_bound for x in (one, other))
    return troubles[0] <= troubles[1] and first <= 2 * second


def place_to_report(region: Region) -> Span:
    if region.hints:
        return region.hints[0].span
    return region.function.span if region.is_function else region.statement.span
