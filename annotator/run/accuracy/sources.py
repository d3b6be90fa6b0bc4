"""The program's text under each setting."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from annotator.edits.findings import Edit
from annotator.edits.history import History
from annotator.ir.source import Source, Span

from .ledger import EXACT, Setting


class Sources:
    def __init__(self, contents: Mapping[Path, bytes], exact: Sequence[Edit]) -> None:
        """`exact` takes out the approximations that the contents have."""
        self.given, self._exact = contents, exact

    def under(self, setting: Setting) -> dict[Path, bytes]:
        return {path: self._history(path, setting).current.data for path in self.given}

    def exact_lines(self, span: Span) -> range:
        """Where the exact program has that code."""
        history = self._history(span.source.path, EXACT)
        first, last = (
            history.current.line(history.translate(history.versions[0], at, history.current))
            for at in (span.start, span.end)
        )
        return range(first, last + 1)

    def _history(self, path: Path, setting: Setting) -> History:
        resting = [edit for position in setting for edit in position.knob.resting]
        edits = [edit for edit in self._exact if edit not in resting]
        edits += [edit for position in setting for edit in position.notch.edits]
        history = History(Source(path, self.given[path]))
        history.apply([edit for edit in edits if edit.source.path == path])
        return history
