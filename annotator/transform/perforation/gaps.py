"""Fills the outputs of the skipped iterations after a kept one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple, TypeVar

from ...analysis.loops.forms import Counted, without_implicit_casts
from ...analysis.loops.iterations import depends
from ...analysis.loops.obstacle import Obstacle, shown
from ...analysis.loops.places import Frame, Inner, Output
from ...analysis.naming import conjunction
from ...analysis.paths import number
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Directive
from ...ir.printer import to_c
from ...ir.source import NOWHERE
from ...ir.substitution import substituted
from ...ir.walk import mentioned_variables
from .fixups import Known, estimate, is_number, parts_of
from .sieve import Fresh, Sieve, combined, compared, counting, declare, loop_of, new_variable

N = TypeVar("N", bound=e.Node)
_LONGEST_UNROLLED_GAP = 4


class Style(NamedTuple):
    """How a back end wants the fix-up."""

    inline: bool = False
    """Inner loops get the counter as an expression, and short gaps no loop, for the schedules."""
    share: Callable[[Directive], Directive | None] = lambda directive: None
    """The directive for the fix-up's copy of an inner parallel loop."""


class Lanes(NamedTuple):
    """For a fix-up whose threads pass their values on. They all have to reach each exchange."""

    is_own: e.Expr
    """Whether this thread is to fill its gap."""
    neighbour: Callable[[e.Expr, int], e.Expr]


