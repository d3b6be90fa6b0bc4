"""The code actions: a fix for each finding, hints that silence it, and fix-all."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from lsprotocol import types

from annotator import api
from annotator.spelling import listing

from .diagnostics import advice_of, diagnostic, findings_for, printable
from .documents import Document, Documents
from .edits import all_fixes, text_edits, workspace_edit

QUICK_FIX = types.CodeActionKind.QuickFix.value
FIX_ALL = "source.fixAll.annotate"
_LONGEST_TITLE = 100


class Actions:
    def __init__(
        self, document: Document, review: api.Review, documents: Documents, versioned: bool
    ) -> None:
        self._document = document
        self._review = review
        self._documents = documents
        self._versioned = versioned

    def offered(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        only, found = params.context.only, list[types.CodeAction]()
        if _is_wanted(QUICK_FIX, only):
            first, last = params.range.start.line, params.range.end.line
            pairs = [
                (finding, diagnostic(finding, self._document, self._documents))
                for finding in findings_for(self._document, self._review)
            ]
            here = [pair for pair in pairs if first <= pair[1].range.start.line <= last]
            found += (action for pair in here for action in self._fix(*pair))
            hints = (action for pair in here for action in self._hints(*pair))
            found += {(action.title, repr(action.edit)): action for action in hints}.values()
        if _is_wanted(FIX_ALL, only):
            fixes = all_fixes(self._document, self._review)
            found += self._action("Fix all that is safe to fix", FIX_ALL, fixes)
        return found

    def _fix(self, finding: api.Diagnostic, shown: types.Diagnostic) -> Iterator[types.CodeAction]:
        if finding.fixable:
            title = re.split(r", copying |; ", finding.message)[0]
            title = title[:1].upper() + title[1:]
        else:
            title = (
                f"Unsafe, changes what the program does: {advice_of(finding) or finding.message}"
            )
        for action in self._action(title, QUICK_FIX, finding.fix):
            action.diagnostics, action.is_preferred = [shown], finding.fixable
            yield action

    def _hints(
        self, finding: api.Diagnostic, shown: types.Diagnostic
    ) -> Iterator[types.CodeAction]:
        path, text = self._document.real_path, self._document.text
        places = self._review.hint_places.get(finding, ()) if finding.path == path else ()
        for offset, indentation, function in places:
            line = f"{indentation}#pragma annotate ignore({finding.rule}){text.line_end(offset)}"
            title = f"Ignore {finding.rule} in " + (
                f"`{function}`" if function else "this statement"
            )
            for action in self._action(
                title, QUICK_FIX, [api.Replacement(path, offset, offset, line)]
            ):
                action.diagnostics = [shown]
                yield action

    def _action(
        self, title: str, kind: str, replacements: Sequence[api.Replacement]
    ) -> Iterator[types.CodeAction]:
        if edits := text_edits(replacements, self._review, self._documents):
            if len(title) > _LONGEST_TITLE:
                title = title[: _LONGEST_TITLE - 1] + "…"
            others = [x.path.name for x, _ in edits if x.real_path != self._document.real_path]
            title += f" (edits {listing(others)})" if others else ""
            edit = workspace_edit(edits, self._versioned)
            yield types.CodeAction(f"annotate: {printable(title)}", kind, edit=edit)


def _is_wanted(kind: str, only: Sequence[types.CodeActionKind | str] | None) -> bool:
    names = (x.value if isinstance(x, types.CodeActionKind) else x for x in only or [""])
    return any(not name or f"{kind}.".startswith(f"{name}.") for name in names)
