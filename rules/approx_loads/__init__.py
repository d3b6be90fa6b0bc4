"""The approx-loads rule."""

from __future__ import annotations

from annotator.analysis.plan.planner import Analysis
from annotator.edits.findings import Finding
from annotator.edits.knobs import Offer

from ..rule import Rule

_EXPLANATION = """\
Load approximation replaces the last loads of a thread's loop with values that are predicted from
the earlier ones. It trades accuracy for speed, so the rule is off by default.

The rule finds each kernel's characteristic loop, or window of two loops, and the read-only arrays
that it loads. It writes a hint with `--fraction` (0.4 by default) and `--predictor` (`last`). The
file still builds and is exact; `annotate cuda` and `annotate lower` act on the hint. A value that
feeds an address or a loop's bound is never predicted, and a note says why a load is passed over.

The rule does not know what error results. `annotate train` and `tune --max-error` measure it.
"""

_EXAMPLE = """\
void smooth(int n, int frames, const float *weights, const float *in, float *restrict out) {
  #pragma acc parallel loop copyin(weights[0:frames], in[0:frames*n]) copyout(out[0:n])
  for (int i = 0; i < n; i++) {
    float sum = 0;
    for (int t = 0; t < frames; t++)
      sum += weights[t] * in[t * n + i];
    out[i] = sum;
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
    "approx-loads",
    "Predicts the last loads of a kernel's characteristic loop from the earlier ones",
    _EXPLANATION,
    _EXAMPLE,
    _run,
    stage=31,
    default=False,
    all_files=True,
    keeps_data=True,
    knobs=_knobs,
)
