"""A private view of the file system in which some files have other contents.

The view repeats the absolute path of each folder that matters and links to whatever else is in
it, so `#include "../common.h"`, `-Iinclude` and relative input files resolve as they do outside.
The current folder is copied rather than linked, so that what is written there stays in the view.
"""

from __future__ import annotations

import os
import shutil
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_INCLUDE_FLAGS = ("-I", "-iquote", "-isystem", "-idirafter", "-include")
_NEVER_COPIED = frozenset({".git", ".hg", ".svn", ".tox", ".venv"})


@dataclass(frozen=True)
class Allowance:
    """How much of the current folder to copy, nearest entries first; the rest is linked."""

    entries: int
    size: int
    hidden_folders: bool = False
    """A build writes to some, such as automake's `.deps`."""


def locate(path: Path) -> Path:
    """The absolute path of a file, through no linked folder; the file itself may be a link."""
    return path.absolute().parent.resolve() / path.name


def _is_folder_to_copy(path: Path, allowance: Allowance) -> bool:
    # Stopping at mount points keeps a run from `/` out of /proc and /sys.
    if not path.is_dir() or path.is_symlink() or path.is_mount() or path.name in _NEVER_COPIED:
        return False
    return allowance.hidden_folders or not path.name.startswith(".")


class Workspace:
    def __init__(self, root: Path, contents: Mapping[Path, bytes], allowance: Allowance) -> None:
        """Create the view at `root`, in a scratch folder, replacing any earlier one there."""
        self._root = root
        self._current = Path.cwd()
        self._copies: dict[Path, int] = {}
        self._linked: list[Path] = []
        self.folder = self._inside(self._current)
        """The view of the current folder."""
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir()
        self._link_entries(Path(self._current.anchor))
        self._open(self._current)
        self._copy_current(allowance)
        for path, data in contents.items():
            self._replace(locate(path), data)
            if path.is_symlink():
                self._replace(path.resolve(), data)

    @property
    def is_complete_copy(self) -> bool:
        """Whether the allowance was enough for all that was to be copied."""
        return not self._linked

    def path(self, outside: Path) -> Path:
        """The name of a file in the view, as seen from `folder`."""
        return Path(os.path.relpath(locate(outside), self._current))

    def flags(self, flags: Sequence[str]) -> list[str]:
        """Point absolute include paths into the view, where rewritten headers are."""
        result: list[str] = []
        for previous, flag in zip(["", *flags], flags, strict=False):
            joined = next((name for name in _INCLUDE_FLAGS if flag.startswith(f"{name}/")), "")
            if joined or (previous in _INCLUDE_FLAGS and flag.startswith("/")):
                inside = self._inside(Path(flag[len(joined) :]).resolve())
                flag = flag if inside.resolve() != inside else f"{joined}{inside}"
            result.append(flag)
        return result

    def written(self) -> dict[str, bytes]:
        """The files under `folder` that were made or changed since the view was created."""
        paths = (Path(top, name) for top, _, names in os.walk(self.folder) for name in names)
        return {
            str(path.relative_to(self.folder)): path.read_bytes()
            for path in sorted(paths)
            if not path.is_symlink()
            and path.is_file()
            and path.stat().st_mtime_ns != self._copies.get(path)
        }

    def _inside(self, outside: Path) -> Path:
        return self._root / outside.relative_to(outside.anchor)

    def _entries(self, folder: Path) -> Iterable[Path]:
        try:
            return [path for path in sorted(folder.iterdir()) if path != self._root.parent]
        except OSError:
            return []

    def _link_entries(self, folder: Path) -> None:
        for entry in self._entries(folder):
            self._inside(entry).symlink_to(entry)

    def _open(self, folder: Path) -> None:
        """Turn the links on the way to `folder` into folders of links."""
        for step in [*reversed(folder.parents), folder]:
            inside = self._inside(step)
            if inside.is_symlink() or not inside.exists():
                inside.unlink(missing_ok=True)
                inside.mkdir()
                self._link_entries(step)

    def _replace(self, path: Path, data: bytes) -> None:
        self._open(path.parent)
        self._inside(path).unlink(missing_ok=True)
        self._inside(path).write_bytes(data)

    def _copy_current(self, allowance: Allowance) -> None:
        entries, size = allowance.entries, allowance.size
        queue = deque(self._entries(self._current))
        while queue:
            path = queue.popleft()
            entries -= 1
            if not os.access(path, os.R_OK):
                continue
            if entries < 0 or (path.is_file() and path.stat().st_size > size):
                self._linked.append(path)
            elif path.is_file():
                size -= path.stat().st_size
                self._copy(path)
            elif _is_folder_to_copy(path, allowance):
                self._open(path)
                queue.extend(self._entries(path))

    def _copy(self, path: Path) -> None:
        inside = self._inside(path)
        inside.unlink(missing_ok=True)
        shutil.copy2(path, inside)  # Keeps the time, by which make decides what to rebuild.
        self._copies[inside] = inside.stat().st_mtime_ns
