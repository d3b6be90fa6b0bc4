"""The facts that `annotate report` shows: kernels, data classes and the data-reuse table."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..analysis.classes import Classifier
from ..analysis.copies.savings import Savings
from ..analysis.execution.executor import Execution
from ..analysis.naming import Namer
from ..analysis.plan.model import Refusal, Residency, Resident, Side, Step, touches_family
from ..analysis.plan.planner import Analysis
from ..analysis.trace import Launch, Visit
from ..formulas import if_possible
from ..ir.directives import Directive
from ..ir.polynomial import ZERO, Poly
from ..ir.printer import to_c
from ..ir.source import Span
from .amounts import Amount, Copies, Locate, Place, Speller, Term
from .conversions import Conversion
from .results import Diagnostic, Outcome
from .timelines import Timeline, Timelines

__all__ = [
    "FileSummary", "Kernel", "Obstacle", "Place", "Region", "Report", "Reuse", "Tables", "Update",
    "VariableClass",
]  # fmt: skip


@dataclass(frozen=True)
class VariableClass:
    name: str
    category: str
    """`to`, `from`, `tofrom`, `alloc` or `private`."""
    reason: str


@dataclass(frozen=True)
class Kernel:
    place: Place
    function: str
    in_loop: bool
    variables: tuple[VariableClass, ...]


@dataclass(frozen=True)
class Update:
    place: Place
    direction: str
    section: str


@dataclass(frozen=True)
class Reuse:
    """One array of a region."""

    name: str
    section: str
    direction: str
    kernels: tuple[Place, ...]
    reasons: tuple[str, ...]
    """`loop`, `proximity`, or `direction` where only a needless copy is spared."""
    updates: tuple[Update, ...]
    bytes: str | None
    """A C expression."""
    copies: Copies | None = None
    """In one run of the region. Arrays that swap their names have one count between them."""


@dataclass(frozen=True)
class Region:
    place: Place
    last_line: int
    function: str
    arrays: tuple[Reuse, ...]
    device_bytes: str | None
    """A C expression for the memory that it holds."""
    copies: Copies | None = None
    """Of all its arrays, in one run."""


@dataclass(frozen=True)
class Obstacle:
    name: str
    kernels: tuple[Place, ...]
    cause: str
    place: Place
    help: str | None
    at_stake: Amount = Amount(None, False, 0)  # noqa: RUF009
    """The bytes of the array that are still copied, in one call of `function`."""
    function: str = ""
    terms: tuple[Term, ...] = ()
    conditions: tuple[str, ...] = ()
    """As in `Copies`."""

    def home(self, paths: Container[Path]) -> Path | None:
        """The file among `paths` that it belongs with."""
        return next((p.path for p in (*self.kernels, self.place) if p.path in paths), None)


@dataclass(frozen=True)
class FileSummary:
    path: Path
    status: str
    """`failed`, `ready` to be rewritten, `migrated`, `blocked`, `unchanged` or `no kernels`."""
    kernels: int
    regions: int
    obstacles: int
    saved: int
    at_stake: int
    """Both are estimates, as in `Amount`."""


@dataclass(frozen=True)
class Report:
    kernels: tuple[Kernel, ...]
    regions: tuple[Region, ...]
    obstacles: tuple[Obstacle, ...]
    """Those with the most at stake come first."""
    findings: tuple[Diagnostic, ...]
    """What the rules could not do, other than the obstacles."""
    failed: bool
    timelines: tuple[Timeline, ...] = ()
    files: tuple[FileSummary, ...] = ()
    outcome: Outcome = field(default=Outcome(()), repr=False)
    """What `rewrite` gives for the same files."""
    conversions: tuple[Conversion, ...] = ()
    """The code that has a `fixed` hint, or TAFFO's attributes."""


def ranked(obstacles: Iterable[Obstacle]) -> tuple[Obstacle, ...]:
    """One that several callers meet is kept for the caller with the most at stake."""
    found: dict[object, Obstacle] = {}
    for entry in sorted(obstacles, key=lambda entry: -entry.at_stake.estimate):
        found.setdefault((entry.name, entry.kernels, entry.cause, entry.place), entry)
    return tuple(found.values())


