"""The bytes that the arrays of one region cost, with and without it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...ir import expressions as e
from ...ir.polynomial import Poly
from ...ir.printer import to_c
from ..execution.executor import Execution
from ..plan.model import Residency
from ..plan.planner import Analysis
from ..prover import Facts, implied_by
from ..trace import Visit
from .counting import Counting, Formula
from .itinerary import Itinerary
from .model import Copy
from .names import Kind

_MOST_COUNTS = 3


class Saving(NamedTuple):
    before: Formula
    after: Formula
    conditions: tuple[e.Expr, ...] = ()
    """Those of the region's `if` clause."""
    if_apart: bool = False
    """The region also tests that the arrays do not overlap."""


class Savings:
    def __init__(self, analysis: Analysis) -> None:
        self._residencies = analysis.plan.residencies
        self._copies: dict[Execution, list[Copy]] = {}

    def of(self, execution: Execution, members: Sequence[Residency]) -> Saving | None:
        """For one run of residencies that share their statements; None if there is no formula."""
        first = members[0].visits[0]
        arrays = frozenset().union(*(member.family for member in members))
        copies = [
            copy
            for copy in self._copies_of(execution)
            if members[0].spans(copy.setting.visit.time)
            and not arrays.isdisjoint(copy.base.targets)
        ]
        conditions = {to_c(test): test for member in members for test in member.start.conditions}
        given: Facts = first.before.facts
        for test in conditions.values():
            value = execution.value_at(test, first.before, first.frame)
            given += implied_by(value, True) if isinstance(value, Poly) else ()
            given += (value - 1,) if isinstance(value, Poly) and _is_flag(value) else ()
        apart = any(member.tests_overlap for member in members)
        saving = None
        for name_conditions in (True, False):
            counting = Counting(
                execution, first, first.time, given, name_conditions=name_conditions
            )
            before = counting.bytes(copy for copy in copies if copy.before)
            after = counting.bytes(copy for copy in copies if copy.after)
            if before is None or after is None:
                return None
            saving = Saving(before, after, tuple(conditions.values()), apart)
            counts = {m for m in (*before.meanings, *after.meanings) if m.kind is not Kind.VALUE}
            if len(counts) <= _MOST_COUNTS:
                break
        return saving

    def _copies_of(self, execution: Execution) -> list[Copy]:
        if execution not in self._copies:
            self._copies[execution] = list(Itinerary(execution, self._residencies).copies)
        return self._copies[execution]


def _is_flag(value: Poly) -> bool:
    """A plain variable as a condition, which the formulas take not to be negative."""
    symbol = value.canonical().symbol
    return symbol is not None and not symbol.operator


def whole_counting(execution: Execution) -> Counting | None:
    """For one call of a trace's root, with the names at its first statement that copies."""
    roots = [event for event in execution.items if isinstance(event, Visit)]
    inner = (x for root in roots for x in root.items if isinstance(x, Visit) and x.digest.mapped)
    home = next(inner, roots[0] if roots else None)
    return Counting(execution, home, 0) if home else None
