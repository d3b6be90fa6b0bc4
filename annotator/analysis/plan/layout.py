"""Fits the residencies of different families together, to share and nest their regions."""

from __future__ import annotations

from collections.abc import Sequence

from ..trace import Visit
from .context import Planning
from .model import Blocked, Residency
from .residency import plan_residency

Planned = tuple[Planning, Residency]


def arrange(planned: Sequence[Planned]) -> list[Residency]:
    by_block: dict[Visit | None, list[Planned]] = {}
    for entry in planned:
        by_block.setdefault(entry[1].visits[0].parent, []).append(entry)
    arranged = []
    for entries in by_block.values():
        for cluster in _overlapping(entries):
            arranged += _nested([_widened(entry, cluster) for entry in cluster])
    return arranged


def _overlapping(entries: list[Planned]) -> list[list[Planned]]:
    clusters: list[list[Planned]] = []
    end = -1
    for entry in sorted(entries, key=lambda entry: entry[1].visits[0].time):
        if entry[1].visits[0].time > end:
            clusters.append([])
        clusters[-1].append(entry)
        end = max(end, entry[1].visits[-1].end)
    return clusters


def _widened(entry: Planned, cluster: list[Planned]) -> Planned:
    """Over the whole cluster, where that costs nothing."""
    planning, residency = entry
    visits = sorted({v for _, other in cluster for v in other.visits}, key=lambda visit: visit.time)
    alone = sum(other is planning for other, _ in cluster) == 1
    if len(visits) == len(residency.visits) or not alone:
        return entry
    try:
        wider = plan_residency(planning, visits)
    except Blocked:
        return entry
    same_uses = len(wider.uses) == len(residency.uses)
    plain = len(wider.written_steps) <= len(residency.written_steps)
    unconditional = len(wider.start.conditions) <= len(residency.start.conditions)
    fits = same_uses and plain and unconditional and wider.cost_after <= residency.cost_after
    return (planning, wider) if fits else entry


def _nested(cluster: list[Planned]) -> list[Residency]:
    """Braces cannot cross each other, nor hide an alias from the directive that needs it."""
    done: list[Residency] = []
    for planning, residency in sorted(cluster, key=lambda entry: -len(entry[1].visits)):
        others = [other for _, other in cluster if other is not residency]
        clashes = any(_crosses(residency, other) for other in done if other.structured) or any(
            other.aliases and _crosses(residency, other) for other in others
        )
        try:
            replan = residency.structured and clashes
            done.append(
                plan_residency(planning, residency.visits, braces=False) if replan else residency
            )
        except Blocked:
            continue
    return done


def _crosses(a: Residency, b: Residency) -> bool:
    mine, theirs = set(a.visits), set(b.visits)
    return bool(mine & theirs) and not (mine <= theirs or theirs <= mine)
