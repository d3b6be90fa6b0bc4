"""The public interface. The command line is a thin layer over it.

from annotator import api

outcome = api.rewrite([Path("heat.c")], api.Options(compiler_flags=("-Iinclude",)))
for finding in outcome.findings:
    print(finding)
api.write(outcome)
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .engine.files import read_files, write_files
from .engine.options import Options
from .engine.pipeline import Pipeline, deep_recursion
from .engine.registry import all_rules, find_rule
from .engine.results import Diagnostic, FileResult, Outcome
from .errors import AnnotateError

if TYPE_CHECKING:
    from .engine.tables import Report
    from .run.compare import Tolerance
    from .run.verify import Verification, VerifyOptions, verify

__all__ = [
    "AnnotateError",
    "Diagnostic",
    "FileResult",
    "Options",
    "Outcome",
    "Report",
    "RuleInfo",
    "Tolerance",
    "Verification",
    "VerifyOptions",
    "report",
    "rewrite",
    "rewrite_sources",
    "rule",
    "rules",
    "verify",
    "write",
]

# Imported on first use, so that a plain rewrite does not pay for them.
_DEFERRED = {
    "Report": "engine.tables",
    "Tolerance": "run.compare",
    "Verification": "run.verify",
    "VerifyOptions": "run.verify",
    "verify": "run.verify",
}


@dataclass(frozen=True)
class RuleInfo:
    name: str
    summary: str
    default: bool
    explanation: str
    example: str


def rewrite(paths: Iterable[Path | str], options: Options | None = None) -> Outcome:
    """Analyses the files, and those in the folders, as one program. Writes nothing.

    Bad options raise `AnnotateError`; a bad file gives a failed `FileResult`.
    """
    options = options or Options()
    contents, failures = read_files(map(Path, paths), options)
    outcome = rewrite_sources(contents, options)
    return replace(outcome, files=(*failures, *outcome.files))


def rewrite_sources(contents: Mapping[Path, bytes], options: Options | None = None) -> Outcome:
    """Like `rewrite`, for text that need not be on disk. The paths serve to find headers."""
    return Pipeline(contents, options or Options()).outcome()


def write(outcome: Outcome) -> Outcome:
    """Replaces the changed files atomically. Those that cannot be written come back as failed."""
    return write_files(outcome)


def report(paths: Iterable[Path | str], options: Options | None = None) -> Report:
    """The kernels, their data classes, and the data-reuse table. Writes nothing."""
    from .engine.tables import Report, Tables

    options = options or Options()
    contents, failures = read_files(map(Path, paths), options)
    ignore = tuple(name for name in options.ignore if name != "data-reuse")
    options = replace(options, extend_select=(*options.extend_select, "data-reuse"), ignore=ignore)
    pipeline = Pipeline(contents, options)
    outcome = Outcome((*failures, *pipeline.outcome().files))
    tables = Tables(pipeline.analyses["data-reuse"], pipeline.locate)
    with deep_recursion():
        obstacles = tables.obstacles()
        told = {obstacle.cause for obstacle in obstacles}
        rest = (
            f for f in outcome.findings if not f.fixable and not any(c in f.message for c in told)
        )
        return Report(tables.kernels(), tables.regions(), obstacles, tuple(rest), outcome.failed)


def rules() -> list[RuleInfo]:
    """In the order in which they run."""
    return [rule(name) for name in all_rules()]


def rule(name: str) -> RuleInfo:
    found = find_rule(name)
    return RuleInfo(found.name, found.summary, found.default, found.explanation, found.example)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _DEFERRED:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"annotator.{_DEFERRED[name]}"), name)
