"""Runs the jobs of a project, from the cache or in workers, and gathers their results."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..analysis.library import Library
from ..errors import AnnotateError
from ..frontend.flags import asking_compiler
from .cache import Cache
from .options import Options
from .project.jobs import Job, Planner, Role
from .project.members import Project
from .project.outline import outline
from .registry import selected_rules
from .results import Basis, Diagnostic, FileResult, Outcome, Work
from .store import default_folder
from .workers import Casualty, Pool, Result, Watch, processors

Progress = Callable[[int, int], None]
"""Told how many files are done, and how many there are to parse."""


class Batch:
    def __init__(self, project: Project, options: Options, progress: Progress | None) -> None:
        _validate(options)
        folder = (options.cache_folder or default_folder()) if options.cache else None
        self._project = project
        self._options = options
        self._progress = progress
        self._cache = None if folder is None else Cache(folder, options)
        self._given = [file for file in project.files.values() if file.given]
        project.add_context()
        outline_of = self._cache.outline if self._cache else lambda file: outline(file.data)
        self.jobs = Planner(project, outline_of).jobs()
        if options.changed_since is not None:
            self.jobs = [job for job in self.jobs if _has_changed(job)]

    def rewrite(self) -> Outcome:
        cache, jobs = self._cache, self.jobs
        found = {index: cache.get(job) for index, job in enumerate(jobs)} if cache else {}
        outcomes = {index: outcome for index, outcome in found.items() if outcome is not None}
        missing = [index for index in range(len(jobs)) if index not in outcomes]
        work = Work(_count(jobs[index] for index in missing), _count(jobs[i] for i in outcomes))
        if missing:
            with asking_compiler():
                from .rewriting import Rewriter  # loads libclang, once for all the workers

            looks_ahead = bool(cache) and self._options.locate_in_result and len(self._given) > 1
            for index, computed in self.run(missing, Rewriter(self._options, looks_ahead)):
                outcomes[index] = computed.outcome
                if cache:
                    cache.put(jobs[index], computed)
        if cache:
            cache.close()
        return replace(self.gathered([outcomes[index] for index in range(len(jobs))]), work=work)

    def run(
        self, indices: Sequence[int], do: Callable[[Job, Mapping[Path, Casualty], Watch], Result]
    ) -> Iterator[tuple[int, Result]]:
        """Yields the results in any order. The largest jobs start first."""

        def work(index: int, casualties: Mapping[Path, Casualty], watch: Watch) -> Result:
            watch(self.jobs[index].contents)
            return do(self.jobs[index], casualties, watch)

        options = self._options
        meter = _Meter({index: _count([self.jobs[index]]) for index in indices}, self._progress)
        order = sorted(indices, key=lambda i: -sum(map(len, self.jobs[i].contents.values())))
        size = 0 if options.in_process else options.jobs or processors()
        for index, result in Pool(work, size, options.time_limit).run(order, meter.step):
            meter.finish(index)
            yield index, result

    def gathered(self, outcomes: Sequence[Outcome]) -> Outcome:
        """From one outcome for each job. A file that several see is edited by none of them."""
        results = {file.name: FileResult(file.name, file.data, file.data) for file in self._given}
        findings: dict[Path, list[Diagnostic]] = {name: [] for name in results}
        told: set[Diagnostic] = set()
        for file in (file for outcome in outcomes for file in outcome.files):
            if file.changed or file.failed:
                results[file.path] = file
            findings[file.path] += [finding for finding in file.findings if finding not in told]
            told.update(file.findings)
        files = (replace(file, findings=tuple(findings[name])) for name, file in results.items())
        bases = (
            Basis(frozenset(file.path for file in outcome.files if file.changed), job.contents)
            for job, outcome in zip(self.jobs, outcomes, strict=True)
            if outcome.changed or any(f.severity == "error" for f in outcome.findings)
        )
        linked = (group for outcome in outcomes for group in outcome.linked)
        return Outcome((*self._project.failures, *files), tuple(linked), tuple(bases))


def _validate(options: Options) -> None:
    selected_rules(options)
    Library(options.function_effects)
    if options.jobs is not None and options.jobs < 0:
        raise AnnotateError("the number of jobs cannot be negative")
    if not options.time_limit > 0:
        raise AnnotateError("the time limit must be above zero")


def _has_changed(job: Job) -> bool:
    return any(member.former is not None for member in job.members.values())


def _count(jobs: Iterable[Job]) -> int:
    return sum(member.role is Role.UNIT for job in jobs for member in job.members.values())


class _Meter:
    """A file counts as half done once its parse has begun, so that one long job still moves."""

    def __init__(self, sizes: Mapping[int, int], progress: Progress | None) -> None:
        self._sizes = sizes
        self._total = sum(sizes.values())
        self._progress = progress or (lambda done, total: None)
        self._finished = 0
        self._begun: dict[int, set[Path]] = {}
        self._tell()

    def step(self, index: int, paths: Collection[Path]) -> None:
        if len(paths) == 1:
            self._begun.setdefault(index, set()).update(paths)
        self._tell()

    def finish(self, index: int) -> None:
        self._begun.pop(index, None)
        self._finished += self._sizes[index]
        self._tell()

    def _tell(self) -> None:
        halves = (min(len(paths), self._sizes[i]) // 2 for i, paths in self._begun.items())
        self._progress(self._finished + sum(halves), self._total)
