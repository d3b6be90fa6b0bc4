"""Tests: what each outcome says of the values, and what a flip by rounding may cost."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from math import inf
from typing import NamedTuple

from ...ir.polynomial import Poly
from ...ir.source import Span
from .histories import (
    History,
    Reading,
    Write,
    last_value,
    slipped,
    with_possible,
    writes_since,
    written,
)
from .intervals import Interval
from .machine import ORDERED, Flip, Machine, State, Target
from .noise import Error, greater
from .values import Cell, Number, Value, blurred, joined

_OPPOSITE = {"<": ">=", ">": "<=", "<=": ">", ">=": "<", "==": "!=", "!=": "=="}
MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}
_MOST_DOUBTS, _MOST_WORK = 4, 1000
Arm = Callable[[], None]


class Doubt(NamedTuple):
    """A comparison on which the two runs may differ."""

    before: State
    cause: Error
    facts: dict[Hashable, Interval]
    operands: tuple[Number, ...] = ()


class Split(NamedTuple):
    true: State
    false: State
    doubts: tuple[Doubt, ...] = ()
    margins: tuple[tuple[str, Poly], ...] = ()
    """Polynomials that are `>=` or `!=` 0 where it is true."""
    is_simple: bool = False

    def negated(self) -> Split:
        margins = tuple((how, -x - 1) for how, x in self.margins if how == ">=" and self.is_simple)
        return Split(self.false, self.true, self.doubts, margins, self.is_simple)


class Branches:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    def compared(self, operator: str, a: Number, b: Number, span: Span) -> Split:
        machine, before = self._machine, self._machine.state
        true, false = before.copy(), before.copy()
        for state, holds in ((true, operator), (false, _OPPOSITE[operator])):
            ordered = (state is true) != (operator == "!=")
            sides = (a, holds, b), (b, MIRRORED[holds], a)
            # A NaN fails every test but `!=`, whatever the other side is.
            told = [
                self._assume(state, how, x, y) for x, how, y in sides if ordered or not y.maybe_nan
            ]
            state.alive &= all(told) or (not ordered and (a.maybe_nan or b.maybe_nan))
            for value in (x for x in (a, b) if x.maybe_nan and ordered):
                state.facts[ORDERED, value.token] = value.span
        margins: tuple[tuple[str, Poly], ...] = ()
        if isinstance(a.token, Poly) and isinstance(b.token, Poly) and operator != "==":
            gap = b.token - a.token if operator[0] == "<" else a.token - b.token
            margins = (("!=", gap) if operator == "!=" else (">=", gap - (len(operator) == 1)),)
        cause = a.error.plus(b.error, -1.0)
        if not (cause.size and true.alive and false.alive):
            return Split(true, false, (), margins, True)
        near = State()
        if not (a.maybe_nan or b.maybe_nan):
            self._restrict(near, a, b.span.widened(cause.size * (1 + 2.0**-30)))
            self._restrict(near, b, a.span.widened(cause.size * (1 + 2.0**-30)))
        machine.events.append(Flip(span, near.facts))
        return Split(true, false, (Doubt(before, cause, near.facts, (a, b)),), margins, True)

    def _assume(self, state: State, operator: str, a: Number, b: Number) -> bool:
        step = (
            1.0
            if isinstance(a.token, Poly)
            else a.format.step
            if a.format and not a.error.size
            else 0.0
        )
        low, high = b.span[:2]
        if not b.span.magnitude < 2**50 * step:
            step = 0.0
        if operator == "==":
            return self._restrict(state, a, b.span)
        if operator == "!=":
            if low != high or a.span.low == a.span.high:
                return low != high or a.span.low != low
            ends = (
                a.span.low + step * (a.span.low == low),
                a.span.high - step * (a.span.high == low),
            )
            return self._restrict(state, a, Interval(*ends, step * (low == 0)))
        if (operator == "<" and a.span.low >= high) or (operator == ">" and a.span.high <= low):
            return False
        if operator[0] == "<":
            high = -((-high) // step + 1) * step if step and operator == "<" else high
            return self._restrict(state, a, Interval(-inf, high))
        low = (low // step + 1) * step if step and operator == ">" else low
        return self._restrict(state, a, Interval(low, inf))

    def _restrict(self, state: State, value: Number, span: Interval, depth: int = 5) -> bool:
        known = value.span.meet(span)
        known = known and known.meet(state.facts.get(value.token, known))
        if known is None:
            return False
        if value.exact is None and (known != value.span or value.maybe_nan):
            state.facts[value.token] = known
            for operand, inverse in value.lineage.operands if depth else ():
                self._restrict(state, operand, inverse(known), depth - 1)
        return True

    def choose(self, split: Split, arms: tuple[Arm, Arm]) -> None:
        machine = self._machine
        outer, machine.pending, work = machine.pending, {}, machine.work
        covers = machine.covers_flips and split.doubts
        starts = [state.copy() for state in split[:2]] if covers else []
        ends = self._run(split[:2], arms)
        jumps, machine.pending = machine.pending, outer
        merged = machine.join(ends)
        if covers:
            machine.astray.update(jumps)
            if all(end.alive for end in ends):
                cost = (machine.work - work) * len(split.doubts)
                affordable = len(split.doubts) <= _MOST_DOUBTS and cost < _MOST_WORK
                affordable &= not machine.is_hurried
                near = self._near(starts, arms, split.doubts) if affordable else None
                self._cover(merged, ends, split.doubts, near)
        machine.state = merged
        for target, state in jumps.items():
            machine.jump(target, state)

    def _run(self, starts: Sequence[State], arms: Sequence[Arm]) -> list[State]:
        ends = []
        for state, arm in zip(starts, arms, strict=True):
            self._machine.state = state
            if state.alive:
                arm()
            ends.append(self._machine.state)
        return ends

    def _near(self, starts: list[State], arms: Sequence[Arm], doubts: Sequence[Doubt]) -> State:
        """Where both arms lead from values so close to the test's edge that it can flip."""
        machine, ends = self._machine, []
        pending, mark, machine.covers_flips = machine.pending, len(machine.events), False
        for doubt in doubts:
            machine.pending = {}
            ends += self._run([knowing(state, doubt.facts) for state in starts], arms)
        machine.pending, machine.covers_flips = pending, True
        del machine.events[mark:]
        return machine.join(ends)

    def _cover(
        self, merged: State, ends: list[State], doubts: Sequence[Doubt], near: State | None
    ) -> None:
        cause = reduce(greater, (doubt.cause for doubt in doubts))

        def covered(cell: Cell, index: Poly | None, value: Value) -> Value:
            first, second = (self._find(end, cell, index) for end in ends)
            close = self._find(near, cell, index) if near else None
            if isinstance(first, Number) and isinstance(second, Number):
                if first.token == second.token:
                    return value
                if len(doubts) == 1 and (error := _picked(doubts[0], first, second)):
                    return blurred(value, error, close)
            bounded = isinstance(close, Number) and not close.maybe_nan
            size = close.span.width if bounded and isinstance(close, Number) else inf
            return blurred(value, cause.lumped(size), close)

        self.blur(merged, doubts[0].before, covered)

    def _find(self, state: State, cell: Cell, index: Poly | None) -> Value | None:
        if index is None:
            value = state.values.get(cell) or self._machine.initial(cell)
        else:
            value = Reading(cell, index, (), lambda: self._machine.initial(cell)).of(
                state.arrays.get(cell)
            )[0]
        return value and state.narrowed(value)

    def blur(
        self, state: State, before: State, covered: Callable[[Cell, Poly | None, Value], Value]
    ) -> None:
        """Gives all that has changed the error of two runs that may have gone different ways."""
        for cell, value in state.values.items():
            if value is not before.values.get(cell):
                state.values[cell] = covered(cell, None, value)
        for cell, history in state.arrays.items():
            start: History | None = before.arrays.get(cell)
            if writes := list(writes_since(history, start)):
                sure = {x.at: x for x in writes if x.certain and x.length is None}
                others = [
                    x for x in writes if x.at not in sure or not x.certain or x.slips or x.length
                ]
                new = with_possible(start, [x._replace(slips=True) for x in others])
                for index in sure:
                    value = covered(cell, index, last_value(cell, history, start, index))
                    new = written(new, Write(index, value))
                state.arrays[cell] = new

    def rejoin(self, target: Target, before: State) -> None:
        """Takes in the jumps to here. If the runs may have parted, so may they at later jumps."""
        machine = self._machine
        machine.state = machine.join(
            [machine.state, *filter(None, [machine.pending.pop(target, None)])]
        )
        if target in machine.astray:
            machine.astray.discard(target)
            machine.astray.update(machine.pending)
            self.blur(machine.state, before, lambda _, __, value: slipped(value))


def knowing(state: State, facts: dict[Hashable, Interval]) -> State:
    state = state.copy()
    for token, span in facts.items():
        state.facts[token] = span.meet(state.facts.get(token, span)) or span
    return state


def _picked(doubt: Doubt, first: Number, second: Number) -> Error | None:
    """Where the arms take the two sides of the test, a flip costs no more than their errors."""
    if any(x.maybe_nan for x in doubt.operands) or first.format != second.format:
        return None
    for pair in (doubt.operands, doubt.operands[::-1]):
        if pair and all(
            x.token in (own.token, own.origin) for x, own in zip(pair, (first, second), strict=True)
        ):
            both = joined(first, second)
            assert isinstance(both, Number)
            fixed = [own.error for x, own in zip(pair, (first, second), strict=True) if x.exact]
            return reduce(Error.plus, (x.lumped() for x in fixed), both.error)
    return None
