"""The protocol's methods."""

from __future__ import annotations

import logging
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from lsprotocol import types
from pygls.capabilities import get_capability
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol, lsp_method

from annotator import __version__, api
from annotator.spelling import listing
from annotator.suffixes import HEADERS, SOURCES

from .actions import FIX_ALL, QUICK_FIX, Actions
from .documents import Documents, path_of
from .edits import all_fixes, text_edits
from .hover import hover
from .publisher import Publisher
from .scheduler import Scheduler
from .settings import Settings, initial_table, read_settings

_WATCHED = (
    "**/{annotate.toml,pyproject.toml,compile_commands.json,.gitignore}",
    f"**/*.{{{','.join(sorted(suffix[1:] for suffix in SOURCES | HEADERS))}}}",
)


class _Protocol(LanguageServerProtocol):
    @lsp_method(types.TEXT_DOCUMENT_DID_CHANGE)
    def lsp_text_document__did_change(self, params: Any) -> Generator[Any, Any, None]:
        """pygls would apply the change to a copy of its own, whose lines end at form feeds too."""
        yield self.fm.features[types.TEXT_DOCUMENT_DID_CHANGE], (params,), None


class Workspace:
    """All that exists once the client has introduced itself."""

    def __init__(self, server: LanguageServer, params: types.InitializeParams) -> None:
        uris = [params.root_uri, *(folder.uri for folder in params.workspace_folders or ())]
        self._root = next(filter(None, map(path_of, filter(None, uris))), None) or Path.cwd()
        self._server = server
        self._can: Callable[[str], Any] = partial(get_capability, params.capabilities)
        encoding = server.workspace.position_encoding or types.PositionEncodingKind.Utf16
        self._documents = Documents(self._root, encoding)
        self._publisher = Publisher(server, self._documents)
        self._scheduler = Scheduler(self._root, self._documents, self._publisher)
        self._initial = initial_table(params.initialization_options)
        self._adopt(Settings())
        self._configure(self._initial)

    def close(self) -> None:
        self._scheduler.close()

    def _adopt(self, settings: Settings) -> None:
        self._fixes_on_save = settings.fix_on_save
        self._scheduler.options = settings.options
        self._publisher.shows_syntax_errors = settings.show_syntax_errors

    def _configure(self, table: object) -> None:
        """Bad settings leave the former ones in force."""
        try:
            self._adopt(read_settings(table, self._root))
        except api.AnnotateError as error:
            self._publisher.tell(str(error))

    def initialized(self, _: types.InitializedParams) -> None:
        if self._can("workspace.did_change_watched_files.dynamic_registration"):
            watchers = [types.FileSystemWatcher(pattern) for pattern in _WATCHED]
            options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
            watch = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            self._server.client_register_capability(types.RegistrationParams([watch]))

    def configured(self, params: types.DidChangeConfigurationParams) -> None:
        """These settings go over those of the initialization."""
        if isinstance(params.settings, dict) and "annotate" in params.settings:
            table = params.settings["annotate"] or {}
            if isinstance(table, dict) and isinstance(self._initial, dict):
                table = self._initial | table
            self._configure(table)
            self._scheduler.changed_all()

    def disk_changed(self, _: object) -> None:
        self._scheduler.changed_all()

    def opened(self, params: types.DidOpenTextDocumentParams) -> None:
        if document := self._documents.open(params.text_document):
            self._scheduler.changed(document)

    def edited(self, params: types.DidChangeTextDocumentParams) -> None:
        if document := self._documents.change(params):
            self._scheduler.changed(document, is_typing=True)

    def closed(self, params: types.DidCloseTextDocumentParams) -> None:
        if document := self._documents.close(params.text_document.uri):
            self._scheduler.changed(document)
            self._publisher.closed(document)

    async def actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        document = self._documents.get(params.text_document.uri)
        review = await self._scheduler.review_of(document) if document else None
        if document is None or review is None:
            return []
        versioned = bool(self._can("workspace.workspace_edit.document_changes"))
        return Actions(document, review, self._documents, versioned).offered(params)

    async def hover(self, params: types.HoverParams) -> types.Hover | None:
        if (document := self._documents.get(params.text_document.uri)) is None:
            return None
        try:
            found = await self._scheduler.explanation(
                document, document.text.offset(params.position)
            )
        except api.AnnotateError as error:
            self._publisher.tell(str(error))
            return None
        formats = self._can("text_document.hover.content_format") or [types.MarkupKind.Markdown]
        return hover(found, document, types.MarkupKind.Markdown in formats) if found else None

    async def saving(self, params: types.WillSaveTextDocumentParams) -> list[types.TextEdit]:
        """An automatic save comes in the middle of typing, which is no time to move lines."""
        is_automatic = params.reason == types.TextDocumentSaveReason.AfterDelay
        return await self.formatted(params) if self._fixes_on_save and not is_automatic else []

    async def formatted(
        self, params: types.DocumentFormattingParams | types.WillSaveTextDocumentParams
    ) -> list[types.TextEdit]:
        """The answer can hold edits of one file only, and half a change would be wrong."""
        document = self._documents.get(params.text_document.uri)
        review = await self._scheduler.review_of(document) if document else None
        if document is None or review is None:
            return []
        edits = text_edits(all_fixes(document, review), review, self._documents)
        if others := [x.path.name for x, _ in edits if x.real_path != document.real_path]:
            message = f"the changes of {document.path.name} need others in {listing(others)}"
            self._publisher.tell(f"{message}; use the action Fix all", types.MessageType.Info)
            return []
        return edits[0][1] if edits else []


