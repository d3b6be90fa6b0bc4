"""What a rule is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from annotator.analysis.plan.planner import Analysis
from annotator.edits.findings import Finding
from annotator.edits.knobs import Offer

Check = Callable[[Analysis], list[Finding]]


@dataclass(frozen=True)
class Rule:
    name: str
    summary: str
    explanation: str
    example: str
    """A C file that the rule changes; its tests and `annotate rules NAME` run it."""
    run: Check
    stage: int
    """Rules run in ascending order, each on the result of the one before."""
    default: bool = True
    retract: Check | None = None
    """Takes out what the rule wrote in earlier runs, before any rule plans."""
    repeats: bool = False
    """Its own edits may let it do more, so it runs until it changes nothing."""
    all_files: bool = False
    """It has work in files that hold no directive, so every file is parsed for it."""
    keeps_data: bool = False
    """Its edits do not change where any data is used, so no region depends on them."""
    without: tuple[str, Check] | None = None
    """Another rule's name, and what takes the place of `run` when that rule is off."""
    knobs: Callable[[Analysis], Offer] | None = None
    """For a rule that approximates: the settings that `annotate tune --max-error` may try."""
