"""Gives symbolic values the author's names, and new ones to the counts that have none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from enum import Enum
from functools import cached_property
from itertools import count
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import types as t
from ...ir.polynomial import ONE, ZERO, Poly, Symbol
from ...ir.printer import to_c
from ...ir.source import NOWHERE
from ...ir.statements import Block, Stmt
from ..execution.executor import Execution
from ..memory import Base
from ..naming import Namer
from ..prover import nonnegative
from ..trace import Visit
from .factoring import factored


class Kind(Enum):
    VALUE = "value"
    """An expression at the place for which the formula is written."""
    ELSEWHERE = "elsewhere"
    """An expression at another statement."""
    LARGEST = "largest"
    """The greatest value that an expression takes at a statement."""
    PASSES = "passes"
    """How often the body of a loop runs, in all."""
    RUNS = "runs"
    """How often a statement runs, in all."""


class Meaning(NamedTuple):
    name: e.Expr
    kind: Kind
    visit: Visit
    value: e.Expr | None = None
    """What the name stands for, if it is not a count."""
    pooled: bool = False
    """It counts in every call of its function, not only in that of `visit`."""


class Names:
    """Turns polynomials over a trace's symbols into polynomials with one symbol for each name."""

    def __init__(self, execution: Execution, home: Visit) -> None:
        self._execution = execution
        self._home = home
        self._namers: dict[Visit, Namer] = {}
        self._named: dict[Symbol, Poly] = {}
        self._interned: dict[object, Poly] = {}
        self._taken: set[str] = set()
        self._meanings: dict[Symbol, tuple[Meaning, ...]] = {}

    def meanings(self, value: Poly) -> tuple[Meaning, ...]:
        return tuple(dict.fromkeys(m for s in value.symbols for m in self._meanings.get(s, ())))

    def of(
        self, value: Poly, visit: Visit, since: int | None, counters: Collection[Symbol] = ()
    ) -> Poly | None:
        """None if it has no name, or needs a value made since `since` other than `counters`."""
        names = {}
        for symbol in value.symbols:
            if symbol in counters:
                continue
            fixed = since is None or symbol.born < since
            found = self._symbol(symbol, visit) if fixed else None
            if found is None and symbol.definition is not None:
                found = self.of(symbol.definition, visit, since, counters)
            if found is None:
                return None
            names[symbol] = found
        return value.substitute(names)

    def size_of(self, type_: t.Type, visit: Visit) -> Poly | None:
        """A struct whose size depends on the flags gets its `sizeof` as a name."""
        size = None if type_.size is None else self._namer(self._home).size_of(type_)
        if size is not None and (symbol := size.symbol) and symbol not in self._named:
            spelled = e.SizeOf(t.SIZE, type_)
            meaning = Meaning(spelled, Kind.VALUE, visit, spelled)
            self._named[symbol] = self._new(symbol, spelled, (meaning,), symbol.typical)
        return size and self.of(size, visit, None)

    def array(self, base: Base, visit: Visit) -> e.Expr | None:
        """What the outermost function on the way to `visit` that can name it calls it."""
        for place in list(self._places(visit))[1:]:
            for path, offset in self._namer(place).pointers_to(base):
                if offset.constant == 0:
                    return path
        return None

    def tally(self, kind: Kind, visit: Visit) -> Poly:
        if (kind, visit) not in self._interned:
            name = self._fresh(kind.value)
            self._new((kind, visit), name, (Meaning(name, kind, visit),))
        return self._interned[kind, visit]

    def pooled_tally(self, visit: Visit) -> tuple[Poly, bool]:
        """The runs of its statement, and whether all of those are `visit`'s."""
        statement = visit.statement
        if statement not in self._interned:
            name = self._fresh(Kind.RUNS.value)
            self._new(statement, name, (Meaning(name, Kind.RUNS, visit, pooled=True),))
        return self._interned[statement], self._visits[statement] == 1

    def largest(self, length: e.Expr, visit: Visit) -> Poly:
        text = to_c(length)
        key = Kind.LARGEST, visit.statement, text
        if key not in self._interned:
            name = self._fresh(f"max_{text}" if text.isidentifier() else "max_length")
            value = self._namer(visit).value(length)
            typical = abs(value.typical()) if isinstance(value, Poly) else None
            self._new(key, name, (Meaning(name, Kind.LARGEST, visit, length, True),), typical)
        return self._interned[key]

    @cached_property
    def _visits(self) -> Counter[Stmt]:
        return Counter(x.statement for x in self._execution.events if isinstance(x, Visit))

    def quotient(self, dividend: Poly, divisor: Poly) -> Poly:
        """Rounded down, for values that are not negative."""
        if dividend.literal is not None and divisor.literal:
            return Poly.of(dividend.literal // divisor.literal)
        if (exact := dividend.exact_quotient(divisor)) is not None:
            return exact
        if dividend == divisor - 1:
            return ZERO
        if divisor.literal == dividend.terms.get((), 0) != 0 and nonnegative(dividend - divisor):
            return self.quotient(dividend - divisor, divisor) + 1
        spelled = e.Binary(t.INT, "/", factored(dividend), factored(divisor))
        meanings = (*self.meanings(dividend), *self.meanings(divisor))
        typical = dividend.typical() // (divisor.typical() or 1)
        return self._new((dividend, divisor), spelled, meanings, max(typical, 1))

    def _namer(self, visit: Visit) -> Namer:
        if visit not in self._namers:
            self._namers[visit] = Namer(self._execution, visit)
        return self._namers[visit]

    def _places(self, visit: Visit) -> Iterator[Visit]:
        """Home, then the statements on the way to `visit`, outermost first."""
        yield self._home
        outward = (outer for outer in visit.ancestors() if not isinstance(outer.statement, Block))
        yield from reversed(list(outward))

    def _symbol(self, symbol: Symbol, visit: Visit) -> Poly | None:
        if symbol not in self._named:
            for place in self._places(visit):
                if (expr := self._namer(place).integer(Poly.of(symbol))) is not None:
                    self._named[symbol] = self._expanded(expr, place)
                    break
        return self._named.get(symbol)

    def _expanded(self, expr: e.Expr, place: Visit) -> Poly:
        expr = e.without_casts(expr)
        if isinstance(expr, e.Literal) and isinstance(expr.value, int):
            return Poly.of(expr.value)
        if isinstance(expr, e.Unary) and expr.operator == "-":
            return -self._expanded(expr.operand, place)
        if isinstance(expr, e.Binary) and expr.operator in "+-*":
            left, right = self._expanded(expr.left, place), self._expanded(expr.right, place)
            sign = ONE if expr.operator == "+" else -ONE
            return left * right if expr.operator == "*" else left + sign * right
        return self._atom(expr, place)

    def _atom(self, expr: e.Expr, place: Visit) -> Poly:
        value, text = self._namer(place).value(expr), to_c(expr)
        key = text, value.canonical() if isinstance(value, Poly) else place
        if key not in self._interned:
            name, kind = expr, Kind.VALUE if place is self._home else Kind.ELSEWHERE
            hidden = kind is Kind.ELSEWHERE and not self._namer(self._home).is_free(text)
            if hidden or text in self._taken:
                name, kind = self._fresh(text if text.isidentifier() else "size"), Kind.ELSEWHERE
            self._taken.add(text)
            meaning = Meaning(name, kind, place, expr)
            self._new(key, name, (meaning,), value.typical() if isinstance(value, Poly) else None)
        return self._interned[key]

    def _fresh(self, stem: str) -> e.Expr:
        candidates = (stem + (str(number) if number > 1 else "") for number in count(1))
        home = self._namer(self._home)
        name = next(c for c in candidates if c not in self._taken and home.is_free(c))
        self._taken.add(name)
        return e.Ref(t.INT, e.Variable(name, t.INT, e.Storage.AUTOMATIC, NOWHERE))

    def _new(
        self, key: object, name: e.Expr, meanings: tuple[Meaning, ...], typical: float | None = None
    ) -> Poly:
        if key not in self._interned:
            symbol = Symbol(0)
            symbol.spelling, symbol.facts = name, (Poly.of(symbol),)
            symbol.typical = symbol.typical if typical is None else typical
            self._meanings[symbol], self._interned[key] = meanings, Poly.of(symbol)
        return self._interned[key]
