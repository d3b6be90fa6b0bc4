"""A hint for the code that gains and whose ranges are known, and a note for the rest."""

from __future__ import annotations

from collections.abc import Iterator

from annotator.analysis.approximation.candidates import Candidate, Candidates, is_kernel, subject_of
from annotator.analysis.fixed.results import Study
from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.program import Program
from annotator.edits.findings import Finding, Fix, Severity
from annotator.ir.fixed import Problem, Region
from annotator.spelling import quoted

from ..expansion.fixed import rounded_up
from ..nests import declined
from .proposals import Proposal, Proposals, place_to_report
from .writing import addition, without

_LEAST_GAIN = 1.2
_OBSERVED = "observed ranges are no guarantee: other input saturates, so widen them where it may"


def findings(program: Program) -> list[Finding]:
    candidates, proposals = Candidates(program), Proposals(program)
    found = [x for region in candidates.hinted for x in _reviewed(region, proposals)]
    chosen: dict[object, Finding] = {}
    for candidate in candidates.unhinted():
        chosen.update((x.span[:2], x) for x in _chosen(candidate, proposals))
    return [*proposals.notes, *found, *chosen.values()]


def _reviewed(region: Region, proposals: Proposals) -> Iterator[Finding]:
    """What `lower` would say of code that has a hint, or attributes."""
    subject, span = subject_of(region), place_to_report(region)
    if region.request.exact:
        return
    yield from (_noted(x, Severity.WARNING) for x in region.request.problems)
    result, ranges = proposal = proposals.of(region)
    if ranges:
        try:
            fix = Fix((*without(region, (), list(ranges)), addition(region, ranges)))
            message = f"give {subject} the {_observed(proposal)}"
            yield Finding(Severity.WARNING, span, (message,), _OBSERVED, fix)
        except Obstacle as obstacle:
            yield declined(span, f"{subject} did not get the {_observed(proposal)}", obstacle)
    if result.lacking:
        yield needs_ranges(result)
    elif result.declined:
        yield _noted(result.declined, Severity.NOTE, f"`lower` would decline {subject}: ")
    else:
        yield from (_noted(x, Severity.NOTE) for x in (*result.warnings, *result.fallbacks))


def _chosen(candidate: Candidate, proposals: Proposals) -> list[Finding]:
    region = candidate.region
    subject, span = subject_of(region), place_to_report(region)
    result, ranges = proposal = proposals.of(region)
    if result.lacking:
        refusal = needs_ranges(result)
        if not ranges:
            return [refusal]
    elif problem := result.declined or next(iter(result.warnings), None):
        refusal = _noted(problem, Severity.NOTE, f"{subject} stays in floating point: ")
    elif not any(value.is_output for value in result.values):
        return []
    elif cause := _doubt(result):
        advice = "`annotate tune --max-error E` measures it all the same" if ranges else None
        message = f"{subject} stays in floating point: {cause}"
        refusal = Finding(Severity.NOTE, span, (message,), advice)
    else:
        try:
            return [_marked(proposal, Fix((addition(region, ranges),)))]
        except Obstacle as obstacle:
            refusal = declined(span, f"{subject} gets no hint", obstacle)
    return [refusal, *_marked_parts(candidate, proposals)]


def _doubt(result: Study) -> str | None:
    if result.stable_bound is None:
        return "its error would have no bound"
    if result.gain < _LEAST_GAIN and not is_kernel(result.region):
        return f"it would not gain ({result.gain:.2f}x without an FPU)"
    return None


def _marked_parts(candidate: Candidate, proposals: Proposals) -> list[Finding]:
    """A function that a marked loop calls is converted with it, and needs no hint of its own."""
    loops = [x for x in candidate.parts if x.region.function is candidate.region.function]
    for parts in (loops, [x for x in candidate.parts if x not in loops]):
        if found := [x for part in parts for x in _chosen(part, proposals) if x.fix]:
            return found
    return []


def _marked(proposal: Proposal, fix: Fix) -> Finding:
    result, region = proposal.study, proposal.study.region
    message = f"convert {subject_of(region)} to fixed point"
    message += f" with the {_observed(proposal)}" * bool(proposal.ranges)
    if result.bound is not None:
        message += f": its error is at most {rounded_up(result.bound)}"
    else:
        message += ": its error has no bound"
    advice = [_OBSERVED] * bool(proposal.ranges)
    if is_kernel(region):
        advice.append("a `max_error` lets its arrays cross to the device in fewer bits")
    else:
        message += f", for an estimated {result.gain:.1f}x without an FPU"
    span = place_to_report(region)
    return Finding(Severity.WARNING, span, (message,), "; ".join(advice) or None, fix)


def _observed(proposal: Proposal) -> str:
    return (
        f"observed range{'s' * (len(proposal.ranges) > 1)} of {quoted(map(str, proposal.ranges))}"
    )


def needs_ranges(result: Study) -> Finding:
    names = list(map(str, result.lacking))
    message = f"{subject_of(result.region)} needs a range for {quoted(names)} to be converted"
    advice = (
        f"write `#pragma annotate fixed range({names[0]}, LOW, HIGH)` above it, or observe them "
        "with `annotate train --select fixed-point FILE --args ...`"
    )
    return Finding(Severity.NOTE, place_to_report(result.region), (message,), advice)


def _noted(problem: Problem, severity: Severity, lead: str = "") -> Finding:
    return Finding(severity, problem.span, (lead + problem.message,), problem.advice)
