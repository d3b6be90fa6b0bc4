"""Stores the arrays of converted kernels as narrow integers, wherever they cross to the device.

It runs after the data is planned, and packs where the directives copy. Kernels compute the same
integers as before, so the bounds of the conversion hold as they are.
"""

from __future__ import annotations

from annotator.analysis.plan.planner import Analysis
from annotator.edits.findings import Finding

from ..purpose import Purpose


def run(purpose: Purpose, analysis: Analysis) -> list[Finding]:
    sources = {function.span.source for function in analysis.program.offloading_functions()}
    converted = any(b"_INLINE" in x.data and b"FX_NARROW" not in x.data for x in sources)
    if purpose is Purpose.EXACT or not converted:
        return []
    from .findings import findings

    return findings(analysis, hints=purpose is Purpose.CUDA)
