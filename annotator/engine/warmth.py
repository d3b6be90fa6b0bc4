"""The memo of a process that sees the same files again and again, a little changed each time."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ..frontend.errors import ParseError
from ..frontend.libclang import Parse
from ..frontend.preambles import Preambles
from ..frontend.stamps import Stamps, moment
from ..frontend.units import Frontend
from ..ir.statements import Unit
from .memo import Memo, Reading

_MOST_FILES = 500
_MOST_VERSIONS = 4
"""Of one file: as it is, without its generated lines, and after the rules that go before."""


class WarmMemo(Memo):
    def __init__(self) -> None:
        super().__init__()
        self.checks = True
        """Whether rewritten files are compiled. Findings can be shown before they are."""
        self._preambles = Preambles()
        self._versions: dict[Path, dict[Reading, tuple[Unit, Stamps]]] = {}
        self._checked: dict[Path, tuple[Reading, Stamps]] = {}
        self._errors: dict[Reading, ParseError] = {}
        """For one review only: a header that was missing may appear."""
        self._rejected: set[str] = set()
        self._edited = ""
        self._on_repair: Callable[[], None] | None = None

    def follow(self, path: Path, on_repair: Callable[[], None]) -> None:
        """Only this file gets a preamble. The callback hears if it has ceased to be rejected."""
        self._edited, self._on_repair = os.path.abspath(path), on_repair
        self._errors.clear()

    def read(self, path: str, arguments: Sequence[str], contents: Mapping[str, bytes]) -> Parse:
        if path != self._edited:
            return Parse(path, arguments, contents)
        parse = self._preambles.read(path, arguments, contents)
        self._judged(is_accepted=not parse.errors())
        return parse

    def _judged(self, is_accepted: bool) -> None:
        """Only the first verdict of a review is on the author's text."""
        on_repair, self._on_repair = self._on_repair, None
        if on_repair is not None and not is_accepted:
            self._rejected.add(self._edited)
        elif on_repair is not None and self._edited in self._rejected:
            self._rejected.remove(self._edited)
            on_repair()

    def check(self, reading: Reading, frontend: Frontend) -> None:
        path = reading.sources[0].path
        passed, stamps = self._checked.get(path, (None, None))
        if self.checks and not (passed == reading and stamps and stamps.hold()):
            super().check(reading, frontend)
            for _, stamps in self._versions.get(path, {}).values():
                self._checked[path] = reading, stamps

    def unit(self, key: Reading, parse: Callable[[], Unit], may_change: bool) -> Unit:
        """The least recently used goes first."""
        path = key.sources[0].path
        versions = self._versions[path] = self._versions.pop(path, {})
        unit, stamps = versions.pop(key, (None, None))
        if unit is None or stamps is None or not stamps.hold():
            started = moment()
            unit = self._parsed(key, parse)
            stamps = Stamps(unit.includes, started)
        elif str(path) == self._edited:
            self._judged(is_accepted=True)
        versions[key] = unit, stamps
        if len(versions) > _MOST_VERSIONS:
            del versions[next(iter(versions))]
        if len(self._versions) > _MOST_FILES:
            oldest = next(iter(self._versions))
            del self._versions[oldest]
            self._checked.pop(oldest, None)
        return unit

    def _parsed(self, key: Reading, parse: Callable[[], Unit]) -> Unit:
        if key not in self._errors:
            try:
                return parse()
            except ParseError as error:
                self._errors[key] = error
        raise self._errors[key]
