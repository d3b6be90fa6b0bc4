"""Says where a kernel's array lives between launches, and why."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..analysis.execution.executor import Execution
from ..analysis.holds import Presence
from ..analysis.memory import Base
from ..analysis.plan.model import Residency, Resident, touches_family
from ..analysis.plan.planner import DataPlan
from ..analysis.trace import Launch, Transfer
from ..ir.directives import Direction, Role
from ..ir.printer import to_c
from ..ir.source import Span
from ..spelling import counted
from .diagnostics import Position
from .reviews import Home

_COPIES = {
    Direction.TO: "copied in once",
    Direction.FROM: "copied out once",
    Direction.TOFROM: "copied in and out once",
}
_EACH_TIME = "on the host, and is mapped at each launch"


class Passing(NamedTuple):
    """An array as one launch gets it."""

    execution: Execution
    launch: Launch
    base: Base


class Homes:
    def __init__(
        self,
        plan: DataPlan | None,
        locate: Callable[[Span], Position],
        reader: Path,
        proposed: Collection[tuple[Path, int]],
    ) -> None:
        """There is no `plan` with `data-reuse` off. Regions at `proposed` lines are yet to be."""
        self._plan = plan
        self._locate = locate
        self._reader = reader
        self._proposed = proposed

    def of(self, passings: Iterable[Passing]) -> tuple[Home, ...]:
        passings = list(passings)
        found = [home for kind in (self._planned, self._held) for x in passings for home in kind(x)]
        where = "on the host otherwise" if found else "on the host"
        found += (home for passing in passings for home in self._refused(passing, where))
        why = (
            "keeping it on the device would spare no copy" if self._plan else "`data-reuse` is off"
        )
        return tuple(dict.fromkeys(found)) or (Home(_EACH_TIME, why),)

    def _line(self, span: Span) -> str:
        path, line, _ = self._locate(span)
        return f"line {line}" if path == self._reader else f"{path.name}:{line}"

    def _planned(self, passing: Passing) -> Iterator[Home]:
        execution, launch, base = passing
        for residency in self._plan.residencies.get(execution, ()) if self._plan else ():
            own = [entry for entry in residency.residents if entry.base.targets & base.targets]
            if own and launch in residency.kernels:
                yield Home(self._region(residency, own), self._reason(residency, own))

    def _region(self, residency: Residency, residents: list[Resident]) -> str:
        """There are several `residents` where pointers are swapped."""
        first, last = residency.visits[0].statement.span, residency.visits[-1].statement.span
        end = self._locate(last._replace(start=last.end - 1)).line
        pending = ", once the fix is applied" * (self._locate(first)[:2] in self._proposed)
        function = residency.visits[0].frame.function.name
        sections = " or ".join(f"`{to_c(resident.item)}`" for resident in residents)
        extent = f"from {self._line(first)} to {end} in `{function}`"
        return f"on the device as {sections}, {extent}{pending}"

    def _reason(self, residency: Residency, residents: list[Resident]) -> str:
        buffers = frozenset(buffer for resident in residents for buffer in resident.base.targets)
        launches = [launch for launch in residency.kernels if touches_family(launch, buffers)]
        repeats = any(k.visit.repeats_since(residency.visits[0].time) for k in launches)
        kernels = len({launch.directive for launch in launches})
        shared = (
            f"{counted(kernels, 'kernel')}{' in a loop' * repeats} use{'s' * (kernels == 1)} it"
        )
        parts = [shared if repeats or len(launches) > 1 else "that spares a needless copy"]
        for resident in (entry for entry in residents if entry.direction is not Direction.ALLOC):
            name = f"`{to_c(resident.item.base)}`" if len(residents) > 1 else "it"
            parts.append(f"{name} is {_COPIES[resident.direction]}")
        for step in (*residency.written_steps, *residency.final_steps):
            if step.needed and step.touch.base.targets & buffers:
                when = f"{step.side.value} {self._line(step.visit.statement.span)}"
                when = "at the end" if step in residency.final_steps else when
                parts.append(
                    f"`{to_c(step.item)}` is {'sent' if step.to_device else 'fetched'} {when}"
                )
        return "; ".join(dict.fromkeys(parts if parts[1:] else [*parts, "it is never copied"]))

    def _held(self, passing: Passing) -> Iterator[Home]:
        execution, launch, base = passing
        presence = launch.visit.before.holds.presence(base)
        entries = [
            transfer
            for transfer in execution.events
            if isinstance(transfer, Transfer) and transfer.role is Role.ENTER
            if transfer.time < launch.time
            and any(entry.base.targets & base.targets for entry in transfer.maps)
        ]
        if presence is not Presence.ABSENT and entries:
            directive = entries[-1].directive
            where = "on the device" + " on some paths" * (presence is Presence.POSSIBLE)
            yield Home(where, f"the `{directive.name}` at {self._line(directive.span)} maps it")

    def _refused(self, passing: Passing, where: str) -> Iterator[Home]:
        _, launch, base = passing
        for refusal in self._plan.refusals if self._plan else ():
            if launch in refusal.kernels and refusal.family & base.targets:
                reason = refusal.reason
                place = f" ({self._line(reason.span)})" if reason.span.end else ""
                how_often = "on every step" if refusal.repeated else "between kernels"
                yield Home(
                    f"{where}, and is copied {how_often}", reason.cause + place, reason.advice
                )
