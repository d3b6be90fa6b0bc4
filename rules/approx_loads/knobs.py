"""The loops, fractions and predictors that `annotate tune --max-error` may try."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.plan.planner import Analysis
from annotator.analysis.program import Wishes
from annotator.edits.findings import Edit, Finding, Severity
from annotator.edits.knobs import Knob, Notch, Offer, Variant
from annotator.errors import AnnotateError
from annotator.ir import statements as s
from annotator.ir.directives import Directive
from annotator.ir.load_hints import PREDICTORS, WORDS, Request, request_in
from annotator.spelling import quoted

from ..perforation.writing import removals
from .candidates import RULE, Candidate, Candidates

_FRACTIONS = tuple(Fraction(tenths, 10) for tenths in range(1, 10))


def offer(analysis: Analysis) -> Offer:
    if analysis.wishes.fraction == 0:
        raise AnnotateError("--fraction 0 leaves nothing to try")
    candidates = Candidates(analysis.program)
    knobs = [knob for x in candidates.found if (knob := _knob(x, analysis.wishes)).variants]
    exact: dict[Edit, None] = {}
    findings = [x for notes in candidates.notes.values() for x in notes] * bool(knobs)
    for hint, function, code in _hints(candidates):
        try:
            if not candidates.is_open(code, function):
                raise Obstacle("it is ignored, or its file was not given")
            exact.update(dict.fromkeys(removals(hint, WORDS)))
        except Obstacle as obstacle:
            knobs = [x for x in knobs if not _overlaps(x, code)]
            cause = "this hint stays, also in what counts as exact: ", *obstacle.cause
            findings.append(Finding(Severity.WARNING, hint.span, cause))
    return Offer(tuple(knobs), tuple(exact), tuple(dict.fromkeys(findings)))


def _overlaps(knob: Knob, code: s.Stmt) -> bool:
    return knob.span.source is code.span.source and knob.span.overlaps(code.span)


def _hints(candidates: Candidates) -> Iterator[tuple[Directive, s.Function, s.Stmt]]:
    for function in candidates.survey.program.unit_of:
        yield from ((hint, function, function.body) for hint in function.hints if request_in(hint))
        yield from ((x.directive, function, x) for x, _ in candidates.survey.hints(function))


def _knob(candidate: Candidate, wishes: Wishes) -> Knob:
    window, remark = candidate.series.window, f"loads {quoted(candidate.series.arrays)}"
    if candidate.feedback:
        remark += f"; its error feeds back through `{candidate.feedback.name}`"
    predictors = [wishes.predictor] if wishes.predictor else PREDICTORS
    ladders = ((x, tuple(_notches(candidate, x, wishes.fraction))) for x in predictors)
    variants = tuple(
        Variant(name, own, is_trained=name == "texture") for name, own in ladders if own
    )
    return Knob(window.loop.span, window.subject, remark, candidate.kernel, variants, RULE)


def _notches(candidate: Candidate, predictor: str, most: Fraction | None) -> Iterator[Notch]:
    """Of the fractions that predict the same iterations, only the least."""
    fractions = _FRACTIONS if most is None else (*(x for x in _FRACTIONS if x < most), most)
    trips, predicted = candidate.series.window.trips, 0
    for fraction in fractions:
        request = Request(candidate.series.arrays, fraction, predictor)
        if trips is None or request.predicted(trips) > predicted:
            predicted = request.predicted(trips or 0)
            yield Notch(float(fraction), request.words, (candidate.hint(request),))
