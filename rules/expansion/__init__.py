"""Acts on the approximation hints, for `lower` and `cuda`, in stages that are no rules."""

from __future__ import annotations

from functools import partial

from ..rule import Rule
from . import fixed, loads, narrowing, perforation
from .purpose import Purpose

# After `missing-map`, which reads plain subscripts best, and before the data is planned.
_STAGES = (
    ("approx-loads", loads.run, 44),
    ("perforation", perforation.run, 45),
)


def stages(purpose: str) -> list[Rule]:
    """Each has the name of the rule whose hints it expands."""
    # Last of all, since it packs wherever the final directives copy.
    narrow = Rule("fixed-point", "", "", "", partial(narrowing.run, Purpose(purpose)), stage=95)
    # Once only, since TAFFO's attributes stay in the text.
    convert = Rule("fixed-point", "", "", "", partial(fixed.run, Purpose(purpose)), stage=46)
    return [convert, narrow] + [
        Rule(name, "", "", "", partial(run, Purpose(purpose)), stage=stage, repeats=True)
        for name, run, stage in _STAGES
    ]
