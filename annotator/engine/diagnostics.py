"""Turns the findings of a pipeline into results, placed in the version that the reader has."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..edits.findings import Edit, Finding
from ..edits.history import History
from ..frontend.errors import ParseError
from ..ir.source import Span, decode
from .project.jobs import Job
from .results import Diagnostic, FileResult, Replacement

_NEEDS_FLAG = "`--unsafe-fixes` applies the fix"


class Position(NamedTuple):
    path: Path
    line: int
    column: int


class Reported(NamedTuple):
    rule: str
    finding: Finding
    fixed: bool
    withheld: bool = False
    """Its fix is unsafe, and was not asked for."""
    edits: tuple[Edit, ...] = ()
    """Of the files as they were given, where findings are itemized."""


class Locator:
    def __init__(
        self, job: Job, histories: Mapping[Path, History], rewritten: Collection[Path]
    ) -> None:
        """The reader has the new text of the `rewritten` files, and the old text of the rest."""
        self._members = job.members
        self._histories = histories
        self._rewritten = rewritten

    def locate(self, span: Span) -> Position:
        source, offset = span.source, span.start
        history = self._histories.get(source.path)
        if history is not None and source in history.versions:
            target = history.versions[-1 if source.path in self._rewritten else 0]
            name = self._members[source.path].name
            source, offset = target, history.translate(source, offset, target)
        else:
            name = Path(os.path.relpath(source.path)) if source.path.is_absolute() else source.path
        return Position(name, source.line(offset), source.column(offset))

    def parse_error(self, path: Path, error: ParseError) -> Diagnostic:
        name = self._members[path].name
        included = f" (included from {name})" if error.span.source.path != path else ""
        position = self.locate(error.span)
        return Diagnostic(*position, "error", error.message + included, "input", error.advice)

    def diagnostic(self, reported: Reported) -> Diagnostic:
        finding = reported.finding
        position = self.locate(finding.span)

        def spell(part: str | Span) -> str:
            if isinstance(part, str):
                return part
            path, line, _ = self.locate(part)
            return f"line {line}" if path == position.path else f"{path}:{line}"

        message = "".join(map(spell, finding.message))
        advice = finding.advice
        if reported.withheld and "--unsafe-fixes" not in (advice or ""):
            advice = f"{advice}; {_NEEDS_FLAG}" if advice else _NEEDS_FLAG
        severity = finding.severity.value
        return Diagnostic(
            *position,
            severity,
            message,
            reported.rule,
            advice,
            reported.fixed,
            "".join(map(spell, finding.saving)) or None,
            self._replacements(reported.edits),
        )

    def _replacements(self, edits: Iterable[Edit]) -> tuple[Replacement, ...]:
        """In order. Insertions at one place become one, so that nobody has to know their order."""
        found: list[Replacement] = []
        for source, start, end, text in sorted(edits, key=lambda e: (e.source.path, *e[1:3])):
            name = self._members[source.path].name
            if found and (found[-1].path, found[-1].end) == (name, start):
                start, text = found[-1].start, found.pop().text + text
            found.append(Replacement(name, start, end, text))
        return tuple(found)

    def result(
        self, path: Path, reports: Sequence[Reported], maintainer: str, rest: Iterable[Edit]
    ) -> FileResult:
        """`maintainer` is the rule to name for the `rest`: changes that no finding explains."""
        history, name = self._histories[path], self._members[path].name
        before, after = history.versions[0].data, history.current.data
        had = re.sub(r"\s*\\\r?\n\s*", " ", decode(before)) if reports else ""

        def is_news(finding: Finding) -> bool:
            if finding.adds:
                return after != before and not all(line in had for line in finding.adds)
            edited = {edit.source.path for edit in finding.fix.edits} if finding.fix else set()
            return after != before or path not in edited

        news = (entry for entry in reports if not entry.fixed or is_news(entry.finding))
        found = list(dict.fromkeys(map(self.diagnostic, news)))
        if after != before and not any(entry.fixable for entry in found):
            message = "bring the generated data directives up to date"
            line, fix = first_difference(before, after), self._replacements(rest)
            found.append(
                Diagnostic(name, line, 1, "warning", message, maintainer, fixable=True, fix=fix)
            )
        found.sort(key=lambda entry: (entry.path != name, entry.line, entry.column))
        return FileResult(name, before, after, tuple(found))


def first_difference(before: bytes, after: bytes) -> int:
    pairs = enumerate(zip(before.splitlines(), after.splitlines(), strict=False), 1)
    return next((number for number, (old, new) in pairs if old != new), 1)
