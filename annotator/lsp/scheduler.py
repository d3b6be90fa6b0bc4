"""Decides which document is reviewed when, and drops the reviews that an edit has overtaken."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

from annotator import api

from .documents import Document, Documents

_QUIET_SECONDS = 0.05
_Result = TypeVar("_Result")


class Audience(Protocol):
    """Hears only of the text that the editor has now."""

    def repaired(self, document: Document) -> None: ...

    def reviewed(self, document: Document, review: api.Review) -> None: ...

    def refused(self, document: Document, error: api.AnnotateError) -> None: ...


class Scheduler:
    def __init__(self, root: Path, documents: Documents, audience: Audience) -> None:
        self.options = api.Options()
        self._documents = documents
        self._audience = audience
        self._session = api.Session(root)
        self._thread = ThreadPoolExecutor(1)
        self._era = 0
        """Counts the events that may change a result."""
        self._due: dict[str, None] = {}
        """The documents to review; the last goes first."""
        self._reviews: dict[str, tuple[int, api.Review]] = {}
        self._not_before = 0.0
        self._news = asyncio.Event()
        self._progress = asyncio.Event()
        self._task = asyncio.ensure_future(self._work())

    def close(self) -> None:
        self._task.cancel()
        self._session.close()
        self._thread.shutdown(cancel_futures=True)

    def changed(self, document: Document, *, is_typing: bool = False) -> None:
        """It was opened, edited or closed."""
        path = document.real_path
        uris = [uri for uri, (_, review) in self._reviews.items() if path in review.texts]
        self._invalidate([*uris, document.uri], _QUIET_SECONDS * is_typing)

    def changed_all(self) -> None:
        """The settings, or files on the disk."""
        self._invalidate((document.uri for document in self._documents), _QUIET_SECONDS)

    def _invalidate(self, uris: Iterable[str], delay: float) -> None:
        self._era += 1
        for uri in uris:
            self._due.pop(uri, None)
            self._reviews.pop(uri, None)
            self._due[uri] = None
        self._not_before = asyncio.get_running_loop().time() + delay
        self._session.interrupt()
        self._news.set()

    async def review_of(self, document: Document) -> api.Review | None:
        """Waits for it. None if the document changes meanwhile, or cannot be reviewed."""
        uri = document.uri
        while uri in self._due and self._documents.get(uri) is document:
            self._due[uri] = self._due.pop(uri)
            self._not_before = 0
            self._news.set()
            await self._progress.wait()
        is_current = self._documents.get(uri) is document and uri in self._reviews
        return self._reviews[uri][1] if is_current else None

    async def explanation(self, document: Document, offset: int) -> api.Explanation | None:
        if await self.review_of(document) is None:
            return None
        era, buffers = self._era, self._buffers(document)
        with suppress(api.Interrupted):
            found = await self._in_turn(
                partial(self._session.explain, document.path, offset, buffers, self.options)
            )
            return found if era == self._era else None
        return None

    def _buffers(self, document: Document) -> dict[Path, bytes]:
        return self._documents.buffers() | {document.path: document.text.data}

    async def _in_turn(self, call: Callable[[], _Result]) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, call)

    async def _work(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            self._news.clear()
            delay = self._not_before - loop.time()
            if not self._due or delay > 0:
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(self._news.wait(), delay if self._due else None)
                continue
            uri = next(reversed(self._due))
            if document := self._documents.get(uri):
                await self._review(document)
            else:
                del self._due[uri]
            self._progress.set()
            self._progress = asyncio.Event()

    async def _review(self, document: Document) -> None:
        era, audience, loop = self._era, self._audience, asyncio.get_running_loop()

        def if_current(tell: Callable[..., None], *news: object) -> None:
            if era == self._era:
                tell(document, *news)

        def from_thread(tell: Callable[..., None], *news: object) -> None:
            loop.call_soon_threadsafe(if_current, tell, *news)

        call = partial(
            self._session.review,
            document.path,
            self._buffers(document),
            self.options,
            partial(from_thread, audience.repaired),
            partial(from_thread, audience.reviewed),
        )
        try:
            if_current(self._accept, await self._in_turn(call))
        except api.Interrupted:
            return
        except api.AnnotateError as error:
            if_current(audience.refused, error)
        except Exception as error:  # the other documents must still be served
            cause = f"internal error ({type(error).__name__}: {error})"
            if_current(audience.refused, api.AnnotateError(cause))
        if era == self._era:
            self._due.pop(document.uri, None)

    def _accept(self, document: Document, review: api.Review) -> None:
        """An edit may have drawn other open files into its program."""
        self._reviews[document.uri] = self._era, review
        for other in self._documents:
            era, known = self._reviews.get(other.uri, (self._era, review))
            is_new = other.real_path in review.texts and document.real_path not in known.texts
            if is_new and era != self._era:
                del self._reviews[other.uri]
                self._due = {other.uri: None} | self._due
        self._audience.reviewed(document, review)
