"""Findings as GitHub Actions workflow commands, which it shows on the lines of a pull request."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from annotator.api import Diagnostic

from .places import from_root, repository_root

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_TEXT = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_TEXT | str.maketrans({":": "%3A", ",": "%2C"})


def workflow_commands(findings: Iterable[Diagnostic]) -> Iterator[str]:
    root = repository_root()
    for finding in findings:
        properties = {
            "file": from_root(finding.path, root).as_posix(),
            "line": str(finding.line),
            "col": str(finding.column),
            "title": f"annotate ({finding.rule})",
        }
        listed = ",".join(f"{key}={x.translate(_IN_PROPERTY)}" for key, x in properties.items())
        # The job's log shows only the text, so that has the place too.
        yield f"::{_COMMANDS[finding.severity]} {listed}::{str(finding).translate(_IN_TEXT)}"
