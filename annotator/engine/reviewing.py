"""Reviews an editor's open files in this process, and keeps what makes the next review faster."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from ..analysis.library import Library
from ..analysis.program import Program
from ..edits.findings import Finding
from ..errors import AnnotateError
from ..frontend.stamps import Stamps, moment
from ..ir.source import Source
from ..suffixes import HEADERS
from .explaining import Explainer
from .faults import deep_recursion
from .hint_places import hint_places
from .inert_edits import inert_hunk
from .options import Options
from .pipeline import Pipeline, Setting
from .project.configuration import Configurations
from .project.database import located
from .project.discovery import Exclusion
from .project.jobs import Job, Planner
from .project.members import Project
from .project.outline import outline
from .relocation import relocated
from .results import Diagnostic, FileResult, Outcome
from .reviews import Explanation, HintPlace, Request, Review
from .rewriting import Rewriter
from .scope import Scope
from .selection import Selection
from .versions import Versions
from .warmth import WarmMemo
from .workers import Casualty, Watch

_MOST_RESULTS = 6
_MOST_OUTLINES = 4096
_PLANNING_RULE = "data-reuse"


class Listener(NamedTuple):
    """Hears what is known before a review is complete."""

    repaired: Callable[[], None]
    """The compiler accepts the file, and did not the last time."""
    found: Callable[[Review], None]
    """The findings, before their fixes have been compiled."""


class _Done(NamedTuple):
    job: Job
    options: Options
    stamps: Stamps | None
    """None if another try may end differently."""
    review: Review
    explainer: Explainer | None
    program: Program
    """Of the files as they were given."""
    findings: Mapping[Hashable, list[Finding]]
    has_failed: bool

    def holds(self) -> bool:
        return self.stamps is not None and self.stamps.hold()


class Reviewer:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._memo = WarmMemo()
        self._outline = lru_cache(_MOST_OUTLINES)(outline)
        self._done: dict[tuple[frozenset[Path], bool], _Done] = {}

    def review(
        self, request: Request, casualties: Mapping[Path, Casualty], listener: Listener
    ) -> Review:
        """Bad options, and a bad configuration for the file, raise `AnnotateError`."""
        jobs, refused = self._plan(request)
        path = _real(request.path)
        data = request.buffers[request.path]
        own = FileResult(path, data, data)
        own = next((_with_real_paths(f) for f in refused if _real(f.path) == path), own)
        parts = [Review({path: own}, {path: own.before})]
        if len(jobs) > 1:
            listener = listener._replace(found=lambda _: None)
        self._memo.follow(located(request.path), listener.repaired)
        for job in jobs:
            parts.append(self._run(job, request.options, casualties, listener.found).review)
        return _merged(parts, path)

    def explain(
        self, request: Request, casualties: Mapping[Path, Casualty], offset: int
    ) -> Explanation | None:
        for job in self._plan(request)[0]:
            explainer = self._run(job, request.options, casualties, lambda _: None).explainer
            path = next(p for p in job.members if _real(p) == _real(request.path))
            self._watch([path])
            with deep_recursion():
                source, name = Source(path, job.contents[path]), job.members[path].name
                if found := explainer and explainer.explain(source, name, offset):
                    return _explanation_with_real_paths(found)
        return None

    def _plan(self, request: Request) -> tuple[list[Job], list[FileResult]]:
        """The file's jobs, and the results for the files that cannot be read."""
        path, buffers, options = request
        own = {path: buffers[path]}
        if Exclusion(configured=Configurations(options).excludes).covers(located(path)):
            return [], []
        try:
            jobs, refused = self._jobs({**own, **buffers}, options)
        except AnnotateError:  # the fault may lie in the project of another open file
            sound = {p: data for p, data in buffers.items() if self._can_plan(p, data, options)}
            jobs, refused = self._jobs({**own, **sound}, options)
        if not jobs and len(buffers) > 1 and path.suffix not in HEADERS:
            jobs, refused = self._jobs(own, options)
        if path.suffix in HEADERS:  # most cannot be parsed alone, and need not be
            jobs = [job for job in jobs if _is_editable(job) or not _is_main(job, path)]
        return jobs, refused

    def _jobs(
        self, buffers: Mapping[Path, bytes], options: Options
    ) -> tuple[list[Job], list[FileResult]]:
        """Those that hold the first of the buffers."""
        project = Project(options)
        project.give_texts({Path(os.path.relpath(p)): data for p, data in buffers.items()})
        project.add_context()
        jobs = Planner(project, lambda file: self._outline(file.data)).jobs()
        path = _real(next(iter(buffers)))
        given = ([p for p, member in job.members.items() if member.given] for job in jobs)
        own = [job for job, paths in zip(jobs, given, strict=True) if path in map(_real, paths)]
        return own, project.failures

    def _can_plan(self, path: Path, data: bytes, options: Options) -> bool:
        try:
            self._jobs({path: data}, options)
        except AnnotateError:
            return False
        return True

    def _run(
        self,
        job: Job,
        options: Options,
        casualties: Mapping[Path, Casualty],
        on_found: Callable[[Review], None],
    ) -> _Done:
        """A failure does not displace the last result, since the edit is often undone."""
        files = frozenset(job.members)
        sound, failed = (self._done.get((files, has_failed)) for has_failed in (False, True))
        done = next(
            (x for x in (sound, failed) if x and x[:2] == (job, options) and x.holds()), None
        )
        if done is None:
            self._watch(job.contents)
            try:
                with deep_recursion():
                    if sound is not None and sound.options == options and not casualties:
                        self._carry_over(sound, job)
                    done = self._compute(job, options, casualties, on_found)
            finally:
                self._memo.findings.clear()
        if done.stamps is not None:
            key = files, done.has_failed
            self._done.pop(key, None)
            self._done[key] = done
        if len(self._done) > _MOST_RESULTS:
            del self._done[next(iter(self._done))]
        return done

    def _carry_over(self, last: _Done, job: Job) -> None:
        """Puts the last findings in the memo, if the edit since then cannot have changed them."""
        if last.job.members != job.members or not last.holds():
            return
        edited = [path for path, data in job.contents.items() if data != last.job.contents[path]]
        if len(edited) == 1 and not any(b"__LINE__" in data for data in job.contents.values()):
            old, new = (
                self._memo.source(edited[0], x.contents[edited[0]]) for x in (last.job, job)
            )
            after = partial(self._program, job, last.options, ())
            if hunk := inert_hunk(old, new, last.program, after):
                self._memo.findings.update(relocated(last.findings, old, hunk, self._memo.source))

    def _program(self, job: Job, options: Options, failed: Collection[Path]) -> Program:
        units = Versions(job, failed, self._memo, self._watch).units()
        return Program(units, Library(Scope(job, options).options.function_effects))

    def _compute(
        self,
        job: Job,
        options: Options,
        casualties: Mapping[Path, Casualty],
        on_found: Callable[[Review], None],
    ) -> _Done:
        """The second run finds the rules' work in the memo, and adds what has to be compiled."""
        started, memo, itemized = moment(), self._memo, replace(options, itemize=True)
        memo.checks = False
        pipeline = Pipeline(job, options, Setting(memo, self._watch, casualties, True))
        wider = _with_partners(job, pipeline.needs())
        outcome = Selection(wider, pipeline, None).outcome()
        if pipeline.changes() and all(len(member.builds) < 2 for member in job.members.values()):
            on_found(replace(_review(job, outcome), is_checked=False))
        memo.checks, findings = True, dict(memo.findings)
        lacks_header = any("file not found" in finding.message for finding in outcome.findings)
        is_repeatable = pipeline.is_repeatable and not lacks_header
        if pipeline.changes() or any(finding.rule != "input" for finding in outcome.findings):
            computed = Rewriter(itemized, False, memo)(wider, casualties, self._watch)
            outcome, is_repeatable = computed.outcome, is_repeatable and computed.is_repeatable
        review = _review(job, outcome)
        program = self._program(job, options, pipeline.failed)
        review = replace(review, hint_places=dict(_hint_places(job, review, program)))
        stamps = Stamps(pipeline.headers_read, started) if is_repeatable else None
        explainer = _explainer(pipeline, outcome)
        return _Done(
            job, options, stamps, review, explainer, program, findings, bool(pipeline.failed)
        )


