"""What a kept iteration does: the author's body, with its sums weighted, and the fix-up."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from ...analysis.loops.forms import Counted, escapes, without_implicit_casts
from ...analysis.loops.iterations import depends
from ...analysis.loops.outputs import Effects
from ...analysis.loops.sums import term_of
from ...analysis.naming import conjunction
from ...analysis.paths import number
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.perforation import Request
from ...ir.printer import to_c
from ...ir.substitution import substituted
from ...ir.walk import directives, walk
from .fixups import is_number
from .gaps import Gaps, Lanes, Style
from .sieve import LONG, Fresh, Sieve, combined, counting, declare, loop_of, new_variable

__all__ = ["Held", "Kept", "Lanes", "Style"]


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
        self._gaps = Gaps(self.sieve, request.fixup, self._outputs, fresh, style)
        self.has_neighbours = self._gaps.has_neighbours
        """Whether the fix-up has to wait for other kept iterations."""

    def fill(self, lanes: Lanes | None = None) -> list[s.Stmt]:
        return self._gaps.fill(lanes)

    def body(self) -> list[s.Stmt]:
        """With the fix-up, unless that has to wait."""
        computed = self._computed(self._body)
        return computed if self.has_neighbours else computed + self.fill()

    def _computed(self, body: s.Stmt) -> list[s.Stmt]:
        sieve, weight = self.sieve, self._gaps.name("weight", t.INT)
        share = e.Cast(t.INT, combined(sieve.end(), "-", sieve.turn()))
        body = substituted(body, lambda x: _weighted(x, weight) if x in self._sums else None)
        fills = conjunction(self._gaps.writes_all(sieve.turn()))
        if fills is None:
            if any(escapes(body)) and self._outputs and not self.has_neighbours:
                body = s.Loop("do", None, number(0), None, body)  # `continue` must reach the fix-up
            return [*[declare(weight, share)] * bool(self._sums), *self._run(body, sieve.turn())]
        # An iteration that has nothing to pass on runs the skipped ones after it too.
        flag, turn = self._gaps.name("fills", t.INT), self._gaps.name("run", const=False)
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
            return [self._gaps.at(body, turn)]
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
        turn, end = self._gaps.name("turn"), self._gaps.name("end")
        storing: list[s.Stmt] = [declare(turn, self.sieve.turn()), declare(end, self.sieve.end())]
        for output, sides in zip(self._outputs, values.values(), strict=True):
            own_store = e.Assign(
                output.place.type, "=", self._gaps.at(output.place, turn), sides[1]
            )
            gap = self._gaps.over_gap(turn, end, partial(self._gaps.store, output, sides, turn))
            storing += [s.Evaluate(own_store), *gap]
        computing = self._run(substituted(self._body, targets.get), self.sieve.turn())
        return Held(list(values.values()), computing, storing, self._fixup != "linear")


def _weighted(update: e.Node, weight: e.Expr) -> e.Expr:
    found = term_of(update) if isinstance(update, e.Expr) else None
    assert found is not None
    target, operator, term = found
    if not t.is_floating(without_implicit_casts(term).type):
        weight = e.Cast(LONG, weight)  # the sum may be wider than its terms
    product = weight if to_c(term) == "1" else e.Binary(term.type, "*", weight, term)
    return e.Assign(target.type, operator, target, product, span=update.span)
