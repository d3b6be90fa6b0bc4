"""Findings as an editor shows them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from copy import copy
from difflib import SequenceMatcher
from pathlib import Path

from lsprotocol import types

from annotator import api

from .documents import Document, Documents
from .text import Text

SOURCE = "annotate"
INPUT = "input"
_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}
_TOKEN = re.compile(rb"[\w$\x80-\xff]+|.")
# Advice that is worded for the command line, and its wording here.
_ADVICE = (
    (r"(; )?`--unsafe-fixes` applies the fix", ""),
    (r"after `--`: annotate FILE -- (.+)", r'in annotate.toml: compiler-flags = ["\1"]'),
    (r"raise --time-limit, or pass over it with --exclude", "raise the setting `timeLimit`"),
    (r"with --exclude", "with `exclude` in annotate.toml"),
)


def findings_for(document: Document, review: api.Review) -> list[api.Diagnostic]:
    """Its own, and those about other files that are not open to show them."""
    path = document.real_path
    others = (x for file in review.files.values() for x in file.findings if x.path == path)
    own = review.files[path].findings if path in review.files else ()
    kept = (x for x in own if x.path == path or x.rule == INPUT or x.path not in review.files)
    return list(dict.fromkeys((*kept, *others)))


def advice_of(finding: api.Diagnostic) -> str:
    advice = finding.help or ""
    for pattern, replacement in _ADVICE:
        advice = re.sub(pattern, replacement, advice)
    return advice


def diagnostic(
    finding: api.Diagnostic, document: Document, documents: Documents
) -> types.Diagnostic:
    """A finding in another file is shown at the line that includes it, or else at the top."""
    text, message, related = document.text, finding.message, None
    if finding.path == document.real_path:
        start, end = text.rest_of_line(finding.line, finding.column)
        token = _TOKEN.match(text.data, start, end)
        if token and finding.rule == INPUT and (finding.line, finding.column) != (1, 1):
            end = token.end()
    else:
        start, end = text.rest_of_line(_including_line(text, finding.path), 1)
        line = types.Position(finding.line - 1, 0)
        there = types.Location(documents.uri_of(finding.path), types.Range(line, line))
        related = [types.DiagnosticRelatedInformation(there, printable(message))]
        message = f"{finding.path.name}:{finding.line}: {message}"
    message += f"\ncopies: {finding.saving}" if finding.saving else ""
    message += f"\nhelp: {advice}" if (advice := advice_of(finding)) else ""
    return types.Diagnostic(
        text.range(start, end),
        printable(message),
        _SEVERITIES[finding.severity],
        code=finding.rule,
        source=SOURCE,
        related_information=related,
    )


def printable(text: str) -> str:
    """Bytes that are not UTF-8 cannot travel in JSON."""
    return text.encode("utf-8", "replace").decode()


def _including_line(text: Text, header: Path) -> int:
    pattern = re.compile(rb'\s*#\s*include\b.*[<"/]%b[>"]' % re.escape(os.fsencode(header.name)))
    return next((number for number, line in enumerate(text.lines, 1) if pattern.match(line)), 1)


def carried_over(
    diagnostics: Iterable[types.Diagnostic], old: Text, new: Text
) -> Iterator[types.Diagnostic]:
    """Those whose lines are still there, at their new places."""
    blocks = SequenceMatcher(None, old.lines, new.lines).get_matching_blocks()
    for entry in diagnostics:
        start, end = entry.range.start, entry.range.end
        for first, moved, count in blocks:
            if first <= start.line < first + count:
                line, kept = start.line - first + moved, copy(entry)
                ends = (types.Position(line, at.character) for at in (start, end))
                kept.range = types.Range(*ends)
                yield kept
