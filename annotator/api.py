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

from .engine.batch import Batch, Progress
from .engine.files import write_files
from .engine.options import Options
from .engine.project.members import Project
from .engine.registry import all_rules, find_rule
from .engine.results import Diagnostic, FileResult, Outcome, Replacement
from .errors import AnnotateError

if TYPE_CHECKING:
    from .cuda.results import CudaOptions
    from .engine.conversions import Conversion, FixedValue
    from .engine.cuda import CudaProgram, cuda, write_cuda
    from .engine.reviews import Explanation, Home, Review
    from .engine.session import Interrupted, Session
    from .engine.tables import Report
    from .lowering.files import lower, lower_sources
    from .run.accuracy.options import AccuracyOptions, Input
    from .run.accuracy.results import AccuracyTuning
    from .run.accuracy.tuning import tune_accuracy
    from .run.compare import Tolerance
    from .run.ranges import ObservedRanges, observe_ranges
    from .run.training.deltas import Training, train
    from .run.tune import TuneOptions, Tuning, tune
    from .run.verify import Verification, VerifyOptions, verify
    from .run.verify_cuda import CudaVerification, verify_cuda

__all__ = [
    "AccuracyOptions",
    "AccuracyTuning",
    "AnnotateError",
    "Conversion",
    "CudaOptions",
    "CudaProgram",
    "CudaVerification",
    "Diagnostic",
    "Explanation",
    "FileResult",
    "FixedValue",
    "Home",
    "Input",
    "Interrupted",
    "ObservedRanges",
    "Options",
    "Outcome",
    "Replacement",
    "Report",
    "Review",
    "RuleInfo",
    "Session",
    "Tolerance",
    "Training",
    "TuneOptions",
    "Tuning",
    "Verification",
    "VerifyOptions",
    "compiler_flags",
    "cuda",
    "lower",
    "lower_sources",
    "observe_ranges",
    "report",
    "rewrite",
    "rewrite_sources",
    "rule",
    "rules",
    "train",
    "tune",
    "tune_accuracy",
    "verify",
    "verify_cuda",
    "write",
    "write_cuda",
]

# Imported on first use, so that a plain rewrite does not pay for them.
_DEFERRED = {
    "AccuracyOptions": "run.accuracy.options",
    "AccuracyTuning": "run.accuracy.results",
    "Input": "run.accuracy.options",
    "tune_accuracy": "run.accuracy.tuning",
    "Conversion": "engine.conversions",
    "FixedValue": "engine.conversions",
    "CudaOptions": "cuda.results",
    "CudaProgram": "engine.cuda",
    "cuda": "engine.cuda",
    "write_cuda": "engine.cuda",
    "CudaVerification": "run.verify_cuda",
    "Explanation": "engine.reviews",
    "Home": "engine.reviews",
    "Review": "engine.reviews",
    "Interrupted": "engine.session",
    "Session": "engine.session",
    "ObservedRanges": "run.ranges",
    "observe_ranges": "run.ranges",
    "Report": "engine.tables",
    "Tolerance": "run.compare",
    "Training": "run.training.deltas",
    "train": "run.training.deltas",
    "TuneOptions": "run.tune",
    "Tuning": "run.tune",
    "Verification": "run.verify",
    "VerifyOptions": "run.verify",
    "lower": "lowering.files",
    "lower_sources": "lowering.files",
    "tune": "run.tune",
    "verify": "run.verify",
    "verify_cuda": "run.verify_cuda",
}


@dataclass(frozen=True)
class RuleInfo:
    name: str
    summary: str
    default: bool
    explanation: str
    example: str


def rewrite(
    paths: Iterable[Path | str], options: Options | None = None, progress: Progress | None = None
) -> Outcome:
    """Analyses the files, and those in the folders, within their project. Writes no source.

    Bad options raise `AnnotateError`; a bad file gives a failed `FileResult`.
    """
    options = options or Options()
    return Batch(_project(paths, options), options, progress).rewrite()


def rewrite_sources(contents: Mapping[Path, bytes], options: Options | None = None) -> Outcome:
    """Like `rewrite`, for text that need not be on disk. The paths serve to find the project."""
    options = options or Options()
    project = Project(options)
    project.give_texts(contents)
    return replace(Batch(project, options, None).rewrite(), bases=())


def _project(paths: Iterable[Path | str], options: Options) -> Project:
    project = Project(options)
    project.give_paths(map(Path, paths))
    return project


def compiler_flags(path: Path | str, options: Options | None = None) -> tuple[str, ...]:
    """What `compile_commands.json` says of how the file reads, then the flags in the options."""
    options = options or Options()
    project = _project([path], replace(options, compiler_flags=()))
    found = next((project.builds(file)[0] for file in project.files.values()), ())
    return (*found, *options.compiler_flags)


def write(outcome: Outcome) -> Outcome:
    """Replaces the changed files atomically. Those that cannot be written come back as failed."""
    return write_files(outcome)


def report(
    paths: Iterable[Path | str], options: Options | None = None, progress: Progress | None = None
) -> Report:
    """The kernels, their data classes, the data-reuse table and fixed point. Writes nothing."""
    from .engine import reporting

    options = options or Options()
    return reporting.report(_project(paths, options), options, progress)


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
