"""Running probes side by side, each in a process that may crash or hang without harm."""

from __future__ import annotations

import os
import pickle
import signal
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from typing import Generic, NoReturn, TypeVar

from annotator.errors import AnnotateError

Result = TypeVar("Result")

_GRACE_SECONDS = 2.0
_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Failure:
    reason: str


class _Expired(BaseException):
    """Not an `Exception`, so that no probe takes it for one tool's failure and goes on."""


class Probe(Generic[Result]):
    """Starts `work` at once. Closing it ends whatever is still running."""

    def __init__(self, work: Callable[[], Result], seconds: float) -> None:
        self._late = Failure(f"gave no answer in {seconds:g} s")
        self._deadline = time.monotonic() + seconds
        self._answer = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        self._status: int | None = None
        self._pid = os.fork()
        if not self._pid:
            self._serve(work, seconds)

    def result(self) -> Result | Failure:
        if not self._ended_by(self._deadline + _GRACE_SECONDS):
            return self._late
        if self._status:
            return Failure(_describe(self._status))
        self._answer.seek(0)
        answer: Result | Failure = pickle.load(self._answer)
        return answer

    def close(self) -> None:
        # The alarm lets it end its tools, which have sessions of their own.
        for number in (signal.SIGALRM, signal.SIGKILL):
            if self._status is None:
                os.kill(self._pid, number)
                self._ended_by(time.monotonic() + _GRACE_SECONDS)
        self._answer.close()

    def _ended_by(self, deadline: float) -> bool:
        while self._status is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            if pid:
                self._status = os.waitstatus_to_exitcode(status)
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._pid, signal.SIGKILL)
            elif time.monotonic() > deadline:
                return False
            else:
                time.sleep(_POLL_SECONDS)
        return True

    def _serve(self, work: Callable[[], Result], seconds: float) -> NoReturn:
        status = 1
        try:
            os.setpgid(0, 0)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
            pickle.dump(self._attempt(work, seconds), self._answer)
            self._answer.flush()
            status = 0
        finally:
            os._exit(status)

    def _attempt(self, work: Callable[[], Result], seconds: float) -> Result | Failure:
        signal.signal(signal.SIGALRM, _expire)
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            return work()
        except _Expired:
            return self._late
        except AnnotateError as error:
            return Failure(str(error))
        except Exception as error:  # a damaged library may raise anything
            return Failure(f"{type(error).__name__}: {error}")
        finally:
            signal.signal(signal.SIGALRM, signal.SIG_IGN)


def start_probe(stack: ExitStack, work: Callable[[], Result], seconds: float) -> Probe[Result]:
    """`stack` closes it. Ctrl-C waits meanwhile, since Python's hooks for `fork` would lose it."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return stack.enter_context(closing(Probe(work, seconds)))
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _expire(*_: object) -> NoReturn:
    signal.signal(signal.SIGALRM, signal.SIG_IGN)  # a second one would cut the cleaning short
    raise _Expired


def _describe(status: int) -> str:
    return f"crashed ({signal.strsignal(-status)})" if status < 0 else "ended without an answer"
