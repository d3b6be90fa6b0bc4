"""Replaces files so that none is ever lost or half written."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Change(NamedTuple):
    path: Path
    before: bytes
    after: bytes


class WriteError(Exception):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(cause)
        self.path = path


def write_together(changes: Sequence[Change]) -> None:
    """Writes every new version beside its file, and only then moves them all into place."""
    staged: list[tuple[Change, Path]] = []
    try:
        for change in changes:
            target = Path(os.path.realpath(change.path))
            staged.append((change, target.with_name(f".annotate-{os.getpid()}-{len(staged)}.tmp")))
            _stage(change, target, staged[-1][1])
        for change, temporary in staged:
            os.replace(temporary, os.path.realpath(change.path))
    except OSError as error:
        raise WriteError(change.path, error.strerror or str(error)) from error
    finally:
        for _, temporary in staged:
            with suppress(OSError):
                temporary.unlink()


def _stage(change: Change, target: Path, temporary: Path) -> None:
    status = target.stat()
    if not status.st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) or not os.access(
        target, os.W_OK
    ):
        raise OSError(errno.EACCES, "it is read-only")
    with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(change.after)
        file.flush()
        os.fsync(file.fileno())
    if hasattr(os, "chown"):
        with suppress(OSError):  # only a privileged user may keep another's ownership
            os.chown(temporary, status.st_uid, status.st_gid)
    temporary.chmod(stat.S_IMODE(status.st_mode))
    if target.read_bytes() != change.before:
        raise OSError(errno.EBUSY, "it changed while it was being analysed")
