"""Two copies of a program for the host: one logs its hinted loads, and one predicts them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

from ..analysis.loads.streams import Channel, Stream
from ..analysis.loads.windows import is_under_if
from ..analysis.loops.obstacle import Obstacle
from ..analysis.paths import number
from ..cuda.predictions import Hinted, hinted_loops
from ..edits.findings import Edit
from ..edits.history import History
from ..errors import AnnotateError
from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.load_hints import Request
from ..ir.source import Span
from ..spelling import fresh_name
from ..transform.loads.histories import FLOAT, Means, Sighting, outside_call
from ..transform.loads.peeling import peeled, sampled
from ..transform.perforation.sieve import WORD
from .cuda import prepared
from .options import Options
from .pipeline import Pipeline, Setting, confined
from .results import Diagnostic

Contents = Mapping[Path, bytes]


@dataclass(frozen=True)
class ProbedLoop:
    path: Path
    line: int
    subject: str
    key: str
    request: Request
    tables: Mapping[str, tuple[int, int] | None]
    """Each with the least and greatest value, if it is for whole numbers."""


@dataclass(frozen=True)
class Probes:
    loops: tuple[ProbedLoop, ...]
    logging: Contents
    predicting: Contents
    """It counts the tables of all loops in one row."""
    findings: tuple[Diagnostic, ...]


def with_load_probes(contents: Contents, options: Options) -> Probes:
    """Of the program as `annotate cuda` sees it, so that the two agree on each loop's key."""
    options = replace(options, locate_in_result=False)

    def work(setting: Setting) -> Probes:
        pipeline, paths, findings, failed = prepared(contents, options, setting)
        if failed:
            errors = "".join(f"\n{x}" for x in findings if x.severity == "error")
            raise AnnotateError(f"nothing to train: the program has errors{errors}")
        setting.watch(contents)
        hinted = _one_for_each_text(pipeline)
        loops = tuple(_described(pipeline, each) for each in hinted)
        own = (x for x in findings if x.rule == "approx-loads" and x.severity != "note")
        return Probes(
            loops,
            _rewritten(pipeline, paths, hinted, _logging),
            _rewritten(pipeline, paths, hinted, _predicting),
            tuple(x for x in own if not x.message.startswith("predict ")),
        )

    return confined(work, options)


def _one_for_each_text(pipeline: Pipeline) -> list[Hinted]:
    found: dict[object, Hinted] = {}
    for each in hinted_loops(pipeline.analysis().program):
        first = found.setdefault(each.hint.span[:2], each)
        if first.series.key != each.series.key:
            cause = "its template has instances with different code; give each a loop of its own"
            raise _refusal(pipeline, each.hint.span, Obstacle(cause))
    return list(found.values())


def _refusal(pipeline: Pipeline, span: Span, obstacle: Obstacle) -> AnnotateError:
    path, line, _ = pipeline.locate(span)
    words = (x if isinstance(x, str) else f"line {pipeline.locate(x)[1]}" for x in obstacle.cause)
    return AnnotateError(f"{path}:{line}: this loop cannot be trained: {''.join(words)}")


def _described(pipeline: Pipeline, hinted: Hinted) -> ProbedLoop:
    series = hinted.series
    path, line, _ = pipeline.locate(series.window.loop.span)
    tables = {x.table(channel): _limits(channel) for x in series.streams for channel in x.channels}
    return ProbedLoop(path, line, series.window.subject, series.key, hinted.request, tables)


def _limits(channel: Channel) -> tuple[int, int] | None:
    return None if t.is_floating(channel.type) else t.limits(channel.type)


_Change = Callable[[Sequence[Hinted], int, Means], s.Stmt]


def _rewritten(
    pipeline: Pipeline, paths: Sequence[Path], hinted: Sequence[Hinted], change: _Change
) -> Contents:
    program, edits = pipeline.analysis().program, list[Edit]()
    used_names = import_module("annotator.rules.nests").used_names
    replacement = import_module("annotator.rules.expansion.writing").replacement
    for rank, (hint, _, series) in enumerate(hinted):
        function = series.window.arrays.function
        new = change(hinted, rank, Means(partial(fresh_name, used_names(program, function))))
        loop = series.window.loop  # these copies are built with the given flags only
        loop = replace(loop, exact=True) if is_under_if(loop) else loop
        try:
            edits.append(replacement(loop, new, program.unit_of[function].is_cxx))
        except Obstacle as obstacle:
            raise _refusal(pipeline, hint.span, obstacle) from None

    def texts() -> Iterator[tuple[Path, bytes]]:
        for path, source in ((path, pipeline.current(path)) for path in paths):
            yield path, History(source).apply([x for x in edits if x.source is source]).data

    return dict(texts())


def _logging(hinted: Sequence[Hinted], rank: int, means: Means) -> s.Stmt:
    _, request, series = hinted[rank]

    def watch(run: e.Expr, stream: Stream, seen: Sighting) -> e.Expr:
        table, track = series.tables.index(seen.table), seen.track(series.streams.index(stream))
        facts = number(rank), run, number(table), track, seen.actual
        return outside_call("annotate_note", t.VOID, *facts, number(int(seen.guess is not None)))

    # The flags then hold for all three predictors: `linear` has the longest warm-up.
    asked = request._replace(predictor="linear", retrain=None)
    begin = outside_call("annotate_sampled_run", WORD, number(rank))
    exact = means._replace(stays_exact=True)
    return sampled(series, asked, exact, begin, watch, series.window.loop)


def _predicting(hinted: Sequence[Hinted], rank: int, means: Means) -> s.Stmt:
    _, request, series = hinted[rank]
    earlier = sum(len(each.series.tables) for each in hinted[:rank])

    def delta(table: str, previous: e.Expr) -> e.Expr:
        index = number(earlier + series.tables.index(table))
        return outside_call("annotate_next_delta", FLOAT, index, previous)

    return peeled(series, request, means._replace(delta=delta))
