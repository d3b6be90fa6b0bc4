"""Sends diagnostics and error messages to the editor."""

from __future__ import annotations

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from annotator import api

from .diagnostics import INPUT, carried_over, diagnostic, findings_for, printable
from .documents import Document, Documents
from .text import Text

_SLOW_PROGRAM_BYTES = 16_000
"""Below this the findings follow a parse so soon that a first answer would only flicker."""


class Publisher:
    def __init__(self, server: LanguageServer, documents: Documents) -> None:
        self.shows_syntax_errors = True
        self._server = server
        self._documents = documents
        self._early: dict[str, tuple[Document, list[types.Diagnostic]]] = {}
        """What was sent before its fixes had been checked."""
        self._last_sound: dict[str, tuple[Text, list[types.Diagnostic]]] = {}
        self._failing: set[str] = set()
        self._refusals: dict[str, str] = {}

    def repaired(self, document: Document) -> None:
        """Takes the syntax error away at once, and brings back the findings from before it."""
        if document.uri in self._last_sound and document.uri in self._failing:
            text, diagnostics = self._last_sound[document.uri]
            self._send(document, list(carried_over(diagnostics, text, document.text)))

    def reviewed(self, document: Document, review: api.Review) -> None:
        findings = findings_for(document, review)
        shown = (x for x in findings if self.shows_syntax_errors or x.rule != INPUT)
        diagnostics = [diagnostic(finding, document, self._documents) for finding in shown]
        if self._early.pop(document.uri, None) != (document, diagnostics):
            self._send(document, diagnostics)
        if not review.is_checked:
            self._early[document.uri] = document, diagnostics
        self._refusals.pop(document.uri, None)
        if any(file.failed for file in review.files.values()):
            self._failing.add(document.uri)
        else:
            self._failing.discard(document.uri)
            self._last_sound.pop(document.uri, None)
            if sum(map(len, review.texts.values())) > _SLOW_PROGRAM_BYTES:
                self._last_sound[document.uri] = document.text, diagnostics

    def refused(self, document: Document, error: api.AnnotateError) -> None:
        """Says so once, and not at each key."""
        if str(error) not in self._refusals.values():
            self.tell(str(error))
        self._refusals[document.uri] = str(error)
        self._early.pop(document.uri, None)
        self._send(document, [])

    def closed(self, document: Document) -> None:
        for table in (self._early, self._last_sound, self._refusals):
            table.pop(document.uri, None)
        self._failing.discard(document.uri)
        self._send(document._replace(version=None), [])

    def tell(self, message: str, kind: types.MessageType = types.MessageType.Error) -> None:
        text = printable(f"annotate: {message}")
        self._server.window_show_message(types.ShowMessageParams(kind, text))

    def _send(self, document: Document, diagnostics: list[types.Diagnostic]) -> None:
        params = types.PublishDiagnosticsParams(document.uri, diagnostics, document.version)
        self._server.text_document_publish_diagnostics(params)
