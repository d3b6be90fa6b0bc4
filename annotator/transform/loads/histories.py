"""The history of one stream, in variables, and the three ways to predict from it.

`last` repeats the last loaded value. `linear` goes on by the last delta. `texture` looks up each
delta from the one before it, in a trained table. Whole numbers are rounded, and saturate.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from ...analysis.loads.streams import Channel, Stream, steps_on
from ...analysis.loads.windows import MOST_LANES
from ...analysis.loops.forms import Counted, counted
from ...analysis.paths import number
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.load_hints import Request
from ..perforation.sieve import LONG, WORD, Fresh, combined, compared, declare, new_variable
from .counts import count_of, turn_of

FLOAT = t.ScalarType(t.Arithmetic.FLOATING, name="float", size=4)
_BITS = t.ScalarType(t.Arithmetic.UNSIGNED, name="unsigned long long", size=8)
_FEW_TRIPS = 1 << 14
"""So many steps of 16 bits fit in an `int`."""


class Step(NamedTuple):
    effects: tuple[e.Expr, ...]
    value: e.Expr


class Sighting(NamedTuple):
    """One number of one load, for those who watch."""

    table: str
    rank: int
    """Of the channel among the stream's."""
    lane: e.Expr
    actual: e.Expr
    guess: e.Expr | None
    """None in the warm-up."""

    def track(self, stream: int) -> e.Expr:
        """Tells apart the series of numbers in one run of the loop."""
        return combined(e.Cast(t.INT, self.lane), "+", (stream << 12 | self.rank) * MOST_LANES)


class Means(NamedTuple):
    """What a back end provides."""

    fresh: Fresh
    delta: Callable[[str, e.Expr], e.Expr] | None = None
    """Looks a delta up in the table of that name."""
    watch: Callable[[Stream, Sighting], e.Expr] | None = None
    """If given, the epilogue loads too, only to compare."""
    stays_exact: bool = False
    """The loaded value is used, and not the guess."""


def outside_call(name: str, result: t.Type, *arguments: e.Expr) -> e.Expr:
    """Of a function that the back end supplies."""
    return e.Call(result, e.FunctionRef(t.Type(), name, name, system=True), arguments)


def in_sequence(step: Step) -> e.Expr:
    return reduce(
        lambda left, right: e.Binary(right.type, ",", left, right), (*step.effects, step.value)
    )


def _set(target: e.Expr, value: e.Expr, operator: str = "=") -> e.Expr:
    return e.Assign(target.type, operator, target, value)


def _real(value: float, type_: t.Type) -> e.Expr:
    if not t.is_floating(type_):
        return e.Literal(type_, int(value), str(int(value)))
    return e.Literal(type_, float(value), repr(float(value)) + "f" * (type_ is FLOAT))


def _part(whole: e.Expr, channel: Channel) -> e.Expr:
    for step in channel.path:
        if isinstance(step, int):
            whole = e.Index(t.pointee(whole.type) or t.VOID, whole, number(step))
        else:
            whole = e.member_of(whole, step)
    if channel.shift is None:
        return whole
    return e.Cast(channel.type, combined(e.Cast(WORD, whole), ">>", channel.shift))


