"""A file's source with its diff, as rows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from annotator.api import Diagnostic, FileResult
from annotator.ir.source import BYTE_ORDER_MARK, decode

_CONTEXT = 3
_SHORTEST_FOLD = 12
_LONGEST_UNFOLDED_FILE = 150
_LONGEST_LINE = 2000


class Row(NamedTuple):
    number: int | None
    """In the file as it is; None for a line that is added."""
    text: str
    change: str
    """`added`, `removed`, or empty."""
    directive: bool = False
    findings: tuple[Diagnostic, ...] = ()


class Stretch(NamedTuple):
    rows: list[Row]
    folded: bool
    """Nothing in the page refers to it."""


def listing(file: FileResult, cited: Collection[int], *, terse: bool) -> list[Stretch]:
    """The `cited` lines are never folded, nor is any of a short file unless `terse`."""
    at: dict[int, list[Diagnostic]] = {}
    for finding in (finding for finding in file.findings if finding.path == file.path):
        at.setdefault(finding.line, []).append(finding)
    rows = [
        row._replace(findings=tuple(at.get(row.number or 0, ())))
        for row in _marked(_rows(_lines(file.before), _lines(file.after)))
    ]
    if len(rows) <= _LONGEST_UNFOLDED_FILE and not terse:
        return [Stretch(rows, False)] * bool(rows)
    marked = (i for i, row in enumerate(rows) if row.change or row.findings or row.number in cited)
    near = {index + gap for index in marked for gap in range(-_CONTEXT, _CONTEXT + 1)}
    stretches = []
    for is_near, group in groupby(enumerate(rows), lambda entry: entry[0] in near):
        run = [row for _, row in group]
        stretches.append(Stretch(run, not is_near and len(run) >= _SHORTEST_FOLD))
    return stretches


def _lines(data: bytes) -> list[str]:
    return [decode(line) for line in data.removeprefix(BYTE_ORDER_MARK).splitlines()]


def _rows(old: list[str], new: list[str]) -> Iterator[Row]:
    whole = [("equal", 0, len(old), 0, len(old))]
    for tag, start, end, first, last in (
        whole if old == new else SequenceMatcher(None, old, new).get_opcodes()
    ):
        change = "" if tag == "equal" else "removed"
        yield from (Row(index + 1, old[index], change) for index in range(start, end))
        yield from (Row(None, line, "added") for line in new[first:last] if change)


def _marked(rows: Iterable[Row]) -> Iterator[Row]:
    continued = {"added": False, "removed": False}
    for row in rows:
        sides = [row.change] if row.change else list(continued)
        directive = continued[sides[0]] or row.text.lstrip().startswith(("#pragma", "_Pragma"))
        continued.update(dict.fromkeys(sides, directive and row.text.endswith("\\")))
        cut = len(row.text) - _LONGEST_LINE
        text = f"{row.text[:_LONGEST_LINE]} … {cut} more characters" if cut > 0 else row.text
        yield row._replace(text=text, directive=directive)
