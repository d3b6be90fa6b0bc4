"""The process behind a `Session`. It lives from one review to the next, unless libclang ends it."""

from __future__ import annotations

import gc
import os
import select
import signal
import traceback
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from ..errors import AnnotateError
from ..frontend.flags import asking_compiler
from ..frontend.lexer import lex
from .confinement import Confinement
from .options import Options
from .workers import receive, send

_MOST_GROWTH = 2 << 30
_POLLING_SECONDS = 0.02
_PAUSE_SECONDS = 0.5
_MOST_UNTIDY = 8
_REVIEWS_BETWEEN_PURGES = 8
# Elsewhere an exception could be swallowed by ctypes, or leave the memo half changed.
_INTERRUPTIBLE = ("annotator.analysis.", "annotator.frontend.lower_")


class _Overtaken(BaseException):
    """Another order is waiting. It is no `Exception`, lest it be taken for a fault in a file."""


class _Resident:
    def __init__(self, orders: int, replies: int) -> None:
        with asking_compiler():
            from . import reviewing

        self._orders, self._replies = orders, replies
        self._untidy = self._reviews = 0
        self._confinement = Confinement(Options().time_limit, _MOST_GROWTH)
        self._reviewer = reviewing.Reviewer(self._watch)
        self._listener = reviewing.Listener(
            lambda: send(replies, ("repaired",)), lambda found: send(replies, ("found", found))
        )
        signal.signal(signal.SIGVTALRM, self._poll)
        signal.siginterrupt(signal.SIGVTALRM, False)

    def serve(self) -> None:
        while order := receive(self._orders):
            if order[0] != "stop":
                reply = self._reply_to(order)
                send(self._replies, (*reply, self._confinement.end_task()))
            if order[0] == "review":
                self._tidy()

    def _reply_to(self, order: tuple[Any, ...]) -> tuple[str, object]:
        kind, request, casualties, *rest = order
        self._confinement.time_limit = request.options.time_limit
        signal.setitimer(signal.ITIMER_VIRTUAL, _POLLING_SECONDS, _POLLING_SECONDS)
        try:
            self._watch(())
            if kind == "explain":
                return "done", self._reviewer.explain(request, casualties, *rest)
            return "done", self._reviewer.review(request, casualties, self._listener)
        except _Overtaken:
            return "stopped", None
        except AnnotateError as error:
            return "raised", error
        except Exception as error:
            cause = f"internal error ({type(error).__name__}: {error})"
            if os.environ.get("ANNOTATE_DEBUG"):
                cause += "\n" + traceback.format_exc()
            return "raised", AnnotateError(f"{cause}; please report this, with the file")
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def _has_order(self, seconds: float = 0) -> bool:
        return bool(select.select([self._orders], [], [], seconds)[0])

    def _watch(self, paths: Collection[Path]) -> None:
        if self._has_order():
            raise _Overtaken
        self._confinement.begin_step(len(paths))
        send(self._replies, ("step", list(paths)))

    def _poll(self, _signal: int, frame: FrameType | None) -> None:
        module = frame.f_globals.get("__name__", "") if frame else ""
        if module.startswith(_INTERRUPTIBLE) and self._has_order():
            raise _Overtaken

    def _tidy(self) -> None:
        """Frees old traces in a pause, and sets the rest aside so that no review has to walk it."""
        self._untidy += 1
        self._reviews += 1
        if not self._reviews % _REVIEWS_BETWEEN_PURGES:
            lex.cache_clear()  # it would fill up with former texts of the edited file
        if self._untidy >= _MOST_UNTIDY or not self._has_order(_PAUSE_SECONDS):
            self._untidy = 0
            gc.unfreeze()
            gc.collect()
        gc.freeze()


def main() -> None:
    """Orders and replies leave the standard streams, where anything might print."""
    orders, replies = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with suppress(BrokenPipeError):
        _Resident(orders, replies).serve()
    os._exit(0)
