"""Carries the rules' findings over an inert edit, to the texts that the next run will meet."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from enum import Enum
from pathlib import Path
from typing import Any

from ..edits.findings import Edit, Finding, Fix
from ..edits.lines import one_level
from ..ir.source import Source, Span
from .inert_edits import Hunk
from .registry import all_rules

# The others read functions that have no trace, and copy the author's text.
_RULES = ("map-check", "missing-map", "data-reuse")
_CONTEXTS = (0, 16, 64, 256, 1024)
_SPELT_PLACE = re.compile(r"line \d|:\d+:\d")


class _Disturbed(Exception):
    """The findings may depend on the edit."""


def relocated(
    known: Mapping[Hashable, list[Finding]],
    old: Source,
    hunk: Hunk,
    source: Callable[[Path, bytes], Source],
) -> Iterator[tuple[Hashable, list[Finding]]]:
    """Entries for `Memo.findings`. One for a text that does not come about is merely not used."""
    rules = [all_rules()[name] for name in _RULES]
    checks = {
        x for rule in rules for x in (rule.run, rule.retract, rule.without and rule.without[1])
    }
    for key, findings in known.items():
        assert isinstance(key, tuple)
        check, *_, state = key
        version = next((x for x in state if isinstance(x, Source) and x.path == old.path), None)
        if check in checks and version is not None:
            with suppress(_Disturbed):
                move = _Move(version, _found_in(version, old, hunk), source)
                moved = tuple(move.new if part is version else part for part in state)
                yield (*key[:-1], moved), list(map(move.of, findings))


def _found_in(version: Source, original: Source, hunk: Hunk) -> Hunk:
    """The rules' own edits have shifted it, so it is sought by the text round it."""
    for width in _CONTEXTS:
        start = max(hunk.start - width, 0)
        text = original.data[start : hunk.end + width]
        at = version.data.find(text)
        if at >= 0 and all(x.data.find(text) == x.data.rfind(text) for x in (version, original)):
            return Hunk(hunk.start + at - start, hunk.end + at - start, hunk.text)
    raise _Disturbed


class _Move:
    def __init__(self, old: Source, hunk: Hunk, source: Callable[[Path, bytes], Source]) -> None:
        self._old, self._hunk = old, hunk
        self.new = source(old.path, old.data[: hunk.start] + hunk.text + old.data[hunk.end :])
        self._fixes: dict[Fix, Fix] = {}
        if one_level(old, "") != one_level(self.new, ""):
            raise _Disturbed

    def _offset(self, offset: int) -> int:
        if self._hunk.start < offset < self._hunk.end:
            raise _Disturbed
        shift = len(self.new.data) - len(self._old.data)
        return offset if offset <= self._hunk.start else offset + shift

    def of(self, value: Any) -> Any:
        """What it does not know how to move counts as disturbed."""
        match value:
            case Span() | Edit() if value.source is not self._old:
                return self._placed(value, value.source, value.start, value.end)
            case Edit() if value.start <= self._hunk.end and self._hunk.start <= value.end:
                raise _Disturbed
            case Span() | Edit():
                return self._placed(value, self.new, *map(self._offset, value[1:3]))
            case Source():
                return self.new if value is self._old else value
            case Fix():
                if value not in self._fixes:
                    self._fixes[value] = self._rebuilt(value)
                return self._fixes[value]
            case Finding():
                return self._rebuilt(value)
            case str() if not _SPELT_PLACE.search(value):
                return value
            case None | bool() | Enum():
                return value
            case _ if type(value) in (tuple, frozenset):
                return type(value)(map(self.of, value))
        raise _Disturbed

    def _placed(self, value: Span | Edit, source: Source, start: int, end: int) -> Span | Edit:
        return type(value)(source, start, end, self.of(value[3]))

    def _rebuilt(self, value: Any) -> Any:
        return replace(value, **{x.name: self.of(getattr(value, x.name)) for x in fields(value)})
