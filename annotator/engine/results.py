"""What a run gives back."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..edits.diff import unified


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

    def __str__(self) -> str:
        where = f"{self.path}:{self.line}:{self.column}"
        text = f"{where}: {self.severity}: {self.message} [{self.rule}]"
        return f"{text}\n  help: {self.help}" if self.help else text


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


@dataclass(frozen=True)
class Outcome:
    files: tuple[FileResult, ...]
    linked: tuple[frozenset[Path], ...] = ()
    """Disjoint sets of files whose changes are right only together."""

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
