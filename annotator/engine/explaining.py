"""Explains the kernel or the array at a place in a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache, lru_cache
from itertools import accumulate
from pathlib import Path

from ..analysis.classes import Classifier
from ..analysis.execution.executor import Execution
from ..analysis.kernel_pointers import KernelPointers
from ..analysis.memory import NULL_BUFFER, Base, Buffer, Pointer
from ..analysis.plan.planner import Analysis
from ..analysis.trace import Launch, Visit, is_array_storage
from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.directives import Directive
from ..ir.printer import to_c
from ..ir.source import BYTE_ORDER_MARK, Source, Span, decode
from ..ir.walk import has_effects, scope_after, walk
from .conversions import conversions, regions_in
from .diagnostics import Position
from .homes import Homes, Passing
from .reviews import Explanation, KernelVariable
from .tables import Place, VariableClass

_WORD = re.compile(rb"[\w$\x80-\xff]+")


class Explainer:
    def __init__(
        self,
        analysis: Analysis,
        locate: Callable[[Span], Position],
        proposed: Collection[tuple[Path, int]] | None,
    ) -> None:
        """`proposed` has the lines of the regions yet to be written; None with `data-reuse` off."""
        self._analysis = analysis
        self._locate = cache(locate)
        self._proposed = proposed
        self._classifier = cache(Classifier)
        self._arrays = cache(_arrays)

    def explain(self, source: Source, name: Path, offset: int) -> Explanation | None:
        """`source` is the file as the reader has it, and `name` what findings call it."""
        if conversion := self._conversion(source, offset):
            return conversion
        proposed = self._proposed
        plan = None if proposed is None else self._analysis.plan
        homes = Homes(plan, self._locate, name, proposed or ())
        words = _WORD.finditer(source.data, source.line_start(offset))
        word = next((found for found in words if found.end() >= offset), None)
        array = None
        if word is not None and word.start() <= offset:
            array = self._array(source, decode(word[0]), word.start(), word.end(), homes)
        return array or self._kernel(source, offset, homes)

    def _conversion(self, source: Source, offset: int) -> Explanation | None:
        program = self._analysis.program
        for region in regions_in(program):
            for extent in (self._range(hint.span, source) for hint in region.hints):
                if offset in extent:
                    (found,) = conversions([region], program, self._locate)
                    return Explanation(None, extent.start, extent.stop, (), conversion=found)
        return None

    def _range(self, span: Span, source: Source) -> range:
        """Of offsets in the reader's text; empty if it is in another file."""
        if span.source.path != source.path:
            return range(0)
        ends = (self._locate(Span(span.source, at, at)) for at in (span.start, span.end))
        return range(*(_line_starts(source)[line - 1] + column - 1 for _, line, column in ends))

    def _launches(self) -> Iterator[tuple[Execution, Launch]]:
        return ((x, launch) for x in self._analysis.executions for launch in x.launches)

    def _kernel(self, source: Source, offset: int, homes: Homes) -> Explanation | None:
        """At its directive, or at the first line of its statement."""

        def head(launch: Launch) -> range:
            statement = launch.visit.statement
            directive = self._range(launch.directive.span, source)
            if not (isinstance(statement, s.Directed) and statement.body):
                return directive
            body = self._range(statement.body.span, source)
            line = source.data[body.start : source.next_line_start(body.start)]
            return range(directive.start, min(body.stop, body.start + len(line.rstrip())))

        here = [pair for pair in self._launches() if offset in head(pair[1])]
        if not here:
            return None
        variables = []
        for entry in self._classes(*here[0]):
            passings = [
                Passing(execution, launch, base)
                for execution, launch in here
                if (base := self._arrays(execution, launch).get(entry.variable.name))
            ]
            variables.append(entry._replace(homes=homes.of(passings)) if passings else entry)
        extent = head(here[0][1])
        in_loop = any(launch.visit.repeats_since(0) for _, launch in here)
        return Explanation(None, extent.start, extent.stop, tuple(variables), in_loop=in_loop)

    def _classes(self, execution: Execution, launch: Launch) -> Iterator[KernelVariable]:
        place = Place(*self._locate(launch.directive.span)[:2])
        for entry in self._classifier(execution).classify(launch):
            yield KernelVariable(place, launch.visit.frame.function.name, VariableClass(*entry), ())

    def _array(
        self, source: Source, word: str, start: int, end: int, homes: Homes
    ) -> Explanation | None:
        passings: list[Passing] = []
        uses: dict[tuple[Directive, str], KernelVariable] = {}
        for execution in self._analysis.executions:
            buffers = self._buffers(execution, source, word, start)
            for launch in execution.launches if buffers else ():
                arrays = self._arrays(execution, launch)
                own = {name: base for name, base in arrays.items() if base.targets & buffers}
                passings += (Passing(execution, launch, base) for base in own.values())
                if any((launch.directive, name) not in uses for name in own):
                    for entry in self._classes(execution, launch):
                        if entry.variable.name in own:
                            uses.setdefault((launch.directive, entry.variable.name), entry)
        if not uses:
            return None
        in_order = sorted(
            set(uses.values()),
            key=lambda x: (str(x.kernel.path), x.kernel.line, x.variable.name, x.variable.reason),
        )
        return Explanation(word, start, end, tuple(in_order), homes.of(passings))

    def _buffers(self, execution: Execution, source: Source, word: str, at: int) -> set[Buffer]:
        """What the name at that offset leads to, in any call of its function."""
        found: set[Buffer] = set()
        for visit in self._visits(execution, source, at):
            expr = self._named(visit.statement, source, word, at)
            declares = isinstance(visit.statement, s.Declare)
            state = (visit.after if declares else None) or visit.before
            for pointer in _pointers(expr) if expr else ():
                value = execution.value_at(pointer, state, visit.frame)
                found |= value.base.targets if isinstance(value, Pointer) else set()
        return found - {NULL_BUFFER}

    def _visits(self, execution: Execution, source: Source, offset: int) -> list[Visit]:
        """Of the innermost statement there. A function's head counts as its body."""

        def extent(visit: Visit) -> range:
            function = visit.frame.function
            is_body = visit.statement is function.body
            return self._range(function.span if is_body else visit.statement.span, source)

        around = [x for x in execution.events if isinstance(x, Visit) and offset in extent(x)]
        least = min((len(extent(visit)) for visit in around), default=0)
        return [visit for visit in around if len(extent(visit)) == least]

    def _named(self, statement: s.Stmt, source: Source, word: str, at: int) -> e.Expr | None:
        """Clauses and declarations have no node at the place, so there the name decides."""
        directive = statement.directive if isinstance(statement, s.Directed) else None
        items = [mapping.item.base for mapping in directive.mappings] if directive else []
        listed = [node for item in items for node in walk(item)]
        written = [x for x in walk(statement) if at in self._range(x.span, source)]
        for node in (*reversed(written), *listed):
            if isinstance(node, e.Member) and node.field.name == word and not has_effects(node):
                return node
        entry = scope_after(statement).find(word)
        if entry is None or entry.variable is None:
            return None
        variable = entry.variable
        ref, target = e.Ref(variable.type, variable), t.pointee(variable.type)
        return e.Unary(target, "*", ref) if variable.reference and target else ref


@lru_cache(1)
def _line_starts(source: Source) -> list[int]:
    """Columns do not count a byte-order mark."""
    lengths = map(len, source.data.splitlines(keepends=True))
    return [len(BYTE_ORDER_MARK) * source.data.startswith(BYTE_ORDER_MARK), *accumulate(lengths)]


def _pointers(expr: e.Expr) -> Iterator[e.Expr]:
    """Itself, or for a container or a struct, the pointers that it holds."""
    if isinstance(expr.type, t.RecordType):
        for field in expr.type.record.fields:
            if isinstance(field.type, t.PointerType | t.ArrayType):
                yield e.Member(field.type, expr, field, False)
    elif isinstance(expr.type, t.PointerType | t.ArrayType):
        yield expr


def _arrays(execution: Execution, launch: Launch) -> dict[str, Base]:
    """Under the names that their classes have."""
    mapped = (entry for entry in launch.maps if not entry.partial and is_array_storage(entry.base))
    pointers = KernelPointers(execution, launch).pointers
    arrays = {to_c(entry.item.base): entry.base for entry in mapped}
    return arrays | {name: pointer.base for name, pointer in pointers.items()}
