"""Runs a program on the host, fits the tables of its hinted loops, and measures their error."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

import numpy as np

from annotator.cuda.deltas import Table, Tables, read_deltas, stored
from annotator.engine.files import read_program
from annotator.engine.load_probes import Contents, ProbedLoop, Probes, with_load_probes
from annotator.engine.options import Options
from annotator.engine.results import Diagnostic
from annotator.errors import AnnotateError
from annotator.ir.load_hints import PREDICTORS
from annotator.suffixes import deltas_path

from ..accuracy.judges import judge_for
from ..accuracy.options import AccuracyOptions
from ..accuracy.outputs import Unreadable
from ..accuracy.running import run_for_output
from ..probed import build_probed, check_ending
from .fitting import ENTRY, Histories, fit

_VARIABLE = "ANNOTATE_DELTAS"
_HINT = re.compile(rb"\bannotate\b.*\bapprox_loads\b")
_NOT_IN_A_KERNEL = "no kernel predicts its loads; a hinted loop on the host needs no table"


@dataclass(frozen=True)
class TrainedLoop:
    path: Path
    line: int
    subject: str
    hint: str
    pairs: int
    """Of previous and next delta, in the sample; none if the loop did not run."""
    load_errors: Mapping[str, float]
    """By predictor: the mean miss of the predicted loads, over their mean size."""


@dataclass(frozen=True)
class Training:
    loops: tuple[TrainedLoop, ...] = ()
    tables: Tables = field(default_factory=dict)
    files: Mapping[Path, bytes] = field(default_factory=dict)
    """What to store beside the sources."""
    metric: str | None = None
    error: float | None = None
    """Of the program's output, with its hints as they are."""
    notes: tuple[str, ...] = ()
    findings: tuple[Diagnostic, ...] = ()


def train(
    paths: Iterable[Path | str],
    settings: AccuracyOptions | None = None,
    options: Options | None = None,
) -> Training:
    """On the `tuning` input of the settings, whose budget is not used. Writes nothing."""
    settings, options = settings or AccuracyOptions(0), options or Options()
    settings.validate()
    return train_sources(read_program(paths, options), settings, options)


def train_sources(
    contents: Contents, settings: AccuracyOptions, options: Options, *, measures: bool = True
) -> Training:
    probes = with_load_probes(contents, options)
    if not probes.loops:
        is_hinted = any(_HINT.search(data) for data in contents.values())
        return Training(notes=(_NOT_IN_A_KERNEL,) * is_hinted, findings=probes.findings)
    with tempfile.TemporaryDirectory(prefix="annotate-") as name:
        trainer = _Trainer(probes, list(contents), settings, options, Path(name).resolve())
        return trainer.run(measures)


class _Trainer:
    def __init__(
        self,
        probes: Probes,
        sources: list[Path],
        settings: AccuracyOptions,
        options: Options,
        scratch: Path,
    ) -> None:
        self._probes, self._sources, self._settings = probes, sources, settings
        self._flags = (*settings.building_flags, *options.compiler_flags)
        self._scratch, self._log = scratch, scratch / "log"
        self._notes: list[str] = []

    def run(self, measures: bool) -> Training:
        loops = self._probes.loops
        self._log.write_bytes(b"")
        exact = self._output(self._probes.logging, ())
        entries = np.fromfile(self._log, ENTRY)
        histories = [
            {
                name: Histories(entries[(entries["loop"] == at) & (entries["table"] == k)], limits)
                for k, (name, limits) in enumerate(loop.tables.items())
            }
            for at, loop in enumerate(loops)
        ]
        tables, files = self._fitted(histories)
        trained = (_summary(*each, tables) for each in zip(loops, histories, strict=True))
        metric, error = self._error(exact, tables) if measures else (None, None)
        notes, findings = tuple(self._notes), self._probes.findings
        return Training(tuple(trained), tables, files, metric, error, notes, findings)

    def _fitted(
        self, histories: Sequence[Mapping[str, Histories]]
    ) -> tuple[Tables, dict[Path, bytes]]:
        by_file: dict[Path, dict[str, Mapping[str, Table]]] = {}
        for loop, own in zip(self._probes.loops, histories, strict=True):
            pairs, path = {name: each.pairs() for name, each in own.items()}, deltas_path(loop.path)
            found: Mapping[str, Table] | None = {name: fit(*x) for name, x in pairs.items()}
            if own and not any(len(previous) for previous, _ in pairs.values()):
                found = _earlier(path).get(loop.key)
                fate = "keeps its earlier tables" if found else "has no table"
                self._notes.append(
                    f"{loop.path}:{loop.line}: no thread made three of these loads in a row, so "
                    f"the loop {fate}"
                )
            by_file.setdefault(path, {}).update({loop.key: found} if found else {})
        kept = {path: stored(own, path) for path, own in by_file.items() if own}
        tables = {key: x for short, _ in kept.values() for key, x in short.items()}
        return tables, {path: data for path, (_, data) in kept.items()}

    def _error(self, exact: bytes | None, tables: Tables) -> tuple[str | None, float | None]:
        settings, name = self._settings, self._settings.output_file
        if exact is None:
            raise AnnotateError(f"the program did not write `{name}`")
        try:
            judge = judge_for(exact, settings, self._scratch)
            error = judge.error(
                self._output(self._probes.predicting, _rows(self._probes, tables)) or b""
            )
        except Unreadable as problem:
            self._notes.append(f"the output's error is unknown, as the output {problem}")
            return None, None
        except AnnotateError as problem:
            self._notes.append(f"with its loads predicted, {str(problem).splitlines()[0]}")
            return None, None
        if name is None:
            self._notes.append("printed sums hide most errors, so prefer --output-file")
        return judge.metric, error

    def _output(self, contents: Contents, tables: Iterable[Table]) -> bytes | None:
        from jinja2 import StrictUndefined, Template

        settings, folder = self._settings, resources.files("annotator.templates").joinpath("train")
        header, text = (folder.joinpath(x).read_text("utf-8") for x in ("deltas.h", "deltas.c.j2"))
        recorder = Template(text, undefined=StrictUndefined, trim_blocks=True).render(
            loops=len(self._probes.loops), variable=_VARIABLE, tables=list(tables)
        )
        program = build_probed(
            contents, self._sources, self._flags, settings.compiler, self._scratch, header, recorder
        )
        run, output = run_for_output(
            program,
            settings.tuning,
            settings.output_file,
            settings.timeout,
            self._scratch / "view",
            {_VARIABLE: str(self._log)},
        )
        check_ending(run, settings.tuning.arguments)
        return output


def _rows(probes: Probes, tables: Tables) -> Iterator[Table]:
    for loop in probes.loops:
        own = tables.get(loop.key, {})
        yield from (own.get(name, Table(1, (0, 0))) for name in loop.tables)


def _earlier(path: Path) -> Tables:
    with suppress(AnnotateError):
        return read_deltas(path)
    return {}


def _summary(loop: ProbedLoop, histories: Mapping[str, Histories], tables: Tables) -> TrainedLoop:
    pairs, errors = sum(len(each.pairs()[0]) for each in histories.values()), {}
    for predictor in PREDICTORS if pairs else ():
        sums = [x.misses(predictor, tables[loop.key][name]) for name, x in histories.items()]
        missed, size = map(sum, zip(*sums, strict=True))
        errors[predictor] = missed / size if size else float(missed > 0)
    return TrainedLoop(loop.path, loop.line, loop.subject, loop.request.words, pairs, errors)
