"""Writes the rectangle that takes a triangular nest's place."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial

from annotator.analysis.loops.contexts import Traces
from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.loops.tree import Level
from annotator.analysis.paths import number
from annotator.analysis.plan.anchors import is_ignored
from annotator.analysis.program import Program
from annotator.edits.findings import Edit, Finding, Fix, Severity
from annotator.edits.lines import wrapped
from annotator.edits.nests import NestWriter
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir import types as t
from annotator.spelling import fresh_name, quoted
from annotator.transform.bands import banded
from annotator.transform.rectangle import Side, final_setting, side_of

from ..nests import (
    condition_rows,
    declined,
    fallback_rows,
    has_preprocessor_lines,
    reordering,
    used_names,
    writer_for,
)
from .candidates import RULE, Candidate
from .proof import NoGain, Triangle, unbounded

_ABOUT_ONE_LOOP = ("ordered", "linear", "tile", "safelen")
_ABOUT_OVERLAP = "the original runs if the arrays overlap; `restrict` or `noalias` spares that test"
_COLLAPSE = re.compile(r"\bcollapse\s*\(\s*\w+\s*\)")


def guard_all(program: Program, found: Sequence[Candidate]) -> list[Finding]:
    traces = Traces(program, {candidate.function for candidate in found})
    places: dict[object, list[Finding]] = {}
    for candidate in found:
        contexts = traces.of(candidate.loop)
        if not contexts or any(is_ignored(context.visit, RULE) for context in contexts):
            continue
        try:
            _check_text(candidate.statement)
            triangle = Triangle(program, candidate, contexts)
            finding = _Guarding(program, candidate, triangle).finding()
        except NoGain:
            continue
        except Obstacle as obstacle:
            finding = declined(candidate.loop.span, "this triangular nest stays as it is", obstacle)
        places.setdefault(candidate.loop.span[:3], []).append(finding)
    return list(map(_agreed, places.values()))


def _agreed(twins: Sequence[Finding]) -> Finding:
    """A template's instances and a header's copies share one text."""
    if len({finding.fix and finding.fix.edits for finding in twins}) == 1:
        return twins[0]
    obstacle = Obstacle("the instances of its text would need different loops")
    other = declined(twins[0].span, "this triangular nest stays as it is", obstacle)
    return next((finding for finding in twins if not finding.fix), other)


def _check_text(statement: s.Directed) -> None:
    directive = statement.directive
    if not statement.exact or directive.append_at is None:
        raise Obstacle("a macro makes it")
    if has_preprocessor_lines(statement.span):
        raise Obstacle("it holds preprocessor lines")
    if directive.obstacle is not None:
        raise Obstacle(f"its directive {directive.obstacle}")
    for clause in (c for c in directive.clauses if c.name in _ABOUT_ONE_LOOP):
        raise Obstacle(f"`collapse` would change the meaning of its `{clause.name}` clause")
    if directive.clauses_named("collapse") and not _COLLAPSE.search(directive.span.text):
        raise Obstacle("a macro makes its `collapse`")


class _Guarding:
    def __init__(self, program: Program, candidate: Candidate, triangle: Triangle) -> None:
        self._candidate = candidate
        self._directive = candidate.statement.directive
        self._triangle = triangle
        self._fresh = partial(fresh_name, used_names(program, candidate.function))
        counter, shared_by = triangle.band[-1].form.counter, triangle.nest.shared_by
        self._keeps_counter = counter in triangle.results or any(
            counter in shared_by(atom) for atom in triangle.beside
        )

    def finding(self) -> Finding:
        triangle, band = self._triangle, self._triangle.band
        guarded = quoted(level.form.counter.name for level in band if triangle.varies(level))
        every = quoted(level.form.counter.name for level in band)
        message = f"give {guarded} fixed bounds and a guard, and run {every} in parallel"
        sums = triangle.nest.promise.reductions if triangle.widens else ()
        message = "; ".join([message, *reordering(sums)])
        advice = _ABOUT_OVERLAP if triangle.tests else None
        fix = Fix((self._edit(),))
        return Finding(Severity.WARNING, self._candidate.loop.span, (message,), advice, fix)

    def _edit(self) -> Edit:
        statement, tests = self._candidate.statement, self._triangle.tests
        writer = writer_for(statement, self._triangle.nest)
        sides = {level: self._side(level) for level in self._triangle.band}
        span, margin = self._directive.span, writer.margin + writer.level * bool(tests)
        own = margin if tests else span.source.indentation(span.start)
        rows = self._directive_rows(writer, own, list(sides.values()))
        rows += writer.rows(self._rectangle(sides), margin)
        if tests:
            rows = condition_rows(tests, writer.margin) + rows
            rows += fallback_rows(writer, statement, RULE)
        return writer.replacement(rows)

    def _side(self, level: Level) -> Side:
        triangle, root = self._triangle, self._triangle.nest.root
        every_row = triangle.beside or self._keeps_counter or root.form.counter in triangle.results
        never_empty = bool(every_row) and level is not root and triangle.varies(level)
        side = side_of(triangle.nest, level, self._fresh, never_empty=never_empty)
        if side is None:
            raise unbounded(level)
        return side

    def _rectangle(self, sides: Mapping[Level, Side]) -> s.Loop:
        nest, last = self._triangle.nest, self._triangle.band[-1]
        tail = [final_setting(last.form)] if self._keeps_counter else []
        if self._triangle.beside:
            offset = sides[last].header.counter
            first = e.Binary(t.INT, "==", e.Ref(offset.type, offset), number(0))
            others = (m for m in nest.root.members if m is not last)
            members = (m for m in others if isinstance(m, Level) or m in nest.work)
            statements = tuple(m.loop if isinstance(m, Level) else m.statement for m in members)
            tail.append(s.If(first, s.Block(statements), None))
        naming = [a for a in nest.atoms if a not in nest.work and set(a.outer) <= sides.keys()]
        return banded(nest, [*naming, *last.atoms()], sides, tail)

    def _clauses(self, sides: Sequence[Side]) -> list[str]:
        triangle, directive = self._triangle, self._directive
        listed = {*directive.private, *triangle.results, *(side.header.counter for side in sides)}
        private = [v.name for v in triangle.written(triangle.inside) if v not in listed]
        words = [] if directive.clauses_named("collapse") else [f"collapse({len(sides)})"]
        return words + [f"private({', '.join(private)})"] * bool(private)

    def _directive_rows(self, writer: NestWriter, margin: str, sides: Sequence[Side]) -> list[str]:
        span, end = self._directive.span, self._directive.append_at
        assert end is not None
        *rows, last = writer.copy(span._replace(end=end), margin)
        *added, last = wrapped(last, self._clauses(sides), margin)
        text = "\n".join([*rows, *(f"{row} \\" for row in added), last])
        return _COLLAPSE.sub(f"collapse({len(sides)})", text).split("\n")
