"""Asks git what the files were when the current branch left another."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from ...errors import AnnotateError
from .ignoring import work_tree


class Revision:
    def __init__(self, name: str) -> None:
        if not name or name.startswith("-"):
            raise AnnotateError(f"--changed-since needs a commit or branch, not `{name}`")
        self._name = name
        self._trees: dict[Path, _Tree] = {}
        self._by_folder: dict[Path, _Tree] = {}

    def former_text(self, real_path: str) -> bytes | None:
        """None if the file is as it was, and empty if it is new."""
        path = Path(real_path)
        if path.parent not in self._by_folder:
            self._by_folder[path.parent] = self._tree_of(path)
        return self._by_folder[path.parent].former_text(path)

    def _tree_of(self, path: Path) -> _Tree:
        """A submodule counts as part of the tree round it, whose branches the name is one of."""
        top = work_tree(path.parent)
        if top is None:
            raise AnnotateError(
                f"--changed-since: {os.path.relpath(path)} is not in a git work tree"
            )
        here = work_tree(Path.cwd())
        top = here if here is not None and top.is_relative_to(here) else top
        if top not in self._trees:
            self._trees[top] = _Tree(top, self._name)
        return self._trees[top]


class _Tree:
    def __init__(self, top: Path, name: str) -> None:
        self._top = top
        self._base = self._fork_point(name)
        self._former: dict[str, str | None] = {}
        """The former name of each file that differs; None for a new one."""
        words = iter(self._words("diff", "--name-status", "-M", "-z", self._base, "--"))
        for status in words:
            former = next(words)
            now = next(words) if status[0] in "RC" else former
            self._former[now] = None if status[0] == "A" else former
        for untracked in self._words("ls-files", "--others", "--exclude-standard", "-z"):
            self._former.setdefault(untracked, None)

    def former_text(self, path: Path) -> bytes | None:
        name = path.relative_to(self._top).as_posix()
        if name not in self._former:
            return None if path.exists() else b""
        former = self._former[name]
        return b"" if former is None else self._git("cat-file", "blob", f"{self._base}:{former}")

    def _fork_point(self, name: str) -> str:
        self._git("rev-parse", "--git-dir")
        commit = self._git(
            *("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}"),
            failure=f"git knows no commit or branch `{name}`; fetch it first",
        )
        base = self._git(
            *("merge-base", commit.decode().strip(), "HEAD"),
            failure=f"`{name}` shares no history with HEAD; if the clone is shallow, deepen it",
        )
        return base.decode().strip()

    def _words(self, *arguments: str) -> list[str]:
        return [os.fsdecode(word) for word in self._git(*arguments).split(b"\0") if word]

    def _git(self, *arguments: str, failure: str = "") -> bytes:
        try:
            done = subprocess.run(
                ["git", *arguments], cwd=self._top, stdin=subprocess.DEVNULL, capture_output=True
            )
        except OSError as error:
            raise AnnotateError(f"--changed-since cannot run git: {error.strerror}") from error
        if done.returncode:
            said = os.fsdecode(done.stderr).strip().partition("\n")[0]
            raise AnnotateError(f"--changed-since: {failure or f'git says: {said}'}")
        return done.stdout
