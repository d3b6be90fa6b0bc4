"""Asks git what the files were when the current branch left another."""

from __future__ import annotations

import os
import subprocess
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from ...errors import AnnotateError
from ...suffixes import HEADERS, SOURCES
from .ignoring import work_tree

_OF_ONE_TREE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""Git sets these for a hook, where they would mislead it about any other tree."""


class Revision:
    def __init__(self, name: str) -> None:
        if not name or name.startswith("-") or ".." in name:
            raise AnnotateError(f"--changed-since needs one commit or branch, not `{name}`")
        self._name = name
        self._here = work_tree(Path.cwd())
        self._top_of = cache(work_tree)
        self._trees: dict[Path, _Tree] = {}

    def former_text(self, path: Path, data: bytes) -> bytes | None:
        """None if it was `data`, which need not be what is on disk."""
        top = self._top_of(path.parent)
        if top is None:
            raise AnnotateError(
                f"--changed-since: {os.path.relpath(path)} is not in a git work tree"
            )
        tree = self._tree(top)
        if tree.has_changed(path):
            return tree.former_text(path)
        with suppress(OSError):
            saved = path.read_bytes()
            return None if saved == data else saved
        return b""

    def has_changed(self, path: Path) -> bool:
        """False for a file of another project, whose history need not have the name."""
        top = self._top_of(path.parent)
        if top is None or not (top in self._trees or self._is_nested(top) or top == self._here):
            return False
        return self._tree(top).has_changed(path)

    def _is_nested(self, top: Path) -> bool:
        return self._here in top.parents

    def _tree(self, top: Path) -> _Tree:
        if top not in self._trees:
            git = _Git(top, is_current=top == self._here)
            base = self._nested_base(git) if self._is_nested(top) else git.fork_point(self._name)
            self._trees[top] = _Tree(git, base)
        return self._trees[top]

    def _nested_base(self, git: _Git) -> str | None:
        """For a submodule, the commit that the tree round it recorded."""
        outer = self._top_of(git.top.parent)
        if outer is not None and (recorded := self._tree(outer).recorded_commit(git.top)):
            failure = f"the submodule {os.path.relpath(git.top)} lacks commit {recorded}; fetch it"
            git.run("cat-file", "-e", recorded, failure=failure)
            return recorded
        with suppress(AnnotateError):
            return git.fork_point(self._name)
        return None


class _Tree:
    def __init__(self, git: _Git, base: str | None) -> None:
        """With no `base`, every file is new."""
        self._git = git
        self._base = base
        self._former: dict[str, str | None] = {}
        """The former name of each file that differs; None for a new one."""
        self._deleted: list[str] = []
        if base is None:
            return
        words = iter(git.words("diff", "--name-status", "-M", "-z", base, "--"))
        for status in words:
            former = next(words)
            now = next(words) if status[0] in "RC" else former
            self._former[now] = None if status[0] == "A" else former
            if status[0] == "D" and Path(former).suffix in SOURCES | HEADERS:
                self._deleted.append(former)
        for untracked in git.words("ls-files", "--others", "--exclude-standard", "-z"):
            self._former.setdefault(untracked, None)

    def _name(self, path: Path) -> str:
        return path.relative_to(self._git.top).as_posix()

    def has_changed(self, path: Path) -> bool:
        return self._base is None or self._name(path) in self._former

    def former_text(self, path: Path) -> bytes:
        former = self._former.get(self._name(path))
        return self._deleted_text if former is None else self._blob(former)

    @cached_property
    def _deleted_text(self) -> bytes:
        """Git sees no rename until the new name is staged, nor one that comes with many edits."""
        return b"\n".join(map(self._blob, self._deleted))

    def _blob(self, name: str) -> bytes:
        return self._git.run("cat-file", "blob", f"{self._base}:{name}")

    def recorded_commit(self, folder: Path) -> str | None:
        name = self._former.get(self._name(folder)) or self._name(folder)
        entries = self._git.words("ls-tree", "-z", self._base, "--", name) if self._base else []
        return next((x.split()[2] for x in entries if x.split()[1] == "commit"), None)


class _Git:
    def __init__(self, top: Path, is_current: bool) -> None:
        self.top = top
        self._environment = {
            key: value for key, value in os.environ.items() if is_current or key not in _OF_ONE_TREE
        }

    def fork_point(self, name: str) -> str | None:
        """None for `HEAD` before the first commit."""
        self.run("rev-parse", "--git-dir")
        try:
            commit = self.run(
                *("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}"),
                failure=f"git knows no commit or branch `{name}`; fetch it first",
            )
        except AnnotateError:
            if name == "HEAD":
                return None
            raise
        # During a merge, the work tree has what the other side brings too.
        heads = self.run("rev-list", "--no-walk", "--ignore-missing", "HEAD", "MERGE_HEAD", "--")
        base = self.run(
            *("merge-base", commit.decode().strip(), *(heads.decode().split() or ["HEAD"])),
            failure=f"`{name}` shares no history with HEAD; if the clone is shallow, deepen it",
        )
        return base.decode().strip()

    def words(self, *arguments: str) -> list[str]:
        return [os.fsdecode(word) for word in self.run(*arguments).split(b"\0") if word]

    def run(self, *arguments: str, failure: str = "") -> bytes:
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.top,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except OSError as error:
            raise AnnotateError(f"--changed-since cannot run git: {error.strerror}") from error
        if done.returncode:
            said = os.fsdecode(done.stderr).strip().partition("\n")[0]
            raise AnnotateError(f"--changed-since: {failure or f'git says: {said}'}")
        return done.stdout
