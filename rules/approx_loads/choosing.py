"""One hint for each characteristic loop, and a note for each load that is passed over."""

from __future__ import annotations

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.plan.planner import Analysis
from annotator.analysis.program import Wishes
from annotator.edits.findings import Finding, Fix, Severity
from annotator.ir.load_hints import DEFAULT_FRACTION, DEFAULT_PREDICTOR, Request
from annotator.spelling import quoted

from ..nests import declined
from .candidates import Candidate, Candidates

_MEASURE = "`annotate tune --max-error E` measures it all the same"
_TRAIN = "run `annotate train` before `annotate cuda`"


def findings(analysis: Analysis) -> list[Finding]:
    candidates = Candidates(analysis.program)
    own = [_finding(x, analysis.wishes) for x in candidates.found if not x.is_hinted]
    return [*own, *candidates.unhinted_notes]


def _finding(candidate: Candidate, wishes: Wishes) -> Finding:
    window, arrays = candidate.series.window, candidate.series.arrays
    fraction = DEFAULT_FRACTION if wishes.fraction is None else wishes.fraction
    request = Request(arrays, fraction, wishes.predictor or DEFAULT_PREDICTOR)
    stays = f"{window.subject} stays exact"
    if candidate.feedback is not None:
        name, steps = candidate.feedback
        cause = f"its error would feed back through `{name}`, in each pass of the loop on "
        return declined(window.loop.span, stays, Obstacle(cause, steps, advice=_MEASURE))
    share = f"{float(100 * fraction):g}% of the"
    if window.trips is not None:
        if not request.predicted(window.trips):
            cause = f"{share} {window.trips} iterations leaves none to predict"
            return declined(window.loop.span, stays, Obstacle(cause, advice="raise --fraction"))
        share = f"{request.predicted(window.trips)} of the {window.trips}"
    message = f"predict {quoted(arrays)} in the last {share} iterations of {window.subject}"
    advice = _TRAIN if request.predictor == "texture" else None
    fix = Fix((candidate.hint(request),))
    return Finding(Severity.WARNING, window.loop.span, (message,), advice, fix)
