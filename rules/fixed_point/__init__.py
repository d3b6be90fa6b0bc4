"""The fixed-point rule."""

from __future__ import annotations

from annotator.analysis.plan.planner import Analysis
from annotator.edits.findings import Finding
from annotator.edits.knobs import Offer

from ..rule import Rule

_EXPLANATION = """\
Fixed point does a computation in integers, for a processor with no FPU or to halve the bytes that a
GPU kernel moves. It trades accuracy for speed, so the rule is off by default.

The rule finds the kernels, functions and loops that are worth converting. Where it knows the range
of every input it writes a `fixed` hint; elsewhere a note names the inputs that need one. `annotate
train` records ranges in a run on your input, and the rule then proposes them, marked as `observed`:
other input may leave them, and would saturate. For code that has a hint, it reports what `annotate
lower` would decline or leave in floating point.

The file still builds and is exact; `annotate lower` and `annotate cuda` act on the hint, and
`annotate report` shows each value's range, format and error bound.
"""

_EXAMPLE = """\
unsigned char luma(unsigned char red, unsigned char green, unsigned char blue) {
  return 0.299f * red + 0.587f * green + 0.114f * blue;
}
"""


def _run(analysis: Analysis) -> list[Finding]:
    from .choosing import findings  # a run without this rule starts faster for it

    return findings(analysis.program)


def _knobs(analysis: Analysis) -> Offer:
    from .knobs import offer

    return offer(analysis.program)


RULE = Rule(
    "fixed-point",
    "Marks code for conversion to fixed point, with the ranges that a run has shown",
    _EXPLANATION,
    _EXAMPLE,
    _run,
    stage=35,
    default=False,
    all_files=True,
    keeps_data=True,
    knobs=_knobs,
)
