"""The report on the given files of a project, made job by job."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..ir.directives import MARKER
from ..ir.source import encode
from .batch import Batch, Progress
from .conversions import Conversion, conversions, regions_in
from .faults import deep_recursion
from .memo import Memo
from .options import Options
from .pipeline import Pipeline, Setting
from .project.jobs import Job
from .project.members import Project
from .results import Diagnostic, FileResult, Outcome
from .selection import Selection
from .tables import FileSummary, Kernel, Region, Report, Tables, ranked
from .workers import Casualty, Watch

_RULE = "data-reuse"
_Placed = TypeVar("_Placed", Kernel, Region, Conversion)


def report(project: Project, options: Options, progress: Progress | None) -> Report:
    ignore = tuple(name for name in options.ignore if name != _RULE)
    options = replace(options, extend_select=(*options.extend_select, _RULE), ignore=ignore)
    project.reads_attributes = True
    batch = Batch(project, options, progress)
    indices = range(len(batch.jobs))
    done = dict(batch.run(indices, partial(_report_on, options)))
    parts = [done[index][0] for index in indices]
    outcome = batch.gathered([done[index][1] for index in indices])
    obstacles = ranked(obstacle for part in parts for obstacle in part.obstacles)
    told = {finding for part in parts for finding in part.findings}
    found = Report(
        _in_order(kernel for part in parts for kernel in part.kernels),
        _in_order(region for part in parts for region in part.regions),
        obstacles,
        tuple(f for f in outcome.findings if not f.fixable and f not in told),
        outcome.failed,
        tuple(dict.fromkeys(timeline for part in parts for timeline in part.timelines)),
        outcome=outcome,
        conversions=_in_order(entry for part in parts for entry in part.conversions),
    )
    return replace(found, files=tuple(_summaries(found)))


def _summaries(found: Report) -> Iterator[FileSummary]:
    paths = {file.path for file in found.outcome.files}
    kernels = Counter(kernel.place.path for kernel in found.kernels)
    regions = Counter(region.place.path for region in found.regions)
    saved: Counter[Path | None] = Counter()
    for timeline in found.timelines:
        saved[timeline.home(paths)] += timeline.copies.saved
    stakes: dict[Path | None, list[int]] = {}
    for obstacle in found.obstacles:
        stakes.setdefault(obstacle.home(paths), []).append(obstacle.at_stake.estimate)
    for file in found.outcome.files:
        path, own = file.path, stakes.get(file.path, [])
        status = _status(file, kernels[path], len(own))
        counts = kernels[path], regions[path], len(own)
        yield FileSummary(path, status, *counts, max(saved[path], 0), sum(own))


def _status(file: FileResult, kernels: int, obstacles: int) -> str:
    if file.failed or file.changed:
        return "failed" if file.failed else "ready"
    if encode(MARKER) in file.before:
        return "migrated"
    return "blocked" if obstacles else "unchanged" if kernels else "no kernels"


def _in_order(entries: Iterable[_Placed]) -> tuple[_Placed, ...]:
    return tuple(sorted(dict.fromkeys(entries), key=lambda e: (e.place.path, e.place.line)))


def _report_on(
    options: Options, job: Job, casualties: Mapping[Path, Casualty], watch: Watch
) -> tuple[Report, Outcome]:
    """The report's findings are those that its obstacles say already."""
    pipeline = Pipeline(job, options, Setting(Memo(), watch, casualties, keeps_analyses=True))
    outcome = Selection(job, pipeline, None).outcome()
    given = [member for member in job.members.values() if member.given]
    shown = {member.name for member in given}
    shown.update(job.members[header].name for member in given for header in member.includes)
    hidden = {member.name for member in job.members.values()} - shown
    watch(job.contents)
    tables = Tables(pipeline.analyses[_RULE], pipeline.locate)
    with deep_recursion():
        obstacles = tables.obstacles()
        told = {obstacle.cause for obstacle in obstacles}
        part = Report(
            tuple(kernel for kernel in tables.kernels() if kernel.place.path not in hidden),
            tuple(region for region in tables.regions() if region.place.path not in hidden),
            tuple(o for o in obstacles if not {p.path for p in (o.place, *o.kernels)} <= hidden),
            tuple(f for f in outcome.findings if any(cause in f.message for cause in told)),
            outcome.failed,
            tuple(timeline for timeline in tables.timelines() if timeline.home(shown)),
            conversions=tuple(
                x for x in _conversions(pipeline, job, options, watch) if x.place.path not in hidden
            ),
        )
    return part, outcome


def _conversions(
    pipeline: Pipeline, job: Job, options: Options, watch: Watch
) -> Iterator[Conversion]:
    """Narrow storage depends on the whole expanded program, so for kernels that is made too."""
    program = pipeline.analyses[_RULE].program
    regions, notes = regions_in(program), list[Diagnostic]()
    if regions and program.offloading_functions():
        expanded = Pipeline(job, options, Setting(Memo(), watch, expands_for="directives"))
        found = expanded.outcome().findings
        notes = [x for x in found if x.rule == "fixed-point" and " the device" in x.message]
    watch(job.contents)
    return conversions(regions, program, pipeline.locate, notes) if regions else iter(())
