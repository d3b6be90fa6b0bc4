"""Lets the rule write the hints, trains on the first frame, and generates every setting."""

from __future__ import annotations

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from annotator import api
from annotator.edits.writing import replace_all
from annotator.errors import AnnotateError
from benchmarks.cuda_steps.prepared import Prepared
from benchmarks.load_steps import check
from benchmarks.load_steps.workloads import FOLDER, PHOTOGRAPHS, SETTINGS, arguments, setting
from benchmarks.perforation_steps.archives import CHECKS, EXACT, store

_OPTIONS = api.Options(isolated=True, jobs=1)
_RULE = "approx-loads"


def prepare(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for samples in (FOLDER, FOLDER.with_name("perforation")):
            shutil.copytree(samples, scratch / samples.name)
        for sample in PHOTOGRAPHS:
            store(folder, sample, _sample(scratch / FOLDER.name / f"{sample}.c"))
            print(f"prepared {sample}", file=sys.stderr)
        store(folder, CHECKS, {title: _check(title, scratch) for title in check.PARTS})


def _sample(source: Path) -> dict[str, Prepared]:
    programs = {EXACT: _generated(source)}
    hinted = api.rewrite([source], replace(_OPTIONS, select=(_RULE,))).files[0].after.decode()
    source.write_text(hinted)
    _train(source, arguments(source.stem, "--frames", 1))
    for words in SETTINGS:
        source.write_text(hinted.replace(setting("last"), words))
        programs[words] = _generated(source)
    return programs


def _check(title: str, scratch: Path) -> Prepared:
    source, kernels = scratch / "kernels.c", check.PARTS[title]
    source.write_text(check.program(kernels))
    stored = _train(source, check.write_input(scratch, kernels, (200, 4, 5), seed=100)[1])
    made = _generated(source)
    return replace(made, files={**made.files, check.TABLES: stored})


def _train(source: Path, words: tuple[str, ...]) -> bytes:
    files = api.train([source], api.AccuracyOptions(0, api.Input(words)), _OPTIONS).files
    replace_all(files)
    return b"".join(files.values())


def _generated(source: Path) -> Prepared:
    """A loop that is declined would be timed as if it predicted, so it is an error."""
    made = api.cuda([source], _OPTIONS)
    declined = [each for each in made.findings if each.rule in (_RULE, "cuda")]
    if made.failed or declined:
        raise AnnotateError("\n".join(map(str, declined or made.findings)))
    return Prepared(made.files, made.program, made.kernels, {})
