"""The limits that a worker process puts on itself."""

from __future__ import annotations

import faulthandler
import gc
import os
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

from ..garbage import collect_rarely

_FILES_PER_TIME_LIMIT = 10
_WAITING_FACTOR = 5
_LONGEST_TIMER = 1e7
_MOST_ADDRESS_SPACE = 4 << 30
_GROWTH_BEFORE_RETIRING = 500 << 20


class Confinement:
    """The worker dies plainly and by itself, since no handler can interrupt libclang."""

    def __init__(self, time_limit: float, most_growth: int = _GROWTH_BEFORE_RETIRING) -> None:
        self.time_limit = time_limit
        self._most_growth = most_growth
        self._at_start = _peak_memory()
        gc.freeze()  # a collection would copy every page that it shares with its parent
        collect_rarely()
        faulthandler.disable()
        os.environ["LIBCLANG_DISABLE_CRASH_RECOVERY"] = "1"
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for ending in (signal.SIGTERM, signal.SIGALRM, signal.SIGPROF):
            signal.signal(ending, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _limit_address_space()

    def begin_step(self, files: int) -> None:
        _set_timers(min(self.time_limit * max(1, files / _FILES_PER_TIME_LIMIT), _LONGEST_TIMER))

    def end_task(self) -> bool:
        """Whether the process has grown so much that a new one should take over."""
        _set_timers(0)
        return _peak_memory() - self._at_start > self._most_growth


def _set_timers(seconds: float) -> None:
    """Processor time, so that a busy machine fails no file. The clock catches a blocked read."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, seconds * _WAITING_FACTOR)


def _limit_address_space() -> None:
    with suppress(OSError, ValueError):
        pages = int(Path("/proc/self/statm").read_text().split()[0])
        limit = pages * resource.getpagesize() + _MOST_ADDRESS_SPACE
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or soft > limit:
            resource.setrlimit(resource.RLIMIT_AS, (limit, hard))


def _peak_memory() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