def _hint_places(
    job: Job, review: Review, program: Program
) -> Iterator[tuple[Diagnostic, tuple[HintPlace, ...]]]:
    members = {_real(path): path for path in job.members}
    for finding in (finding for file in review.files.values() for finding in file.findings):
        if finding.rule != "input" and finding.path in members:
            yield finding, hint_places(program.units, members[finding.path], finding.line)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_editable(job: Job) -> bool:
    return any(member.editable for member in job.members.values())


def _is_main(job: Job, path: Path) -> bool:
    return _real(next(iter(job.members))) == _real(path)


def _with_partners(job: Job, needs: Mapping[Path, frozenset[Path]]) -> Job:
    """An editor can change a file that is not open, so no fix is held back for want of one."""
    members = dict(job.members)
    for group in (group for path, group in needs.items() if job.members[path].given):
        members.update({path: members[path]._replace(given=True) for path in group})
    return job._replace(members=members)


def _explainer(pipeline: Pipeline, outcome: Outcome) -> Explainer | None:
    if not pipeline.analyses:
        return None
    if _PLANNING_RULE not in pipeline.analyses:
        return Explainer([*pipeline.analyses.values()][-1], pipeline.locate, None)
    proposed = {
        (x.path, x.line) for x in outcome.findings if x.rule == _PLANNING_RULE and x.fixable
    }
    return Explainer(pipeline.analyses[_PLANNING_RULE], pipeline.locate, proposed)


def _review(job: Job, outcome: Outcome) -> Review:
    files = map(_with_real_paths, outcome.files)
    return Review(
        {file.path: file for file in files},
        {_real(path): data for path, data in job.contents.items()},
        tuple(frozenset(map(_real, group)) for group in outcome.linked),
    )


def _with_real_paths(file: FileResult) -> FileResult:
    findings = (
        replace(x, path=_real(x.path), fix=tuple(replace(r, path=_real(r.path)) for r in x.fix))
        for x in file.findings
    )
    return replace(file, path=_real(file.path), findings=tuple(findings))


def _explanation_with_real_paths(found: Explanation) -> Explanation:
    variables = (
        entry._replace(kernel=replace(entry.kernel, path=_real(entry.kernel.path)))
        for entry in found.variables
    )
    return replace(found, variables=tuple(variables))


def _merged(parts: list[Review], path: Path) -> Review:
    """A file that several programs share is edited by none. Their other files may be in more."""
    if len(parts) == 2:
        return parts[1]
    findings = (finding for part in parts for finding in part.files[path].findings)
    own = replace(parts[0].files[path], findings=tuple(dict.fromkeys(findings)))
    return Review(
        {path: own},
        {name: data for part in parts for name, data in part.texts.items()},
        hint_places={key: at for part in parts for key, at in part.hint_places.items()},
    )
