"""Converts between byte offsets and the protocol's positions."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property

from lsprotocol import types

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_SURROGATE = re.compile("[\ud800-\udfff]")
# The protocol knows no others; `str.splitlines` would also split at a form feed.
_LINE_END = re.compile(rb"\r\n|\n|\r")


def from_client(text: str) -> bytes:
    """Half a surrogate pair becomes a character that takes up the same room."""
    return _SURROGATE.sub("\ufffd", text).encode()


def decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


class Text:
    def __init__(self, data: bytes, encoding: str, *, on_disk: bool = False) -> None:
        """An editor does not count the byte-order mark of a file that it reads from the disk."""
        self.data = data
        self.encoding = encoding
        self._mark = len(_BYTE_ORDER_MARK) * data.startswith(_BYTE_ORDER_MARK)
        self._first = self._mark * on_disk

    @cached_property
    def _starts(self) -> list[int]:
        return [self._first, *(found.end() for found in _LINE_END.finditer(self.data))]

    @cached_property
    def lines(self) -> list[bytes]:
        """Without their ends."""
        return _LINE_END.split(self.data[self._first :])

    def _width(self, data: bytes) -> int:
        if self.encoding == types.PositionEncodingKind.Utf8 or data.isascii():
            return len(data)
        text = decoded(data)
        if self.encoding == types.PositionEncodingKind.Utf32:
            return len(text)
        return len(text) + sum(character > "\uffff" for character in text)

    def position(self, offset: int) -> types.Position:
        line = max(bisect_right(self._starts, offset) - 1, 0)
        return types.Position(line, self._width(self.data[self._starts[line] : offset]))

    def range(self, start: int, end: int) -> types.Range:
        return types.Range(self.position(start), self.position(end))

    def offset(self, position: types.Position) -> int:
        """A position past the end of its line means the end."""
        if position.line >= len(self.lines):
            return len(self.data)
        offset, left = self._starts[position.line], position.character
        for character in decoded(self.lines[position.line]):
            data = character.encode("utf-8", "surrogateescape")
            if (left := left - self._width(data)) < 0:
                break
            offset += len(data)
        return offset

    def rest_of_line(self, line: int, column: int) -> tuple[int, int]:
        """From a finding's place, counted from 1, without the blanks at either end."""
        index = min(line, len(self.lines)) - 1
        end = self._starts[index] + len(self.lines[index])
        start = min((self._starts[index] if index else self._mark) + column - 1, end)
        rest = self.data[start:end]
        if not rest.strip():
            return start, end
        return end - len(rest.lstrip()), start + len(rest.rstrip())

    def line_end(self, offset: int) -> str:
        """The kind in use there."""
        found = _LINE_END.search(self.data, offset) or _LINE_END.search(self.data)
        return found[0].decode() if found else "\n"

    def changed(self, change: types.TextDocumentContentChangeEvent) -> Text:
        start, end = 0, len(self.data)
        if isinstance(change, types.TextDocumentContentChangePartial):
            start, end = sorted(map(self.offset, (change.range.start, change.range.end)))
        return Text(self.data[:start] + from_client(change.text) + self.data[end:], self.encoding)