class History:
    def __init__(self, stream: Stream, request: Request, trips: int | None, means: Means) -> None:
        self._stream, self._request, self._means = stream, request, means
        self._is_short = trips is not None and trips < _FEW_TRIPS
        self._predictor = request.predictor if stream.channels else "last"
        self._stem = re.sub(r"\W+", "_", stream.array + stream.member).strip("_")
        self._lanes = list(filter(None, map(counted, stream.lanes)))
        self._lengths = list(map(_length, self._lanes, stream.lengths))
        self._variables: dict[str, e.Expr] = {}
        self.declarations: list[s.Stmt] = []
        """Complete once `record` and `predict` have been called."""

    def _variable(self, role: str, type_: t.Type, *, by_lane: bool = True) -> e.Expr:
        if role not in self._variables:
            type_ = whole = replace(type_, const=False)
            lanes = self._lanes if by_lane else []
            for length in reversed(self._lengths if by_lane else []):
                whole = t.ArrayType(whole, length, size=(whole.size or 0) * (fold(length) or 0))
            place: e.Expr = new_variable(
                self._means.fresh(f"{self._stem}_{role}"), whole, const=False
            )
            assert isinstance(place, e.Ref)
            self.declarations.append(declare(place, _zero(whole)))
            for form in lanes:
                place = e.Index(t.pointee(place.type) or type_, place, turn_of(form))
            self._variables[role] = place
        return self._variables[role]

    @property
    def _last(self) -> e.Expr:
        return self._variable("last", self._stream.type)

    @property
    def _before(self) -> e.Expr:
        return self._variable("before", self._stream.type)

    @property
    def _is_full(self) -> e.Expr:
        return compared(self._variable("seen", t.INT), ">=", number(self._request.history))

    def record(self, load: e.Expr) -> Step:
        last = self._last
        effects = [_set(self._before, last)] if self._predictor != "last" else []
        effects += [_set(last, load), *self._sightings(last, None)]
        if self._stream.is_conditional:
            more = e.Unary(t.INT, "!", self._is_full)
            effects.append(_set(self._variable("seen", t.INT), more, "+="))
        return Step(tuple(effects), last)

    def predict(self, load: e.Expr) -> Step:
        """A load that the warm-up passed by too often is made all the same."""
        effects, value = self._guess()
        if self._means.watch is not None:
            actual = self._variable("actual", self._stream.type, by_lane=False)
            effects = (*effects, _set(actual, load), *self._sightings(actual, value))
            value = actual if self._means.stays_exact else value
        elif steps_on(load):
            effects = (e.Cast(t.VOID, _address(load)), *effects)
        if not self._stream.is_conditional:
            return Step(effects, value)
        guessed, loaded = in_sequence(Step(effects, value)), in_sequence(self.record(load))
        result = self._variable("value", self._stream.type, by_lane=False)
        return Step((_set(result, e.Choice(result.type, self._is_full, guessed, loaded)),), result)

    def _sightings(self, actual: e.Expr, guess: e.Expr | None) -> Iterator[e.Expr]:
        stream, watch = self._stream, self._means.watch
        lane: e.Expr = number(0)
        for rank, form in enumerate(self._lanes):
            outer = combined(lane, "*", count_of(form))
            lane = combined(turn_of(form), "+", outer) if rank else turn_of(form)
        for rank, channel in enumerate(stream.channels) if watch else ():
            values = _part(actual, channel), guess and _part(guess, channel)
            assert watch is not None
            yield watch(stream, Sighting(stream.table(channel), rank, lane, *values))

    def _guess(self) -> Step:
        if self._predictor == "last":
            return Step((), self._last)
        guess = self._variable("guess", self._stream.type, by_lane=False)
        ahead = self._variable("ahead", t.INT if self._is_short else LONG)
        effects = [_set(ahead, number(1), "+=")]
        for rank, channel in enumerate(self._stream.channels):
            *steps, value = self._number(channel, ahead)
            if channel.shift is None:
                effects += [*steps, _set(_part(guess, channel), value)]
            else:
                byte = e.Cast(guess.type, combined(e.Cast(WORD, value), "<<", channel.shift))
                effects += [*steps, _set(guess, byte, "|=" if rank else "=")]
        return Step(tuple(effects), guess)

    def _number(self, channel: Channel, ahead: e.Expr) -> Sequence[e.Expr]:
        """What it takes to predict one channel, and then its value."""
        kind, role = self._working_type(channel.type), re.sub(r"\W+", "_", channel.suffix)[1:]
        last, before = (_as(kind, _part(x, channel)) for x in (self._last, self._before))
        delta, steps = combined(last, "-", before), list[e.Expr]()
        is_long = not t.is_floating(channel.type) and channel.type.size == 8
        if is_long:
            delta = _long_delta(*(_part(x, channel) for x in (self._last, self._before)))
        offset = combined(_as(kind, ahead), "*", delta)
        if self._predictor == "texture":
            assert self._means.delta is not None
            step, offset = (
                self._variable(f"{role}_{x}".strip("_"), FLOAT) for x in ("delta", "drift")
            )
            previous = e.Choice(FLOAT, compared(ahead, ">", number(1)), step, _as(FLOAT, delta))
            following = self._means.delta(self._stream.table(channel), previous)
            steps = [_set(step, following), _set(offset, step, "+=")]
        value = combined(last, "+", offset)
        if t.is_floating(channel.type):
            return [*steps, value]
        wide = self._variable(f"{role}_wide".strip("_"), kind, by_lane=False)
        if is_long:
            moved = _long_sum(_part(self._last, channel), wide, channel.type)
            return [*steps, _set(wide, offset), moved]
        return [*steps, _set(wide, value), _saturated(wide, channel.type)]

    def _working_type(self, type_: t.ScalarType) -> t.Type:
        if t.is_floating(type_):
            return FLOAT if type_.size == 4 else t.DOUBLE
        if (type_.size or 8) > 2:
            return t.DOUBLE
        return FLOAT if self._predictor == "texture" else t.INT if self._is_short else LONG


