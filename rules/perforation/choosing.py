"""One hint for each kernel that is likely to gain, and a note for each of the others."""

from __future__ import annotations

from fractions import Fraction

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.plan.planner import Analysis
from annotator.analysis.program import Wishes
from annotator.edits.findings import Finding, Fix, Severity

from ..nests import declined
from .survey import Level, Nest, Survey
from .writing import addition, words

_DEFAULT_RATE, _DEFAULT_FIXUP = Fraction(1, 2), "copy"
_MEASURE = "`annotate tune --max-error E` measures it all the same"


def findings(analysis: Analysis) -> list[Finding]:
    nests = (nest for nest in Survey(analysis.program).nests() if nest.levels[0].loop.kernel)
    return [_finding(nest, analysis.wishes) for nest in nests if not nest.is_perforated]


def _finding(nest: Nest, wishes: Wishes) -> Finding:
    doubts, obstacles = [], []
    for level in nest.levels:
        if level.obstacle is not None:
            obstacles.append(level.obstacle)
        elif doubt := nest.doubt(level):
            doubts.append(Obstacle(*doubt.cause, advice=_MEASURE))
        else:
            try:
                return _perforated(nest, level, wishes)
            except Obstacle as obstacle:
                obstacles.append(obstacle)
    return declined(nest.span, f"{_named(nest)} stays exact", [*doubts, *obstacles][0])


def _perforated(nest: Nest, level: Level, wishes: Wishes) -> Finding:
    rate = _DEFAULT_RATE if wishes.rate is None else wishes.rate
    text = words(level.loop, rate, wishes.fixup or _DEFAULT_FIXUP)
    fix = Fix((addition(level.loop, text, wishes.as_clause),))
    message = f"skip {float(100 * rate):g}% of {level.subject} in {_named(nest)}"
    keeps = len(nest.levels) > 1 and not level.contiguous and level.fills
    reason = ", which keeps its accesses coalesced" * keeps
    return Finding(Severity.WARNING, level.loop.statement.span, (message + reason,), fix=fix)


def _named(nest: Nest) -> str:
    return f"this {nest.bound.value} kernel"
