"""The formats that `annotate tune --max-error` may try."""

from __future__ import annotations

from collections.abc import Iterator

from annotator.analysis.approximation.candidates import RULE, Candidates, subject_of
from annotator.analysis.fixed.results import Study
from annotator.analysis.fixed.study import study
from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.program import Program
from annotator.edits.findings import Edit, Finding, Severity
from annotator.edits.knobs import Knob, Notch, Offer, Variant
from annotator.ir.fixed import Region, regions_of

from ..nests import declined
from .choosing import needs_ranges
from .proposals import Proposal, Proposals, place_to_report
from .writing import addition, without

_WIDTHS = (32, 16, 8)
_STAYS = "this conversion stays, also in what counts as exact: "


def offer(program: Program) -> Offer:
    """The exact program keeps each hint, with its ranges, and adds the word `exact`."""
    candidates, proposals = Candidates(program), Proposals(program)
    trained = [x.region for x in candidates.unhinted() if proposals.seen(x.region)]
    knobs: list[Knob] = []
    exact: list[Edit] = []
    findings = list(_left_alone(program, candidates))
    for region in (*candidates.hinted, *trained):
        span, subject = place_to_report(region), subject_of(region)
        try:
            resting = (addition(region, {}, "exact"),) if region not in trained else ()
            exact += [*without(region, ("bits", "exact")), *resting]
        except Obstacle as obstacle:
            cause = _STAYS, *obstacle.cause
            findings.append(Finding(Severity.WARNING, span, cause))
            continue
        request = region.request._replace(bits=None, exact=False)
        proposal = proposals.of(region._replace(request=request))
        try:
            knobs.append(_knob(region, proposal, resting, program))
        except Obstacle as obstacle:
            lacks = proposal.study.lacking
            findings.append(
                needs_ranges(proposal.study)
                if lacks
                else declined(span, f"{subject} was not tried", obstacle)
            )
    return Offer(tuple(knobs), tuple(exact), (*proposals.notes, *findings))


def _left_alone(program: Program, candidates: Candidates) -> Iterator[Finding]:
    for region in (x for function in program.unit_of for x in regions_of(function)):
        if not candidates.is_open(region):
            message = f"{_STAYS}it is ignored, or its file was not given"
            yield Finding(Severity.WARNING, place_to_report(region), (message,))


def _knob(region: Region, proposal: Proposal, resting: tuple[Edit, ...], program: Program) -> Knob:
    """A hint's `max_error` holds for every notch: widths that cannot meet it are left out."""
    first, request = proposal.study, proposal.study.region.request
    new = {x: ends for x, ends in proposal.ranges.items() if not region.request.range_of(x)}
    studies: dict[int | None, Study] = {}
    for bits in () if first.lacking else _WIDTHS:
        result = study(first.region._replace(request=request._replace(bits=bits)), program)
        studies |= {} if result.declined else {bits: result}
    if request.max_error is not None and not first.declined:
        same = any(_formats(x) == _formats(first) for x in studies.values())
        studies |= {} if same else {None: first}
    if not studies:
        problem = first.declined
        raise Obstacle(
            problem.message if problem else "no width fits", advice=problem and problem.advice
        )
    notches = []
    for width, result in studies.items():
        words = f"bits({width})" if width else ""
        text = f"fixed {words}" if width else f"fixed max_error({float(request.max_error or 0):g})"
        edits = (addition(region, new, words),) if words or new else ()
        notches.append(Notch(1 / (width or _mean_width(result)), text, edits))
    variant = Variant("fixed", tuple(sorted(notches, key=lambda notch: notch.strength)))
    remark = "observed ranges" if any(x.observed for x in request.ranges) else "stated ranges"
    subject = subject_of(region).replace("this ", "the ")
    span = place_to_report(region)
    return Knob(span, subject, remark, region.statement.span, (variant,), RULE, resting)


def _formats(result: Study) -> list[object]:
    return [value.format for value in result.values]


def _mean_width(result: Study) -> float:
    """Never that of another notch, since strengths must differ."""
    widths = [value.format.bits for value in result.values if value.format] or [32]
    return sum(widths) / len(widths) + 0.01
