"""Explains the data plan, and turns it into edits."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import partial

from annotator.analysis.copies.savings import Savings
from annotator.analysis.plan.model import Refusal, Side
from annotator.analysis.plan.planner import Analysis
from annotator.analysis.program import Program
from annotator.edits.findings import Edit, Finding, Fix, Message, Severity
from annotator.edits.lines import Surroundings, insertions, line_breaks
from annotator.formulas import if_possible, saving_message
from annotator.ir.directives import MARKER, Direction, Role
from annotator.ir.printer import to_c
from annotator.ir.source import Span
from annotator.ir.walk import directives
from annotator.spelling import counted, quoted

from .rendering import Region, Rendering, regions_of

_COPIES = {
    Direction.TO: "in once",
    Direction.FROM: "out once",
    Direction.TOFROM: "in and out once",
    Direction.ALLOC: "never",
}


def run(analysis: Analysis) -> list[Finding]:
    plan = analysis.plan
    regions = [region for entry in plan.residencies.items() for region in regions_of(*entry)]
    rendering = Rendering(regions)
    places = _once_for_each_text(rendering.places.values())
    if breaks := line_breaks(places):
        return [Finding(Severity.WARNING, places[0].statement.span, (), fix=Fix(tuple(breaks)))]
    parts = tuple(map(_places_of, regions))
    linked = tuple(frozenset(span.source for span in part) for part in parts)
    fix = Fix(tuple(_edits(analysis.program, places)), linked, parts=parts)
    savings = _savings(analysis, regions)
    findings = [_explain(region, rendering, fix, savings[region]) for region in regions]
    return [*findings, *_refusals(plan.refusals), *_unanalysed(analysis)]


def _once_for_each_text(places: Iterable[Surroundings]) -> list[Surroundings]:
    """Twins have the same lines."""
    found: dict[object, Surroundings] = {}
    for place in places:
        found.setdefault((place.statement.span[:3], type(place.statement), place.depth), place)
    return list(found.values())


def _edits(program: Program, places: list[Surroundings]) -> Iterator[Edit]:
    for source in dict.fromkeys(place.statement.span.source for place in places):
        functions = (function for function in program.unit_of if function.span.source is source)
        kernels = (d for f in functions for d in directives(f.body) if d.role is Role.KERNEL)
        flush_left = all(source.column(kernel.span.start) == 1 for kernel in kernels)
        own = (place for place in places if place.statement.span.source is source)
        yield from insertions(own, flush_left=flush_left)


def _places_of(region: Region) -> tuple[Span, ...]:
    steps = (step.visit for member in region.members for step in member.written_steps)
    return tuple(visit.statement.span for visit in (region.visits[0], *steps))


def _savings(analysis: Analysis, regions: list[Region]) -> dict[Region, Message]:
    """Twins get the same text, so that they stay one finding."""
    savings, twins = Savings(analysis), {}
    for region in regions:
        names = (to_c(entry.item) for member in region.members for entry in member.residents)
        twins[region] = region.visits[0].statement.span, *names
    forms: dict[object, dict[Message, None]] = {}
    for region, key in twins.items():
        saving = if_possible(partial(savings.of, region.execution, region.members))
        forms.setdefault(key, {})[saving_message(saving) if saving else ()] = None
    return {region: _alternatives(forms[key]) for region, key in twins.items()}


def _alternatives(forms: Collection[Message]) -> Message:
    parts = [part for form in forms for part in ("; in another instance, ", *form)]
    return tuple(parts[1:]) if all(forms) else ()


def _explain(region: Region, rendering: Rendering, fix: Fix, saving: Message) -> Finding:
    members = region.members
    residents = [resident for member in members for resident in member.residents]
    launches = [launch for member in members for launch in member.kernels]
    kernels = {launch.directive for launch in launches}
    start = region.visits[0].time
    repeated = any(launch.visit.repeats_since(start) for launch in launches)
    names = quoted(to_c(resident.item.base) for resident in residents)
    if repeated or len(kernels) > 1:
        across = counted(len(kernels), "kernel") + " in a loop" * repeated
        action = f"keep {names} on the device across {across}"
    else:
        action = f"spare the needless copies of {names}"
    partial = {
        resident.base for member in members if member.final_steps for resident in member.residents
    }
    ways: dict[str, list[str]] = {}
    for resident in (
        r for r in residents if r.base not in partial or r.direction is not Direction.ALLOC
    ):
        ways.setdefault(_COPIES[resident.direction], []).append(to_c(resident.item.base))
    copies = [f"{quoted(found)} {way}" for way, found in ways.items()]
    copies += [
        f"`{to_c(step.item)}` out at the end" for member in members for step in member.final_steps
    ]
    text: Message = (f"{action}, copying {'; '.join(dict.fromkeys(copies))}",)
    steps = (step for member in members for step in member.written_steps if step.needed)
    for step in {(s.visit.statement.span, s.key[1:]): s for s in steps}.values():
        fetched = "fetched before" if step.side is Side.BEFORE else "fetched after"
        verb = "sent after" if step.to_device else fetched
        text += (f"; `{to_c(step.item)}` is {verb} ", step.visit.statement.span)
    advice = None
    if any(member.tests_overlap for member in members):
        advice = (
            "the `if` clause checks that the arrays do not overlap; "
            "`restrict` or a `noalias` hint makes it needless"
        )
    adds = (MARKER, *(" ".join(line.words) for line in rendering.lines[region]))
    span = region.visits[0].statement.span
    return Finding(Severity.WARNING, span, text, advice, fix, adds, saving)


def _refusals(refusals: list[Refusal]) -> Iterator[Finding]:
    groups: dict[object, list[Refusal]] = {}
    for refusal in refusals:
        kernel = refusal.kernels[0].directive
        groups.setdefault((kernel, refusal.reason.cause, refusal.reason.span), []).append(refusal)
    for group in groups.values():
        first, names = group[0], list(dict.fromkeys(refusal.name for refusal in group))
        subject = f"{quoted(names)} is" if len(names) == 1 else f"each of {quoted(names)} is"
        when = "on every step" if first.repeated else "between kernels"
        where: Message = (" (", first.reason.span, ")") if first.reason.span.end else ()
        message = (f"{subject} copied {when}: {first.reason.cause}", *where)
        yield Finding(Severity.NOTE, first.kernels[0].directive.span, message, first.reason.advice)


def _unanalysed(analysis: Analysis) -> Iterator[Finding]:
    program = analysis.program
    offloading = {
        f: [d.span[:2] for d in directives(f.body) if d.role is Role.KERNEL]
        for f in program.unit_of
    }
    seen = {place for places in offloading.values() for place in places}
    for span in (span for unit in program.units for span in unit.unseen_kernels):
        if span.source in program.editable and span[:2] not in seen:
            message = (
                "this kernel is left alone: it is in a template that nothing here uses, "
                "or in other code that is not modelled"
            )
            yield Finding(Severity.NOTE, span, (message,))
    shared = any(unit.shared_memory for unit in program.units)
    for function, kernels in offloading.items():
        reason = analysis.unfollowed.get(function) or (function.uneditable if kernels else None)
        if kernels and shared:
            reason = "the program requires unified shared memory"
        elif function in analysis.plan.disputed:
            reason = "its instantiations, or the files that include it, would need different lines"
        if reason and function.span.source in program.editable:
            name = function.name if function.is_lambda else f"`{function.name}`"
            yield Finding(Severity.NOTE, function.span, (f"{name} is left alone: {reason}",))
