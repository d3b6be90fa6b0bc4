"""The perforation rule."""

from __future__ import annotations

from annotator.analysis.plan.planner import Analysis
from annotator.edits.findings import Finding
from annotator.edits.knobs import Offer

from ..rule import Rule

_EXPLANATION = """\
Perforation skips some iterations of a parallel loop, and fills in their outputs from those beside
them. It trades accuracy for speed, so the rule is off by default.

The rule classes each kernel as compute-bound, regular memory-bound or irregular memory-bound, picks
the loop to perforate, and writes a hint with the rate of `--rate` (0.5 by default). The file still
builds and is exact; `annotate cuda` and `annotate lower` act on the hint. A note says why a kernel
is passed over: it would not gain, its outputs are indices or flags, or its error would feed back
through time steps.

The rule does not know what error results. `annotate tune --max-error` measures it.
"""

_EXAMPLE = """\
void multiply(int n, const float *a, const float *b, float *restrict c) {
  #pragma acc parallel loop collapse(2) copyin(a[0:n*n], b[0:n*n]) copyout(c[0:n*n])
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++)
        sum += a[i * n + k] * b[k * n + j];
      c[i * n + j] = sum;
    }
}
"""


def _run(analysis: Analysis) -> list[Finding]:
    from .choosing import findings  # a run without this rule starts faster for it

    return findings(analysis)


def _knobs(analysis: Analysis) -> Offer:
    from .knobs import offer

    return offer(analysis)


RULE = Rule(
    "perforation",
    "Skips iterations of the kernels that gain by it, and fills in their outputs",
    _EXPLANATION,
    _EXAMPLE,
    _run,
    stage=30,
    default=False,
    keeps_data=True,
    knobs=_knobs,
)
