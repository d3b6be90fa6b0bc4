"""Changes of representation, and the errors that they add."""

from __future__ import annotations

from math import inf

from ...ir import types as t
from .constants import Known, format_of, fraction_needed, greatest, in_type, middle, raw, roundoff
from .formats import Format
from .intervals import EVERYTHING, NOUGHT, Interval
from .machine import Machine, Mode, Sight
from .noise import EXACT, Error, caused_by
from .sites import Site
from .values import Lineage, Number

SENTINEL = 9999.0
"""A constant from this size up may only stand for "more than any other"."""
_SMALLEST_FLOAT = 2.0**-126
_PROVISIONAL = Format(32, 16)


def fraction_of(value: Number) -> int:
    """Of a constant, or of a value that is held in an integer."""
    if value.exact is not None:
        return fraction_needed(middle(value.exact))
    assert value.format is not None
    return value.format.fraction


class Roundings:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine

    def constant(self, known: Known) -> Number:
        span = known.exact.hull(known.computed)
        token = self._machine.token("constant", known.exact)
        error = caused_by(None, span.width)
        return Number(span, error, token, None, span.magnitude, exact=known.exact)

    def zero(self) -> Number:
        return self.constant(Known(NOUGHT, NOUGHT))

    def can_fix(self, value: Number) -> bool:
        if self._machine.mode is Mode.ORIGINAL:
            return False
        if value.format is not None or value.exact is not None:
            return value.span.is_finite
        if value.entry is None or value.entry.floating is not None:
            return False
        safety = self._machine.mode is Mode.SAFETY
        return value.entry.range is not None if safety else value.span.magnitude < 2**60

    def fixed(self, value: Number) -> Number:
        """Held in an integer, unless it is a constant, which takes any format."""
        machine, entry = self._machine, value.entry
        if value.format is not None or value.exact is not None:
            return value
        assert entry is not None
        format_ = entry.format_for(value.span)
        assert format_ is not None
        token = machine.token("entry", value.token, entry)
        if machine.mode is Mode.SAFETY:
            low, high = (end * format_.step for end in entry.raw_limits())
            span = Interval(low, high).blurred(2.0**-52 * (format_.bits > 32))
            return machine.state.number(Number(span, EXACT, token, format_))
        if value.maybe_nan and value.error.size and entry.range:  # a NaN becomes its lower end
            value = value._replace(span=value.span.hull(entry.range))
        span = value.span.on_grid(format_.fraction)
        steps, whole = Interval(-0.5, 0.5), entry.range or value.span
        if whole.least and not span.least and not whole.gap:
            side = Interval(min(whole.least, format_.step), inf)
            span = span.meet(side if whole.low > 0 else side.negated()) or span
            steps = Interval(-1.0, 1.0)
        result = self.moved(value, entry, token, format_, span, steps)
        machine.events.append(Sight(entry, value.span, value.usual, None, result.error))
        return result

    def moved(
        self,
        value: Number,
        site: Site,
        token: object,
        format_: Format,
        span: Interval,
        steps: Interval,
    ) -> Number:
        """The value after a rounding that moves it by so many steps of the format."""
        by = Interval(steps.low * format_.step, steps.high * format_.step)
        error = self._machine.rounding(site, token, by.magnitude)
        drifts = {head: drift.plus(by, error) for head, drift in value.drifts.items()}
        result = Number(span, value.error.plus(error), token, format_, value.usual, drifts)
        result, relations = self._machine.state.number(result.capped()), self._machine.relations
        if span.least and value.error.size:
            relations.note_share(result, relations.share(value), by.magnitude / span.least)
        return result

    def aligned(self, value: Number, format_: Format, site: Site) -> Number:
        """A constant goes to the nearest step. Anything else is rounded down."""
        if value.exact is not None:
            held = raw(value.exact, format_) * format_.step
            span = value.exact.hull(Interval(held, held))
            token = self._machine.token("constant", value.exact, held)
            error = self._machine.rounding(site, token, span.width) if span.width else EXACT
            return Number(span, error, token, format_, span.magnitude, origin=value.token)
        assert value.format is not None
        if value.format.fraction <= format_.fraction:
            return value if value.format == format_ else value._replace(format=format_)
        token = self._machine.token("floor", value.token, format_.fraction)
        span = value.span.on_grid(format_.fraction, upward=False)
        result = self.moved(value, site, token, format_, span, Interval(-1.0, 0.0))
        made = Lineage(token, ((value, Interval(0.0, format_.step).plus),))
        return result._replace(origin=value.token, made=made)

    def factor(self, value: Number, site: Site) -> Number:
        """An operand that keeps its own format."""
        if value.exact is None:
            return value
        return self.aligned(value, format_of(value.exact, site.bits), site)

    def floating(self, value: Number, type_: t.Type, site: Site | None = None) -> Number:
        """In floating point, where an operation of that type takes it."""
        if value.format is None:
            return value
        digits = 1 / roundoff(type_)
        if (
            self._machine.mode is not Mode.SAFETY
            and value.span.magnitude <= digits * value.format.step
        ):
            return value._replace(format=None, entry=site and site.entry)
        token = self._machine.token("floating", value.token, type_.size)
        return self.in_floating_point(value._replace(token=token), type_, site)

    def in_floating_point(
        self, value: Number, type_: t.Type, site: Site | None, roundings: int = 1
    ) -> Number:
        """The result of an operation, given what it would be without its own rounding."""
        entry, span = site and site.entry, value.span
        if self._machine.mode is Mode.SAFETY:
            return Number(EVERYTHING, EXACT, value.token, maybe_nan=True, entry=entry)
        share = roundings * roundoff(type_)
        size = span.magnitude * share + _SMALLEST_FLOAT if span.magnitude else 0.0
        span = in_type(span, type_) if roundings == 1 else span.blurred(2 * share)
        if span.magnitude >= greatest(type_):
            span, size = (
                span.hull(
                    Interval(
                        -inf if span.low < 0 else span.low, inf if span.high > 0 else span.high
                    )
                ),
                inf,
            )
        error = caused_by(site, size)
        drifts = {head: x.plus(Interval(-size, size), error) for head, x in value.drifts.items()}
        error = value.error.plus(error)
        result = Number(span, error, value.token, None, value.usual, drifts, value.maybe_nan, entry)
        return self._machine.state.number(result.capped())

    def stored(self, value: Number, slot: Site, type_: t.Type) -> Number:
        """As a variable, a field or an element holds it."""
        machine = self._machine
        value = self._limited(value, slot)
        huge = value.exact if slot.floating is None and slot.takes_sentinels else None
        if huge is not None and huge.least >= SENTINEL:
            slot.sentinel = min(slot.sentinel, huge.least, 1e300)
            format_ = slot.format_for(value.span, slot.enough) if slot.range else _PROVISIONAL
            return Number(huge, EXACT, value.token, format_)
        if slot.floating is None and self.can_fix(value):
            value = self.fixed(value)
            fraction = fraction_of(value)
            format_ = slot.format_for(value.span, slot.enough if slot.range else max(fraction, 0))
            if format_ is not None:
                value = self.aligned(value, format_, slot)
                machine.see(slot, value, fraction)
                return value
        if slot.floating is None:
            machine.events.append(
                Sight(slot, value.span if value.span.magnitude >= 2**60 else EVERYTHING)
            )
        value = (
            self._kept(value, slot) if slot.entry.keeps_stores and self.can_fix(value) else value
        )
        value = self.floating(value, type_, slot)
        if value.exact is not None and machine.mode is Mode.SAFETY:
            value = value._replace(span=EVERYTHING, maybe_nan=True)
        value = value._replace(exact=None)
        machine.see(slot, value)
        return value

    def _kept(self, value: Number, slot: Site) -> Number:
        """An array that may be stored narrow holds what its format does, give or take a step."""
        entry, value = slot.entry, self.fixed(value)
        format_ = entry.format_for(value.span)
        if format_ is None or self._machine.mode is Mode.SAFETY:
            return value
        self._machine.see(entry, value)
        token = self._machine.token("kept", value.token, entry)
        span = value.span.on_grid(format_.fraction)
        return self.moved(value, entry, token, format_, span, Interval(-1.0, 1.0))

    def _limited(self, value: Number, slot: Site) -> Number:
        """The exact value is taken to be within a stated range, so saturating adds no error."""
        limit, stated = slot.limit, slot.stated
        if limit is None or stated is None or value.exact is not None:
            return value
        if value.format is not None:
            if not stated.final:
                return value
            limit = limit.on_grid(value.format.fraction)
        elif self._machine.mode is Mode.SAFETY or (value.is_bounded and not stated.final):
            return value._replace(entry=slot.entry)
        span = limit if value.maybe_nan else value.span.held_to(limit)
        token = self._machine.token("limited", value.token, slot)
        error: Error = value.error.lumped()
        usual = min(value.usual, span.magnitude) or span.magnitude
        return Number(span, error, token, value.format, usual, entry=slot.entry).capped()

    def loaded(self, value: Number, slot: Site, *, compared: bool = False) -> Number:
        if slot.floating is None:
            huge = value.span.magnitude >= slot.sentinel
            if (huge and not (compared and slot.sentinel < inf)) or value.maybe_nan:
                self._machine.events.append(
                    Sight(slot, EVERYTHING if value.maybe_nan else value.span)
                )
            format_ = slot.format_for(value.span, slot.enough) if slot.range else value.format
            if format_ is not None:
                return value if value.format == format_ else value._replace(format=format_)
        return value._replace(format=None, entry=slot.entry, exact=None)
