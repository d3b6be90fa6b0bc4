"""How often a statement runs, in one run of a range of statements."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...ir import expressions as e
from ...ir import statements as s
from ...ir.polynomial import ONE, ZERO, Poly, Symbol
from ..prover import Facts, is_true, nonnegative
from .model import Guarded, Looped, Setting
from .names import Kind, Names
from .series import Ratio, summed


@dataclass(frozen=True)
class Passes:
    """Those of one counted loop."""

    counter: Symbol
    count: Poly
    bounds: tuple[Poly, Poly] | None
    """Set if the counter takes every value between them, so that sums over it can be made."""


@dataclass(frozen=True)
class Rate:
    """`base` times the passes of the loops, which may depend on the counters further out."""

    base: Poly = ONE
    loops: tuple[Passes, ...] = ()
    exact: bool = True
    """Otherwise it is an upper bound."""
    since: int | None = None
    """When the outermost loop starts; what is made from then on may differ between passes."""
    start: int = 0
    """Jumps before this time are accounted for in `base`."""
    needs: Facts = ()
    """The counts that are right only if they are not negative."""
    pooled: bool = False
    """`base` is shared by the statement's other calling contexts."""

    @property
    def counters(self) -> list[Symbol]:
        return [loop.counter for loop in self.loops if loop.bounds]

    @property
    def factors(self) -> list[Poly]:
        own = {loop.counter for loop in self.loops}
        return [self.base, *(x.count for x in self.loops if own.isdisjoint(x.count.symbols))]

    def total(self, each: Poly) -> Ratio:
        value = Ratio(each)
        for loop in reversed(self.loops):
            if loop.bounds and loop.counter in value.top.symbols:
                value = summed(value, loop.counter, *loop.bounds)
            else:
                value = value.times(loop.count)
        return value.times(self.base)


