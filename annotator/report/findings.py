"""Findings and diffs as text and as JSON."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

from annotator.api import Diagnostic, Outcome

from .summary import summarise

JSON_VERSION = 1
_SEVERITY_STYLES = {"error": "bold red", "warning": "bold yellow", "note": "bold cyan"}
_DIFF_STYLES = {"+++": "bold", "---": "bold", "+": "green", "-": "red", "@": "cyan"}


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def print_findings(findings: Iterable[Diagnostic], stream: TextIO) -> None:
    if not wants_colour(stream):
        stream.writelines(f"{finding}\n" for finding in findings)
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream, soft_wrap=True, highlight=False)
    for finding in findings:
        text = Text("\n".join(_wrapped(str(finding), console.width)))
        text.highlight_regex(f"(?<=\\d: ){finding.severity}:", _SEVERITY_STYLES[finding.severity])
        text.highlight_regex(r"`[^`]*`", "bold")
        text.highlight_regex(r"(?m)^  (help|copies):", "cyan")
        console.print(text)


def _wrapped(text: str, width: int) -> Iterator[str]:
    """Between words only, so that a place stays whole for the terminal to link."""
    from textwrap import wrap

    for line in text.split("\n"):
        yield from wrap(
            line, width, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        )


def print_diff(diff: bytes, stream: TextIO) -> None:
    if not wants_colour(stream):
        stream.flush()
        stream.buffer.write(diff)
        stream.buffer.flush()
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream, soft_wrap=True, highlight=False)
    for line in diff.decode("utf-8", "replace").splitlines():
        style = next((style for start, style in _DIFF_STYLES.items() if line.startswith(start)), "")
        console.print(Text(line, style))


def to_json(document: dict[str, Any]) -> str:
    import json

    def plain(value: object) -> str:
        assert isinstance(value, Path)
        return value.as_posix()

    return json.dumps({"version": JSON_VERSION, **document}, indent=2, default=plain)


def outcome_json(outcome: Outcome, with_diff: bool) -> str:
    files = [
        {"path": file.path, "changed": file.changed, "failed": file.failed}
        | ({"diff": file.diff().decode("utf-8", "surrogateescape")} if with_diff else {})
        for file in outcome.files
    ]
    findings = [asdict(finding) for finding in outcome.findings]
    return to_json({"files": files, "findings": findings, "summary": summarise(outcome)._asdict()})
