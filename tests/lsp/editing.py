"""An editor for tests: pygls's client on a real `annotate lsp`, behind blocking calls."""

import asyncio
import re
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from pygls.lsp.client import LanguageClient

PATIENCE = 120
CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor:
    def __init__(self, root, settings=None, encoding="utf-16", versioned=True):
        self.root = Path(root)
        self.codec, self.unit = CODECS[encoding]
        self.texts, self.versions = {}, {}
        self.published, self.messages, self.registrations = [], [], []
        self.loop = asyncio.new_event_loop()
        self.client = client = LanguageClient("tests", "1")
        self.news = asyncio.Event()
        self._collect(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, self.published)
        self._collect(types.WINDOW_SHOW_MESSAGE, self.messages)
        self._collect(types.CLIENT_REGISTER_CAPABILITY, self.registrations)
        self.run(lambda: client.start_io(sys.executable, "-m", "annotator", "lsp", "--stdio"))
        self.process = client._server
        capabilities = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=[encoding]),
            text_document=types.TextDocumentClientCapabilities(
                synchronization=types.TextDocumentSyncClientCapabilities(will_save_wait_until=True)
            ),
            workspace=types.WorkspaceClientCapabilities(
                workspace_edit=types.WorkspaceEditClientCapabilities(document_changes=versioned),
                did_change_watched_files=types.DidChangeWatchedFilesClientCapabilities(True),
            ),
        )
        params = types.InitializeParams(
            capabilities, root_uri=self.root.as_uri(), initialization_options=settings
        )
        self.capabilities = self.run(lambda: client.initialize_async(params)).capabilities
        client.initialized(types.InitializedParams())

    def _collect(self, method, found):
        @self.client.feature(method)
        def collect(params):
            found.append(params)
            self.news.set()

    def run(self, start):
        async def patiently():
            return await asyncio.wait_for(start(), PATIENCE)

        return self.loop.run_until_complete(patiently())

    def until(self, condition):
        while not (found := condition()):
            self.news.clear()
            self.run(self.news.wait)
        return found

    def quit(self):
        """Gives the exit status, and what the server printed on stderr."""
        self.run(lambda: self.client.shutdown_async(None))
        self.client.exit(None)
        status, errors = self.run(self.process.wait), self.run(self.process.stderr.read)
        self.run(self.client.stop)
        self.loop.close()
        return status, errors.decode()

    def uri(self, name):
        return name if ":" in name else (self.root / name).as_uri()

    def document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def open(self, name, text=None, language="c"):
        uri = self.uri(name)
        self.texts[uri] = (self.root / name).read_bytes().decode() if text is None else text
        self.versions[uri] = self.versions.get(uri, 0) + 1
        item = types.TextDocumentItem(uri, language, self.versions[uri], self.texts[uri])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def close(self, name):
        del self.texts[self.uri(name)]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.document(name)))

    def text(self, name):
        return self.texts[self.uri(name)]

    def position(self, text, index):
        *above, own = re.split(r"\r\n|\n|\r", text[:index])
        return types.Position(len(above), len(own.encode(self.codec)) // self.unit)

    def index(self, text, position):
        start = [0, *(found.end() for found in re.finditer(r"\r\n|\n|\r", text))][position.line]
        before = text[start:].encode(self.codec)[: position.character * self.unit]
        return start + len(before.decode(self.codec))

    def covered(self, name, extent):
        text = self.text(name)
        return text[self.index(text, extent.start) : self.index(text, extent.end)]

    def at(self, name, words):
        return self.position(self.text(name), self.text(name).index(words))

    def replace(self, name, old, new):
        text = self.text(name)
        start = text.index(old)
        extent = types.Range(self.position(text, start), self.position(text, start + len(old)))
        self.edit(self.uri(name), [types.TextEdit(extent, new)])

    def edit(self, uri, edits):
        """A file that is not open is changed on the disk, and keeps its byte-order mark."""
        path = Path(unquote(urlsplit(uri).path))
        data = b"" if uri in self.texts else path.read_bytes()
        text = self.texts.get(uri, data.decode("utf-8-sig", "surrogateescape"))
        for edit in reversed(edits):
            start, end = (self.index(text, at) for at in (edit.range.start, edit.range.end))
            text = text[:start] + edit.new_text + text[end:]
        if uri not in self.texts:
            path.write_text("\ufeff" * data.startswith(b"\xef\xbb\xbf") + text, newline="")
            return
        self.texts[uri] = text
        self.versions[uri] += 1
        changes = [types.TextDocumentContentChangePartial(x.range, x.new_text) for x in edits]
        document = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(document, changes[::-1])
        )

    def apply(self, action):
        for change in action.edit.document_changes or ():
            uri = change.text_document.uri
            assert change.text_document.version == (
                self.versions[uri] if uri in self.texts else None
            )
            self.edit(uri, change.edits)
        for uri, edits in (action.edit.changes or {}).items():
            self.edit(uri, edits)

    def ask_actions(self, name, words=None, only=None):
        """On the line with those words, or else on all."""
        start = self.at(name, words) if words else types.Position(0, 0)
        extent = types.Range(start, start if words else types.Position(10**6, 0))
        params = types.CodeActionParams(
            self.document(name), extent, types.CodeActionContext([], only)
        )
        return self.client.text_document_code_action(params)

    def answer(self, request):
        return self.run(lambda: asyncio.wrap_future(request))

    def actions(self, name, words=None, only=None):
        return list(self.answer(self.ask_actions(name, words, only)))

    def action(self, name, title, words=None):
        (found,) = (action for action in self.actions(name, words) if title in action.title)
        return found

    def history(self, name):
        return [entry for entry in self.published if entry.uri == self.uri(name)]

    def diagnostics(self, name):
        """Once the server has finished with the text, which it has when it offers actions."""
        self.actions(name)
        last = self.history(name)[-1]
        assert last.version == self.versions[last.uri]
        return list(last.diagnostics)

    def hover(self, name, words):
        params = types.HoverParams(self.document(name), self.at(name, words))
        return self.answer(self.client.text_document_hover(params))

    def will_save(self, name, reason=types.TextDocumentSaveReason.Manual):
        params = types.WillSaveTextDocumentParams(self.document(name), reason)
        return list(self.answer(self.client.text_document_will_save_wait_until(params)))

    def format(self, name):
        params = types.DocumentFormattingParams(
            self.document(name), types.FormattingOptions(2, True)
        )
        return list(self.answer(self.client.text_document_formatting(params)))

    def configure(self, **settings):
        params = types.DidChangeConfigurationParams({"annotate": settings})
        self.client.workspace_did_change_configuration(params)

    def write(self, name, text):
        """As another program would, and a watching editor would report."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        event = types.FileEvent(path.as_uri(), types.FileChangeType.Changed)
        self.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))
