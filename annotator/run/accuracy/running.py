"""One run in a fresh view of the current folder, and the output that is to be judged."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from annotator.ir.source import encode
from annotator.run.program import Program, Run
from annotator.run.trials import Runner

from .options import Input


def run_for_output(
    program: Program,
    given: Input,
    name: Path | None,
    timeout: float,
    view: Path,
    environment: Mapping[str, str] | None = None,
) -> tuple[Run, bytes | None]:
    """The named file, if the run wrote it; with no name, its standard output."""
    arguments, stdin = given
    folder = Runner(view, arguments, timeout, stdin).fresh_view().folder
    before = name and _stamp(folder / name)
    run = program.run(
        arguments, timeout=timeout, folder=folder, stdin=stdin, environment=environment
    )
    if name is None:
        return run, encode(run.stdout)
    # A file that an earlier run left must not pass for this one's.
    is_fresh = _stamp(folder / name) not in (None, before)
    return run, (folder / name).read_bytes() if is_fresh else None


def _stamp(path: Path) -> tuple[int, int] | None:
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_ino, status.st_mtime_ns
