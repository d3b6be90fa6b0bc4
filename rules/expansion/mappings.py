"""With no fix-up a skipped output keeps its old value, which must then be on the device."""

from __future__ import annotations

import re
from collections.abc import Iterator

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.loops.perforations import ParallelLoop
from annotator.analysis.memory import may_alias
from annotator.analysis.plan.planner import Analysis
from annotator.analysis.trace import Access, Launch, Transfer, events
from annotator.edits.findings import Edit
from annotator.ir import expressions as e
from annotator.ir.clause_text import respelled
from annotator.ir.directives import Directive, Modifier, Role

from .writing import directive_edit

_WIDER = {"from": "tofrom", "alloc": "to", "copyout": "copy", "create": "copyin"}
_NARROW = re.compile(r"^(map\s*\((?:\s*\w+\s*,?)*?\s*|p|present_or_|)(from|alloc|copyout|create)\b")


def keeping_old_values(analysis: Analysis, loop: ParallelLoop) -> list[Edit]:
    """Makes the clauses that bring the loop's outputs to the device copy them in, too."""
    names: dict[Directive, set[str]] = {}
    for directive, name in _uncopied(analysis, loop):
        names.setdefault(directive, set()).add(name)
    edits = {}
    for directive, own in names.items():
        named = re.compile(rf"\b({'|'.join(map(re.escape, own))})\b")

        def widen(_: str, text: str, named: re.Pattern[str] = named) -> str:
            return _NARROW.sub(lambda x: x[1] + _WIDER[x[2]], text) if named.search(text) else text

        wider = respelled(directive, widen)
        same = wider.text == respelled(directive, lambda _, text: text).text
        if same or directive.span.source not in analysis.program.editable:
            cause = "its skipped outputs would have no value, as they are not copied in on "
            raise Obstacle(cause, directive.span, advice="copy them in, or choose a fix-up")
        edits[directive.span[:3]] = directive_edit(directive, wider)
    return list(edits.values())


def _uncopied(analysis: Analysis, loop: ParallelLoop) -> Iterator[tuple[Directive, str]]:
    span = loop.loop.span
    for execution in analysis.executions if loop.kernel else ():
        for launch in (x for x in execution.launches if x.visit.statement is loop.kernel):
            accesses = (x for x in events(launch.body) if isinstance(x, Access) and x.write)
            written = {
                x.base
                for x in accesses
                if x.span.overlaps(span) or not x.span.overlaps(launch.visit.statement.span)
            }
            starts = (
                x for x in execution.events if isinstance(x, Transfer) and _may_start(x, launch)
            )
            for start in starts:
                for entry in start.maps:
                    skips = not entry.direction.copies_in and not entry.modifiers & (
                        Modifier.PRESENT | Modifier.NO_CREATE
                    )
                    root = e.root_variable(entry.item.base)
                    if (
                        skips
                        and root
                        and not entry.implied
                        and any(may_alias(entry.base, x) for x in written)
                    ):
                        yield (
                            start.directive,
                            entry.item.base.field.name
                            if isinstance(entry.item.base, e.Member)
                            and not entry.item.base.field.getter
                            else root.name,
                        )


def _may_start(event: Transfer, launch: Launch) -> bool:
    if event.role is not Role.ENTER or event.time > launch.time:
        return event is launch
    return event.directive.role is not Role.REGION or launch.time <= event.visit.end
