"""The hinted loops of one .cu file, peeled, and the tables that they fetch through textures."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..analysis.loads.streams import Series, Stream
from ..analysis.loads.survey import Survey
from ..analysis.paths import number
from ..analysis.program import Program
from ..edits.findings import Finding, Severity
from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.directives import Directive
from ..ir.load_hints import Request
from ..ir.substitution import substituted
from ..ir.walk import declared_variables, directives, mentioned_variables
from ..spelling import fresh_name
from ..suffixes import deltas_path
from ..transform.loads.histories import FLOAT, Means, Sighting, outside_call
from ..transform.loads.peeling import peeled, sampled
from ..transform.perforation.sieve import WORD
from .deltas import Table, Tables, read_deltas
from .device.names import identifier
from .grids import Grid
from .rendering import render
from .sites import Locate


class Hinted(NamedTuple):
    hint: Directive
    request: Request
    series: Series


class Untrained(Exception):
    def __init__(self, finding: Finding) -> None:
        super().__init__()
        self.finding = finding


def hinted_loops(program: Program) -> Iterator[Hinted]:
    """Of a program that was expanded for CUDA, in which each hint stands just above its loop."""
    survey = Survey(program)
    for function in (x for x in program.unit_of if b"approx_loads" in x.span.source.data):
        for statement, request in survey.hints(function) if program.is_editable(function) else ():
            for window in survey.windows_below(statement, function):
                yield Hinted(statement.directive, request, survey.choose(window, request.arrays)[0])


class Predictions:
    """Raises `Untrained` for the first loop that lacks its tables."""

    def __init__(self, program: Program, locate: Locate, given: Tables) -> None:
        self._bodies: dict[Directive, s.Stmt] = {}
        self._textures: dict[Directive, str] = {}
        self.definitions: dict[str, str] = {}
        self.files: list[Path] = []
        self._counters: set[e.Variable] = set()
        self._names: set[str] = set()
        for hint, request, series in hinted_loops(program):
            function = series.window.arrays.function
            variables = (*mentioned_variables(function.body), *declared_variables(function.body))
            means = Means(partial(fresh_name, {variable.name for variable in variables}))
            self._counters.update(form.counter for form in series.window.forms)
            if request.predictor != "texture" or not series.tables:
                self._bodies[hint] = peeled(series, request, means)
                continue
            path, line, _ = locate(hint.span)
            tables = given.get(series.key) or self._trained(hint, series, deltas_path(path))
            name = fresh_name(self._names, f"{identifier(function.name)}_{line}_deltas")
            self._textures[hint] = name
            self._bodies[hint] = _through_texture(series, request, means, name)
            self.definitions[name] = render(
                "deltas.cu.j2",
                name=name,
                place=json.dumps(f"{path.name}:{line}"),
                threshold=None if request.retrain is None else float(request.retrain),
                tables={table: tables[table] for table in series.tables},
            )

    def _trained(self, hint: Directive, series: Series, path: Path) -> Mapping[str, Table]:
        advice = 'run `annotate train FILE... --args "..."` on a typical input'
        if not path.exists():
            problem = f"this loop needs a table of deltas, and there is no {path}"
        elif (tables := read_deltas(path).get(series.key, {})).keys() >= set(series.tables):
            self.files.append(path)
            return tables
        else:
            problem = f"{path} was trained for other code than this loop's"
        raise Untrained(Finding(Severity.ERROR, hint.span, (problem,), advice))

    def body_of(self, hint: Directive) -> s.Stmt | None:
        return self._bodies.get(hint)

    def applied(self, grid: Grid) -> Grid:
        def peel(node: e.Node) -> e.Node | None:
            return self.body_of(node.directive) if isinstance(node, s.Directed) else None

        body = tuple(substituted(statement, peel) for statement in grid.body)
        in_order = frozenset(self._counters)
        return grid if body == grid.body else replace(grid, body=body, in_order=in_order)

    def textures_in(self, code: Iterable[s.Stmt]) -> list[str]:
        hints = (hint for part in code for hint in directives(part))
        return list(dict.fromkeys(self._textures[x] for x in hints if x in self._textures))


def _through_texture(series: Series, request: Request, means: Means, name: str) -> s.Stmt:
    """With `retrain`, a few threads run a copy that also loads what it predicts, and logs both."""

    def symbol(text: str) -> e.Expr:
        return e.Literal(t.Type(), None, text)

    def delta(table: str, previous: e.Expr) -> e.Expr:
        texture = symbol(f"{name}.tables[{series.tables.index(table)}]")
        return outside_call("annotate::next_delta", FLOAT, texture, previous)

    def watch(run: e.Expr, stream: Stream, seen: Sighting) -> e.Expr:
        table, track = series.tables.index(seen.table), seen.track(series.streams.index(stream))
        facts = filter(None, (log, run, number(table), track, seen.actual, seen.guess))
        return outside_call("annotate::note", t.VOID, *facts)

    log, means = symbol(f"{name}.log"), means._replace(delta=delta)
    plain = peeled(series, request, means)
    if request.retrain is None:
        return plain
    begin = outside_call("annotate::sampled_run", WORD, log)
    return sampled(series, request, means, begin, watch, plain)
