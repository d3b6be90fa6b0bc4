"""What a run gives back."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..edits.diff import unified


@dataclass(frozen=True)
class Replacement:
    """Of a range of bytes in a file as it was given."""

    path: Path
    start: int
    end: int
    text: str
    """Bytes that are not UTF-8 are kept as surrogates."""


@dataclass(frozen=True)
class Diagnostic:
    path: Path
    line: int
    column: int
    severity: str
    """`error`, `warning` or `note`."""
    message: str
    rule: str
    """A rule's name, or `input` for a file that could not be read, parsed or written."""
    help: str | None = None
    fixable: bool = False
    saving: str | None = None
    """The bytes copied before and after its change, as in `2*steps*n*8 bytes -> 2*n*8`."""
    fix: tuple[Replacement, ...] = ()
    """With `Options.itemize`: its change and all that it needs, which is right without the rest.

    If the finding is not `fixable`, this is a fix that only `--unsafe-fixes` would apply.
    """

    def __str__(self) -> str:
        where = f"{self.path}:{self.line}:{self.column}"
        head = f"{where}: {self.severity}: {self.message} [{self.rule}]"
        return "\n  ".join([head, *self.details])

    @property
    def details(self) -> list[str]:
        """The lines that follow the message."""
        parts = (("copies", self.saving), ("help", self.help))
        return [f"{label}: {text}" for label, text in parts if text]


@dataclass(frozen=True)
class FileResult:
    path: Path
    before: bytes
    after: bytes
    findings: tuple[Diagnostic, ...] = ()
    failed: bool = False
    """It could not be read, parsed or written, and is as it was."""

    @property
    def changed(self) -> bool:
        return self.before != self.after

    def diff(self) -> bytes:
        return unified(self.path, self.before, self.after)


class Basis(NamedTuple):
    """The files that one job changed, and all that it read of the project to do so."""

    changed: frozenset[Path]
    inputs: Mapping[Path, bytes]


class Work(NamedTuple):
    """How many files were analysed, and for how many the cache had the result."""

    analysed: int = 0
    cached: int = 0


@dataclass(frozen=True)
class Outcome:
    files: tuple[FileResult, ...]
    linked: tuple[frozenset[Path], ...] = ()
    """Disjoint sets of files whose changes are right only together."""
    bases: tuple[Basis, ...] = field(default=(), compare=False, repr=False)
    work: Work = field(default=Work(), compare=False)
    overtaken: bool = False
    """Set by writing: some file had changed since it was read, so a new run may do better."""

    @property
    def findings(self) -> tuple[Diagnostic, ...]:
        return tuple(finding for file in self.files for finding in file.findings)

    @property
    def changed(self) -> bool:
        return any(file.changed for file in self.files)

    @property
    def failed(self) -> bool:
        return any(file.failed for file in self.files)


def input_error(path: Path, message: str, advice: str | None = None) -> Diagnostic:
    return Diagnostic(path, 1, 1, "error", message, "input", advice)


def failure(path: Path, data: bytes, message: str, advice: str | None = None) -> FileResult:
    return FileResult(path, data, data, (input_error(path, message, advice),), failed=True)


def disjoint(groups: Iterable[Collection[Path]]) -> tuple[frozenset[Path], ...]:
    """Merges the groups that overlap, and drops those of one file."""
    group_of: dict[Path, set[Path]] = {}
    for group in (group for group in groups if len(group) > 1):
        parts = [group_of.setdefault(path, {path}) for path in sorted(group)]
        largest = max(parts, key=len)
        for part in (part for part in parts if part is not largest):
            largest |= part
            group_of.update(dict.fromkeys(part, largest))
    return tuple(frozenset(group) for group in {id(g): g for g in group_of.values()}.values())
