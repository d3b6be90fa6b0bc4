"""Source files as bytes, and ranges within them."""

from __future__ import annotations

from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def decode(data: bytes) -> str:
    """Text that `encode` turns back into the same bytes, whatever the file's encoding."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class Source:
    """One version of one file. Offsets count bytes; lines and columns start at 1."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.data = data

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = [0]
        for line in self.data.splitlines(keepends=True):
            if line.endswith((b"\n", b"\r")):
                starts.append(starts[-1] + len(line))
        return starts

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def column(self, offset: int) -> int:
        return offset - self.line_start(offset) + 1

    def line_start(self, offset: int) -> int:
        start = self._line_starts[self.line(offset) - 1]
        skipped = start == 0 and self.data.startswith(BYTE_ORDER_MARK)
        return min(offset, len(BYTE_ORDER_MARK)) if skipped else start

    def next_line_start(self, offset: int) -> int:
        line = self.line(offset)
        return self._line_starts[line] if line < len(self._line_starts) else len(self.data)

    def indentation(self, offset: int) -> str:
        line = self.data[self.line_start(offset) : self.next_line_start(offset)]
        return decode(line[: len(line) - len(line.lstrip(b" \t"))])

    def newline(self, offset: int) -> str:
        """The line end in use at `offset`."""
        for data in (
            self.data[: self.next_line_start(offset)],
            self.data[: self.line_start(offset)],
        ):
            for ending in ("\r\n", "\n", "\r"):
                if data.endswith(ending.encode()):
                    return ending
        return "\n"


class Span(NamedTuple):
    """A byte range. Whatever a macro produced has the whole macro use as its span."""

    source: Source
    start: int
    end: int
    macro: str | None = None
    """The macro that produced the first token, if one did."""

    @property
    def text(self) -> str:
        return decode(self.source.data[self.start : self.end])

    @property
    def line(self) -> int:
        return self.source.line(self.start)

    def overlaps(self, other: Span) -> bool:
        return self.start < other.end and other.start < self.end


NOWHERE = Span(Source(Path("<generated>"), b""), 0, 0)
