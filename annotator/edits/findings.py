"""What rules produce."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from ..ir.source import Source, Span


class Severity(str, Enum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class Edit(NamedTuple):
    """Replaces a byte range. Insertions at one offset keep the order in which they are given."""

    source: Source
    start: int
    end: int
    text: str


@dataclass(frozen=True, eq=False)
class Fix:
    """Edits that are applied whole or not at all. Several findings may share one."""

    edits: tuple[Edit, ...]
    linked: tuple[frozenset[Source], ...] = ()
    """Sets of files whose edits are right only together."""
    unsafe: bool = False
    """It changes what the program does, so it is applied only with `--unsafe-fixes`."""
    parts: tuple[tuple[Span, ...], ...] = ()
    """If it makes several data regions: for each, its start and the places of its other lines."""
    separable: bool = False
    """Its edits in one function need only those that it makes outside functions."""


Message = tuple[str | Span, ...]
"""Each span is shown as its line, once it is known which version of the file the reader has."""


@dataclass(frozen=True)
class Finding:
    severity: Severity
    span: Span
    message: Message
    """Empty for a change that only prepares another."""
    advice: str | None = None
    fix: Fix | None = None
    adds: tuple[str, ...] = ()
    """The lines that it writes. It is not reported if the file had them already."""
    saving: Message = ()
    """The bytes copied before and after, as in `2*steps*n*8 bytes -> 2*n*8`."""
