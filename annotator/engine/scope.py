"""Which rules run on a job, on which of its files, and with what settings."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..analysis.plan.anchors import ignores
from ..ir.statements import Unit
from .options import Options
from .project.jobs import Job
from .registry import selected_rules


class Scope:
    def __init__(self, job: Job, options: Options) -> None:
        members = {p: m for p, m in job.members.items() if m.editable} or job.members
        found = {member.configuration for member in members.values()}
        outermost_first = sorted(found, key=lambda c: (not c.path, len(str(c.path)), str(c.path)))
        settled = {entry: entry.under(options) for entry in outermost_first}
        names = {entry: {rule.name for rule in selected_rules(x)} for entry, x in settled.items()}
        self._selected = {path: names[member.configuration] for path, member in members.items()}
        effects = (line for entry in outermost_first for line in entry.function_effects)
        self.options = replace(
            next(iter(settled.values()), options),
            select=tuple(set[str]().union(*names.values())),
            extend_select=(),
            ignore=(),
            function_effects=(*effects, *options.function_effects),
        )
        """A program has one dialect, so the outermost configuration decides it."""
        self.rules = selected_rules(self.options)
        self._closed: dict[str, frozenset[Path]] = {}

    def read_hints(self, units: Iterable[Unit]) -> None:
        hints = [hint for unit in units for hint in unit.file_hints]
        for name in (rule.name for rule in self.rules):
            hinted = (hint.span.source.path for hint in hints if ignores(hint, name))
            off = (path for path, selected in self._selected.items() if name not in selected)
            self._closed[name] = frozenset((*hinted, *off))

    def closed_to(self, rule: str) -> frozenset[Path]:
        """The files that the rule neither edits nor reports on."""
        return self._closed.get(rule, frozenset())
