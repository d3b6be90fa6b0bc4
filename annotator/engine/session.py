"""Reviews for an editor, made by a process that stays warm and is replaced when it dies."""

from __future__ import annotations

import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..errors import AnnotateError
from .options import Options
from .reviews import Explanation, Request, Review
from .workers import Casualty, casualty_of, receive, send

# With `-m`, a folder of the user's project could stand in for one of our modules.
_START = (
    "import sys; sys.path[:] = sys.argv[1:]; from annotator.engine.resident import main; main()"
)
_PATIENCE_SECONDS = 5
"""How long libclang may go on with a text that nobody wants any more."""
_Events = Mapping[str, Callable[..., None]]


class Interrupted(Exception):
    """`Session.interrupt` was called."""


class Session:
    """One call at a time, except that any thread may call `interrupt` and `close`."""

    def __init__(self, folder: Path | None = None) -> None:
        """Messages name files relative to the `folder`."""
        self._folder = folder
        self._lock = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._is_busy = False
        self._is_closed = False
        self._interrupted_at: float | None = None
        with suppress(AnnotateError):  # the first review says why
            self._start()

    def review(
        self,
        path: Path,
        buffers: Mapping[Path, bytes],
        options: Options,
        on_repair: Callable[[], None] = lambda: None,
        on_findings: Callable[[Review], None] = lambda _: None,
    ) -> Review:
        """Of one of the `buffers`, which stand in for the files at those absolute paths.

        `on_repair` is called as soon as the compiler accepts a file that it last rejected, and
        `on_findings` if there are findings to show while their fixes are still being checked.
        """
        events: _Events = {"repaired": on_repair, "found": on_findings}
        review: Review = self._ask("review", Request(path, buffers, options), (), events)
        return review

    def explain(
        self, path: Path, offset: int, buffers: Mapping[Path, bytes], options: Options
    ) -> Explanation | None:
        """The kernel or the array at that byte of the file, if there is one."""
        found: Explanation | None = self._ask("explain", Request(path, buffers, options), (offset,))
        return found

    def interrupt(self) -> None:
        """Has the call in progress, if any, raise `Interrupted` unless it is about to end."""
        with self._lock:
            if self._is_busy and self._interrupted_at is None:
                self._interrupted_at = time.monotonic()
                self._order(("stop",))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._process is not None and self._is_busy:
                self._process.kill()
            elif self._process is not None:
                self._bury()

    def _start(self) -> subprocess.Popen[bytes]:
        if self._is_closed:
            raise Interrupted
        if self._process is not None and self._process.poll() is not None:
            self._bury()
        if self._process is None:
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _START, *map(os.path.abspath, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    cwd=self._folder if self._folder and self._folder.is_dir() else None,
                )
            except OSError as error:
                raise AnnotateError(f"cannot start a worker process: {error.strerror}") from error
        return self._process

    def _order(self, order: tuple[object, ...]) -> None:
        if self._process is not None and self._process.stdin is not None:
            with suppress(BrokenPipeError):  # its death is noticed when it is next heard
                send(self._process.stdin.fileno(), order)

    def _bury(self) -> int:
        """Gives its exit status."""
        with self._lock:
            process, self._process = self._process, None
        if process is None:
            return 1
        with process:
            process.kill()
        return process.returncode

    def _ask(
        self,
        kind: str,
        request: Request,
        arguments: tuple[object, ...],
        events: _Events | None = None,
    ) -> Any:
        """After a crash or a hang it starts again, and those files fail."""
        casualties: dict[Path, Casualty] = {}
        try:
            while True:
                with self._lock:
                    process = self._start()
                    self._order((kind, request, casualties, *arguments))
                    self._is_busy = True
                reply, suspects = self._listen(process, events or {})
                if reply is not None:
                    return self._result(*reply)
                casualty = casualty_of(self._bury(), request.options.time_limit)
                if self._interrupted_at is not None or self._is_closed:
                    raise Interrupted
                if all(path in casualties for path in suspects):
                    raise AnnotateError(f"the worker process was lost: {casualty.cause}")
                casualties = dict.fromkeys(suspects, casualty) | casualties
        finally:
            with self._lock:
                self._is_busy, self._interrupted_at = False, None

    def _listen(
        self, process: subprocess.Popen[bytes], events: _Events
    ) -> tuple[tuple[Any, ...] | None, Collection[Path]]:
        """The last reply; or None, and the files that the process was working on."""
        assert process.stdout is not None
        suspects: Collection[Path] = ()
        while True:
            while not select.select([process.stdout], [], [], _PATIENCE_SECONDS / 5)[0]:
                since = self._interrupted_at
                if since is not None and time.monotonic() - since > _PATIENCE_SECONDS:
                    return None, suspects
            match receive(process.stdout.fileno()):
                case ("step", paths):
                    suspects = paths
                case (event, *details) if event in events:
                    events[event](*details)
                case reply:
                    return reply, suspects

    def _result(self, kind: str, value: Any, is_worn: bool) -> Any:
        if is_worn:
            self._bury()
        if kind == "stopped":
            raise Interrupted
        if kind == "raised":
            raise value
        return value
