"""Reads the files that the user gave, and writes the results of a run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from ..edits.writing import Change, WriteError, write_together
from ..errors import AnnotateError
from .options import Options
from .project.members import Project, Unreadable, read
from .results import Basis, FileResult, Outcome, failure


def read_files(
    paths: Iterable[Path], options: Options
) -> tuple[dict[Path, bytes], list[FileResult]]:
    """The contents, and a failed result for each file that cannot be read."""
    project = Project(options)
    project.give_paths(paths)
    return {file.name: file.data for file in project.files.values()}, project.failures


def read_program(paths: Iterable[Path | str], options: Options) -> dict[Path, bytes]:
    """For a command that needs all of its files."""
    contents, failures = read_files(map(Path, paths), options)
    if failures or not contents:
        errors = "".join(f"\n{finding}" for file in failures for finding in file.findings)
        raise AnnotateError(f"name the source files of one program{errors}")
    return contents


def write_files(outcome: Outcome) -> Outcome:
    results = {file.path: file for file in outcome.files}
    group_of = {path: group for group in outcome.linked for path in group}
    planned = {path for basis in outcome.bases for path in basis.changed}
    rest = Basis(frozenset(results.keys() - planned), {})
    overtaken = False
    for basis in (*outcome.bases, rest):
        files = [results[path] for path in sorted(basis.changed & results.keys())]
        files = [file for file in files if file.changed]
        with _locked(min(basis.inputs, default=None)):
            moved = next((p for p, data in basis.inputs.items() if not _is_intact(p, data)), None)
            failed = _written(files, group_of) if moved is None else _outdated(files, moved)
            results.update((file.path, file) for file in failed)
        overtaken |= moved is not None
    return replace(outcome, files=tuple(results.values()), bases=(), overtaken=overtaken)


@contextmanager
def _locked(first_file: Path | None) -> Iterator[None]:
    """Runs on one program take turns to check and write it. The lock is on a folder: no file."""
    with ExitStack() as stack:
        if first_file is not None:
            with suppress(ImportError, OSError):  # some systems, and file systems, have no locks
                import fcntl

                descriptor = os.open(first_file.parent, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _is_intact(path: Path, data: bytes) -> bool:
    try:
        return read(path) == data
    except Unreadable:
        return False


def _written(
    files: Iterable[FileResult], group_of: Mapping[Path, frozenset[Path]]
) -> Iterator[FileResult]:
    """Yields those that could not be."""
    batches: dict[frozenset[Path], list[FileResult]] = {}
    for file in files:
        batches.setdefault(group_of.get(file.path, frozenset({file.path})), []).append(file)
    for batch in batches.values():
        try:
            write_together([Change(file.path, file.before, file.after) for file in batch])
        except WriteError as error:
            for file in batch:
                cause = f"left unchanged, as its changes need those of {error.path}"
                cause = f"cannot write it: {error}" if file.path == error.path else cause
                yield failure(file.path, file.before, cause)


def _outdated(files: Iterable[FileResult], moved: Path) -> Iterator[FileResult]:
    """Their changes were planned on a file that is no longer as it was."""
    for file in files:
        is_own = os.path.realpath(file.path) == os.path.realpath(moved)
        subject = "it" if is_own else os.path.relpath(moved)
        cause = f"cannot write it: {subject} changed while it was being analysed"
        yield failure(file.path, file.before, cause)