def _as(type_: t.Type, value: e.Expr) -> e.Expr:
    is_same = value.type.size == type_.size and t.is_floating(value.type) == t.is_floating(type_)
    return value if is_same and not t.is_unsigned(value.type) else e.Cast(type_, value)


def _length(form: Counted, trips: int) -> e.Expr:
    """In C, a `const int` cannot give an array its length."""
    length = count_of(form)
    return length if fold(length) is not None else number(trips)


def _distance(high: e.Expr, low: e.Expr) -> e.Expr:
    return e.Cast(t.DOUBLE, e.Binary(_BITS, "-", e.Cast(_BITS, high), e.Cast(_BITS, low)))


def _long_delta(last: e.Expr, before: e.Expr) -> e.Expr:
    """A `double` cannot hold 64 bits, so only their difference becomes one."""
    fall = e.Unary(t.DOUBLE, "-", _distance(before, last))
    return e.Choice(t.DOUBLE, compared(last, "<", before), fall, _distance(last, before))


def _long_sum(last: e.Expr, offset: e.Expr, type_: t.ScalarType) -> e.Expr:
    least, most = (e.Literal(_BITS, x % 2**64, f"{x % 2**64:#x}ull") for x in t.limits(type_))

    def towards(end: e.Expr, room: e.Expr, sign: str, size: e.Expr) -> e.Expr:
        whole = e.Cast(_BITS, combined(size, "+", _real(0.5, t.DOUBLE)))
        moved = e.Binary(_BITS, sign, e.Cast(_BITS, last), whole)
        return e.Choice(_BITS, compared(size, "<", room), moved, end)

    down = towards(least, _distance(last, least), "-", e.Unary(t.DOUBLE, "-", offset))
    up = towards(most, _distance(most, last), "+", offset)
    is_below = compared(offset, "<", _real(0, t.DOUBLE))
    return e.Cast(replace(type_, const=False), e.Choice(_BITS, is_below, down, up))


def _saturated(value: e.Expr, type_: t.ScalarType) -> e.Expr:
    kind, (least, most) = value.type, t.limits(type_)
    low, high = _real(least, kind), _real(most, kind)
    rounded = value
    if t.is_floating(kind):
        half = _real(0.5, kind)
        if least:
            is_below = compared(value, "<", _real(0, kind))
            half = e.Choice(kind, is_below, _real(-0.5, kind), half)
        rounded = combined(value, "+", half)
    upper = e.Choice(kind, compared(value, ">", high), high, rounded)
    return e.Cast(
        replace(type_, const=False), e.Choice(kind, compared(value, "<", low), low, upper)
    )


def _zero(type_: t.Type) -> e.Expr:
    if isinstance(type_, t.ArrayType):
        return e.Initializer(type_, (_zero(type_.element),), ("",))
    if isinstance(type_, t.RecordType):
        members = [] if type_.record.constructors else type_.record.fields
        return e.Initializer(type_, tuple(_zero(x.type) for x in members), ("",) * len(members))
    return number(0)


def _address(load: e.Expr) -> e.Expr:
    if isinstance(load, e.Unary):
        return load.operand
    return load if isinstance(load, e.Call) else e.Unary(t.pointer_to(load.type), "&", load)
