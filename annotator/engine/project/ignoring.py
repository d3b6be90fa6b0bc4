"""Git's rules for the files to ignore."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class _Pattern(NamedTuple):
    prefix: int
    """The length of the path of the folder that it is relative to."""
    regex: re.Pattern[str]
    ignores: bool
    only_folders: bool

    def matches(self, path: str) -> bool:
        """By itself: a search never enters an ignored folder, unless a later line lets it."""
        found = self.regex.search(path[self.prefix :])
        return found is not None and not any(found.groupdict().values())


class IgnoreRules(NamedTuple):
    """Those in force in one folder. Paths are absolute."""

    patterns: tuple[_Pattern, ...] = ()

    @staticmethod
    def of(lines: Iterable[str], folder: Path) -> IgnoreRules:
        """As if the folder had a `.gitignore` with these lines."""
        return IgnoreRules(tuple(_patterns((line.removeprefix("./") for line in lines), folder)))

    def entering(self, folder: Path) -> IgnoreRules:
        patterns = self.patterns
        if os.path.exists(folder / ".git"):
            patterns = tuple(_read(_git_folder(folder) / "info" / "exclude", folder))
        return IgnoreRules((*patterns, *_read(folder / ".gitignore", folder)))

    def ignores(self, path: Path, is_folder: bool) -> bool:
        name = path.as_posix()
        for pattern in reversed(self.patterns):
            if (is_folder or not pattern.only_folders) and pattern.matches(name):
                return pattern.ignores
        return False


def work_tree(folder: Path) -> Path | None:
    return next((f for f in (folder, *folder.parents) if os.path.exists(f / ".git")), None)


def rules_above(folder: Path) -> IgnoreRules | None:
    """What the folders round it say, or None if they ignore it."""
    here = Path.cwd()
    top = work_tree(folder) or (here if folder.is_relative_to(here) else folder)
    rules = IgnoreRules()
    for name in folder.relative_to(top).parts:
        rules, top = rules.entering(top), top / name
        if rules.ignores(top, True):
            return None
    return rules


def _git_folder(tree: Path) -> Path:
    """In a linked work tree or a submodule, `.git` is a file that names the folder."""
    folder = tree / ".git"
    with suppress(OSError, ValueError):
        folder = tree / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
        folder /= os.fsdecode((folder / "commondir").read_bytes()).strip()
    return folder


def _read(file: Path, folder: Path) -> Iterator[_Pattern]:
    try:
        text = file.read_bytes().decode("utf-8-sig", "surrogateescape") if file.is_file() else ""
    except OSError:
        return
    yield from _patterns(text.splitlines(), folder)


def _patterns(lines: Iterable[str], folder: Path) -> Iterator[_Pattern]:
    prefix = len(folder.as_posix().rstrip("/")) + 1
    for line in (line for line in lines if line.strip() and line[0] != "#"):
        from pathspec import GitIgnoreSpec

        only_folders = line.rstrip().endswith("/")
        with suppress(ValueError, re.error):  # git, too, passes over a line that it cannot read
            spec = GitIgnoreSpec.from_lines([line.rstrip().rstrip("/") if only_folders else line])
            for pattern in spec.patterns:
                if isinstance(pattern.regex, re.Pattern) and pattern.include is not None:
                    yield _Pattern(prefix, pattern.regex, pattern.include, only_folders)
