"""`annotate report --format html`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from annotator.api import Diagnostic, FileResult, Report
from annotator.engine.amounts import NO_FORMULA
from annotator.engine.conversions import Conversion
from annotator.engine.tables import FileSummary, Kernel, Obstacle, Place, Region
from annotator.engine.timelines import Timeline

from .. import conversions
from ..ranking import ESTIMATES, NOT_GIVEN, STATUSES, Blocker, blockers, by_urgency, status_counts
from .chart import Chart, charts
from .listing import Stretch, listing
from .rendering import render

_MOST_WHOLE_SOURCES = 10
"""In a larger tree the folded lines are left out, which keeps the page small."""


@dataclass
class Part:
    """All that the page says of one file."""

    anchor: str
    summary: FileSummary
    file: FileResult
    kernels: list[Kernel] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    timelines: list[Timeline] = field(default_factory=list)
    conversions: list[Conversion] = field(default_factory=list)
    cited: set[int] = field(default_factory=set)

    @property
    def blockers(self) -> list[Blocker]:
        return blockers(self.obstacles)

    @property
    def charts(self) -> list[Chart]:
        return charts(self.timelines)

    @cached_property
    def lines(self) -> int:
        """None are listed of a file that is not text."""
        return 0 if b"\0" in self.file.before else len(self.file.before.splitlines())

    def stretches(self, terse: bool) -> list[Stretch]:
        return listing(self.file, self.cited, terse=terse) if self.lines else []

    @property
    def loose_findings(self) -> list[Diagnostic]:
        """Those that the source cannot show: of another file, or of no line that is listed."""
        return [f for f in self.file.findings if f.path != self.file.path or f.line > self.lines]


def _link(parts: dict[Path, Part], place: Place | Diagnostic) -> str | None:
    """None for a file that is not on the page."""
    part = parts.get(place.path)
    if part is None:
        return None
    return f"#{part.anchor}" + f"-L{place.line}" * (0 < place.line <= part.lines)


def report_page(report: Report) -> str:
    parts = _parts(report)
    is_tree = len(report.files) != 1
    return render(
        "tree.html.j2" if is_tree else "file.html.j2",
        report=report,
        parts=[parts[summary.path] for summary in by_urgency(p.summary for p in parts.values())],
        blockers=blockers(report.obstacles),
        counts=status_counts(report.files),
        statuses=STATUSES,
        estimates=ESTIMATES,
        no_formula=NO_FORMULA,
        whole_sources=len(parts) <= _MOST_WHOLE_SOURCES,
        fixed=conversions,
        link=partial(_link, parts),
    )


def _parts(report: Report) -> dict[Path, Part]:
    pairs = zip(report.files, report.outcome.files, strict=True)
    parts = {
        summary.path: Part(f"f{index}", summary, file)
        for index, (summary, file) in enumerate(pairs)
    }
    given = set(parts)

    def home(path: Path) -> Part:
        """A header that was not given goes with the only file, or gets a part with no source."""
        if len(given) == 1:
            return next(iter(parts.values()))
        if path not in parts:
            summary = FileSummary(path, NOT_GIVEN, 0, 0, 0, 0, 0)
            parts[path] = Part(f"f{len(parts)}", summary, FileResult(path, b"", b""))
        return parts[path]

    for kernel in report.kernels:
        home(kernel.place.path).kernels.append(kernel)
    for region in report.regions:
        home(region.place.path).regions.append(region)
    for obstacle in report.obstacles:
        home(obstacle.home(given) or obstacle.place.path).obstacles.append(obstacle)
    for timeline in report.timelines:
        home(timeline.home(given) or timeline.path).timelines.append(timeline)
    for conversion in report.conversions:
        home(conversion.place.path).conversions.append(conversion)
    for place in _places(report):
        if place.path in parts:
            parts[place.path].cited.add(place.line)
    return {path: part for path, part in parts.items() if len(parts) == 1 or _has_content(part)}


def _has_content(part: Part) -> bool:
    facts = part.kernels, part.regions, part.obstacles, part.timelines, part.cited
    return any(facts) or bool(part.file.findings) or part.summary.status != "no kernels"


def _places(report: Report) -> Iterator[Place]:
    yield from (kernel.place for kernel in report.kernels)
    yield from (Place(finding.path, finding.line) for finding in report.outcome.findings)
    for region in report.regions:
        yield region.place
        yield from (update.place for array in region.arrays for update in array.updates)
        yield from (term.place for term in (region.copies.terms if region.copies else ()))
    for conversion in report.conversions:
        remarks = (
            *filter(None, [conversion.declined]),
            *conversion.fallbacks,
            *conversion.warnings,
        )
        yield from (conversion.place, *(x.place for x in conversion.values))
        yield from (remark.place for remark in remarks)
    for obstacle in report.obstacles:
        yield from (obstacle.place, *(term.place for term in obstacle.terms))
    for timeline in report.timelines:
        yield from (step.place for step in timeline.steps)
        yield from (loop.place for loop in timeline.loops)
        yield from (term.place for term in timeline.copies.terms)
