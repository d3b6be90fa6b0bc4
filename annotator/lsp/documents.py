"""The files that the editor has open."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes, urlsplit

from lsprotocol import types

from annotator.suffixes import HEADERS, SOURCES

from .text import Text, from_client

_SUFFIXES = {"c": ".c", "cpp": ".cpp", "c++": ".cpp"}


class Document(NamedTuple):
    """One version. Any change makes another."""

    uri: str
    version: int | None
    """None for a file that is not open."""
    path: Path
    real_path: Path
    text: Text


def path_of(uri: str) -> Path | None:
    parts = urlsplit(uri)
    path = os.fsdecode(unquote_to_bytes(parts.path))
    is_local = parts.scheme == "file" and parts.netloc in ("", "localhost")
    return Path(path) if is_local and os.path.isabs(path) and "\0" not in path else None


class Documents:
    def __init__(self, root: Path, encoding: str) -> None:
        self._root = root
        self._encoding = encoding
        self._open: dict[str, Document] = {}

    def __iter__(self) -> Iterator[Document]:
        """The one that changed last comes last."""
        return iter(list(self._open.values()))

    def get(self, uri: str) -> Document | None:
        return self._open.get(uri)

    def open(self, item: types.TextDocumentItem) -> Document | None:
        """None unless it is C or C++. A buffer that has no file yet is taken to be in the root."""
        path, suffix = path_of(item.uri), _SUFFIXES.get(item.language_id)
        if path is None and suffix and item.uri.startswith("untitled:"):
            path = self._root / (quote(item.uri.partition(":")[2], safe="") + suffix)
        if path is None or path.suffix not in SOURCES | HEADERS:
            return None
        text = Text(from_client(item.text), self._encoding)
        return self._put(Document(item.uri, item.version, path, _real(path), text))

    def change(self, params: types.DidChangeTextDocumentParams) -> Document | None:
        if (document := self.close(params.text_document.uri)) is None:
            return None
        text = document.text
        for change in params.content_changes:
            text = text.changed(change)
        return self._put(document._replace(version=params.text_document.version, text=text))

    def _put(self, document: Document) -> Document:
        self._open[document.uri] = document
        return document

    def close(self, uri: str) -> Document | None:
        return self._open.pop(uri, None)

    def buffers(self) -> dict[Path, bytes]:
        return {document.path: document.text.data for document in self}

    def holding(self, real_path: Path, data: bytes) -> Document | None:
        """The file, open or not, provided that it still has that text."""
        if copies := [document for document in self if document.real_path == real_path]:
            return next((document for document in copies if document.text.data == data), None)
        try:
            is_current = real_path.read_bytes() == data
        except OSError:
            return None
        text = Text(data, self._encoding, on_disk=True)
        return (
            Document(real_path.as_uri(), None, real_path, real_path, text) if is_current else None
        )

    def uri_of(self, real_path: Path) -> str:
        return next((x.uri for x in self if x.real_path == real_path), real_path.as_uri())


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
