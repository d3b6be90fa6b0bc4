"""Tells whether two texts have the same generated directives."""

from __future__ import annotations

import re

from ..ir.directives import MARKER
from ..ir.source import encode


def generated_lines(data: bytes) -> list[tuple[int, list[bytes]]]:
    """Each with its place in the author's code; how it is indented or wrapped does not matter."""
    found, place = [], 0
    for line in re.sub(rb"\\[ \t]*\r?\n", b" ", data).splitlines():
        if encode(MARKER) in line:
            found.append((place, line.split()))
        elif not line.lstrip().startswith(b"#"):
            place += 1
    return found
