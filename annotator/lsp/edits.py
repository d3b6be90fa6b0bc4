"""Changes as an editor applies them. Each is made only for the text that it was planned on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, groupby
from pathlib import Path

from lsprotocol import types

from annotator import api

from .documents import Document, Documents
from .text import decoded

Edits = list[tuple[Document, list[types.TextEdit]]]


def all_fixes(document: Document, review: api.Review) -> list[api.Replacement]:
    """What `annotate` does to the file, and to those that must change with it."""
    path = document.real_path
    group = next((group for group in review.linked if path in group), {path})
    files = (review.files[name] for name in sorted(group) if name in review.files)
    return [replacement for file in files for replacement in _differences(file)]


def _differences(file: api.FileResult) -> Iterator[api.Replacement]:
    old, new = (data.splitlines(keepends=True) for data in (file.before, file.after))
    starts = [0, *accumulate(map(len, old))]
    changes = SequenceMatcher(None, old, new).get_opcodes() if file.changed else ()
    for kind, first, last, new_first, new_last in changes:
        if kind != "equal":
            text = decoded(b"".join(new[new_first:new_last]))
            yield api.Replacement(file.path, starts[first], starts[last], text)


def text_edits(
    replacements: Sequence[api.Replacement], review: api.Review, documents: Documents
) -> Edits:
    """Nothing if a file has changed since, or if the protocol cannot carry the new text."""
    found: Edits = []
    for path, own in groupby(sorted(replacements, key=_path), _path):
        document = documents.holding(path, review.texts[path])
        edits = [_edit(replacement, document) for replacement in own] if document else []
        if document is None or not all(_is_unicode(edit.new_text) for edit in edits):
            return []
        found.append((document, edits))
    return found


def _path(replacement: api.Replacement) -> Path:
    return replacement.path


def _edit(replacement: api.Replacement, document: Document) -> types.TextEdit:
    """Without what stays the same at either end, so that cursors and marks keep their places."""
    start, end, new = replacement.start, replacement.end, replacement.text
    old = decoded(document.text.data[start:end])
    head = _common_start(old, new).removesuffix("\r")
    old, new = old[len(head) :], new[len(head) :]
    tail = _common_start(old[::-1], new[::-1])[::-1].removeprefix("\n")
    start, end = start + _size(head), end - _size(tail)
    return types.TextEdit(document.text.range(start, end), new[: len(new) - len(tail)])


def _common_start(one: str, other: str) -> str:
    pairs = enumerate(zip(one, other, strict=False))
    return one[: next((at for at, (a, b) in pairs if a != b), len(other))]


def _size(text: str) -> int:
    return len(text.encode("utf-8", "surrogateescape"))


def _is_unicode(text: str) -> bool:
    return not any("\ud800" <= character <= "\udfff" for character in text)


def workspace_edit(edits: Edits, versioned: bool) -> types.WorkspaceEdit:
    """With versions, the editor itself refuses it once the text has moved on."""
    if not versioned:
        return types.WorkspaceEdit(changes={document.uri: own for document, own in edits})
    identify = types.OptionalVersionedTextDocumentIdentifier
    return types.WorkspaceEdit(
        document_changes=[
            types.TextDocumentEdit(identify(document.uri, document.version), own)
            for document, own in edits
        ]
    )
