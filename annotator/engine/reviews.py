"""What an editor is told of the files that it has open. Paths are absolute, without links."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .conversions import Conversion
from .options import Options
from .results import Diagnostic, FileResult
from .tables import Place, VariableClass


class Request(NamedTuple):
    path: Path
    buffers: Mapping[Path, bytes]
    """The text of every open file, this one too."""
    options: Options


class HintPlace(NamedTuple):
    """Where an `ignore` hint would cover a finding."""

    offset: int
    """The start of a line."""
    indentation: str
    function: str | None
    """None if it covers a statement."""


@dataclass(frozen=True)
class Review:
    """Of one open file, and of those that are analysed with it."""

    files: Mapping[Path, FileResult]
    """The open ones, and those that must change with them."""
    texts: Mapping[Path, bytes]
    """All of the project that it rests on."""
    linked: tuple[frozenset[Path], ...] = ()
    """Disjoint sets of files whose changes are right only together."""
    hint_places: Mapping[Diagnostic, tuple[HintPlace, ...]] = field(default_factory=dict)
    is_checked: bool = True
    """False until the rewritten files have been compiled. No fix may be applied before."""


class Home(NamedTuple):
    """Where an array lives between kernels."""

    where: str
    why: str
    help: str | None = None


class KernelVariable(NamedTuple):
    kernel: Place
    function: str
    variable: VariableClass
    homes: tuple[Home, ...]
    """One for each way in which it is called; none for a scalar."""


@dataclass(frozen=True)
class Explanation:
    """Of a kernel, by its variables; or of an array, by the kernels that use it."""

    array: str | None
    """None for a kernel."""
    start: int
    end: int
    variables: tuple[KernelVariable, ...]
    homes: tuple[Home, ...] = ()
    in_loop: bool = False
    conversion: Conversion | None = None
    """At a `fixed` hint. The fields above, but for the place, are then empty."""
