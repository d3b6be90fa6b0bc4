"""Generates the CUDA of every setting. Needs libclang, and no GPU."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from fnmatch import fnmatch
from pathlib import Path

from annotator import api
from annotator.errors import AnnotateError
from benchmarks.cuda_steps.prepared import Prepared
from benchmarks.perforation_steps.archives import CHECKS, EXACT, store
from benchmarks.perforation_steps.check import check_sources
from benchmarks.perforation_steps.workloads import FOLDER, hinted, settings, source_of

_OPTIONS = api.Options(isolated=True, jobs=1)


def prepare(folder: Path, names: Sequence[str], patterns: Sequence[str]) -> None:
    with ProcessPoolExecutor() as pool:
        asked = {name: _submit(pool, name, patterns) for name in names}
        try:
            for name, programs in asked.items():
                store(folder, name, {title: each.result() for title, each in programs.items()})
                print(f"prepared {name}", file=sys.stderr)
        finally:
            pool.shutdown(cancel_futures=True)


def _submit(pool: Executor, name: str, patterns: Sequence[str]) -> dict[str, Future[Prepared]]:
    if name == CHECKS:
        file, texts = "loops.c", check_sources()
    else:
        file, texts = source_of(name).name, {EXACT: source_of(name).read_text()}
        wanted = (x for x in settings(name) if any(fnmatch(str(x), each) for each in patterns))
        texts |= {str(setting): hinted(name, setting) for setting in wanted}
    return {title: pool.submit(_generate, file, title, text) for title, text in texts.items()}


def _generate(file: str, title: str, text: str) -> Prepared:
    """A loop that is declined would be timed as if it were perforated, so it is an error."""
    with tempfile.TemporaryDirectory() as scratch:
        for header in FOLDER.glob("*.h"):
            shutil.copy(header, scratch)
        Path(scratch, file).write_text(text)
        made = api.cuda([Path(scratch, file)], _OPTIONS)
    declined = [each for each in made.findings if each.rule in ("perforation", "cuda")]
    if made.failed or declined:
        said = "\n".join(map(str, declined or made.findings))
        raise AnnotateError(f"{file} with `{title}`:\n{said}")
    return Prepared(made.files, made.program, made.kernels, {})
