"""What a kept iteration does: the author's body, with its sums weighted, and the fix-up."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple, TypeVar

from ...analysis.loops.forms import Counted, escapes, without_implicit_casts
from ...analysis.loops.iterations import depends
from ...analysis.loops.obstacle import Obstacle, shown
from ...analysis.loops.outputs import Effects, Frame, Inner, Output
from ...analysis.loops.sums import term_of
from ...analysis.naming import conjunction
from ...analysis.paths import number
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Directive
from ...ir.perforation import Request
from ...ir.printer import to_c
from ...ir.substitution import substituted
from ...ir.walk import directives, walk
from .fixups import Known, estimate, is_number, parts_of
from .sieve import LONG, Fresh, Sieve, combined, compared, counting, declare, loop_of, new_variable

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


class Held(NamedTuple):
    """An iteration whose outputs wait in variables until their neighbours are known."""

    values: list[tuple[e.Ref, e.Ref, e.Ref]]
    """Before, own and after, for each output."""
    computing: list[s.Stmt]
    """Sets the last of each three."""
    storing: list[s.Stmt]
    looks_back: bool


class Kept:
    def __init__(
        self,
        form: Counted,
        body: s.Stmt,
        request: Request,
        effects: Effects,
        fresh: Fresh,
        style: Style,
    ) -> None:
        self._body = body
        self._places = effects.places
        self.sieve = Sieve(form, request.rate, fresh)
        self._fixup = request.fixup
        self._counter = form.counter
        self._sums = set(effects.sums)
        self._outputs = effects.outputs if request.fixup != "none" else []
        self._fresh = fresh
        self._style = style
        self._guards = [test for output in self._outputs for test in self._guards_of(output)]
        self._check_guards()
        self.has_neighbours = request.reads_neighbours and any(
            is_number(part.type) for output in self._outputs for part in parts_of(output.place)
        )
        """Whether the fix-up has to wait for other kept iterations."""

    def _guards_of(self, output: Output) -> list[e.Expr]:
        return [x for x in output.frames if isinstance(x, e.Expr) and depends(x, self._counter)]

    def _check_guards(self) -> None:
        texts = set(map(to_c, self._guards))
        for output in self._outputs:
            if any(to_c(e.Unary(t.INT, "!", test)) in texts for test in self._guards_of(output)):
                cause = f"some iterations write {shown(output.origin.span)}, and others not, on "
                raise Obstacle(cause, output.origin.span)

    def _name(self, suffix: str, type_: t.Type | None = None, *, const: bool = True) -> e.Ref:
        name = self._fresh(f"{self._counter.name}_{suffix}")
        return new_variable(name, type_ or self.sieve.type, const=const)

    def _at(self, node: N, turn: e.Expr) -> N:
        value = self.sieve.value(turn)
        return substituted(node, lambda x: value if _names(x, self._counter) else None)

    def _writes_all(self, turn: e.Expr) -> list[e.Expr]:
        return [self._at(test, turn) for test in self._guards]

    def body(self) -> list[s.Stmt]:
        """With the fix-up, unless that has to wait."""
        computed = self._computed(self._body)
        return computed if self.has_neighbours else computed + self.fill()

    def _computed(self, body: s.Stmt) -> list[s.Stmt]:
        sieve, weight = self.sieve, self._name("weight", t.INT)
        share = e.Cast(t.INT, combined(sieve.end(), "-", sieve.turn()))
        body = substituted(body, lambda x: _weighted(x, weight) if x in self._sums else None)
        fills = conjunction(self._writes_all(sieve.turn()))
        if fills is None:
            if any(escapes(body)) and self._outputs and not self.has_neighbours:
                body = s.Loop("do", None, number(0), None, body)  # `continue` must reach the fix-up
            return [*[declare(weight, share)] * bool(self._sums), *self._run(body, sieve.turn())]
        # An iteration that has nothing to pass on runs the skipped ones after it too.
        flag, turn = self._name("fills", t.INT), self._name("run", const=False)
        stop = e.Choice(sieve.type, flag, combined(sieve.turn(), "+", 1), sieve.end())
        return [
            declare(flag, e.Choice(t.INT, fills, number(1), number(0))),
            *[declare(weight, e.Choice(t.INT, flag, share, number(1)))] * bool(self._sums),
            loop_of(counting(turn, sieve.turn(), stop), s.Block(tuple(self._run(body, turn)))),
        ]

    def _run(self, body: s.Stmt, turn: e.Expr) -> list[s.Stmt]:
        counter = self._counter
        has_loop = any(isinstance(node, s.Loop) for node in walk(body))
        is_named = any(counter in directive.mentions for directive in directives(body))
        if self._style.inline and has_loop and not is_named:
            return [self._at(body, turn)]
        start = declare(e.Ref(counter.type, counter), self.sieve.value(turn))
        return [start, body] if depends(body, counter) else [body]

    @property
    def can_be_held(self) -> bool:
        """Whether it stores only numbers, in every case, and never reads their arrays."""
        nodes = list(walk(self._body))
        roots = {e.root_variable(output.place) for output in self._outputs}
        stores = {n.target for n in nodes if isinstance(n, e.Assign) and n.operator == "="}
        mentions = sum(isinstance(n, e.Ref) and n.variable in roots for n in nodes)
        direct = all(x in stores and e.root_variable(x) in roots for x in self._places)
        plain = all(is_number(x.place.type) and not x.frames for x in self._outputs)
        simple = not (self._sums or any(escapes(self._body)))
        return plain and direct and simple and mentions == len(self._places)

    def held(self) -> Held:
        values = {}
        for output in self._outputs:
            root = e.root_variable(output.place)
            before, own, after = (
                new_variable(
                    self._fresh(f"{root.name if root else 'value'}_{side}"),
                    output.place.type,
                    const=False,
                )
                for side in ("before", "own", "after")
            )
            values[to_c(output.place)] = before, own, after
        targets: dict[e.Node, e.Node] = {x: values[text][-1] for x, text in self._places.items()}
        turn, end = self._name("turn"), self._name("end")
        storing: list[s.Stmt] = [declare(turn, self.sieve.turn()), declare(end, self.sieve.end())]
        for output, sides in zip(self._outputs, values.values(), strict=True):
            own_store = e.Assign(output.place.type, "=", self._at(output.place, turn), sides[1])
            gap = self._over_gap(turn, end, partial(self._store, output, sides, turn))
            storing += [s.Evaluate(own_store), *gap]
        computing = self._run(substituted(self._body, targets.get), self.sieve.turn())
        return Held(list(values.values()), computing, storing, self._fixup != "linear")

    def fill(self, lanes: Lanes | None = None) -> list[s.Stmt]:
        """Gives the outputs of the skipped iterations after the current kept one their values."""
        if not self._outputs:
            return []
        sieve = self.sieve
        turn, end = self._name("turn"), self._name("end")
        may_fill = conjunction([*([lanes.is_own] if lanes else []), *self._writes_all(turn)])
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
            store = partial(self._store, output._replace(place=place), sides, turn)
            yield from (*rows, *self._over_gap(turn, end, store))

    def _store(
        self, output: Output, sides: Sequence[e.Expr], turn: e.Expr, skipped: e.Expr
    ) -> list[s.Stmt]:
        place, first, value = output.place, list[s.Stmt](), self._at(output.place, turn)
        if sides:
            offset, distance = (combined(x, "-", turn) for x in (skipped, self.sieve.turn(1)))
            known = Known(sides[0], sides[1], sides[2], offset, distance, self.sieve.longest_gap)
            first, value = estimate(self._fixup, known, self._fresh)
        assign = s.Evaluate(e.Assign(place.type, "=", self._at(place, skipped), value))
        test = conjunction(self._at(guard, skipped) for guard in self._guards_of(output))
        return [s.If(test, s.Block((*first, assign)), None)] if test else [*first, assign]

    def _over_gap(
        self, turn: e.Expr, end: e.Expr, store: Callable[[e.Expr], list[s.Stmt]]
    ) -> Iterator[s.Stmt]:
        if self._style.inline and self.sieve.longest_gap <= _LONGEST_UNROLLED_GAP:
            for skipped in (combined(turn, "+", n + 1) for n in range(self.sieve.longest_gap)):
                yield s.If(compared(skipped, "<", end), s.Block(tuple(store(skipped))), None)
        else:
            counter = self._name("skipped", const=False)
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

        value, written = self._at(place, turn), conjunction(self._writes_all(turn))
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
            value = self._at(place, sieve.turn(side))
            if lanes is not None:
                value = named(f"passed_{word}", lanes.neighbour(own, side))
            test = conjunction([exists[side], *self._writes_all(sieve.turn(side))]) or exists[side]
            found[1 + side] = named(word, e.Choice(place.type, test, value, own))
        return found


def _names(node: e.Node, variable: e.Variable) -> bool:
    return isinstance(node, e.Ref) and node.variable is variable


def _weighted(update: e.Node, weight: e.Expr) -> e.Expr:
    found = term_of(update) if isinstance(update, e.Expr) else None
    assert found is not None
    target, operator, term = found
    if not t.is_floating(without_implicit_casts(term).type):
        weight = e.Cast(LONG, weight)  # the sum may be wider than its terms
    product = weight if to_c(term) == "1" else e.Binary(term.type, "*", weight, term)
    return e.Assign(target.type, operator, target, product, span=update.span)
