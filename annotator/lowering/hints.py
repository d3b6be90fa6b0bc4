"""Expands the approximation hints of a program into plain OpenMP or OpenACC."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from ..engine.options import Options
from ..engine.pipeline import Pipeline, Setting, confined
from ..engine.registry import APPROXIMATIONS
from ..engine.results import Diagnostic, FileResult, Outcome
from ..errors import AnnotateError
from ..ir.directives import MARKER
from ..ir.source import encode

_REQUEST = re.compile(rb"\b(?:perforation|approx_loads|range)\s*\(|\bannotate\b[^\n]*\bfixed\b")
_CLAUSE = re.compile(rb"\b(?:omp|acc)\b(?:[^\n\\]|\\.)*\bperforation\s*\(", re.S)


def has_hints(data: bytes) -> bool:
    return _REQUEST.search(data) is not None


def expanded(contents: Mapping[Path, bytes], options: Options, purpose: str) -> Outcome:
    """Generated directives are planned again if a loop may come to write only some outputs."""
    texts = contents.values()
    replans = purpose != "exact" and any(encode(MARKER) in data for data in texts)
    replans = replans and any(has_hints(data) and re.search(rb"\bnone\b", data) for data in texts)
    rules = ("data-reuse",) if replans else ()
    options = replace(options, select=rules, extend_select=(), ignore=(), locate_in_result=False)

    def work(setting: Setting) -> Outcome:
        outcome = Pipeline(contents, options, replace(setting, expands_for=purpose)).outcome()
        return Outcome(tuple(map(_as_lowered, outcome.files)))

    return confined(work, options)


def _as_lowered(file: FileResult) -> FileResult:
    if file.failed:
        return file
    findings = tuple(replace(x, fixable=False) for x in file.findings if x.rule in APPROXIMATIONS)
    failed = any(finding.severity == "error" for finding in findings)
    return FileResult(
        file.path, file.before, file.before if failed else file.after, findings, failed
    )


def without_clauses(contents: Mapping[Path, bytes], options: Options) -> Mapping[Path, bytes]:
    """The exact program, in a form that compilers take."""
    if not any(has_hints(data) and _CLAUSE.search(data) for data in contents.values()):
        return contents
    outcome = expanded(contents, options, "exact")
    if outcome.failed:
        raise AnnotateError("\n".join(map(str, outcome.findings)))
    return {file.path: file.after for file in outcome.files}


def followed_by(first: FileResult, second: FileResult) -> FileResult:
    """One result for two steps. The findings of the second move to the lines of the original."""
    old, new = first.before.splitlines(), first.after.splitlines()
    blocks = SequenceMatcher(None, old, new).get_opcodes() if second.findings else []

    def moved(finding: Diagnostic) -> Diagnostic:
        for kind, start, _, new_start, new_end in blocks if finding.path == first.path else ():
            if new_start < finding.line <= new_end:
                return replace(
                    finding, line=start + (finding.line - new_start if kind == "equal" else 1)
                )
        return finding

    findings = (*first.findings, *map(moved, second.findings))
    after = first.before if second.failed else second.after
    return FileResult(first.path, first.before, after, findings, second.failed)