class Rates:
    def __init__(self, names: Names, start: int, given: Facts, *, name_conditions: bool) -> None:
        """`given` holds throughout. A condition in a loop gets a named count, or else a bound."""
        self._names = names
        self._start = start
        self._given = given
        self._name_conditions = name_conditions
        self._known: dict[tuple[Looped | Guarded, ...], Rate | None] = {(): Rate(start=start)}

    def of(self, setting: Setting) -> Rate:
        levels = tuple(level for level in setting.levels if level.visit.time >= self._start)
        rate = self._inside(levels)
        if rate is None or setting.erratic_since > rate.start:
            loops = [level.repeat.time for level in levels if isinstance(level, Looped)]
            since = min(loops, default=setting.erratic_since)
            runs, alone = self._names.pooled_tally(setting.visit)
            exact = alone and not setting.visit.digest.leaves
            return Rate(runs, exact=exact, since=since, pooled=True)
        return replace(rate, exact=False) if setting.skipped_since > rate.start else rate

    def _inside(self, levels: tuple[Looped | Guarded, ...]) -> Rate | None:
        """None where only the statement itself can be counted."""
        if levels not in self._known:
            outer, level = self._inside(levels[:-1]), levels[-1]
            if outer is None or outer.base == ZERO:
                self._known[levels] = outer
            elif isinstance(level, Looped):
                self._known[levels] = self._in_loop(outer, level)
            elif level.final and (once := self._once_a_loop(levels, outer)) is not None:
                self._known[levels] = once
            else:
                self._known[levels] = self._under(outer, level)
        return self._known[levels]

    def _once_a_loop(self, levels: tuple[Looped | Guarded, ...], inner: Rate) -> Rate | None:
        loops = [index for index, level in enumerate(levels) if isinstance(level, Looped)]
        entries = self._inside(levels[: loops[-1]]) if loops else None
        return entries and replace(entries, exact=False, since=inner.since)

    def _in_loop(self, outer: Rate, level: Looped) -> Rate | None:
        if level.body is None:
            return None
        inner = self._counted(outer, level)
        since = outer.since or level.repeat.time
        if inner is None:
            passes = self._names.tally(Kind.PASSES, level.body)
            return Rate(passes, since=since, start=level.body.time)
        return replace(inner, since=since)

    def _counted(self, outer: Rate, level: Looped) -> Rate | None:
        induction, loop = level.repeat.induction, level.visit.statement
        if induction is None or induction.stride is None or not isinstance(loop, s.Loop):
            return None
        since, visit = outer.since or level.repeat.time, level.body or level.visit
        low, high = (self._names.of(x, visit, since, outer.counters) for x in induction[1:3])
        rising = induction.first is induction.low
        stride = self._names.of(induction.stride * (1 if rising else -1), visit, since)
        if low is None or high is None or stride is None:
            return None
        count, bounds, needs = high - low + 1, (low, high), outer.needs
        if not set(outer.counters).isdisjoint(count.symbols):
            if stride != ONE or not nonnegative(induction.high - induction.low + 1):
                return None
        elif count.literal is not None:
            count = Poly.of(max(count.literal, 0))
            bounds = low, low + count - 1
        elif not nonnegative(count) and not self._is_given(induction.high - induction.low + 1):
            needs += (count,)
        if stride != ONE:
            count = self._names.quotient(count + stride - 1, stride)
        passes = Passes(induction.symbol, count, bounds if stride == ONE else None)
        sole = not (isinstance(loop.test, e.Binary) and loop.test.operator == "&&")
        exact = outer.exact and sole and not level.left_early
        return replace(outer, loops=(*outer.loops, passes), exact=exact, needs=needs)

    def _is_given(self, fact: Poly) -> bool:
        return nonnegative(fact, self._given)

    def _under(self, outer: Rate, level: Guarded) -> Rate:
        condition = level.condition
        if condition is not None:
            if condition.constant == 0 or is_true(condition, self._given):
                return outer if (condition.constant != 0) == level.holds else Rate(ZERO)
            if (periodic := self._periodic(outer, level, condition)) is not None:
                return periodic
        varies = outer.since is not None and (condition is None or condition.born >= outer.since)
        if varies and level.body is not None and self._name_conditions:
            runs = self._names.tally(Kind.RUNS, level.body)
            return Rate(runs, since=outer.since, start=level.body.time)
        return replace(outer, exact=False)

    def _periodic(self, outer: Rate, level: Guarded, condition: Poly) -> Rate | None:
        """For `step % 10 == 0` and its kin, on the counter of the innermost loop."""
        found = _remainder_test(condition, level.holds)
        if found is None or not outer.loops or (loop := outer.loops[-1]).bounds is None:
            return None
        dividend, divisor, remainder, equal = found
        offset, period, wanted = (
            self._names.of(part, level.visit, outer.since)
            for part in (dividend - Poly.of(loop.counter), divisor, remainder)
        )
        low, high = loop.bounds
        if offset is None or period is None or wanted is None or (low + offset).literal is None:
            return None
        in_range = wanted == ZERO or (nonnegative(wanted) and nonnegative(period - wanted - 1))
        fixed = set(outer.counters).isdisjoint(high.symbols)
        if not (in_range and fixed and nonnegative(low + offset) and nonnegative(period)):
            return None
        shift = offset - wanted + period
        hits = self._names.quotient(high + shift, period)
        hits -= self._names.quotient(low - 1 + shift, period)
        passes = Passes(loop.counter, hits if equal else loop.count - hits, None)
        return replace(outer, loops=(*outer.loops[:-1], passes))


def _remainder_test(condition: Poly, holds: bool) -> tuple[Poly, Poly, Poly, bool] | None:
    """The dividend, the divisor, a remainder, and whether the test is for that one or any other."""
    symbol = condition.canonical().symbol
    if symbol is None:
        return None
    if symbol.operator == "!":
        return _remainder_test(symbol.operands[0], not holds)
    if symbol.operator == "%":
        return symbol.operands[0], symbol.operands[1], ZERO, not holds
    if symbol.operator in ("==", "!="):
        for one, other in (symbol.operands, symbol.operands[::-1]):
            inner = one.canonical().symbol
            if inner is not None and inner.operator == "%":
                equal = holds == (symbol.operator == "==")
                return inner.operands[0], inner.operands[1], other, equal
    return None
