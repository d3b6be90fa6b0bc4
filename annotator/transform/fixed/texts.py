"""Small operations on the text of generated C."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ...ir.source import Span, decode

WIDTH = 100
Change = tuple[Span, str]
_PIECES = re.compile(
    r"""/\*.*?\*/|//.*|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|, | (?:[-+*?:]|&&|\|\||[<>=!]=?) |."""
)


def spliced(whole: Span, changes: Iterable[Change]) -> str:
    data, at, pieces = whole.source.data, whole.start, []
    for span, text in sorted(set(changes), key=lambda x: x[0][1:3]):
        pieces += [decode(data[at : span.start]), text]
        at = span.end
    return "".join(pieces) + decode(data[at : whole.end])


def indented(text: str, by: str) -> str:
    """All lines but the first, and but those that continue a string."""
    return re.sub(r"(?<!\\)(?<!\\\r)\n(?=[^\r\n])", "\n" + by, text)


def wrapped(text: str, margin: str, column: int) -> str:
    """One line of code, broken where its brackets are shallowest."""
    if "\n" in text:
        return text
    rows, pieces, depth = [], _PIECES.findall(text), 0
    while column + len("".join(pieces)) > WIDTH:
        length, level, places = 0, depth, list[tuple[float, int, int]]()
        for index, piece in enumerate(pieces):
            length += len(piece)
            level += (piece in "([{") - (piece in ")]}")
            if len(piece) > 1 and piece.endswith(" ") and (column + length <= WIDTH or not places):
                places.append((level - length / 25, index, level))
        if not places:
            break
        _, index, depth = min(places)
        rows.append("".join(pieces[: index + 1]).rstrip())
        pieces, column = pieces[index + 1 :], len(margin.expandtabs(4)) + 4
    return f"\n{margin}    ".join([*rows, "".join(pieces)])
