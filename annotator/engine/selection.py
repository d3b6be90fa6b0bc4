"""Narrows what a job would do to all its files down to the files that the user gave."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..spelling import listing
from .diagnostics import first_difference
from .generated import generated_lines
from .pipeline import Pipeline
from .project.jobs import Job
from .results import Diagnostic, FileResult, Outcome, disjoint

_MOST_NAMES = 5


class Selection:
    def __init__(self, job: Job, pipeline: Pipeline, veto: str | None) -> None:
        """A `veto` is the reason why nothing may be changed."""
        self._members = job.members
        self._contents = job.contents
        self._changes = pipeline.changes()
        self._veto = veto
        self._rule = pipeline.maintainer
        self._needs = pipeline.needs()
        self._partners = pipeline.partners
        self._split = {
            path: group
            for path, group in self._needs.items()
            if len({job.members[other].given for other in group}) > 1
        }
        """The files whose changes would be written by halves."""
        self._given = [path for path, member in job.members.items() if member.given]
        self.written = {
            path: data
            for path, data in self._changes.items()
            if job.members[path].given and path not in self._split and not veto
        }
        self._results = pipeline.results(self.written)

    def outcome(self) -> Outcome:
        """What concerns the other files comes with the given file that is nearest to them."""
        extra: dict[Path, list[Diagnostic]] = {path: [] for path in self._given}
        includer = {header: path for path in self._given for header in self._members[path].includes}
        for path in (path for path in self._members if path not in extra):
            owner = includer.get(path, self._given[0])
            extra[owner] += self._about_other(path, is_included=path in includer)
        files = (self._for_given(path, extra[path]) for path in self._given)
        groups = disjoint(self._needs[path] for path in self.written)
        linked = (frozenset(self._members[path].name for path in group) for group in groups)
        return Outcome(tuple(files), tuple(linked))

    def _for_given(self, path: Path, extra: list[Diagnostic]) -> FileResult:
        result = self._results[path]
        if path in self._changes and path not in self.written:
            kept = [finding for finding in result.findings if not finding.fixable]
            result = replace(result, after=result.before, findings=(self._withheld(path), *kept))
        return replace(result, findings=(*result.findings, *extra))

    def _withheld(self, path: Path) -> Diagnostic:
        severity, state = "note", "left unchanged"
        if self._is_stale(path):
            severity, state = "error", "its generated lines are stale, but it is left unchanged"
        if self._veto:
            advice = "name one build with `--isolated -- FLAGS`, if the others do not offload"
            return self._at_change(path, severity, f"{state}: {self._veto}", advice)
        others = sorted(p for p in self._split[path] if not self._members[p].given)
        names = [f"`{self._members[other].name}`" for other in others]
        shown = names if len(names) <= _MOST_NAMES else [*names[:_MOST_NAMES], "more"]
        message = f"{state}: its changes need others in {listing(shown)}"
        return self._at_change(path, severity, message, self._command(path))

    def _about_other(self, path: Path, is_included: bool) -> Iterator[Diagnostic]:
        member, result = self._members[path], self._results[path]
        if result.failed:
            error = result.findings[0]
            severity, effect = "note", "is not taken into account"
            if member.dependent:
                severity, effect = "warning", "has generated lines that cannot be checked"
            message = f"`{member.name}` {effect}: {error.message}"
            yield replace(error, severity=severity, message=message)
            return
        concerned = member.dependent or self._is_awaited(path) or self._serves_a_region(path)
        if concerned and self._is_stale(path) and not self._veto:
            message = f"the generated data directives in `{member.name}` have gone stale"
            yield self._at_change(path, "error", message, self._command(path))
        elif is_included and path in self._changes and not (self._is_awaited(path) or self._veto):
            message = "left unchanged: this header has changes too, and was not given"
            yield self._at_change(path, "note", message, self._command(path))
        if is_included:
            yield from (finding for finding in result.findings if not finding.fixable)

    def _is_awaited(self, path: Path) -> bool:
        """Whether a given file is held back for want of it."""
        return any(path in self._split.get(given, ()) for given in self._given)

    def _is_stale(self, path: Path) -> bool:
        before = generated_lines(self._contents[path])
        after = generated_lines(self._changes[path]) if path in self._changes else before
        return before != after and (bool(before) or self._serves_a_region(path))

    def _serves_a_region(self, path: Path) -> bool:
        """Whether its first generated lines would be for a region that another file has already."""
        others = self._partners(path) if path in self._changes else ()
        first = not generated_lines(self._contents[path])
        return first and any(generated_lines(self._contents[other]) for other in others)

    def _at_change(self, path: Path, severity: str, message: str, advice: str) -> Diagnostic:
        line = first_difference(self._contents[path], self._changes[path])
        return Diagnostic(self._members[path].name, line, 1, severity, message, self._rule, advice)

    def _command(self, path: Path) -> str:
        names = sorted(str(self._members[p].name) for p in self._needs.get(path, [path]))
        return (
            f"rewrite {'them together' if len(names) > 1 else 'it'}: annotate {shlex.join(names)}"
        )