class Gaps:
    def __init__(
        self, sieve: Sieve, fixup: str, outputs: Sequence[Output], fresh: Fresh, style: Style
    ) -> None:
        self.sieve = sieve
        self._fixup = fixup
        self._counter = sieve.form.counter
        self._fresh = fresh
        self._style = style
        self._outputs = _unshadowed(outputs, sieve.form, fresh)
        self._guards = [test for output in self._outputs for test in self._guards_of(output)]
        self._check_guards()
        self.has_neighbours = fixup != "copy" and any(
            is_number(part.type) for output in self._outputs for part in parts_of(output.place)
        )
        """Whether the fix-up has to wait for other kept iterations."""

    def _guards_of(self, output: Output) -> list[e.Expr]:
        return [x for x in output.frames if isinstance(x, e.Expr) and depends(x, self._counter)]

    def _check_guards(self) -> None:
        texts = set(map(to_c, self._guards))
        for output in self._outputs:
            if any(to_c(e.Unary(t.INT, "!", test)) in texts for test in self._guards_of(output)):
                raise _uneven(output)
            # Hardly any kept iteration would have all the outputs to pass on.
            for test in filter(_is_equality, self._guards_of(output)):
                if any(to_c(test) not in map(to_c, other.tests) for other in self._outputs):
                    raise _uneven(output)

    def name(self, suffix: str, type_: t.Type | None = None, *, const: bool = True) -> e.Ref:
        name = self._fresh(f"{self._counter.name}_{suffix}")
        return new_variable(name, type_ or self.sieve.type, const=const)

    def at(self, node: N, turn: e.Expr) -> N:
        value = self.sieve.value(turn)
        return substituted(node, lambda x: value if _names(x, self._counter) else None)

    def writes_all(self, turn: e.Expr) -> list[e.Expr]:
        return [self.at(test, turn) for test in self._guards]

    def fill(self, lanes: Lanes | None = None) -> list[s.Stmt]:
        """Gives the outputs of the skipped iterations after the current kept one their values."""
        if not self._outputs:
            return []
        sieve = self.sieve
        turn, end = self.name("turn"), self.name("end")
        may_fill = conjunction([*([lanes.is_own] if lanes else []), *self.writes_all(turn)])
        last = e.Choice(sieve.type, may_fill, sieve.end(), turn) if may_fill else sieve.end()
        rows: list[s.Stmt] = [declare(turn, sieve.turn()), declare(end, last)]
        for _, group in groupby(self._outputs, self._skeleton):
            outputs = list(group)
            inside = [x for output in outputs for x in self._filled(output, turn, end, lanes)]
            rows += self._framed(self._steady_frames(outputs[0]), inside)
        return rows

    def _steady_frames(self, output: Output) -> list[Frame]:
        return [frame for frame in output.frames if all(frame is not x for x in self._guards)]

    def _skeleton(self, output: Output) -> list[object]:
        """Equal for the outputs that can be filled within the same loops and tests."""
        frames = self._steady_frames(output)
        counters = [frame.form.counter for frame in frames if isinstance(frame, Inner)]
        return [*counters, *output._replace(frames=tuple(frames)).key()[1:]]

    def _framed(self, frames: Sequence[Frame], inside: list[s.Stmt]) -> list[s.Stmt]:
        for frame in reversed(frames):
            block = s.Block(tuple(inside))
            if isinstance(frame, Inner):
                loop = loop_of(frame.form, block)
                directive = frame.directive and self._style.share(frame.directive)
                inside = [s.Directed(directive, loop) if directive else loop]
            elif isinstance(frame, e.Expr):
                inside = [s.If(frame, block, None)]
        return inside

    def _filled(
        self, output: Output, turn: e.Expr, end: e.Expr, lanes: Lanes | None
    ) -> Iterator[s.Stmt]:
        for place in parts_of(output.place) if self.has_neighbours else [output.place]:
            rows: list[s.Stmt] = []
            sides = []
            if self.has_neighbours and is_number(place.type):
                sides = self._neighbourhood(place, turn, lanes, rows)
            store = partial(self.store, output._replace(place=place), sides, turn)
            yield from (*rows, *self.over_gap(turn, end, store))

    def store(
        self, output: Output, sides: Sequence[e.Expr], turn: e.Expr, skipped: e.Expr
    ) -> list[s.Stmt]:
        place, first, value = output.place, list[s.Stmt](), self.at(output.place, turn)
        if sides:
            offset, distance = (combined(x, "-", turn) for x in (skipped, self.sieve.turn(1)))
            known = Known(sides[0], sides[1], sides[2], offset, distance, self.sieve.longest_gap)
            first, value = estimate(self._fixup, known, self._fresh)
        assign = s.Evaluate(e.Assign(place.type, "=", self.at(place, skipped), value))
        test = conjunction(self.at(guard, skipped) for guard in self._guards_of(output))
        return [s.If(test, s.Block((*first, assign)), None)] if test else [*first, assign]

    def over_gap(
        self, turn: e.Expr, end: e.Expr, store: Callable[[e.Expr], list[s.Stmt]]
    ) -> Iterator[s.Stmt]:
        if self._style.inline and self.sieve.longest_gap <= _LONGEST_UNROLLED_GAP:
            for skipped in (combined(turn, "+", n + 1) for n in range(self.sieve.longest_gap)):
                yield s.If(compared(skipped, "<", end), s.Block(tuple(store(skipped))), None)
        else:
            counter = self.name("skipped", const=False)
            yield loop_of(
                counting(counter, combined(turn, "+", 1), end), s.Block(tuple(store(counter)))
            )

    def _neighbourhood(
        self, place: e.Expr, turn: e.Expr, lanes: Lanes | None, rows: list[s.Stmt]
    ) -> list[e.Expr]:
        """The values before, of and after the current kept iteration. A missing one is its own."""
        sieve = self.sieve

        def named(wanted: str, value: e.Expr) -> e.Ref:
            variable = new_variable(self._fresh(wanted), place.type)
            rows.append(declare(variable, value))
            return variable

        value, written = self.at(place, turn), conjunction(self.writes_all(turn))
        own = named(
            "own",
            e.Choice(
                place.type, written, value, e.Cast(replace(place.type, const=False), number(0))
            )
            if written
            else value,
        )
        found: list[e.Expr] = [own, own, own]
        exists = {
            -1: compared(sieve.kept, ">", number(0)),
            1: compared(sieve.turn(1), "<", sieve.length),
        }
        for side, word in [(-1, "before")] * (self._fixup != "linear") + [(1, "after")]:
            value = self.at(place, sieve.turn(side))
            if lanes is not None:
                value = named(f"passed_{word}", lanes.neighbour(own, side))
            test = conjunction([exists[side], *self.writes_all(sieve.turn(side))]) or exists[side]
            found[1 + side] = named(word, e.Choice(place.type, test, value, own))
        return found


def _names(node: e.Node, variable: e.Variable) -> bool:
    return isinstance(node, e.Ref) and node.variable is variable


def _unshadowed(outputs: Sequence[Output], form: Counted, fresh: Fresh) -> list[Output]:
    """An inner loop's counter must not hide a variable that the fix-up uses inside that loop."""
    counters = dict.fromkeys(inner.counter for output in outputs for inner in output.loops)
    renamed: dict[e.Variable, e.Ref] = {}
    for output in outputs:
        used = {*form.inputs, *(v for x in output.expressions for v in mentioned_variables(x))}
        for counter in (x for x in counters if x in used and x not in renamed):
            hides = any(other.name == counter.name and other is not counter for other in used)
            if hides or counter.span is NOWHERE:
                renamed[counter] = new_variable(fresh(counter.name), counter.type, const=False)

    def change(node: e.Node) -> e.Node | None:
        return renamed.get(node.variable) if isinstance(node, e.Ref) else None

    return [output.changed(change) for output in outputs]


def _is_equality(test: e.Expr) -> bool:
    test = without_implicit_casts(test)
    return isinstance(test, e.Binary) and test.operator == "=="


def _uneven(output: Output) -> Obstacle:
    span = output.origin.span
    return Obstacle(f"some iterations write {shown(span)}, and others not, on ", span)
