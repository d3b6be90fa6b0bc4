"""One search, from the files of a program to the result."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from annotator.edits.knobs import Knob
from annotator.engine.files import read_program
from annotator.engine.knobs import Panel, find_knobs, without_approximation
from annotator.engine.options import Options
from annotator.engine.results import Basis, FileResult, Outcome
from annotator.errors import AnnotateError
from annotator.spelling import counted

from .backends import Backend, open_backend
from .building import Builds
from .climbing import openings
from .lab import ProgramLab
from .ledger import EXACT, TUNING_INPUT, Ledger, Record, Setting
from .options import AccuracyOptions
from .results import AccuracyTuning, Candidate, Choice, Confirmation, Site
from .search import Winner, search
from .sources import Sources
from .tables import with_tables
from .wording import amount, described, measured

_LEAST_SHARE = 0.01
_FEW_NUMBERS = 50


def tune_accuracy(
    paths: Iterable[Path | str],
    settings: AccuracyOptions,
    options: Options | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> AccuracyTuning:
    """Searches the approximations of one whole program. Writes no source."""
    settings.validate()
    options = options or Options()
    contents = read_program(paths, options)
    panel = find_knobs(contents, options)
    if not panel.knobs and not panel.findings:
        raise AnnotateError(
            "the program has no parallel loop, so there is nothing to approximate\n"
            "help: `annotate --extend-select offload FILE...` makes kernels of serial loops"
        )
    sources, notes = Sources(contents, panel.exact), list[str]()
    with tempfile.TemporaryDirectory(prefix="annotate-") as name:
        scratch = Path(name).resolve()
        with open_backend(contents, settings, scratch, notes) as backend:
            options, is_cuda = without_approximation(options), backend.name == "cuda"
            knobs, training = with_tables(panel.knobs, sources, settings, options, is_cuda, notes)
            panel, backend.deltas = replace(panel, knobs=knobs), training.tables
            builds = Builds(sources, backend, options, progress)
            lab = ProgramLab(builds, settings, scratch)
            found = _Tuner(panel, sources, backend, builds, lab, settings, notes, progress).run()
    chosen = {(x.site, x.variant) for x in found.winner.choices} if found.winner else ()
    trained = ((at, x.name) for at, knob in enumerate(knobs) for x in knob.variants if x.is_trained)
    return replace(found, tables=training.files) if any(x in chosen for x in trained) else found


class _Tuner:
    def __init__(
        self,
        panel: Panel,
        sources: Sources,
        backend: Backend,
        builds: Builds,
        lab: ProgramLab,
        settings: AccuracyOptions,
        notes: list[str],
        progress: Callable[[str], None],
    ) -> None:
        self._panel, self._sources, self._backend = panel, sources, backend
        self._builds, self._lab, self._settings = builds, lab, settings
        self._notes, self._progress = notes, progress
        self._ledger = Ledger(lab, self._announce)
        self._sites = tuple(
            Site(x.span.source.path, x.span.line, x.rule, x.subject, x.remark) for x in panel.knobs
        )

    def run(self) -> AccuracyTuning:
        settings = self._settings
        self._lab.prepare([EXACT], openings(self._panel.knobs))
        self._run_exact()
        winner = search(
            self._ledger,
            [knob for knob in self._panel.knobs if self._is_worth_trying(knob)],
            settings.max_error,
            inputs=len(settings.inputs),
            repeats=settings.repeats,
            exhaustive=settings.exhaustive,
            on_confirming=lambda x: self._progress(f"Confirming {self._described(x.setting)}"),
        )
        return self._result(winner)

    def _run_exact(self) -> None:
        """On every input, so that a bad one shows before the search. Its first runs warm up."""
        self._progress("Running the exact program")
        for input_ in range(len(self._settings.inputs)):
            self._lab.run(EXACT, input_)
        self._ledger.measure([EXACT])
        self._ledger.repeat(EXACT, self._settings.repeats)
        own = self._ledger.exact.error
        if own > self._settings.max_error:
            raise AnnotateError(
                f"the exact program differs from its own first run by {amount(own, self._metric)}, "
                "which is over the budget\nhelp: fix its seed, or use --ignore-lines"
            )
        if own:
            self._notes.append(
                f"the exact program's own runs differ by {amount(own, self._metric)}"
            )

    @property
    def _metric(self) -> str:
        return self._lab.judges[TUNING_INPUT].metric

    def _is_worth_trying(self, knob: Knob) -> bool:
        """Where each kernel's time is known, one that has next to none is passed over."""
        statistics = self._lab.latest[EXACT].statistics
        lines, path = self._sources.exact_lines(knob.region), knob.region.source.path
        own = [x.name for x in self._builds.exact.kernels if x.path == path and x.line in lines]
        if not (statistics and statistics.kernel_seconds and own) or self._settings.exhaustive:
            return True
        seconds = sum(time.seconds for name, time in statistics.kernels.items() if name in own)
        if seconds >= _LEAST_SHARE * statistics.kernel_seconds:
            return True
        how = f"takes under {_LEAST_SHARE:.0%} of the kernel time" if seconds else "did not run"
        self._notes.append(f"the kernel at {path}:{knob.region.line} {how}, and was not tried")
        return False

    def _announce(self, record: Record) -> None:
        if record.setting != EXACT:
            result = measured(self._candidate(record), self._metric)
            self._progress(f"  {result}  {self._described(record.setting)}")

    def _described(self, setting: Setting) -> str:
        return "; ".join(described(choice, self._sites) for choice in self._choices(setting))

    def _choices(self, setting: Setting) -> tuple[Choice, ...]:
        return tuple(
            Choice(
                self._panel.knobs.index(position.knob),
                position.knob.variants[position.variant].name,
                position.notch.strength,
                position.notch.text,
            )
            for position in setting
        )

    def _candidate(self, record: Record) -> Candidate:
        choices, runs = self._choices(record.setting), len(record.samples)
        if record.failure:
            return Candidate(choices, None, None, None, runs, record.failure.problem)
        speedup = self._ledger.speedup(record)
        return Candidate(choices, record.seconds, speedup, record.error, runs, record.rejection)

    def _result(self, winner: Winner | None) -> AccuracyTuning:
        settings, device = self._settings, self._backend.device
        records = self._ledger.records
        candidates = {key: self._candidate(x) for key, x in records.items() if key != EXACT}
        chosen = winner.record.setting if winner else EXACT
        confirmations = tuple(
            Confirmation(
                settings.inputs[x.input],
                x.input != TUNING_INPUT,
                x.exact,
                x.approximate,
                x.speedup,
                x.error,
            )
            for x in (winner.checks if winner else ())
        )
        statistics = self._lab.latest[EXACT].statistics
        on_gpu = statistics.is_gpu if statistics else device.kind == "gpu"
        return AccuracyTuning(
            backend=self._backend.name,
            device=statistics.device if statistics else device.name,
            compiler=str(device.compiler),
            on_gpu=on_gpu,
            clock="timer" if settings.timer else "kernels" if statistics else "run",
            metric=self._metric,
            max_error=settings.max_error,
            compared=self._lab.judges[TUNING_INPUT].compared,
            exact_time=self._ledger.exact.seconds,
            sites=self._sites,
            candidates=tuple(candidates.values()),
            winner=candidates.get(chosen),
            confirmations=confirmations,
            findings=(
                *self._panel.findings,
                *(x for x in self._builds.exact.findings if x.severity != "note"),
            ),
            notes=tuple(
                dict.fromkeys((*self._notes, *self._caveats(chosen, confirmations, on_gpu)))
            ),
            builds=len(self._builds.programs),
            runs=self._lab.runs,
            outcome=_outcome(self._sources.given, self._sources.under(chosen)),
        )

    def _caveats(
        self, chosen: Setting, confirmations: Sequence[Confirmation], on_gpu: bool
    ) -> Iterator[str]:
        judge = self._lab.judges[TUNING_INPUT]
        if not on_gpu:
            yield "nothing ran on a GPU, so these times say nothing about one"
        if judge.unsteady:
            numbers = counted(judge.unsteady, "number")
            yield f"{numbers} varied between exact runs, as timings do, and did not count"
        if judge.compared is not None and judge.compared < _FEW_NUMBERS:
            yield (
                f"the error rests on {counted(judge.compared, 'number')}, sizes and other labels "
                "included; a sum hides most errors, so prefer --output-file"
            )
        if chosen == EXACT:
            return
        if not any(each.error for each in confirmations):
            yield "the winner changed nothing in the output; check that its results are there"
        if not self._settings.held_out:
            yield "the winner was confirmed on no other input; name some with --confirm-args"
        before, after = (self._lab.latest[setting].counts for setting in (EXACT, chosen))
        if before and after and after.bytes_moved > before.bytes_moved:
            more = after.bytes_moved - before.bytes_moved
            yield f"the winner copies {more:,} more bytes than the exact program"


def _outcome(before: Mapping[Path, bytes], after: Mapping[Path, bytes]) -> Outcome:
    """The setting was measured as a whole, so it is written whole or not at all."""
    files = tuple(FileResult(path, data, after[path]) for path, data in before.items())
    changed = frozenset(file.path for file in files if file.changed)
    return Outcome(files, (changed,) if len(changed) > 1 else (), (Basis(changed, before),))
