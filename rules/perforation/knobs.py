"""The loops, rates and fix-ups that `annotate tune --max-error` may try."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.plan.planner import Analysis
from annotator.analysis.program import Wishes
from annotator.edits.findings import Edit, Finding, Severity
from annotator.edits.knobs import Knob, Notch, Offer, Variant
from annotator.errors import AnnotateError

from ..nests import declined
from .survey import RULE, Level, Nest, Survey
from .writing import addition, removals, words

_RATES = tuple(Fraction(percent, 100) for percent in (10, 20, 30, 40, 50, 60, 70, 75, 80, 90, 95))
# `none` is tried only on request: it leaves outputs unset, which one run may not show.
_FIXUPS = ("linear", "copy", "avg", "max", "min")
_CHEAPEST = "copy"


def offer(analysis: Analysis) -> Offer:
    if analysis.wishes.rate == 0:
        raise AnnotateError("--rate 0 leaves nothing to try")
    survey, knobs, findings = Survey(analysis.program), [], []
    for nest in survey.nests():
        for level in nest.levels:
            try:
                knobs.append(_knob(nest, level, analysis.wishes))
            except Obstacle as obstacle:
                findings.append(
                    declined(level.loop.loop.span, f"{level.subject} was not tried", obstacle)
                )
    exact: dict[Edit, None] = {}
    for loop in survey.loops:
        for request in loop.requests:
            try:
                if not survey.is_open(loop):
                    raise Obstacle("it is ignored, or its file was not given")
                exact.update(dict.fromkeys(removals(request.directive)))
            except Obstacle as obstacle:
                knobs = [x for x in knobs if x.region != (*loop.outer, loop)[0].statement.span]
                cause = "this perforation stays, also in what counts as exact: ", *obstacle.cause
                findings.append(Finding(Severity.WARNING, request.directive.span, cause))
    return Offer(tuple(knobs), tuple(exact), tuple(dict.fromkeys(findings)))


def _knob(nest: Nest, level: Level, wishes: Wishes) -> Knob:
    if level.obstacle is not None:
        raise level.obstacle
    remark = nest.bound.value
    if level.feedback:
        remark += f"; its error feeds back through `{level.feedback.name}`"
    elif nest.doubt(level):
        remark += "; not expected to pay"
    variants = tuple(_variants(level, wishes))
    return Knob(level.loop.loop.span, level.subject, remark, nest.span, variants, RULE)


def _variants(level: Level, wishes: Wishes) -> Iterator[Variant]:
    most = wishes.rate
    rates = _RATES if most is None else (*(rate for rate in _RATES if rate < most), most)
    fixups = [wishes.fixup] if wishes.fixup else _FIXUPS if level.fills else [_CHEAPEST]
    for fixup in fixups:
        texts = [(rate, words(level.loop, rate, fixup)) for rate in rates]
        notches = (
            Notch(float(rate), text, (addition(level.loop, text, wishes.as_clause),))
            for rate, text in texts
        )
        yield Variant(fixup, tuple(notches), own_speed=fixup in (fixups[0], _CHEAPEST))
