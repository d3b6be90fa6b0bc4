"""Running one command under a time limit."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from annotator.errors import AnnotateError

# A program that had to be stopped may have printed without end.
_BYTES_KEPT_AFTER_TIMEOUT = 1 << 20


@dataclass(frozen=True)
class Completed:
    """How a command ended. A negative status is the signal that killed it."""

    status: int
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool


def execute(
    command: Sequence[str | Path],
    *,
    timeout: float,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
    stdin: Path | None = None,
    executable: Path | None = None,
) -> Completed:
    """Run `command` with `environment` added to ours. Nothing that it starts outlives it."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        started = time.perf_counter()
        try:
            with open(stdin or os.devnull, "rb") as source:
                process = subprocess.Popen(
                    command,
                    executable=executable,
                    cwd=folder,
                    env={**os.environ, **(environment or {})},
                    stdin=source,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
        except OSError as error:
            subject = error.filename or executable or command[0]
            raise AnnotateError(f"cannot run {command[0]}: {subject}: {error.strerror}") from error
        timed_out = _wait(process, timeout)
        seconds = time.perf_counter() - started
        limit = _BYTES_KEPT_AFTER_TIMEOUT if timed_out else -1
        return Completed(
            process.returncode, _read(stdout, limit), _read(stderr, limit), seconds, timed_out
        )


def _wait(process: subprocess.Popen[bytes], timeout: float) -> bool:
    """Return whether the limit was reached. `Popen.wait(timeout)` polls, which blurs timings."""
    waiter = threading.Thread(target=process.wait)
    waiter.start()
    try:
        waiter.join(min(timeout, threading.TIMEOUT_MAX))
        return waiter.is_alive()
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        waiter.join()


def _read(file: IO[bytes], limit: int) -> str:
    file.seek(0)
    return decode(file.read(limit))


def decode(output: bytes) -> str:
    """Turn output into text in which different invalid bytes still differ."""
    return output.decode(errors="backslashreplace")
