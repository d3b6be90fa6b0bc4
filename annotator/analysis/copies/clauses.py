"""The bytes that new map clauses make a kernel copy."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from ...ir.directives import Directive, Mapping, Role
from ...ir.printer import to_c
from ..execution.executor import Execution
from ..trace import Launch
from .counting import Counting, Formula
from .itinerary import ways
from .model import Copy, Setting


def copied_by(
    executions: Sequence[Execution], kernel: Directive, mappings: Sequence[Mapping]
) -> Formula | None:
    """In one launch that finds nothing present; None unless all its callers give one formula."""
    formulas = [
        _at_launch(execution, launch, mappings)
        for execution in executions
        for launch in execution.launches
        if launch.directive.span[:3] == kernel.span[:3]
    ]
    known = [formula for formula in formulas if formula]
    if len(known) < len(formulas) or len({to_c(formula.expr) for formula in known}) != 1:
        return None
    return known[0]._replace(exact=all(formula.exact for formula in known))


def _at_launch(execution: Execution, launch: Launch, mappings: Sequence[Mapping]) -> Formula | None:
    visit = launch.visit
    located = [execution.locate_at(entry.item, visit.before, visit.frame) for entry in mappings]
    named = (entry.base for entry in launch.maps if not entry.partial)
    pairs = combinations((*(base for base, _ in located), *named), 2)
    apart = all(a.targets.isdisjoint(b.targets) for a, b in pairs)
    return Counting(execution, visit, visit.time).bytes(
        Copy(base, entry.item, way, section and section.width, Setting(visit), apart)
        for entry, (base, section) in zip(mappings, located, strict=True)
        for way in ways(Role.KERNEL, entry.direction)
    )
