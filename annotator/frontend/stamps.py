"""Tells whether files on the disk are still as a parse found them."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable

_CLOCK_SLACK_NS = 20_000_000


def moment() -> int:
    """To be taken before the files are read. File times come from a coarser clock than ours."""
    return time.time_ns() - _CLOCK_SLACK_NS


class Stamps:
    def __init__(self, paths: Iterable[str], read_since: int) -> None:
        self._stamps = {path: _stamp(path) for path in paths}
        now = time.time_ns()
        changes = (stamp[-1] for stamp in self._stamps.values() if stamp)
        self._are_sure = not any(read_since < changed <= now for changed in changes)

    def hold(self) -> bool:
        return self._are_sure and all(_stamp(p) == stamp for p, stamp in self._stamps.items())


def _stamp(path: str) -> tuple[int, int, int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
