"""Finds, by trials, what a value carried round a loop can be at its head."""

from __future__ import annotations

from math import inf

from ...ir.polynomial import Poly
from .drifts import UNMOVED, Drift
from .intervals import EVERYTHING, Interval
from .values import Number, Pointer, Unknown, Value, joined, renewed

_PLAIN_TRIALS, _WIDENING_TRIALS, _DRIFT_TRIALS = 2, 5, 5


class Envelope:
    """For a variable, or for all the elements of some arrays."""

    def __init__(
        self, start: Value | None, limits: Interval = EVERYTHING, *, is_array: bool = False
    ) -> None:
        self.start, self.value, self.limits = start, start, limits
        self.drift: Drift | None = None
        """What one iteration is taken to do to it. `value` is where that can lead."""
        self.was_widened = False
        self._growths = self._drifts = 0
        self._is_new = is_array
        """The last trial read it without knowing its first values, and so says nothing."""

    def at_head(self) -> Value | None:
        value = self.value
        if isinstance(value, Pointer):
            return Pointer(
                tuple((cell, Poly.of(Unknown())) for cell, _ in value.targets), value.slips
            )
        if value is None:
            return None
        value = renewed(value)
        assert isinstance(value, Number)
        return value._replace(drifts={**self._outer_drifts(value), self: UNMOVED})

    def for_elements(self) -> Value | None:
        value = self.at_head()
        if isinstance(value, Number):
            own = Drift({object(): UNMOVED.totals()[0]})
            return value._replace(drifts={**value.drifts, self: own})
        return value

    def _outer_drifts(self, value: Number) -> dict[object, Drift]:
        return dict(value.drifts) if self.drift is not None else {}

    def begin_with(self, start: Value) -> bool:
        """For an array, whose first values show only when they are read. Tells if it knew them."""
        if self.start is not None and _covers(self.start, start):
            return True
        self._is_new = self.start is None
        self.value = joined(self.value, start) if self.value and self.start else start
        self.start = joined(self.start, start) if self.start else start
        self.drift = None
        return False

    def holds(self, end: Value, steps: float) -> bool:
        """Whether an iteration that ends so confirms it. If not, it grows."""
        if self._is_new:
            self._is_new = False
            return False
        value = self.value
        drift = end.drifts.get(self) if isinstance(end, Number) else None
        if self.drift is not None and drift is not None and self.drift.covers(drift):
            return True
        # An outer loop's drift gets through only if this one's is followed.
        is_wanted = drift and isinstance(value, Number) and value.drifts and not self._drifts
        if value is not None and self.drift is None and _covers(value, end) and not is_wanted:
            return True
        if drift is not None and isinstance(end, Number) and self._follow(drift, end, steps):
            return False
        was_assumed, self.drift = self.drift is not None, None
        if value is not None and not was_assumed and _covers(value, end):
            return True
        self._grow(end)
        return False

    def _follow(self, drift: Drift, end: Number, steps: float) -> bool:
        start = self.start
        self._drifts += 1
        if not isinstance(start, Number) or self._drifts > _DRIFT_TRIALS or end.maybe_nan:
            return False
        if self.drift is not None:
            drift = drift.hull(self.drift)
        slack = 1 + 2.0 ** (2 * self._drifts - 10)
        rest = drift.rest.times(Interval(0.0, slack)) if self._drifts > 1 else drift.rest
        drift = Drift(drift.weights, rest, drift.error.lumped(drift.error.size * slack))
        span, error = drift.reach(start.span, start.error, steps)
        if not drift.only_adds and not span.magnitude < 2.0**40 * max(end.span.magnitude, 1.0):
            return False
        outer = {head: drift.after(x, steps) for head, x in start.drifts.items()}
        if end.format and span.is_finite:
            span = span.on_grid(end.format.fraction)
        usual = max(start.usual, min(end.usual, drift.rest.magnitude))
        span = span.meet(self.limits) or span
        self.value = Number(
            span, error, start.token, end.format, usual, outer, start.maybe_nan
        ).capped()
        self.drift = drift
        return True

    def _grow(self, end: Value) -> None:
        old, self._growths = self.value, self._growths + 1
        self.value = new = joined(old, end) if old else end
        if isinstance(old, Number) and isinstance(new, Number) and self._growths > _PLAIN_TRIALS:
            self.was_widened = True
            factor = (
                inf if self._growths > _WIDENING_TRIALS else 8.0 ** (self._growths - _PLAIN_TRIALS)
            )

            def further(before: float, after: float) -> float:
                return after if before == after else after + (after - before) * factor

            span = Interval(
                further(old.span.low, new.span.low), further(old.span.high, new.span.high)
            )
            span = span.on_grid(0) if isinstance(new.token, Poly) else span
            error = new.error.lumped(further(old.error.size, new.error.size))
            self.value = new._replace(
                span=span.meet(self.limits) or span, error=error, usual=old.usual
            ).capped()

    @property
    def is_coupled(self) -> bool:
        """It does more than add to itself."""
        return not (self.drift and self.drift.only_adds)

    def hurry(self) -> None:
        self._growths = max(self._growths, _WIDENING_TRIALS)
        self._drifts = self._drifts and max(self._drifts, _DRIFT_TRIALS - 1)

    def restart(self) -> None:
        self.value, self.drift, self._growths, self._drifts = self.start, None, 0, 0
        self.was_widened = False

    def narrow(self, end: Value) -> None:
        """Once it holds, so does what an iteration makes of it."""
        if self.was_widened:
            self.value, self.drift = joined(self.start, end) if self.start else end, None

    def settle(self, value: Value | None) -> None:
        self.value, self.drift = value, None


def _covers(whole: Value, part: Value) -> bool:
    if isinstance(whole, Pointer) and isinstance(part, Pointer):
        cells = {cell for cell, _ in whole.targets}
        return whole.slips >= part.slips and all(cell in cells for cell, _ in part.targets)
    if isinstance(whole, Pointer) or isinstance(part, Pointer):
        return isinstance(whole, Pointer)
    capped = not whole.maybe_nan and whole.error.size >= whole.span.width
    errors = capped or part.error.size <= whole.error.size
    return errors and whole.maybe_nan >= part.maybe_nan and whole.span.covers(part.span)
