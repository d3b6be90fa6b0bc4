"""Building many settings at once: generated in worker processes, and compiled from threads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from annotator.engine.options import Options
from annotator.engine.results import Diagnostic
from annotator.engine.workers import Casualty, Pool, Watch, processors
from annotator.errors import AnnotateError
from annotator.run.program import BuildError, Program
from annotator.run.tune import build_problem
from annotator.spelling import counted

from .backends import Backend, Generated
from .ledger import EXACT, Failure, Setting
from .sources import Sources


class Builds:
    def __init__(
        self, sources: Sources, backend: Backend, options: Options, progress: Callable[[str], None]
    ) -> None:
        self._sources, self._backend, self._options = sources, backend, options
        self._progress = progress
        self._workers = max(options.jobs or processors(), 1)
        self.programs: dict[Setting, Program | Failure] = {}
        self.exact = Generated((), None)

    def prepare(self, needed: Sequence[Setting], likely: Sequence[Setting]) -> None:
        """The first call must need the exact program. Raises AnnotateError if that fails."""
        batch = [setting for setting in needed if setting not in self.programs]
        spare = [x for x in dict.fromkeys(likely) if x not in self.programs and x not in batch]
        batch += spare[: -len(batch) % self._workers]
        if not batch:
            return
        self._progress(f"Building {counted(len(batch), 'program')}")
        generated = self._generate(batch)
        if EXACT in generated:
            self.exact = _usable(generated[EXACT])
        # Nothing runs meanwhile, so that no build disturbs a time.
        threads = ThreadPoolExecutor(self._workers)
        try:
            built = threads.map(self._build, batch, [generated[setting] for setting in batch])
            self.programs.update(zip(batch, built, strict=True))
        finally:
            threads.shutdown(cancel_futures=True)

    def _generate(self, batch: Sequence[Setting]) -> dict[Setting, Generated | str]:
        within = replace(self._options, in_process=True)

        def work(task: int, casualties: Mapping[Path, Casualty], watch: Watch) -> Generated | str:
            if casualties:
                return next(iter(casualties.values())).cause
            watch(self._sources.given)
            try:
                return self._backend.generate(self._sources.under(batch[task]), within)
            except AnnotateError as error:
                return str(error)

        size = 0 if self._options.in_process else self._workers
        results = Pool(work, size, self._options.time_limit).run(range(len(batch)), lambda *_: None)
        return {batch[task]: result for task, result in results}

    def _build(self, setting: Setting, generated: Generated | str) -> Program | Failure:
        if isinstance(generated, str):
            return Failure(f"cannot be generated: {generated.splitlines()[0]}", built=False)
        # A kernel that fell back to the CPU would seem to take no time at all.
        if complaint := _new_complaint(generated, self.exact):
            return Failure(complaint.message, built=False)
        try:
            return self._backend.build(generated)
        except BuildError as error:
            if setting != EXACT:
                return Failure(build_problem(error), built=False)
            compiler = self._backend.device.compiler
            raise BuildError(
                f"the exact program does not build with {compiler}:\n{error}"
            ) from error


def _usable(exact: Generated | str) -> Generated:
    if isinstance(exact, str):
        raise AnnotateError(exact)
    if exact.files is None:
        errors = "".join(f"\n{finding}" for finding in _complaints(exact))
        raise AnnotateError(f"nothing to run: the exact program could not be generated{errors}")
    return exact


def _complaints(generated: Generated) -> list[Diagnostic]:
    return [finding for finding in generated.findings if finding.severity != "note"]


def _new_complaint(generated: Generated, exact: Generated) -> Diagnostic | None:
    """Messages name lines, which a hint moves, so they are counted."""
    own, known = _complaints(generated), _complaints(exact)
    more = Counter(x.rule for x in own) - Counter(x.rule for x in known)
    messages = {finding.message for finding in known}
    new = [x for x in own if x.rule in more or generated.files is None]
    return min(new, key=lambda finding: finding.message in messages, default=None)
