"""Reads the files of a run, and writes its results."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..edits.writing import Change, WriteError, write_together
from .discovery import source_files
from .options import Options
from .results import FileResult, Outcome, input_error

_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")


def read_files(
    paths: Iterable[Path], options: Options
) -> tuple[dict[Path, bytes], list[FileResult]]:
    """The contents, and a failed result for each file that cannot be read."""
    contents, failures = {}, []
    for path in source_files(paths, options.exclude):
        advice = None
        try:
            data = path.read_bytes() if path.is_file() or not path.exists() else None
            if data is not None and not data.startswith(_WIDE_MARKS) and b"\0" not in data:
                contents[path] = data
                continue
            cause = "it is not a regular file" if data is None else "it is binary or UTF-16"
            advice = (data and "save it as UTF-8, which compilers read") or None
        except OSError as error:
            cause = error.strerror or str(error)
        failures.append(
            FileResult(
                path, b"", b"", (input_error(path, f"cannot read it: {cause}", advice),), True
            )
        )
    return contents, failures


def write_files(outcome: Outcome) -> Outcome:
    results = {file.path: file for file in outcome.files}
    pending = [file.path for file in outcome.files if file.changed]
    while pending:
        linked = next((group for group in outcome.linked if pending[0] in group), {pending[0]})
        batch = [results[path] for path in pending if path in linked]
        pending = [path for path in pending if path not in linked]
        try:
            write_together([Change(file.path, file.before, file.after) for file in batch])
        except WriteError as error:
            for file in batch:
                own = file.path == error.path
                cause = (
                    f"cannot write it: {error}"
                    if own
                    else f"left unchanged, as its changes need those of {error.path}"
                )
                results[file.path] = FileResult(
                    file.path, file.before, file.before, (input_error(file.path, cause),), True
                )
    return replace(outcome, files=tuple(results.values()))
