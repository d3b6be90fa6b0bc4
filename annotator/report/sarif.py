"""Findings as SARIF 2.1.0, for code-scanning services."""

from __future__ import annotations

import json
import os
from collections import Counter
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote_from_bytes

from annotator import __version__, api
from annotator.ir.source import Source, encode

from .places import from_root, repository_root

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "SRCROOT"
_INPUT = api.RuleInfo(
    "input", "A file could not be read, parsed or written", True, "It is left as it was.", ""
)
Json = dict[str, Any]


def sarif(outcome: api.Outcome) -> str:
    """Positions must be those of the files as they were given."""
    log = _Log(outcome)
    rules = [*api.rules(), _INPUT]
    ranks = {rule.name: rank for rank, rule in enumerate(rules)}
    driver = {"name": "annotate", "version": __version__, "rules": list(map(_rule, rules))}
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not outcome.failed}],
        "originalUriBaseIds": {_ROOT: {"uri": log.root.as_uri().removesuffix("/") + "/"}},
        "columnKind": "utf16CodeUnits",
        "results": [log.result(finding, ranks[finding.rule]) for finding in outcome.findings],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(rule: api.RuleInfo) -> Json:
    return {
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": " ".join(rule.explanation.partition("\n\n")[0].split())},
        "help": {"text": rule.explanation, "markdown": rule.explanation},
        "defaultConfiguration": {"enabled": rule.default},
    }


def _text(text: str) -> str:
    return encode(text).decode("utf-8", "replace")


def _message(text: str) -> Json:
    """Unescaped, `[a](b)` would be a link."""
    return {"text": _text(text).replace("](", "\\](")}


class _Log:
    def __init__(self, outcome: api.Outcome) -> None:
        self.root = repository_root()
        self._sources = {file.path: Source(file.path, file.before) for file in outcome.files}
        self._seen = Counter[str]()

    def _source(self, path: Path) -> Source:
        if path not in self._sources:
            data = path.read_bytes() if os.path.isfile(path) and os.access(path, os.R_OK) else b""
            self._sources[path] = Source(path, data)
        return self._sources[path]

    def _artifact(self, path: Path) -> Json:
        name = from_root(path, self.root)
        if name.is_absolute():
            return {"uri": name.as_uri()}
        return {"uri": quote_from_bytes(os.fsencode(name.as_posix())), "uriBaseId": _ROOT}

    def result(self, finding: api.Diagnostic, rank: int) -> Json:
        lines = self._source(finding.path).data.removeprefix(b"\xef\xbb\xbf").splitlines()
        line = b"".join(lines[finding.line - 1 : finding.line])
        region = {"startLine": finding.line, "startColumn": _units(line[: finding.column - 1]) + 1}
        place = {"artifactLocation": self._artifact(finding.path), "region": region}
        result = {
            "ruleId": finding.rule,
            "ruleIndex": rank,
            "level": finding.severity,
            "message": _message("\n".join([finding.message, *finding.details])),
            "locations": [{"physicalLocation": place}],
            "partialFingerprints": {"annotate/v1": self._fingerprint(finding, line)},
        }
        return result | ({"fixes": [self._fix(finding)]} if finding.fix else {})

    def _fingerprint(self, finding: api.Diagnostic, line: bytes) -> str:
        """It stays the same when lines are added above."""
        subject = from_root(finding.path, self.root).as_posix(), finding.rule, line.split()
        digest = sha256(ascii(subject).encode()).hexdigest()[:16]
        self._seen[digest] += 1
        return f"{digest}:{self._seen[digest]}"

    def _fix(self, finding: api.Diagnostic) -> Json:
        changes = [
            {
                "artifactLocation": self._artifact(path),
                "replacements": list(map(self._replacement, parts)),
            }
            for path, parts in groupby(finding.fix, lambda part: part.path)
        ]
        caution = "" if finding.fixable else " (unsafe: it changes what the program does)"
        description = _message(f"Apply the {finding.rule} fix{caution}")
        return {"description": description, "artifactChanges": changes}

    def _replacement(self, part: api.Replacement) -> Json:
        source = self._source(part.path)
        if not _is_utf8(source.data):
            from base64 import b64encode

            return {
                "deletedRegion": {"byteOffset": part.start, "byteLength": part.end - part.start},
                "insertedContent": {"binary": b64encode(encode(part.text)).decode()},
            }
        region = {}
        for edge, offset in (("start", part.start), ("end", part.end)):
            region[f"{edge}Line"] = source.line(offset)
            region[f"{edge}Column"] = _units(source.data[source.line_start(offset) : offset]) + 1
        return {"deletedRegion": region, "insertedContent": {"text": part.text}}


def _units(data: bytes) -> int:
    return len(data.decode("utf-8", "replace").encode("utf-16-le")) // 2


def _is_utf8(data: bytes) -> bool:
    return data.decode("utf-8", "replace").encode() == data
