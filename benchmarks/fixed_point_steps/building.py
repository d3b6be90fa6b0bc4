"""Converts a sample, and builds both versions of it. Needs libclang."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from annotator import api
from annotator.edits.findings import Severity
from annotator.errors import AnnotateError
from annotator.run.process import Completed, execute
from benchmarks.cuda_steps.prepared import Prepared
from benchmarks.fixed_point_steps.workloads import FOLDER, source_of
from benchmarks.perforation_steps.archives import store

OPTIONS = api.Options(isolated=True, jobs=1)
_SECONDS = 120


def succeed(command: Sequence[str | Path], **environment: str) -> Completed:
    done = execute(command, timeout=_SECONDS, environment=environment)
    if done.status:
        raise AnnotateError(f"`{' '.join(map(str, command))}` failed:\n{done.stderr}")
    return done


def _check(name: str, findings: Iterable[api.Diagnostic], converted: bool) -> None:
    """What is left in floating point would be measured as if it were converted."""
    ours = [each for each in findings if each.rule in ("fixed-point", "cuda")]
    if not converted or any(each.severity != Severity.NOTE for each in ours):
        raise AnnotateError("\n".join([f"{name} was not converted", *map(str, ours)]))


def sources(name: str, scratch: Path) -> dict[str, Path]:
    outcome = api.lower([source_of(name)], OPTIONS)
    (result,) = outcome.files
    _check(name, outcome.findings, result.changed and b"annotate fixed" not in result.after)
    (scratch / f"{name}.c").write_bytes(result.after)
    return {"float": source_of(name), "fixed": scratch / f"{name}.c"}


def build(command: Sequence[str], source: Path, executable: Path) -> Path:
    succeed([*command, f"-iquote{FOLDER}", source, "-lm", "-o", executable])
    return executable


def prepare(folder: Path, name: str, scratch: Path) -> None:
    """Stores the CUDA of both versions."""
    plain = Path(shutil.copytree(FOLDER.parent, scratch / name), FOLDER.name, f"{name}.c")
    plain.write_text(source_of(name).read_text().replace("#pragma annotate fixed", "//"))
    made = {"float": api.cuda([plain], OPTIONS), "fixed": api.cuda([source_of(name)], OPTIONS)}
    kernels = b"".join(x for file, x in made["fixed"].files.items() if file.endswith("_kernels.cu"))
    _check(name, made["fixed"].findings, b"fx32_" in kernels or b"fx64_" in kernels)
    store(folder, name, {k: Prepared(x.files, x.program, x.kernels, {}) for k, x in made.items()})
