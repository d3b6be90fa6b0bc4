"""What one process keeps from one pipeline to the next."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from ..edits.findings import Finding
from ..frontend.libclang import Parse
from ..frontend.units import Frontend
from ..ir.source import Source
from ..ir.statements import Unit

_MOST_UNITS = 500


class Reading(NamedTuple):
    """What a parse is given."""

    flags: tuple[str, ...]
    sources: tuple[Source, ...]
    """The file to parse, then those of the job that it may include."""


class Memo:
    def __init__(self) -> None:
        self._sources: WeakValueDictionary[tuple[Path, bytes], Source] = WeakValueDictionary()
        self._units: dict[Reading, Unit] = {}
        self.findings: dict[Hashable, list[Finding]] = {}
        """What each rule found in each state of the current job's files."""

    def source(self, path: Path, data: bytes) -> Source:
        """One object for one text, so that what was found in it holds when the text comes back."""
        return self._sources.setdefault((path, data), Source(path, data))

    def read(self, path: str, arguments: Sequence[str], contents: Mapping[str, bytes]) -> Parse:
        return Parse(path, arguments, contents)

    def check(self, reading: Reading, frontend: Frontend) -> None:
        """Raises `ParseError` if a rewritten file does not compile."""
        frontend.check(reading.sources[0])

    def unit(self, key: Reading, parse: Callable[[], Unit], may_change: bool) -> Unit:
        """Keeps those that many programs may link. The least recently used goes first."""
        if may_change:
            return parse()
        unit = self._units[key] = self._units.pop(key) if key in self._units else parse()
        if len(self._units) > _MOST_UNITS:
            del self._units[next(iter(self._units))]
        return unit
