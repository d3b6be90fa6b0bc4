"""The triangular rule."""

from __future__ import annotations

from annotator.analysis.plan.planner import Analysis
from annotator.edits.findings import Finding

from ..rule import Rule
from .candidates import RULE as NAME
from .candidates import candidates

_EXPLANATION = """\
Where the bounds of an inner loop depend on an outer counter, a kernel is usually parallel only in
its outer loop: a few thousand threads, each with a long row, on a card that wants a million.

The rule gives the inner loop the bounds of the rectangle round it and a guard, and adds `collapse`.
A band, or a loop with a step, counts from each row's own start instead. It does so only where the
inner iterations are proved independent; otherwise a note names the two accesses that conflict. If
only pointers that may overlap stand in the way, a test at run time chooses between the new kernel
and the original.

A `collapse` over a triangle is rewritten too, since Clang has miscompiled those.
"""

_EXAMPLE = """\
void products(int n, const float *restrict x, float *restrict out) {
  #pragma omp target teams distribute parallel for map(to: x[0:n]) map(tofrom: out[0:n * n])
  for (int i = 0; i < n; i++)
    for (int j = i; j < n; j++)
      out[i * n + j] = x[i] * x[j];
}
"""


def _run(analysis: Analysis) -> list[Finding]:
    program = analysis.program
    found = [
        candidate for function in program.unit_of for candidate in candidates(program, function)
    ]
    if not found:
        return []
    from .guarding import guard_all  # most programs have no such nest, and start faster without

    return guard_all(program, found)


RULE = Rule(
    NAME,
    "Turns a triangular nest into a guarded, collapsed one",
    _EXPLANATION,
    _EXAMPLE,
    _run,
    stage=20,
    keeps_data=True,
)
