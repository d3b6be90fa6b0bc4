"""Operations on real numbers: in integers where their sites allow, or else in floating point."""

from __future__ import annotations

import math
from collections.abc import Callable
from math import inf

from ...ir import types as t
from ...ir.fixed import Problem
from .constants import LIBRARY_ROUNDINGS
from .formats import Format
from .functions import CURVES, angle_slopes, angles, stepped
from .intervals import EVERYTHING, NOUGHT, Interval
from .machine import Flip, Machine, Mode, Sight
from .noise import EXACT, Error, greater, linear
from .propagation import absolute, along, negated, product, quotient, signed_product, summed
from .relations import either_sign, roots, terms
from .roundings import Roundings, fraction_of
from .routines import FUNCTIONS, routine
from .sites import TOO_WIDE, Site
from .values import Lineage, Number, integer, type_span

_FRACTION = Interval(0.0, 1.0)
_ONE_INSTRUCTION = 32
"""The shift at which a 32-bit processor has a product for nothing, in its upper register."""
DIVISOR_ADVICE = "give its inputs a range that keeps it from 0, or test it, as in `fabs(d) > 1e-3`"
Exact = Callable[..., Number]


class Reals:
    def __init__(self, machine: Machine, roundings: Roundings) -> None:
        self._machine, self._round = machine, roundings
        self._relations = machine.relations

    def _fixed(self, site: Site, *values: Number) -> list[Number] | None:
        if site.floating is not None:
            return None
        if all(map(self._round.can_fix, values)):
            return list(map(self._round.fixed, values))
        if all(x.span.is_finite for x in values) and max(x.span.magnitude for x in values) >= 2**60:
            site.cause = TOO_WIDE
        self._machine.events.append(Sight(site, EVERYTHING))
        return None

    def _floating(
        self, site: Site, type_: t.Type, exact: Exact, *values: Number, roundings: int = 1
    ) -> Number:
        given = [self._round.floating(value, type_, site) for value in values]
        result = exact(*given)
        token = self._machine.token(site, *(value.token for value in given))
        risky = any(x.maybe_nan or not x.span.is_finite for x in given)
        result = result._replace(
            token=token, maybe_nan=result.maybe_nan or (risky and bool(roundings))
        )
        if site.floating is None:
            self._machine.events.append(
                Sight(site, result.span if result.span.magnitude >= 2**60 else EVERYTHING)
            )
        if not roundings and self._machine.mode is not Mode.SAFETY:
            return self._machine.state.number(result._replace(format=None, entry=site.entry))
        return self._round.in_floating_point(result, type_, site, roundings)

    def _result(
        self, site: Site, value: Number, format_: Format, enough: int | None, *given: Number
    ) -> Number:
        span = value.span
        for operand in given:
            span = span.hull(operand.span)
        usual = min(value.usual, value.span.magnitude)
        self._machine.events.append(Sight(site, span, usual, enough, value.error))
        return self._machine.state.number(value._replace(format=format_, usual=usual).capped())

    def add(
        self, site: Site, type_: t.Type, a: Number, b: Number, sign: int, want: int | None
    ) -> Number:
        def exact(a: Number, b: Number) -> Number:
            return summed(a, b if sign > 0 else negated(b))

        if given := self._fixed(site, a, b):
            x, y = given
            enough = max(map(fraction_of, given))
            enough = want if want is not None and want in map(fraction_of, given) else enough
            other = y.span if sign > 0 else y.span.negated()
            if format_ := site.format_for(x.span.plus(other).hull(x.span).hull(y.span), enough):
                x, y = (self._round.aligned(value, format_, site) for value in given)
                token = self._machine.token(sign, x.token, y.token)
                result = exact(x, y)._replace(token=token, made=Lineage(token, terms(x, y, sign)))
                if sign < 0 and given[1].lineage.floor_of is given[0].token:
                    result = result._replace(span=result.span.meet(_FRACTION) or result.span)
                return self._result(site, result, format_, enough, x, y)
        return self._floating(site, type_, exact, a, b)

    def multiply(self, site: Site, type_: t.Type, a: Number, b: Number, want: int | None) -> Number:
        if given := self._fixed(site, a, b):
            x, y = (self._round.factor(value, site) for value in given)
            full, result = fraction_of(x) + fraction_of(y), signed_product(x, y)
            format_ = site.format_for(result.span, full if want is None else min(full, want))
            if (
                format_
                and format_.bits == 32
                and 0 < _ONE_INSTRUCTION - (full - format_.fraction) <= 2
            ) and format_.fraction != want:
                format_ = site.format_for(result.span, full - _ONE_INSTRUCTION)
            if format_:
                token = self._machine.token("*", x.token, y.token)
                result = result._replace(token=token, format=Format(128, full))
                self._relations.note_share(result, *map(self._relations.share, (x, y)))
                result = result._replace(made=Lineage(token, ((x, roots),) * (x.token == y.token)))
                result = self._round.aligned(result, format_, site)
                signs = tuple(
                    (own.token, by.span.low >= 0)
                    for own, by in ((x, y), (y, x))
                    if by.span.low >= 0 or by.span.high <= 0
                )
                result = result._replace(made=result.lineage._replace(signs=signs))
                return self._result(site, result, format_, full)
        return self._floating(site, type_, product, a, b)

    def divide(self, site: Site, type_: t.Type, a: Number, b: Number, want: int | None) -> Number:
        machine = self._machine
        if not b.span.least and b.span.is_finite and machine.mode is not Mode.SAFETY:
            message = f"the divisor of `{site.name}` may be 0, as its range is {b.span}"
            machine.events.append(Problem(site.span, message, DIVISOR_ADVICE))
        if given := self._fixed(site, a, b):
            x, y = (self._round.factor(value, site) for value in given)
            result = self._mean(
                x, y, quotient(x, y)._replace(token=machine.token("/", x.token, y.token))
            )
            self._relations.note_share(result, *map(self._relations.share, (x, y)))
            if b.span.least and not y.span.least:
                site.cause = "has a divisor that may be rounded to 0"
            if y.span.least and (format_ := site.format_for(result.span, want)):
                token = machine.token("/", x.token, y.token, format_.fraction)
                span = result.span.on_grid(format_.fraction)
                steps = Interval(-1.0 * (span.high > 0), 1.0 * (span.low < 0))
                span = span.meet(result.span.hull(Interval(0.0, 0.0))) or span
                result = self._round.moved(result, site, token, format_, span, steps)
                return self._result(site, result, format_, None)
        return self._floating(site, type_, quotient, a, b)

    def _mean(self, total: Number, count: Number, result: Number) -> Number:
        """A sum over the number of its terms is no greater than a term."""
        known = self._relations.totals.get(total.token)
        if (
            known is None
            or known.terms != self._relations.integers.get(count.token)
            or count.span.low < 1
        ):
            return result
        span = result.span.meet(known.term.hull(NOUGHT)) or result.span
        plain = total.error is known.whole_error and not count.error.size
        error = (
            known.error.lumped() if plain and known.error.size < result.error.size else result.error
        )
        return result._replace(
            span=span, error=error, usual=min(result.usual, span.magnitude)
        ).capped()

    def signed(self, site: Site, type_: t.Type, name: str, a: Number) -> Number:
        """`-` or `abs`."""
        exact = negated if name == "-" else absolute
        if (given := self._fixed(site, a)) and given[0].format:
            (a,) = given
            site.format = format_ = Format(given[0].format.work, given[0].format.fraction)
            result = exact(a)._replace(token=self._machine.token(name, a.token))
            result = self._result(site, result, format_, format_.fraction)
        else:
            result = self._floating(site, type_, exact, a, roundings=0)
        if (a.format is None) == (result.format is None):
            inverse = Interval.negated if name == "-" else either_sign
            return result._replace(made=Lineage(result.token, ((a, inverse),)))
        return result

    def common(self, site: Site, a: Number, b: Number, held: list[Interval]) -> list[Number] | None:
        """Both in one format. `held` has the integers' real ranges, which a sentinel's is not."""
        if site.floating is not None:
            return None
        if not all(x.format is not None or self._round.can_fix(x) for x in (a, b)):
            self._machine.events.append(Sight(site, EVERYTHING))
            return None
        given = [self._round.fixed(x) for x in (a, b)]
        spans = [
            own if x.format and own.is_finite else x.span
            for x, own in zip(given, held, strict=True)
        ]
        span = spans[0].hull(spans[1])
        formats = [x.format for x in given if x.format]
        enough = max((x.fraction for x in formats), default=30)
        if len(formats) == 2 and formats[0].fraction == formats[1].fraction and span.is_finite:
            site.format = Format(max(x.work for x in formats), enough)
            return given
        enough = max(
            enough,
            0
            if len(formats) == 2
            else min(max(map(fraction_of, given)), 30 - math.frexp(span.magnitude)[1]),
        )
        format_ = site.format_for(span, enough)
        self._machine.events.append(Sight(site, span, 0.0, enough))
        return format_ and [self._round.aligned(x, format_, site) for x in given]

    def extreme(
        self,
        site: Site,
        type_: t.Type,
        name: str,
        a: Number,
        b: Number,
        held: list[Interval],
        strict: bool,
    ) -> Number:
        """A `strict` one may pass a NaN on, as `std::min` does."""
        pick = min if name == "min" else max

        def exact(a: Number, b: Number) -> Number:
            span = Interval(pick(a.span.low, b.span.low), pick(a.span.high, b.span.high))
            for own, other in ((a, b), (b, a)):
                span = span.hull(other.span) if own.maybe_nan else span
            span = span.meet(a.span.hull(b.span)) or span
            nan = a.maybe_nan or b.maybe_nan if strict else a.maybe_nan and b.maybe_nan
            usual = max(a.usual, b.usual)
            return Number(
                span, greater(a.error, b.error), None, None, usual, maybe_nan=nan
            ).capped()

        if given := self.common(site, a, b, held):
            result = exact(*given)._replace(format=site.format)
            usual = min(result.usual, result.span.magnitude)
            token = self._machine.token(name, *(x.token for x in given))
            return self._machine.state.number(result._replace(token=token, usual=usual))
        return self._floating(site, type_, exact, a, b, roundings=0)

    def curve(self, site: Site, type_: t.Type, name: str, a: Number) -> Number:
        machine, curve = self._machine, CURVES[name]
        outside = not curve.domain.widened(a.error.size).covers(Interval(*a.span[:2])) or (
            name == "log" and a.span.low <= 0
        )
        if outside and a.span.is_finite and machine.mode is not Mode.SAFETY:
            message = (
                f"the argument of `{site.name}` may leave its domain, as its range is {a.span}"
            )
            advice = "test or clamp it first" + "; the nearest end is taken, and no NaN is made" * (
                name != "log"
            )
            machine.events.append(Problem(site.span, message, advice))

        def exact(a: Number) -> Number:
            result, share = along(name, a), self._relations.share(a)
            if name == "log" and share < 0.5 and share / (1 - share) < result.error.size:
                return result._replace(error=a.error.lumped(share / (1 - share)))
            return result

        if name not in FUNCTIONS and site.floating is None:
            site.floating = "has no integer form"
        if given := self._fixed(site, a):
            x = self._round.factor(given[0], site)
            if result := self._routine(site, name, exact(x), [x]):
                return result._replace(
                    span=result.span.meet(
                        curve.domain
                        if name == "sqrt"
                        else Interval(0.0, inf)
                        if name == "exp"
                        else EVERYTHING
                    )
                    or result.span
                )

        def risky(a: Number) -> Number:
            if curve.domain.covers(Interval(*a.span[:2])):
                return exact(a)
            return exact(a)._replace(maybe_nan=True, error=a.error.lumped(a.error.size and inf))

        roundings = 1 if name == "sqrt" else LIBRARY_ROUNDINGS
        return self._floating(site, type_, risky, a, roundings=roundings)

    def _routine(self, site: Site, name: str, value: Number, given: list[Number]) -> Number | None:
        format_ = site.format_for(value.span)
        if format_ is None or not value.span.is_finite:
            return None
        width = max(format_.work, *(x.format.work for x in given if x.format))
        sizes = given[0].span.magnitude, value.span.magnitude
        size = math.nextafter(float(routine(name, width).error(format_.fraction, *sizes)), inf)
        token = self._machine.token(name, site, *(x.token for x in given))
        error = value.error.plus(self._machine.rounding(site, token, size))
        result = Number(value.span.widened(size), error, token, format_, value.usual)
        return self._result(site, result, format_, None)

    def angle(self, site: Site, inner: Site, type_: t.Type, y: Number, x: Number) -> Number:
        """`inner` is where its arguments are brought to one format."""

        def exact(y: Number, x: Number) -> Number:
            span, slopes = angles(y.span, x.span), angle_slopes(y.span, x.span)
            error = linear(zip((y.error, x.error), slopes, strict=True))
            return Number(span, error, None, usual=span.magnitude).capped()

        if given := self._fixed(site, y, x):
            span = given[0].span.hull(given[1].span)
            if format_ := inner.format_for(span):
                given = [self._round.aligned(value, format_, inner) for value in given]
                usual = max(value.usual for value in given)
                self._machine.events.append(Sight(inner, given[0].span.hull(given[1].span), usual))
                if result := self._routine(site, "atan2", exact(*given), given):
                    return result
        return self._floating(site, type_, exact, y, x, roundings=LIBRARY_ROUNDINGS)

    def step(self, site: Site, type_: t.Type, name: str, a: Number) -> Number:
        """`floor` and its like. The result is an integer if the type is."""
        whole = t.is_integer(type_)
        if name == "ceil" and site.floating is None:  # where its expansion has failed
            site.floating = ""
        given = self._fixed(site, a)
        a = (
            self._round.factor(given[0], site)
            if given
            else self._round.floating(a, t.DOUBLE if whole and not site.floating else _FLOAT, site)
        )
        span, error = stepped(name, a.span), self._stepped_error(site, a)
        token = self._machine.token(name, a.token, bool(given))
        format_ = None
        if given and a.format:
            site.format = format_ = Format(a.format.work, min(a.format.fraction, 0))
            self._machine.events.append(Sight(site, span, 0.0, 0, error))
        is_floor = name == "floor" or (name == "trunc" and a.span.low >= 0)
        source = a.lineage.floor_of or (a.token if is_floor else None)
        if whole and (a.maybe_nan or not type_span(type_).covers(span)):
            return integer(type_span(type_), error.lumped(error.size and inf))
        if whole:
            result = integer(span, error)
            return result._replace(made=Lineage(result.token, floor_of=source))
        entry = None if format_ else site.entry
        result = Number(
            span, error, token, format_, span.magnitude, maybe_nan=a.maybe_nan, entry=entry
        )
        result = result._replace(made=Lineage(token, floor_of=source))
        return self._machine.state.number(result.capped())

    def _stepped_error(self, site: Site, a: Number) -> Error:
        if (
            not a.error.size
            or not stepped("floor", a.span).width
            + stepped("round", a.span).width
            + stepped("ceil", a.span).width
        ):
            return EXACT
        self._machine.events.append(Flip(site.span, {}))
        if not self._machine.covers_flips:
            return EXACT
        return a.error.lumped(math.floor(a.error.size) + 1 if a.error.size < inf else inf)

    def from_integer(self, site: Site, type_: t.Type, a: Number) -> Number:
        machine, span = self._machine, a.span
        usual = span.magnitude if span.magnitude < 2**24 else a.usual or 1.0
        token = machine.token("real", a.token, site if site.saturates else None)
        limits = site.range if machine.mode is Mode.SAFETY and site.floating is None else None
        if limits is not None and not limits.covers(Interval(*span[:2])):
            site.saturates = True
            span, token = span.held_to(limits), machine.token("real", a.token, site)
            return machine.state.number(Number(span, EXACT, token, site.format_for(span, 0)))
        made = Lineage(token, floor_of=a.lineage.floor_of)
        result = Number(span, a.error, token, usual=usual, made=made)
        self._relations.integers[token] = a.token
        if site.floating is None:
            machine.see(site, result, 0)
            if format_ := site.format_for(span, 0):
                return machine.state.number(result._replace(format=format_._replace(fraction=0)))
        return self._round.floating(result._replace(format=Format(64, 0)), type_, site)


_FLOAT = t.ScalarType(t.Arithmetic.FLOATING, name="float", size=4)
