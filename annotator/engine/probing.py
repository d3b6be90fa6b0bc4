"""Puts probes on the inputs of the code that could be converted to fixed point."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..analysis.approximation.candidates import Candidates
from ..analysis.approximation.observations import digest_of, name_of
from ..analysis.approximation.probes import Probe, Probes
from ..analysis.program import Program
from ..edits.findings import Edit
from ..edits.history import History
from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.directives import Role
from ..ir.fixed import Region
from ..ir.printer import Printer, to_c
from ..ir.source import Source
from ..ir.substitution import substituted
from ..ir.walk import children, directives, is_step, walk
from .asking import ask_program
from .options import Options
from .pipeline import Pipeline


class Watched(NamedTuple):
    """A region, as its stored record names it."""

    path: Path
    name: str
    code: str
    line: int
    is_offered: bool
    """It has a hint, is a function, or is the rule's first choice. The others are their loops."""


class Slot(NamedTuple):
    region: Watched
    place: str
    is_integer: bool


@dataclass(frozen=True)
class Probed:
    contents: Mapping[Path, bytes]
    """With the probes, and with no directive, so that it runs on the host in order."""
    regions: tuple[Watched, ...]
    slots: tuple[Slot, ...]
    probes: tuple[tuple[tuple[int, int, int, str], ...], ...]
    """For each number that a probe sees: its slot, offset, size and kind."""


def with_probes(contents: Mapping[Path, bytes], options: Options) -> Probed:
    def probed(pipeline: Pipeline) -> Probed:
        return _Prober(pipeline.analysis().program).probed(contents)

    return ask_program(contents, options, probed, "run")


class _Prober:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._slots: dict[Slot, int] = {}
        self._probes: list[list[tuple[int, int, int, str]]] = []
        self._reads: dict[s.Function, dict[e.Expr, int]] = {}
        self._edited: dict[tuple[Path, int], s.Function] = {}
        """One of the copies that several files have of a header's function."""
        self._entries: list[tuple[Region, str]] = []
        candidates = Candidates(program)
        unhinted = candidates.unhinted()
        offered = [*candidates.hinted, *(x.region for x in unhinted)]
        parts = [x.region for top in unhinted for x in top.family()]
        self._regions: dict[s.Stmt, Watched] = {}
        for region in (*offered, *parts):
            if region.statement not in self._regions and not region.function.templates:
                self._watch(region, region in offered or region.is_function)

    def _watch(self, region: Region, is_offered: bool) -> None:
        span = region.function.span if region.is_function else region.statement.span
        watched = Watched(
            span.source.path, name_of(region), digest_of(region), span.line, is_offered
        )
        self._regions[region.statement] = watched
        probes, calls = Probes(region, self._program), []
        for probe in probes.at_entry:
            self._probes.append([])
            self._add(len(self._probes) - 1, probe, watched)
            calls.append(
                f"(void){_macro(probe.expr, False)}({len(self._probes) - 1}, {to_c(probe.expr)});"
            )
        self._entries.append((region, " ".join(calls)))
        for function, probe in probes.reads():
            twin = self._edited.setdefault(
                (function.span.source.path, function.span.start), function
            )
            if function is twin and not function.templates:
                known = self._reads.setdefault(function, {})
                if known.setdefault(probe.expr, len(self._probes)) == len(self._probes):
                    self._probes.append([])
                self._add(known[probe.expr], probe, watched)

    def _add(self, index: int, probe: Probe, region: Watched) -> None:
        for place, offset, type_ in probe.numbers:
            slot = self._slots.setdefault(
                Slot(region, str(place), t.is_integer(type_)), len(self._slots)
            )
            kind = (
                "FLOATING"
                if t.is_floating(type_)
                else "UNSIGNED"
                if t.is_unsigned(type_)
                else "SIGNED"
            )
            self._probes[index].append((slot, offset, type_.size or 0, kind))

    def probed(self, contents: Mapping[Path, bytes]) -> Probed:
        edits = [*self._entry_edits(), *_blanked_directives(self._program)]
        edits += (x for f, reads in self._reads.items() for x in _Wrapper(f, reads).edits())
        by_path: dict[Path, list[Edit]] = {}
        for edit in edits:
            by_path.setdefault(edit.source.path, []).append(edit)
        texts = dict(contents)
        for path, own in by_path.items():
            texts[path] = History(Source(path, own[0].source.data)).apply(own).data
        probes = tuple(map(tuple, self._probes))
        return Probed(texts, tuple(self._regions.values()), tuple(self._slots), probes)

    def _entry_edits(self) -> Iterator[Edit]:
        for region, calls in self._entries:
            source, start, end, macro = region.statement.span
            if calls and region.statement.exact and not macro:
                yield Edit(source, start, start, f"{{ {calls} ")
                yield Edit(source, end, end, " }")


def _blanked_directives(program: Program) -> Iterator[Edit]:
    every = (x for function in program.unit_of for x in directives(function.body))
    spans = {
        (x.span.source.path, x.span.start): x.span for x in every if x.role is not Role.FOREIGN
    }
    for span in (span for span in spans.values() if span.start < span.end):
        yield Edit(*span[:3], re.sub(r"[^\r\n]", "", span.text))


def _macro(expr: e.Expr, is_changed: bool) -> str:
    is_object = is_changed or not t.is_scalar(expr.type)
    return "ANNOTATE_SEE_PLACE" if is_object else "ANNOTATE_SEE_VALUE"


class _Wrapper(Printer):
    """Wraps each read in the author's text, or prints anew the macro use that hides it."""

    def __init__(self, function: s.Function, reads: Mapping[e.Expr, int]) -> None:
        super().__init__(function.body)
        self._code, self._reads = function.body, reads
        updates = (x for x in walk(function.body) if isinstance(x, e.Assign) or is_step(x))
        self._changed = {children(update)[0] for update in updates}

    def edits(self, node: e.Node | None = None) -> Iterator[Edit]:
        node = node or self._code
        if isinstance(node, e.Expr) and node in self._verbatim and self._hides_reads(node):
            yield Edit(*node.span[:3], f"({Printer().expr(self._wrapped(node))})")
            return
        is_read = isinstance(node, e.Expr) and node in self._reads and node in self._verbatim
        source, start, end, _ = node.span
        if is_read and isinstance(node, e.Expr):
            macro = _macro(node, node in self._changed)
            yield Edit(source, start, start, f"{macro}({self._reads[node]}, ")
        for child in children(node):
            yield from self.edits(child)
        if is_read:
            yield Edit(source, end, end, ")")

    def _hides_reads(self, expr: e.Expr) -> bool:
        hidden = (x for child in children(expr) if child not in self._verbatim for x in walk(child))
        return any(x in self._reads and x.span.macro for x in hidden)

    def _wrapped(self, expr: e.Expr) -> e.Expr:
        def change(node: e.Node) -> e.Node | None:
            return (
                self._wrapped(node)
                if node is not expr and isinstance(node, e.Expr) and node in self._reads
                else None
            )

        inner = substituted(expr, change)
        if expr not in self._reads:
            return inner
        name, index = _macro(expr, expr in self._changed), self._reads[expr]
        arguments = e.Literal(t.INT, index, str(index)), inner
        return e.Call(expr.type, e.FunctionRef(t.Type(), name, name), arguments)
