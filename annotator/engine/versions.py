"""The files of a job as the rules edit them, and the units parsed from them."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

from ..edits.findings import Edit
from ..edits.history import History
from ..frontend.errors import ParseError
from ..frontend.flags import language
from ..frontend.units import Frontend
from ..ir.source import Source
from ..ir.statements import Unit
from .faults import Abandoned, guarded
from .memo import Memo, Reading
from .project.jobs import Job, Role
from .registry import all_rules
from .workers import Watch


class Versions:
    def __init__(self, job: Job, failed: Collection[Path], memo: Memo, watch: Watch) -> None:
        """The `failed` files are left out."""
        self._members = job.members
        self._memo = memo
        self._watch = watch
        self._real_path = lru_cache(None)(os.path.realpath)
        self._by_real_path = {self._real_path(path): path for path in job.contents}
        self._flags = {path: m.builds[0] for path, m in job.members.items() if m.builds}
        self._includes: dict[Path, dict[Path, None]] = {}
        """For each file that was parsed, those of the job that it really includes."""
        self._units: dict[Path, Unit] = {}
        self.histories = {
            path: History(memo.source(path, data), memo.source)
            for path, data in job.contents.items()
        }
        self.errors: dict[Path, ParseError] = {}
        self.faults: dict[Path, Abandoned] = {}
        self.outside: set[str] = set()
        """Every header that a parse has read from the disk."""
        self.frozen: dict[Path, Path] = {}
        """For each header that may not be edited, an includer in which it cannot be seen."""
        self._parse_originals(failed)

    def _parse_originals(self, failed: Collection[Path]) -> None:
        for path, member in self._members.items():
            if member.role is Role.UNIT:
                self._admit(path, failed)
        covered = {*self.frozen, *(p for found in self._includes.values() for p in found)}
        spares = [path for path, member in self._members.items() if member.role is Role.SPARE]
        for path in sorted(spares, key=lambda path: -len(self._members[path].includes)):
            if path not in covered:
                self._admit(path, failed)
                covered.update(self._includes.get(path, ()), self.frozen)
        included = {path for found in self._includes.values() for path in found}
        for path, found in self._includes.items():
            for inactive in included.intersection(self._members[path].includes) - found.keys():
                self.frozen.setdefault(inactive, path)
        self._headers = included - self.frozen.keys()

    def _admit(self, path: Path, failed: Collection[Path]) -> None:
        member = self._members[path]
        try:
            if path not in failed:
                with guarded([path]):
                    self._units[path] = self._parse_original(path)
                return
        except ParseError as error:
            self.errors[path] = error
            self.outside.update(name for name in error.includes if self._member(name) is None)
        except Abandoned as fault:
            self.faults[path] = fault
        if member.role is Role.UNIT:
            for header in (*member.includes, *member.presumed):
                self.frozen.setdefault(header, path)

    def _parse_original(self, path: Path) -> Unit:
        try:
            return self._parse(path)
        except ParseError as as_c:
            if path.suffix != ".h" or language(path, self._flags[path]) != "c":
                raise
            self._flags[path] += ("-x", "c++")
            try:
                return self._parse(path)
            except ParseError as as_cxx:
                raise max(as_c, as_cxx, key=lambda error: error.span.start) from None

    def _member(self, name: str) -> Path | None:
        return self._by_real_path.get(self._real_path(name))

    def _sources_for(self, path: Path) -> dict[Path, Source]:
        member = self._members[path]
        paths = (path, *member.includes, *member.presumed, *self._includes.get(path, ()))
        return {path: self.histories[path].current for path in paths}

    def _frontend(self, path: Path, sources: Iterable[Source]) -> Frontend:
        self._watch([path])
        rules = tuple(all_rules())
        return Frontend(self._flags[path], sources, rules, self._memo.read)

    def _parse(self, path: Path) -> Unit:
        sources = self._sources_for(path)

        def parse() -> Unit:
            return self._frontend(path, sources.values()).parse(sources[path])

        may_change = any(self._members[known].editable for known in sources)
        unit = self._memo.unit(
            Reading(self._flags[path], tuple(sources.values())), parse, may_change
        )
        inside = {name: self._member(name) for name in unit.includes}
        self.outside.update(name for name, known in inside.items() if known is None)
        self._includes[path] = dict.fromkeys(p for p in inside.values() if p and p != path)
        # A header that the lines did not lead to was read from the disk, and not as it is now.
        return unit if self._includes[path].keys() <= sources.keys() else self._parse(path)

    @property
    def parsed(self) -> list[Path]:
        return list(self._includes)

    def state(self) -> tuple[object, ...]:
        """Equal only if the rules would see the same."""
        sources = (history.current for history in self.histories.values())
        return *((path, self._flags[path]) for path in self._includes), *sources

    def units(self) -> list[Unit]:
        for path in self.parsed:
            if path not in self._units:
                with guarded([path], rewritten=True):
                    self._units[path] = self._parse(path)
        return [self._units[path] for path in self._includes]

    def headers(self) -> list[Source]:
        """The included files that may be edited."""
        return [self.histories[p].current for p in self._headers if self._is_editable(p)]

    def read_only(self) -> list[Source]:
        return [self.histories[p].current for p in self._includes if not self._is_editable(p)]

    def _is_editable(self, path: Path) -> bool:
        seen = path in self._includes or path in self._headers
        return seen and self._members[path].editable and path not in self.frozen

    def may_edit(self, source: Source) -> bool:
        return self._is_editable(source.path) and self.histories[source.path].current is source

    def apply(self, edits: Iterable[Edit]) -> None:
        by_file: dict[Path, list[Edit]] = {}
        for edit in edits:
            by_file.setdefault(edit.source.path, []).append(edit)
        for path, own in by_file.items():
            self.histories[path].apply(own)
        for path in self._affected_by(by_file):
            self._units.pop(path, None)

    def _affected_by(self, paths: Collection[Path]) -> list[Path]:
        return [
            path
            for path, included in self._includes.items()
            if any(file in paths for file in (path, *included))
        ]

    def changes(self) -> dict[Path, bytes]:
        pairs = self.histories.items()
        return {path: h.current.data for path, h in pairs if h.current is not h.versions[0]}

    def check_results(self) -> None:
        for path in self._affected_by(self.changes()):
            if path not in self._units:
                reading = Reading(self._flags[path], tuple(self._sources_for(path).values()))
                with guarded([path], rewritten=True):
                    self._memo.check(reading, self._frontend(path, reading.sources))
