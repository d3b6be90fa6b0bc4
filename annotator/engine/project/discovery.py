"""Searches folders for sources and headers."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from ...suffixes import HEADERS, SOURCES
from .ignoring import IgnoreRules, rules_above

_SUFFIXES = SOURCES | HEADERS
# Past any of these, a work tree is too slow to read for the sake of a few named files.
_MOST_FILES, _MOST_BYTES, _MOST_FOLDERS = 2_000, 16 << 20, 2_000


class Exclusion(NamedTuple):
    globs: Sequence[str] = ()
    configured: Callable[[Path, bool], bool] = lambda path, is_folder: False

    def covers(self, file: Path) -> bool:
        """Whether a configuration excludes the file, or a folder round it."""
        return any(self.configured(part, part != file) for part in (file, *file.parents[:-1]))


class Search:
    """Passes over what is hidden, excluded, or ignored by git. Paths are absolute."""

    def __init__(self, folder: Path, exclude: Exclusion) -> None:
        """Patterns are also matched against the paths as they start from `folder` as typed."""
        self.root = Path(os.path.realpath(folder))
        self.unreadable: list[OSError] = []
        self._typed = folder
        self._exclude = [pattern.rstrip("/") for pattern in exclude.globs]
        self._exclusion = exclude
        outer = rules_above(self.root) or IgnoreRules()
        self._rules: dict[Path, IgnoreRules | None] = {self.root: outer.entering(self.root)}

    def shown(self, path: Path) -> Path:
        return self._typed / path.relative_to(self.root)

    def batches(self) -> Iterator[list[Path]]:
        """The files of each folder in turn."""
        for name, folders, files in os.walk(self.root, onerror=self.unreadable.append):
            folder = Path(name)
            folders[:] = sorted(f for f in folders if self._rules_in(folder / f) is not None)
            yield [folder / file for file in sorted(files) if self._takes(folder / file)]

    def finds(self, path: Path) -> bool:
        return path.is_relative_to(self.root) and self._takes(path)

    def excludes(self, path: Path) -> bool:
        """Whether a pattern names the file or a folder round it. Git and dots do not count."""
        inside = [part for part in (path, *path.parents) if self.root in part.parents]
        return any(map(self._is_excluded, inside)) or self._exclusion.covers(path)

    def _takes(self, path: Path) -> bool:
        return path.suffix in _SUFFIXES and self._admits(path, False)

    def _rules_in(self, folder: Path) -> IgnoreRules | None:
        """None for a folder that is passed over."""
        if folder not in self._rules:
            outer = self._rules_in(folder.parent) if self._admits(folder, True) else None
            self._rules[folder] = None if outer is None else outer.entering(folder)
        return self._rules[folder]

    def _admits(self, path: Path, is_folder: bool) -> bool:
        rules = self._rules_in(path.parent)
        if rules is None or path.name.startswith(".") or self._is_excluded(path):
            return False
        return not (rules.ignores(path, is_folder) or self._exclusion.configured(path, is_folder))

    def _is_excluded(self, path: Path) -> bool:
        if not self._exclude:
            return False
        names = (path.name, self.shown(path).as_posix(), path.relative_to(self.root).as_posix())
        return any(fnmatch(name, pattern) for name in names for pattern in self._exclude)


class Surroundings:
    """The files of the project round a folder, as far as they are quick to read."""

    def __init__(self, exclude: Exclusion) -> None:
        self._exclude = exclude
        self._listings: dict[Path, list[Path] | None] = {}

    def files_round(self, folder: Path, top: Path | None) -> list[Path]:
        """Those of the largest folder that is within the limits, from `top` down."""
        if top is None or not folder.is_relative_to(top) or rules_above(folder) is None:
            return []
        if any(name.startswith(".") for name in folder.relative_to(top).parts):
            return []
        for outer in reversed((folder, *folder.parents)):
            if outer.is_relative_to(top):
                if outer not in self._listings:
                    self._listings[outer] = self._list(outer)
                if (files := self._listings[outer]) is not None:
                    return files
        return []

    def _list(self, folder: Path) -> list[Path] | None:
        files: list[Path] = []
        size = 0
        search = Search(Path(os.path.relpath(folder)), self._exclude)
        for folders, batch in enumerate(search.batches()):
            files += batch
            size += sum(os.path.getsize(path) for path in batch if os.path.isfile(path))
            if len(files) > _MOST_FILES or size > _MOST_BYTES or folders > _MOST_FOLDERS:
                return None
        return files