_NOTIFICATIONS: dict[str, Callable[..., None]] = {
    types.INITIALIZED: Workspace.initialized,
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: Workspace.configured,
    types.WORKSPACE_DID_CHANGE_WATCHED_FILES: Workspace.disk_changed,
    types.TEXT_DOCUMENT_DID_SAVE: Workspace.disk_changed,
    types.TEXT_DOCUMENT_DID_OPEN: Workspace.opened,
    types.TEXT_DOCUMENT_DID_CHANGE: Workspace.edited,
    types.TEXT_DOCUMENT_DID_CLOSE: Workspace.closed,
}
_REQUESTS: dict[str, Callable[..., Any]] = {
    types.TEXT_DOCUMENT_CODE_ACTION: Workspace.actions,
    types.TEXT_DOCUMENT_HOVER: Workspace.hover,
    types.TEXT_DOCUMENT_WILL_SAVE_WAIT_UNTIL: Workspace.saving,
    types.TEXT_DOCUMENT_FORMATTING: Workspace.formatted,
}
_OPTIONS = {types.TEXT_DOCUMENT_CODE_ACTION: types.CodeActionOptions([QUICK_FIX, FIX_ALL])}


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("annotate", __version__, protocol_cls=_Protocol)
        self.was_shut_down = False
        self._workspace: Workspace | None = None
        self.feature(types.INITIALIZE)(lambda params: self._begin(params))
        self.feature(types.SHUTDOWN)(lambda _: self.end(in_order=True))
        for method, notify in _NOTIFICATIONS.items():
            self._forward(method, notify)
        for method, ask in _REQUESTS.items():
            self._answer(method, ask)

    def _begin(self, params: types.InitializeParams) -> None:
        self.end(in_order=False)
        self._workspace = Workspace(self, params)

    def end(self, in_order: bool) -> None:
        workspace, self._workspace = self._workspace, None
        self.was_shut_down |= in_order
        if workspace is not None:
            workspace.close()

    def _forward(self, method: str, notify: Callable[..., None]) -> None:
        def forward(ls: Server, params: object) -> None:
            if ls._workspace:
                notify(ls._workspace, params)

        self.feature(method)(forward)

    def _answer(self, method: str, ask: Callable[..., Any]) -> None:
        async def answer(ls: Server, params: object) -> object:
            return await ask(ls._workspace, params) if ls._workspace else None

        self.feature(method, _OPTIONS.get(method))(answer)


def serve(requests: BinaryIO, replies: BinaryIO) -> int:
    """Until the client leaves. The protocol wants status 0 only after a `shutdown`."""
    # pygls logs a traceback for each message that it does not know; the client is told anyway.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    server = Server()
    try:
        server.start_io(requests, replies)
    finally:
        server.end(in_order=False)
    return int(not server.was_shut_down)
