"""How fast `annotate lsp` answers an edit to a 1,000-line C++ file, against its first parse.

    python -m benchmarks.editor [--rounds N]

Exits with 1 if the complete answer to some kind of edit takes half as long as the first one
did. docs/benchmarks.md gives the method.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import platform
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from annotator import api
from annotator.frontend.flags import libclang_arguments
from annotator.frontend.libclang import Parse

SAMPLE = Path(__file__).with_name("flow.cpp")
LIMIT = 0.5
PATIENCE = 300
THINKING_SECONDS = 1.5
# In the kernel that the most callers share, so that all of the analysis depends on the edit.
STATEMENT = "    sum += a[k] * b[k];\n"
DECLARATION = "  double squared = dot(residual, residual, n);\n"


class Answer(NamedTuple):
    """Seconds from the notification."""

    first: float
    findings: float
    fixes: float


class Editor:
    def __init__(self, path: Path) -> None:
        self.path, self.version, self.text = path, 0, ""
        self.client = LanguageClient("benchmark", "1")
        self.published: list[tuple[float, types.PublishDiagnosticsParams]] = []
        self.news = asyncio.Event()

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def hear(params: types.PublishDiagnosticsParams) -> None:
            self.published.append((time.perf_counter(), params))
            self.news.set()

    async def start(self) -> None:
        await self.client.start_io(sys.executable, "-m", "annotator", "lsp")
        root = self.path.parent.as_uri()
        await self.client.initialize_async(
            types.InitializeParams(types.ClientCapabilities(), root_uri=root)
        )
        self.client.initialized(types.InitializedParams())

    async def stop(self) -> None:
        await self.client.shutdown_async(None)
        self.client.exit(None)
        await self.client.stop()

    def _send(self, text: str) -> None:
        self.version, self.text, uri = self.version + 1, text, self.path.as_uri()
        if self.version == 1:
            item = types.TextDocumentItem(uri, "cpp", self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            document = types.VersionedTextDocumentIdentifier(self.version, uri)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.client.text_document_did_change(
                types.DidChangeTextDocumentParams(document, [change])
            )

    async def show(self, text: str) -> Answer:
        """Asks for actions only after the first answer, as a request would skip the debounce."""
        await asyncio.sleep(THINKING_SECONDS)
        self.published.clear()
        self.news.clear()
        start = time.perf_counter()
        self._send(text)
        await asyncio.wait_for(self.news.wait(), PATIENCE)
        top = types.Range(types.Position(0, 0), types.Position(0, 0))
        document = types.TextDocumentIdentifier(self.path.as_uri())
        request = types.CodeActionParams(document, top, types.CodeActionContext([]))
        await asyncio.wait_for(self.client.text_document_code_action_async(request), PATIENCE)
        times = self.published[0][0], self.published[-1][0], time.perf_counter()
        return Answer(*(moment - start for moment in times))

    def check_against_cold_run(self) -> None:
        cold = api.rewrite_sources({self.path: self.text.encode()}).findings
        shown = self.published[-1][1].diagnostics
        warm = [(entry.range.start.line + 1, entry.message.split("\n")[0]) for entry in shown]
        if warm != [(finding.line, finding.message) for finding in cold]:
            raise api.AnnotateError("the server's findings differ from those of a cold run")


def bare_parse(path: Path) -> float:
    arguments, start = libclang_arguments(path, ()), time.perf_counter()
    parse = Parse(str(path), arguments, {})
    seconds = time.perf_counter() - start
    parse.close()
    return seconds


async def measure(path: Path, rounds: int) -> dict[str, list[Answer]]:
    """Each round has a new server, and no text comes twice."""
    text = path.read_text()
    added = STATEMENT + "  for (int k = 1; k < n; k += 2)\n    sum -= 1e-9 * a[k - 1];\n"
    commented = text.replace(DECLARATION, f"  // The error of the first guess.\n{DECLARATION}")
    edits = {
        "open": text,
        "comment": commented,
        "formula": commented.replace(STATEMENT, STATEMENT.replace("* b[k]", "* b[k] / 2")),
        "change": text.replace(STATEMENT, STATEMENT.replace("b[k]", "b[n - 1 - k]")),
        "break": text.replace(STATEMENT, added.removesuffix(";\n") + "\n"),
        "repair": text.replace(STATEMENT, added),
    }
    found: dict[str, list[Answer]] = {name: [] for name in ("bare", *edits)}
    for remaining in reversed(range(rounds)):
        found["bare"].append(Answer(*[bare_parse(path)] * 3))
        editor = Editor(path)
        await editor.start()
        try:
            for name, edited in edits.items():
                found[name].append(await editor.show(edited))
                if not remaining:
                    editor.check_against_cold_run()
        finally:
            await editor.stop()
    return found


def present(text: str, found: dict[str, list[Answer]]) -> float:
    """Prints the table, and gives the ratio that has a limit."""

    def median(name: str, part: Callable[[Answer], float] = lambda x: x.first) -> float:
        return statistics.median(map(part, found[name]))

    rows = {
        "Bare first parse by libclang": median("bare"),
        "Opening: first findings": median("open"),
        "Edit that breaks the syntax: the error": median("break"),
        "Edit that repairs it: the error is gone": median("repair"),
        "Edit to a comment: all findings": median("comment", lambda x: x.findings),
        "Edit to a kernel's arithmetic: all findings": median("formula", lambda x: x.findings),
        "Edit to a kernel's subscript: all findings": median("change", lambda x: x.findings),
        "Edit to a kernel's subscript: fixes checked": median("change", lambda x: x.fixes),
    }
    print(
        f"{SAMPLE.name}: {len(text.splitlines())} lines, {text.count('omp target')} kernels; "
        f"Python {platform.python_version()}, {os.cpu_count()} {platform.machine()} cores; "
        f"medians of {len(found['bare'])} rounds.\n"
    )
    print("| Answer | Seconds | Of the bare parse | Of the first findings |")
    print("| --- | ---: | ---: | ---: |")
    for title, seconds in rows.items():
        ratios = (f"{seconds / median(name):.2f}" for name in ("bare", "open"))
        print(f"| {title} | {seconds:.2f} | {' | '.join(ratios)} |")
    slowest = max(
        median(name, lambda x: x.findings) for name in ("break", "comment", "formula", "change")
    )
    ratio = slowest / median("open")
    print(f"\nSlowest findings after an edit: {ratio:.2f} of the first (limit {LIMIT:g})")
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, choices=range(1, 1000), default=5, metavar="N")
    args = parser.parse_args()
    text = SAMPLE.read_text()
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder).resolve() / SAMPLE.name
            path.write_text(text)
            return int(present(text, asyncio.run(measure(path, args.rounds))) >= LIMIT)
    except (api.AnnotateError, OSError, asyncio.TimeoutError) as error:
        print(f"error: {error or 'the server did not answer'}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
