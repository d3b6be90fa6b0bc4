"""Acts on the approximation hints, for `lower` and `cuda`. It is a stage, and no user's rule."""

from __future__ import annotations

from functools import partial

from ..rule import Rule
from .perforation import Purpose, run


def stage(purpose: str) -> Rule:
    """After `missing-map`, which reads plain subscripts best, and before the data is planned."""
    summary = "Expands the hints and clauses of loop perforation"
    expand = partial(run, Purpose(purpose))
    return Rule("perforation", summary, "", "", expand, stage=45, repeats=True)
