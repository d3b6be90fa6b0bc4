"""Unified diffs that `git apply` and `patch -p1` accept."""

from __future__ import annotations

import io
import os
from difflib import diff_bytes, unified_diff
from pathlib import Path


def unified(path: Path, before: bytes, after: bytes) -> bytes:
    name = os.fsencode(Path(os.path.relpath(os.path.realpath(path))).as_posix())
    tail = b"\t" if b" " in name else b""
    old, new = (io.BytesIO(data).readlines() for data in (before, after))
    lines = diff_bytes(unified_diff, old, new, b"a/" + name + tail, b"b/" + name + tail)
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for line in lines
    )