class Tables:
    def __init__(self, analysis: Analysis, locate: Locate) -> None:
        self._analysis = analysis
        self._speller = Speller(locate)
        self._savings = Savings(analysis)
        self._timelines = Timelines(analysis, self._speller)

    def _place(self, span: Span) -> Place:
        return self._speller.place(span)

    def kernels(self) -> tuple[Kernel, ...]:
        """A kernel with several callers is classified for the first."""
        found: dict[Directive, Kernel] = {}
        launches = [
            launch for execution in self._analysis.executions for launch in execution.launches
        ]
        looping = {launch.directive for launch in launches if launch.visit.repeats_since(0)}
        for execution in self._analysis.executions:
            classifier = Classifier(execution)
            for launch in execution.launches:
                if launch.directive not in found:
                    variables = tuple(
                        VariableClass(*entry) for entry in classifier.classify(launch)
                    )
                    place, function = (
                        self._place(launch.directive.span),
                        launch.visit.frame.function,
                    )
                    found[launch.directive] = Kernel(
                        place, function.name, launch.directive in looping, variables
                    )
        return tuple(
            sorted(dict.fromkeys(found.values()), key=lambda k: (k.place.path, k.place.line))
        )

    def regions(self) -> tuple[Region, ...]:
        regions = []
        for execution, residencies in self._analysis.plan.residencies.items():
            groups: dict[tuple[Visit, ...], list[Residency]] = {}
            for residency in residencies:
                groups.setdefault(residency.visits, []).append(residency)
            regions += [self._region(execution, group) for group in groups.values()]
        return tuple(sorted(regions, key=lambda region: (region.place.path, region.place.line)))

    def _region(self, execution: Execution, members: list[Residency]) -> Region:
        visits = members[0].visits
        namer = Namer(execution, visits[0])
        copies = {member: self._copies(execution, [member]) for member in members}
        residents = [(member, resident) for member in members for resident in member.residents]
        arrays = tuple(self._reuse(namer, *entry, copies[entry[0]]) for entry in residents)
        total = sum((resident.extent.width for _, resident in residents), ZERO)
        last = visits[-1].statement.span
        return Region(
            self._place(visits[0].statement.span),
            self._place(last._replace(start=last.end - 1)).line,
            visits[0].frame.function.name,
            arrays,
            _formula(namer, total),
            self._copies(execution, members),
        )

    def _copies(self, execution: Execution, members: Sequence[Residency]) -> Copies | None:
        saving = if_possible(lambda: self._savings.of(execution, members))
        home = self._place(members[0].visits[0].statement.span).path
        return saving and self._speller.copies(saving, home)

    def _reuse(
        self, namer: Namer, residency: Residency, resident: Resident, copies: Copies | None
    ) -> Reuse:
        launches = [k for k in residency.kernels if touches_family(k, resident.base.targets)]
        repeated = any(launch.visit.repeats_since(residency.visits[0].time) for launch in launches)
        reasons = ("loop",) * repeated + ("proximity",) * (len(launches) > 1)
        updates = (
            self._update(step, step in residency.final_steps)
            for step in (*residency.written_steps, *residency.final_steps)
            if step.needed and step.touch.base.targets & resident.base.targets
        )
        size = _formula(namer, resident.extent.width)
        return Reuse(
            to_c(resident.item.base),
            to_c(resident.item),
            resident.direction.value,
            self._kernels_of(launches),
            reasons or ("direction",),
            tuple(dict.fromkeys(updates)),
            size,
            copies,
        )

    def _update(self, step: Step, is_final: bool) -> Update:
        span = step.visit.statement.span
        span = span._replace(start=span.end - 1) if is_final and step.side is Side.AFTER else span
        return Update(self._place(span), step.direction.value, to_c(step.item))

    def _kernels_of(self, launches: list[Launch]) -> tuple[Place, ...]:
        return tuple(dict.fromkeys(self._place(launch.directive.span) for launch in launches))

    def obstacles(self) -> tuple[Obstacle, ...]:
        return ranked(map(self._obstacle, self._analysis.plan.refusals))

    def _obstacle(self, refusal: Refusal) -> Obstacle:
        reason = refusal.reason
        span = reason.span if reason.span.end else refusal.kernels[0].directive.span
        stake = if_possible(lambda: self._timelines.at_stake(refusal, self._place(span).path))
        return Obstacle(
            refusal.name,
            self._kernels_of(refusal.kernels),
            reason.cause,
            self._place(span),
            reason.advice,
            *(stake or ()),
        )

    def timelines(self) -> tuple[Timeline, ...]:
        return if_possible(lambda: tuple(self._timelines.all())) or ()


def _formula(namer: Namer, size: Poly) -> str | None:
    """For reading, so without the casts that keep a product from overflowing."""
    named = namer.integer(size)
    return to_c(named).replace("(long)", "") if named else None
