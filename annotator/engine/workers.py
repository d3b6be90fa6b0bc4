"""Runs tasks in forked processes, where a crash or a hang costs only the files in hand."""

from __future__ import annotations

import os
import pickle
import selectors
import signal
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from ..errors import AnnotateError

Result = TypeVar("Result")
Watch = Callable[[Collection[Path]], None]
"""Called before each step, with the files to blame if the process does not survive it."""

_LENGTH_BYTES = 8


class Casualty(NamedTuple):
    cause: str
    advice: str


Work = Callable[[int, Mapping[Path, Casualty], Watch], Result]
"""Does the task with this number, leaving out the files that earlier tries died on."""


def unwatched(paths: Collection[Path]) -> None:
    """The `Watch` for work in this process."""


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Worker:
    def __init__(self, pid: int, orders: int, replies: int) -> None:
        self.pid, self.orders, self.replies = pid, orders, replies
        self.task = -1
        self.suspects: Collection[Path] = ()


class Pool(Generic[Result]):
    def __init__(self, work: Work[Result], size: int, time_limit: float) -> None:
        self._work = work
        self._size = size
        self._time_limit = time_limit
        self._workers: list[_Worker] = []
        self._pending: deque[int] = deque()
        self._casualties: dict[int, dict[Path, Casualty]] = {}

    def run(
        self, tasks: Collection[int], on_step: Callable[[int, Collection[Path]], None]
    ) -> Iterator[tuple[int, Result]]:
        """Yields the results as they come."""
        self._pending.extend(tasks)
        try:
            while self._pending or self._workers:
                while self._pending and len(self._workers) < self._size and self._start():
                    self._assign(self._workers[-1])
                if not self._workers:
                    task = self._pending.popleft()
                    yield task, self._work(task, self._casualties.get(task, {}), unwatched)
                for worker in self._ready():
                    yield from self._hear(worker, on_step)
        finally:
            for worker in list(self._workers):
                self._dismiss(worker)

    def _ready(self) -> list[_Worker]:
        with selectors.DefaultSelector() as selector:
            for worker in self._workers:
                selector.register(worker.replies, selectors.EVENT_READ, worker)
            return [key.data for key, _ in selector.select()] if self._workers else []

    def _start(self) -> bool:
        """False where the system gives no further process."""
        if not hasattr(os, "fork"):
            return False
        _flush()
        ends: list[int] = []
        try:
            ends += os.pipe()
            ends += os.pipe()
            pid = os.fork()
        except OSError:
            _close(ends)
            return False
        take_orders, give_orders, take_replies, give_replies = ends
        if pid == 0:
            others = [end for worker in self._workers for end in (worker.orders, worker.replies)]
            try:
                _close([give_orders, take_replies, *others])
                _serve(self._work, take_orders, give_replies, self._time_limit)
            finally:
                os._exit(1)  # whatever happens, the copy must not go on as its parent would
        self._workers.append(_Worker(pid, give_orders, take_replies))
        _close([take_orders, give_replies])
        return True

    def _assign(self, worker: _Worker) -> None:
        worker.task, worker.suspects = self._pending.popleft(), ()
        with suppress(BrokenPipeError):  # its death is noticed when it is next heard
            send(worker.orders, (worker.task, self._casualties.get(worker.task, {})))

    def _hear(
        self, worker: _Worker, on_step: Callable[[int, Collection[Path]], None]
    ) -> Iterator[tuple[int, Result]]:
        task = worker.task
        match receive(worker.replies):
            case ("step", suspects):
                worker.suspects = suspects
                on_step(task, suspects)
            case ("done", result, is_worn):
                if is_worn or not self._pending:
                    self._dismiss(worker)
                else:
                    self._assign(worker)
                yield task, result
            case ("raised", error):
                raise error
            case ("failed", cause):
                self._dismiss(worker)
                self._retry(worker, Casualty(cause, "please report this, with the file"))
            case _:
                status = self._dismiss(worker, has_ended=True)
                self._retry(worker, casualty_of(status, self._time_limit))

    def _retry(self, worker: _Worker, casualty: Casualty) -> None:
        known = self._casualties.setdefault(worker.task, {})
        if all(path in known for path in worker.suspects):
            raise AnnotateError(f"a worker process was lost: {casualty.cause}")
        known.update({path: casualty for path in worker.suspects if path not in known})
        self._pending.appendleft(worker.task)

    def _dismiss(self, worker: _Worker, has_ended: bool = False) -> int:
        """Gives its exit status."""
        self._workers.remove(worker)
        _close([worker.orders, worker.replies])
        with suppress(ChildProcessError, ProcessLookupError):  # the caller may ignore SIGCHLD
            if not has_ended:
                os.kill(worker.pid, signal.SIGKILL)
            return os.waitstatus_to_exitcode(os.waitpid(worker.pid, 0)[1])
        return 1


def casualty_of(status: int, time_limit: float) -> Casualty:
    if -status in (signal.SIGALRM, signal.SIGPROF):
        cause = f"it took longer than the limit of {time_limit:g} s"
        return Casualty(cause, "raise --time-limit, or pass over it with --exclude")
    if status == -signal.SIGKILL:
        return Casualty("its process was killed, perhaps for lack of memory", "try a lower -j")
    how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    advice = "code that is nested too deeply, or expands to gigabytes, does this"
    return Casualty(f"libclang crashed on it ({how})", advice)


def _serve(work: Work[Result], orders: int, replies: int, time_limit: float) -> None:
    def watch(paths: Collection[Path]) -> None:
        confinement.begin_step(len(paths))
        send(replies, ("step", list(paths)))

    try:
        from .confinement import Confinement  # needs what only systems with `fork` have

        confinement = Confinement(time_limit)
        while order := receive(orders):
            result = work(order[0], order[1], watch)
            is_worn = confinement.end_task()
            _flush()
            send(replies, ("done", result, is_worn))
    except AnnotateError as error:
        send(replies, ("raised", error))
    except Exception as error:
        if os.environ.get("ANNOTATE_DEBUG"):
            import traceback

            send(replies, ("raised", RuntimeError(f"in a worker:\n{traceback.format_exc()}")))
        else:
            send(replies, ("failed", f"internal error ({type(error).__name__}: {error})"))


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()


def _close(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def send(descriptor: int, message: object) -> None:
    data = pickle.dumps(message)
    rest = memoryview(len(data).to_bytes(_LENGTH_BYTES, "big") + data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def receive(descriptor: int) -> Any:
    """None once the other process has gone."""
    length = _read(descriptor, _LENGTH_BYTES)
    data = length and _read(descriptor, int.from_bytes(length, "big"))
    return pickle.loads(data) if data else None


def _read(descriptor: int, count: int) -> bytearray | None:
    data = bytearray()
    while len(data) < count:
        if not (more := os.read(descriptor, min(count - len(data), 1 << 20))):
            return None
        data += more
    return data
